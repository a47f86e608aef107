"""Labelled points for the bandit: four small demos, three of scikit-learn's sets, or a user's own."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown

HELD_OUT = 0.25
SIDE = 10.0  # of the square on which a demo's points lie
COLOUR_NAMES = ("blue", "orange", "green")
Dot = tuple[float, float, int]  # x, y and class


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
    summary: str = ""  # which sheets and columns of a user's table were used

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


class Demo(NamedTuple):
    title: str
    lesson: str
    train: list[Dot]  # in the order of play; k-means starts from the first of them
    test: list[Dot]
    tries: int = 36


_GROUPS: list[Dot] = [
    *[(1.1, 1.3, 0), (7.1, 4.9, 1), (3.0, 8.9, 2), (8.9, 3.0, 1), (2.9, 2.8, 0), (4.9, 7.1, 2)],
    *[(3.2, 7.0, 2), (1.2, 3.0, 0), (8.8, 4.8, 1), (3.0, 1.0, 0), (4.7, 9.0, 2), (7.2, 3.1, 1)],
]
_GROUP_TESTS: list[Dot] = [(0.6, 2.4, 0), (3.6, 1.6, 0), (9.4, 4.4, 1), (2.5, 7.6, 2)]
_COLUMNS: list[Dot] = [
    *[(1.5, 5.2, 0), (8.4, 5.3, 0), (2.5, 7.6, 1), (7.6, 3.1, 0), (1.4, 8.7, 1), (8.5, 6.7, 1)],
    *[(2.4, 4.3, 0), (7.5, 7.5, 1), (1.6, 3.0, 0), (8.4, 8.8, 1), (1.5, 6.7, 1), (7.5, 4.4, 0)],
]
_COLUMN_TESTS: list[Dot] = [(0.9, 3.6, 0), (0.8, 7.5, 1), (9.2, 4.5, 0), (9.2, 7.5, 1)]

DEMOS = {
    "three-groups": Demo(
        "Three clear groups",
        "Any feedback will do. Rewards take longest, since a wrong guess only rules one class out.",
        _GROUPS,
        _GROUP_TESTS,
    ),
    "two-columns": Demo(
        "Labels cut across the groups",
        "The points form two columns, but their class is their height. k-means finds the columns.",
        _COLUMNS,
        _COLUMN_TESTS,
    ),
    "twelve-tries": Demo(
        "Only 12 tries",
        "One label tells a point's class. One try at it usually does not.",
        _GROUPS,
        _GROUP_TESTS,
        tries=12,
    ),
    "bad-start": Demo(
        "k-means starts badly",
        "Two centroids start in one group and never leave it, so the other two groups share the third.",
        [_GROUPS[index] for index in (0, 9, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11)],
        _GROUP_TESTS,
    ),
}


def demo_dataset(name: str) -> Dataset:
    train, test = _points(DEMOS[name].train), _points(DEMOS[name].test)
    return Dataset(name, train, test, COLOUR_NAMES[: train.labels.max() + 1], ("x", "y"), (0.0, SIDE))


def _points(dots: list[Dot]) -> Points:
    table = np.array(dots)
    return Points(table[:, :2].astype(np.float32), table[:, 2].astype(np.int64))


SCIKIT_LEARN = ("iris", "wine", "digits")
DATASETS = (*DEMOS, *SCIKIT_LEARN)


def load_dataset(source: Any, label: str | None = None) -> Dataset:
    """`label` names the column of classes in a table."""
    is_name = isinstance(source, str) and not Path(source).suffix and not Path(source).is_file()
    if is_name or (isinstance(source, str) and source in DATASETS):
        if source not in DATASETS:
            raise unknown("dataset", source, DATASETS)
        if label is not None:
            raise CourierGymError(f"label names a column of your own table, and {source!r} is built in.")
        return _built_in(source)
    from courier_gym.scenarios import labelled_tables  # it loads pandas

    read = labelled_tables.from_arrays if isinstance(source, tuple | list) else labelled_tables.from_table
    table = read(source, label)
    train, test = hold_out(Points(table.features, table.labels))
    return Dataset(table.name, train, test, table.class_names, table.feature_names, summary=table.summary)


@functools.cache
def _built_in(name: str) -> Dataset:
    if name in DEMOS:
        return demo_dataset(name)
    import sklearn.datasets

    bunch = getattr(sklearn.datasets, f"load_{name}")()
    train, test = hold_out(Points(bunch.data.astype(np.float32), bunch.target.astype(np.int64)))
    return Dataset(name, train, test, tuple(map(str, bunch.target_names)), tuple(bunch.feature_names))
