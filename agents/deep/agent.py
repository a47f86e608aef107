"""Playing a trained network in NumPy. `network.py` is the same arithmetic in PyTorch."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym import Weights

from ..shipped import scenario_name, weights_that_fit
from .features import Array, CityFeatures, features_of

SHIPPED = Path(__file__).with_name("weights")


class Scorer:
    """Scores each valid action with the same weights, and takes the best."""

    def __init__(self, name: str, env: gym.Env[Any, Any], weights: Weights | None = None) -> None:
        self._features = features_of(env)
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
    spec = env.unwrapped.spec
    for_any_city = spec and isinstance(features_of(env), CityFeatures)
    return SHIPPED / f"{name}-{spec.id if spec and for_any_city else scenario_name(env)}.npz"
