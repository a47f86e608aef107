"""From a file or a DataFrame to tables whose rows know their line numbers.

charset-normalizer finds the encoding, and Arrow and Calamine parse the cells.
"""

import codecs
import csv
import functools
import gzip
import io
import itertools
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError

from courier_gym.errors import CourierGymError, unknown
from courier_gym.tables.cells import CONTROL_CHARACTERS, FORMULA_START, TEXT, decimal_mark, quoted
from courier_gym.tables.columns import name_key

Source = str | os.PathLike[str] | pd.DataFrame
Choose = Callable[[list[str]], list[str]]  # from all the column names to those worth keeping

MOST = {"rows": 10_000_000, "columns": 5_000, "bytes": 4_000_000_000, "bytes of worksheets": 1_000_000_000}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Excel's. Among all code pages, a few accents fit many.
_ROWS_SEARCHED = 60  # for the header
_BLOCK_BYTES = 1 << 20
_DAMAGE = (OSError, EOFError, UnicodeError, csv.Error, zlib.error, pa.ArrowException, CalamineError)


class Sheet(NamedTuple):
    table: pd.DataFrame  # the chosen columns
    headers: list[str]  # of all columns
    name: str = ""  # in a workbook


def read_table(source: Source, kind: str = "table", *, may_be_empty: bool = False) -> pd.DataFrame:
    """Read CSV, TSV, Parquet, a spreadsheet or a DataFrame, without its title and empty rows.

    Cells of a text file stay text, for `numbers` to read. The index is the line number, and
    `attrs["source"]` names the table in messages. Sheets with the same columns are joined.
    """
    sheets, notes = read_sheets(source, kind, may_be_empty=may_be_empty)
    frame = sheets[0].table
    if len(sheets) > 1:
        spelling = {name_key(header): header for header in sheets[0].headers}
        parts = []
        for table, headers, name in sheets:
            alike = [header if header in frame else spelling[name_key(header)] for header in headers]
            lines = [f"{line} of sheet {name!r}" for line in table.index]
            parts.append(table.set_axis(alike, axis="columns").set_axis(lines))
        frame = _described(pd.concat(parts), str(source))
    frame.attrs["notes"] = notes
    return frame


def read_sheets(
    source: Source,
    kind: str,
    choose: Choose | None = None,
    *,
    names: Sequence[str] | None = None,
    encoding: str | None = None,
    may_be_empty: bool = False,
) -> tuple[list[Sheet], list[str]]:
    """The tables in a source, and sentences that say which sheets those are or how the text was decoded.

    `choose` picks columns, which saves memory, and raises an error for a table of something else. Without
    it, the tables are those like the largest. `names` are the sheets that the user asked for, if one can.
    """
    notes: list[str] = []
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise CourierGymError(f"the {kind} must be a file or a DataFrame, not {source!r:.40}.")
    where = f"the {kind}" if isinstance(source, pd.DataFrame) else str(source)

    def chosen(headers: list[str]) -> list[str]:
        check_size(where, len(headers), "columns")
        try:
            return (choose or list)(headers)
        except CourierGymError as error:
            raise CourierGymError(f"{where}: {error}") from None

    try:
        if isinstance(source, pd.DataFrame):
            sheets = [_tidied_sheet(_numbered(source), chosen)]
        elif (suffix := _checked(Path(source), kind).suffix.lower()) in (".parquet", ".pq"):
            sheets = [_tidied_sheet(_numbered(_read_parquet(Path(source))), chosen)]
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            found = _read_workbook(Path(source))
            used = _sheets_to_use(where, found, choose and chosen, names)
            sheets = [_tidied_sheet(found[name], chosen, name) for name in used]
            notes = [f"Sheets read in {Path(source).name}: {', '.join(used)}."]
            if others := [name for name in found if name not in used]:
                notes.append(f"Sheets not used: {', '.join(others)}.")
        else:
            data, found_encoding = _as_utf8(Path(source), encoding)
            sheets = [_read_delimited(Path(source), data, chosen)]
            if found_encoding == "cp1252" != encoding:  # other code pages look like it, and garble names
                notes = [f"{Path(source).name} was read as Windows-1252."]
    except _DAMAGE as error:
        raise CourierGymError(f"cannot read {where}: {' '.join(str(error).split()):.200}") from error
    if not len(sheets[0].table) and not may_be_empty:
        raise CourierGymError(f"{where} has no rows of data.")
    for table, _, name in sheets:
        _described(table, f"{where}, sheet {name!r}" if len(sheets) > 1 else where)
    return sheets, notes


def check_size(source: str, count: int, unit: str) -> None:
    if count > MOST[unit]:
        raise CourierGymError(f"{source} is too large: the limit is {MOST[unit]:,} {unit}.")


def _checked(path: Path, kind: str) -> Path:
    if not path.is_file():
        problem = "is a folder: name the files in it" if path.is_dir() else "does not exist"
        raise CourierGymError(f"the {kind} {path} {problem}.")
    check_size(str(path), path.stat().st_size, "bytes")
    return path


def _described(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    text: pd.DataFrame = frame.iloc[:: max(1, frame.size // 20_000)].select_dtypes("string")
    frame.attrs = {
        "source": source,
        "decimal_mark": decimal_mark(pd.Series(text.to_numpy().ravel(), dtype=TEXT)),
    }
    return frame


def _find_header(rows: Sequence[Sequence[str]], width: int) -> int:
    """The first row with the most different names. A number, or the blank above an index, counts half."""

    def likeness(place: int) -> float:
        cells = [cell.strip() for cell in rows[place][:width]]
        names = {cell for cell in cells if cell and not re.match(r"[-+]?[\d.,]", cell)}
        return (len(names) + sum(map(bool, cells)) + (any(cells) and not cells[0])) / 2

    return max(range(len(rows)), key=likeness)


def _column_names(header: Sequence[object]) -> list[str]:
    """The header's names, made unique. A blank one becomes "unnamed"."""
    names = [" ".join(re.sub(CONTROL_CHARACTERS, " ", str(cell)).split()) or "unnamed" for cell in header]
    counts = Counter(names)
    return [f"{name} ({place})" if counts[name] > 1 else name for place, name in enumerate(names, 1)]


def _tidied(cells: Any) -> Any:
    """Arrow text without outer spaces or the apostrophe that guards a formula; an empty cell is null."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")
    return pc.if_else(pc.equal(cells, ""), pa.scalar(None, cells.type), cells)


# DataFrames, Parquet and workbooks


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows counted from 1. A named index, or one of times, is a column like any other."""
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        blank = "time" if isinstance(frame.index, pd.DatetimeIndex) else "level_{}"
        names = [name or blank.format(level) for level, name in enumerate(frame.index.names)]
        frame = frame.reset_index(names=names, drop=any(name in frame for name in names))
    frame = frame.set_axis(_column_names(list(frame)), axis="columns")
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _tidied_sheet(frame: pd.DataFrame, choose: Choose, name: str = "") -> Sheet:
    def tidied(column: pd.Series) -> pd.Series:
        if column.dtype.kind in "biufMm":
            return column
        if pd.api.types.infer_dtype(column[:100]) == "bytes":  # binary ids
            column = column.map(repr, na_action="ignore")
        return pd.Series(pd.arrays.ArrowStringArray(_tidied(pa.array(column.astype(TEXT)))), column.index)

    kept = {header: tidied(frame[header]) for header in choose(list(frame.columns))}
    tidy, rest = pd.DataFrame(kept, frame.index, copy=False), frame.drop(columns=list(kept))
    holds_anything = tidy.notna().any(axis="columns") | rest.notna().any(axis="columns")
    return Sheet(tidy if holds_anything.all() else tidy[holds_anything], list(frame.columns), name)


def _read_parquet(path: Path) -> pd.DataFrame:
    check_size(str(path), pyarrow.parquet.read_metadata(path).num_rows, "rows")
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # beside a null, pandas uses floats
    frame: pd.DataFrame = pyarrow.parquet.read_table(path).to_pandas(types_mapper=exact.get)
    return frame


def _read_workbook(path: Path) -> dict[str, pd.DataFrame]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(str(path), sum(part.file_size for part in archive.infolist()), "bytes of worksheets")
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, engine="calamine", keep_default_na=False, na_values=[""]
    )
    tables = {str(name): _below_header(sheet) for name, sheet in sheets.items() if not sheet.empty}
    if not tables:
        raise CourierGymError(f"{path} is empty.")
    return tables


def _below_header(sheet: pd.DataFrame) -> pd.DataFrame:
    sheet = sheet.dropna(axis="columns", how="all")
    top = [["" if pd.isna(cell) else str(cell) for cell in row] for row in sheet[:_ROWS_SEARCHED].to_numpy()]
    place = _find_header(top, sheet.shape[1])
    table = sheet[place + 1 :].set_axis(_column_names(top[place]), axis="columns").infer_objects()
    # A spreadsheet has only floats, and `lost_digits` must see them as such.
    long = [
        name for name in table.columns if table[name].dtype.kind in "iu" and table[name].abs().max() > 2**53
    ]
    return table.astype(dict.fromkeys(long, float)).set_axis(table.index + 1)


def _sheets_to_use(
    where: str, sheets: dict[str, pd.DataFrame], choose: Choose | None, names: Sequence[str] | None
) -> list[str]:
    if names:
        spelling = {name.casefold(): name for name in sheets}
        if absent := [name for name in names if name.casefold() not in spelling]:
            raise CourierGymError(f"{where}: {unknown('sheet', absent[0], sheets)}")
        return list(dict.fromkeys(spelling[name.casefold()] for name in names))
    keys = {name: set(map(name_key, table.columns)) for name, table in sheets.items()}
    largest = max(sheets, key=lambda name: sheets[name].size)

    def fits(name: str) -> bool:
        try:
            return bool(choose(list(sheets[name].columns))) if choose else keys[name] == keys[largest]
        except CourierGymError:
            return False

    def kinds(name: str) -> list[str]:
        return [dtype.kind.replace("i", "f") for dtype in sheets[name].dtypes]

    filled = [name for name in sheets if len(sheets[name])]
    used = list(filter(fits, filled))
    for name, other in itertools.product(used[:1], (name for name in filled if name not in used)):
        if 2 * len(keys[name] & keys[other]) > len(keys[name]) or kinds(name) == kinds(other):
            way_out = "remove it" if names is None else "name the sheets to read with --sheet"
            raise CourierGymError(
                f"{where}: the sheet {other!r} seems to hold more rows like those of {name!r}, but its "
                f"columns are {quoted(sheets[other].columns, 12)}. Give it the same columns, or {way_out}."
            )
    return used or [largest]


# CSV and its relatives


def _read_delimited(path: Path, data: bytes, choose: Choose) -> Sheet:
    with io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="") as file:
        lines = list(itertools.islice(iter(lambda: file.readline(_BLOCK_BYTES), ""), _ROWS_SEARCHED))
    if not any(line.strip() for line in lines):
        raise CourierGymError(f"{path} is empty.")
    # The separator cuts the most lines into equally many cells. A title would mislead a sniffer.
    shapes = Counter(
        (separator, len(row))
        for separator in "\t;|,"
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
        if len(row) > 1
    )
    separator, _ = max(shapes, key=lambda shape: (shapes[shape], shape[0] != ",", shape[1]), default=(",", 1))
    width = max(
        (n for s, n in shapes if s == separator), key=lambda n: shapes[separator, n] * (n - 1), default=1
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
    place = _find_header(rows, width)
    header, body = rows[place], [row for row in rows[place + 1 :] if row]
    if body and all(len(row) == len(header) + 1 and row[-1].strip() for row in body):
        raise CourierGymError(
            f"{path}, line {last_lines[place]}: the header has {len(header)} names and the rows have "
            f"{len(header) + 1} cells, so the first or the last column has no name. Give it one."
        )
    headers = _column_names(header + [""] * (width - len(header)))
    kept = choose(headers)
    if len(lines) == last_lines[place]:
        return Sheet(pd.DataFrame(columns=kept, dtype=TEXT), headers)
    return Sheet(_body(path, data, separator, last_lines[place], headers, kept), headers)


def _as_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    lines = size = 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):  # too long a file is refused before it fills the memory
            lines, size = lines + (block.count(b"\n") or block.count(b"\r")), size + len(block)
            check_size(str(path), lines - 1, "rows")
            check_size(str(path), size, "bytes")
        file.seek(0)
        data = file.read()
    if encoding is None:
        found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
        if found is None:
            raise CourierGymError(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252: save it as CSV UTF-8, xlsx or "
                "Parquet. For an order log, you may instead name its encoding, as in --encoding gbk."
            )
        encoding = found.encoding
    try:
        return data if codecs.lookup(encoding).name == "utf-8" else data.decode(encoding).encode(), encoding
    except LookupError:
        raise CourierGymError(f"unknown encoding {encoding!r}. Some are cp1250, cp1251 and gbk.") from None


def _body(
    path: Path, data: bytes, separator: str, header_line: int, headers: list[str], kept: list[str]
) -> pd.DataFrame:
    """The rows that hold anything, indexed by line."""
    schema = pa.schema((name, pa.large_string()) for name in headers)
    has_spaced_quotes = b' "' in data
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    def evened(text: str) -> dict[str, str]:
        """With too many cells, none can be trusted, so the row stays in one piece."""
        cells = next(csv.reader([text[:100_000]], delimiter=separator, skipinitialspace=True), [])
        cells = [text] if any(map(str.strip, cells[len(headers) :])) else cells
        return dict(zip(headers, cells, strict=False))

    def tidied(batch: Any) -> tuple[Any, Any]:
        cells = map(_unquoted, batch.columns) if has_spaced_quotes else batch.columns
        columns = dict(zip(headers, map(_tidied, cells), strict=True))
        for column in columns.values():
            _check_quotes(path, column, separator, len(headers))
        filled = functools.reduce(pc.or_, map(pc.is_valid, columns.values()))
        return pa.record_batch({name: columns[name] for name in kept}), filled.to_numpy(zero_copy_only=False)

    batches = pyarrow.csv.open_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=_BLOCK_BYTES, skip_rows=header_line, column_names=headers
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=schema),
    )
    parts = list(map(tidied, batches))
    lines = header_line + 1 + np.arange(sum(len(filled) for _, filled in parts) + len(ragged))
    rows = list(map(evened, ragged.values()))
    if list(ragged) == list(lines[-1:]) and ragged and not data.endswith((b"\r", b"\n")):
        rows = [{headers[0]: ragged[lines[-1]]}]  # the export was cut off here
    tables, filled = zip(*parts, tidied(pa.RecordBatch.from_pylist(rows, schema)), strict=True)
    frame: pd.DataFrame = pa.Table.from_batches(tables).to_pandas(types_mapper=lambda _: TEXT)
    odd_lines = np.fromiter(ragged, int)
    frame.index = pd.Index(np.r_[lines[~np.isin(lines, odd_lines)], odd_lines])
    holds_anything = np.concatenate(filled)
    frame = frame if holds_anything.all() else frame[holds_anything]
    return frame.sort_index() if ragged else frame


def _unquoted(cells: Any) -> Any:
    """Arrow takes a quote that follows a space for text."""
    inner = pc.struct_field(pc.extract_regex(cells, r'^ +"(?P<inner>.*)" *$'), 0)
    return pc.coalesce(pc.replace_substring(inner, '""', '"'), cells)


def _check_quotes(path: Path, cells: Any, separator: str, width: int) -> None:
    """A stray quote would silently turn the rows after it into one cell."""
    long_cells = cells.filter(pc.greater(pc.binary_length(cells), 2 * width))
    for cell in long_cells.filter(pc.match_substring(long_cells, "\n")).to_pylist():
        first, *later = cell.splitlines()
        if max(line.count(separator) for line in later) >= max(width - 1, 2):
            raise CourierGymError(f"{path}: the quote before {first[:40]!r} is not closed on its line.")
