"""From a name, a table or arrays to a Dataset."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from courier_gym.errors import CourierGymError, unknown
from courier_gym.scenarios.demos import DEMOS, demo_dataset
from courier_gym.scenarios.points import Dataset, Points, hold_out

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

    if isinstance(source, tuple | list):
        return labelled_tables.from_arrays(source, label)
    return labelled_tables.from_table(source, label)


@functools.cache
def _built_in(name: str) -> Dataset:
    if name in DEMOS:
        return demo_dataset(name)
    import sklearn.datasets

    bunch = getattr(sklearn.datasets, f"load_{name}")()
    train, test = hold_out(Points(bunch.data.astype(np.float32), bunch.target.astype(np.int64)))
    return Dataset(name, train, test, tuple(map(str, bunch.target_names)), tuple(bunch.feature_names))
