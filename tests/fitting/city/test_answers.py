"""A fitted city's answers are about the user's own promise, kitchens, shifts and customers."""

import dataclasses
import html
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import courier_gym
from courier_gym import CourierGymError
from courier_gym.cli.main import main
from courier_gym.scenarios.city import caveats, changed_city, whose_promise

FILES = Path(__file__).parent / "files"


def bench(city, **settings):
    return courier_gym.evaluate(
        "CourierDispatch-v0", ["earliest-pickup"], against=None, scenario=city, episodes=2, **settings
    )


def on_time(city, **settings):
    return bench(city, **settings).results[0].metrics["promises_kept"]


def value(fitted, what):
    return next(found for found in fitted.values if found.what == what)


@pytest.fixture(scope="module")
def late_log():
    """Every order is promised in 30 minutes, and takes 38 or more."""
    return pd.read_csv(FILES / "all-late.csv", parse_dates=["placed_at", "promised_at", "delivered_at"])


@pytest.fixture(scope="module")
def late(late_log):
    return courier_gym.fit(late_log)


def test_the_logs_promise_counts_and_our_models_is_a_what_if(late, tmp_path):
    late.city.save(tmp_path)
    assert on_time(tmp_path) == 0
    assert on_time(tmp_path, replay=False) < 0.02
    assert on_time(tmp_path, model_promise=True) > 0.8
    assert on_time(tmp_path, model_promise=True, replay=False) > 0.8
    assert whose_promise(late.city).startswith("the log's own promise (as logged, 0.0% of")
    ours = changed_city(late.city, {"model_promise": True})
    assert whose_promise(ours).startswith("our model's promise")
    assert on_time(ours, model_promise=False) == 0
    assert whose_promise(changed_city(late.city, {"target_minutes": 50})) == "within 50 minutes"


def test_a_given_promise_replaces_the_logs(late_log, tmp_path):
    assert main(["fit", str(FILES / "all-late.csv"), "--promise", "45", "--out", str(tmp_path)]) == 0
    city = courier_gym.load_scenario(tmp_path)
    assert {promise for day in city.days for promise in day.orders["promise"]} == {45}
    held_out = late_log.sort_values("placed_at")[-80:]
    kept = (held_out["delivered_at"] - held_out["placed_at"] <= pd.Timedelta(45, "min")).mean()
    assert city.fit.logged_on_time == pytest.approx(kept)
    assert on_time(city) == pytest.approx(kept, abs=0.15)
    with pytest.raises(CourierGymError, match="promise must be a number from 1 to 600"):
        courier_gym.fit(late_log, promise=0)


def test_new_orders_and_empty_cells_are_promised_as_the_log_would(late_log):
    log = late_log.sort_values("placed_at", kind="stable").drop(columns="promised_at")
    east, north = (log[f"dropoff_{axis}"] - log[f"restaurant_{axis}"] for axis in ("lon", "lat"))
    promises = 20 + 5 * 111.2 * np.hypot(east * np.cos(np.radians(10)), north)  # 5 minutes a km
    city = courier_gym.fit(log.assign(estimate=promises.mask(np.arange(400) % 7 == 0))).city
    replayed, generated, future = (
        gym.make("CourierDispatch-v0", scenario=city, replay=replay).unwrapped
        for replay in (True, False, True)
    )
    replayed.reset(seed=0)
    generated.reset(seed=0)
    future.reset(seed=1, options={"snapshot": replayed.snapshot()})
    for env in (replayed, generated, future):
        while not env.step(1)[2]:
            pass
        orders = env.orders_table()
        assert len(orders) > 15
        assert orders["promise"].to_numpy() == pytest.approx(20 + 5 * orders["distance_km"], abs=0.2)


def test_our_model_promises_only_where_the_user_does_not(late_log):
    city = courier_gym.fit(late_log.drop(columns="promised_at")).city
    assert whose_promise(city).startswith("our model's promise")
    assert on_time(city) > 0.8
    assert "fit again" in whose_promise(dataclasses.replace(city, fit=None))
    with pytest.raises(CourierGymError, match="model_promise needs a city that was fitted with both"):
        on_time(city, model_promise=True)


def test_bench_says_whose_promise_counts_and_that_the_fit_failed(late_log, late, tmp_path):
    assert not any("match" in line for line in caveats(late.city))
    slower = pd.to_timedelta(20 * (late_log["placed_at"] > "2024-03-09"), "min")
    city = courier_gym.fit(late_log.assign(delivered_at=late_log["delivered_at"] + slower)).city
    evaluation = bench(city)
    courier_gym.write_report(evaluation, tmp_path / "bench.html")
    page = html.unescape((tmp_path / "bench.html").read_text())
    for text in (str(evaluation), json.dumps(evaluation.to_dict()), page):
        assert "does not match the log on 2 held-out days: mean delivery time" in text
        assert "the log's own promise (as logged, 0.0%" in text


def test_food_is_ready_by_its_pickup():
    log = pd.read_csv(FILES / "pickups-only.csv")
    fitted = courier_gym.fit(log.assign(pickup_time=log["pickup_time"].mask(np.arange(400) % 10 == 0)))
    orders = np.concatenate([day.orders for day in fitted.city.days])
    assert (orders["ready"] + orders["lateness"] - orders["placed"]).max() == 5
    assert fitted.city.demand.typical_orders["prep"].max() == 5
    assert float(value(fitted, "preparation").value.split()[0]) <= 5


@pytest.mark.parametrize(
    ("patience", "unlogged"), [(5, []), (30, []), (30, ["picked_up"]), (30, ["estimate"])]
)
def test_patience_is_recovered(patience, unlogged):
    orders, shifts = courier_gym.simulate_log("shortage", 6, seed=4, patience_minutes=patience)
    fitted = courier_gym.fit(orders.drop(columns=unlogged), couriers=shifts)
    assert value(fitted, "patience").source == "estimated"
    assert fitted.city.rules.patience_minutes == pytest.approx(patience, rel=0.3)


def test_cancellations_without_waiting_tell_nothing_of_patience(late_log):
    fitted = courier_gym.fit(late_log.assign(cancelled=np.arange(400) % 20 == 0), promise=60)
    assert (value(fitted, "patience").source, fitted.city.rules.patience_minutes) == ("assumed", 30)
    assert "undelivered" in fitted.validation.misses


def test_a_night_shift_counts_once_and_a_busy_night_is_questioned(late):
    log, shifts = FILES / "utc-evenings.csv", FILES / "utc-evenings-shifts.csv"
    as_written = courier_gym.fit(log, couriers=shifts)
    local = courier_gym.fit(log, couriers=shifts, utc=True, timezone="America/Los_Angeles")
    assert [value(fitted, "fleet").value for fitted in (as_written, local)] == ["3 shifts a day"] * 2
    assert [fitted.city.fit.rows_per_shift for fitted in (as_written, local)] == [2, 1]
    assert ["Are the times UTC?" in str(fitted) for fitted in (as_written, local, late)] == [
        True,
        False,
        False,
    ]
    assert "near UTC-8" in as_written.as_json()["notes"][-1]


@pytest.mark.parametrize("replay", [True, False])
def test_a_fleet_gives_one_answer_however_it_is_named(late_log, late, replay, tmp_path):
    late.city.save(tmp_path)
    fewest = late.city.fleet_range[0]
    ranged = bench(tmp_path, replay=replay, sweep={"fleet_scale": [1, 0.8]}).results
    row = next(row for row in ranged if row.settings == {"fleet_scale": 1, "fleet": fewest})
    assert row.metrics == bench(tmp_path, replay=replay, fleet=fewest).results[0].metrics
    for fleet in (fewest, 15, 40):  # one that was tried, one between two that were, and one beyond them
        given = courier_gym.fit(late_log, fleet=fleet).city
        ours = bench(tmp_path, replay=replay, fleet=fleet).results[0]
        assert ours.metrics == bench(given, replay=replay).results[0].metrics
    assert "outside the range" in caveats(changed_city(late.city, {"fleet": 40}))[-1]


def test_no_pay_is_shown_until_it_is_given(late, tmp_path):
    for settings in ({}, {"pay_per_order": 7}):
        evaluation = bench(late.city, **settings)
        metrics = evaluation.results[0].metrics
        assert metrics["pay"] == settings.get("pay_per_order", 0) * metrics["orders"]
        courier_gym.write_report(evaluation, tmp_path / "bench.html")
        assert ("pay a day" in (tmp_path / "bench.html").read_text()) == bool(settings)
