"""CSV and its relatives: the separator and header come from the first lines, and Arrow parses the rest."""

import csv
import functools
import gzip
import itertools
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from courier_gym.errors import CourierGymError
from courier_gym.tables.header import (
    ROWS_SEARCHED,
    Choose,
    column_names,
    find_header,
    likeness_to_header,
    usual_width,
)
from courier_gym.tables.limits import check_size
from courier_gym.tables.text import TEXT, tidied

SEPARATORS = "\t;|,"
_BLOCK_BYTES = 1 << 20


class Layout(NamedTuple):
    likeness: float
    separator: str
    header: list[str]
    header_line: int


def read_delimited(path: Path, choose: Choose) -> pd.DataFrame:
    ends_its_last_line = _scan(path)
    with _open(path) as file:
        lines = list(itertools.islice(iter(lambda: file.readline(_BLOCK_BYTES), ""), ROWS_SEARCHED))
    if not any(line.strip() for line in lines):
        raise CourierGymError(f"{path} is empty.")
    layout = max((_layout(lines, separator) for separator in SEPARATORS), key=lambda found: found.likeness)
    check_size(str(path), len(layout.header), "columns")
    kept = choose(column_names(layout.header))
    return (
        _body(path, layout, kept, ends_its_last_line)
        if len(lines) > layout.header_line
        else pd.DataFrame(columns=kept, dtype=TEXT)
    )


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open(path: Path) -> IO[str]:
    return (gzip.open if _is_packed(path) else open)(path, "rt", encoding="utf-8-sig", newline="")


def _scan(path: Path) -> bool:
    """Refuse a file that is too long or is not text, and tell whether it ends with a line end."""
    lines, size, last = 0, 0, ""
    with _open(path) as file:
        while block := file.read(_BLOCK_BYTES):
            lines += block.count("\n") or block.count("\r")
            size, last = size + len(block), block[-1]
            check_size(str(path), lines - 1, "rows")
            check_size(str(path), size, "bytes")
    return last in "\r\n"


def _layout(lines: list[str], separator: str) -> Layout:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
    place, width = find_header(rows), usual_width(rows)
    header = rows[place] + [""] * (width - len(rows[place]))
    return Layout(likeness_to_header(header[:width]), separator, header, last_lines[place])


def _body(path: Path, layout: Layout, kept: list[str], ends_its_last_line: bool) -> pd.DataFrame:
    """The rows that hold anything, indexed by line."""
    names = column_names(layout.header)
    schema = pa.schema((name, pa.large_string()) for name in names)
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    with pa.input_stream(path, "gzip" if _is_packed(path) else None) as file:
        batches = pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=layout.header_line, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )
        parts = [_tidied_part(batch, kept, layout, path) for batch in batches]
    last_line = layout.header_line + sum(len(filled) for _, filled in parts) + len(ragged)
    rows = {line: _evened(text, layout) for line, text in ragged.items()}
    if last_line in ragged and not ends_its_last_line and len(ragged) == 1:  # the export was cut off here
        rows[last_line] = [ragged[last_line]]
    evened = [dict(zip(names, cells, strict=False)) for cells in rows.values()]
    parts.append(_tidied_part(pa.RecordBatch.from_pylist(evened, schema), kept, layout, path))
    tables, filled = zip(*parts, strict=True)
    frame: pd.DataFrame = pa.Table.from_batches(tables).to_pandas(types_mapper=lambda _: TEXT)
    lines = np.arange(len(frame)) + layout.header_line + 1
    odd_lines = np.fromiter(ragged, int)
    frame.index = pd.Index(np.r_[lines[~np.isin(lines, odd_lines)], odd_lines])
    holds_anything = np.concatenate(filled)
    frame = frame if holds_anything.all() else frame[holds_anything]
    return frame.sort_index() if ragged else frame


def _evened(text: str, layout: Layout) -> list[str]:
    """The cells of a row of another length. With too many, none can be trusted, so it stays in one piece."""
    cells = next(csv.reader([text[:100_000]], delimiter=layout.separator, skipinitialspace=True), [])
    return [text] if any(map(str.strip, cells[len(layout.header) :])) else cells


def _tidied_part(batch: Any, kept: list[str], layout: Layout, path: Path) -> tuple[Any, Any]:
    columns = dict(zip(batch.schema.names, map(tidied, batch.columns), strict=True))
    for cells in columns.values():
        _check_quotes(cells, layout, path)
    filled = functools.reduce(pc.or_, map(pc.is_valid, columns.values()))
    return pa.record_batch({name: columns[name] for name in kept}), filled.to_numpy(zero_copy_only=False)


def _check_quotes(cells: Any, layout: Layout, path: Path) -> None:
    """A stray quote would silently turn the rows after it into one cell."""
    long_cells = cells.filter(pc.greater(pc.binary_length(cells), 2 * len(layout.header)))
    for cell in long_cells.filter(pc.match_substring(long_cells, "\n")).to_pylist():
        first, *later = cell.splitlines()
        if max(line.count(layout.separator) for line in later) >= max(len(layout.header) - 1, 2):
            raise CourierGymError(f"{path}: the quote before {first[:40]!r} is not closed on its line.")
