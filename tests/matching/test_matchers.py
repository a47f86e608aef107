import numpy as np
import pytest

import courier_gym
from courier_agents.value_matching.agent import ValueMatching
from courier_agents.value_matching.training import VALUE_MATCHING, Dimension, search
from courier_gym import CourierColumn, OrderColumn, PairColumn

FLEET = "CourierFleet-v0"
MATCHERS = ["matching", "value-matching"]


def play(env, agent, seed=0, watch=lambda obs, action: None):
    (obs, info), terminated = env.reset(seed=seed), False
    while not terminated:
        action = agent.act(obs, info)
        watch(obs, action)
        obs, _, terminated, _, info = env.step(action)
    return env.unwrapped.metrics()


def test_each_step_up_the_ladder_clearly_wins():
    ladder = ["earliest-pickup", *MATCHERS]
    rows = courier_gym.evaluate(
        FLEET, ladder, scenario="dinner-rush", episodes=20, split="train", against=None
    )
    for rule, challenger in zip(ladder, MATCHERS, strict=False):
        assert rows[challenger].estimate("avoidable_minutes", minus=rows[rule]).sign() == -1


@pytest.mark.parametrize("name", MATCHERS)
def test_it_commits_late_bundles_and_moves_with_valid_rows_alone(name):
    env, spare_minutes, moves = courier_gym.make_env(FLEET, scenario="shortage"), [], []

    def watch(obs, action):
        moves.extend(action["move"])
        for pair in obs["pairs"][obs["pairs"][:, PairColumn.JOINS] == 0]:
            if pair[:2].tolist() in action["assign"].tolist():
                spare_minutes.append(pair[PairColumn.PICKUP] - 2 - pair[PairColumn.DRIVE] - obs["clock"][0])

    measures = play(env, courier_gym.make_agent(name, env), watch=watch)
    assert measures["invalid_actions"] == 0
    assert measures["orders_per_bundle"] > 1
    assert len(moves) > 10
    assert np.mean(spare_minutes) < 3  # the kitchens take 17 minutes on average


def one_courier_for_two_orders(name, change):
    """Which of two overdue orders, alike but for `change` to the second, gets the only courier."""
    env = courier_gym.make_env(FLEET, scenario="tiny")
    obs, info = env.reset(seed=0)
    while not len(obs["pairs"]):
        obs, *_, info = env.step({})
    now, pair = obs["clock"][0], obs["pairs"][0]
    obs["couriers"] = obs["couriers"][[int(pair[PairColumn.COURIER_ROW])]]
    obs["orders"], obs["pairs"] = obs["orders"][[0, 0]], obs["pairs"][[0, 0]]
    obs["couriers"][:, [CourierColumn.FREE_AT, CourierColumn.OFF]] = now, now + 200
    obs["orders"][:, [OrderColumn.READY, OrderColumn.LAST_PICKUP]] = now - 5, now + 85
    obs["orders"][:, OrderColumn.ID] = obs["pairs"][:, PairColumn.ORDER] = [0, 1]
    columns = PairColumn.COURIER_ROW, PairColumn.DRIVE, PairColumn.PICKUP, PairColumn.DELAY, PairColumn.FINISH
    obs["pairs"][:, columns] = 0, 3, now + 5, 10, now + 20
    obs["pairs"][:, PairColumn.ORDER_ROW] = [0, 1]
    obs["insertions"] = np.array([[0, 0, now]] * 2)
    change(obs["orders"][1], now)
    return courier_gym.make_agent(name, env).act(obs, info)["assign"][:, 1].tolist()


@pytest.mark.parametrize("name", MATCHERS)
def test_an_order_that_is_about_to_be_lost_goes_first(name):
    def running_out(order, now):
        order[OrderColumn.LAST_PICKUP] = now + 6

    assert one_courier_for_two_orders(name, lambda order, now: None) == [0]
    assert one_courier_for_two_orders(name, running_out) == [1]


@pytest.mark.parametrize("name", MATCHERS)
def test_an_order_of_a_heavier_segment_goes_first(name):
    def heavier(order, now):
        order[OrderColumn.WEIGHT] *= 2

    assert one_courier_for_two_orders(name, heavier) == [1]


@pytest.mark.parametrize("name", MATCHERS)
def test_one_agent_plays_cities_of_any_size(name):
    small, large = (courier_gym.make_env(FLEET, scenario=city) for city in ("tiny", "dinner-rush"))
    agent = courier_gym.make_agent(name, small)
    play(small, agent)
    assert play(large, agent) == play(large, courier_gym.make_agent(name, large))


def test_the_search_mends_a_bad_start():
    env = courier_gym.make_env(FLEET, scenario="tiny")
    bad = VALUE_MATCHING | {"leave_margin": Dimension(-3, 3)}  # it would never send anyone
    before = {name: dimension.start for name, dimension in bad.items()}
    after = search(ValueMatching, bad, [env], days=200, seed=0)
    minutes = [play(env, ValueMatching(env, settings))["avoidable_minutes"] for settings in (before, after)]
    assert minutes[1] < minutes[0] / 2


def test_trained_weights_are_saved_and_play(tmp_path):
    weights = courier_gym.train("value-matching", FLEET, scenario="tiny", steps=16_000)
    weights.save(tmp_path / "values.npz")
    env = courier_gym.make_env(FLEET, scenario="dinner-rush")
    saved, fresh, shipped = (
        play(env, courier_gym.make_agent(source, env))
        for source in (tmp_path / "values.npz", weights, "value-matching")
    )
    assert saved == fresh != shipped
