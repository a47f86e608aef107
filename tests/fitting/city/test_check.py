import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import courier_gym
from courier_gym import CourierGymError
from courier_gym.cli.main import main
from courier_gym.operations.drift import CAUSES

FORMAT_1 = Path(__file__).parents[2] / "stored" / "format-1" / "town"


@pytest.fixture(scope="module")
def folder(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    orders = simulated[0].assign(temperature=np.random.default_rng(0).normal(15, 3, len(simulated[0])))
    courier_gym.fit(orders, couriers=simulated[1], out=folder)
    return folder


def newer(days=4, seed=100, **settings):
    orders, shifts = courier_gym.simulate_log(
        days=days, seed=seed, rain_chance=0.6, patience_minutes=5, **settings
    )
    return orders.assign(temperature=np.random.default_rng(seed).normal(15, 3, len(orders))), shifts


def check(folder, orders, shifts):
    return courier_gym.check(folder, orders, couriers=shifts)


def test_an_unchanged_city_is_quiet(folder):
    assert sum(bool(check(folder, *newer(2, seed)).drifted) for seed in range(100, 110)) <= 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"extra_prep_minutes": 5}, "preparation time"),
        ({"fleet_scale": 0.8}, "supply"),
        ({"demand_scale": 1.8}, "demand"),
    ],
)
def test_the_cause_is_named(folder, settings, cause):
    checked = check(folder, *newer(**settings))
    assert checked.verdict.startswith(f"Refit: {cause} went from")
    causes = set(checked.drifted) & set(CAUSES)
    assert causes == ({"supply", "active couriers"} if cause == "supply" else {cause})


def test_longer_trips_are_named(folder):
    orders, shifts = newer()
    orders["dropoff_lat"] += 0.5 * (orders["dropoff_lat"] - orders["restaurant_lat"])
    assert check(folder, orders, shifts).drifted[0] == "distance"


def test_an_export_that_starts_at_dinner_is_no_drop_in_demand(folder):
    orders, shifts = newer(1)
    checked = check(folder, orders[orders["placed"].dt.hour >= 19], shifts)
    assert checked.changes[0].now == pytest.approx(1, abs=0.3)
    assert not checked.drifted


def test_missing_and_stale_inputs_fall_back_and_are_counted(folder):
    orders, shifts = newer()
    missing = check(folder, orders.drop(columns="temperature"), shifts)
    assert missing.fallbacks == missing.lacking["temperature"] == len(orders)
    assert 0.8 < missing.scores["all"][0]["coverage"] < 0.97
    stale_rows = (orders["placed"] - orders["placed"][0]).dt.days >= 2
    assert check(folder, orders.assign(temperature=15.0), shifts).lacking["temperature"] == stale_rows.sum()


@pytest.mark.parametrize(("extra", "code"), [(0, 0), (5, 1)])
def test_the_exit_code_and_the_scores(folder, tmp_path, capsys, extra, code):
    orders, _ = newer(extra_prep_minutes=extra)
    orders.to_csv(tmp_path / "new.csv", index=False)
    assert main(["check", str(folder), str(tmp_path / "new.csv"), "--json"]) == code
    scores = json.loads(capsys.readouterr().out)["scores"]
    for key in ("zone", "hour", "weather"):
        assert sum(row["orders"] for row in scores[key]) == len(orders)
    assert main(["check", str(folder), str(tmp_path / "new.csv")]) == code
    printed = capsys.readouterr().out
    assert ("Refit: preparation time" if code else "No drift.") in printed
    assert "placed = placed" in printed


def test_a_preset_and_another_citys_orders_are_refused(folder):
    orders, _ = newer(1)
    with pytest.raises(CourierGymError, match="a folder that `fit` wrote"):
        courier_gym.check("dinner-rush", orders)
    with pytest.raises(CourierGymError, match="no orders are near"):
        courier_gym.check(
            folder, orders.assign(**{name: orders[name] + 3 for name in ("restaurant_lat", "dropoff_lat")})
        )


def test_another_citys_monitor_is_refused(folder, tmp_path):
    orders, _ = courier_gym.simulate_log("tiny", 3, seed=9)
    for name, fleet in (("few", 4), ("many", 9)):  # the same orders and the same map
        courier_gym.fit(orders, fleet=fleet, out=tmp_path / name)
    shutil.copytree(FORMAT_1, tmp_path / "old")
    for own in ("few", "old"):
        assert courier_gym.check(tmp_path / own, orders).orders == len(orders)
    for monitor, city in ((tmp_path / "many", "few"), (FORMAT_1, "many"), (folder, "old")):
        shutil.copy(monitor / "monitor.npz", tmp_path / city)
        with pytest.raises(CourierGymError, match=r"not written with the city\.npz beside it"):
            courier_gym.check(tmp_path / city, orders)
