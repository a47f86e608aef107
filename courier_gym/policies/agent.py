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
    """What a learner has learnt: plain arrays, with the settings that made them.

    `train` returns it, and `evaluate` and `make_agent` take it, or its file, as an agent.

    Attributes:
        agent: The learner's name, which finds the code that plays these weights.
        env_id: The env that it was trained on.
        arrays: The learnt numbers, by name.
        details: The learner's own JSON values, such as the spaces that the weights fit.
        summary: What `courier-gym train` prints, such as a Q-table.
        made_by: Filled by `train`: the `command`, `settings`, `seed`, `steps` and `versions`, and under
            `data` the logged days, or the table's columns and classes, that it was trained on.
    """

    agent: str
    env_id: str
    arrays: dict[str, Array]
    details: dict[str, Any] = field(default_factory=dict)
    summary: str = ""
    made_by: dict[str, Any] = field(default_factory=dict)

    def save(self, path: str | Path) -> None:
        """Write one `.npz`. It replaces only an earlier file of weights.

        Args:
            path: The file to write, with any ending.
        """
        storage.save(self, path)

    @classmethod
    def load(cls, path: str | Path) -> "Weights":
        """Read weights. No code from the file runs.

        Args:
            path: A file that `save` or `courier-gym train` wrote.
        """
        return storage.load(cls, path)


class Agent(Protocol):
    """Anything with `act`.

    An agent may also have `reset(seed)`, which is called before each episode; `probabilities(obs, info)`, the
    chance of each action; and `stateless = True`, which says that its choice, or those chances, depend on the
    observation alone, so that its exact return can be worked out.
    """

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        """Choose an action.

        Args:
            obs: The env's observation.
            info: The `info` that came with it, which holds the `action_mask` where the env has one.
        """


@dataclass(frozen=True)
class Training:
    """What a learner is asked to do.

    Attributes:
        env_id: The env to train on.
        env_kwargs: Its keywords. `scenario` may be a list, which the city envs take as it is.
        seed: The same seed gives the same weights.
        steps: The budget. None leaves it to the learner.
        progress: To be called now and then with the share done, from 0 to 1.
    """

    env_id: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    steps: int | None = None
    progress: Callable[[float], None] = lambda share_done: None

    @property
    def scenarios(self) -> list[Any]:
        """The scenarios to train on. A vector env needs at least as many sub-envs to play them all."""
        given = self.env_kwargs.get("scenario")
        return given if isinstance(given, list) else [given]


@dataclass(frozen=True)
class AgentSpec:
    """One named agent. A package lists a tuple of these under the entry-point group `courier_gym.agents`.

    Attributes:
        name: What `--agent` and `evaluate` call it.
        env_ids: The envs that it plays. "*" stands for other packages' envs.
        build: `build(env)` makes the agent on an unplayed env, or raises `NotAvailableError`. A learner's is
            `build(env, weights)`, with None for the weights that ship.
        train: A learner's `train(training)`, which returns `Weights`.
        summary: A few words for `courier-gym list`.
        trained_on: The `group` of each logged city, such as "Grubhub day 1", on which what ships was trained
            or tuned. A result on those days says so.
        exact_return: A solver's `exact_return(env, agent)`: the expected return of any agent on these envs.
            It raises `NotAvailableError` where it cannot tell, or not quickly. `evaluate` ranks by it.
    """

    name: str
    env_ids: tuple[str, ...]
    build: Callable[..., Agent]
    train: Callable[[Training], Weights] | None = None
    summary: str = ""
    trained_on: tuple[str, ...] = ()
    exact_return: Callable[[Any, Agent], float] | None = None
