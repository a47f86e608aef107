"""Fixed scenarios and days on which any two papers' numbers compare, with the built-in agents' episodes."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from courier_gym import storage
from courier_gym.envs.catalog import ENVS, make_env
from courier_gym.errors import CourierGymError, unknown
from courier_gym.evaluation.agents import AgentEntry, named_agents
from courier_gym.evaluation.jobs import Case, Job
from courier_gym.evaluation.playing import Episode
from courier_gym.evaluation.results import grouped
from courier_gym.policies.loading import is_built_in, trained_weights
from courier_gym.policies.registry import agents_for, is_city, views_of_agents

HOME_VIEW = "CourierDispatch-v0"  # a bare name such as `greedy` is always this view's agent, if it has one


class Suite(NamedTuple):
    scenarios: tuple[str, ...]
    episodes: int
    seed: int  # far from the seeds that people try while they work


SUITES = {"v0": Suite(("dinner-rush", "shortage", "storm"), episodes=30, seed=2000)}


@dataclass(frozen=True)
class ShippedRow:
    scenario: str
    agent: str  # as `--agent` takes it
    episodes: tuple[Episode, ...]


@dataclass(frozen=True)
class Shipped:
    rows: tuple[ShippedRow, ...]


def suite_agents() -> list[str]:
    """Every built-in agent of a city, and each learner in its other views too."""
    own_views = views_of_agents(HOME_VIEW)
    learners = [
        (name, view)
        for view in filter(is_city, ENVS)
        for name, spec in agents_for(view).items()
        if spec.train
    ]
    return [*own_views, *(f"{name}@{view}" for name, view in learners if view != own_views[name])]


def shipped_path(suite: str) -> Path:
    return Path(__file__).with_name(f"suite-{suite}.npz")


class SuiteRun:
    """A suite as one evaluation meets it: the user's agents play, and the built-in ones have played."""

    def __init__(self, name: str, env_id: str) -> None:
        if name not in SUITES:
            raise unknown("suite", name, SUITES)
        if not is_city(env_id):
            raise CourierGymError(
                f"the suite {name} is for the city envs, such as {HOME_VIEW}, not {env_id}."
            )
        self.suite, self._env_id = SUITES[name], env_id
        rows = storage.load(Shipped, shipped_path(name)).rows
        self._episodes = {(row.scenario, row.agent): row.episodes for row in rows}
        built_in = named_agents({row.agent: row.agent for row in rows}, HOME_VIEW)
        self._built_in = {one.label: dataclasses.replace(one, optional=True) for one in built_in}

    def agents(self, agents: Any) -> list[AgentEntry]:
        own = []
        for one in [] if agents is None else named_agents(agents, self._env_id):
            if one.label not in self._built_in:
                own.append(one)
            elif not is_built_in(one.sources[0]):
                raise CourierGymError(
                    f"the suite already has an agent {one.label!r}: give yours another label."
                )
        return [*_with_seeds_merged(own), *self._built_in.values()]

    @property
    def shipped_labels(self) -> set[str]:
        return set(self._built_in)

    def check(self, cases: Sequence[Case]) -> None:
        """A user's id may come with settings of its own, under which the shipped episodes do not compare."""
        for case, scenario in zip(cases, self.suite.scenarios, strict=True):
            if case.own_env is not None:
                env: Any = make_env(self._env_id, scenario=scenario).unwrapped
                fixed = env.parameters() | {"scenario": scenario, "candidates": case.parameters["candidates"]}
                given = case.parameters | {"scenario": case.scenario}
                if changed := [name for name in fixed if given.get(name) != fixed[name]]:
                    raise CourierGymError(
                        f"a suite fixes the settings, and {case.own_env.id} changes {', '.join(changed)}."
                    )

    def has(self, case: Case, one: AgentEntry) -> bool | None:
        """Whether a built-in agent's episodes of this scenario ship. None for the user's own agent."""
        return (case.scenario, one.label) in self._episodes if one.label in self._built_in else None

    def finished(self, jobs: Sequence[Job]) -> dict[str, dict[int, Episode]]:
        return {
            job.key: {one.seed: one for one in self._episodes[job.case.scenario, job.agent.label]}
            for job in jobs
            if self.has(job.case, job.agent)
        }


def _with_seeds_merged(entries: list[AgentEntry]) -> list[AgentEntry]:
    """Files from `train` that differ only in their seed become one row."""
    merged = []
    for group in grouped(entries, _training_of):
        label = f"{group[0].label} and {len(group) - 1} more" if len(group) > 1 else group[0].label
        sources = tuple(source for one in group for source in one.sources)
        merged.append(AgentEntry(label, group[0].env_id, sources) if len(group) > 1 else group[0])
    return merged


def _training_of(one: AgentEntry) -> object:
    weights = trained_weights(one.sources[0])
    if weights is None or len(one.sources) > 1 or one.copy or not weights.made_by:
        return one
    return weights.agent, weights.env_id, repr(weights.made_by["settings"]), weights.made_by["steps"]
