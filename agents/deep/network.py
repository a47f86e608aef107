"""One network for both learners: each action is scored by the same weights, beside the mean of the others."""

from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from .features import Array

_NEVER = -1e8  # the score of a masked action
_ANY_ACTION = 0.03  # share of exploration that is spread over all valid actions


class Network(nn.Module):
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
        q_network = ScoringQNetwork(**self._update_features_extractor(self.net_args))
        q_network.q_net = Network(**self._network)  # type: ignore[assignment]
        q_network.temperature = self._temperature
        return q_network

    @property
    def network(self) -> Any:
        return self.q_net.q_net


class ScoringPPOPolicy(ActorCriticPolicy):
    def __init__(self, *args: Any, network: dict[str, Any], **kwargs: Any) -> None:
        self._network = network
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor = _Heads(Network(**self._network))  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    @property
    def network(self) -> Any:
        return self.mlp_extractor.network


class _Heads(nn.Module):
    """The network under the names that SB3's actor-critic calls."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        scores, _, value = self.network(features)
        return scores, value

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.forward(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        return self.forward(features)[1]
