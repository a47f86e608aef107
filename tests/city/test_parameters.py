"""Each switch and what-if has its effect: exactly in the three-order town, and in the mean on a preset."""

import dataclasses

import numpy as np
import pytest
from city_views import DISPATCH, FLEET, REPOSITION, Game
from towns import SWITCHES, write_town

import courier_gym
from courier_gym import CourierGymError

ALL_OFF = dict.fromkeys(SWITCHES, False)
C2_STAYS_EAST = {"pickup_limit": True, "max_pickup_km": 1.5}
NEEDS_SWITCH = {
    "travel_noise": "traffic",
    "rain_slowdown": "traffic",
    "late_share": "late_kitchens",
    "late_minutes": "late_kitchens",
    "patience_minutes": "cancellations",
    "decline_share": "declines",
    "decline_per_km": "declines",
    "break_after_minutes": "breaks",
    "break_minutes": "breaks",
    "max_pickup_km": "pickup_limit",
}


def day(scenario="dinner-rush", seed=0, **settings):
    return Game(DISPATCH, "earliest-pickup", seed, scenario=scenario, **settings).finish().env


@pytest.mark.parametrize(
    ("settings", "dropoffs"),
    [
        ({}, [626, 635, 634]),
        # Halves of 3 and 2: c1 leaves at 614 as before, and c2 collects at 620 + 3.
        ({"pickup_minutes": 5}, [626, 635, 635]),
        ({"dropoff_minutes": 0}, [624, 629, 632]),
        ({"speed_scale": 2, **C2_STAYS_EAST}, [621, 628, 623]),
        ({"extra_prep_minutes": 20, **C2_STAYS_EAST}, [646, 655, 638]),
        # o2 goes to c2, which is there at 627; o3 then waits for c1, which is free at 626 and 23 minutes off.
        ({"capacity": 1}, [624, 648, 663]),
        # In a downpour every trip takes twice as long, but only under traffic.
        ({"rain": 1, "rain_slowdown": 1, "traffic": False}, [626, 635, 634]),
        ({"rain": 1, "rain_slowdown": 1, "traffic": True, "travel_noise": 0}, [636, 650, 657]),
        (C2_STAYS_EAST, [626, 635, 634]),
        ({"pickup_limit": True, "max_pickup_km": 1.4}, [626, 635, np.nan]),
        ({"declines": True, "decline_share": 1}, [np.nan] * 3),
    ],
)
def test_drop_offs_in_the_town(town, settings, dropoffs):
    np.testing.assert_array_equal(day(town, **settings).orders_table()["dropoff"], dropoffs)


def test_a_break_waits_for_the_end_of_a_job_and_delays_the_next(tmp_path):
    # The first order is done at 626, and the second needs 10 minutes back, 4 of service, 10 out and 2.
    orders = [("o1", 0, 1000, 600, "r1", 610), ("o2", 0, 1000, 620, "r1", 620)]
    folder = write_town(tmp_path, orders, [("c1", 0, 0, 600, 720)])
    rested = day(folder, breaks=True, break_after_minutes=10, break_minutes=15)
    assert day(folder).orders_table()["dropoff"].tolist() == [624, 652]
    assert rested.orders_table()["dropoff"].tolist() == [624, 652 + 15]


def test_the_weights_of_the_cost_and_the_pay(town):
    settings = {"broken_promise_cost": 7, "lost_order_cost": 11, "empty_km_cost": 2, "target_minutes": 35}
    metrics = day(
        town, pickup_limit=True, max_pickup_km=1, pay_per_order=20, pay_per_hour=6, **settings
    ).metrics()
    assert metrics["cost"] == pytest.approx(2 + 4 + 120 + 7 + 11 + 2 * 0.3)
    assert metrics["pay"] == 2 * 20 + 6
    assert metrics["earnings_gini"] == pytest.approx((20 - 6) / (2 * (20 + 6)))


@pytest.mark.parametrize(("name", "switch"), NEEDS_SWITCH.items())
def test_a_number_counts_only_while_its_switch_is_on(name, switch):
    def cost(is_on, **changed):
        return day(rain=0.5, fleet_scale=0.7, **ALL_OFF | {switch: is_on}, **changed).metrics()["cost"]

    halved = {name: getattr(courier_gym.load_scenario("dinner-rush").rules, name) / 2}
    assert cost(False) == cost(False, **halved) != cost(True) != cost(True, **halved)


@pytest.mark.parametrize(("name", "switch"), NEEDS_SWITCH.items())
def test_a_number_whose_switch_the_scenario_has_off_is_refused(name, switch, town):
    halved = getattr(courier_gym.load_scenario(town).rules, name) / 2
    with pytest.raises(CourierGymError, match=f"{name} needs {switch}=true"):
        Game(DISPATCH, scenario=town, **{name: halved})


def test_arguments_that_nothing_would_read_are_refused():
    with pytest.raises(CourierGymError, match="CourierAllocation-v0 alone"):
        Game(DISPATCH, scenario="tiny", step_minutes=5)
    with pytest.raises(CourierGymError, match="set replay=false"):
        Game(DISPATCH, scenario="tiny", replay=True, day_spread=0.5)


def test_kitchens_are_late_as_often_and_as_long_as_set():
    orders = day(**ALL_OFF | {"late_kitchens": True}, late_share=0.3, late_minutes=20).orders_table()
    delays = orders["ready"] - orders["quoted_ready"]
    assert (delays > 0).mean() == pytest.approx(0.3, abs=0.05)
    assert delays[delays > 0].mean() == pytest.approx(20, rel=0.2)


def test_customers_cancel_after_the_promise_with_the_patience_of_their_segment():
    game = Game(FLEET, "constant", scenario="dinner-rush", patience_minutes=10)
    ended = {}
    for turn in game.turns():
        ended |= dict.fromkeys(turn.obs["orders"][:, 0].astype(int).tolist(), turn.minute + 1)
    orders = game.env.orders_table().query("outcome == 'cancelled' and placed < 1300")
    waits = orders["order"].map(ended) - orders["placed"] - orders["promise"]
    assert waits.min() > 0
    assert waits.groupby(orders["segment"]).mean().tolist() == pytest.approx([10.5, 7.5], rel=0.15)


def test_couriers_decline_as_often_as_set():
    metrics = day(**ALL_OFF | {"declines": True}, decline_share=0.2, decline_per_km=0).metrics()
    assert metrics["declines"] / (metrics["declines"] + metrics["delivered"]) == pytest.approx(0.2, abs=0.04)


def test_travel_noise_has_the_spread_that_was_set():
    env = day(travel_noise=0.3, rain=0, capacity=1, speed_scale=0.5, fleet_scale=3)
    trips, orders = env.moves_table().query("purpose == 'deliver'"), env.orders_table()
    orders = orders.loc[trips["destination"]]
    usual = 1000 * orders["distance_km"] / env.core.simulation.days[0].shifts["speed"][0]
    usual *= env.map.slowdown_by_hour[orders["placed"] // 60]
    ratios = ((trips["arrived"] - trips["departed"] - 0.5) / usual.to_numpy())[usual.to_numpy() > 8]
    assert (ratios.mean(), np.log(ratios).std()) == pytest.approx((1, 0.3), abs=0.04)


@pytest.mark.parametrize("is_logged", [False, True])
@pytest.mark.parametrize("scale", [0.5, 2.5])
def test_demand_and_fleet_scale(is_logged, scale):
    usual = day()
    city = usual.core.city
    city = dataclasses.replace(city, days=(usual.core.simulation.days[0],)) if is_logged else city
    scaled = day(city, replay=is_logged, demand_scale=scale, fleet=100, fleet_scale=scale)
    assert scaled.metrics()["orders"] == pytest.approx(scale * usual.metrics()["orders"], rel=0.12)
    assert len(scaled.couriers_table()) == 100 * scale
    forecasts = [env.core.simulation.days[0].forecast.sum() for env in (scaled, usual)]
    assert forecasts[0] == pytest.approx(scale * forecasts[1], rel=0.12)


def test_the_spreads_and_the_rain_of_generated_days():
    def days(**settings):
        calm = {"day_spread": 0, "zone_spread": 0, "rain_chance": 0, "demand_scale": 4}
        sampler = Game(DISPATCH, **calm | settings).env.core.samplers[0]
        return [sampler.sample(key, 0) for key in range(40)]

    def log_orders(**settings):
        return np.log([len(one.orders) for one in days(**settings)])

    assert log_orders().std() < 0.025 < 0.06 < log_orders(zone_spread=0.5).std()
    assert log_orders(day_spread=0.3).std() == pytest.approx(0.3, abs=0.08)
    assert np.exp(log_orders(rain=1, rain_demand=0.5) - log_orders()).mean() == pytest.approx(1.5, abs=0.02)
    assert np.mean([one.rain.any() for one in days(rain_chance=0.5)]) == pytest.approx(0.5, abs=0.2)


def test_consecutive_seeds_replay_each_day_of_their_split_once():
    env = day("tiny")
    days = tuple(
        dataclasses.replace(env.core.samplers[0].sample(key, 0), name=f"day {key}") for key in range(5)
    )
    city = dataclasses.replace(env.core.city, days=days, test_days=2)

    def names(split, count):
        played = (day(city, seed, replay=True, split=split) for seed in range(count))
        return [env.core.simulation.days[0].name for env in played]

    assert names("train", 4) == ["day 0", "day 1", "day 2", "day 0"]
    assert names("test", 2) == ["day 3", "day 4"]


def test_a_courier_who_stays_is_asked_again_after_stay_minutes(town):
    game = Game(REPOSITION, "stay", scenario=town, stay_minutes=2)
    assert [turn.minute for turn in game.turns() if game.env.decision()[0] == 1][:4] == [600, 602, 604, 636]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trafic": True}, "Did you mean 'traffic'"),
        ({"late_share": 2}, "the nearest valid value is 1"),
        ({"breaks": "yes"}, "must be true or false"),
        ({"candidates": 0}, "candidates must be a whole number"),
        ({"scenario": "diner-rush"}, "Did you mean 'dinner-rush'"),
        ({"scenario": "two-zones"}, "only CourierAllocation-v0"),
        ({"replay": True}, "no logged days"),
        ({"scenario": "metropolis", "demand_scale": 20}, "too large"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(settings, message):
    with pytest.raises(CourierGymError, match=message):
        Game(DISPATCH, **settings)
