"""The Gymnasium adapter for one episode at a time."""

from typing import Any, ClassVar

import gymnasium as gym

from courier_gym.arrays import Array
from courier_gym.envs.core import IN_USE, NEEDS_RESET, EnvAdapter, Step, exclusive
from courier_gym.errors import CourierGymError, UnexpectedKeywordError


class BaseEnv(EnvAdapter, gym.Env[Any, Any]):
    """One episode at a time. A subclass names its core as `core_type`.

    Args:
        render_mode: "ansi" for text, "rgb_array" for an image, or None.
        **kwargs: The arguments of the core.
    """

    core_type: ClassVar[Any]
    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        if "frameskip" in kwargs:  # TorchRL tries it on every env, and goes on only after Python's own words
            raise UnexpectedKeywordError("__init__() got an unexpected keyword argument 'frameskip'")
        self._adopt(self.core_type(1, **kwargs), render_mode)
        self.observation_space = self.core.observation_space
        self.action_space = self.core.action_space
        self._started = self._running = False
        self._action_count = 0  # of a Discrete action. A core checks any other kind itself
        self._action_types: tuple[type, ...] = ()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info.

        Args:
            seed: Fixes this episode and all that follow it. With None, the env goes on to the next of them
                or, if you have set `np_random`, draws a seed from that.
            options: The env's page lists those that it takes. A parameter of the env, such as `scenario`,
                is refused, since it is fixed when the env is made. Other names are left to wrappers.
        """
        core = self.core
        taken = core.check_options(options) if options is not None else None
        if core.busy:  # as `exclusive`, whose call would cost too much here and in `step`
            raise CourierGymError(IN_USE)
        core.busy = True
        try:
            if seed is not None:
                super().reset(seed=seed)
                core.seed(0, seed)
            elif self.np_random_seed < 0:
                core.seed(0, int(self.np_random.integers(2**63)))
            elif not self._started:
                core.seed(0, self.np_random_seed)
            first: tuple[Any, dict[str, Any]] = core.restart_one(**taken) if taken else core.restart_one()
            self._started = self._running = True
            return first
        finally:
            core.busy = False

    def step(self, action: Any) -> Step:
        """Act, and return the observation, the reward, `terminated`, `truncated` and the info.

        Args:
            action: An element of `action_space`. Any other is refused, and changes nothing.
        """
        core = self.core
        if core.busy or not self._running:
            raise self._refusal()
        core.busy = True
        try:
            count = self._action_count
            if count and (type(action) not in self._action_types or not 0 <= action < count):
                action = core.check_action(action)
            step: Step = core.step_one(action)
            if step[2] or step[3]:
                self._running = False
            return step
        finally:
            core.busy = False

    @exclusive
    def metrics(self) -> dict[str, float]:
        """The measures of the episode so far, by name."""
        return dict(self._started_core().metrics(0))

    @exclusive
    def render(self) -> Any:
        """Text or an RGB image of this moment, as `render_mode` says. None without a mode."""
        return None if self.render_mode is None else self._started_core().render(0, self.render_mode)

    def _started_core(self) -> Any:
        """The core, or an error before the first reset."""
        if not self._started:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        return self.core

    def _refusal(self) -> Exception:
        return CourierGymError(IN_USE) if self._running else gym.error.ResetNeeded(NEEDS_RESET)


class DiscreteEnv(BaseEnv):
    """An env whose action is one whole number.

    Args:
        render_mode: "ansi" for text, "rgb_array" for an image, or None.
        **kwargs: The arguments of the core.
    """

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        super().__init__(render_mode, **kwargs)
        self._action_count = int(self.core.action_space.n)
        self._action_types = (int, self.core.action_space.dtype.type)

    def action_masks(self) -> Array:
        """Whether each action is valid now. MaskablePPO looks for this name."""
        mask: Array = self.core.action_masks()[0]
        return mask
