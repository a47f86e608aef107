"""What `CourierAllocation-v0` plays: zones and a few kinds of day, from a preset or a scaled-down city."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number, number, parameters_of, switch, with_settings
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import DAY_MINUTES, QUARTERS, Day
from courier_gym.scenarios.rules import Parameters

FORECAST_STEPS = 4  # how far ahead the forecast looks
# Observations are whole numbers, so that a table can hold them. A forecast is seen as this times its square
# root, which keeps a city's quiet zones apart.
FORECAST_SCALE = 20
FORECAST_LEVELS = round(FORECAST_SCALE * FORECAST_STEPS**0.5) + 1
WEEKDAYS = 7
CITY_SETTINGS = ("step_minutes", "demand_share", "replay")
_QUARTER_MINUTES = DAY_MINUTES // QUARTERS
_USUAL_SPEED = 250.0  # metres a minute, for a city without couriers
_SHARE_WHILE_SHUT = 0.005  # of the usual orders, at each end of the day


@dataclass(frozen=True)
class ZoneRules(Parameters):
    """The rules of `CourierAllocation-v0`. Each is a keyword of `gym.make` and a key of `--set`.

    Attributes:
        serve_reward: Reward for serving an order.
        idle_cost: Cost of a step that serves none, on the road or not.
        waiting_cost: Cost of a waiting order's step, times its segment's weight.
        most_waiting: Orders that a zone holds; it turns away more.
        backlog: Each zone starts with 0 to most_waiting orders, uniformly.
        hide_forecast: Observe a forecast of zero.
    """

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

    Attributes:
        name: For tables and pictures.
        chances: (days, steps, zones) the chance that a zone gains an order in a step.
        travel: (zones, zones) steps on the road.
        segments: (zones,) rows of `segment_weights`.
        segment_weights: (segments,) multiplies the cost of waiting.
        forecast: Shaped like `chances`: the orders expected in this step and the next three.
        weekdays: (days,) Monday is 0.
        rules: Rewards, costs and limits.
        has_clock: If false, only the waiting orders are observed, and the last step truncates.
        logged: The days really happened, so no agent may read them.
        test_days: How many of the last days only `split="test"` plays.
        opens: The minute of the first step.
        step_minutes: The length of a step.
        zone_names: For pictures.
        positions: (zones, 2) for pictures.
    """

    name: str
    chances: Array
    travel: Array = None  # type: ignore[assignment]
    segments: Array = None  # type: ignore[assignment]
    segment_weights: Array = field(default_factory=lambda: np.ones(1))
    forecast: Array = None  # type: ignore[assignment]
    weekdays: Array = None  # type: ignore[assignment]
    rules: ZoneRules = field(default_factory=ZoneRules)
    has_clock: bool = True
    logged: bool = False
    test_days: int = 0
    opens: float = 0.0
    step_minutes: float = 15.0
    zone_names: tuple[str, ...] = ()
    positions: Array | None = None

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
        """The number of zones."""
        return len(self.travel)

    @property
    def steps(self) -> int:
        """The length of an episode."""
        return int(self.chances.shape[1])

    @property
    def waiting_costs(self) -> Array:
        """(zones,) the cost of one order's step of waiting."""
        costs: Array = self.rules.waiting_cost * self.segment_weights[self.segments]
        return costs

    def days_of(self, split: str) -> slice:
        """The days that an env draws from.

        Args:
            split: "train" or "test".
        """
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
    """The parts of an observation with a clock, or of a batch of them: `ZoneObservation.of(obs)`.

    Attributes:
        waiting: (..., zones) orders.
        position: (...) the courier's zone.
        weekday: (...) Monday is 0.
        step: (...) steps played.
        forecast: (..., zones) orders expected in this step and the next three.
        segments: (..., zones) each zone's segment.
    """

    waiting: Array
    position: Array
    weekday: Array
    step: Array
    forecast: Array
    segments: Array

    @classmethod
    def of(cls, obs: Array) -> "ZoneObservation":
        """Name the parts.

        Args:
            obs: One observation, or a batch of them.
        """
        zones = obs.shape[-1] // 3 - 1
        position, weekday, step = obs[..., zones], obs[..., zones + 1], obs[..., zones + 2]
        forecast = (obs[..., zones + 3 : -zones] / FORECAST_SCALE) ** 2
        return cls(obs[..., :zones], position, weekday, step, forecast, obs[..., -zones:])


def two_zones() -> ZoneScenario:
    return ZoneScenario(
        "two-zones", np.full((1, 10, 2), 1 / 3), rules=ZoneRules(backlog=True), has_clock=False
    )


def lunch_and_dinner() -> ZoneScenario:
    """Ten hours in three zones. Each rush falls on two of them, and the kind of day says which."""
    hours = 11 + np.arange(40)[:, None] / 4
    lunch, dinner = (np.exp(-(((hours - peak) / 1.3) ** 8)) for peak in (13, 19))
    # The chance of an order at the offices, the campus and the suburb: all day, and on top in each rush.
    working_day = [0.15, 0.02, 0.02] + lunch * [0.8, 0.5, 0] + dinner * [0, 0.5, 0.8]
    late_shift = [0.02, 0.15, 0.02] + lunch * [0, 0.8, 0.5] + dinner * [0.8, 0.5, 0]
    holiday = [0.02, 0.02, 0.15] + lunch * [0, 0.5, 0.8] + dinner * [0.5, 0.8, 0]
    return ZoneScenario(
        "lunch-and-dinner",
        np.array([working_day, late_shift, holiday]),
        travel=np.array([[0, 2, 4], [2, 0, 3], [4, 3, 0]]),
        segments=np.array([0, 1, 2]),
        segment_weights=np.array([2, 0.25, 1]),
        opens=11 * 60,
        zone_names=("offices", "campus", "suburb"),
        positions=np.array([[0, 0], [1.4, 1.45], [4, 0]]),
    )


ZONE_PRESETS = {"two-zones": two_zones, "lunch-and-dinner": lunch_and_dinner}


def zone_scenario(
    source: City | ZoneScenario, settings: dict[str, Any]
) -> tuple[ZoneScenario, dict[str, Any]]:
    """What an env's keywords ask for, and all of its parameters."""
    of_city: dict[str, Any] = {}
    if isinstance(source, City):
        city = with_settings(source, {name: settings[name] for name in CITY_SETTINGS if name in settings})
        of_city = {name: parameters_of(city)[name] for name in CITY_SETTINGS}
        source = zones_of(city)
    own = {name: value for name, value in settings.items() if name not in of_city}
    scenario = with_settings(source, own, others=("scenario", "split", "render_mode", *of_city))
    return scenario, of_city | parameters_of(scenario)


def zones_of(city: City) -> ZoneScenario:
    """Days drawn from the demand model's weekdays or, to replay, the logged days with fewer orders."""
    step, share = city.one_courier.step_minutes, city.one_courier.demand_share
    profile, segments = city.demand_model.profile, city.segments
    if not (profile.any() or city.what_if.replay) and city.demand is not None:
        profile = city.demand.rates  # one logged day leaves the model without a profile
    edges = _step_edges(profile, step)
    logged = city.what_if.replay or not profile.any()
    if logged and not city.days:
        raise CourierGymError(f"{city.name} has no logged days to replay.")
    if logged:
        orders = np.array([_logged_orders(city, day, edges) for day in city.days])
        # A later quarter's forecast has seen orders that are still to come, so the present one is held.
        quarters = (edges[:-1] // _QUARTER_MINUTES).astype(int)
        rates = np.array([day.forecast[quarters] for day in city.days]) * step / _QUARTER_MINUTES
    else:
        orders = _expected_orders(profile, edges)
    return ZoneScenario(
        city.name,
        np.minimum(share * orders, 1),
        travel=np.ceil(trip_minutes(city) / step - 1e-9),
        segments=segments.of_zones,  # type: ignore[arg-type]
        segment_weights=np.ones(1) if segments.of_zones is None else segments.weights,
        forecast=share * rates * FORECAST_STEPS if logged else None,  # type: ignore[arg-type]
        weekdays=np.array([day.weekday for day in city.days]) if logged else np.arange(len(profile)),
        logged=logged,
        test_days=city.test_days if logged and city.test_days < len(city.days) else 0,
        opens=float(edges[0]),
        step_minutes=step,
        positions=city.map.restaurants[city.map.hubs],
    )


def trip_minutes(city: City) -> Array:
    """(zones, zones) from hub to hub, at the median courier's speed."""
    shifts = city.rosters[0] if city.rosters else city.days[0].shifts if city.days else ()
    speed = np.median(shifts["speed"]) if len(shifts) else _USUAL_SPEED  # type: ignore[call-overload]
    hubs = city.map.restaurants[city.map.hubs]
    minutes: Array = city.map.travel.metres(hubs[:, None], hubs) / speed
    return minutes


def _step_edges(profile: Array, step: float) -> Array:
    """The minutes at which steps start and end, over the hours that usually have orders."""
    first, last = 0, QUARTERS - 1
    if profile.any():
        so_far = profile.sum(axis=(0, 2)).cumsum() / profile.sum()
        first, last = np.searchsorted(so_far, [_SHARE_WHILE_SHUT, 1 - _SHARE_WHILE_SHUT])
    steps = int(np.ceil((last + 1 - first) * _QUARTER_MINUTES / step))
    return first * _QUARTER_MINUTES + step * np.arange(steps + 1)


def _expected_orders(profile: Array, edges: Array) -> Array:
    """(weekdays, steps, zones) each quarter-hour's orders, spread evenly over it."""
    starts = _QUARTER_MINUTES * np.arange(QUARTERS)
    passed = np.clip((edges[:, None] - starts) / _QUARTER_MINUTES, 0, 1)
    orders: Array = np.diff(passed, axis=0) @ profile
    return orders


def _logged_orders(city: City, day: Day, edges: Array) -> Array:
    """(steps, zones) counts."""
    zones = city.map.restaurant_zones[day.orders["restaurant"]]
    bins = edges - 1e-9, np.arange(city.map.zone_count + 1)  # the last edge belongs to no step
    counts: Array = np.histogram2d(day.orders["placed"], zones, bins)[0]
    return counts
