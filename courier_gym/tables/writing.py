"""CSV that a spreadsheet opens without running anything."""

from pathlib import Path

import pandas as pd

from courier_gym.storage import whole_file
from courier_gym.tables.text import FORMULA_START, as_text, matching

_SIGNED_NUMBER = r"[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?"


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the table whole. Text that would start a formula gets an apostrophe, which `read_table` drops."""
    guarded = pd.DataFrame({place: _guarded(frame.iloc[:, place]) for place in range(frame.shape[1])})
    header = _guarded(pd.Series(frame.columns, dtype=object)).tolist()
    with whole_file(path) as scratch:
        guarded.to_csv(scratch, header=header, index=False, lineterminator="\r\n")


def _guarded(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufMm":
        return column
    text = as_text(column)
    is_formula = matching(text, f"(?s: *{FORMULA_START}.*)") & ~matching(text, _SIGNED_NUMBER)
    return text.mask(is_formula, "'" + text)
