"""What the Discrete views share: the layout of an observation, and the arrays that a step fills."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import unknown
from courier_gym.jit import inlined
from courier_gym.sim.score import take_reward
from courier_gym.sim.state import NONE, Record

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
    """

    shared: dict[str, float]
    per_action: dict[str, float]
    actions: int

    @property
    def names(self) -> tuple[str, ...]:
        rows = (f"{name}_{action}" for action in range(self.actions) for name in self.per_action)
        return (*self.shared, *rows)

    def place(self, name: str) -> int | slice:
        """Where a feature lies in an observation. A per-action one has a value for each action."""
        if name in self.shared:
            return list(self.shared).index(name)
        if name not in self.per_action:
            raise unknown("feature", name, [*self.shared, *self.per_action])
        return slice(len(self.shared) + list(self.per_action).index(name), None, len(self.per_action))

    def read(self, obs: Array, name: str) -> Array:
        """A feature in its own unit."""
        observed = obs[..., self.place(name)].astype(float)
        scale = self.shared[name] if name in self.shared else self.per_action[name]
        return observed if scale == FLAG else np.asarray(scale * observed / (1.0 - np.abs(observed)))


class Outputs(NamedTuple):
    """A row for each day in play; in `Couriers-v0`, for each courier."""

    observations: Array
    masks: Array  # (rows, actions) int8
    choices: Array  # (rows, actions) the courier or zone behind each action, or NONE
    minutes: Array
    rewards: Array
    terminated: Array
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
    share = 1.0 / max(clock.duty_count, 1)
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
def report(clock: Record, rules: Record, out: Outputs, index: int, action: int, began: int) -> None:
    out.minutes[index] = 0 if action == RESTART else clock.minute - began
    if action != RESTART:
        out.rewards[index] = take_reward(clock, rules)
        out.terminated[index] = clock.subject == NONE
