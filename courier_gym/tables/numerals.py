"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5 and 12,50 €."""

import contextlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.tables.text import as_text, matching

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_WRITTEN_WITH = {
    ".": rf"[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    ",": rf"[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+|[0-9]+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}",
}
_DECORATION = "[$€£¥₹₩₽₺°'\u2019]"
_OTHER_MINUS = "^[(](.*)[)]$|^(.*)-$|^\u2212(.*)$"
_CELLS_SAMPLED = 20_000


def numbers(column: pd.Series, *, small: bool = False) -> Array:
    """Finite floats, and NaN for every other cell. `small` numbers have no thousands separator."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        values = _from_text(as_text(column), small)
    return np.where(np.isfinite(values), values, np.nan)


def decimal_mark(frame: pd.DataFrame) -> str:
    """The mark that a sample of the table's cells proves, or "" where they don't settle it."""
    sample: pd.DataFrame = frame.iloc[:: max(1, frame.size // _CELLS_SAMPLED)].select_dtypes("string")
    if sample.empty:
        return ""
    cells = pd.concat([sample[name] for name in sample], ignore_index=True)
    return _proven_mark(_readable_with(cells.str.replace(_DECORATION, "", regex=True).str.strip()))


def _from_text(text: pd.Series, small: bool) -> Array:
    table_mark = text.attrs.get("decimal_mark", "")
    with contextlib.suppress(pa.ArrowInvalid):  # short cuts for a column without thousands separators
        if table_mark == "," and not text.str.contains(".", regex=False).any():
            return _floats(text.str.replace(",", "."))
        if small or table_mark == "." or not text.str.contains("[.,]").any():
            return _floats(text)
    decorated = ~matching(text, r"[-+]?[0-9.,]*") & text.notna().to_numpy()
    if decorated.any():
        text = text.copy()
        text[decorated] = _undecorated(text[decorated]).array
    readable = _readable_with(text)
    by_point = _floats(text.where(readable["."]).str.replace(",", ""))
    by_comma = _floats(text.where(readable[","]).str.replace(".", "").str.replace(",", "."))
    values = np.where(readable["."], by_point, by_comma)
    doubtful = readable["."] & readable[","] & (by_point != by_comma)
    if small:
        return np.where(doubtful & (abs(by_comma) < abs(by_point)), by_comma, values)
    if doubtful.any() and (_proven_mark(readable) or table_mark or _assumed_mark(text, doubtful)) == ",":
        return np.where(doubtful, by_comma, values)
    return values


def _undecorated(text: pd.Series) -> pd.Series:
    text = text.str.normalize("NFKC").str.replace(_DECORATION, "", regex=True).str.strip()
    text = text.str.replace(_OTHER_MINUS, r"-\1\2\3", regex=True)
    return text.str.replace(r" ([0-9]{3})\b", r"\1", regex=True)


def _floats(text: pd.Series) -> Array:
    values: Array = pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False)
    return values


def _readable_with(text: pd.Series) -> dict[str, Array]:
    return {mark: matching(text, pattern) for mark, pattern in _WRITTEN_WITH.items()}


def _proven_mark(readable: dict[str, Array]) -> str:
    points = np.count_nonzero(readable["."] & ~readable[","])
    commas = np.count_nonzero(readable[","] & ~readable["."])
    return "" if points == commas else "." if points > commas else ","


def _assumed_mark(text: pd.Series, doubtful: Array) -> str:
    """A column of nothing but numbers like 1.234 is fixed-point. Beside 987, or with a comma, who knows?"""
    if matching(text, r"[-+]?[0-9]{3}|.*,.*").any():
        row = int(doubtful.argmax())
        raise CourierGymError(
            f"{text.attrs.get('source', 'the table')}, line {text.index[row]}: {text.iloc[row]!r} in "
            f"{text.name!r} may be thousands or a fraction. Save numbers without a thousands separator, "
            "and with a decimal point."
        )
    return "."
