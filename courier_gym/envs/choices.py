"""What the Discrete views of a city share: the layout of an observation, and the arrays that a step fills."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from courier_gym.arrays import Array, Record
from courier_gym.envs.city import CityCore, CityRecords
from courier_gym.envs.core import NEEDS_RESET, DiscreteCore, Step, exclusive
from courier_gym.envs.single import DiscreteEnv
from courier_gym.envs.vector import VectorEnv
from courier_gym.errors import unknown
from courier_gym.jit import handle, inlined
from courier_gym.sim.cost import day_cost
from courier_gym.sim.snapshots import Snapshot
from courier_gym.sim.state import NONE, Known

FirstRow = tuple[float, bool, int]  # a single env's reward, end and minutes
RESTART = -1  # in place of an action: run to the first decision
FLAG = 0.0  # in place of a scale: the value is 0 or 1, and is left as it is

# Each feature's name and scale.
CITY_FEATURES = {
    "minutes_from_noon": 360.0,
    "rain": 1.0,
    "trend": 1.0,
    "forecast_per_courier": 0.5,
    "spare_share": 0.3,
    "waiting_per_courier": 0.3,
}
CITY_COUNT = len(CITY_FEATURES)
_TINY = 1e-30  # the scale that leaves 0 and 1 as they are


@dataclass(frozen=True)
class Features:
    """An observation is the `shared` features, then a row of the `per_action` ones for each action.

    Both map a name to its scale: a value v is observed as v / (|v| + scale), and a flag as it is.

    Attributes:
        shared: The features of the city and of the order or courier in question.
        per_action: The features of each action's courier or zone.
        actions: The number of actions.
    """

    shared: dict[str, float]
    per_action: dict[str, float]
    actions: int

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each number of an observation."""
        rows = (f"{name}_{action}" for action in range(self.actions) for name in self.per_action)
        return (*self.shared, *rows)

    def place(self, name: str) -> int | slice:
        """Where a feature lies in an observation. A per-action one has a value for each action.

        Args:
            name: A key of `shared` or of `per_action`.
        """
        if name in self.shared:
            return list(self.shared).index(name)
        if name not in self.per_action:
            raise unknown("feature", name, [*self.shared, *self.per_action])
        return slice(len(self.shared) + list(self.per_action).index(name), None, len(self.per_action))

    def read(self, obs: Array, name: str) -> Array:
        """A feature in its own unit.

        Args:
            obs: An observation, or a batch of them.
            name: A key of `shared` or of `per_action`.
        """
        observed = obs[..., self.place(name)].astype(float)
        scale = self.shared[name] if name in self.shared else self.per_action[name]
        return observed if scale == FLAG else np.asarray(scale * observed / (1.0 - np.abs(observed)))


TURN = np.dtype(
    [
        ("cursor", np.int64),  # the view's place in this minute's decisions
        ("subject", np.int64),  # the order or courier that it asks about
        ("rewarded", np.float64),  # the cost that rewards have reported
    ]
)


class Outputs(NamedTuple):
    """A row for each day in play; in `Couriers-v0`, for each courier."""

    observations: Array
    masks: Array  # (rows, actions) int8
    choices: Array  # (rows, actions) the courier or zone behind each action, or NONE
    minutes: Array
    rewards: Array
    terminated: Array
    turns: Array  # of TURN
    scales: Array  # (features,) the same for every row


def empty_outputs(features: Features, rows: int) -> Outputs:
    scales = [*features.shared.values(), *[*features.per_action.values()] * features.actions]
    return Outputs(
        observations=np.zeros((rows, len(features.names)), np.float32),
        masks=np.zeros((rows, features.actions), np.int8),
        choices=np.full((rows, features.actions), NONE),
        minutes=np.zeros(rows, np.int64),
        rewards=np.zeros(rows),
        terminated=np.zeros(rows, np.bool_),
        turns=np.zeros(rows, TURN),
        scales=np.maximum(np.array(scales, np.float32), _TINY),
    )


@inlined
def put(obs: Array, start: int, values: tuple[float, ...]) -> None:
    row = obs[start:]
    for place in range(len(values)):
        row[place] = values[place]


@inlined
def squash(obs: Array, scales: Array) -> None:
    for place in range(len(obs)):
        obs[place] /= abs(obs[place]) + scales[place]


@inlined
def put_city(obs: Array, clock: Record) -> None:
    share = 1.0 / max(clock.on_duty, 1)
    values = (
        clock.minute - 720.0,
        clock.rain,
        clock.trend,
        clock.forecast * share,
        clock.spare * share,
        clock.waiting * share,
    )
    put(obs, 0, values)


@inlined
def clear(obs: Array, mask: Array, choices: Array, first_row: int) -> None:
    """Leave only what every observation has: the mask, and action 0's flags `valid` and `passes`."""
    for place in range(len(obs)):
        obs[place] = 0.0
    obs[first_row] = obs[first_row + 1] = 1.0
    for action in range(len(mask)):
        mask[action] = action == 0 or choices[action] != NONE


@inlined
def report(known: Known, out: Outputs, index: int, action: int, began: int) -> None:
    """The reward is minus the change in the cost since the last one."""
    out.minutes[index] = 0 if action == RESTART else known.clock.minute - began
    if action != RESTART:
        turn, cost = out.turns[index], day_cost(known.clock, known.rules)
        out.rewards[index], turn.rewarded = turn.rewarded - cost, cost
        out.terminated[index] = turn.subject == NONE


@inlined
def first_row(out: Outputs) -> FirstRow:
    return out.rewards[0], out.terminated[0], out.minutes[0]


class ChoiceCore(CityCore, DiscreteCore):
    """Action 0 does nothing, and each other action picks a candidate."""

    public = (*CityCore.public, "features")
    takes_lists = True
    shared: ClassVar[dict[str, float]]
    per_action: ClassVar[dict[str, float]]

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(count, **kwargs)
        self.features = Features(self.shared, self.per_action, self.candidates + 1)
        self.observation_space = spaces.Box(-1.0, 1.0, (len(self.features.names),), np.float32)
        self.action_space = spaces.Discrete(self.features.actions)
        self.out = out = empty_outputs(self.features, count)
        self.out_handle = handle(out)
        self.observations, self.rewards, self.terminated = out.observations, out.rewards, out.terminated
        self.infos = {"action_mask": out.masks, "minutes": out.minutes}
        self._restarts = np.full(count, RESTART)
        self._action, self._only = np.zeros(1, np.int64), np.ones(1, np.bool_)

    @abstractmethod
    def advance(self, actions: Array, chosen: Array) -> FirstRow:
        """Call the view's kernel."""

    @abstractmethod
    def set_turn(self, index: int, snapshot: Snapshot) -> None:
        """Set the view's own fields, from those of the snapshot that this view wrote, if any."""

    def restart(self, chosen: Array, snapshot: Any = None) -> None:
        indices = chosen.nonzero()[0].tolist()
        self.start_days(indices, snapshot)
        for index, own in zip(indices, self.snapshots_of(indices, snapshot), strict=True):
            self.out.turns[index] = 0, NONE, 0.0
            self.set_turn(index, own or {})
        self.advance(self._restarts, chosen)

    def step(self, actions: Array, chosen: Array) -> None:
        self.truncated[:] = False
        self.advance(actions, chosen)

    def step_one(self, action: int) -> Step:
        self._action[0] = action
        reward, terminated, minutes = self.advance(self._action, self._only)
        info = {"action_mask": self.out.masks[0].copy(), "minutes": minutes}
        return self.observations[0].copy(), reward, terminated, False, info


class ChoiceEnv(DiscreteEnv, CityRecords):
    """One day of a Discrete view."""

    @exclusive
    def decision(self) -> tuple[int, Array]:
        """The order or courier in question, and the courier or zone behind each action. -1 is none."""
        core = self._started_core()
        return int(core.out.turns["subject"][0]), core.out.choices[0].copy()


class ChoiceVectorEnv(VectorEnv):
    """Many days of a Discrete view."""

    core: ChoiceCore

    @exclusive
    def snapshots(self) -> list[dict[str, Array]]:
        """All that is known now in each sub-env. The reset option `snapshot` takes one, or this list."""
        if not self.core.simulation.days:
            raise ResetNeeded(NEEDS_RESET)
        return [self.core.snapshot(index) for index in range(self.num_envs)]
