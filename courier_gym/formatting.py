"""Results as text: tables for a terminal, and JSON."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any


def text_table(rows: Sequence[Mapping[str, object]], left: Collection[str] = ()) -> str:
    """The first row's keys are the columns. The first column and those in `left` are aligned left."""
    if not rows:
        return ""
    columns = []
    for index, name in enumerate(rows[0]):
        cells = [name, *(_printable(row.get(name, "")) for row in rows)]
        width = max(map(len, cells))
        cells.insert(1, "-" * width)
        columns.append(
            [cell.ljust(width) if not index or name in left else cell.rjust(width) for cell in cells]
        )
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def decimal(value: float, digits: int = 3) -> str:
    """So many significant digits, never with an exponent: 2,740 or 0.0000125."""
    return f"{Decimal(f'{value:.{digits}g}'):,f}"


def json_text(value: Any) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(_finite(value), indent=1)


def _printable(cell: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(cell))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
