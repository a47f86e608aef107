"""Telling whether an agent or a scenario is still the one with which a study began."""

import contextlib
import functools
import hashlib
import inspect
import os
import random
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym.evaluation.jobs import Job
from courier_gym.policies.agent import AgentSpec
from courier_gym.policies.loading import look_up, trained_weights
from courier_gym.policies.registry import find_spec

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_PACKAGE = Path(__file__).parent.parent
_NOT_STATE = (gym.Env, gym.Space, np.random.Generator, np.random.RandomState, random.Random)
_DEEPEST = 8
_listeners: list[set[str]] = []


def file_digest(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "missing"


def scenario_files(value: Any) -> list[str]:
    """The files behind a setting that is a path."""
    if not isinstance(value, str) or not Path(value).is_absolute():
        return []
    path = Path(value)
    return sorted(str(file) for file in (path, *path.glob("*.npz"), *path.glob("*.txt")) if file.is_file())


def agent_files(job: Job) -> list[str]:
    """The agent's code, and the files that it reads while it is built, such as its weights."""
    source, env_id = job.entrant.sources[job.checkpoint], job.entrant.env_id
    with _files_read() as read:
        job.prepare()
    found = look_up(source, env_id)
    if weights := trained_weights(source):
        found = find_spec(weights.agent, env_id)
    files = {path for path in read if _is_users_data(path)} | _code_files(found)
    if isinstance(source, str):
        files |= {source, source.rpartition(":")[0]}
    return sorted(path for path in files if Path(path).is_absolute() and Path(path).is_file())


def state_digest(value: Any) -> str:
    """For what was given as an object: a digest of its code, numbers, text and arrays."""
    digest = hashlib.sha256()
    for part in _parts(value, _DEEPEST, {}):
        digest.update(part)
    return digest.hexdigest()[:16]


def _parts(value: Any, depth: int, seen: dict[int, Any]) -> Iterator[bytes]:
    if value is None or isinstance(value, str | bytes | int | float | np.generic | Path):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield value.tobytes()
    elif hasattr(value, "detach") and hasattr(value, "numpy"):
        yield value.detach().cpu().numpy().tobytes()
    elif (
        depth and id(value) not in seen and not isinstance(value, _NOT_STATE) and not inspect.ismodule(value)
    ):
        seen[id(value)] = value
        for child in _children(value):
            yield from _parts(child, depth - 1, seen)


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if inspect.iscode(value):
        return [value.co_code, value.co_consts, value.co_names]
    if inspect.isfunction(value):
        if value.__code__.co_filename.startswith(_LIBRARIES):
            return [value.__qualname__]
        used = inspect.getclosurevars(value)
        return [value.__code__, value.__defaults__, used.nonlocals, dict(sorted(used.globals.items()))]
    if isinstance(value, type):
        return [
            {name: item for name, item in vars(value).items() if name not in ("__module__", "__slotnames__")}
        ]
    return [type(value), getattr(value, "__dict__", None)]


def _code_files(found: Any) -> set[str]:
    """All of a package, or the imported modules that lie beside a script."""
    module = sys.modules.get(
        getattr(found.build if isinstance(found, AgentSpec) else found, "__module__", "")
    )
    top = sys.modules.get(module.__name__.partition(".")[0]) if module else None
    home = getattr(top, "__file__", None)
    if home is None or (home.startswith(_LIBRARIES) and not isinstance(found, AgentSpec)):
        return {file for file in [getattr(module, "__file__", None)] if file}
    folder = Path(home).parent
    if hasattr(top, "__path__"):
        return {str(path) for path in folder.rglob("*") if path.suffix in (".py", ".npz")}
    loaded = (vars(other).get("__file__") for other in list(sys.modules.values()) if inspect.ismodule(other))
    return {path for path in loaded if path and Path(path).is_relative_to(folder) and _is_users_data(path)}


def _is_users_data(path: str) -> bool:
    return not path.startswith((*_LIBRARIES, str(_PACKAGE), "/proc", "/sys", "/dev")) and not path.endswith(
        (".pyc", ".nbi", ".nbc")
    )


@contextlib.contextmanager
def _files_read() -> Iterator[set[str]]:
    _install_listener()
    _listeners.append(set())
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@functools.cache
def _install_listener() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event == "open" and arguments[1] == "r" and not isinstance(arguments[0], int):
            _listeners[-1].add(str(Path(os.fsdecode(arguments[0])).absolute()))

    sys.addaudithook(note)
