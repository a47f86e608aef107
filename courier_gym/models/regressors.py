"""A line and a boosted forest, as plain arrays."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from courier_gym.arrays import Array

_MOST_BOOSTED_ROWS = 100_000  # past this, more rows cost time and add next to nothing
_ROWS_AT_ONCE = 512  # so that the work stays in the processor's cache
_WORD = 32  # leaves of a tree whose bits share one integer
_EVERY_LEAF = np.uint32(2**_WORD - 1)
_MANY_ROWS = 10_000  # past this, threads pay, and a tenth of the rows can be spared to say when to stop
_PATIENCE = 10  # trees without a gain on that tenth
_BOOSTING = {"min_data_in_bin": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
_DUMPED_INFINITY = 1e300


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
    missing_right: Array | None = None  # (nodes,) whether a missing value goes right; None if it never does

    def predict(self, features: Array) -> Array:
        """QuickScorer (Lucchese and others, 2015): a row ends in the first leaf that no test rules out."""
        tests, values, first_leaves, words = _tables(self)
        sums = np.empty(len(features))
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = features[start : start + _ROWS_AT_ONCE]
            leaves = np.full((len(rows), words, len(self.roots)), _EVERY_LEAF)
            for feature, thresholds, remaining in tests:
                leaves &= remaining.take(thresholds.searchsorted(rows[:, feature]), axis=0)
            ruled_out = np.bitwise_count(~leaves & (leaves - 1))  # before each word's first remaining leaf
            first = first_leaves + ruled_out[:, 0]
            for word in range(1, words):
                first += ruled_out[:, word] * (first == first_leaves + word * _WORD)
            sums[start : start + _ROWS_AT_ONCE] = values.take(first).sum(axis=1)
        return sums + self.intercept


@functools.lru_cache(16)
def _tables(forest: Forest) -> tuple[list[tuple[int, Array, Array]], Array, Array, int]:
    """For each feature, its thresholds and, for a value above the first i of them, each tree's leaves that
    remain, as bits. Then the leaves' values, each tree's first leaf among them, and the words of a tree."""
    is_leaf = forest.children[:, 0] == np.arange(len(forest.value))
    trees = forest.roots.searchsorted(np.arange(len(is_leaf)), "right") - 1
    leaves_before = np.cumsum(is_leaf) - is_leaf
    leaf_numbers = leaves_before - leaves_before[forest.roots][trees]
    words = int(leaf_numbers.max()) // _WORD + 1
    bits = 1 << np.clip(leaf_numbers[:, None] - _WORD * np.arange(words), 0, _WORD)
    not_on_the_left = ~(bits[forest.children[:, 1]] - bits).astype(np.uint32)
    missing_right = np.zeros_like(is_leaf) if forest.missing_right is None else forest.missing_right
    tests = []
    for feature in np.unique(forest.feature[~is_leaf]).tolist():
        own = ~is_leaf & (forest.feature == feature)
        thresholds, ranks = np.unique(forest.threshold[own], return_inverse=True)
        remaining = np.full((len(thresholds) + 2, len(forest.roots), words), _EVERY_LEAF)
        np.bitwise_and.at(remaining, (ranks + 1, trees[own]), not_on_the_left[own])
        np.bitwise_and.accumulate(remaining[:-1], out=remaining[:-1])
        # NaN sorts after infinity, and so gets the last row.
        np.bitwise_and.at(remaining[-1], trees[own & missing_right], not_on_the_left[own & missing_right])
        tests.append((feature, np.append(thresholds, np.inf), remaining.transpose(0, 2, 1).copy()))
    return tests, forest.value[is_leaf], leaves_before[forest.roots], words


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


def fit_forest(
    features: Array,
    target: Array,
    weights: Array | None = None,
    *,
    trees: int = 100,
    stop_early: bool | None = None,
    **parameters: Any,
) -> Forest:
    """LightGBM's gradient boosting, with its defaults but for `parameters`. A classifier gives log-odds."""
    import lightgbm

    rows = spread_sample(len(target), _MOST_BOOSTED_ROWS)
    many = len(rows) > _MANY_ROWS
    spared = spread_sample(len(rows), len(rows) // 10 * (many if stop_early is None else stop_early))

    def dataset(own: Array, like: Any = None) -> Any:
        return lightgbm.Dataset(
            features[own], target[own], reference=like, weight=None if weights is None else weights[own]
        )

    train = dataset(np.delete(rows, spared))
    booster = lightgbm.train(
        _BOOSTING | {"num_threads": 0 if many else 1} | parameters,
        train,
        trees,
        valid_sets=[dataset(rows[spared], train)] if len(spared) else [],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)] if len(spared) else [],
        keep_training_booster=True,  # or it is written out and read back
    )
    return forest_of(booster.dump_model())


def forest_of(dump: dict[str, Any]) -> Forest:
    """From LightGBM's `dump_model()`, of a model with numeric features and one output."""
    nodes: list[list[Any]] = []  # feature, threshold, left, right, value, missing_right

    def add(node: dict[str, Any]) -> int:
        row = len(nodes)
        nodes.append([0, 0.0, row, row, node.get("leaf_value", 0.0), False])
        if "split_feature" in node:
            # A feature that was never missing in training reads a missing value as zero.
            left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
            children = add(node["left_child"]), add(node["right_child"])
            nodes[row] = [node["split_feature"], node["threshold"], *children, 0.0, not left]
        return row

    roots = np.array([add(tree["tree_structure"]) for tree in dump["tree_info"]])
    feature, threshold, left, right, value, missing_right = map(np.array, zip(*nodes, strict=True))
    threshold = np.where(threshold < _DUMPED_INFINITY, threshold, np.inf)
    return Forest(0.0, roots, feature, threshold, np.column_stack([left, right]), value, missing_right)


def spread_sample(count: int, most: int) -> Array:
    """At most `most` of `count` row numbers, in order, and the same ones each time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
