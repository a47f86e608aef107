"""The Gymnasium adapter for many episodes in one compiled call."""

import dataclasses
import functools
import secrets
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from courier_gym.arrays import Array
from courier_gym.envs.core import IN_USE, NEEDS_RESET, DiscreteCore, EnvAdapter, exclusive
from courier_gym.envs.single import BaseEnv
from courier_gym.errors import CourierGymError, unknown
from courier_gym.parameters import check_number

MOST_ENVS = 1 << 20
_VECTOR_ARGUMENTS = {"num_envs", "max_episode_steps", "autoreset_mode", "vectorization_mode"}
_GIVEN_GENERATOR = -1  # Gymnasium's `np_random_seed` once `np_random` has been set


class VectorEnv(EnvAdapter, gym.vector.VectorEnv[Any, Any, Any]):
    """Many episodes in one compiled call, with the results of a `SyncVectorEnv` of single envs.

    A subclass names its core as `core_type`.

    Args:
        num_envs: How many episodes run side by side.
        max_episode_steps: Truncate an episode after this many steps. None or -1 for no limit.
        autoreset_mode: When an episode that has ended starts again, as in Gymnasium.
        render_mode: "ansi" for text, "rgb_array" for images, or None.
        disable_env_checker: Taken as `gym.make` takes it. No checker runs either way.
        **kwargs: The arguments of the single env.
    """

    core_type: ClassVar[Any]
    core: DiscreteCore
    metadata = {**BaseEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        disable_env_checker: bool | None = None,
        **kwargs: Any,
    ) -> None:
        self.num_envs = check_number("num_envs", num_envs, 1, MOST_ENVS, whole=True)
        self._step_limit = None
        if max_episode_steps not in (None, -1):
            self._step_limit = check_number("max_episode_steps", max_episode_steps, 1, 2**53, whole=True)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._adopt(self.core_type(self.num_envs, **kwargs), render_mode)
        self.single_observation_space = self.core.observation_space
        self.single_action_space = self.core.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._action_count = int(self.core.action_space.n)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._all = np.ones(self.num_envs, np.bool_)
        self._ended: Array | None = None  # None where no sub-env waits for a reset
        self._never_reset = set(range(self.num_envs))
        # By sub-env, and filled on demand: making a generator takes longer than a reset.
        self._seeds: dict[int, int] = {}
        self._generators: dict[int, np.random.Generator] = {}
        self._drawing: set[int] = set()  # those whose generator was given

    @functools.cached_property
    def envs(self) -> list["SubEnv"]:
        """Each sub-env, as `call`, `get_attr` and `set_attr` meet it."""
        return [SubEnv(self, index) for index in range(self.num_envs)]

    @property
    def np_random(self) -> Any:
        """Each sub-env's generator. Set it to one generator to draw all later episodes from that."""
        return self.get_attr("np_random")

    @np_random.setter
    def np_random(self, generators: Any) -> None:
        self.set_attr("np_random", generators)

    @property
    def np_random_seed(self) -> Any:
        """Each sub-env's seed, or -1 where its generator was set."""
        return self.get_attr("np_random_seed")

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode in each sub-env, and return the first observations and infos.

        Args:
            seed: One for each sub-env, or one number: then sub-env i gets `seed + i`.
            options: Those of the single env, and `reset_mask`, which chooses the sub-envs to reset.
        """
        options, chosen = dict(options or {}), self._all
        if "reset_mask" in options:
            chosen = np.array(options.pop("reset_mask"))
            if chosen.shape != self._all.shape or chosen.dtype != np.bool_ or not chosen.any():
                raise CourierGymError(
                    f"reset_mask must be {self.num_envs} booleans, at least one of them true."
                )
            if not all(chosen[index] for index in self._never_reset):
                raise gym.error.ResetNeeded("the first reset must be of every sub-env.")
        return self._reset(chosen, {} if seed is None else self._seeds_by_index(seed, chosen), options)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Act in every sub-env, and return the observations, rewards, terminations, truncations and infos.

        Args:
            actions: A whole number for each sub-env. If one is refused, none is played.
        """
        core = self.core
        if core.busy:  # as `exclusive`, without the cost of its call
            raise CourierGymError(IN_USE)
        core.busy = True
        try:
            ended = self._ended
            if self._never_reset or (ended is not None and self.autoreset_mode is AutoresetMode.DISABLED):
                raise gym.error.ResetNeeded(NEEDS_RESET)
            playing = self._all if ended is None else ~ended
            core.step(self._checked(actions, playing), playing)
            rewards, terminated, truncated = (
                core.rewards.copy(),
                core.terminated.copy(),
                core.truncated.copy(),
            )
            if self._step_limit is not None:
                self._steps += 1
                truncated |= self._steps >= self._step_limit
            if ended is not None:
                self._restart(ended)
                np.putmask(rewards, ended, 0.0)
                terminated &= playing
                truncated &= playing
            self._note_ended(terminated | truncated)
            final = self._restart_at_once() if self.autoreset_mode is AutoresetMode.SAME_STEP else {}
            return core.observations.copy(), rewards, terminated, truncated, self._infos(self._all) | final
        finally:
            core.busy = False

    def metrics(self) -> list[dict[str, float]]:
        """The measures of each sub-env's episode so far."""
        return list(self.call("metrics"))

    def action_masks(self) -> Array:
        """Whether each action is valid now, with a row for each sub-env."""
        return self.core.action_masks()

    def render(self) -> Any:
        """Each sub-env's text or image, as `render_mode` says."""
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What a method returns, or an attribute holds, in each sub-env.

        Args:
            name: The method or attribute.
            *args: Passed to the method.
            **kwargs: Passed to the method.
        """
        found = (getattr(env, name) for env in self.envs)
        return tuple(value(*args, **kwargs) if callable(value) else value for value in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each sub-env.

        Args:
            name: The attribute.
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each sub-env. The env's parameters are fixed, and are refused.

        Args:
            name: The attribute.
            values: A list or tuple with a value for each sub-env, or one value for all.
        """
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise CourierGymError(f"give one value or {self.num_envs}, not {len(each)}.")
        for env, value in zip(self.envs, each, strict=True):
            setattr(env, name, value)

    def _seeds_by_index(self, seed: Any, chosen: Array) -> dict[int, int]:
        indices = chosen.nonzero()[0].tolist()
        if isinstance(seed, int | np.integer):
            first = _checked_seed(seed)
            return {index: first + index for index in indices}
        if np.ndim(seed) != 1 or len(seed) != self.num_envs:
            raise CourierGymError(f"give one whole number as the seed, or {self.num_envs}, not {seed!r:.60}.")
        return {index: _checked_seed(seed[index]) for index in indices if seed[index] is not None}

    @exclusive
    def _reset(self, chosen: Array, seeds: dict[int, int], options: Any) -> tuple[Array, dict[str, Any]]:
        taken = self.core.check_options(options) if options else {}
        first = {index for index in self._never_reset if chosen[index]}
        if first or seeds:
            self._seed({index: self._seed_of(index) for index in first - self._drawing - set(seeds)}, seeds)
        self._restart(chosen, **taken)
        self._never_reset -= first
        if self._ended is not None:
            self._note_ended(self._ended & ~chosen)
        return self.core.observations.copy(), self._infos(chosen)

    def _seed(self, own: dict[int, int], given: dict[int, int]) -> None:
        for index, seed in (own | given).items():
            self.core.seed(index, seed)
        self._seeds |= given
        self._drawing.difference_update(given)
        self._generators = {index: kept for index, kept in self._generators.items() if index not in given}

    def _seed_of(self, index: int) -> int:
        if index not in self._seeds:
            self._seeds[index] = secrets.randbits(63)
        return self._seeds[index]

    def _checked(self, actions: Any, playing: Array) -> Array:
        given = np.asarray(actions)
        if given.shape != self._all.shape:
            raise CourierGymError(
                f"actions must be {self.num_envs} whole numbers, not of shape {given.shape}."
            )
        if given.dtype.kind in "iu":
            # Any other type, order or flag would compile the kernel once more.
            checked = given.astype(np.int64, order="C", copy=not given.flags.writeable)
            # As unsigned, a negative one is the largest.
            if 0 <= checked.item(checked.view(np.uint64).argmax()) < self._action_count:
                return checked
        # A sub-env that is about to reset ignores its action, whatever it is.
        pairs = zip(actions, playing, strict=True)
        return np.array([self.core.check_action(action) if plays else 0 for action, plays in pairs], np.int64)

    def _restart(self, chosen: Array, **options: Any) -> None:
        if self._drawing:
            for index in sorted(self._drawing.intersection(chosen.nonzero()[0].tolist())):
                self.core.seed(index, int(self._generators[index].integers(2**63)))
        self.core.restart(chosen, **options)
        if self._step_limit is not None:
            self._steps[chosen] = 0

    def _note_ended(self, ended: Array) -> None:
        self._ended = ended if np.count_nonzero(ended) else None

    def _restart_at_once(self) -> dict[str, Any]:
        ended, self._ended = self._ended, None
        if ended is None:
            return {}
        last = np.full(self.num_envs, None, object)
        last[ended] = np.fromiter(self.core.observations[ended], object)
        final = {
            "final_obs": last,
            "_final_obs": ended,
            "final_info": self._infos(ended),
            "_final_info": ended.copy(),
        }
        self._restart(ended)
        return final

    def _infos(self, present: Array) -> dict[str, Any]:
        infos = {}
        for key, rows in self.core.infos.items():
            infos[key], infos[f"_{key}"] = rows.copy(), present.copy()
            if present is not self._all:
                infos[key][~present] = 0
        return infos


class SubEnv(EnvAdapter, gym.Env[Any, Any]):
    """One episode of a vector env, with the attributes of a single env. It steps only with the others."""

    metadata = BaseEnv.metadata

    def __init__(self, envs: VectorEnv, index: int) -> None:
        self._adopt(envs.core, envs.render_mode)
        self.observation_space, self.action_space = envs.single_observation_space, envs.single_action_space
        if envs.spec is not None:
            kwargs = {key: value for key, value in envs.spec.kwargs.items() if key not in _VECTOR_ARGUMENTS}
            self.spec = dataclasses.replace(envs.spec, kwargs=kwargs, max_episode_steps=envs._step_limit)
        self._index = index
        self._envs = envs

    def __setattr__(self, name: str, value: Any) -> None:
        if "_envs" in vars(self) and name in {*self.core.fixed_names(), *self.core.public}:
            raise CourierGymError(f"{name} is fixed when the env is made.")
        super().__setattr__(name, value)

    @property
    def np_random(self) -> np.random.Generator:
        if self._index not in self._envs._generators:
            self._envs._generators[self._index] = np.random.default_rng(self.np_random_seed)
        return self._envs._generators[self._index]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._envs._generators[self._index], self._envs._seeds[self._index] = generator, _GIVEN_GENERATOR
        self._envs._drawing.add(self._index)

    @property
    def np_random_seed(self) -> int:
        return self._envs._seed_of(self._index)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        chosen = np.arange(self._envs.num_envs) == self._index
        seeds = {} if seed is None else {self._index: _checked_seed(seed)}
        observations, _ = self._envs._reset(chosen, seeds, options)
        return observations[self._index], self.core.info(self._index)

    def step(self, action: Any) -> Any:
        raise CourierGymError("the sub-envs of a vector env step together: call its own step().")

    @exclusive
    def metrics(self) -> dict[str, float]:
        return dict(self._started_core().metrics(self._index))

    @exclusive
    def render(self) -> Any:
        return self.render_mode and self._started_core().render(self._index, self.render_mode)

    def action_masks(self) -> Any:
        return self.core.action_masks()[self._index]

    def _started_core(self) -> Any:
        if self._index in self._envs._never_reset:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        return self.core


def _checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise CourierGymError(f"a seed must be a whole number from 0 up, not {seed!r:.60}.")
    return int(seed)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset_mode", mode, [known.value for known in AutoresetMode]) from None
