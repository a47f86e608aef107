"""CSV that a spreadsheet opens without running anything."""

import re
from pathlib import Path

import pandas as pd

from courier_gym.storage import FileKind, starting_with, whole_file
from courier_gym.tables.cells import FORMULA_START, as_text, matching

_SIGNED_NUMBER = r"[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?"


def write_csv(frame: pd.DataFrame, path: str | Path, kind: FileKind | None = None) -> None:
    """Write the table whole. Text that would start a formula gets an apostrophe, which `read_table` drops.

    It replaces only a file of the `kind`, which by default is a table with the same columns.
    """
    guarded = pd.DataFrame({place: _guarded(frame.iloc[:, place]) for place in range(frame.shape[1])})
    header = _guarded(pd.Series(frame.columns, dtype=object)).tolist()
    line = pd.DataFrame(columns=header).to_csv(index=False, lineterminator="").rstrip().encode()
    same_columns = re.escape(line[:1000]) + (rb"\r?\n" if len(line) <= 1000 else b"")
    with whole_file(path, kind or starting_with("a table with these columns", same_columns)) as scratch:
        guarded.to_csv(scratch, header=header, index=False, lineterminator="\r\n")


def _guarded(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufMm":
        return column
    text = as_text(column)
    is_formula = matching(text, f"(?s: *{FORMULA_START}.*)") & ~matching(text, _SIGNED_NUMBER)
    return text.mask(is_formula, "'" + text)
