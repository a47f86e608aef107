"""Playing a learnt table."""

from pathlib import Path
from typing import Any

import gymnasium as gym

from courier_gym import Weights

from ..shipped import scenario_name, weights_that_fit
from .states import States

SHIPPED = Path(__file__).with_name("weights")


class QTable:
    """The action of highest value; action 0 in a state that training never met."""

    def __init__(self, env: gym.Env[Any, Any], weights: Weights | None = None) -> None:
        self._states = States(env.observation_space, env.action_space)
        weights = weights_that_fit(weights, SHIPPED / f"{scenario_name(env)}.npz", self._states.shape)
        self._states.keep_first(weights.details.get("parts"))
        arrays = weights.arrays
        self._best = dict(zip(arrays["keys"].tolist(), arrays["values"].argmax(axis=1).tolist(), strict=True))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(self._best.get(self._states.key(obs), 0))
