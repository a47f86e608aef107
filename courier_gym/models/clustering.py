"""k-means, for zones, which always exist, and for segments, which the data must really have."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.regressors import spread_sample
from courier_gym.models.selection import Table, matrix
from courier_gym.parameters import check_number

_MOST_PASSES = 50
_PAIRS_AT_ONCE = 1 << 16
LEAST_SILHOUETTE = 0.5
LEAST_STABILITY = 0.8
_MOST_SEGMENTS = 8
_FEWEST_ROWS_A_SEGMENT = 3  # on average; any few points look like tight groups
_REFITS = 20
_MOST_ROWS = 2000  # the silhouette compares all pairs, so a longer table is sampled


@dataclass(frozen=True, eq=False)
class Zones:
    """A partition of a map. `find_zones` makes one.

    Attributes:
        hubs: (zones,) the row of the point that is nearest to each zone's centre.
        of_points: (points,) the zone of each point's nearest hub.
    """

    hubs: Array
    of_points: Array


def find_zones(points: Array, count: int, weights: Array | None = None) -> Zones:
    """Divide points into zones by weighted k-means from a fixed start, so a map always gets the same zones.

    Args:
        points: (n, 2) positions on a plane.
        count: How many zones. There are fewer where too few points differ.
        weights: How much each point counts, such as its orders. By default all count alike.

    Returns:
        The zones, from west to east.
    """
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
    """For each point, the row of the nearest centre.

    Args:
        points: (n, d) positions.
        centres: (k, d) positions.
    """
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


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Groups of rows, largest first. Where there are no segments, one group holds every row.

    Attributes:
        features: The columns that were grouped.
        scale: (features,) their standard deviations.
        centres: (groups, features) in the features' own units.
        sizes: (groups,) rows in each.
        best_k: The number of groups with the best silhouette, or 1 where too few rows differ to try.
        silhouette: The silhouette at `best_k`.
        stability: The mean adjusted Rand index of bootstrap refits at `best_k`.
    """

    features: tuple[str, ...]
    scale: Array
    centres: Array
    sizes: Array
    best_k: int
    silhouette: float
    stability: float

    @property
    def found(self) -> bool:
        """Whether the table has segments."""
        return len(self.sizes) > 1

    def assign(self, table: Table) -> Array:
        """Each row's group.

        Args:
            table: A DataFrame or a dict of arrays, with a column for each of `features`.
        """
        return nearest(_complete(table, self.features) / self.scale, self.centres / self.scale)

    def profiles(self) -> dict[str, Array]:
        """A table with a row for each group: its size, and the centre of each feature."""
        return {"size": self.sizes, **dict(zip(self.features, self.centres.T, strict=True))}

    def __str__(self) -> str:
        if self.best_k == 1:
            return "no segments: too few rows differ"
        verdict = (
            f"{self.best_k} segments" if self.found else f"no segments: the best try, k = {self.best_k},"
        )
        return (
            f"{verdict} with silhouette {self.silhouette:.2f} (needs {LEAST_SILHOUETTE})"
            f" and stability {self.stability:.2f} (needs {LEAST_STABILITY})"
        )


def find_segments(
    table: Table, features: Sequence[str] | None = None, *, k: int | None = None
) -> Segmentation:
    """Group rows by k-means on the scaled columns.

    The groups count as segments only with a silhouette of 0.5 and a stability of 0.8.

    Args:
        table: A DataFrame or a dict of arrays, without missing values.
        features: The columns to group by. By default, all.
        k: The number of groups. By default, the one from 2 to 8 with the best silhouette.

    Returns:
        The groups. Their `found` is false where the table has no segments.
    """
    tries = range(2, _MOST_SEGMENTS + 1) if k is None else [check_number("k", k, 2, 100, whole=True)]
    features = tuple(table if features is None else features)
    values = _complete(table, features)
    if not values.size:
        raise CourierGymError("segments need at least one row and one feature.")
    scale = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    scaled = values / scale
    sample = scaled[spread_sample(len(scaled), _MOST_ROWS)]
    centres, silhouette = _best_grouping(sample, tries)
    best_k = len(centres)
    stability = _stability(sample, centres) if best_k > 1 else 0.0
    if silhouette < LEAST_SILHOUETTE or stability < LEAST_STABILITY:
        centres = scaled.mean(axis=0, keepdims=True)
    sizes = np.bincount(nearest(scaled, centres), minlength=len(centres))
    order = np.argsort(-sizes, kind="stable")
    return Segmentation(features, scale, centres[order] * scale, sizes[order], best_k, silhouette, stability)


def _complete(table: Table, features: Sequence[str]) -> Array:
    values = matrix(table, features)
    for row, feature in np.argwhere(~np.isfinite(values))[:1]:
        raise CourierGymError(f"column {features[feature]!r} has no number in row {row + 1}.")
    return values


def _best_grouping(points: Array, ks: Sequence[int]) -> tuple[Array, float]:
    most = min(len(points) // _FEWEST_ROWS_A_SEGMENT, len(np.unique(points, axis=0)))
    if most < ks[0]:
        return points[:1], 0.0
    from sklearn.metrics import pairwise_distances, silhouette_score

    distances = pairwise_distances(points)
    tries = [_k_means(points, k) for k in ks if k <= most]
    scores = [silhouette_score(distances, nearest(points, tried), metric="precomputed") for tried in tries]
    return tries[int(np.argmax(scores))], float(max(scores))


def _stability(points: Array, centres: Array) -> float:
    from sklearn.metrics import adjusted_rand_score

    labels = nearest(points, centres)
    resamples = np.random.default_rng(0).integers(len(points), size=(_REFITS, len(points)))
    refits = (_k_means(points[rows], len(centres)) for rows in resamples)
    return float(np.mean([adjusted_rand_score(labels, nearest(points, refit)) for refit in refits]))


def _k_means(points: Array, k: int) -> Array:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # A resample may hold fewer than k distinct points, which its low stability then shows.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.asarray(KMeans(k, n_init=10, random_state=0).fit(points).cluster_centers_)
