"""Values that a log does not state, set so that a replay of its latest fitted days matches it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.history import FEWEST_TO_MEASURE, Evidence, FittedValue, History
from courier_gym.fitting.travel import TravelFit
from courier_gym.parameters import with_settings
from courier_gym.scenarios.city import City, DrawnPrep, with_columns
from courier_gym.scenarios.day import HOURS, Day, no_names
from courier_gym.sim.records import order_table
from courier_gym.sim.simulation import play_day

_LEAST_PREP = 5.0  # minutes; a fleet so small that kitchens would have to be faster does not fit the log
_SHAPE = 8  # of the gamma distribution, which leans a little to the right
_HOUR_PRIOR_ORDERS = 100
_DAYS = 7  # the level drifts, and a week holds each weekday once
_ORDERS = 10_000
_CORRECTIONS = 4
_CLOSE_ENOUGH = 0.01
_TOLERANCE = 0.05
_MOST_LOST = 0.02
_ROUNDING = 1e-6  # minutes; the error of a time that was read as a difference
_PATIENCES = (600, 160, 80, 40, 20, 10, 5, 2)
_FEWEST_OVERDUE = 10  # orders, both collected and cancelled, to tell customers' patience


@dataclass(frozen=True, eq=False)
class Kitchens:
    """Preparation times: the log's own where it has them, and drawn ones elsewhere."""

    logged: Array  # (orders,) minutes until the food was ready, NaN where the log does not say
    quotes: Array  # (orders,) minutes that agents are told; NaN where they are told the truth
    drawn: DrawnPrep
    measured: bool
    mean: float = 16.0
    spread: float = 8.0

    def minutes(self, rows: slice) -> Array:
        logged = np.rint(self.logged[rows])
        return np.where(np.isnan(logged), self.drawn.minutes(self.mean, self.spread, rows), logged)

    def cook(self, day: Day, rows: slice) -> Day:
        """The day with its ready times. `rows` are its orders in the log."""
        actual = self.minutes(rows)
        quoted = np.where(np.isnan(self.quotes[rows]), actual, np.rint(self.quotes[rows]))
        return with_columns(day, ready=day.orders["placed"] + quoted, lateness=actual - quoted)

    def values(self, history: History, *, calibrated: bool) -> list[FittedValue]:
        source: Evidence = ("assumed", "too few ready or delivery times")
        if self.measured and history.has("ready"):
            source = ("measured", "from ready times")
        elif self.measured:
            source = ("estimated", "the quote, or the pickup if that came first")
        elif calibrated:
            source = ("estimated", "to match the latest fitted days' delivery times")
        mean, spread = self.mean, self.spread
        if not self.measured and np.isfinite(self.drawn.latest).any():
            minutes = self.minutes(slice(len(history.fitted)))
            mean, spread = minutes.mean(), minutes.std()
            source = (source[0], f"{source[1]}; never later than the pickup")
        values = [FittedValue("preparation", f"{mean:.1f} min, spread {spread:.1f}", *source)]
        late = (history.column("ready") - history.column("quoted_prep"))[: len(history.fitted)]
        if len(late := late[np.isfinite(late)]):
            value = f"{late.mean():+.1f} min, spread {late.std():.1f}"
            values.append(
                FittedValue("lateness", value, "measured", "ready times minus the quotes that agents see")
            )
        return values


def fit_kitchens(history: History, travel: TravelFit) -> Kitchens:
    count, fitted = len(history.orders), len(history.fitted)
    enough = min(FEWEST_TO_MEASURE, fitted)
    quotes, logged = history.column("quoted_prep"), history.prep_minutes
    # Where only the quote is known, an earlier pickup shows that the food was ready by then.
    pickups = history.column("picked_up")
    logged = np.where(np.isnan(history.column("ready")) & (pickups < quotes), pickups, logged)
    if history.has("quoted_prep", enough):  # an empty cell must not give the true time away
        quotes = np.where(np.isnan(quotes), np.nanmedian(quotes[:fitted]), quotes)
    draws = (np.random.default_rng(0).gamma(_SHAPE, size=count) - _SHAPE) / np.sqrt(_SHAPE)
    draws[np.isfinite(logged)] = np.nan
    latest = _latest_ready(history, enough)
    if len(known := logged[:fitted][np.isfinite(logged[:fitted])]) >= enough:
        return Kitchens(
            logged, quotes, DrawnPrep(draws, np.zeros(count), latest), True, known.mean(), known.std()
        )
    hour_effect = _hour_effects(history, travel)[history.orders["hour"]]
    return Kitchens(logged, quotes, DrawnPrep(draws, hour_effect, latest), False)


def _latest_ready(history: History, enough: int) -> Array:
    """An order without a pickup borrows a fitted one's, or its slow kitchen would give its outcome away."""
    pickups = np.floor(history.column("picked_up") + _ROUNDING)
    others = np.full(1, np.inf)
    if history.has("picked_up", min(enough, (len(history.fitted) + 1) // 2)):
        others = np.floor(history.fitted["picked_up"].dropna().to_numpy() + _ROUNDING)
    return np.where(np.isnan(pickups), np.random.default_rng(0).choice(others, len(pickups)), pickups)


def _hour_effects(history: History, travel: TravelFit) -> Array:
    """How much longer than usual an hour's orders take, travel aside."""
    orders = history.fitted
    waits = history.delivery_minutes[: len(orders)] - 1000 * orders["distance_km"] / travel.speed
    by_hour = (waits - waits.mean()).groupby(orders["hour"]).agg(["sum", "count"])
    effects = by_hour["sum"] / (by_hour["count"] + _HOUR_PRIOR_ORDERS)
    return np.asarray(effects.reindex(range(HOURS), fill_value=0))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of some orders, in a log or in the simulation."""

    minutes: Array  # click-to-door of those with a delivery time
    cancelled: float  # share; NaN for a log without outcomes
    lost: float  # share that no courier collected in time
    on_time: float  # share; NaN where the log does not say

    @property
    def undelivered(self) -> float:
        return self.cancelled + self.lost

    @property
    def mean(self) -> float:
        return float(self.minutes.mean()) if len(self.minutes) else np.nan

    @property
    def p90(self) -> float:
        return float(np.quantile(self.minutes, 0.9)) if len(self.minutes) else np.nan


def latest_days(history: History, days: range, enough_orders: int) -> list[int]:
    """The last of `days`, and those before it until they hold enough orders."""
    end = history.starts[days[-1] + 1]
    return [day for day in days if end - history.starts[day + 1] < enough_orders]


def logged_outcomes(history: History, days: Sequence[int], promises: Array | None = None) -> Outcomes:
    """`promises` are the minutes promised to all the log's orders, NaN where unknown."""
    rows = slice(history.starts[days[0]], history.starts[days[-1] + 1])
    minutes, cancelled = history.delivery_minutes[rows], history.column("cancelled")[rows]
    on_time = np.nan
    if promises is not None:
        judged = np.isfinite(promises[rows]) & (np.isfinite(minutes) | (cancelled == 1))
        if np.isfinite(minutes[judged]).any():
            on_time = float((minutes <= promises[rows] + _ROUNDING)[judged].mean())
    minutes = minutes[np.isfinite(minutes)]
    known = len(minutes) or "cancelled" in history.orders
    return Outcomes(minutes, float((cancelled == 1).mean()) if known else np.nan, 0.0, on_time)


def simulated_outcomes(city: City, days: Sequence[Day], most_orders: int) -> Outcomes:
    """Replay days under the earliest-pickup rule. Calibration and validation play through this alone.

    A day with more than `most_orders` is played with a like share of its orders and of its shifts.
    """
    tables = [order_table(play_day(city, _thinned(day, most_orders), key)) for key, day in enumerate(days)]
    outcome, minutes, kept = (
        np.concatenate([table[name] for table in tables])
        for name in ("outcome", "click_to_door", "promise_kept")
    )
    cancelled, lost = (float((outcome == end).mean()) for end in ("cancelled", "lost"))
    return Outcomes(minutes[np.isfinite(minutes)], cancelled, lost, float(kept.mean()))


def _thinned(day: Day, most_orders: int) -> Day:
    step = len(day.orders) / most_orders
    if step <= 1:
        return day
    orders, shifts = (
        rows[np.arange(0, len(rows) - 0.5, step).astype(int)]
        for rows in (day.orders, np.sort(day.shifts, order="on", kind="stable"))
    )
    return dataclasses.replace(
        day, orders=orders, shifts=shifts, order_names=no_names(), courier_names=no_names()
    )


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting of the kitchens and the fleet, and how far it is from the log."""

    kitchens: Kitchens
    error: float  # the larger relative miss of the mean and the 90th percentile; 0 without delivery times
    lost: float  # share of orders, beyond the share that the log has as cancelled
    slow: bool  # the mean is above the log's

    @property
    def miss(self) -> float:
        return self.error + self.lost

    @property
    def overloaded(self) -> bool:
        return self.lost > _MOST_LOST or (self.slow and not self.fits)

    @property
    def fits(self) -> bool:
        return self.error <= _TOLERANCE and self.lost <= _MOST_LOST


class Calibrator:
    def __init__(self, history: History) -> None:
        self._history = history
        self.days = latest_days(history, range(history.fitted_days)[-_DAYS:], _ORDERS)
        self.logged = logged_outcomes(history, self.days)
        self.has_times = len(self.logged.minutes) >= FEWEST_TO_MEASURE

    def adapts(self, kitchens: Kitchens) -> bool:
        return self.has_times and not kitchens.measured

    def attempt(
        self, city: City, kitchens: Kitchens, shifts: Sequence[Array], *, adapt: bool = True
    ) -> Trial:
        """Play with these shifts, one array for each of `self.days`. Kitchens that were not logged adapt."""
        played = self._play(city, kitchens, shifts)
        for _ in range(_CORRECTIONS if adapt and self.adapts(kitchens) else 0):
            if not _CLOSE_ENOUGH < self._error(played) < np.inf:
                break
            short = self.logged.mean - played.mean
            narrow = self.logged.p90 - played.p90 - short
            kitchens = dataclasses.replace(
                kitchens,
                mean=float(np.clip(kitchens.mean + short, _LEAST_PREP, 600)),
                spread=float(np.clip(kitchens.spread + 0.8 * narrow, 1, kitchens.mean)),
            )
            played = self._play(city, kitchens, shifts)
        lost = max(played.lost - np.nan_to_num(self.logged.cancelled), 0)
        return Trial(kitchens, self._error(played), lost, played.mean > self.logged.mean)

    def patience(self, city: City) -> float | None:
        """The one at which a replay leaves as many orders undelivered as the log. None if none does."""
        days, shares = [city.days[day] for day in self.days], []
        for minutes in _PATIENCES:
            tried = with_settings(city, {"cancellations": True, "patience_minutes": minutes})
            shares.append(simulated_outcomes(tried, days, _ORDERS).undelivered)
            if shares[-1] >= self.logged.cancelled:
                logs = np.log(_PATIENCES[: len(shares)])
                return round(float(np.exp(np.interp(self.logged.cancelled, shares[-2:], logs[-2:]))), 1)
        return None

    def _play(self, city: City, kitchens: Kitchens, shifts: Sequence[Array]) -> Outcomes:
        days = [
            kitchens.cook(dataclasses.replace(city.days[number], shifts=roster), self._history.rows(number))
            for number, roster in zip(self.days, shifts, strict=True)
        ]
        return simulated_outcomes(city, days, _ORDERS)

    def _error(self, played: Outcomes) -> float:
        if not self.has_times:
            return 0.0
        misses = np.array([played.mean, played.p90]) / np.maximum([self.logged.mean, self.logged.p90], 1) - 1
        return float(np.nan_to_num(np.abs(misses).max(), nan=np.inf))


def with_patience(
    city: City, history: History, travel: TravelFit, calibrator: Calibrator
) -> tuple[City, list[FittedValue]]:
    """Turn cancellations on where the log has any. The city must have its shifts and promises."""
    cancelled = history.column("cancelled")[: len(history.fitted)] == 1
    if not cancelled.any():
        return city, []
    count, patience = int(cancelled.sum()), None
    how = f"{count:,} orders ({cancelled.mean():.1%}) were cancelled"
    if count < _FEWEST_OVERDUE:
        how += ", too few to tell"
    elif city.fit and city.fit.promise == "log":
        trips = 1000 * history.column("distance_km") / travel.speed
        trips += (city.rules.pickup_minutes + city.rules.dropoff_minutes) / 2
        pickups = history.column("picked_up")
        pickups = np.where(np.isnan(pickups), history.delivery_minutes - trips, pickups)
        waits = (pickups - history.column("estimate"))[: len(cancelled)]
        waits = waits[~cancelled & (waits > 0)]
        how += f", and {len(waits):,} collected after their promise"
        if len(waits) >= _FEWEST_OVERDUE:
            # The minutes waited for each cancellation. Those who cancelled count as the others' mean.
            patience = float(np.clip(waits.mean() * (len(waits) + count) / count, 1, 600))
    else:
        patience = calibrator.patience(city)
        how += ", which waiting does not explain" if patience is None else ", as in a replay"
    city = with_settings(
        city, {"cancellations": True, "patience_minutes": patience or city.rules.patience_minutes}
    )
    value = f"{city.rules.patience_minutes:.0f} min past the promise"
    return city, [FittedValue("patience", value, "estimated" if patience else "assumed", how)]
