"""How large a table may be. Each limit is checked before the table is parsed."""

from courier_gym.errors import CourierGymError

MOST = {"rows": 10_000_000, "columns": 5_000, "bytes": 4_000_000_000, "bytes of worksheets": 1_000_000_000}


def check_size(source: str, count: int, unit: str) -> None:
    if count > MOST[unit]:
        raise CourierGymError(f"{source} is too large: the limit is {MOST[unit]:,} {unit}.")
