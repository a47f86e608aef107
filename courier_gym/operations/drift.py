"""Whether a signal has moved further than days usually differ.

Orders of one day share its weather and its luck, so the day is the unit: a test on single orders
would cry wolf on every rainy evening.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from courier_gym.arrays import Array

FALSE_ALARMS = 0.01  # of one check, over all its signals
_PRIOR_DAYS = 6  # how many days' evidence a signal's usual spread counts for


class Signal(NamedTuple):
    shown: str  # format of a value
    usual_spread: float  # between days, where the log has too few to tell
    least_change: float  # that is worth a refit
    is_share: bool = False  # the two above are then absolute, and otherwise relative
    worse: int = 0  # the only direction that is drift, if there is one


SIGNALS = {
    "demand": Signal("{:.2f} of forecast", 0.12, 0.1),
    "distance": Signal("{:.2f} km", 0.02, 0.05),
    "preparation time": Signal("{:.1f} min", 0.02, 0.05),
    "supply": Signal("{:,.0f} courier-hours a day", 0.03, 0.05),
    "active couriers": Signal("{:,.0f} a day", 0.05, 0.1),
    "delivery time": Signal("{:.1f} min", 0.08, 0.05),
    "delivery-time error": Signal("{:.2f} min", 0.2, 0.1, worse=1),
    "promises kept": Signal("{:.1%}", 0.06, 0.03, is_share=True, worse=-1),
    "cancellations": Signal("{:.1%}", 0.01, 0.01, is_share=True, worse=1),
}
CAUSES = tuple(SIGNALS)[:5]  # the others are their effects


@dataclass(frozen=True, eq=False)
class Daily:
    values: Array  # (days,)
    variances: Array  # (days,) that come from having only so many orders

    def last(self, days: int) -> "Daily":
        return Daily(self.values[-days:], self.variances[-days:])


@dataclass(frozen=True)
class Change:
    signal: str
    before: float
    now: float
    p_value: float
    drifted: bool

    def shown(self) -> tuple[str, str]:
        return SIGNALS[self.signal].shown.format(self.before), SIGNALS[self.signal].shown.format(self.now)


def find_changes(reference: dict[str, Daily], new: dict[str, Daily]) -> list[Change]:
    names = [name for name in SIGNALS if name in reference and name in new]
    return [_change(name, reference[name], new[name], FALSE_ALARMS / len(names)) for name in names]


def _change(name: str, reference: Daily, new: Daily, level: float) -> Change:
    """A t-test in which each day has an effect of its own, besides the noise of its orders."""
    signal = SIGNALS[name]
    scale = 1.0 if signal.is_share else max(abs(float(np.median(reference.values))), 1e-6)
    between_days, freedom = _between_days([reference, new], (signal.usual_spread * scale) ** 2)
    weights = [1 / (between_days + side.variances) for side in (reference, new)]
    before, now = (
        float(np.average(side.values, weights=own))
        for side, own in zip((reference, new), weights, strict=True)
    )
    standard_error = np.sqrt(sum(1 / own.sum() for own in weights))
    p_value = float(2 * stdtr(freedom, -abs(now - before) / standard_error))
    matters = abs(now - before) >= signal.least_change * scale and signal.worse * (now - before) >= 0
    return Change(name, before, now, p_value, p_value < level and matters)


def _between_days(sides: list[Daily], prior: float) -> tuple[float, int]:
    """The variance of a day's own effect, and its degrees of freedom. A day of few orders counts little."""
    excess, evidence = 0.0, 0.0
    for side in sides:
        trust = (side.variances.min() + prior) / (side.variances + prior)
        squares = (side.values - np.average(side.values, weights=trust)) ** 2
        kept = 1 - trust / trust.sum()  # of a day's variance, once the mean is taken out
        excess += (trust**2 * (squares - kept * side.variances)).sum()
        evidence += (trust**2 * kept).sum()
    variance = (max(excess, 0) + _PRIOR_DAYS * prior) / (evidence + _PRIOR_DAYS)
    return variance, round(evidence) + _PRIOR_DAYS
