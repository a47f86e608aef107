"""Minutes from placement to the door, and a promise by split conformal prediction."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.choosing import Fitted, Score, simplest_first, simplest_unbeaten, split_rows
from courier_gym.models.columns import Table, column, matrix, row_count
from courier_gym.models.regressors import Forest, Line, fit_forest, fit_line
from courier_gym.parameters import check_number

CANDIDATES = ("mean", "linear", "boosting")
FEWEST_ROWS = 20  # in the train part and in the calibration part


@dataclass(frozen=True, eq=False)
class DeliveryTimeModel:
    features: tuple[str, ...]
    regressor: Line | Forest
    margin: float  # minutes from the prediction to the promise
    simple: "DeliveryTimeModel | None" = None  # answers for rows in which a feature is missing

    def predict(self, table: Table) -> Array:
        return self._minutes(table, promised=False)

    def promise(self, table: Table) -> Array:
        return self._minutes(table, promised=True)

    def falls_back(self, table: Table) -> Array:
        """Which rows lack a feature, and so get the simple model's answer."""
        return np.asarray(~np.isfinite(matrix(table, self.features)).all(axis=1))

    def _minutes(self, table: Table, *, promised: bool) -> Array:
        features = matrix(table, self.features)
        minutes = np.maximum(self.regressor.predict(features) + promised * self.margin, 0)
        if self.simple is not None and not np.isfinite(features).all():
            return np.where(self.falls_back(table), self.simple._minutes(table, promised=promised), minutes)
        return minutes


def fit_delivery_time(
    table: Table,
    target: str,
    features: Sequence[str],
    *,
    parts: Iterable[str] | None = None,
    coverage: float = 0.9,
    candidates: Sequence[str] = CANDIDATES,
    simple_features: Sequence[str] = (),
) -> Fitted[DeliveryTimeModel]:
    """Fit each candidate to rows in time order, and keep the simplest that is not clearly beaten.

    `features` must be known when the order is placed. A row that lacks one is answered by a line
    on `simple_features`, or by the mean. Rows without a target are left out.
    """
    coverage = check_number("coverage", coverage, 0.5, 0.999)
    minutes = column(table, target)
    if target in features:
        raise CourierGymError(f"{target!r} is the target, so it cannot be a feature.")
    columns = {name: column(table, name) for name in (target, *features, *simple_features)}
    train, calibration, test = (
        {name: values[rows[np.isfinite(minutes[rows])]] for name, values in columns.items()}
        for rows in split_rows(len(minutes), parts)
    )
    simple = _fit("linear", (), train, calibration, target, coverage, None)
    if simple_features:
        simple = _fit("linear", simple_features, train, calibration, target, coverage, simple)
    models = {
        kind: _fit(kind, () if kind == "mean" else features, train, calibration, target, coverage, simple)
        for kind in simplest_first(candidates, CANDIDATES)
    }
    chosen = simplest_unbeaten(
        {kind: np.abs(calibration[target] - model.predict(calibration)) for kind, model in models.items()}
    )
    scores = [
        Score(kind, _measures(model, test, target)) for kind, model in models.items() if row_count(test)
    ]
    return Fitted(models[chosen], chosen, tuple(scores))


def _fit(
    kind: str,
    features: Sequence[str],
    train: Table,
    calibration: Table,
    target: str,
    coverage: float,
    simple: DeliveryTimeModel | None,
) -> DeliveryTimeModel:
    fit = fit_forest if kind == "boosting" and features else fit_line
    regressor = fit(*_complete_rows(train, features, target, "train"))
    inputs, minutes = _complete_rows(calibration, features, target, "calibration")
    residuals = np.sort(minutes - regressor.predict(inputs))
    rank = math.ceil((len(residuals) + 1) * coverage)
    if rank > len(residuals):
        raise CourierGymError(f"{len(residuals)} calibration rows are too few to promise {coverage:.1%}.")
    shift = _clear_shift(residuals)
    regressor = dataclasses.replace(regressor, intercept=regressor.intercept + shift)
    return DeliveryTimeModel(tuple(features), regressor, float(residuals[rank - 1]) - shift, simple)


def _complete_rows(part: Table, features: Sequence[str], target: str, name: str) -> tuple[Array, Array]:
    inputs = matrix(part, features)
    complete = np.isfinite(inputs).all(axis=1)
    if complete.sum() < FEWEST_ROWS:
        raise CourierGymError(
            f"the {name} part has {complete.sum()} complete rows, and the model needs {FEWEST_ROWS}."
        )
    return inputs[complete], part[target][complete]


def _clear_shift(residuals: Array) -> float:
    """The median residual, if a sign test shows that the level has moved since the train part."""
    moved = abs(np.sign(residuals).sum()) > 3 * math.sqrt(len(residuals))
    return float(np.median(residuals)) if moved else 0.0


def _measures(model: DeliveryTimeModel, test: Table, target: str) -> dict[str, float]:
    errors = np.abs(test[target] - model.predict(test))
    return {
        "mae": float(errors.mean()),
        "p90_error": float(np.quantile(errors, 0.9)),
        "coverage": float((test[target] <= model.promise(test)).mean()),
    }
