"""Labelled points, with a part held out."""

import functools
import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError

HELD_OUT = 0.25


class Points(NamedTuple):
    features: Array  # (points, features) float32
    labels: Array  # (points,) rows of the class names


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    train: Points
    test: Points
    class_names: tuple[str, ...]
    feature_names: tuple[str, ...]
    frame: tuple[float, float] | None = None  # the ends of every axis, where the points are drawn on paper

    @functools.cached_property
    def ranges(self) -> Array:
        """(2, features): where each feature begins, and how far it reaches among the training points."""
        features = self.train.features.astype(np.float64)
        low, high = np.reshape(self.frame, (2, 1)) if self.frame else (features.min(0), features.max(0))
        return np.broadcast_to([low, np.where(high > low, high - low, 1.0)], (2, features.shape[1]))

    @functools.cached_property
    def digest(self) -> str:
        content = b"".join(part.tobytes() for part in (*self.train, *self.test))
        return hashlib.blake2b(content, digest_size=8).hexdigest()

    def cells(self, features: Array, grid: int) -> Array:
        """Each feature's range is cut into `grid` equal parts. A point outside it goes to the nearest."""
        low, span = self.ranges
        cells: Array = np.clip(np.floor((features - low) / span * grid), 0, grid - 1).astype(np.int64)
        return cells


def hold_out(points: Points) -> tuple[Points, Points]:
    """Training and test points. A quarter of each class is held out, the same quarter on every run."""
    shuffled = np.random.RandomState(0).permutation(len(points.labels))  # NumPy keeps this stream frozen
    is_test = np.zeros(len(shuffled), np.bool_)
    for label in np.unique(points.labels):
        members = shuffled[points.labels[shuffled] == label]
        is_test[members[: int(HELD_OUT * len(members) + 0.5)]] = True
    if not is_test.any():
        raise CourierGymError("there are too few points to hold any out: a class needs at least two.")
    train, test = (Points(points.features[part], points.labels[part]) for part in (~is_test, is_test))
    return train, test
