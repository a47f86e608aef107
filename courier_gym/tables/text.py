"""Columns of text. They are kept in Arrow, where a million cells cost no Python objects."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from courier_gym.arrays import Array

TEXT = pd.StringDtype("pyarrow")
CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]+"
FORMULA_START = r"[=+\-@\t\r]"


def as_text(column: pd.Series) -> pd.Series:
    """Any column as text. A whole number loses its ".0", as it does in a spreadsheet."""
    text = column.astype(TEXT)
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def matching(text: pd.Series, pattern: str) -> Array:
    """Which cells match a regular expression from end to end."""
    found: Array = text.str.fullmatch(f"(?:{pattern})").to_numpy(bool, na_value=False)
    return found


def as_names(column: pd.Series) -> pd.Series:
    """Text that stands for a thing, so that 12.0 is 12, "é" has one spelling, and all of it prints."""
    text = as_text(column).str.replace(r"^([0-9]+)[.,]0+$", r"\1", regex=True)
    unusual = ~matching(text, "[ -~]*") & text.notna().to_numpy()
    text[unusual] = text[unusual].str.normalize("NFC").str.replace(CONTROL_CHARACTERS, " ", regex=True).array
    return text


def tidied(cells: Any) -> Any:
    """Arrow text without outer spaces or the apostrophe that guards a formula; an empty cell is null."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")
    return pc.if_else(pc.equal(cells, ""), pa.scalar(None, cells.type), cells)
