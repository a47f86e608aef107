"""The rows of one or more files and sheets, and the record of which were skipped and why."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.fields import Fields, match_fields
from courier_gym.tables import Source, as_text, check_size, quoted, read_sheets, sample_of, words_of

Sources = Source | Iterable[Source]
NOTHING = r"(?i:n/?a|nan|nat|null|nil|none|#n/a|<na>|-+|\\N)"  # what exports write in an empty cell


class File(NamedTuple):
    """A file, a sheet or a DataFrame."""

    table: pd.DataFrame  # the matched columns
    matched: dict[str, str]
    headers: list[str]
    read_all: Callable[[], pd.DataFrame]


def listed(sources: Sources | None) -> list[Source]:
    """One source or many, with paths in natural order: day2 before day10."""
    if sources is None:
        return []
    if isinstance(sources, str | pd.DataFrame) or not isinstance(sources, Iterable):
        return [sources]
    found = list(sources)
    if any(isinstance(source, pd.DataFrame) for source in found):
        return found
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


class Rows:
    """`named` are the columns that the user names now, and `remembered` those named for an earlier log."""

    def __init__(
        self,
        sources: Sequence[Source],
        fields: Fields,
        named: Mapping[str, str],
        remembered: Mapping[str, str],
        sheets: Sequence[str] | None,
        encoding: str | None,
    ) -> None:
        match = functools.partial(match_fields, fields, named=named, remembered=remembered)
        read = functools.partial(read_sheets, kind=fields.kind, encoding=encoding)

        def read_all(source: Source, sheet: str) -> pd.DataFrame:
            return read(source, names=[sheet])[0][0].table

        self.named = {**remembered, **named}
        self.files: list[File] = []
        self.sheets: list[str] = []
        self.notes: list[str] = []
        self.count = 0
        for source in sources:
            found, notes = read(source, choose=lambda headers: list(match(headers).values()), names=sheets)
            for table, headers, name in found:
                self.files.append(
                    File(table, match(headers), headers, functools.partial(read_all, source, name))
                )
                self.count += len(table)
            check_size("the log", self.count, "rows")
            self.sheets += [sheet.name for sheet in found if sheet.name]
            self.notes += notes
        if not self.files:
            raise CourierGymError("name at least one file of orders.")
        self.matched = {field: name for file in self.files[::-1] for field, name in file.matched.items()}
        self.file_of = np.repeat(np.arange(len(self.files)), [len(file.table) for file in self.files])
        self.usable = np.ones(self.count, np.bool_)
        self._skipped: dict[str, Array] = {}
        self._faults: dict[str, str] = {}  # reason: the field at fault
        for table, matched, *_ in self.files:
            other = [
                f"{field} = {matched.get(field, 'no column')}"
                for field, name in self.matched.items()
                if words_of(matched.get(field, "")) != words_of(name)
            ]
            if other:
                self.notes.append(f"In {table.attrs['source']}: {', '.join(other)}.")

    def __contains__(self, field: str) -> bool:
        return field in self.matched

    def column(self, field: str) -> pd.Series:
        """The field's cells in all files."""
        parts = [
            file.table[file.matched[field]] if field in file.matched else pd.Series(None, file.table.index)
            for file in self.files
        ]
        if len({part.dtype for part in parts}) > 1:
            parts = [as_text(part) for part in parts]
        return pd.concat(parts, ignore_index=True).rename(self.matched[field])

    def converted(self, field: str, convert: Callable[[pd.Series], Array]) -> Array:
        """The field as floats. Each file is converted alone, since it has its own decimal mark and units."""
        return np.concatenate(
            [
                convert(table[matched[field]]) if field in matched else np.full(len(table), np.nan)
                for table, matched, *_ in self.files
            ]
        )

    def example(self, field: str, row: int) -> str:
        table, matched, *_ = self.files[self.file_of[row]]
        place = row - int(np.searchsorted(self.file_of, self.file_of[row]))
        cell = table[matched[field]].iloc[place]
        holds = "is empty" if pd.isna(cell) else f"holds {str(cell)[:40]!r}"
        return f"{table.attrs['source']}, line {table.index[place]}: {matched[field]!r} {holds}"

    def doubt(self, field: str, problem: str, remedy: str, where: Array | None = None) -> CourierGymError:
        """The error for a column that cannot be read with certainty. It shows cells from `where`."""
        cells = sample_of(self.column(field)[self.usable if where is None else where])
        table, matched, *_ = self.files[self.file_of[cells.index[0]]]
        return CourierGymError(
            f"{table.attrs['source']}: {matched[field]!r} holds {quoted(cells)}, {problem}. {remedy}."
        )

    def disregard(self, *fields: str) -> None:
        """For fields that others make needless."""
        for field in fields:
            self.matched.pop(field, None)

    def ignore(self, field: str, why: str) -> None:
        self.notes.append(f"The column {self.matched.pop(field)!r} is not used: {why}.")

    def skip(self, bad: Array, reason: str, at_fault: str | None = None) -> None:
        """Leave rows out. When a field is `at_fault` in most of them, nothing read can be trusted."""
        fresh = np.flatnonzero(bad & self.usable)
        if not len(fresh):
            return
        self.usable[fresh] = False
        self._skipped[reason] = np.union1d(self._skipped.get(reason, fresh), fresh)
        if at_fault is not None:
            self._faults.setdefault(reason, at_fault)
        faulty = sum(len(self._skipped[fault]) for fault in self._faults)
        if 2 * faulty > self.count or not self.usable.any():
            counts = ", ".join(f"{count:,} with {why}" for why, count in self.skipped_counts().items())
            example = f" For example, {self.example(at_fault, fresh[0])}." if at_fault else ""
            raise CourierGymError(f"most of the {self.count:,} rows cannot be used: {counts}.{example}")

    def skipped_counts(self) -> dict[str, int]:
        return {reason: len(rows) for reason, rows in self._skipped.items()}

    def skipped_rows(self) -> pd.DataFrame:
        reasons = np.full(self.count, "", object)
        for reason, rows in self._skipped.items():
            reasons[rows] = reason
        parts = []
        for number, (table, *_) in enumerate(self.files):
            own = reasons[self.file_of == number]
            cells = table[own != ""]
            why = {"file": table.attrs["source"], "line": cells.index, "reason": own[own != ""]}
            renamed = cells.rename(columns={name: f"{name} (column)" for name in why})
            parts.append(pd.concat([pd.DataFrame(why, cells.index), renamed], axis="columns"))
        return pd.concat(parts, ignore_index=True)

    def ignored(self) -> list[str]:
        used = {name for file in self.files for field, name in file.matched.items() if field in self}
        return [name for file in self.files for name in file.headers if name not in used]
