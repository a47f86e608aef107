"""Playing a trained network in NumPy. `network.py` is the same arithmetic in PyTorch."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from courier_gym import Weights, ZoneObservation

from ..shipped import scenario_name, weights_that_fit

SHIPPED = Path(__file__).with_name("weights")
Array = NDArray[Any]
_CLOCK_KNOTS = 14


class Scorer:
    """Scores each valid action with the same weights, and takes the best."""

    stateless = True

    def __init__(self, name: str, env: gym.Env[Any, Any], weights: Weights | None = None) -> None:
        self._features = encoder_for(env)
        self._layers = weights_that_fit(weights, shipped_file(name, env), self._features.shape).arrays

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(self.scores(obs).argmax())

    def scores(self, obs: Any) -> Array:
        """(actions,) with minus infinity for those that are masked."""
        features = self._features(np.asarray(obs)[None])[0]
        shared, rows = np.split(features, [self._features.shared])
        rows = rows.reshape(self._features.actions, -1)
        valid = rows[:, 0] > 0
        each = np.maximum(self._linear("shared", shared) + self._linear("row", rows), 0)
        context = self._linear("context", each[valid].mean(axis=0))
        scores = self._linear("score", np.maximum(self._linear("hidden", each) + context, 0))[:, 0]
        return np.where(valid, scores, -np.inf)

    def _linear(self, layer: str, values: Array) -> Array:
        result: Array = values @ self._layers[f"{layer}.weight"].T + self._layers[f"{layer}.bias"]
        return result


def shipped_file(name: str, env: gym.Env[Any, Any]) -> Path:
    """A city view has one set of weights for every city; the other envs have one for each preset."""
    for_any_city = isinstance(encoder_for(env), CityEncoder)
    from courier_gym.toolkit import built_in_id  # it loads Numba, which a list of agents does not need

    return SHIPPED / f"{name}-{built_in_id(env) if for_any_city else scenario_name(env)}.npz"


class Encoder:
    """Called with a batch of observations. Weights fit any env with the same `shape`."""

    shared: int
    per_action: int
    shape: list[Any]

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        assert isinstance(env.action_space, spaces.Discrete)
        self.actions = int(env.action_space.n)
        self.env: Any = env.unwrapped

    def __call__(self, obs: Array) -> Array:
        raise NotImplementedError


class CityEncoder(Encoder):
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        shared, per_action = self.env.features.shared, self.env.features.per_action
        self.shared, self.per_action = len(shared), len(per_action)
        self.shape = [shared, per_action]

    def __call__(self, obs: Array) -> Array:
        return obs


class PlainEncoder(Encoder):
    """The whole observation is shared, and an action's row only says which action it is."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._space: Any = env.observation_space
        self._sizes = None if isinstance(self._space, spaces.Box) else _sizes(self._space)
        shape: Any = self._space.shape
        self._names = np.column_stack([np.ones(self.actions), np.eye(self.actions)])
        self.shape = [list(shape) if self._sizes is None else self._sizes.tolist(), self.actions]
        shared, rows = self.parts(np.zeros((1, *shape), self._space.dtype))
        self.shared, self.per_action = shared.shape[1], rows.shape[2]

    def __call__(self, obs: Array) -> Array:
        shared, rows = self.parts(obs)
        return np.concatenate([shared, rows.reshape(len(obs), -1)], axis=1, dtype=np.float32)

    def parts(self, obs: Array) -> tuple[Array, Array]:
        shared = obs.reshape(len(obs), -1)
        if self._sizes is not None:
            shared = np.hstack(
                [column[:, None] == np.arange(n) for column, n in zip(shared.T, self._sizes, strict=True)]
            )
        return shared, np.broadcast_to(self._names, (len(obs), *self._names.shape))


class ZoneEncoder(PlainEncoder):
    """A zone's row adds its queue, forecast, waiting cost and distance."""

    def parts(self, obs: Array) -> tuple[Array, Array]:
        seen, env = ZoneObservation.of(obs), self.env
        travel, here = env.travel[seen.position], seen.position[:, None] == np.arange(self.actions)
        time = seen.step[:, None] / (self._space.nvec[self.actions + 2] - 1)
        clock = np.maximum(1 - np.abs(time * (_CLOCK_KNOTS - 1) - np.arange(_CLOCK_KNOTS)), 0)
        costs = np.broadcast_to(env.waiting_costs / max(env.waiting_costs.max(), 1e-9), here.shape)
        own = np.stack(
            [seen.waiting, seen.waiting > 0, np.sqrt(seen.forecast), here, costs, 1 / (1 + travel)], axis=2
        )
        names = np.broadcast_to(self._names, (len(obs), *self._names.shape))
        shared = np.hstack([time, clock, seen.waiting, np.sqrt(seen.forecast), here])
        return shared, np.concatenate([names, own], axis=2)


def encoder_for(env: gym.Env[Any, Any]) -> Encoder:
    if hasattr(env.unwrapped, "features"):
        return CityEncoder(env)
    return ZoneEncoder(env) if getattr(env.unwrapped, "has_clock", False) else PlainEncoder(env)


def _sizes(space: Any) -> Array:
    return np.ravel(space.nvec if isinstance(space, spaces.MultiDiscrete) else space.n)
