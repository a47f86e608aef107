"""Where each of a fitted city's values came from."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["measured", "estimated", "assumed", "given"]  # "estimated" is inferred from other columns
FEWEST_TO_MEASURE = 50  # orders


@dataclass(frozen=True)
class Estimate:
    what: str
    value: str
    source: Source
    how: str
