"""Two days that agree up to a minute must look the same, and be played the same, up to that minute."""

import dataclasses
import functools
import itertools

import gymnasium as gym
import numpy as np
import pytest
from city_views import COURIERS, DISPATCH, FLEET, REPOSITION, VIEWS, Game
from gymnasium.utils.env_checker import data_equivalence
from towns import write_town

import courier_gym
from courier_gym.policies.registry import registered_agents
from courier_gym.scenarios.day import QUARTERS
from courier_gym.scenarios.sampling import DaySampler

CUTS = (612, 659, 700)
BUILT_IN = [
    (view, spec.name)
    for spec in registered_agents()
    for view in (DISPATCH, REPOSITION, FLEET)
    if view in spec.env_ids
]


def random_orders(seed, first, count, reach):
    rng = np.random.default_rng(seed)
    return [
        (
            f"o{seed}-{row}",
            *rng.integers(-reach, reach, 2),
            placed,
            f"r{rng.integers(8)}",
            placed + rng.integers(20),
        )
        for row, placed in enumerate(rng.integers(first, 730, count))
    ]


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    """A Grubhub day, and for each cut one whose later orders are more, further off, and listed first."""
    rng = np.random.default_rng(0)
    fixed = {
        "restaurants": [(f"r{row}", *rng.integers(-1500, 1500, 2)) for row in range(8)],
        "couriers": [
            (f"c{row}", *rng.integers(-1500, 1500, 2), 580 + 4 * row, 700 + 6 * row) for row in range(20)
        ],
        "terms": (300, 4, 4, 40, 90, 10, 15),
    }
    orders = random_orders(1, 600, 60, 2000)
    days = {
        cut: random_orders(cut, cut + 1, 90, 9000) + [order for order in orders if order[3] <= cut]
        for cut in CUTS
    }
    return {
        cut: courier_gym.load_scenario(write_town(tmp_path_factory.mktemp("day") / "town", day, **fixed))
        for cut, day in {None: orders, **days}.items()
    }


@functools.cache
def preset_days():
    """The same for a preset, with its fitted forecast and segments. The later weather changes too."""
    city = courier_gym.load_scenario("tiny")
    day, other = (DaySampler(city, "train").sample(key, 0) for key in (1, 2))
    cut = 1100
    orders = np.concatenate(
        [day.orders[day.orders["placed"] <= cut], other.orders[other.orders["placed"] > cut]]
    )
    rain = np.where(np.arange(24) * 60 > cut, 1.0, day.rain)
    changed = dataclasses.replace(day, orders=orders, forecast=forecast_of(city, orders), rain=rain)
    return cut, [dataclasses.replace(city, demand=None, days=(one,)) for one in (day, changed)]


def forecast_of(city, orders):
    counts = np.zeros((QUARTERS, city.map.zone_count))
    np.add.at(counts, (orders["placed"] // 15, city.map.restaurant_zones[orders["restaurant"]]), 1)
    return city.demand_model.through_day(counts)


def assert_alike_until(cut, games):
    turns = [list(game.turns()) for game in games]
    before = [list(itertools.takewhile(lambda turn: turn.minute <= cut, own)) for own in turns]
    assert before[0]
    assert data_equivalence(*before, exact=True)
    assert games[0].env.metrics()["cost"] != games[1].env.metrics()["cost"]


@functools.cache
def playable(view, name):
    """A learner without shipped weights trains for a moment."""
    try:
        courier_gym.make_agent(name, gym.make(view, scenario="tiny"))
    except courier_gym.NotAvailableError:
        return courier_gym.train(name, view, scenario="tiny", steps=64)
    return name


@pytest.mark.parametrize(("view", "name"), [*BUILT_IN, (COURIERS, "random")])
def test_later_orders_change_no_observation_reward_info_or_decision(instances, switches, view, name):
    agent = name if view == COURIERS else playable(view, name)
    for cut in CUTS:
        assert_alike_until(
            cut, [Game(view, agent, scenario=instances[key], **switches) for key in (None, cut)]
        )
    cut, cities = preset_days()
    assert_alike_until(cut, [Game(view, agent, scenario=city, **switches) for city in cities])


@pytest.mark.parametrize("view", VIEWS)
def test_later_orders_change_no_space_picture_table_or_measure(instances, view):
    def seen(key):
        game = Game(view, scenario=instances[key], render_mode="rgb_array", late_kitchens=True).until(640)
        env = game.env
        assert game.minute <= 659
        spaces = (env.state_space, env.state()) if view == COURIERS else env.observation_space
        tables = [table.to_csv() for table in (env.orders_table(), env.couriers_table(), env.moves_table())]
        return spaces, env.render(), env.core.render(0, "ansi"), env.snapshot(), tables, env.metrics()

    assert data_equivalence(seen(None), seen(659), exact=True)


def test_a_generated_forecast_reads_only_earlier_orders():
    city = courier_gym.load_scenario("dinner-rush")
    day = DaySampler(city, "train").sample(1, 0)
    earlier = forecast_of(city, day.orders[day.orders["placed"] < 15 * 70])
    assert (earlier[:71] == day.forecast[:71]).all()
    assert (earlier[71] != day.forecast[71]).any()
