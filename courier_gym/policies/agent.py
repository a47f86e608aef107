"""The agent protocol, and the door through which a package offers its agents."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from courier_gym.policies.weights import Weights

ANY_ENV = "*"  # among an agent's `env_ids`: it also plays other packages' envs


class Agent(Protocol):
    """Anything with `act`. If it also has `reset(seed)`, that is called before each episode."""

    def act(self, obs: Any, info: dict[str, Any]) -> Any: ...


@dataclass(frozen=True)
class Training:
    """What a learner is asked to do."""

    env_id: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)  # the scenario and its settings
    seed: int = 0
    steps: int | None = None  # None leaves the budget to the learner
    progress: Callable[[float], None] = lambda share_done: None


@dataclass(frozen=True)
class AgentSpec:
    """One named agent. A package lists a tuple of these under the entry-point group `courier_gym.agents`.

    `build(env)` makes the agent on an unplayed env, or raises NotAvailableError. A learner also has `train`,
    and its `build` takes the weights as well: `build(env, weights)`, with None for "those that ship".
    """

    name: str
    env_ids: tuple[str, ...]
    build: Callable[..., Agent]
    train: Callable[[Training], Weights] | None = None
    summary: str = ""
