"""Finding the row of column names among titles, export details and data."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from courier_gym.tables.text import CONTROL_CHARACTERS

Rows = Sequence[Sequence[str]]
Choose = Callable[[list[str]], list[str]]  # from all the column names to those worth keeping

ROWS_SEARCHED = 60
_UNLIKE_A_NAME = re.compile(r"^[-+]?[\d.,]|[\t;|]")


def usual_width(rows: Rows) -> int:
    """The row length that accounts for the most separators."""
    counts = Counter(len(row) for row in rows if row)
    return max(counts, key=lambda width: counts[width] * (width - 1), default=1)


def likeness_to_header(row: Sequence[str]) -> float:
    """A point for each different name, and half for a number or for the blank above a row index."""
    cells = [cell.strip() for cell in row]
    names = {cell for cell in cells if cell and not _UNLIKE_A_NAME.search(cell)}
    others = sum(map(bool, cells)) - len(names)
    return len(names) + 0.5 * others + (0.5 if any(cells) and not cells[0] else 0.0)


def find_header(rows: Rows) -> int:
    """The first of the rows that look most like a header."""
    width = usual_width(rows)
    return max(range(len(rows)), key=lambda index: likeness_to_header(rows[index][:width]))


def column_names(header: Sequence[object]) -> list[str]:
    """The header's names, made unique. A blank one becomes "unnamed"."""
    names = [" ".join(re.sub(CONTROL_CHARACTERS, " ", str(cell)).split()) or "unnamed" for cell in header]
    counts = Counter(names)
    return [f"{name} ({place})" if counts[name] > 1 else name for place, name in enumerate(names, 1)]
