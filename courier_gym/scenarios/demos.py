"""Four small lessons: twelve training points and four test points on a square of side 10."""

from typing import NamedTuple

import numpy as np

from courier_gym.scenarios.points import Dataset, Points

SIDE = 10.0
COLOUR_NAMES = ("blue", "orange", "green")
Dot = tuple[float, float, int]  # x, y and class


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
