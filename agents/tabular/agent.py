"""Playing a learnt table, in which one whole number stands for each discrete observation."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from courier_gym import NotAvailableError, Weights

from ..shipped import scenario_name, weights_that_fit

SHIPPED = Path(__file__).with_name("weights")
Array = NDArray[Any]


class QTable:
    """The action of highest value; action 0 in a state that training never met."""

    stateless = True

    def __init__(self, env: gym.Env[Any, Any], weights: Weights | None = None) -> None:
        self._states = States(env.observation_space, env.action_space)
        weights = weights_that_fit(weights, SHIPPED / f"{scenario_name(env)}.npz", self._states.shape)
        self._states.keep_first(weights.details.get("parts"))
        arrays = weights.arrays
        self._best = dict(zip(arrays["keys"].tolist(), arrays["values"].argmax(axis=1).tolist(), strict=True))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(self._best.get(self._states.key(obs), 0))


class States:
    """Keys are mixed-radix numbers. Past 2^63 states they wrap, and with odd radices that makes a hash."""

    def __init__(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        if not isinstance(action_space, spaces.Discrete) or action_space.start != 0:
            raise NotAvailableError("q-learning needs Discrete actions that start at 0.")
        parts = (
            observation_space.spaces if isinstance(observation_space, spaces.Tuple) else [observation_space]
        )
        if not all(isinstance(part, spaces.Discrete | spaces.MultiDiscrete) for part in parts):
            raise NotAvailableError("q-learning needs discrete observations, as the bandit has with grid=5.")
        self.sizes = _joined([getattr(part, "nvec", getattr(part, "n", None)) for part in parts])
        self.starts = _joined([part.start for part in parts])  # type: ignore[attr-defined]
        self.actions = int(action_space.n)
        self.shape = [self.sizes.tolist(), self.actions]
        self._is_tuple = isinstance(observation_space, spaces.Tuple)
        self._strides = np.cumprod([1, *(self.sizes | 1)[:0:-1]])[::-1].copy()

    def keep_first(self, parts: int | None) -> None:
        """Let only so many parts of an observation count. None keeps all."""
        if parts is not None:
            self._strides[parts:] = 0

    def columns(self, batch: Any) -> Array:
        """(observations, parts) from a vector env's observations."""
        stacked = np.column_stack(batch) if self._is_tuple else batch
        return np.ascontiguousarray(stacked, np.int64).reshape(-1, len(self.sizes))

    def keys(self, batch: Any) -> Array:
        keys: Array = self.columns(batch) @ self._strides
        return keys

    def key(self, obs: Any) -> int:
        return int((_joined(obs) if self._is_tuple else np.ravel(obs)) @ self._strides)

    def observation(self, key: int) -> list[int]:
        """The inverse of `key`, where keys do not wrap."""
        parts = np.unravel_index(key - self.starts @ self._strides, self.sizes | 1) + self.starts
        return [int(part) for part in parts]


def _joined(parts: Any) -> Array:
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.int64)
