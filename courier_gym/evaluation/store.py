"""The result store: a study's settings, and a line for each episode as soon as it has been played.

A study resumes only if its settings are the same, its scenarios' and agents' files have the same digests, and
stored episodes play again as they did. The replay also stands for what no digest covers: an object's state,
files that an agent reads, and new releases of this package and of its libraries.
"""

import dataclasses
import hashlib
import json
import os
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator

from courier_gym import storage
from courier_gym.errors import CourierGymError, WriteError
from courier_gym.evaluation.jobs import Job, Outcome, describe_settings
from courier_gym.evaluation.own_envs import load_wrapper
from courier_gym.evaluation.playing import Episode, shared_generators_restored
from courier_gym.formatting import json_text
from courier_gym.policies.agent import AgentSpec, Weights
from courier_gym.policies.loading import is_built_in, look_up

STUDY_FILE, EPISODE_FILE, RESULT_FILE = "study.json", "episodes.jsonl", "results.json"
STUDY_FILES = {
    STUDY_FILE: storage.starting_with("a study's settings", rb'\{\s*"format": \d+,\s*"settings": '),
    EPISODE_FILE: storage.starting_with("a study's episodes", rb"\{"),
    RESULT_FILE: storage.starting_with("a study's results", rb'\{\s*"results": \[\s*\{\s*"env": '),
}
_OWN_PACKAGES = ("courier_gym", "courier_agents", "courier_baselines")
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_REPLAYED_DECISIONS = 500  # two agents may well agree on one short episode
_OBJECT = "object "  # begins what stands for a value that JSON cannot hold


class ResultStore:
    """A study's folder. `finished` holds the stored episodes, by the job's key and the seed."""

    def __init__(self, folder: str | Path, jobs: Sequence[Job], made_by: dict[str, Any]) -> None:
        self.folder = Path(folder)
        stored = self._read_study()
        storage.check_outputs(*((self.folder / name, kind) for name, kind in STUDY_FILES.items()))
        self.finished = self._read_episodes()
        self.first_versions = made_by["versions"]
        if self.finished and stored:
            self.first_versions = stored["settings"]["versions"]
            if change := next(self._changes(stored, jobs, made_by), None):
                raise CourierGymError(f"{self.folder} holds another study: {change}. Name another folder.")
        else:
            study = {"settings": _settings(jobs, made_by), "files": _digests(jobs)}
            self._write(STUDY_FILE, {"format": storage.FORMAT_VERSION, **study})

    def add(self, job: Job, episode: Episode) -> None:
        path = self.folder / EPISODE_FILE
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"job": job.key, **vars(episode)}) + "\n")
        except OSError as error:
            raise WriteError(f"cannot write {path}: {error.strerror}.") from error

    def close(self, results: dict[str, Any]) -> None:
        self._write(RESULT_FILE, results)

    def _write(self, name: str, value: Any) -> None:
        with storage.whole_file(self.folder / name, STUDY_FILES[name]) as scratch:
            scratch.write_text(json_text(value) + "\n", encoding="utf-8")

    def _read_study(self) -> dict[str, Any] | None:
        if self.folder.exists() and not self.folder.is_dir():
            raise CourierGymError(f"cannot keep a study in {self.folder}: a file has that name.")
        if not any((self.folder / name).exists() for name in STUDY_FILES):
            return None
        try:
            stored: dict[str, Any] = json.loads((self.folder / STUDY_FILE).read_bytes())
            if stored["format"] <= storage.FORMAT_VERSION and {"settings", "files"} <= stored.keys():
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

    def _changes(self, stored: dict[str, Any], jobs: Sequence[Job], made_by: dict[str, Any]) -> Iterator[str]:
        """The cheapest checks come first."""
        old = stored["settings"]
        upgraded = (stored["format"], old["versions"]) != (storage.FORMAT_VERSION, made_by["versions"])
        # A later release may bring more built-in agents. They just play.
        known = [job for job in jobs if not job.agent.optional or job.agent.label in old["agents"]]
        new = json.loads(json.dumps(_settings(known, made_by | {"versions": old["versions"]})))
        yield from _differences(old, new, (), upgraded)
        for path, digest in _digests(jobs).items():
            if stored["files"].get(path, digest) != digest:
                yield f"the file {path} has changed"
        with shared_generators_restored():
            for job in self._jobs_to_replay(jobs, upgraded):
                yield from _replay(job, self.finished[job.key])

    def _jobs_to_replay(self, jobs: Sequence[Job], upgraded: bool) -> list[Job]:
        """One for each agent and, since another release may read a scenario otherwise, each scenario."""
        begun = [job for job in jobs if job.key in self.finished and not job.driver]
        left_out = {job for job in jobs if job.agent.optional and job.key not in self.finished}
        if all(len(self.finished.get(job.key, ())) == len(job.seeds) for job in {*jobs} - left_out):
            # A finished study stands, even once a built-in agent has improved.
            begun = [job for job in begun if not _is_all_named(job)]
        chosen = list({(job.agent, job.checkpoint): job for job in begun[::-1]}.values())
        if upgraded:
            chosen += {job.case.scenario: job for job in begun[::-1]}.values()
        return list(dict.fromkeys(chosen))


def _settings(jobs: Sequence[Job], made_by: dict[str, Any]) -> dict[str, Any]:
    cases = {f"{job.case.scenario} {describe_settings(job.case.settings)}".strip(): job for job in jobs}
    agents = dict.fromkeys(agent for job in jobs for agent in (job.agent, job.driver) if agent)
    given = {id(value): value for job in cases.values() for value in job.case.env_kwargs.values()}
    identities = {key: _identity(value) for key, value in given.items()}
    return {
        "seed": made_by["seed"],
        "versions": made_by["versions"],
        "guard": {job.agent.label: job.guard for job in jobs if job.guard is not None},
        "agents": {
            agent.label: {"env": agent.env_id, "code or state": list(map(_agent_identity, agent.sources))}
            | agent.choices
            | ({"env": agent.own_env.id} if agent.own_env else {})
            for agent in agents
        },
        "shadow of": sorted({job.driver.label for job in jobs if job.driver}),
        "scenarios": {
            name: {"episodes": len(job.seeds), **job.case.parameters}
            | {f"given {key}": identities[id(value)] for key, value in job.case.env_kwargs.items()}
            for name, job in cases.items()
        },
    }


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)


def _is_all_named(job: Job) -> bool:
    """Whether the job is a built-in agent on a scenario that is a preset or has files."""
    is_ours = is_built_in(job.source) and not job.agent.wrappers and not job.case.own_env
    return is_ours and all(map(_is_plain, job.case.env_kwargs.values()))


def _identity(value: Any) -> Any:
    import joblib

    if _is_plain(value):
        return value
    return _OBJECT + joblib.hash(dataclasses.astuple(value) if dataclasses.is_dataclass(value) else value)  # type: ignore[arg-type]


def _agent_identity(source: Any) -> Any:
    """An agent's state may change as it plays, so it is left to the replay."""
    if isinstance(source, Weights):
        return _identity(source.arrays)
    return source if _is_plain(source) else _OBJECT + getattr(source, "__name__", type(source).__name__)


def _differences(old: Any, new: Any, place: tuple[str, ...], upgraded: bool) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _differences(*pair, place, upgraded)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key in old and key in new:
                yield from _differences(old[key], new[key], (*place, key), upgraded)
            # Releases add parameters. One that the user sets also stands as "given".
            elif place[:1] != ("scenarios",) or len(place) == 1 or key.startswith("given "):
                yield f"{' / '.join((*place, key))} is {'new' if key in new else 'now missing'}"
    # An object's digest changes when a release gives its class another field.
    elif old != new and not (upgraded and str(new).startswith(_OBJECT)):
        yield f"{' / '.join(place)} was {old!r:.44}, and is now {new!r:.44}"


def _digests(jobs: Sequence[Job]) -> dict[str, str]:
    values = {value for job in jobs for value in job.case.env_kwargs.values() if isinstance(value, str)}
    named = [Path(value) for value in sorted(values) if Path(value).is_absolute()]
    paths = [file for path in named for file in (path, *path.glob("*.npz"), *path.glob("*.txt"))]
    for job in {(job.agent, job.checkpoint): job for job in jobs}.values():
        paths += _agent_files(job) + _env_files(job)
    return {str(path): _digest(path) for path in dict.fromkeys(paths) if path.is_file()}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _agent_files(job: Job) -> list[Path]:
    found = look_up(job.source, job.agent.env_id)
    return _code_files(job, job.source, found.build if isinstance(found, AgentSpec) else found)


def _env_files(job: Job) -> list[Path]:
    """Those of the agent's wrappers, and of a user's id."""
    code = [(wrapper, load_wrapper(wrapper)) for wrapper in job.agent.wrappers or ()]
    if own := job.own_env:
        entry = own.spec.entry_point
        code.append((own.source, load_env_creator(entry) if isinstance(entry, str) else entry))
    return [
        file for source, found in code for file in _code_files(job, source, getattr(found, "func", found))
    ]


def _code_files(job: Job, source: Any, found: Any) -> list[Path]:
    """The file that `source` names, and the imported modules of `found`'s package or beside its script."""
    named = [source, source.rpartition(":")[0]] if isinstance(source, str) else []
    files = [Path(name) for name in named if Path(name).is_absolute()]
    top = getattr(found, "__module__", "").partition(".")[0]
    home = getattr(sys.modules.get(top), "__file__", None)
    if home is None or top in _OWN_PACKAGES or _is_installed(home):
        return files
    with shared_generators_restored():
        job.prepare()  # it may import more as it is built
    for name, module in list(sys.modules.items()):
        path = getattr(module, "__dict__", {}).get("__file__") or ""
        is_foreign = name.partition(".")[0] in {*_OWN_PACKAGES, "__main__", "__mp_main__"} - {top}
        if Path(path).is_relative_to(Path(home).parent) and not is_foreign and not _is_installed(path):
            files.append(Path(path))
    return files


def _is_installed(path: str) -> bool:
    return path.startswith(_LIBRARIES)


def _replay(job: Job, stored: dict[int, Episode]) -> Iterator[str]:
    """Why the job's first stored episodes do not play as they did, if they do not."""
    # Overruns depend on the clock, so the replay has no budget, and leaves out the episodes that had any.
    play = dataclasses.replace(job, guard=job.guard and {"budget_ms": None}).prepare()
    decisions = 0
    for seed, episode in sorted(stored.items()):
        if decisions >= _REPLAYED_DECISIONS:
            return
        if episode.metrics.get("guard_overruns"):
            continue
        decisions += episode.decisions
        if _is_same(episode, now := play(seed)):
            continue
        who = f"the agent {job.agent.label!r}"
        if isinstance(now, str) or _is_same(now, play(seed)):
            yield f"{who} no longer plays seed {seed} of {job.case.scenario} as it did, so one has changed"
        elif _agent_files(job):
            warnings.warn(f"{who} plays no episode twice alike, so only its code was checked.", stacklevel=1)
        else:
            yield f"{who} plays no episode twice alike, so it may have changed: seed it in reset(seed)"
        return


def _is_same(old: Episode, new: Outcome) -> bool:
    """In the measures that both have, since releases add some."""
    if isinstance(new, str):
        return False
    shared = old.metrics.keys() & new.metrics.keys()
    before, now = ([one.total, one.decisions, *(one.metrics[name] for name in shared)] for one in (old, new))
    return np.allclose(before, now, rtol=1e-9, atol=1e-9, equal_nan=True)
