"""Files that are written whole or not at all, and that load without running code.

A stored value is a tree of dataclasses, tuples, dicts, plain values and arrays, in one `.npz`.
The field names are the format: to rename or drop one, raise FORMAT_VERSION and add a migration.
"""

import contextlib
import dataclasses
import json
import shutil
import tempfile
import types
import typing
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from courier_gym.errors import CourierGymError

FORMAT_VERSION = 2
Stored = TypeVar("Stored")


@contextlib.contextmanager
def whole_file(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise CourierGymError(f"cannot write {path}: it is a folder. Name a file.")
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextlib.contextmanager
def whole_folder(path: str | Path, ours: frozenset[str]) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path`. It replaces only a folder whose files are all `ours`."""
    check_replaceable(path, ours)
    path = Path(path).resolve()
    with _scratch_beside(path) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        check_replaceable(path, ours)
        path.mkdir(exist_ok=True)
        path.rename(scratch / "old")
        try:
            (scratch / "new").rename(path)
        except BaseException:
            (scratch / "old").rename(path)
            raise


def check_replaceable(path: str | Path, ours: frozenset[str]) -> None:
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise CourierGymError(f"cannot write the folder {path}: a file has that name.")
    for entry in sorted(path.glob("*")):
        if entry.name not in ours or entry.is_dir():
            raise CourierGymError(f"will not replace {path}: it holds {entry.name!r}. Name another folder.")


@contextlib.contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=path.parent))
    except OSError as error:
        raise CourierGymError(f"cannot write {path}: {error.strerror}.") from error
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch)


def save(value: Any, path: str | Path) -> None:
    arrays: dict[str, Any] = {}
    header = {"kind": type(value).__name__, "format": FORMAT_VERSION, "value": _encode(value, arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with whole_file(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load(kind: type[Stored], path: str | Path) -> Stored:
    if not Path(path).is_file():
        raise CourierGymError(f"there is no file {path}.")
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["kind"] != kind.__name__:
                raise CourierGymError(f"{path} holds a {header['kind']}, not a {kind.__name__}.")
            if header["format"] > FORMAT_VERSION:
                raise CourierGymError(
                    f"{path} has format {header['format']}: upgrade courier-gym to read it."
                )
            return typing.cast(Stored, _decode(header["value"], kind, arrays))
    except CourierGymError:
        raise
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise CourierGymError(f"{path} is damaged, or is not a {kind.__name__} file.") from error


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = value.astype(str) if value.dtype == object else value
        return {"$array": name}
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: _encode(item, arrays) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, hint: Any, arrays: Any) -> Any:
    """The type hints, never the file, say which classes are built."""
    options = typing.get_args(hint)
    if isinstance(hint, types.UnionType):
        return _decode(value, next((option for option in options if _fits(value, option)), Any), arrays)
    if isinstance(value, list):
        items = [_decode(item, options[0] if options else Any, arrays) for item in value]
        return tuple(items) if typing.get_origin(hint) is tuple else items
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$array"}:
        return arrays[value["$array"]]
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint)
        return hint(**{name: _decode(item, hints[name], arrays) for name, item in value.items()})
    return {key: _decode(item, options[-1] if options else Any, arrays) for key, item in value.items()}


def _fits(value: Any, option: Any) -> bool:
    if dataclasses.is_dataclass(option):
        return isinstance(value, dict) and value.keys() <= {
            field.name for field in dataclasses.fields(option)
        }
    return typing.get_origin(option) in ((tuple, list) if isinstance(value, list) else (dict,))
