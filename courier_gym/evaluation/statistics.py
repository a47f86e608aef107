"""Means and paired differences with Student-t intervals, over days and over training seeds."""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from courier_gym.arrays import Array
from courier_gym.errors import unknown
from courier_gym.evaluation.playing import Episode

Interval = tuple[float, float]
Measure = str | Callable[[Episode], float]  # "return", a metric's name, or a function of the episode

ROUNDING = 1e-9  # two views may add up the same costs in another order


class Estimate(NamedTuple):
    """A mean with its interval.

    Attributes:
        mean: The mean over the episodes.
        ci95: The low and high ends of its 95% interval. None for a single day.
    """

    mean: float
    ci95: Interval | None

    def sign(self) -> int | None:
        """1 or -1 where the interval lies above or below zero, and 0 where it holds zero."""
        return None if self.ci95 is None else (self.ci95[0] > ROUNDING) - (self.ci95[1] < -ROUNDING)


@dataclass(frozen=True, eq=False)
class Sample:
    """One row's episodes."""

    episodes: Sequence[Sequence[Episode]]  # (checkpoints, episodes)
    days: Sequence[Hashable]  # (episodes,) equal for episodes of the same day
    weights: Array  # (episodes,)

    @classmethod
    def pooled(cls, samples: Sequence["Sample"]) -> "Sample":
        """Each sample counts equally, however many episodes it has."""
        by_checkpoint = zip(*(sample.episodes for sample in samples), strict=True)
        return cls(
            [[episode for part in parts for episode in part] for parts in by_checkpoint],
            [day for sample in samples for day in sample.days],
            np.concatenate([sample.weights / sample.weights.sum() for sample in samples]),
        )

    @functools.cached_property
    def day_numbers(self) -> Array:
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(day, len(numbers)) for day in self.days])

    @functools.cached_property
    def metrics(self) -> dict[str, Array]:
        """The values of those that every episode has. Episodes that an earlier release stored have fewer."""
        every, shape = [one.metrics for row in self.episodes for one in row], (len(self.episodes), -1)
        found = {}
        for name in every[0]:
            with contextlib.suppress(KeyError):
                found[name] = np.fromiter(map(operator.itemgetter(name), every), float).reshape(shape)
        return found

    def values(self, measure: Measure) -> Array:
        """(checkpoints, episodes)"""
        if callable(measure):
            return np.array([list(map(measure, row)) for row in self.episodes], float)
        if measure == "return":
            return np.array([[episode.total for episode in row] for row in self.episodes])
        if measure not in self.metrics:
            raise unknown("metric", measure, ["return", *self.metrics])
        return self.metrics[measure]

    def mean(self, measure: Measure) -> float:
        return _weighted_mean(self.values(measure).mean(axis=0), self.weights)

    def estimate(self, measure: Measure, minus: "Sample | None" = None, comparisons: int = 1) -> Estimate:
        """The mean, or the paired difference. All `comparisons` intervals hold together 95% of the time."""
        sides = [self.values(measure)] + ([] if minus is None else [-minus.values(measure)])
        values = np.sum([side.mean(axis=0) for side in sides], axis=0)
        known = np.isfinite(values)
        weights = self.weights[known]
        training = [np.average(side[:, known], 1, weights) for side in sides if len(side) > 1 and known.any()]
        return mean_over_days(values[known], self.day_numbers[known], weights, comparisons, training)


def mean_over_days(
    values: Array, days: Array, weights: Array, comparisons: int = 1, training: Sequence[Array] = ()
) -> Estimate:
    """A cluster-robust interval. Each array in `training` adds the spread of one learner's checkpoints."""
    mean, day_count = _weighted_mean(values, weights), int(np.count_nonzero(np.bincount(days)))
    if day_count < 2:
        return Estimate(mean, None)
    residuals = np.bincount(days, weights * (values - mean)) / weights.sum()
    parts = [(day_count / (day_count - 1) * (residuals**2).sum(), day_count - 1)]
    parts += [(means.var(ddof=1) / len(means), len(means) - 1) for means in training]
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return Estimate(mean, (mean, mean))
    freedom = 1 / sum((part / variance) ** 2 / own for part, own in parts)  # Welch and Satterthwaite
    half = float(stdtrit(freedom, 1 - 0.025 / max(comparisons, 1))) * math.sqrt(variance)  # Bonferroni
    return Estimate(mean, (mean - half, mean + half))


def _weighted_mean(values: Array, weights: Array) -> float:
    """Without the episodes in which the measure is undefined, such as a day with no delivery."""
    known = np.isfinite(values)
    return float(np.average(values[known], weights=weights[known])) if known.any() else math.nan
