from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

from courier_gym import CourierGymError, storage
from courier_gym.models import DeliveryTimeModel, fit_cancellation_risk, fit_delivery_time
from courier_gym.models.regressors import Forest, fit_forest, forest_of

TARGET = "delivery_time_minutes"
WORKED_EXAMPLES = Path(__file__).parents[2] / "examples" / "data"


@pytest.fixture(scope="module")
def deliveries():
    return pd.read_csv(WORKED_EXAMPLES / "deliveries.csv")


@pytest.fixture(scope="module")
def fitted(deliveries):
    return fit_delivery_time(deliveries, TARGET, list(deliveries.columns[:5]), parts=deliveries["split"])


def trips(count=2000, seed=0):
    rng = np.random.default_rng(seed)
    km, rain = rng.uniform(0, 5, count), rng.uniform(0, 1, count)
    return {"km": km, "rain": rain, "minutes": 20 + 4 * km + 6 * rain + rng.normal(0, 2, count)}


def test_known_errors_of_each_candidate(fitted):
    errors = {
        s.candidate: (round(s.measures["mae"], 2), round(s.measures["p90_error"], 2)) for s in fitted.scores
    }
    assert errors == {"mean": (12.06, 24.12), "linear": (3.61, 7.42), "boosting": (4.14, 8.47)}
    assert fitted.chosen == "linear"


def test_known_promise(fitted):
    assert 5.2 <= fitted.model.margin <= 5.3
    assert 0.88 <= fitted.measures["coverage"] <= 0.89
    order = dict(zip(fitted.model.features, [[4.2], [18], [6], [1], [1]], strict=True))
    assert round(fitted.model.predict(order)[0]) == 42
    assert np.ceil(fitted.model.promise(order)[0]) == 48


def test_the_test_part_changes_nothing_but_the_scores():
    table = trips()
    spoiled = {**table, "minutes": np.where(np.arange(2000) >= 1600, 500, table["minutes"])}
    clean, dirty = (
        fit_delivery_time(t, "minutes", ["km", "rain"], candidates=["linear"]) for t in (table, spoiled)
    )
    assert np.array_equal(clean.model.promise(table), dirty.model.promise(table))
    assert dirty.measures["mae"] > 100 * clean.measures["mae"]


def test_a_level_that_moved_is_taken_from_the_calibration_part():
    table = trips()
    table["minutes"][1200:] += 5
    measures = fit_delivery_time(table, "minutes", ["km", "rain"], candidates=["linear"]).measures
    assert measures["mae"] < 1.8  # 1.6 is the noise alone
    assert 0.86 < measures["coverage"] < 0.94


def test_the_simplest_unbeaten_model_is_used_and_survives_saving(tmp_path):
    table = trips()
    noise = {**table, "minutes": np.random.default_rng(1).normal(30, 5, 2000)}
    assert fit_delivery_time(noise, "minutes", ["km"]).chosen == "mean"
    curved = fit_delivery_time(
        {**table, "minutes": table["minutes"] + 9 * np.sin(3 * table["km"])}, "minutes", ["km"]
    )
    assert curved.chosen == "boosting"
    storage.save(curved.model, tmp_path / "model.npz")
    loaded = storage.load(DeliveryTimeModel, tmp_path / "model.npz")
    assert np.array_equal(loaded.promise(table), curved.model.promise(table))


def test_a_missing_feature_gets_the_simple_model():
    model = fit_delivery_time(
        trips(), "minutes", ["km", "rain"], simple_features=["km"], candidates=["linear"]
    ).model
    orders = {"km": [1, 1, np.nan], "rain": [1, np.nan, 1]}
    assert model.falls_back(orders).tolist() == [False, True, True]
    assert model.predict(orders) == pytest.approx([20 + 4 + 6, 20 + 4 + 3, 20 + 10 + 3], abs=0.5)


@pytest.mark.parametrize("leaves", [2, 31, 32, 33, 64, 150])
@pytest.mark.parametrize("gaps_in_training", [False, True])
@pytest.mark.parametrize("objective", ["regression", "binary"])
def test_a_forest_predicts_as_lightgbm_does(leaves, gaps_in_training, objective):
    rng = np.random.default_rng(leaves)
    whole = rng.normal(size=(1500, 3)).round(1)
    gappy = np.where(rng.random(whole.shape) < 0.2, np.nan, whole)
    target = np.sin(whole).prod(axis=1) + np.isnan(gappy[:, 0]) + rng.normal(0, 0.5, 1500)
    settings = {"objective": objective, "num_leaves": leaves, "min_data_in_leaf": 2, "num_threads": 1}
    rows = lightgbm.Dataset(
        gappy if gaps_in_training else whole, target > 0 if objective == "binary" else target
    )
    booster = lightgbm.train(settings | {"verbosity": -1}, rows, 6)
    dump = booster.dump_model()
    assert max(tree["num_leaves"] for tree in dump["tree_info"]) == leaves
    inputs = np.concatenate([whole, gappy, [[np.inf, -np.inf, 0]]])
    assert forest_of(dump).predict(inputs) == pytest.approx(booster.predict(inputs, raw_score=True))


def test_a_target_that_never_varies_gives_a_forest_of_one_leaf():
    assert fit_forest(np.eye(50), np.full(50, 7.0)).predict(np.eye(50)) == pytest.approx(7)


def test_a_forest_of_format_1_sends_a_missing_value_left():
    children = np.array([[1, 2], [1, 1], [2, 2]])
    forest = Forest(10.0, np.array([0]), np.zeros(3, int), np.array([-5.0, 0, 0]), children, np.arange(3.0))
    assert forest.predict(np.array([[-6], [-5], [-4], [np.nan]])).tolist() == [11, 11, 12, 11]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": ["kms"]}, "Did you mean 'km'"),
        ({"features": ["minutes"]}, "is the target"),
        ({"table": trips(30)}, "needs 20"),
        ({"table": {**trips(), "km": ["far"] * 2000}}, "'km' must hold numbers"),
        ({"parts": ["train"] * 1999 + ["tset"]}, "Did you mean 'test'"),
        ({"candidates": ["liner"]}, "Did you mean 'linear'"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(CourierGymError, match=message):
        fit_delivery_time(**{"table": trips(), "target": "minutes", "features": ["km"], **change})


def test_cancellation_risk_recovers_the_true_chance_and_finds_none_in_noise():
    table, rng = trips(6000), np.random.default_rng(2)
    chance = 1 / (1 + np.exp(5 - table["km"]))
    fitted = fit_cancellation_risk({**table, "gone": rng.random(6000) < chance}, "gone", ["km", "rain"])
    assert fitted.chosen == "linear"
    assert np.abs(fitted.model.risk(table) - chance).mean() < 0.015
    assert (
        fit_cancellation_risk({**table, "gone": rng.random(6000) < 0.1}, "gone", ["km"]).chosen == "base rate"
    )
