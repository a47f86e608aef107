"""A line and a boosted forest, as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from courier_gym.storage import Array

MOST_BOOSTED_ROWS = 100_000  # past this, more rows cost time and add next to nothing
_ROWS_AT_ONCE = 512  # so that the walk stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Line:
    intercept: float
    slopes: Array  # (features,)

    def predict(self, features: Array) -> Array:
        return np.asarray(features @ self.slopes + self.intercept)


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees in one table. A leaf is its own child, so every walk takes `depth` steps."""

    intercept: float
    depth: int
    roots: Array  # (trees,)
    feature: Array  # (nodes,)
    threshold: Array  # (nodes,) larger values go right
    children: Array  # (nodes, 2) left and right
    value: Array  # (nodes,)

    def predict(self, features: Array) -> Array:
        sums = np.empty(len(features))
        for start in range(0, len(features), _ROWS_AT_ONCE):
            sums[start : start + _ROWS_AT_ONCE] = self._walk(features[start : start + _ROWS_AT_ONCE])
        return sums + self.intercept

    def _walk(self, features: Array) -> Array:
        cells = features.ravel()
        row_starts = np.arange(len(features)) * features.shape[1]
        nodes = np.repeat(self.roots[:, None], len(features), axis=1)
        for _ in range(self.depth):
            right = cells.take(row_starts + self.feature.take(nodes)) > self.threshold.take(nodes)
            nodes = self.children.take(2 * nodes + right)
        return np.asarray(self.value.take(nodes).sum(axis=0))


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
    return forest_of(booster.fit(features[rows], target[rows], None if weights is None else weights[rows]))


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
        depth=int(nodes["depth"].max()),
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
