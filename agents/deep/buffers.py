"""SB3's buffers, discounting by the minute instead of the step.

A city step takes no time or many minutes. Discounted by the step, a learner would pass on orders just to
push the costs to come further away.
"""

from typing import Any

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from torch import Tensor

from .features import Array
from .network import ScoringQNetwork

_FOREVER = 10_000  # minutes between two days, so that no return reaches into the next


class MinuteRolloutBuffer(RolloutBuffer):
    """`gamma` and `gae_lambda` are for a minute. `envs.minutes` holds those of the latest step."""

    def __init__(self, *args: Any, envs: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._envs, self._minutes = envs, np.zeros((self.buffer_size, self.n_envs))

    def add(self, *args: Any, **kwargs: Any) -> None:
        self._minutes[self.pos] = self._envs.minutes
        super().add(*args, **kwargs)

    def compute_returns_and_advantage(self, last_values: Tensor, dones: Array) -> None:
        next_values = np.vstack([self.values[1:], last_values.numpy().ravel()])
        discounts = self.gamma**self._minutes * (1 - np.vstack([self.episode_starts[1:], dones]))
        surprises = self.rewards + discounts * next_values - self.values
        carried, later = discounts * self.gae_lambda**self._minutes, np.zeros(self.n_envs)
        for step in reversed(range(self.buffer_size)):
            later = self.advantages[step] = surprises[step] + carried[step] * later
        self.returns = self.advantages + self.values
        # An overloaded hour's noise would drown all others. A weight by state changes no state's best action.
        self.advantages /= np.abs(self.values) + np.abs(self.values).mean() / 2 + 1e-6


class MinuteReplayBuffer(ReplayBuffer):
    """Returns over the next `horizon` minutes, since a choice of courier shows its effect many orders later.

    The rewards of those minutes count in full, and the value after them is discounted. A sampled observation
    is followed by the chances that `explorer` gave each action.
    """

    explorer: ScoringQNetwork

    def __init__(self, *args: Any, envs: Any, gamma: float, horizon: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._envs, self._gamma, self._horizon = envs, gamma, horizon
        # The sums of minutes and of rewards since training began, before and after each step.
        self._before, self._after = np.zeros((2, self.buffer_size, self.n_envs, 2))
        self._chances = np.zeros((self.buffer_size, self.n_envs, envs.features.actions), np.float32)

    def add(self, *args: Any, **kwargs: Any) -> None:
        row = self.pos
        super().add(*args, **kwargs)
        minutes = self._envs.minutes + _FOREVER * self.dones[row]
        self._chances[row] = self.explorer.chances.numpy()
        self._before[row] = self._after[row - 1]
        self._after[row] = self._before[row] + np.column_stack([minutes, self.rewards[row]])

    def sample(self, batch_size: int, env: Any = None) -> ReplayBufferSamples:
        # SB3 seeds the global generator. A row below zero counts from the buffer's end.
        first = self.pos - 1 - np.random.randint(self.size(), size=batch_size)  # noqa: NPY002
        envs = np.random.randint(self.n_envs, size=batch_size)  # noqa: NPY002
        last = self._row_at(self._before[first, envs, 0] + self._horizon, first, envs)
        minutes, returns = np.hsplit(self._after[last, envs] - self._before[first, envs], 2)
        numbers = returns.astype(np.float32), (self._gamma**minutes).astype(np.float32)
        start = np.hstack([self.observations[first, envs], self._chances[first, envs]])
        seen = start, self.actions[first, envs], self.next_observations[last, envs]
        return ReplayBufferSamples(*map(self.to_torch, (*seen, self.dones[last, envs, None], *numbers)))

    def _row_at(self, minute: Array, low: Array, envs: Array) -> Array:
        """By bisection, the first step from `low` on that ends at `minute` or later; else the newest."""
        high = np.full_like(low, self.pos - 1)
        while (low < high).any():
            middle = (low + high) // 2
            reached = self._after[middle, envs, 0] >= minute
            low, high = np.where(reached, low, np.minimum(middle + 1, high)), np.where(reached, middle, high)
        return low
