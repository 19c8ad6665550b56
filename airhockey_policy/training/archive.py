"""Checkpoints and datasets on disk: versioned, checksummed, written atomically, never pickled."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import MEGABYTE, read_bytes, write_atomically
from airhockey_policy.training.run_settings import require_same_settings

FORMAT_VERSION = 2
MAX_BYTES = 2000 * MEGABYTE
_HEADER = "header"
_REMEDY = "It was left as it is; move it away to have it made again"

Arrays = dict[str, NDArray[Any]]


def encode(kind: str, arrays: Mapping[str, NDArray[Any]], **details: Any) -> bytes:
    """Return arrays and JSON-serialisable `details` as the content of one .npz file."""
    header = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **details})
    buffer = io.BytesIO()
    everything: dict[str, Any] = {**arrays, _HEADER: np.frombuffer(header.encode(), np.uint8)}
    np.savez(buffer, **everything)
    return buffer.getvalue()


def decode(content: bytes) -> tuple[Arrays, dict[str, Any]]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
            raise ValueError("it unpacks to more than the size limit")
        arrays = {name: archive[name] for name in archive.files}
    return arrays, dict(json.loads(arrays.pop(_HEADER).tobytes()))


def save(path: Path, kind: str, arrays: Mapping[str, NDArray[Any]], **details: Any) -> None:
    write_atomically(path, encode(kind, arrays, **details))


def load(path: Path, kind: str, settings: Any = None) -> tuple[Arrays, dict[str, Any]]:
    """Return a file's arrays and details. With `settings`, it must have been saved with those."""
    content = read_bytes(path, MAX_BYTES)
    try:
        arrays, details = decode(content)
    except Exception:  # Damage can surface as almost any error of zipfile, zlib, NumPy or json.
        raise AirHockeyError(f"{path}: damaged, or not a {kind}. {_REMEDY}") from None
    found = details.get("kind"), details.get("format_version")
    if found not in ((kind, 1), (kind, FORMAT_VERSION)):
        raise AirHockeyError(
            f"{path}: a {found[0]} of format {found[1]}, expected a {kind} of format 1 or "
            f"{FORMAT_VERSION}. {_REMEDY}"
        )
    if settings is not None:
        require_same_settings(path, details.get("settings", {}), settings)
    return arrays, details


def module_arrays(module: torch.nn.Module) -> Arrays:
    return {f"weights/{k}": v.detach().cpu().numpy() for k, v in module.state_dict().items()}


def restore_module(module: torch.nn.Module, arrays: Arrays) -> None:
    module.load_state_dict(
        {k: torch.tensor(v) for k, v in arrays_under("weights/", arrays).items()}
    )


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> Arrays:
    return {
        f"optimiser/{index}/{name}": value.cpu().numpy()
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    saved = optimiser.state_dict()
    for key, value in arrays_under("optimiser/", arrays).items():
        index, name = key.split("/")
        saved["state"].setdefault(int(index), {})[name] = torch.tensor(value)
    optimiser.load_state_dict(saved)


def arrays_under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): v for name, v in arrays.items() if name.startswith(prefix)}
