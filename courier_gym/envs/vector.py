"""The Gymnasium adapter for many episodes in one compiled call."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from courier_gym.arrays import Array
from courier_gym.envs.core import Core, Face
from courier_gym.envs.single import NEEDS_RESET, BaseEnv
from courier_gym.errors import CourierGymError, unknown
from courier_gym.parameters import check_number

MOST_ENVS = 1 << 20


class VectorEnv(Face, gym.vector.VectorEnv[Any, Any, Any]):
    """Sub-env i plays what a single env plays with `seed + i`. A subclass names its core."""

    core_type: ClassVar[Any]
    core: Core
    metadata = {**BaseEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.num_envs = check_number("num_envs", num_envs, 1, MOST_ENVS, whole=True)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.adopt(self.core_type(self.num_envs, **kwargs), render_mode)
        self.single_observation_space = self.core.observation_space
        self.single_action_space = self.core.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._action_count = int(self.core.action_space.n)
        self._step_limit = max_episode_steps
        self._steps = np.zeros(self.num_envs, np.int64)
        self._all = np.ones(self.num_envs, np.bool_)
        self._ended: Array | None = None  # None where no sub-env waits for a reset
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        options = dict(options or {})
        chosen = np.array(options.pop("reset_mask", self._all))
        taken = self.core.check_options(options)
        if chosen.shape != self._all.shape or chosen.dtype != np.bool_:
            raise CourierGymError(f"reset_mask must be {self.num_envs} booleans.")
        if not (self._started or chosen.all()):
            raise gym.error.ResetNeeded("the first reset must be of every sub-env.")
        if seed is not None:
            self._seed(seed, chosen)
        self._restart(chosen, **taken)
        self._started = True
        if self._ended is not None:
            self._note_ended(self._ended & ~chosen)
        return self.core.observations.copy(), self._infos(chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        core, ended = self.core, self._ended
        if not self._started or (ended is not None and self.autoreset_mode is AutoresetMode.DISABLED):
            raise gym.error.ResetNeeded(NEEDS_RESET)
        playing = self._all if ended is None else ~ended
        core.step(self._checked(actions), playing)
        rewards, terminated, truncated = core.rewards.copy(), core.terminated.copy(), core.truncated.copy()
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

    def metrics(self) -> list[dict[str, float]]:
        """The measures of each sub-env's episode so far."""
        return [self.core.metrics(index) for index in range(self.num_envs)]

    def action_masks(self) -> Array:
        return self.core.action_masks()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if not self._started:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        return tuple(self.core.render(index, self.render_mode) for index in range(self.num_envs))

    def _seed(self, seed: int | Sequence[int | None], chosen: Array) -> None:
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
        if len(seeds) != self.num_envs:
            raise CourierGymError(f"give one seed or {self.num_envs}, not {len(seeds)}.")
        if isinstance(seed, int):
            super().reset(seed=seed)
        for index, own in enumerate(seeds):
            if chosen[index] and own is not None:
                self.core.seed(index, own)

    def _checked(self, actions: Any) -> Array:
        given = np.asarray(actions)
        if given.shape != self._all.shape or given.dtype.kind not in "iu":
            raise CourierGymError(
                f"actions must be {self.num_envs} whole numbers, not {given.dtype} of shape {given.shape}."
            )
        # Any other type, order or flag would compile the kernel once more.
        checked = given.astype(np.int64, order="C", copy=not given.flags.writeable)
        worst = checked.item(checked.view(np.uint64).argmax())  # as unsigned, a negative one is the largest
        if not 0 <= worst < self._action_count:
            self.core.check_action(worst)
        return checked

    def _restart(self, chosen: Array, **options: Any) -> None:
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
        return infos


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset_mode", mode, [known.value for known in AutoresetMode]) from None
