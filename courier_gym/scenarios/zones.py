"""What `CourierAllocation-v0` plays: zones, the steps between them, and a few kinds of day."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number, number, switch
from courier_gym.scenarios.rules import Checked

FORECAST_STEPS = 4  # how far ahead the forecast looks
# Observations are whole numbers, so that a table can hold them. A forecast is seen as this times its square
# root, which keeps a city's quiet zones apart.
FORECAST_SCALE = 20
FORECAST_LEVELS = round(FORECAST_SCALE * FORECAST_STEPS**0.5) + 1
WEEKDAYS = 7


@dataclass(frozen=True)
class ZoneRules(Checked):
    """Each is a keyword of `gym.make` and a key of `--set`."""

    serve_reward: float = number(10, 0, 1e6, "reward for serving an order")
    idle_cost: float = number(3, 0, 1e6, "cost of a step that serves none, on the road or not")
    waiting_cost: float = number(2, 0, 1e6, "cost of a waiting order's step, times its segment's weight")
    most_waiting: int = number(2, 1, 100, "orders that a zone holds; it turns away more", whole=True)
    backlog: bool = switch(False, "each zone starts with 0 to most_waiting orders, uniformly")
    hide_forecast: bool = switch(False, "observe a forecast of zero")


@dataclass(frozen=True, eq=False)
class ZoneScenario:
    """An episode plays one of the days, drawn with equal chances. The courier starts in zone 0.

    Fields left as None are filled in: no travel, one segment, Mondays, and a forecast that is right.
    """

    name: str
    chances: Array  # (days, steps, zones) chance that a zone gains an order in a step
    travel: Array = None  # type: ignore[assignment]  # (zones, zones) steps on the road
    segments: Array = None  # type: ignore[assignment]  # (zones,) rows of `segment_weights`
    segment_weights: Array = field(default_factory=lambda: np.ones(1))  # (segments,)
    forecast: Array = None  # type: ignore[assignment]  # like `chances`: orders expected in FORECAST_STEPS
    weekdays: Array = None  # type: ignore[assignment]  # (days,) Monday is 0
    rules: ZoneRules = field(default_factory=ZoneRules)
    has_clock: bool = True  # if not, only the waiting orders are observed, and the last step truncates
    logged: bool = False  # the days really happened, so no agent may read them
    test_days: int = 0  # how many of the last days only `split="test"` plays
    opens: float = 0.0  # minute of the first step
    step_minutes: float = 15.0
    zone_names: tuple[str, ...] = ()
    positions: Array | None = None  # (zones, 2) for pictures

    def __post_init__(self) -> None:
        if np.ndim(self.chances) != 3 or np.size(self.chances) == 0:
            raise CourierGymError(
                f"chances must have the shape (days, steps, zones), not {np.shape(self.chances)}."
            )
        days, _, zones = shape = np.shape(self.chances)
        segments = np.size(self.segment_weights)
        self._settle("chances", 0.0, shape, 1)
        self._settle("travel", 0, (zones, zones), 10_000)
        self._settle("segment_weights", 1.0, (segments,), 1e6)
        self._settle("segments", 0, (zones,), segments - 1)
        self._settle("forecast", coming_orders(self.chances), shape, 1e9)
        self._settle("weekdays", 0, (days,), WEEKDAYS - 1)
        check_number("test_days", self.test_days, 0, days - 1, whole=True)
        if self.travel.any() and not self.has_clock:
            raise CourierGymError("travel needs has_clock=True, since the position is observed with it.")
        if len(self.zone_names) not in (0, zones):
            raise CourierGymError(f"give {zones} zone_names, not {len(self.zone_names)}.")

    def _settle(self, name: str, default: Array | float, shape: tuple[int, ...], most: float) -> None:
        """Store a checked, read-only copy of an array, with the type of its default."""
        given = getattr(self, name)
        values = np.asarray(np.broadcast_to(default, shape) if given is None else given, float)
        if values.shape != shape:
            raise CourierGymError(f"{name} must have the shape {shape}, not {values.shape}.")
        whole = isinstance(default, int)
        for value in (values.min(), values.max(), values.flat[(values % 1).argmax()]):
            check_number(f"each of {name}", float(value), 0, most, whole=whole)
        settled = values.astype(np.int64 if whole else np.float64, order="C")
        settled.flags.writeable = False
        object.__setattr__(self, name, settled)

    @property
    def zone_count(self) -> int:
        return len(self.travel)

    @property
    def steps(self) -> int:
        return int(self.chances.shape[1])

    @property
    def waiting_costs(self) -> Array:
        """(zones,) the cost of one order's step of waiting."""
        costs: Array = self.rules.waiting_cost * self.segment_weights[self.segments]
        return costs

    def days_of(self, split: str) -> slice:
        if self.test_days == 0:
            return slice(None)
        return slice(-self.test_days, None) if split == "test" else slice(-self.test_days)

    def observation_sizes(self) -> list[int]:
        """Waiting orders by zone and, with a clock, the columns of `context`."""
        zones = self.zone_count
        waiting = [self.rules.most_waiting + 1] * zones
        if not self.has_clock:
            return waiting
        clock = [zones, WEEKDAYS, self.steps + 1]
        return waiting + clock + [FORECAST_LEVELS] * zones + [len(self.segment_weights)] * zones

    def context(self) -> Array:
        """(days, steps + 1, columns) what is observed after the position, and no action changes.

        The columns are the weekday, the step, each zone's forecast and each zone's segment.
        """
        days, steps, zones = self.chances.shape
        context = np.zeros((days, steps + 1, 2 + 2 * zones), np.int64)
        context[..., 0] = self.weekdays[:, None]
        context[..., 1] = np.arange(steps + 1)
        if not self.rules.hide_forecast:
            levels = np.minimum(np.rint(FORECAST_SCALE * np.sqrt(self.forecast)), FORECAST_LEVELS - 1)
            context[:, :-1, 2 : 2 + zones] = levels
        context[..., 2 + zones :] = self.segments
        return context if self.has_clock else context[..., :0]


def coming_orders(chances: Array) -> Array:
    """The orders expected in each step and the next few, FORECAST_STEPS in all."""
    padded = np.pad(chances, ((0, 0), (0, FORECAST_STEPS - 1), (0, 0)))
    orders: Array = np.lib.stride_tricks.sliding_window_view(padded, FORECAST_STEPS, axis=1).sum(axis=-1)
    return orders


class ZoneObservation(NamedTuple):
    """The parts of an observation with a clock, or of a batch of them: `ZoneObservation.of(obs)`."""

    waiting: Array  # (..., zones) orders
    position: Array  # (...) zone
    weekday: Array  # (...) Monday is 0
    step: Array  # (...) steps played
    forecast: Array  # (..., zones) orders expected in this step and the next three
    segments: Array  # (..., zones)

    @classmethod
    def of(cls, obs: Array) -> "ZoneObservation":
        zones = obs.shape[-1] // 3 - 1
        position, weekday, step = obs[..., zones], obs[..., zones + 1], obs[..., zones + 2]
        forecast = (obs[..., zones + 3 : -zones] / FORECAST_SCALE) ** 2
        return cls(obs[..., :zones], position, weekday, step, forecast, obs[..., -zones:])
