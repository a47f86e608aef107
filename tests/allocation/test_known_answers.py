"""The two-zone shift has exact answers. The kernel and the dynamic programme share no code."""

import itertools
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import courier_gym
from courier_baselines.allocation import exact_return
from courier_gym import NotAvailableError, ZoneScenario

ENV = "CourierAllocation-v0"


def exact(agent, **settings):
    env = gym.make(ENV, **settings)
    return exact_return(env, courier_gym.make_agent(agent, env))


@pytest.mark.parametrize(
    ("agent", "answer"), [("constant", -11.312), ("random", 29.600), ("greedy", 56.196), ("optimal", 56.511)]
)
def test_exact_returns_of_the_two_zone_shift(agent, answer):
    assert exact(agent) == pytest.approx(answer, abs=5e-4)


def test_the_best_policy_without_a_clock():
    env = gym.make(ENV)
    tables = np.array(list(itertools.product((0, 1), repeat=9))).reshape(-1, 3, 3)
    policies = (SimpleNamespace(act=lambda obs, info, table=table: table[*obs]) for table in tables)
    assert max(exact_return(env, policy) for policy in policies) == pytest.approx(56.489, abs=5e-4)


@pytest.mark.parametrize("scenario", ["two-zones", "lunch-and-dinner"])
@pytest.mark.parametrize("name", ["constant", "random", "greedy", "optimal"])
def test_played_returns_agree_with_exact_ones(scenario, name):
    env = gym.make(ENV, scenario=scenario)
    agent, returns = courier_gym.make_agent(name, env), np.zeros(600)
    for seed in range(len(returns)):
        (obs, info), over = env.reset(seed=seed), False
        while not over:
            obs, reward, terminated, truncated, info = env.step(agent.act(obs, info))
            returns[seed], over = returns[seed] + reward, terminated or truncated
    assert abs(returns.mean() - exact_return(env, agent)) < 3.5 * returns.std() / len(returns) ** 0.5


def test_a_million_shifts_show_no_bias_in_the_random_numbers():
    envs = gym.make_vec(ENV, 1000)
    obs, total = envs.reset(seed=0)[0], 0.0
    for _ in range(11 * 1000):
        obs, rewards, *_ = envs.step(obs.argmax(axis=1))
        total += rewards.sum()
    assert total / 1e6 == pytest.approx(56.196, abs=0.07)  # the standard error is 0.02


def test_looking_ahead_pays_at_lunch_and_dinner():
    names = ("greedy", "worth-the-trip", "optimal")
    greedy, rule, optimal = (exact(name, scenario="lunch-and-dinner") for name in names)
    assert greedy + 50 < rule < optimal - 10


def test_shipped_learners_close_the_gap_to_optimal():
    names = ("worth-the-trip", "dqn", "q-learning", "optimal")
    rule, dqn, table, optimal = (exact(name, scenario="lunch-and-dinner") for name in names)
    assert rule < dqn <= optimal
    assert rule + 0.9 * (optimal - rule) < table <= optimal
    assert min(exact("dqn"), exact("q-learning")) >= 56.45


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scenario": ZoneScenario("wide", np.full((1, 50, 400), 0.001))}, "too many to solve"),
        ({"scenario": "lunch-and-dinner", "hide_forecast": True}, "kind of day"),
        ({"scenario": ZoneScenario("real", np.full((1, 5, 2), 0.1), logged=True)}, "logged days"),
    ],
)
def test_optimal_refuses_what_it_cannot_solve(settings, cause):
    with pytest.raises(NotAvailableError, match=cause):
        courier_gym.make_agent("optimal", gym.make(ENV, **settings))
