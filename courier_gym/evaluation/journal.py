"""A study's folder: its settings, and a line for each episode as soon as it has been played."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from courier_gym.errors import CourierGymError
from courier_gym.evaluation.cases import describe_settings
from courier_gym.evaluation.fingerprints import agent_files, file_digest, scenario_files, state_digest
from courier_gym.evaluation.jobs import Job
from courier_gym.evaluation.playing import Episode
from courier_gym.evaluation.seeding import shared_generators_restored
from courier_gym.formatting import json_text
from courier_gym.storage import FORMAT_VERSION, whole_file

STUDY_FILE, EPISODE_FILE, RESULT_FILE = "study.json", "episodes.jsonl", "results.json"


class Journal:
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
        "guard": {job.entrant.label: job.guard for job in jobs if job.guard is not None},
        "agents": {
            entrant.label: {"env": entrant.env_id, "code or state": list(map(_identity, entrant.sources))}
            for entrant in dict.fromkeys(
                agent for job in jobs for agent in (job.entrant, job.driver) if agent
            )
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
        for job in {(job.entrant, job.checkpoint): job for job in jobs}.values():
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
