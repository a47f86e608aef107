import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestCentroid

import courier_gym
from courier_agents.linucb import RIDGE, Learner
from courier_gym import CourierGymError
from courier_gym.scenarios.datasets import load_dataset

ENV = "BanditClassification-v0"
LEARNERS = [("q-learning", {"grid": 5}), ("linucb", {}), pytest.param("dqn", {}, marks=pytest.mark.torch)]


def accuracy(agent, **settings):
    return courier_gym.evaluate(ENV, {"it": agent}, episodes=1, **settings)["it"].metrics["accuracy"]


def test_linucb_after_one_pass_of_digits():
    runs = [courier_gym.train("linucb", ENV, dataset="digits", seed=seed) for seed in range(10)]
    assert {weights.details["steps"] for weights in runs} == {len(load_dataset("digits").train.labels)}
    assert np.mean([accuracy(weights, dataset="digits") for weights in runs]) >= 0.93


def test_linucb_is_ridge_regression():
    rng = np.random.default_rng(0)
    points, rewards, learner = rng.normal(size=(50, 4)), rng.choice([-1, 1], 50), Learner(2, 4)
    for point, reward in zip(points, rewards, strict=True):
        learner.learn(point, 1, reward)
    np.testing.assert_allclose(
        learner.slopes[1], Ridge(RIDGE, fit_intercept=False).fit(points, rewards).coef_
    )


def test_greedy_is_the_nearest_class_mean():
    data = load_dataset("wine")
    agent, spans = courier_gym.make_agent("greedy", gym.make(ENV, dataset="wine")), data.ranges[1]
    reference = NearestCentroid().fit(data.train.features / spans, data.train.labels)
    guesses = [agent.act(point, {}) for point in data.test.features]
    assert guesses == reference.predict(data.test.features / spans).tolist()


@pytest.mark.parametrize(("agent", "settings"), LEARNERS)
def test_learners_learn_and_count_their_mistakes(agent, settings):
    weights = courier_gym.train(agent, ENV, **settings)
    assert 0 < weights.details["mistakes"] < weights.details["steps"] / 2
    assert accuracy(weights, **settings) == accuracy(agent, **settings) == 1


def test_weights_for_other_points_are_refused():
    with pytest.raises(CourierGymError, match="trained on three-groups"):
        accuracy(courier_gym.train("linucb", ENV), dataset="two-columns")


@pytest.fixture
def beans():
    sizes = np.linspace(1, 10, 60)
    return pd.DataFrame(
        {"size": sizes, "weight": sizes[::-1] + 3, "label": np.where(sizes > 5, "bean", "pea")}
    )


@pytest.mark.parametrize(("agent", "settings"), LEARNERS)
def test_weights_play_only_the_columns_and_classes_that_they_learnt(agent, settings, beans):
    weights = courier_gym.train(agent, ENV, dataset=beans, steps=200, **settings)
    same = beans[["label", "size", "weight"]].rename(columns=str.upper)
    assert accuracy(weights, dataset=same, **settings) == accuracy(weights, dataset=beans, **settings)
    for other, message in (
        (beans[["weight", "size", "label"]], "columns are size, weight. Here they are weight, size"),
        (beans.rename(columns={"size": "age"}), "Here they are age, weight"),
        (beans.replace("bean", "soy"), "classes are bean, pea. Here they are pea, soy"),
    ):
        with pytest.raises(CourierGymError, match=message):
            accuracy(weights, dataset=other, **settings)


def test_weights_for_a_grid_are_refused_where_its_cells_lie_elsewhere(beans):
    weights = courier_gym.train("q-learning", ENV, dataset=beans, grid=4)
    with pytest.raises(CourierGymError, match="'size' has another range"):
        accuracy(weights, dataset=beans.assign(size=beans["size"] * 2), grid=4)


def test_weights_of_format_1_are_held_against_the_table_that_they_name(beans, tmp_path):
    first, other = tmp_path / "beans.csv", tmp_path / "other.csv"
    beans.to_csv(first, index=False)
    beans[["weight", "size", "label"]].to_csv(other, index=False)
    weights = courier_gym.train("q-learning", ENV, dataset=first, grid=4)
    del weights.made_by["data"]
    with pytest.raises(CourierGymError, match="Here they are weight, size"):
        accuracy(weights, dataset=other, grid=4)
    (tmp_path / "moved").mkdir()
    assert accuracy(weights, dataset=first.rename(tmp_path / "moved/beans.csv"), grid=4) > 0.8
    with pytest.raises(CourierGymError, match="did not record"):
        accuracy(weights, dataset=other, grid=4)


@pytest.mark.torch
def test_an_sb3_model_is_refused_on_reordered_columns(beans):
    from stable_baselines3 import A2C

    with pytest.raises(CourierGymError, match="another order"):
        accuracy(A2C("MlpPolicy", gym.make(ENV, dataset=beans)), dataset=beans[["weight", "size", "label"]])


def test_training_and_judging_say_which_columns_they_read(beans, tmp_path):
    beans.to_csv(tmp_path / "beans.csv")
    weights = courier_gym.train("linucb", ENV, dataset=tmp_path / "beans.csv")
    for text in (weights.summary, str(courier_gym.evaluate(ENV, [weights], dataset=tmp_path / "beans.csv"))):
        assert "size, weight" in text and "Not used" in text
