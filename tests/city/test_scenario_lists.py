"""A vector env over a list of cities plays each episode as the single env of its city and seed does."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from city_views import DISPATCH, FLEET, REPOSITION
from towns import EVERYTHING_ON, awkward_town

import courier_gym
from courier_gym import CourierGymError, couriers_v0
from courier_gym.scenarios.city import changed_city

COUNT, SEED, EPISODES = 3, 5, 3
each_view = pytest.mark.parametrize("view", [DISPATCH, REPOSITION])


@pytest.fixture(scope="module")
def cities():
    """3, 4 and 24 zones; straight lines and two tables; logged and generated days; rules of every kind."""

    def changed(city, **settings):
        return changed_city(city, settings, ())

    return [
        changed(awkward_town(1, streets=True)["scenario"], stacking=True, **EVERYTHING_ON),
        changed(courier_gym.load_scenario("tiny"), fleet_scale=0.4),
        changed(courier_gym.load_scenario("river"), demand_scale=0.05, fleet_scale=0.03, pickup_minutes=7),
        awkward_town(2)["scenario"],
    ]


def choose(mask):
    """The last valid action."""
    return np.flatnonzero(mask)[-1]


def episodes_of(view, cities, index):
    """Each observation, reward and end that sub-env `index` should see. A reset has no reward."""
    for episode in itertools.count():
        env = gym.make(view, scenario=cities[(SEED + index + episode * COUNT) % len(cities)]).unwrapped
        obs, info = env.reset(seed=SEED + index)
        for _ in range(episode):
            obs, info = env.reset()
        reward, is_over = 0.0, False
        while not is_over:
            yield obs.tolist(), reward, False
            obs, reward, is_over, _, info = env.step(choose(info["action_mask"]))
        yield obs.tolist(), reward, True


@each_view
def test_each_sub_env_plays_as_the_single_env_of_its_city(view, cities):
    envs, ends = gym.make_vec(view, COUNT, scenario=cities), np.zeros(COUNT)
    singles = [episodes_of(view, cities, index) for index in range(COUNT)]
    (obs, infos), rewards, over = envs.reset(seed=SEED), np.zeros(COUNT), np.zeros(COUNT, bool)
    while ends.min() < EPISODES:
        assert list(zip(obs.tolist(), rewards, over, strict=True)) == list(map(next, singles))
        ends += over
        obs, rewards, over, _, infos = envs.step(list(map(choose, infos["action_mask"])))


@pytest.mark.torch
@each_view
def test_so_does_each_sub_env_for_sb3(view, cities):
    envs, ends = courier_gym.make_sb3_vec(view, COUNT, scenario=cities), np.zeros(COUNT)
    singles = [episodes_of(view, cities, index) for index in range(COUNT)]
    envs.seed(SEED)
    assert envs.reset().tolist() == [next(single)[0] for single in singles]
    while ends.min() < EPISODES:
        obs, rewards, over, infos = envs.step(np.array(list(map(choose, envs.env_method("action_masks")))))
        for index, single in enumerate(singles):
            last = infos[index]["terminal_observation"] if over[index] else obs[index]
            expected, reward, is_over = next(single)
            assert (last.tolist(), rewards[index], over[index]) == (expected, np.float32(reward), is_over)
            assert not is_over or obs[index].tolist() == next(single)[0]
        ends += over


def test_a_keyword_applies_to_every_city_and_no_citys_own_attributes_are_offered(cities):
    envs = gym.make_vec(DISPATCH, 2, scenario=cities, dropoff_minutes=9)
    (parameters, _), single = envs.call("parameters"), gym.make_vec(DISPATCH, 2, scenario=cities[:1])
    assert parameters["dropoff_minutes"] == 9
    assert "pickup_minutes" not in parameters
    assert single.get_attr("map")[0] is cities[0].map
    with pytest.raises(AttributeError):
        envs.get_attr("map")


def test_a_view_whose_spaces_depend_on_the_city_refuses_a_list(cities):
    with pytest.raises(CourierGymError, match="one scenario, not a list"):
        gym.make(FLEET, scenario=cities)
    with pytest.raises(CourierGymError, match="one scenario, not a list"):
        couriers_v0.parallel_env(scenario=cities)


@each_view
def test_an_empty_list_is_refused(view):
    with pytest.raises(CourierGymError, match="list of scenarios is empty"):
        gym.make_vec(view, 2, scenario=[])
