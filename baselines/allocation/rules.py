"""Rules of a line or two."""

from typing import Any

import gymnasium as gym

from courier_gym import NotAvailableError
from courier_gym.toolkit import worth_of_trips


class Greedy:
    """The busier zone, ties to the first."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._zones = len(env.get_wrapper_attr("travel"))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(obs[: self._zones].argmax())


class WorthTheTrip:
    """The zone whose waiting and forecast orders are worth most for each step that it takes to serve one."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not env.get_wrapper_attr("has_clock"):
            raise NotAvailableError("worth-the-trip needs a scenario with travel; without it, it is greedy.")
        self._env = env.unwrapped

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(worth_of_trips(self._env, obs).argmax())
