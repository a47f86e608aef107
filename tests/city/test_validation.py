import dataclasses

import numpy as np
import pytest

import courier_gym

TINY = courier_gym.load_scenario("tiny")


def with_map(**changes):
    return dataclasses.replace(TINY, map=dataclasses.replace(TINY.map, **changes))


def cost(city):
    return courier_gym.evaluate("CourierDispatch-v0", ["greedy"], scenario=city, episodes=1)[
        "greedy"
    ].mean_return


def test_the_memory_order_of_a_map_changes_nothing():
    assert cost(TINY) == cost(with_map(restaurants=np.asfortranarray(TINY.map.restaurants)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hubs": TINY.map.hubs + 100}, "a hub must be from 0 to 9"),
        ({"restaurant_zones": TINY.map.restaurant_zones - 1}, "a restaurant's zone"),
        ({"restaurants": TINY.map.restaurants * np.nan}, "a restaurant's position"),
        ({"hubs": TINY.map.hubs[:2]}, "the demand profile must have the shape"),
    ],
)
def test_a_city_that_would_mislead_the_kernels_is_refused(changes, cause):
    with pytest.raises(courier_gym.CourierGymError, match=cause):
        courier_gym.make_env("CourierDispatch-v0", scenario=with_map(**changes))
