"""Saved trainers and fits: an .npz of plain arrays under a versioned JSON header."""

import json
import os
import uuid
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import mpmath as mp
import numpy as np

from workbench.codegen.kernel import Array
from workbench.errors import StateError

FORMAT = 1
_SIGNATURE = "separable-workbench"
Restored = TypeVar("Restored")


def write_state(path: str | os.PathLike[str], kind: str, state: Mapping[str, Any]) -> None:
    """Save nested dicts and lists of JSON values, arrays and mpmath numbers, atomically."""
    arrays: dict[str, Array] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, mp.mpf):
            return {"$mpf": [hex(part) for part in value._mpf_]}
        if isinstance(value, mp.mpc):
            return {"$mpc": [value.real, value.imag]}
        if isinstance(value, complex):
            return {"$complex": [value.real, value.imag]}
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"A {type(value).__name__} cannot be saved.")
        if value.dtype == object:
            return {"$objects": [value.shape, value.ravel().tolist()]}
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}

    header = {"signature": _SIGNATURE, "format": FORMAT, "kind": kind, "state": state}
    text = json.dumps(header, default=set_aside)
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            np.savez_compressed(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read_state(
    path: str | os.PathLike[str], kind: str, restore: Callable[[dict[str, Any]], Restored]
) -> Restored:
    """Pass what `write_state` saved to `restore`, whose complaints are blamed on the file."""
    with Path(path).expanduser().open("rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is not a complete .npz archive")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                text = archive["header"].tobytes()
                _check_header(json.loads(text), kind, path)
                header = json.loads(text, object_hook=lambda entry: _taken_back(entry, archive))
            return restore(header["state"])
        except StateError:
            raise
        except Exception as error:  # a damaged archive can fail in any of zipfile's or NumPy's ways
            raise StateError(
                f"{path} is damaged, truncated or not a saved {kind}: {error}"
            ) from error


def _check_header(header: dict[str, Any], kind: str, path: object) -> None:
    if header["signature"] != _SIGNATURE:
        raise ValueError("another program wrote it")
    if header["format"] > FORMAT:
        raise StateError(
            f"{path} is in format {header['format']}, from a newer release; this one reads up to "
            f"format {FORMAT}. Upgrade the workbench."
        )
    if header["kind"] != kind:
        other = str(header["kind"])
        raise StateError(f"{path} holds a {other}, not a {kind}. Use {other.title()}.load.")


def _taken_back(entry: dict[str, Any], archive: Mapping[str, Array]) -> Any:
    match entry:
        case {"$array": name}:
            return archive[name]
        case {"$objects": [shape, items]}:
            return np.array(items, dtype=object).reshape(shape)
        case {"$complex": parts}:
            return complex(*parts)
        case {"$mpc": [real, imaginary]}:
            return mp.mp.make_mpc((real._mpf_, imaginary._mpf_))
        case {"$mpf": parts}:
            sign, mantissa, exponent, bits = (int(part, 16) for part in parts)
            return mp.mp.make_mpf((sign, mp.libmp.MPZ(mantissa), exponent, bits))
    return entry
