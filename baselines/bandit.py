"""The bandit's one-line rule."""

from typing import Any

import gymnasium as gym

from courier_gym import AgentSpec


class NearestMean:
    """The class whose training points have the nearest mean: what labels would give, for rewards to beat."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        means, (_, spans) = env.get_wrapper_attr("class_means"), env.get_wrapper_attr("feature_ranges")
        # The nearest mean, with each feature scaled by its range, is the best of these linear scores.
        self._centre = means.mean(axis=0)
        self._slopes = (means - self._centre) / spans**2
        self._levels = 0.5 * (self._slopes * (means - self._centre)).sum(axis=1)

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int((self._slopes @ (obs - self._centre) - self._levels).argmax())


AGENTS = (
    AgentSpec(
        "greedy", ("BanditClassification-v0",), NearestMean, summary="the nearest class mean, from labels"
    ),
)
