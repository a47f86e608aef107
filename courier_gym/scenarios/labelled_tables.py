"""A user's own labelled points."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.tables import (
    feature_columns,
    find_column,
    folded,
    match_column,
    number_column,
    numbers,
    read_table,
    text_column,
    usage,
)

MOST_CLASSES = 1_000
_USUAL_LABELS = ("label", "class", "target")


class LabelledTable(NamedTuple):
    name: str
    features: Array  # (points, features) float32
    labels: Array  # (points,) rows of the class names
    class_names: tuple[str, ...]
    feature_names: tuple[str, ...]
    summary: str


def from_table(source: Any, label: str | None) -> LabelledTable:
    table = read_table(source, "dataset")
    header = match_column(table, _USUAL_LABELS) if label is None else find_column(table, str(label))
    if header is None:
        raise CourierGymError(
            f"{table.attrs['source']} has no label column: name one with label=NAME. "
            f"The columns are: {', '.join(table.columns):.400}."
        )
    others = [name for name in table.columns if name != header]
    names = tuple(feature_columns(table, others, "start its name with 'feature'"))
    labels, classes = _classes(table, header)
    name = "table" if isinstance(source, pd.DataFrame) else Path(source).name
    summary = usage(table, {"label": [header], "features": names})
    return LabelledTable(name, _features(table, names), labels, classes, names, summary)


def from_arrays(arrays: Sequence[Any], label: str | None) -> LabelledTable:
    if len(arrays) != 2 or label is not None:
        raise CourierGymError("give arrays as (features, labels), with no label argument.")
    try:
        features, labels = pd.DataFrame(arrays[0]), np.ravel(arrays[1])
    except ValueError as error:
        raise CourierGymError(
            "the features must have a row for each point and a column for each feature."
        ) from error
    if len(features) != len(labels):
        raise CourierGymError(f"there are {len(features):,} rows of features and {len(labels):,} labels.")
    features = features.reset_index(drop=True).add_prefix("feature ")
    return from_table(features.assign(label=labels), "label")


def _features(table: pd.DataFrame, names: tuple[str, ...]) -> Array:
    if not names:
        raise CourierGymError(f"{table.attrs['source']} has no column of features beside the label.")
    features = np.empty((len(table), len(names)), np.float32)
    for place, name in enumerate(names):
        values = number_column(table, name)
        if abs(values).max() > 1e37:
            raise CourierGymError(f"{table.attrs['source']}: {name!r} is too large for float32: scale it.")
        features[:, place] = values
    return features


def _classes(table: pd.DataFrame, header: str) -> tuple[Array, tuple[str, ...]]:
    """Each row's class, and the classes' names: sorted, and as numbers if they all are."""
    label_of, spellings = pd.factorize(text_column(table, header), sort=True)
    values = numbers(pd.Series(spellings), small=True)
    are_numbers = bool((abs(values) < 2**53).all())  # longer ones are ids, which floats would merge
    # "Setosa" is "setosa", but among letters "A" is not "a".
    keys = values if are_numbers else np.array([folded(text) if text[1:] else text for text in spellings])
    _, first, class_of = np.unique(keys, return_index=True, return_inverse=True)
    column, count = f"{table.attrs['source']}: the label column {header!r}", len(first)
    if count == 1:
        raise CourierGymError(f"{column} has only one class, {str(spellings[0])!r:.40}.")
    rows_needed = count * (10 if count > 20 else 2)
    if (are_numbers and (values % 1).any()) or len(table) < rows_needed:
        raise CourierGymError(
            f"{column} looks continuous, with {count:,} different values in {len(table):,} rows. "
            "Name a column of classes, or cut this one into a few."
        )
    if count > MOST_CLASSES:
        raise CourierGymError(f"{column} has {count:,} classes: the limit is {MOST_CLASSES:,}.")
    return class_of[label_of].astype(np.int64), tuple(map(str, spellings[first]))
