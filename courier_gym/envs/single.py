"""The Gymnasium adapter for one episode at a time."""

from typing import Any, ClassVar

import gymnasium as gym

from courier_gym.arrays import Array
from courier_gym.envs.core import Face, Step

NEEDS_RESET = "call reset() first: no episode is running."


class BaseEnv(Face, gym.Env[Any, Any]):
    """A subclass names its core."""

    core_type: ClassVar[Any]
    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self.adopt(self.core_type(1, **kwargs), render_mode)
        self.observation_space = self.core.observation_space
        self.action_space = self.core.action_space
        self._started = self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        taken = self.core.check_options(options)
        if seed is not None:
            super().reset(seed=seed)
            self.core.seed(0, seed)
        first: tuple[Any, dict[str, Any]] = self.core.restart_one(**taken)
        self._started = self._running = True
        return first

    def step(self, action: Any) -> Step:
        if not self._running:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        step: Step = self.core.step_one(action)
        self._running = not (step[2] or step[3])
        return step

    def metrics(self) -> dict[str, float]:
        """The measures of the episode so far."""
        return dict(self.started_core().metrics(0))

    def render(self) -> Any:
        return None if self.render_mode is None else self.started_core().render(0, self.render_mode)

    def started_core(self) -> Any:
        if not self._started:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        return self.core


class DiscreteEnv(BaseEnv):
    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        super().__init__(render_mode, **kwargs)
        self._action_count = int(self.core.action_space.n)
        self._action_types = (int, self.core.action_space.dtype.type)

    def step(self, action: Any) -> Step:
        if not self._running:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        if type(action) not in self._action_types or not 0 <= action < self._action_count:
            action = self.core.check_action(action)
        step: Step = self.core.step_one(action)
        if step[2] or step[3]:
            self._running = False
        return step

    def action_masks(self) -> Array:
        """The valid actions, under the name that MaskablePPO looks for."""
        mask: Array = self.core.action_masks()[0]
        return mask
