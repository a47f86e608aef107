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


def with_travel(**changes):
    whole = {"places": np.array([[0.0, 0], [900, 0]]), "table": np.ones((1, 2, 2))}
    return with_map(travel=courier_gym.Travel(**whole | changes))


def with_column(records, name, value):
    records = records.copy()
    records[name][-1] = value
    return records


LATE = with_column(TINY.demand.typical_orders, "lateness", 2**62)


@pytest.mark.parametrize(
    ("city", "cause"),
    [
        (with_travel(table=np.ones((1, 2, 3))), r"table must have the shape \(1, 2, 2\)"),
        (with_travel(vehicles=("car", "van")), r"table must have the shape \(2, 2, 2\)"),
        (with_travel(table=np.full((1, 2, 2), np.inf)), "a distance in the travel table"),
        (with_travel(table=np.full((1, 2, 2), np.nan)), "a distance in the travel table"),
        (with_travel(table=-np.ones((1, 2, 2))), "a distance in the travel table"),
        (with_travel(vehicles=tuple("abcdefghi")), "1 to 8 vehicles"),
        (with_travel(detour=np.nan), "detour"),
        (with_travel(reach=-1), "reach"),
        (
            dataclasses.replace(TINY, rosters=(with_column(TINY.rosters[0], "vehicle", 1),)),
            "a courier's vehicle",
        ),
        (dataclasses.replace(TINY, demand=dataclasses.replace(TINY.demand, typical_orders=LATE)), "lateness"),
        (
            dataclasses.replace(
                TINY, segments=courier_gym.Segments(of_zones=np.arange(4), weights=np.ones(2))
            ),
            "zone's",
        ),
    ],
)
def test_travel_vehicles_and_lateness_are_checked_too(city, cause):
    with pytest.raises(courier_gym.CourierGymError, match=cause):
        courier_gym.make_env("CourierDispatch-v0", scenario=city)
