"""The chance that an order is cancelled, from what is known when it is placed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.choosing import Fitted, Score, simplest_unbeaten, split_rows
from courier_gym.models.columns import Table, column, matrix
from courier_gym.models.regressors import MOST_BOOSTED_ROWS, Forest, Line, forest_of, spread_sample

FEWEST_CASES = 10  # of each outcome, in the train part


@dataclass(frozen=True, eq=False)
class CancellationModel:
    features: tuple[str, ...]
    log_odds: Line | Forest
    base_rate: float  # answers for rows in which a feature is missing

    def risk(self, table: Table) -> Array:
        return self._risk(matrix(table, self.features))

    def _risk(self, inputs: Array) -> Array:
        risk = 1 / (1 + np.exp(-np.clip(self.log_odds.predict(inputs), -15, 15)))
        return np.where(np.isfinite(inputs).all(axis=1), risk, self.base_rate)


def fit_cancellation_risk(
    table: Table, target: str, features: Sequence[str], *, parts: Iterable[str] | None = None
) -> Fitted[CancellationModel]:
    """Fit the base rate, logistic regression and boosting to rows in time order, and choose by log loss."""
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
    from sklearn.ensemble import HistGradientBoostingClassifier

    rows = spread_sample(len(cancelled), MOST_BOOSTED_ROWS)
    # Cancellations are rare, and deep trees would learn them by heart.
    booster = HistGradientBoostingClassifier(
        max_iter=50, max_depth=3, l2_regularization=5, early_stopping=False
    )
    return forest_of(booster.fit(inputs[rows], cancelled[rows]))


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
