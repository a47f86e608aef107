"""Columns by name, however the name is typed, and with an error for the first cell that won't do."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.tables.cells import as_names, as_text, lost_digits, matching, numbers, quoted

_BRACKETED_END = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")
_YES, _NO = "(?i:true|yes)", "(?i:false|no)"
_SAVED_INDEX = re.compile(r"unnamed.*|level_\d|__index_level_\d__|\.\.\.1", re.IGNORECASE)
_ENDS_OF_ID_NAMES = ("id", "idx", "index", "row", "rowid", "rownames")
_ROWS_THAT_SHOW_A_COUNT = 12


def words_of(name: str) -> list[str]:
    """The lower-case words of a name such as "pickUp_lat (deg)"."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def name_key(name: str) -> str:
    return "".join(words_of(name)) or name


def match_column(frame: Iterable[object], names: Iterable[str]) -> str | None:
    """The header for the first of `names` that is there, ignoring case, spacing and a unit in brackets."""
    headers = list(map(str, frame))
    for name in names:
        if name in headers:
            return name
        key = name_key(name)
        found = [h for h in headers if key in (name_key(h), name_key(_BRACKETED_END.sub("", h)))]
        if len(found) > 1:
            raise CourierGymError(f"the column {name!r} may be {found[0]!r} or {found[1]!r}: rename one.")
        if found:
            return found[0]
    return None


def find_column(frame: pd.DataFrame, name: str) -> str:
    header = name if name in frame else match_column(frame, [name])
    if header is None:
        raise CourierGymError(f"{_source(frame)}: {unknown('column', name, map(str, frame))}")
    return header


def number_column(frame: pd.DataFrame, name: str) -> Array:
    """Every cell as a number. A column of true and false, or of yes and no, gives 1 and 0."""
    column = frame[find_column(frame, name)]
    values = _numbers_or_flags(column)
    _refuse_first(column, np.isnan(values), "which is not a number")
    return values


def holds_numbers(column: pd.Series) -> bool:
    return bool(
        np.isfinite(numbers(column[:1], small=True)).any() or np.isfinite(_numbers_or_flags(column)).any()
    )


def text_column(frame: pd.DataFrame, name: str) -> Array:
    column = frame[find_column(frame, name)]
    bad = column.isna().to_numpy() | lost_digits(column)
    _refuse_first(column, bad, "an id that has lost its last digits: save the column as text")
    return np.array(as_names(column).tolist(), str)


def feature_columns(frame: pd.DataFrame, names: Sequence[str], to_keep: str) -> list[str]:
    """`names` without row indexes and ids, which in a sorted table give the answer away.

    A column that counts the rows under another name may be either, so the error says how `to_keep` it.
    """
    features = []
    for name in names:
        if _SAVED_INDEX.fullmatch(name):
            continue
        column, words = frame[name], words_of(name) or ["row"]  # as "#" is
        is_count = _counts_rows(column, is_first=name == frame.columns[0])
        if words[-1] in _ENDS_OF_ID_NAMES and (
            is_count or (column.is_unique and not np.nansum(numbers(column, small=True) % 1))
        ):
            continue
        if is_count and len(column) >= _ROWS_THAT_SHOW_A_COUNT and len(names) > 1 and words[0] != "feature":
            raise CourierGymError(
                f"{_source(frame)}: {name!r} holds {quoted(column[:5])}, which seem to number the rows. "
                f"To leave it out, name it 'index'. To keep it, {to_keep}."
            )
        features.append(name)
    return features


def _counts_rows(column: pd.Series, is_first: bool) -> bool:
    """Whether whole numbers run on by one: shuffled, in several runs, or in a first column with gaps."""
    start = numbers(column[:5], small=True)
    if (start % 1).any() or len(set(start)) < len(start) - 1:  # most columns show it at once
        return False
    values = numbers(column, small=True)
    steps, reach = np.diff(values), np.ptp(values)
    return not (values % 1).any() and bool(
        (reach == len(values) - 1 and column.is_unique)
        or (np.count_nonzero(steps == 1) > 0.8 * len(values) and reach > len(values) / 25)
        or (is_first and (steps > 0).all())
    )


def usage(frame: pd.DataFrame, roles: Mapping[str, Sequence[str]]) -> str:
    """Sentences that say which sheets were read, and which columns served in each role."""
    used = {name for names in roles.values() for name in names}
    parts = {role.capitalize(): names for role, names in roles.items()}
    parts["Not used"] = [name for name in frame.columns if name not in used]
    sentences = [
        f"{role}: {', '.join(names if len(names) <= 12 else [*names[:3], '...', names[-1]])}."
        for role, names in parts.items()
        if names
    ]
    return " ".join([*frame.attrs.get("notes", []), *sentences])


def _numbers_or_flags(column: pd.Series) -> Array:
    values = numbers(column)
    if column.dtype.kind == "O" and np.isnan(values).all():
        return np.select([matching(as_text(column), words) for words in (_YES, _NO)], [1.0, 0.0], np.nan)
    return values


def _refuse_first(column: pd.Series, bad: Array, fault: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        cell = column.iloc[row]
        problem = "is empty" if pd.isna(cell) else f"holds {quoted([cell])}, {fault}"
        raise CourierGymError(f"{_source(column)}, line {column.index[row]}: {column.name!r} {problem}.")


def _source(table: pd.DataFrame | pd.Series) -> str:
    return str(table.attrs.get("source", "the table"))
