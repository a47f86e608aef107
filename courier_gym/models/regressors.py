"""A line and a boosted forest, as plain arrays."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from courier_gym.arrays import Array

MOST_BOOSTED_ROWS = 100_000  # past this, more rows cost time and add next to nothing
_ROWS_AT_ONCE = 512  # so that the work stays in the processor's cache
_EVERY_LEAF = np.uint32(2**32 - 1)  # a bit for each; scikit-learn's trees have at most 31


@dataclass(frozen=True, eq=False)
class Line:
    intercept: float
    slopes: Array  # (features,)

    def predict(self, features: Array) -> Array:
        return np.asarray(features @ self.slopes + self.intercept)


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees in one table, depth first and left first. A leaf is its own child."""

    intercept: float
    roots: Array  # (trees,)
    feature: Array  # (nodes,)
    threshold: Array  # (nodes,) larger values go right
    children: Array  # (nodes, 2) left and right
    value: Array  # (nodes,)

    def predict(self, features: Array) -> Array:
        """QuickScorer (Lucchese and others, 2015): a row ends in the first leaf that no test rules out."""
        tests, values, first_leaves = _tables(self)
        sums = np.empty(len(features))
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = np.fmax(features[start : start + _ROWS_AT_ONCE], -np.inf)  # a missing value goes left
            leaves = np.full((len(rows), len(self.roots)), _EVERY_LEAF)
            for feature, thresholds, remaining in tests:
                leaves &= remaining.take(thresholds.searchsorted(rows[:, feature]), axis=0)
            first = np.bitwise_count(~leaves & (leaves - 1))
            sums[start : start + _ROWS_AT_ONCE] = values.take(first_leaves + first).sum(axis=1)
        return sums + self.intercept


@functools.lru_cache(16)
def _tables(forest: Forest) -> tuple[list[tuple[int, Array, Array]], Array, Array]:
    """For each feature, its thresholds and, for a value above the first i of them, each tree's leaves that
    remain, as bits. Then the leaves' values, and each tree's first leaf among them."""
    nodes = np.arange(len(forest.value))
    is_leaf = forest.children[:, 0] == nodes
    trees = forest.roots.searchsorted(nodes, "right") - 1
    leaves_before = np.cumsum(is_leaf) - is_leaf
    bits = 1 << (leaves_before - leaves_before[forest.roots][trees])
    left_leaves = (bits[forest.children[:, 1]] - bits).astype(np.uint32)
    tests = []
    for feature in np.unique(forest.feature[~is_leaf]).tolist():
        own = ~is_leaf & (forest.feature == feature)
        thresholds, ranks = np.unique(forest.threshold[own], return_inverse=True)
        remaining = np.full((len(thresholds) + 1, len(forest.roots)), _EVERY_LEAF)
        np.bitwise_and.at(remaining, (ranks + 1, trees[own]), ~left_leaves[own])
        tests.append((feature, thresholds, np.bitwise_and.accumulate(remaining)))
    return tests, forest.value[is_leaf], leaves_before[forest.roots]


def fit_line(features: Array, target: Array, weights: Array | None = None) -> Line:
    """Least squares. A constant or repeated feature does no harm."""
    shares = np.full(len(target), 1 / len(target)) if weights is None else weights / weights.sum()
    centre, level = shares @ features, shares @ target
    spread = np.ptp(features, axis=0)
    spread[spread == 0] = np.inf
    scaled = (features - centre) / spread
    weighted = scaled.T * shares
    slopes = np.linalg.pinv(weighted @ scaled, 1e-10) @ (weighted @ (target - level)) / spread
    return Line(float(level - centre @ slopes), slopes)


def fit_forest(features: Array, target: Array, weights: Array | None = None, **options: Any) -> Forest:
    """scikit-learn's histogram gradient boosting, with its defaults but for `options`."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    rows = spread_sample(len(target), MOST_BOOSTED_ROWS)
    booster = HistGradientBoostingRegressor(random_state=0, **options)
    if weights is None:
        return forest_of(booster.fit(features[rows], target[rows]))
    binned = np.column_stack(
        [_binned(column, weights[rows], booster.max_bins) for column in features[rows].T]
    )
    return forest_of(booster.fit(binned, target[rows], weights[rows]))


def _binned(values: Array, weights: Array, count: int) -> Array:
    """Each value's nearest of `count` weighted quantiles, which scikit-learn is slow to find."""
    if len(np.unique(values)) <= count:
        return values
    levels = np.unique(
        np.quantile(values, (np.arange(count) + 0.5) / count, method="inverted_cdf", weights=weights)
    )
    return np.asarray(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)])


def forest_of(booster: Any) -> Forest:
    """The one place that reads scikit-learn's internals. A classifier's forest gives log-odds."""
    trees = [predictors[0].nodes for predictors in booster._predictors]
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = np.concatenate(trees)
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    return Forest(
        intercept=float(booster._baseline_prediction.item()),
        roots=roots,
        feature=nodes["feature_idx"].astype(np.int64),
        threshold=nodes["num_threshold"].copy(),
        children=children,
        value=nodes["value"].copy(),
    )


def spread_sample(count: int, most: int) -> Array:
    """At most `most` of `count` row numbers, in order, and the same ones each time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
