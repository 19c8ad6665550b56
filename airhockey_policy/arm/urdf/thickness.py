"""Capsules around the links of a URDF's chain: from their shapes, or else generous ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from airhockey_policy.arm.chain import Capsule, Chain, homogeneous
from airhockey_policy.arm.urdf.chains import Places
from airhockey_policy.arm.urdf.document import Document, child_of, origin_of, parent_of, then
from airhockey_policy.common.errors import AirHockeyError

# A guessed link's radius, as a share of the whole chain's length, and its bounds in metres.
_GUESSED_SHARE = 0.08
_GUESSED_RADII = 0.05, 0.15
_WRIST_JOINTS = 3
_WRIST_SHARE = 0.65


def capsules_of(
    document: Document, chain: Chain, places: Places, folder: Path
) -> tuple[tuple[Capsule, ...], list[str]]:
    """Return the capsules, and remarks for the user. Meshes are looked for from `folder`."""
    capsules, causes, unread = list[Capsule](), list[str](), set[int]()
    for name, (joint, frame) in _with_attachments(document, places).items():
        link = document.links.get(name)
        if link is None or not (shapes := link.findall("collision") or link.findall("visual")):
            continue
        # Only an extra has what these need, and the nodes never get here.
        from airhockey_policy.arm.urdf.fitting import covering
        from airhockey_policy.arm.urdf.shapes import corners_of

        try:
            points = np.vstack([corners_of(shape, folder) for shape in shapes])
        except AirHockeyError as error:
            causes.append(f"{name}: {error}")
            unread.add(joint)
            continue
        if not len(points):
            continue
        place = homogeneous(*frame)
        for start, end, radius in covering(points @ place[:3, :3].T + place[:3, 3]):
            capsules.append(Capsule(name, joint, start, end, radius))
    fitted = {capsule.joint for capsule in capsules} - unread
    guessed = [capsule for capsule in _guessed(chain, places) if capsule.joint not in fitted]
    # A link of no length between two fitted ones is only a hinge.
    guessed = [c for c in guessed if c.start != c.end or c.joint in unread or not fitted]
    if not guessed:
        return tuple(capsules), []
    remark = (
        f"the shape of {', '.join(capsule.name for capsule in guessed)} is not known "
        f"({next(iter(causes), 'the file has none')}), so each is taken as a rod up to "
        f"{2000 * max(capsule.radius for capsule in guessed):.0f} mm thick from joint to joint. "
        "See that your arm stays inside that, or give the links <collision> shapes"
    )
    return (*capsules, *guessed), [remark]


def _with_attachments(document: Document, places: Places) -> Places:
    """Add the links that are fixed to the chain's. What is fixed to the tip is the striker."""
    found, (*waiting, _) = dict(places), places
    below: dict[str, list[str]] = {}
    for link, joint in document.above.items():
        if joint.get("type") == "fixed":
            below.setdefault(parent_of(joint), []).append(link)
    for parent in waiting:
        for link in below.get(parent, ()):
            if link not in found:
                joint = document.above[link]
                found[child_of(joint)] = found[parent][0], then(found[parent][1], origin_of(joint))
                waiting.append(link)
    return found


def _guessed(chain: Chain, places: Places) -> Iterator[Capsule]:
    ends = [*(joint.offset for joint in chain.joints), chain.tip_offset]
    radius = float(np.clip(_GUESSED_SHARE * np.linalg.norm(ends, axis=1).sum(), *_GUESSED_RADII))
    for joint, names in itertools.groupby(places, lambda name: places[name][0]):
        is_wrist = joint >= max(len(chain.joints) - _WRIST_JOINTS, _WRIST_JOINTS)
        thick = round(radius * (_WRIST_SHARE if is_wrist else 1), 4)
        yield Capsule(next(names), joint, (0.0, 0.0, 0.0), ends[joint + 1], thick)
