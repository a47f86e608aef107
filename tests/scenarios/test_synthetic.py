"""Random cities, and the two presets that are shaped on stated figures."""

import numpy as np
import pytest

import courier_gym
from courier_gym.scenarios.day import positions_of
from courier_gym.scenarios.loading import PRESET_FOLDER, load_city


@pytest.fixture(scope="module")
def cities():
    return [load_city(courier_gym.random_city(seed)) for seed in range(16)]


def trips(city):
    orders = city.demand.typical_orders
    return city.map.restaurants[orders["restaurant"]], positions_of(orders)


def test_a_seed_gives_its_own_city_again(cities, tmp_path):
    for city, folder in ((cities[0], "first"), (courier_gym.random_city(0), "again"), (cities[1], "other")):
        city.save(tmp_path / folder)
    first, again, other = (np.load(tmp_path / name / "city.npz") for name in ("first", "again", "other"))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["0"], other["0"])


def test_random_cities_differ_widely(cities):
    orders = [city.demand.rates.sum() for city in cities]
    assert 150 <= min(orders) < max(orders) / 5 <= 600
    assert (
        {city.rules.stacking for city in cities} == {city.rules.traffic for city in cities} == {False, True}
    )
    assert {len(city.map.travel.vehicles) for city in cities} == {1, 2, 3}
    streets = [city.map.travel.streets for city in cities]
    assert {own and len(own.water) > 0 for own in streets} == {None, False, True}


def test_a_forecast_is_near_the_truth_and_is_not_it(cities):
    for city in cities:
        profile, rates = city.demand_model.profile, city.demand.rates
        assert profile.sum() == pytest.approx(rates.sum(), rel=0.12)
        assert not np.allclose(profile, rates, rtol=0.02)


def test_random_cities_are_neither_trivial_nor_hopeless(cities):
    for city in cities[:8]:
        row = courier_gym.evaluate("CourierFleet-v0", ["matching"], scenario=city, episodes=1)["matching"]
        assert 0.3 < row.metrics["avoidable_minutes"] < 20, city.name
        assert row.metrics["undelivered"] < 0.1, city.name


@pytest.mark.parametrize("seed", [-1, 0.5, "7", None])
def test_a_seed_is_a_whole_number(seed):
    with pytest.raises(courier_gym.CourierGymError, match="seed must be a whole number"):
        courier_gym.random_city(seed)


def test_downtown_has_the_shapes_of_dense_delivery():
    city = load_city("downtown")
    metres = city.map.travel.metres(*trips(city))
    assert np.quantile(metres, [0.5, 0.9]) == pytest.approx([1200, 2400], rel=0.03)
    assert np.quantile(city.demand.typical_orders["prep"], [0.1, 0.5, 0.9]).tolist() == [11, 18, 27]
    features = {"distance_km": metres / 1000, "prep_minutes": city.demand.typical_orders["prep"]}
    assert city.promise_model.promise(features).mean() == pytest.approx(37.8, abs=0.3)
    assert (city.rules.stacking, set(city.rosters[0]["capacity"])) == (True, {8})


def test_the_river_is_crossed_only_by_its_three_bridges():
    from matplotlib.path import Path

    city = load_city("river")
    travel, water = city.map.travel, Path(city.map.travel.streets.water)
    streets, (starts, ends) = travel.streets, trips(city)
    assert (water.contains_points(streets.lines().mean(axis=1)) == streets.doorless).all()
    assert streets.doorless.sum() == 3
    assert not water.contains_points(travel.places).any()
    assert (travel.places[travel.locate(ends)] == ends).all()
    there, back, straight = (
        travel.metres(starts, ends),
        travel.metres(ends, starts),
        np.hypot(*(starts - ends).T),
    )
    assert np.mean(there > 2 * straight) > 0.05
    assert np.mean(abs(there - back) > 100) > 0.2
    assert (PRESET_FOLDER / "river.npz").stat().st_size < 300_000
