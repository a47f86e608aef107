"""The agents that installed packages offer under the entry-point group `courier_gym.agents`."""

import functools
from importlib.metadata import entry_points

from courier_gym.envs.catalog import ENVS
from courier_gym.errors import CourierGymError, unknown
from courier_gym.policies.agent import ANY_ENV, AgentSpec


@functools.cache
def registered_agents() -> tuple[AgentSpec, ...]:
    """This distribution's agents come first, so that no other package takes over their names."""
    entries = sorted(
        entry_points(group="courier_gym.agents"),
        key=lambda entry: (entry.dist is None or entry.dist.name != "courier-gym", entry.name),
    )
    return tuple(spec for entry in entries for spec in entry.load())


def agents_for(env_id: str) -> dict[str, AgentSpec]:
    found: dict[str, AgentSpec] = {}
    for spec in registered_agents():
        if env_id in spec.env_ids or (ANY_ENV in spec.env_ids and env_id not in ENVS):
            found.setdefault(spec.name, spec)
    return found


def find_spec(name: str, env_id: str) -> AgentSpec:
    if name in agents_for(env_id):
        return agents_for(env_id)[name]
    if homes := [other for other in ENVS if name in agents_for(other)]:
        raise CourierGymError(f"the agent {name!r} does not play {env_id}. It plays {', '.join(homes)}.")
    raise unknown("agent", name, views_of_agents(env_id))


def is_city(env_id: str) -> bool:
    return env_id in ENVS and ENVS[env_id].is_city


def views_of_agents(env_id: str) -> dict[str, str]:
    """For each agent that can stand in `env_id`'s league, the env that it plays: `env_id` if it can."""
    others = [other for other in ENVS if is_city(other) and is_city(env_id)]
    views: dict[str, str] = {}
    for view in (env_id, *others):
        for name in agents_for(view):
            views.setdefault(name, view)
    return views
