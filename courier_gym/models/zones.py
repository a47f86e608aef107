"""Zones from coordinates: weighted k-means from a fixed start, so that a map always gets the same zones."""

from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number

_MOST_PASSES = 50
_PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Zones:
    hubs: Array  # (zones,) the row of the point that is nearest to each zone's centre
    of_points: Array  # (points,) the zone of each point's nearest hub


def find_zones(points: Array, count: int, weights: Array | None = None) -> Zones:
    """Divide (n, 2) points on a plane into `count` zones, or fewer where too few points differ."""
    points = np.asarray(points, float)
    weights = np.ones(len(points)) if weights is None else np.asarray(weights, float)
    count = check_number("the number of zones", count, 1, 10_000, whole=True)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points) or not np.isfinite(points).all():
        raise CourierGymError("points must be one or more rows of two numbers, none missing.")
    if weights.shape != (len(points),) or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
        raise CourierGymError("weights must be one number for each point, none negative and not all zero.")
    counted, weights = points[weights > 0], weights[weights > 0]
    labels = _split_widest(counted, weights, count)
    for _ in range(_MOST_PASSES):
        centres = _centres(counted, weights, labels)
        labels, before = nearest(counted, centres), labels
        if (labels == before).all():
            break
    hubs = nearest(centres, points)
    hubs = hubs[np.unique(points[hubs], axis=0, return_index=True)[1]]  # distinct, from west to east
    return Zones(hubs, nearest(points, points[hubs]))


def nearest(points: Array, centres: Array) -> Array:
    """For each of (n, d) points, the row of the nearest of (k, d) centres."""
    rows = np.empty(len(points), np.int64)
    step = max(_PAIRS_AT_ONCE // len(centres), 1)
    for start in range(0, len(points), step):
        axes = zip(points[start : start + step].T, centres.T, strict=True)
        rows[start : start + step] = np.argmin(sum(np.subtract.outer(*axis) ** 2 for axis in axes), axis=1)
    return rows


def _split_widest(points: Array, weights: Array, count: int) -> Array:
    """Cut the group with the most scatter in two at its mean, until there are `count` groups."""
    labels = np.zeros(len(points), np.int64)
    for new_label in range(1, count):
        offsets = points - _centres(points, weights, labels)[labels]
        scatter = np.array([np.bincount(labels, weights * axis**2) for axis in offsets.T])
        axis, widest = np.unravel_index(scatter.argmax(), scatter.shape)
        beyond = (labels == widest) & (offsets[:, axis] > 0)
        if beyond.sum() in (0, (labels == widest).sum()):
            break
        labels[beyond] = new_label
    return labels


def _centres(points: Array, weights: Array, labels: Array) -> Array:
    mass = np.bincount(labels, weights)
    sums = np.column_stack([np.bincount(labels, weights * axis) for axis in points.T])
    return np.asarray(sums[mass > 0] / mass[mass > 0, None])
