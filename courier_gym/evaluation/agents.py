"""Which agents an evaluation compares, and in which view each plays."""

import dataclasses
import functools
import glob
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier_gym.envs.catalog import ENVS, check_env_id
from courier_gym.errors import CourierGymError, unknown
from courier_gym.policies.loading import is_built_in, look_up, name_of, trained_weights
from courier_gym.policies.registry import find_spec, is_city, views_of_agents
from courier_gym.policies.training import data_of, is_several


@dataclass(frozen=True, eq=False)
class AgentEntry:
    """One row of the table."""

    label: str
    env_id: str
    sources: tuple[Any, ...]  # one agent, or several checkpoints of one learner
    copy: int = 0  # an agent that is named again plays with other seeds of its own
    optional: bool = False  # not asked for by name, so left out where it cannot play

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
    return AgentEntry(label, view, tuple(map(_absolute, sources)))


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
    return env_id if weights is None else weights.env_id


def _absolute(source: Any) -> Any:
    """A worker may have started in another folder."""
    if not isinstance(source, str) or is_built_in(source):
        return source
    is_file = Path(source).is_file() or source.rpartition(":")[0].endswith(".py")
    return str(Path(source).absolute()) if is_file else source
