"""Segments of customers or zones, where the data really has them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.columns import Table, matrix
from courier_gym.models.regressors import spread_sample
from courier_gym.models.zones import nearest
from courier_gym.parameters import check_number

LEAST_SILHOUETTE = 0.5
LEAST_STABILITY = 0.8
_MOST_SEGMENTS = 8
_FEWEST_ROWS_A_SEGMENT = 3  # on average; any few points look like tight groups
_REFITS = 20
_MOST_ROWS = 2000  # the silhouette compares all pairs, so a longer table is sampled


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The groups, largest first. Where there are no segments, one group holds every row."""

    features: tuple[str, ...]
    scale: Array  # (features,) standard deviations
    centres: Array  # (groups, features) in the features' own units
    sizes: Array  # (groups,) rows
    best_k: int  # the number of groups with the best silhouette; 1 where too few rows differ to try
    silhouette: float  # at `best_k`
    stability: float  # at `best_k`: the mean adjusted Rand index of bootstrap refits

    @property
    def found(self) -> bool:
        return len(self.sizes) > 1

    def assign(self, table: Table) -> Array:
        """Each row's group."""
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
    """k-means on the scaled `features` (by default all columns), with `k` or the best silhouette's."""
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
