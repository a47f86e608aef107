"""Tables, their train, calibration and test parts, and the rule that picks a model.

A table is a DataFrame, a dict of arrays, or anything else that has keys and gives a column by name.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown

Model = TypeVar("Model")

PARTS = ("train", "calibration", "test")
_CLEAR_GAIN = 0.01  # of the loss; with enough rows, any gain at all would pass the test below
_BLOCKS = 20  # errors close in time are alike, so the standard error comes from blocks of rows
Table = Any


@dataclass(frozen=True)
class Score:
    """One candidate's measures on the test part, which had no say in the choice.

    Attributes:
        candidate: Its name, such as "linear".
        measures: Values by name: `mae`, `p90_error` and `coverage` for delivery time, `mae` and `rmse` for
            demand, and `log_loss` and `auc` for cancellations.
    """

    candidate: str
    measures: dict[str, float]


@dataclass(frozen=True, eq=False)
class Fitted(Generic[Model]):
    """What a `fit_` function returns. It prints as a table of the candidates' scores.

    Attributes:
        model: The chosen model.
        chosen: Its name among the candidates.
        scores: Each candidate's, the baseline first. Empty without a test part.
    """

    model: Model
    chosen: str
    scores: tuple[Score, ...]

    @property
    def measures(self) -> dict[str, float]:
        """The chosen candidate's measures on the test part. Empty without one."""
        return next((score.measures for score in self.scores if score.candidate == self.chosen), {})

    def __str__(self) -> str:
        lines = [
            f"{score.candidate:<18}"
            + "".join(f"  {name} {value:.3f}" for name, value in score.measures.items())
            + ("  <- used" if score.candidate == self.chosen else "")
            for score in self.scores
        ]
        return "\n".join(lines) or f"{self.chosen}, not tested"


def split_rows(count: int, parts: Iterable[str] | None) -> tuple[Array, Array, Array]:
    """The rows of each part: as `parts` labels them, or else the first 60%, the next 20% and the last 20%."""
    if parts is None:
        train, calibration, test = np.split(np.arange(count), [round(0.6 * count), round(0.8 * count)])
        return train, calibration, test
    labels = np.asarray(parts)
    if labels.shape != (count,):
        raise CourierGymError(f"parts must name one of {', '.join(PARTS)} for each of the {count:,} rows.")
    train, calibration, test = (np.flatnonzero(labels == part) for part in PARTS)
    if len(train) + len(calibration) + len(test) < count:
        raise unknown("part", next(str(label) for label in labels if label not in PARTS), PARTS)
    return train, calibration, test


def simplest_first(candidates: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in candidates or [""]:
        if name not in known:
            raise unknown("candidate", name, known)
    return [name for name in known if name in candidates]


def simplest_unbeaten(losses: Mapping[str, Array]) -> str:
    """The first candidate that no other clearly beats. Each has one loss a row, in time order."""
    return next(
        name
        for name, own in losses.items()
        if not any(_clearly_beats(other, own) for other in losses.values())
    )


def _clearly_beats(challenger: Array, holder: Array) -> bool:
    gain, standard_error, _ = block_gain(holder, challenger)
    return bool(gain > max(2 * standard_error, _CLEAR_GAIN * holder.mean()))


def block_gain(holder: Array, challenger: Array) -> tuple[float, float, int]:
    """How much less the challenger loses a row, the standard error of that, and the blocks behind it."""
    gains = [block.mean() for block in np.array_split(holder - challenger, min(_BLOCKS, len(holder)))]
    return float(np.mean(gains)), float(np.std(gains, ddof=1) / np.sqrt(len(gains))), len(gains)


def column(table: Table, name: str) -> Array:
    if name not in table:
        raise unknown("column", name, map(str, table))
    try:
        values = np.asarray(table[name])
        if values.dtype.kind in "mM":
            raise TypeError
        return values.astype(float, copy=False)
    except (TypeError, ValueError):
        raise CourierGymError(f"column {name!r} must hold numbers.") from None


def row_count(table: Table) -> int:
    return next((len(table[name]) for name in table), 0)


def matrix(table: Table, names: Sequence[str]) -> Array:
    """The named columns as (rows, len(names)) floats."""
    values = np.empty((len(names), row_count(table)))
    for place, name in enumerate(names):
        values[place] = column(table, name)
    return values.T
