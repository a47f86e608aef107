"""What becomes of an order, from what is known when it is placed: its delivery time, or its cancellation."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.regressors import Forest, Line, fit_forest, fit_line
from courier_gym.models.selection import (
    Fitted,
    Score,
    Table,
    column,
    matrix,
    row_count,
    simplest_first,
    simplest_unbeaten,
    split_rows,
)
from courier_gym.parameters import check_number

CANDIDATES = ("mean", "linear", "boosting")
FEWEST_ROWS = 20  # in the train part and in the calibration part
FEWEST_CASES = 10  # of each outcome, in the train part


@dataclass(frozen=True, eq=False)
class DeliveryTimeModel:
    """Minutes from placement to the door, and a promise. `fit_delivery_time` makes one.

    Attributes:
        features: The columns that it reads.
        regressor: A line or a forest on those columns.
        margin: Minutes from the prediction to the promise.
        simple: The model that answers for rows in which a feature is missing.
    """

    features: tuple[str, ...]
    regressor: Line | Forest
    margin: float
    simple: "DeliveryTimeModel | None" = None

    def predict(self, table: Table) -> Array:
        """Each row's expected minutes.

        Args:
            table: A DataFrame or a dict of arrays, with a column for each of `features`.
        """
        return self._minutes(table, promised=False)

    def promise(self, table: Table) -> Array:
        """Each row's promised minutes: the prediction plus the margin.

        Args:
            table: A DataFrame or a dict of arrays, with a column for each of `features`.
        """
        return self._minutes(table, promised=True)

    def falls_back(self, table: Table) -> Array:
        """Which rows lack a feature, and so get the simple model's answer.

        Args:
            table: A DataFrame or a dict of arrays, with a column for each of `features`.
        """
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
    """Fit each candidate, and keep the simplest that is not clearly beaten on the calibration part.

    The promise's margin comes from that part's residuals (split conformal prediction).

    Args:
        table: A DataFrame or a dict of arrays, with a row for each order, in time order.
        target: The column of minutes to the door. Rows without a value are left out.
        features: The columns to predict from. They must be known when the order is placed.
        parts: "train", "calibration" or "test" for each row. By default they are the first 60%, the next 20%
            and the last 20%.
        coverage: The share of orders that should keep their promise, from 0.5 to 0.999.
        candidates: Which of "mean", "linear" and "boosting" to try.
        simple_features: A row that lacks a feature is answered by a line on these, or else by the mean.

    Returns:
        The chosen model, and each candidate's `mae`, `p90_error` and `coverage` on the test part.

    Raises:
        CourierGymError: A column is unknown or not numeric, or a part has under 20 complete rows.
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


@dataclass(frozen=True, eq=False)
class CancellationModel:
    """The chance that an order is cancelled. `fit_cancellation_risk` makes one.

    Attributes:
        features: The columns that it reads.
        log_odds: A line or a forest on those columns.
        base_rate: The answer for rows in which a feature is missing.
    """

    features: tuple[str, ...]
    log_odds: Line | Forest
    base_rate: float

    def risk(self, table: Table) -> Array:
        """Each row's chance, from 0 to 1.

        Args:
            table: A DataFrame or a dict of arrays, with a column for each of `features`.
        """
        return self._risk(matrix(table, self.features))

    def _risk(self, inputs: Array) -> Array:
        risk = 1 / (1 + np.exp(-np.clip(self.log_odds.predict(inputs), -15, 15)))
        return np.where(np.isfinite(inputs).all(axis=1), risk, self.base_rate)


def fit_cancellation_risk(
    table: Table, target: str, features: Sequence[str], *, parts: Iterable[str] | None = None
) -> Fitted[CancellationModel]:
    """Fit the base rate, logistic regression and boosting, and choose by log loss on the calibration part.

    Args:
        table: A DataFrame or a dict of arrays, with a row for each order, in time order.
        target: The column that is true for a cancelled order.
        features: The columns to predict from. They must be known when the order is placed.
        parts: "train", "calibration" or "test" for each row. By default they are the first 60%, the next 20%
            and the last 20%.

    Returns:
        The chosen model, and each candidate's `log_loss` and `auc` on the test part.

    Raises:
        CourierGymError: A column is unknown, or the train part has under 10 orders of either outcome.
    """
    cancelled, inputs = column(table, target), matrix(table, features)
    if not np.isin(cancelled, (0, 1)).all():
        raise CourierGymError(f"column {target!r} must be true or false in every row.")
    if target in features or not len(features):
        raise CourierGymError(f"name at least one feature, and not the target {target!r}.")
    train, calibration, test = split_rows(len(cancelled), parts)
    train = train[np.isfinite(inputs[train]).all(axis=1)]
    if min(cancelled[train].sum(), (1 - cancelled[train]).sum(), len(calibration)) < FEWEST_CASES:
        raise CourierGymError(
            f"cancellation risk needs {FEWEST_CASES} cancelled and {FEWEST_CASES} other orders to train on, "
            f"and {FEWEST_CASES} to calibrate on."
        )
    rate = float(cancelled[train].mean())
    regressors: dict[str, Line | Forest] = {
        "base rate": Line(float(np.log(rate / (1 - rate))), np.zeros(len(features))),
        "linear": _logistic(inputs[train], cancelled[train]),
        "boosting": _boosted(inputs[train], cancelled[train]),
    }
    models = {kind: CancellationModel(tuple(features), odds, rate) for kind, odds in regressors.items()}
    chosen = simplest_unbeaten(
        {
            kind: _losses(model._risk(inputs[calibration]), cancelled[calibration])
            for kind, model in models.items()
        }
    )
    tested = models if len(test) else {}
    scores = [
        Score(kind, risk_measures(model._risk(inputs[test]), cancelled[test]))
        for kind, model in tested.items()
    ]
    return Fitted(models[chosen], chosen, tuple(scores))


def _logistic(inputs: Array, cancelled: Array) -> Line:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(inputs)
    # Cancellations are few, so each slope is held near zero until they say otherwise. Shrinking the inputs
    # makes the penalty ten times the default, whose keyword differs between versions of scikit-learn.
    shrink = 0.1**0.5
    fitted = LogisticRegression().fit(shrink * scaler.transform(inputs), cancelled)
    slopes = shrink * fitted.coef_[0] / scaler.scale_
    return Line(float(fitted.intercept_[0] - scaler.mean_ @ slopes), slopes)


def _boosted(inputs: Array, cancelled: Array) -> Forest:
    # Cancellations are rare, and deep trees would learn them by heart.
    return fit_forest(
        inputs, cancelled, trees=50, stop_early=False, objective="binary", max_depth=3, lambda_l2=5
    )


def _losses(risk: Array, cancelled: Array) -> Array:
    return np.asarray(-np.log(np.where(cancelled == 1, risk, 1 - risk)))


def risk_measures(risk: Array, cancelled: Array) -> dict[str, float]:
    measures = {"log_loss": float(_losses(risk, cancelled).mean())}
    if 0 < cancelled.sum() < len(cancelled):
        measures["auc"] = _auc(risk[cancelled == 1], np.sort(risk[cancelled != 1]))
    return measures


def _auc(cancelled: Array, others: Array) -> float:
    """The share of pairs that are ranked rightly, with ties as halves. `others` is sorted."""
    return float(
        (others.searchsorted(cancelled) + others.searchsorted(cancelled, "right")).mean() / 2 / len(others)
    )
