"""A user's own env id and wrappers. An agent plays through them, and the env beneath keeps the score."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from courier_gym.envs.catalog import ENVS, built_in_id, check_env_id
from courier_gym.errors import CourierGymError
from courier_gym.policies.loading import absolute, describe, import_attribute, import_home, name_of
from courier_gym.policies.training import is_several


@dataclass(frozen=True, eq=False)
class OwnEnv:
    """An id that a user has registered. Other processes do not know it, so it carries what makes it."""

    id: str
    source: str | EnvSpec  # "file.py:id" or "module:id", whose import registers it; or its registration

    @property
    def spec(self) -> EnvSpec:
        if isinstance(self.source, EnvSpec):
            return self.source
        import_home(self.source, "environment")
        if self.id not in gym.registry:
            raise CourierGymError(f"{self.source.rpartition(':')[0]} does not register the id {self.id!r}.")
        return gym.spec(self.id)

    def make(self, **kwargs: Any) -> Any:
        try:
            env: Any = gym.make(self.spec, disable_env_checker=True, **kwargs)
        except CourierGymError:
            raise
        except Exception as error:
            raise CourierGymError(f"cannot make {self.id}: {describe(error)}") from error
        if built_in_id(env) is None:
            raise CourierGymError(f"{self.id} neither subclasses nor wraps one of {', '.join(ENVS)}.")
        if env.unwrapped.core.split != kwargs.get("split", env.unwrapped.core.split):
            raise CourierGymError(f"{self.id} must pass its keywords on to the env, and it ignores `split`.")
        return env


def find_env(env_id: str, env_kwargs: dict[str, Any]) -> tuple[str, OwnEnv | None]:
    """The id of this package that `env_id` is or builds on and, if it is a user's own, that too."""
    if isinstance(env_id, str):
        home, _, name = env_id.rpartition(":")
        if name not in ENVS and (home not in ("", "courier_gym") or name in gym.registry):
            own = OwnEnv(name, absolute(env_id) if home else gym.spec(name))
            return str(built_in_id(own.make(**env_kwargs))), own
    return check_env_id(env_id), None


def checked_wrappers(wrappers: Any) -> tuple[Any, ...]:
    listed = tuple(wrappers) if is_several(wrappers) else (wrappers,)
    for wrapper in listed:
        if not callable(load_wrapper(wrapper)):
            raise CourierGymError(
                "a wrapper is a class, a function of the env, or a name such as file.py:Class, "
                f"not {wrapper!r:.60}."
            )
    return tuple(map(absolute, listed))


def load_wrapper(wrapper: Any) -> Any:
    return import_attribute(wrapper, "wrapper") if isinstance(wrapper, str) and ":" in wrapper else wrapper


def wrapper_name(wrapper: Any) -> str:
    return name_of(getattr(wrapper, "func", wrapper)).rpartition(":")[2]


def wrapped(env: Any, wrappers: Sequence[Any]) -> Any:
    """The first wrapper is the innermost."""
    inner = env.unwrapped
    for wrapper in wrappers:
        try:
            env = wrapper(env)
        except Exception as error:
            raise CourierGymError(
                f"cannot build the wrapper {wrapper_name(wrapper)}: {describe(error)}"
            ) from error
        if getattr(env, "unwrapped", None) is not inner:
            raise CourierGymError(f"{wrapper_name(wrapper)} must return a wrapper of the env that it gets.")
    if any(
        isinstance(one, gym.wrappers.NormalizeObservation) and one.update_running_mean for one in layers(env)
    ):
        raise CourierGymError(
            "NormalizeObservation would start without the statistics of training. Give a function that makes "
            "it, sets its obs_rms to those, and sets update_running_mean to False."
        )
    return env


def layers(env: Any) -> list[Any]:
    """The wrappers around an env, outermost first, but for the one that `gym.make` adds to check calls."""
    if not isinstance(env, gym.Wrapper):
        return []
    return [env] * (type(env) is not gym.wrappers.OrderEnforcing) + layers(env.env)


class Scorekeeper(gym.Wrapper[Any, Any, Any, Any]):
    """Lies beneath a user's wrappers for one episode, and sees that they play that whole day and no other."""

    def __init__(self, env: gym.Env[Any, Any], seed: int) -> None:
        super().__init__(env)
        self.total, self.is_over = 0.0, False
        self.latest: tuple[Any, dict[str, Any]] | None = None  # the env's own observation and info
        self.next_action: Any = None  # replaces the one that comes through the wrappers
        self._seed = seed

    def __getattr__(self, name: str) -> Any:
        """In training the innermost wrapper lay on the env itself, and may read `self.env.map`."""
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if self.latest is not None or seed != self._seed or "snapshot" in (options or {}):
            raise CourierGymError("a wrapper must reset the env once, with the seed that it is given.")
        self.latest = self.env.reset(seed=seed, options=options)
        return self._copy_of_latest()

    def step(self, action: Any) -> Any:
        action, self.next_action = action if self.next_action is None else self.next_action, None
        obs, reward, terminated, truncated, info = self.env.step(action)
        self.total += float(reward)
        self.latest, self.is_over = (obs, info), terminated or truncated
        obs, info = self._copy_of_latest()
        return obs, reward, terminated, truncated, info

    def _copy_of_latest(self) -> Any:
        """A wrapper may change what it gets in place."""
        return tuple(map(copied, self.latest or ()))


def copied(value: Any) -> Any:
    """As `deepcopy`, which takes longer than a step."""
    if isinstance(value, dict):
        return {key: copied(part) for key, part in value.items()}
    return value.copy() if isinstance(value, np.ndarray) else copy.deepcopy(value)
