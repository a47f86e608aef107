"""Rules of a line or two."""

from typing import Any

import gymnasium as gym


class Greedy:
    """The busier zone, ties to the first."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._zones = len(env.get_wrapper_attr("travel"))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(obs[: self._zones].argmax())
