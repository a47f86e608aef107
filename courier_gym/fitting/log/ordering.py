"""Each order once, in a sequence that does not depend on the files'."""

import numpy as np
import pandas as pd

from courier_gym.fitting.log.rows import Rows


def skip_repeats(rows: Rows, table: pd.DataFrame) -> None:
    """An order stands twice in exports that overlap, and once for each item in some."""
    repeats = np.zeros(rows.count, np.bool_)
    if "order_id" in table:
        key = ["order_id", "day", "placed", "x", "y"]
        alike = pd.util.hash_pandas_object(table[key[1:]], index=False)
        twins = table[alike.duplicated(keep=False) & rows.usable & (table["order_id"] != "")]
        twins = twins.sort_values(list(twins.columns))
        repeats[twins.index[twins.duplicated(key)]] = True
    elif len(rows.files) > 1:  # within one file, two orders may look alike
        marks = pd.DataFrame({"row": pd.util.hash_pandas_object(table[rows.usable], index=False)})
        marks["nth"] = marks.groupby(["row", rows.file_of[rows.usable]]).cumcount()
        repeats[rows.usable] = marks.duplicated()
    rows.skip(repeats, "a repeat of another row")


def in_order(orders: pd.DataFrame) -> pd.DataFrame:
    """By time. Ties go by a hash of the positions, so that the file's order does not matter."""
    when = (orders["day"] * 1440 + orders["placed"]).to_numpy()
    where = pd.util.hash_pandas_object(orders[["restaurant", "x", "y"]], index=False).to_numpy()
    order = np.argsort(where)
    order = order[np.argsort(when[order], kind="stable")]
    same = (np.diff(when[order]) == 0) & (np.diff(where[order]) == 0)
    twins = np.r_[same, False] | np.r_[False, same]
    rest = orders.iloc[order[twins]].set_axis(order[twins]).assign(where=where[order[twins]])
    order[twins] = rest.sort_values(["day", "placed", "where", *orders.columns[2:]]).index
    return orders.iloc[order].reset_index(drop=True)
