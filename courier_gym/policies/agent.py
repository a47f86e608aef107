"""What an agent is, what a learner saves, and how a package offers both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from courier_gym import storage
from courier_gym.arrays import Array

ANY_ENV = "*"  # among an agent's `env_ids`: it also plays other packages' envs


@dataclass(frozen=True, eq=False)
class Weights:
    agent: str
    env_id: str
    arrays: dict[str, Array]
    details: dict[str, Any] = field(default_factory=dict)  # the learner's own JSON values
    summary: str = ""  # what `courier-gym train` prints, such as a Q-table
    made_by: dict[str, Any] = field(default_factory=dict)  # command, seed and versions; `train` fills it

    def save(self, path: str | Path) -> None:
        storage.save(self, path)

    @classmethod
    def load(cls, path: str | Path) -> "Weights":
        return storage.load(cls, path)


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
