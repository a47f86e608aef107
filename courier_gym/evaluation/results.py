"""The rows of an evaluation."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from courier_gym.arrays import Array
from courier_gym.evaluation.intervals import Estimate, Interval, Measure, Sample
from courier_gym.evaluation.jobs import Job

_LESS_IS_BETTER = {"avoidable_minutes"}
_VERDICTS = {1: "better", 0: "tie", -1: "worse", None: "one day"}


@dataclass(frozen=True)
class Difference:
    """A paired difference in the headline measure: avoidable minutes on a city, and elsewhere the return."""

    measure: str
    against: str
    mean: float
    ci95: Interval | None
    verdict: str  # "better", "worse", "tie" where the interval holds zero, or "one day" where there is none

    @classmethod
    def of(cls, measure: str, against: str, estimate: Estimate) -> "Difference":
        sign = estimate.sign()
        return cls(measure, against, *estimate, _VERDICTS[sign and sign * direction(measure)])


@dataclass(frozen=True)
class Result:
    """One agent on one scenario with one choice of settings, or on several scenarios pooled."""

    env: str
    scenario: str
    settings: dict[str, Any]  # swept values, and `fleet` where several fleets fit the city's log
    agent: str
    episodes: int
    days: int  # independent days among the episodes
    checkpoints: int
    mean_return: float
    ci95: Interval | None
    metrics: dict[str, float]
    difference: Difference | None = None  # from the incumbent
    change: Difference | None = None  # from the same agent at the sweep's first values
    warnings: tuple[str, ...] = ()  # what a win in the mean makes clearly worse
    sample: Sample = field(kw_only=True, repr=False, compare=False)
    job: Job | None = field(kw_only=True, repr=False, compare=False)  # None in a pooled row

    @property
    def returns(self) -> Array:
        """Each episode's return, averaged over the checkpoints."""
        returns: Array = self.sample.values("return").mean(axis=0)
        return returns

    @property
    def seconds_per_decision(self) -> float:
        """The median over episodes, which leaves out a first episode's compilation."""
        return statistics.median(one.seconds / one.decisions for row in self.sample.episodes for one in row)

    def estimate(self, measure: Measure = "return", minus: "Result | None" = None) -> Estimate:
        """The mean return or metric with its interval, or the paired difference from another row."""
        return self.sample.estimate(measure, None if minus is None else minus.sample)


@dataclass(frozen=True)
class FleetRange:
    """A what-if on a city whose log does not tell its fleet: the least and most over the fleets that fit."""

    scenario: str
    settings: dict[str, Any]
    agent: str
    fleets: tuple[int, int]
    metrics: dict[str, Interval]
    change: Interval | None  # in avoidable minutes, from the sweep's first values


def direction(measure: str) -> int:
    """1 where more is better, and -1 where less is."""
    return -1 if measure in _LESS_IS_BETTER else 1
