"""The one way in which files are written, and a format for arrays that loads without running code.

An output replaces only an earlier output of its kind, known by its header, and never an input. It is written
whole or not at all, through a symbolic link, and with the permissions of what it replaces.

A stored value is a tree of dataclasses, tuples, dicts, plain values and arrays, in one `.npz`.
The field names are the format: to rename or drop one, raise FORMAT_VERSION and add a migration.
"""

import contextlib
import dataclasses
import itertools
import json
import os
import re
import shutil
import struct
import tempfile
import types
import typing
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from courier_gym.errors import CourierGymError, WriteError

FORMAT_VERSION = 2
Stored = TypeVar("Stored")

_LONGEST_HEADER = 1 << 20  # bytes
_SCRATCH_PREFIX = ".writing-courier-gym-"
_DAMAGED = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)


@dataclasses.dataclass(frozen=True)
class FileKind:
    """A kind of output, and the test that tells an earlier one from any other file."""

    name: str  # completes "it is not ..."
    recognises: Callable[[Path], bool]


@dataclasses.dataclass(frozen=True)
class FolderKind:
    """A folder that is replaced as a whole, and the files that it always or sometimes holds."""

    name: str
    always: Mapping[str, FileKind]
    sometimes: Mapping[str, FileKind] = dataclasses.field(default_factory=dict)


def starting_with(name: str, header: bytes) -> FileKind:
    """The kind of file whose first bytes match the regular expression `header`."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(header, file.read(_LONGEST_HEADER)) is not None

    return FileKind(name, recognises)


def stored_kind(class_name: str) -> FileKind:
    """The kind of file that `save` writes for a value of this class."""

    def recognises(path: Path) -> bool:
        with contextlib.suppress(*_DAMAGED), _opened(path) as (header, _):
            return bool(header["kind"] == class_name)
        return False

    return FileKind(f"a {class_name} file of Courier Gym", recognises)


def _page(name: str, title: bytes) -> FileKind:
    return starting_with(
        name, rb'<!doctype html>\r?\n<html .{,500}img-src data:;.{,500}"data:,"><title>' + title
    )


def _animation(name: str, *sizes: tuple[int, int]) -> FileKind:
    """A GIF's header says little but its width and height, and that it loops."""
    any_size = b"|".join(re.escape(struct.pack("<HH", *size)) for size in sizes)
    return starting_with(name, rb"(?s)GIF89a(%b).{,800}NETSCAPE2\.0" % any_size)


DECISION_LOG = starting_with(
    "a log from `record`", rb"episode,step,action,probability,reward(,(obs|mask|info)_\w+)+\r?\n"
)
LEAGUE_TABLE = starting_with(
    "a table from `bench --csv`", rb"env,scenario,(\w+,)*agent,(\w+,)*mean_return,return_low,return_high,"
)
SKIPPED_ROWS = starting_with("a list of skipped rows", rb"file,(\w+,)?line,reason\b")
BENCH_REPORT = _page("a report from `bench`", b"(?!Fit report: |Three kinds of feedback<)")
FIT_REPORT = _page("a report from `fit`", b"Fit report: ")
LESSON_PAGE = _page("a page from `feedback`", b"Three kinds of feedback<")
LESSON_GIF = _animation("an animation from `feedback`", (934, 470))
EPISODE_GIF = _animation("an animation from `watch`", (800, 544), (640, 432), (400, 448))


def check_outputs(
    *outputs: tuple[str | Path | None, FileKind | FolderKind], inputs: Iterable[object] = ()
) -> None:
    """Refuse, before the work is done, what `whole_file` or `whole_folder` would refuse after it.

    Args:
        *outputs: The path and kind of each thing that one command writes. A path of None is skipped.
        inputs: What the command reads. Those that name no file, such as presets and objects, are skipped.
    """
    wanted = [(Path(path), kind) for path, kind in outputs if path is not None]
    for (one, _), (other, _) in itertools.permutations(wanted, 2):
        if _real(other).is_relative_to(_real(one)):
            raise CourierGymError(f"cannot write both {one} and {other}: give each output a path of its own.")
    read = [Path(source) for source in inputs if isinstance(source, str | os.PathLike) and source != ""]
    for path, kind in wanted:
        with _naming(path):
            _refuse_inputs(path, read)
            with _scratch_in(next(folder for folder in _real(path).parents if folder.exists())):
                _refuse_other_kinds(path, kind)


@contextlib.contextmanager
def whole_file(path: str | Path, kind: FileKind) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds. The block should only write."""
    with _replacing(Path(path), kind) as new:
        yield new


@contextlib.contextmanager
def whole_folder(path: str | Path, kind: FolderKind) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` if the block succeeds."""
    with _replacing(Path(path), kind) as new:
        new.mkdir()
        yield new


@contextlib.contextmanager
def _replacing(path: Path, kind: FileKind | FolderKind) -> Iterator[Path]:
    target = _real(path)
    with _naming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with _scratch_in(target.parent) as scratch:
            _refuse_other_kinds(path, kind)
            new = scratch / "new" / target.name
            try:
                yield new
            except CourierGymError as error:  # a writer inside a folder knows only the scratch path
                error.args = (str(error).replace(str(new), str(path)),)
                raise
            _refuse_other_kinds(path, kind)  # again, since writing takes time
            _copy_permissions(target, new)
            if target.is_dir():  # a folder cannot be replaced in one step
                target.rename(scratch / "old" / target.name)
            new.replace(target)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}.") from error


def _refuse_inputs(path: Path, inputs: list[Path]) -> None:
    if not path.exists():
        return
    for source in filter(os.path.exists, inputs):
        if any(path.samefile(holder) for holder in (source, *_real(source).parents)):
            raise CourierGymError(f"will not replace {path}: the input {source} would be lost.")


def _refuse_other_kinds(path: Path, kind: FileKind | FolderKind) -> None:
    target = _real(path)
    try:
        size = target.stat().st_size
    except FileNotFoundError:
        return
    if isinstance(kind, FolderKind):
        if not target.is_dir():
            raise CourierGymError(f"cannot write the folder {path}: a file has that name.")
        if reason := _foreign_content(target, kind):
            raise CourierGymError(f"will not replace {path}: {reason}. Name another folder.")
    elif target.is_dir():
        raise CourierGymError(f"cannot write {path}: it is a folder. Name a file.")
    elif not target.is_file() or (size and not kind.recognises(target)):
        raise CourierGymError(f"will not replace {path}: it is not {kind.name}. Name another file.")
    if not os.access(target, os.W_OK):
        raise CourierGymError(f"will not replace {path}: it is read-only.")


def _foreign_content(folder: Path, kind: FolderKind) -> str | None:
    members, held = {**kind.always, **kind.sometimes}, sorted(folder.iterdir())
    for entry in held:
        if entry.is_symlink():
            return f"it holds the link {entry.name!r}"
        if entry.name not in members or not entry.is_file() or not members[entry.name].recognises(entry):
            return f"it holds {entry.name!r}, which is no part of {kind.name}"
    return f"it is not {kind.name}" if held and kind.always.keys() - {e.name for e in held} else None


def _copy_permissions(old: Path, new: Path) -> None:
    if not old.exists():
        return
    for member in new.glob("*"):
        _copy_permissions(old / member.name, member)
    if hasattr(os, "chown"):
        for owner in (-1, old.stat().st_uid):  # anyone may keep the group, and only root the owner
            with contextlib.suppress(PermissionError):
                os.chown(new, owner, old.stat().st_gid)
    shutil.copystat(old, new)
    os.utime(new)


@contextlib.contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden folder with `new` and `old` in it. Its lock tells a live writer's from a killed one's."""
    import filelock

    for left in list(folder.glob(f"{_SCRATCH_PREFIX}*/old")):
        with contextlib.suppress(OSError):  # it is in use, or another user's
            filelock.FileLock(left.parent / "lock").acquire(blocking=False).lock.release()
            _remove_scratch(left.parent)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=folder))
    try:
        with filelock.FileLock(scratch / "lock"):
            (scratch / "new").mkdir()
            (scratch / "old").mkdir()
            yield scratch
    finally:
        _remove_scratch(scratch)


def _remove_scratch(scratch: Path) -> None:
    """An old folder that was moved aside, and whose successor never took its place, goes back first."""
    for old in scratch.glob("old/*"):
        if (scratch / "new" / old.name).exists():
            old.rename(scratch.parent / old.name)
    shutil.rmtree(scratch, ignore_errors=True)


def save(value: Any, path: str | Path) -> None:
    """Write a dataclass as one `.npz`."""
    arrays: dict[str, Any] = {}
    header = {"kind": type(value).__name__, "format": FORMAT_VERSION, "value": _encode(value, arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with whole_file(path, stored_kind(header["kind"])) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load(kind: type[Stored], path: str | Path) -> Stored:
    """Read what `save` wrote for a value of the class `kind`."""
    if not Path(path).is_file():
        raise CourierGymError(f"there is no file {path}.")
    try:
        with _opened(Path(path)) as (header, arrays):
            if header["kind"] != kind.__name__:
                raise CourierGymError(f"{path} holds a {header['kind']}, not a {kind.__name__}.")
            if header["format"] > FORMAT_VERSION:
                raise CourierGymError(
                    f"{path} has format {header['format']}: upgrade courier-gym to read it."
                )
            return typing.cast(Stored, _decode(header["value"], kind, arrays))
    except CourierGymError:
        raise
    except _DAMAGED as error:
        raise CourierGymError(f"{path} is damaged, or is not a {kind.__name__} file.") from error


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        yield json.loads(arrays["header"].tobytes()), arrays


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
