"""One network for both learners, and SB3's buffers with a discount by the minute.

Each action is scored by the same weights, beside the mean of the others. A city step takes no time or many
minutes: discounted by the step, a learner would pass on orders just to push the costs to come further away.
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from .agent import Array

_NEVER = -1e8  # the score of a masked action
_ANY_ACTION = 0.03  # share of exploration that is spread over all valid actions
_FOREVER = 10_000  # minutes between two days, so that no return reaches into the next


class ScoringNetwork(nn.Module):
    def __init__(self, shared: int, per_action: int, width: int, centre: Array, spread: Array) -> None:
        super().__init__()
        self.shared, self.row = nn.Linear(shared, width), nn.Linear(per_action, width)
        self.context, self.hidden = nn.Linear(width, width), nn.Linear(width, width)
        self.score = nn.Linear(width, 1)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))
        # Both are (shared + per_action,), and standardise the inputs.
        self.centre, self.spread = torch.tensor(centre).float(), torch.tensor(spread).float()
        nn.init.normal_(self.score.weight, std=0.01)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The (batch, actions) scores and masks, and the (batch, 1) value of the state."""
        split = self.shared.in_features
        rows = features[:, split:].reshape(len(features), -1, self.row.in_features)
        valid = rows[..., 0]
        shared = self.shared((features[:, :split] - self.centre[:split]) / self.spread[:split])
        each = torch.relu(shared[:, None] + self.row((rows - self.centre[split:]) / self.spread[split:]))
        mean = ((valid / valid.sum(1, keepdim=True))[:, None] @ each)[:, 0]
        scores = self.score(torch.relu(self.hidden(each) + self.context(mean)[:, None]))[..., 0]
        return torch.where(valid > 0, scores, _NEVER), valid, self.value(mean)

    def arrays(self) -> dict[str, Array]:
        """What playing needs, with the standardisation folded into the first layers."""
        state, split = dict(self.state_dict()), self.shared.in_features
        for layer, columns in (("shared", slice(split)), ("row", slice(split, None))):
            weight = state[f"{layer}.weight"] = state[f"{layer}.weight"] / self.spread[columns]
            state[f"{layer}.bias"] = state[f"{layer}.bias"] - weight @ self.centre[columns]
        return {name: values.numpy().copy() for name, values in state.items() if not name.startswith("value")}


class ScoringQNetwork(QNetwork):
    """A duelling network. With a `temperature` it explores, and notes the `chances` that it gave."""

    temperature: float
    chances: Tensor

    def forward(self, obs: Any) -> Tensor:
        """A replayed observation may be followed by the chances with which its action was drawn.

        Centred on those, the scores cannot be bent to make up for errors in the state's value, which in a
        city are many times the differences between actions.
        """
        features, chances = obs[:, : self.features_dim], obs[:, self.features_dim :]
        scores, _, value = self.q_net(features)
        centre = (chances * scores).sum(dim=1) if chances.numel() else scores.amax(dim=1)
        values: Tensor = value + scores - centre[:, None]
        return values

    def _predict(self, observation: Any, deterministic: bool = True) -> Tensor:
        scores, valid, value = self.q_net(observation)
        if deterministic or not self.temperature:
            return torch.argmax(scores, dim=1)
        # Near ties are tried most. What counts as near grows with the noise in a state's returns.
        near = self.temperature * (value.abs() + 0.1).sqrt()
        self.chances = (1 - _ANY_ACTION) * (scores / near).softmax(dim=1) + _ANY_ACTION * valid / valid.sum(
            1, keepdim=True
        )
        return torch.multinomial(self.chances, 1)[:, 0]


class ScoringDQNPolicy(DQNPolicy):
    def __init__(self, *args: Any, network: dict[str, Any], temperature: float, **kwargs: Any) -> None:
        self._network, self._temperature = network, temperature
        super().__init__(*args, **kwargs)

    def make_q_net(self) -> QNetwork:
        extractor = self.make_features_extractor()
        arguments: dict[str, Any] = {"features_dim": extractor.features_dim, **self.net_args}
        q_network = ScoringQNetwork(features_extractor=extractor, **arguments)
        q_network.q_net = ScoringNetwork(**self._network)  # type: ignore[assignment]
        q_network.temperature = self._temperature
        return q_network

    @property
    def network(self) -> Any:
        return self.q_net.q_net


class ScoringPPOPolicy(ActorCriticPolicy):
    def __init__(self, *args: Any, network: dict[str, Any], **kwargs: Any) -> None:
        with torch.random.fork_rng(devices=[]):  # SB3's own layers are replaced, and must not use up draws
            super().__init__(*args, **kwargs)
        self.mlp_extractor = _Heads(ScoringNetwork(**network))  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), **self.optimizer_kwargs)  # PPO sets the rate

    @property
    def network(self) -> Any:
        return self.mlp_extractor.network


class _Heads(nn.Module):
    """The network under the names that SB3's actor-critic calls."""

    def __init__(self, network: ScoringNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        scores, _, value = self.network(features)
        return scores, value

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.forward(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        return self.forward(features)[1]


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
