"""The result store: a study's settings, and a line for each episode as soon as it has been played."""

import contextlib
import functools
import hashlib
import inspect
import json
import os
import random
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym.errors import CourierGymError
from courier_gym.evaluation.jobs import Job, describe_settings
from courier_gym.evaluation.playing import Episode, shared_generators_restored
from courier_gym.formatting import json_text
from courier_gym.policies.agent import AgentSpec
from courier_gym.policies.loading import look_up, trained_weights
from courier_gym.policies.registry import find_spec
from courier_gym.storage import FORMAT_VERSION, whole_file

STUDY_FILE, EPISODE_FILE, RESULT_FILE = "study.json", "episodes.jsonl", "results.json"


class ResultStore:
    def __init__(self, folder: str | Path, jobs: Sequence[Job], made_by: dict[str, Any]) -> None:
        self.folder = Path(folder)
        self._check_folder()
        settings = json.loads(json.dumps(_settings(jobs, made_by)))
        self.finished = self._read_episodes()
        if self.finished:
            self._check_same_study(settings)
        else:
            self._write(STUDY_FILE, {"format": FORMAT_VERSION, "settings": settings, "files": _files(jobs)})

    def add(self, job: Job, episode: Episode) -> None:
        with (self.folder / EPISODE_FILE).open("a", encoding="utf-8") as file:
            file.write(json.dumps({"job": job.key, **vars(episode)}) + "\n")

    def close(self, results: dict[str, Any]) -> None:
        self._write(RESULT_FILE, results)

    def _write(self, name: str, value: Any) -> None:
        with whole_file(self.folder / name) as scratch:
            scratch.write_text(json_text(value) + "\n", encoding="utf-8")

    def _check_folder(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise CourierGymError(f"cannot keep a study in {self.folder}: a file has that name.")
        names = (STUDY_FILE, EPISODE_FILE, RESULT_FILE)
        if any((self.folder / name).exists() for name in names):
            self._stored()

    def _stored(self) -> dict[str, Any]:
        try:
            stored: dict[str, Any] = json.loads((self.folder / STUDY_FILE).read_bytes())
            if stored["format"] <= FORMAT_VERSION and {"settings", "files"} <= stored.keys():
                return stored
        except (OSError, ValueError, KeyError, TypeError):
            pass
        raise CourierGymError(
            f"{self.folder} holds files that are not this version's study. Name another folder."
        )

    def _read_episodes(self) -> dict[str, dict[int, Episode]]:
        path = self.folder / EPISODE_FILE
        if not path.exists():
            return {}
        *lines, unfinished = path.read_bytes().split(b"\n")
        finished: dict[str, dict[int, Episode]] = {}
        for number, line in enumerate(lines, 1):
            try:
                fields = json.loads(line)
                of_job = finished.setdefault(fields.pop("job"), {})
                of_job[fields["seed"]] = Episode(**fields)
            except (ValueError, KeyError, TypeError, AttributeError):
                raise CourierGymError(
                    f"line {number} of {path} is damaged. Delete it to play it again."
                ) from None
        if unfinished:  # the study was killed in mid-line
            os.truncate(path, path.stat().st_size - len(unfinished))
        return finished

    def _check_same_study(self, settings: dict[str, Any]) -> None:
        stored = self._stored()
        changes = [
            f"the file {path} has changed"
            for path, old in stored["files"].items()
            if file_digest(path) != old
        ]
        if change := _first_change(stored["settings"], settings, "") or next(iter(changes), None):
            raise CourierGymError(f"{self.folder} holds another study: {change}. Name another folder.")


def _settings(jobs: Sequence[Job], made_by: dict[str, Any]) -> dict[str, Any]:
    cases = {f"{job.case.scenario} {describe_settings(job.case.settings)}".strip(): job for job in jobs}
    return {
        "seed": made_by["seed"],
        "versions": made_by["versions"],
        "guard": {job.agent.label: job.guard for job in jobs if job.guard is not None},
        "agents": {
            agent.label: {"env": agent.env_id, "code or state": list(map(_identity, agent.sources))}
            for agent in dict.fromkeys(agent for job in jobs for agent in (job.agent, job.driver) if agent)
        },
        "shadow of": sorted({job.driver.label for job in jobs if job.driver}),
        "scenarios": {
            name: {"episodes": len(job.seeds), **job.case.parameters}
            | {f"given {key}": _identity(value) for key, value in job.case.env_kwargs.items()}
            for name, job in cases.items()
        },
    }


def _identity(value: Any) -> Any:
    return value if value is None or isinstance(value, str | int | float) else state_digest(value)


def _files(jobs: Sequence[Job]) -> dict[str, str]:
    paths = [path for job in jobs for value in job.case.env_kwargs.values() for path in scenario_files(value)]
    with shared_generators_restored():
        for job in {(job.agent, job.checkpoint): job for job in jobs}.values():
            paths += agent_files(job)
    return {path: file_digest(path) for path in dict.fromkeys(paths)}


def _first_change(old: Any, new: Any, name: str) -> str | None:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return None if old == new else f"{name} was {old!r:.40}, and is now {new!r:.40}"
    for key in {**old, **new}:
        inner = f"{name} / {key}" if name else key
        if key not in old or key not in new:
            return f"{inner} is {'new' if key in new else 'now missing'}"
        if change := _first_change(old[key], new[key], inner):
            return change
    return None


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
    source, env_id = job.agent.sources[job.checkpoint], job.agent.env_id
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
