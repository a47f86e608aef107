"""LinUCB (Li, Chu, Langford and Schapire, 2010): a ridge regression for each action's reward."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from courier_gym import AgentSpec, CourierGymError, Training, Weights

from .shipped import scenario_name, weights_that_fit

Array = NDArray[Any]

SHIPPED = Path(__file__).with_name("linucb_weights")
# The textbook values. On training points set aside, no nearby pair did clearly better.
OPTIMISM = 1.0
RIDGE = 1.0
LEAST_STEPS = 300  # a smaller table is passed over more than once
MOST_CELLS = 100_000_000  # classes times features squared


class Learner:
    """Tries the action whose reward may be highest, given how little it has seen of points like this one."""

    def __init__(self, actions: int, size: int, optimism: float = OPTIMISM, ridge: float = RIDGE) -> None:
        if actions * size**2 > MOST_CELLS:
            raise CourierGymError(f"linucb's limit is {MOST_CELLS:,} for classes times features squared.")
        self.slopes = np.zeros((actions, size))
        self._doubts = np.tile(
            np.eye(size) / ridge, (actions, 1, 1)
        )  # the inverse of each action's X'X + ridge
        self._optimism = optimism

    def choose(self, x: Array, rng: np.random.Generator) -> int:
        bounds = self.slopes @ x + self._optimism * np.sqrt(np.maximum(self._doubts @ x @ x, 0))
        best = np.flatnonzero(bounds == bounds.max())
        return int(best[0] if len(best) == 1 else rng.choice(best))

    def learn(self, x: Array, action: int, reward: float) -> None:
        """Recursive least squares, which needs no matrix inversion."""
        doubt = self._doubts[action] @ x
        gain = doubt / (1 + doubt @ x)
        self.slopes[action] += gain * (reward - self.slopes[action] @ x)
        self._doubts[action] -= np.outer(gain, doubt)


class LinUcb:
    """The action of highest expected reward. Exploring ends with training."""

    def __init__(self, env: gym.Env[Any, Any], weights: Weights | None = None) -> None:
        self._arrays = weights_that_fit(weights, SHIPPED / f"{scenario_name(env)}.npz", _shape(env)).arrays

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int((self._arrays["slopes"] @ inputs(obs, self._arrays["ranges"])).argmax())


def inputs(obs: Array, ranges: Array) -> Array:
    """Each feature from -1/2 to 1/2, and a constant."""
    return np.concatenate([(obs - ranges[0]) / ranges[1] - 0.5, [1.0]])


def train(training: Training) -> Weights:
    env: Any = gym.make(training.env_id, **training.env_kwargs).unwrapped
    steps = training.steps or env.pass_length * -(-LEAST_STEPS // env.pass_length)
    learner = Learner(len(env.class_names), len(env.feature_names) + 1)
    rng, mistakes = np.random.default_rng(training.seed), 0
    obs, _ = env.reset(seed=training.seed)
    for step in range(steps):
        x = inputs(obs, env.feature_ranges)
        action = learner.choose(x, rng)
        obs, reward, over, _, _ = env.step(action)
        learner.learn(x, action, reward)
        mistakes += reward < 0
        if over:
            obs, _ = env.reset()
        if step % 100 == 0:
            training.progress(step / steps)
    arrays = {"slopes": learner.slopes, "ranges": np.array(env.feature_ranges)}
    details = {"shape": _shape(env), "scenario": scenario_name(env), "steps": steps, "mistakes": mistakes}
    summary = f"{mistakes:,} of {steps:,} guesses were wrong while it learnt."
    return Weights("linucb", training.env_id, arrays, details, summary)


def _shape(env: Any) -> list[Any]:
    """Weights fit the same features in the same order, the same classes, and the same grid if any."""
    names = (
        [name.casefold() for name in env.get_wrapper_attr(kind)] for kind in ("feature_names", "class_names")
    )
    return [*names, env.get_wrapper_attr("parameters")()["grid"]]


AGENTS = (AgentSpec("linucb", ("BanditClassification-v0",), LinUcb, train, "a linear model with optimism"),)
