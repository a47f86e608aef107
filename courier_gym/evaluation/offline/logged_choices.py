"""What an agent would have done at each decision of a log."""

from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.evaluation.offline.decision_log import DecisionLog
from courier_gym.evaluation.offline.recording import action_chances, action_count_of
from courier_gym.evaluation.seeding import agent_seed, seed_shared_generators, shared_generators_restored
from courier_gym.policies.importing import describe
from courier_gym.policies.loading import is_built_in, make_agent, name_of, trained_weights


def policy_on_log(source: Any, env: Any, log: DecisionLog) -> Array:
    """(decisions, actions): the agent's chance of each action. `env` may be None."""
    if env is None and (is_built_in(source) or trained_weights(source)):
        raise CourierGymError(f"the agent {name_of(source)!r} is built for an env, so name the env too.")
    masks = log.infos.get("action_mask")
    count = action_count_of(env) if env else int(log.actions.max()) + 1 if masks is None else masks.shape[1]
    log.check(log.actions >= count, f"an action must be a whole number from 0 to {count - 1}")
    if masks is not None and masks.shape[1] != count:
        raise CourierGymError(
            f"{log.source} has {masks.shape[1]} mask columns, and the env has {count} actions."
        )
    observations = log.observations.copy() if env is None else _in_space(log, env.observation_space)
    policy = np.zeros((len(observations), count))
    with shared_generators_restored():
        seed_shared_generators(0)
        agent: Any = make_agent(source, env)
        needs_resets = log.has_episodes and hasattr(agent, "reset")
        for row, obs in enumerate(observations):
            try:
                if needs_resets and not log.steps[row]:
                    agent.reset(agent_seed(row, copy=-2))
                policy[row] = action_chances(
                    agent, obs, {key: log.infos[key][row] for key in log.infos}, count
                )
            except Exception as error:
                place = f"line {log.lines[row]} of {log.source}"
                raise CourierGymError(
                    f"the agent {name_of(source)!r} failed at {place}: {describe(error)}"
                ) from error
    return policy


def _in_space(log: DecisionLog, space: gym.Space[Any]) -> Array:
    given, shape = log.observations, space.shape or ()
    if given.shape[1] != (size := int(np.prod(shape))):
        raise CourierGymError(
            f"{log.source} has {given.shape[1]} observation columns, and this env and scenario have {size}."
        )
    if isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, gym.spaces.Discrete) else space.nvec
        log.check(
            ((given < 0) | (given >= sizes) | (given % 1 != 0)).any(axis=1),
            f"the observation is not in {space}",
        )
    return given.astype(space.dtype).reshape(-1, *shape)
