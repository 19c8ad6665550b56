"""The corners of a link's shape, as trimesh reads or makes them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from airhockey_policy.arm.chain import homogeneous
from airhockey_policy.arm.urdf.document import attribute, numbers, origin_of
from airhockey_policy.common.arrays import Floats
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE

MAX_MESH_BYTES = 50 * MEGABYTE
# CAD programs export a link without a body as a header alone.
_EMPTY_MESH_BYTES = 100
_MESHES = ".stl", ".dae", ".obj", ".ply", ".glb"
_LARGEST_LINK = 5.0  # m


def corners_of(shape: Element, folder: Path) -> Floats:
    """Return points (n, 3) in the link's frame, whose hull holds a <collision> or a <visual>."""
    place, geometry = homogeneous(*origin_of(shape)), shape.find("geometry")
    if geometry is None or not len(geometry):
        raise AirHockeyError("a shape has no geometry")
    points: Floats = _corners(geometry, folder) @ place[:3, :3].T + place[:3, 3]
    if not np.abs(points).max(initial=0) < _LARGEST_LINK:
        raise AirHockeyError("a shape is not in metres")
    return points


def _corners(geometry: Element, folder: Path) -> Any:
    kind = geometry[0].tag
    radius, length = (numbers(geometry, kind, name, (0.0,))[0] for name in ("radius", "length"))
    if kind == "mesh":
        scale = numbers(geometry, kind, "scale", (1.0, 1.0, 1.0))
        return _read(_find(attribute(geometry, kind, "filename"), folder)) * scale
    if kind == "box":
        return trimesh.creation.box().vertices * numbers(geometry, kind, "size", (0.0, 0.0, 0.0))
    if kind == "cylinder":
        return trimesh.creation.cylinder(1.0, 1.0).vertices * (radius, radius, length)
    if kind == "sphere" or kind.endswith("capsule"):
        ball = radius * trimesh.creation.icosphere(2).vertices
        return np.vstack([np.add(ball, (0, 0, end * length / 2)) for end in (-1, 1)])
    raise AirHockeyError(f"a {kind} is no shape that is known here")


def _find(address: str, folder: Path) -> Path:
    """A package is one of the folders above the URDF, lies in one, or is installed."""
    if address.startswith("package://"):
        package, _, rest = address.removeprefix("package://").partition("/")
        above = [folder, *folder.parents]
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        roots = [parent / package for parent in above]
        roots += [Path(prefix, "share", package) for prefix in prefixes] + above[:3]
        paths = [root / rest for root in roots]
    else:
        paths = [folder / address.removeprefix("file://")]
    if path := next(filter(os.path.isfile, paths), None):
        return path
    raise AirHockeyError(f"{address:.200} was not found")


def _read(path: Path) -> Any:
    if path.suffix.lower() not in _MESHES or path.stat().st_size > MAX_MESH_BYTES:
        raise AirHockeyError(
            f"{path.name} is no mesh of up to {MAX_MESH_BYTES // MEGABYTE} MB in "
            f"{', '.join(_MESHES)}"
        )
    try:
        scene: Any = trimesh.load(path, force="scene", process=False, skip_materials=True)
        if not (parts := scene.dump()):
            if path.stat().st_size > _EMPTY_MESH_BYTES:
                raise ValueError("no triangle was found in it")
            return np.empty((0, 3))
        # A COLLADA file has a unit of its own.
        unit = trimesh.units.unit_conversion(parts[0].units, "meters") if parts[0].units else 1.0
        return unit * np.vstack([part.vertices for part in parts])
    except Exception as error:  # Each format's reader fails in a way of its own.
        raise AirHockeyError(f"{path.name} cannot be read: {error!s:.100}") from None
