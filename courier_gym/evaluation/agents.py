"""Which agents an evaluation compares, and how each sees the env: its view, wrappers and candidates."""

import dataclasses
import functools
import glob
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier_gym.envs.catalog import ENVS, check_env_id
from courier_gym.errors import CourierGymError, unknown
from courier_gym.evaluation.own_envs import OwnEnv, checked_wrappers, wrapper_name
from courier_gym.parameters import check_number
from courier_gym.policies.loading import absolute, is_built_in, look_up, name_of, trained_weights
from courier_gym.policies.registry import find_spec, is_city, views_of_agents
from courier_gym.policies.training import data_of, is_several
from courier_gym.sim.simulation import MOST_CANDIDATES


@dataclass(frozen=True, eq=False)
class AgentEntry:
    """One row of the table."""

    label: str
    env_id: str
    sources: tuple[Any, ...]  # one agent, or several checkpoints of one learner
    copy: int = 0  # an agent that is named again plays with other seeds of its own
    optional: bool = False  # not asked for by name, so left out where it cannot play
    own_env: OwnEnv | None = None  # a user's id, which builds on `env_id` and is played in its place
    wrappers: tuple[Any, ...] | None = None  # None: not even those that `own_env` is registered with
    candidates: int | None = None  # in place of the scenario's

    @functools.cached_property
    def is_own(self) -> bool:
        """Whether it is the user's, and not an agent that was written or trained for this package's envs."""
        weights = trained_weights(self.sources[0])
        return not is_built_in(self.sources[0]) and (weights is None or weights.env_id not in ENVS)

    @property
    def choices(self) -> dict[str, Any]:
        """What it does not share with every agent, as plain values."""
        chosen = {"wrappers": list(map(wrapper_name, self.wrappers or ())), "candidates": self.candidates}
        return {name: value for name, value in chosen.items() if value}

    @functools.cached_property
    def training_days(self) -> set[str] | None:
        """The ids of the logged days that it was trained or tuned on. None where that is unknown."""
        days: set[str] = set()
        for source in self.sources:
            if is_built_in(source):
                days.update(find_spec(source, self.env_id).trained_on)
            elif (weights := trained_weights(source)) and (data := data_of(weights)) is not None:
                days.update(data.get("days", ()))
            else:
                return None
        return days


def agent_entry(source: Any, env_id: str, label: str | None = None) -> AgentEntry:
    """Besides what `make_agent` takes, `source` may end in `@ENV`, and may be a list or pattern of files."""
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    named, view = _without_view(source)
    sources = _checkpoints(named)
    views = {view or _own_view(one, env_id) for one in sources}
    if len(views) > 1:
        raise CourierGymError(
            f"the checkpoints of one row must play one env, not {' and '.join(sorted(views))}."
        )
    (view,) = views
    if label is None:
        label = name_of(sources[0] if isinstance(source, list | tuple) else source)
    if view != env_id and not (is_city(view) and is_city(env_id)):
        raise CourierGymError(f"the agent {label!r} plays {view}, not {env_id}.")
    for one in sources:
        look_up(one, view)  # a misspelt name fails now, and not after the other agents have played
    return AgentEntry(label, view, tuple(map(absolute, sources)))


def named_agents(agents: Any, env_id: str) -> list[AgentEntry]:
    """`agents` is one source, a list of them, or a dict from label to source."""
    if isinstance(agents, Mapping):
        return [agent_entry(source, env_id, str(label)) for label, source in agents.items()]
    several = is_several(agents) and not hasattr(agents, "act")
    found: list[AgentEntry] = []
    for source in agents if several else [agents]:
        first = new = agent_entry(source, env_id)
        while any(other.label == new.label for other in found):
            new = dataclasses.replace(first, label=f"{first.label} ({new.copy + 2})", copy=new.copy + 1)
        found.append(new)
    return found


def built_in_agents(env_id: str) -> list[AgentEntry]:
    return [AgentEntry(name, view, (name,), optional=True) for name, view in views_of_agents(env_id).items()]


def with_incumbent(
    entries: list[AgentEntry], against: Any, env_id: str
) -> tuple[list[AgentEntry], str | None]:
    """The entries with the incumbent among them, and its label."""
    if against is None:
        return entries, None
    for index, one in enumerate(entries):
        if (
            one.label == name_of(against)
            if isinstance(against, str | os.PathLike)
            else one.sources[0] is against
        ):
            return [
                *entries[:index],
                dataclasses.replace(one, optional=False),
                *entries[index + 1 :],
            ], one.label
    incumbent = agent_entry(against, env_id)
    if any(one.label == incumbent.label for one in entries):
        incumbent = dataclasses.replace(incumbent, label=f"{incumbent.label} (incumbent)")
    return [*entries, incumbent], incumbent.label


def with_choices(
    entries: list[AgentEntry],
    env_id: str,
    own_env: OwnEnv | None,
    wrappers: Any,
    candidates: Any,
    shipped: Collection[str],
) -> list[AgentEntry]:
    """The entries with their envs, wrappers and candidates. Those with a `shipped` label stay as they are.

    Either choice may be a dict by label. Otherwise wrappers are for the user's own agents, and a number of
    candidates is for all.
    """
    playing = {one.label: one for one in entries if one.label not in shipped}
    if not isinstance(wrappers, Mapping):
        common = checked_wrappers(() if wrappers is None else wrappers)
        wrappers = {label: common for label, one in playing.items() if one.is_own}
    if not isinstance(candidates, Mapping):
        candidates = {} if candidates is None else dict.fromkeys(playing, candidates)
    for label in (*wrappers, *candidates):
        if label in shipped:
            raise CourierGymError(f"the suite's {label!r} has played already: give yours another label.")
        if label not in playing:
            raise unknown("agent", label, playing)
    if candidates and not is_city(env_id):
        raise CourierGymError(f"only the city envs have candidates, and {env_id} has none.")
    for label, one in playing.items():
        playing[label] = dataclasses.replace(
            one,
            own_env=own_env if one.env_id == env_id else None,
            wrappers=checked_wrappers(wrappers.get(label, ())) if one.is_own or label in wrappers else None,
            candidates=_checked_candidates(candidates.get(label)),
        )
    return [playing.get(one.label, one) for one in entries]


def stated_candidates(entries: list[AgentEntry]) -> dict[str, int]:
    """By label, the `candidates` attribute of each of the user's agents that has one."""
    own = [one for one in entries if one.is_own and is_city(one.env_id)]
    stated = {one.label: getattr(look_up(one.sources[0], one.env_id), "candidates", None) for one in own}
    return {label: count for label, count in stated.items() if isinstance(count, int)}


def _checked_candidates(count: Any) -> int | None:
    return None if count is None else check_number("candidates", count, 1, MOST_CANDIDATES, whole=True)


def _without_view(source: Any) -> tuple[Any, str | None]:
    if not isinstance(source, str) or Path(source).exists():
        return source, None
    named, at, view = source.rpartition("@")
    if at and (view in ENVS or is_built_in(named) or view.endswith("-v0")):
        return named, check_env_id(view)
    return source, None


def _checkpoints(source: Any) -> list[Any]:
    if isinstance(source, list | tuple):
        if not source:
            raise CourierGymError("a list of checkpoints is empty.")
        return [os.fspath(one) if isinstance(one, os.PathLike) else one for one in source]
    if not isinstance(source, str) or Path(source).exists() or "*" not in source:
        return [source]
    if not (files := sorted(glob.glob(source))):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        raise unknown("agent file", source, [])
    return files


def _own_view(source: Any, env_id: str) -> str:
    if is_built_in(source):
        return views_of_agents(env_id).get(source, env_id)
    weights = trained_weights(source)
    return weights.env_id if weights and weights.env_id in ENVS else env_id
