"""The two agents that every env with a Discrete action has."""

from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym import AgentSpec

DISCRETE_ENVS = (
    "BanditClassification-v0",
    "CourierAllocation-v0",
    "CourierDispatch-v0",
    "CourierReposition-v0",
)


class RandomAction:
    """Any valid action, with equal chances."""

    stateless = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        assert isinstance(env.action_space, gym.spaces.Discrete)
        self._all = np.ones(env.action_space.n, np.int8)
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        valid = info.get("action_mask", self._all).nonzero()[0]
        return int(valid[int(self._rng.random() * len(valid))])

    def probabilities(self, obs: Any, info: dict[str, Any]) -> Any:
        mask = info.get("action_mask", self._all)
        return mask / mask.sum()


class Constant:
    stateless = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        pass

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return 0


AGENTS = (
    AgentSpec("random", DISCRETE_ENVS, RandomAction, summary="any valid action"),
    AgentSpec("constant", DISCRETE_ENVS, Constant, summary="always action 0"),
)
