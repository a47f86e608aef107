"""Where each of a fitted city's values came from."""

from dataclasses import dataclass
from typing import Literal

FEWEST_TO_MEASURE = 50  # orders


@dataclass(frozen=True)
class Estimate:
    what: str
    value: str
    source: Literal["measured", "estimated", "assumed", "given"]  # "estimated" is inferred from other columns
    how: str
