import gymnasium as gym
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestCentroid

import courier_gym
from courier_agents.linucb import RIDGE, Learner
from courier_gym import CourierGymError
from courier_gym.scenarios.datasets import load_dataset

ENV = "BanditClassification-v0"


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


@pytest.mark.parametrize(("agent", "settings"), [("q-learning", {"grid": 5}), ("linucb", {}), ("dqn", {})])
def test_learners_learn_and_count_their_mistakes(agent, settings):
    weights = courier_gym.train(agent, ENV, **settings)
    assert 0 < weights.details["mistakes"] < weights.details["steps"] / 2
    assert accuracy(weights, **settings) == accuracy(agent, **settings) == 1


def test_weights_for_other_points_are_refused():
    with pytest.raises(CourierGymError, match="trained on three-groups"):
        accuracy(courier_gym.train("linucb", ENV), dataset="two-columns")
