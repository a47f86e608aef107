"""A city's demand model, segments and logged days reach the one-courier env."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import courier_gym
from courier_gym import City, CourierGymError, ZoneObservation
from courier_gym.fitting.one_courier import choose_one_courier
from courier_gym.models import DemandModel
from courier_gym.scenarios.city import TYPICAL_ORDER, CityMap, Demand, Segments
from courier_gym.scenarios.day import ORDER, SHIFT, Day
from courier_gym.scenarios.rules import OneCourier

ENV = "CourierAllocation-v0"


def profile(*by_zone):
    """So many orders a quarter-hour from 12:00 to 18:00."""
    return DemandModel(np.pad(np.tile(by_zone, (1, 24, 1)), ((0, 0), (48, 24), (0, 0))).astype(float))


def town(**changes):
    hubs = np.array([[0.0, 0], [2500, 0], [5000, 0]])
    city_map = CityMap(hubs, np.arange(3), np.arange(3))
    return dataclasses.replace(
        City("town", city_map, profile(4, 1, 1), one_courier=OneCourier(10, 0.1)), **changes
    )


def logged_day(zone, forecast):
    orders = np.zeros(36, ORDER)
    orders["placed"], orders["restaurant"] = np.arange(720, 1080, 10), zone
    return Day(orders, np.zeros(0, SHIFT), forecast)


def first_look(city, **settings):
    return ZoneObservation.of(gym.make(ENV, scenario=city, **settings).reset(seed=0)[0])


def optimal_choice(city, waiting):
    """From the middle zone, at the start of the day."""
    env = gym.make(ENV, scenario=city)
    obs, info = env.reset(seed=0)
    obs[:4] = [*waiting, 1]
    return courier_gym.make_agent("optimal", env).act(obs, info)


def test_the_city_is_scaled_by_the_step_and_the_share():
    scenario = gym.make(ENV, scenario=town(), step_minutes=5, demand_share=0.3).unwrapped.scenario
    assert (scenario.opens, scenario.steps) == (720, 72)
    assert scenario.chances[0, 0] == pytest.approx([0.4, 0.1, 0.1])  # 4 orders in 15 minutes, times 0.3 / 3
    assert scenario.travel[0].tolist() == [0, 2, 4]  # 10 and 20 minutes at 250 metres a minute


def test_the_forecast_changes_the_observation_and_the_optimal_policy():
    west, east = town(), town(demand_model=profile(1, 1, 4))
    assert first_look(west).forecast == pytest.approx([1.1, 0.3, 0.3], abs=0.05)
    assert first_look(east).forecast == pytest.approx([0.3, 0.3, 1.1], abs=0.05)
    assert [optimal_choice(city, [0, 0, 0]) for city in (west, east)] == [0, 2]


def test_the_segments_change_the_observation_and_the_optimal_policy():
    west, east = (
        town(
            demand_model=profile(2, 2, 2),
            segments=Segments(("calm", "hurried"), np.array([1, 4]), np.array(zones)),
        )
        for zones in ([1, 0, 0], [0, 0, 1])
    )
    assert [first_look(city).segments.tolist() for city in (west, east)] == [[1, 0, 0], [0, 0, 1]]
    assert [optimal_choice(city, [1, 0, 1]) for city in (west, east)] == [0, 2]


def test_replay_keeps_the_last_days_for_the_test_split():
    city = town(days=tuple(logged_day(zone, np.zeros((96, 3))) for zone in range(3)), test_days=1)

    def busy_zone(split, seed):
        env = gym.make(ENV, scenario=city, replay=True, demand_share=1, split=split)
        assert env.unwrapped.scenario is None  # no agent may read the logged days
        env.reset(seed=seed)
        return env.step(0)[0][:3].argmax()

    assert [busy_zone("train", seed) for seed in range(4)] == [0, 1, 0, 1]
    assert [busy_zone("test", seed) for seed in range(2)] == [2, 2]


def test_a_city_without_a_profile_generates_days_from_its_demand():
    demand = Demand(profile(4, 1, 1).profile, np.zeros(0, TYPICAL_ORDER))
    city = town(demand_model=DemandModel.without_history(3), demand=demand)
    assert first_look(city).forecast == pytest.approx(first_look(town()).forecast)


def test_a_replayed_forecast_does_not_look_at_later_quarters():
    steady, rising = np.full((96, 3), 3.0), np.full((96, 3), 3.0)
    rising[49:] = 9
    looks = [first_look(town(days=(logged_day(0, forecast),)), replay=True) for forecast in (steady, rising)]
    assert looks[0].forecast == pytest.approx([0.8] * 3, abs=0.05) == looks[1].forecast


def test_settings_that_the_env_would_not_read_are_refused():
    with pytest.raises(CourierGymError, match="unknown argument 'fleet_scale'"):
        gym.make(ENV, scenario=town(), fleet_scale=2)
    with pytest.raises(CourierGymError, match="no logged days"):
        gym.make(ENV, scenario=town(), replay=True)


@pytest.mark.parametrize("size", [1, 1000])
def test_the_chosen_scale_lets_the_rule_serve_most_orders_and_beat_random(size):
    city = town(demand_model=profile(4 * size, size, 2 * size))
    city = dataclasses.replace(city, one_courier=choose_one_courier(city).one_courier)
    results = courier_gym.evaluate(
        ENV, ["worth-the-trip", "random"], scenario=city, episodes=60, against="random"
    )
    assert 0.7 < results["worth-the-trip"].metrics["served_share"] < 0.9
    assert results["worth-the-trip"].difference.ci95[0] > 0
