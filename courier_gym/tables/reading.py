"""From a file or a DataFrame to a table whose rows know their line numbers."""

import csv
import os
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError

from courier_gym.errors import CourierGymError
from courier_gym.tables.delimited import read_delimited
from courier_gym.tables.header import Choose, column_names
from courier_gym.tables.limits import check_size
from courier_gym.tables.numerals import decimal_mark
from courier_gym.tables.text import TEXT, tidied
from courier_gym.tables.workbook import read_workbook

Source = str | os.PathLike[str] | pd.DataFrame

_DAMAGE = (OSError, EOFError, csv.Error, zlib.error, pa.ArrowException, CalamineError)


def read_table(
    source: Source, kind: str = "table", choose: Choose = list, *, may_be_empty: bool = False
) -> pd.DataFrame:
    """Read CSV, TSV, Parquet, a spreadsheet or a DataFrame, without its title and empty rows.

    Cells of a text file stay text, for `numbers` to read. The index is the line number, and
    `attrs["source"]` names the table in messages. `choose` picks columns, which saves memory.
    """
    if isinstance(source, pd.DataFrame):
        name, frame = f"the {kind}", _tidied_frame(_numbered(source), choose)
    elif isinstance(source, str | os.PathLike):
        name, frame = str(source), _read_file(Path(source), kind, choose)
    else:
        raise CourierGymError(f"the {kind} must be a file or a DataFrame, not {source!r:.40}.")
    if frame.empty and not may_be_empty:
        raise CourierGymError(f"{name} has no rows of data.")
    frame.attrs = {"source": name, "decimal_mark": decimal_mark(frame)}
    return frame


def _read_file(path: Path, kind: str, choose: Choose) -> pd.DataFrame:
    if not path.is_file():
        problem = "is a folder: name the files in it" if path.is_dir() else "does not exist"
        raise CourierGymError(f"the {kind} {path} {problem}.")
    check_size(str(path), path.stat().st_size, "bytes")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            check_size(str(path), pyarrow.parquet.read_metadata(path).num_rows, "rows")
            return _tidied_frame(_numbered(pd.read_parquet(path)), choose)
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _tidied_frame(read_workbook(path), choose)
        return read_delimited(path, choose)
    except UnicodeDecodeError as error:
        raise CourierGymError(f"{path} is not UTF-8 text: save it as CSV UTF-8, xlsx or Parquet.") from error
    except _DAMAGE as error:
        raise CourierGymError(f"cannot read {path}: {' '.join(str(error).split()):.200}") from error


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows counted from 1. A named index, or one of times, is a column like any other."""
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        names = [name or "time" for name in frame.index.names]
        frame = frame.reset_index(names=names, drop=any(name in frame for name in names))
    frame = frame.set_axis(column_names(list(frame)), axis="columns")
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _tidied_frame(frame: pd.DataFrame, choose: Choose) -> pd.DataFrame:
    kept = {name: _tidied_column(frame[name]) for name in choose(list(frame.columns))}
    tidy = pd.DataFrame(kept, frame.index, copy=False)
    holds_anything = tidy.notna().any(axis="columns") | frame.drop(columns=list(kept)).notna().any(
        axis="columns"
    )
    return tidy if holds_anything.all() else tidy[holds_anything]


def _tidied_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufMm":
        return column
    cells = tidied(pa.array(column.astype(TEXT)))
    return pd.Series(pd.arrays.ArrowStringArray(cells), column.index)
