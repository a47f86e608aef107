"""Stacking, quoted ready times and streets, on logs whose truth is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import courier_gym
from courier_gym.cli.main import main

METRES_A_DEGREE = 111_195  # in both directions, near the equator


def log_of(minutes, restaurants, doors, **columns):
    """Orders placed so many minutes after a Monday's midnight, with positions in metres."""
    positions = 1 + np.column_stack([restaurants, doors]).T / METRES_A_DEGREE
    names = ("restaurant_lon", "restaurant_lat", "dropoff_lon", "dropoff_lat")
    placed = pd.Timestamp("2024-03-04") + pd.to_timedelta(minutes, "min")
    return pd.DataFrame({"placed": placed, **dict(zip(names, positions, strict=True)), **columns})


def value(fitted, what):
    return next(found for found in fitted.values if found.what == what)


def waves(stops_of_wave, count=240):
    """Waves at 250 metres a minute, with 3 minutes between events. Each stop is a restaurant's number."""
    rng, rows = np.random.default_rng(0), []
    for wave in range(count):
        placed = 1440 * (wave // 80) + 600 + 6 * (wave % 80)
        starts = np.array([[300.0 * stop, 0] for stop in stops_of_wave(wave)])
        doors = rng.uniform(-1200, 1200, starts.shape)
        path = np.concatenate([starts, doors[::-1]])  # last in, first out
        legs = np.linalg.norm(np.diff(path, axis=0), axis=1)
        times = 10 + np.append(0, np.cumsum(np.where(legs > 0, 3.5 + legs / 250, 0)))
        vehicle = "car" if wave % 2 else "bicycle"
        for start, door, pickup, delivery in zip(starts, doors, times, times[::-1], strict=False):
            rows.append((placed, start, door, pickup, delivery, f"c{wave % 16}", vehicle))
    placed, starts, doors, pickups, deliveries, couriers, vehicles = map(np.array, zip(*rows, strict=True))
    columns = {"picked_up": pickups, "delivered": deliveries, "courier": couriers, "vehicle": vehicles}
    return log_of(placed, starts, doors, ready=8.0, **columns)


def test_stacking_and_capacities_are_read_and_speed_comes_from_direct_trips():
    fitted = courier_gym.fit(waves(lambda wave: [0, 1, 2, 3] if wave % 2 else [0, 1]))
    assert fitted.city.rules.stacking
    assert value(fitted, "stacking").how.startswith("66.7%")  # all but the first of each wave: 4 in 6
    shifts = fitted.city.days[0].shifts
    assert shifts["capacity"].tolist() == [2, 4] * 8
    assert shifts["speed"] == pytest.approx(250, rel=0.01)
    assert fitted.city.rules.pickup_minutes == 3


def test_a_shift_without_a_vehicle_gets_its_couriers():
    shifts = pd.DataFrame(
        {"courier": ["c0", "c1", "new"], "start": "2024-03-04 09:00", "end": "2024-03-04 20:00"}
    )
    log = waves(lambda wave: [0, 1, 2, 3] if wave % 2 else [0, 1], 80)
    assert courier_gym.fit(log, couriers=shifts).city.days[0].shifts["capacity"].tolist() == [2, 4, 4]


@pytest.mark.parametrize(
    ("stops_of_wave", "capacity"),
    [
        (lambda wave: [wave % 3], 3),
        (lambda wave: [wave % 3] * 4, 4),  # bundles
        (lambda wave: [0, 0.05], 3),  # one restaurant, logged 15 metres apart
        (lambda wave: [0, 1] if wave % 30 == 0 else [0], 3),  # a stray share
    ],
)
def test_other_routes_are_not_stacking(stops_of_wave, capacity):
    fitted = courier_gym.fit(waves(stops_of_wave, 160))
    assert (fitted.city.rules.stacking, value(fitted, "stacking").source) == (False, "measured")
    assert set(fitted.city.days[0].shifts["capacity"]) == {capacity}


@pytest.fixture(scope="module")
def quoted():
    """Quotes of 10 to 20 minutes, which are missed by -4 to 9. The delivery follows the quote alone."""
    rng, count = np.random.default_rng(0), 400
    quotes, lateness = rng.integers(10, 21, count), rng.integers(-4, 10, count)
    minutes = 1440 * (np.arange(count) // 80) + 600 + 5 * (np.arange(count) % 80)
    times = {
        "quoted_prep": quotes,
        "ready": quotes + lateness,
        "delivered": 20 + 2 * quotes + rng.random(count),
    }
    return log_of(minutes, np.zeros((count, 2)), rng.uniform(-900, 900, (count, 2)), **times)


def replayed(city):
    return np.concatenate([day.orders for day in city.days])


def test_agents_and_promises_get_the_quote_and_the_rest_is_lateness(quoted):
    city = courier_gym.fit(quoted, fleet=12).city
    orders, typical = replayed(city), city.demand.typical_orders
    assert (orders["ready"] - orders["placed"]).tolist() == quoted["quoted_prep"].tolist()
    assert orders["lateness"].tolist() == (quoted["ready"] - quoted["quoted_prep"]).tolist()
    assert typical["prep"].tolist() == quoted["quoted_prep"][:320].tolist()
    assert typical["lateness"].tolist() == orders["lateness"][:320].tolist()
    assert not city.rules.late_kitchens
    assert orders["promise"][320:] == pytest.approx(
        20.9 + 2 * quoted["quoted_prep"][320:].to_numpy(), abs=0.4
    )


def test_an_empty_quote_does_not_give_the_ready_time_away(quoted):
    gaps = np.arange(400) % 5 == 0
    orders = replayed(
        courier_gym.fit(quoted.assign(quoted_prep=quoted["quoted_prep"].mask(gaps)), fleet=12).city
    )
    assert set((orders["ready"] - orders["placed"])[gaps]) == {15}
    assert (orders["ready"] + orders["lateness"] - orders["placed"]).tolist() == quoted["ready"].tolist()


def test_check_does_not_compare_quotes_with_ready_times(quoted, tmp_path):
    courier_gym.fit(quoted, fleet=12, out=tmp_path)
    signals = [change.signal for change in courier_gym.check(tmp_path, quoted.drop(columns="ready")).changes]
    assert "delivery time" in signals
    assert "preparation time" not in signals


def test_with_quotes_alone_food_is_ready_by_its_pickup(quoted):
    orders = replayed(courier_gym.fit(quoted.rename(columns={"ready": "picked_up"}), fleet=12).city)
    assert orders["lateness"].tolist() == (quoted["ready"] - quoted["quoted_prep"]).clip(upper=0).tolist()


def test_waybills_fit_with_only_a_time_zone_and_their_couriers_decline(tmp_path, capsys):
    waybills = Path(__file__).parents[2] / "logs" / "files" / "waybills.csv"
    assert main(["fit", str(waybills), "--timezone", "Asia/Shanghai", "--out", str(tmp_path), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["orders"], summary["days"], summary["declined_offers"]) == (240, 4, 30)
    rules = courier_gym.load_scenario(tmp_path).rules
    # Trips take 13 minutes whatever their length, of which riding explains under 3.
    assert rules.pickup_minutes in (9, 10)
    mean = next(row for row in summary["comparison"] if row["measure"].startswith("mean delivery time"))
    assert mean["simulated"] == pytest.approx(mean["logged"], rel=0.1)
    # The three fitted days have 180 orders and 20 declined offers.
    assert (rules.declines, rules.decline_share, rules.decline_per_km) == (True, 0.1, 0)
    assert courier_gym.check(tmp_path, waybills).orders == 240


@pytest.fixture(scope="module")
def riverside(tmp_path_factory):
    """Two streets, 400 m apart and 3 km long, with a road bridge at y = 0 and a cycle bridge at y = 3,000."""
    corners = [(0, 0), (0, 3000), (400, 3000), (400, 0), (3000, 0)]
    ways = {
        (1, 2): "residential",
        (2, 3): "cycleway",
        (3, 4): "residential",
        (4, 1): "residential",
        (4, 5): "residential",
    }
    lines = [
        f'<node id="{node}" lon="{1 + x / METRES_A_DEGREE:.7f}" lat="{1 + y / METRES_A_DEGREE:.7f}"/>'
        for node, (x, y) in enumerate(corners, 1)
    ] + [
        f'<way id="{way}"><nd ref="{start}"/><nd ref="{end}"/><tag k="highway" v="{kind}"/></way>'
        for way, ((start, end), kind) in enumerate(ways.items(), 1)
    ]
    path = tmp_path_factory.mktemp("streets") / "riverside.osm"
    path.write_text(f'<osm version="0.6">{"".join(lines)}</osm>')
    return path


def crossings(*, by_street):
    """Orders from one bank to the other. The last five are far from the streets: two inside their bounds."""
    rng, count = np.random.default_rng(0), 500
    start, end = 100 * rng.integers(1, 30, (2, count))
    by_car = np.arange(count) % 3 == 0
    metres = 400 + np.where(by_car, start + end, np.minimum(start + end, 6000 - start - end))
    doors = np.column_stack([np.full(count, 400), end])
    doors[-5:] = [[2000, 2000]] * 2 + [[400, 4500]] * 3
    travelled = metres if by_street else np.hypot(400, start - end)
    return log_of(
        1440 * (np.arange(count) // 100) + 600 + 5 * (np.arange(count) % 100),
        np.column_stack([np.zeros(count), start]),
        doors,
        picked_up=10.0,
        delivered=13.5 + travelled / np.where(by_car, 500, 250) + rng.normal(0, 0.2, count),
        courier=[f"c{row % 12}" for row in range(count)],
        vehicle=np.where(by_car, "Car", "E-bike"),
    ), metres


@pytest.fixture(scope="module")
def on_streets(riverside):
    return courier_gym.fit(crossings(by_street=True)[0], roads=riverside, out=riverside.parent / "city")


def test_each_vehicle_follows_its_own_streets(on_streets):
    city, metres = on_streets.city, crossings(by_street=True)[1]
    shifts = city.days[0].shifts
    assert [city.map.travel.vehicles[row] for row in shifts["vehicle"]] == ["car", "bicycle", "bicycle"] * 4
    assert shifts["speed"] == pytest.approx([500, 250, 250] * 4, rel=0.02)
    assert on_streets.forecasts.features["distance_km"][1:495:3] == pytest.approx(
        metres[1:495:3] / 1000, abs=0.01
    )
    assert "mean distance" not in on_streets.validation.misses


def test_orders_off_the_streets_are_counted_and_kept(on_streets):
    streets = on_streets.as_json()["streets"]
    assert (streets["orders_outside"], streets["orders_off_network"]) == (3, 2)
    assert "5 of 500 orders (1.0%) have an end off the streets" in str(on_streets)
    assert len(replayed(on_streets.city)) == 500


def test_the_distance_that_made_the_log_wins(on_streets, riverside):
    assert (on_streets.streets.test.better, on_streets.streets.test.orders) == ("streets", 95)
    assert (
        courier_gym.fit(crossings(by_street=False)[0], roads=riverside).streets.test.better
        == "straight lines"
    )


def test_check_and_the_report_use_the_streets(on_streets, riverside):
    checked = courier_gym.check(riverside.parent / "city", crossings(by_street=True)[0])
    distance = next(change for change in checked.changes if change.signal == "distance")
    assert distance.now == pytest.approx(on_streets.history.orders["distance_km"].mean(), rel=0.01)
    report = (riverside.parent / "city" / "report.html").read_text(encoding="utf-8")
    assert "© OpenStreetMap contributors" in report
    assert str(on_streets.streets.test) in report


def test_streets_without_outcomes_or_vehicles_claim_nothing(riverside, tmp_path, capsys):
    crossings(by_street=True)[0].iloc[:150, :5].to_csv(tmp_path / "log.csv", index=False)
    options = ["--roads", str(riverside), "--out", str(tmp_path / "city"), "--fleet", "9", "--json"]
    assert main(["fit", str(tmp_path / "log.csv"), *options]) == 0
    streets = json.loads(capsys.readouterr().out)["streets"]
    assert (streets["vehicles"], streets["assumed"], streets["test"]) == (["bicycle"], True, None)
