import dataclasses

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import courier_gym
from courier_gym import CourierGymError

OUTCOMES = ["ready", "picked_up", "delivered", "cancelled", "courier", "estimate"]


def play(city, split="test", seed=0, **settings):
    """A day under the earliest-pickup rule: the env, and the return."""
    env = gym.make("CourierDispatch-v0", scenario=city, split=split, **settings)
    agent = courier_gym.make_agent("earliest-pickup", env)
    (obs, info), total, over = env.reset(seed=seed), 0.0, False
    while not over:
        obs, reward, over, _, info = env.step(agent.act(obs, info))
        total += reward
    return env.unwrapped, total


def sources(fitted):
    return {estimate.what: estimate.source for estimate in fitted.values}


@pytest.fixture(scope="module")
def fitted(simulated):
    return courier_gym.fit(simulated[0], couriers=simulated[1])


@pytest.fixture(scope="module")
def helsinki(data):
    return courier_gym.fit(data / "wolt" / "orders_autumn_2020.csv")


def test_a_simulated_citys_values_are_recovered(fitted):
    truth, city = courier_gym.load_scenario("dinner-rush"), fitted.city
    assert city.rosters[0]["speed"] == pytest.approx(truth.rosters[0]["speed"], rel=0.07)
    assert city.rules.pickup_minutes == truth.rules.pickup_minutes
    assert city.rules.rain_slowdown == pytest.approx(truth.rules.rain_slowdown, abs=0.12)
    assert city.rules.travel_noise == pytest.approx(truth.rules.travel_noise, abs=0.05)
    assert city.map.slowdown_by_hour[18] > city.map.slowdown_by_hour[21]
    assert [sources(fitted)[what] for what in ("speed", "preparation", "fleet")] == ["measured"] * 3
    assert city.fleet_range is None
    assert not city.rules.stacking
    lateness = city.demand.typical_orders["lateness"]
    assert lateness.mean() == pytest.approx(truth.rules.late_share * truth.rules.late_minutes, abs=0.2)
    assert fitted.validation.verdict == "The city matches the log on 2 held-out days."


def test_a_city_that_stacks_is_recovered_and_replayed_with_stacking():
    orders, shifts = courier_gym.simulate_log("downtown", 3, seed=3, demand_scale=0.3, fleet_scale=0.3)
    fitted, truth = courier_gym.fit(orders, couriers=shifts), courier_gym.load_scenario("downtown")
    assert fitted.city.rules.stacking
    assert fitted.city.rosters[0]["speed"] == pytest.approx(truth.rosters[0]["speed"][0], rel=0.05)
    logged, simulated = fitted.validation.outcomes
    assert simulated.mean == pytest.approx(logged.mean, rel=0.05)
    assert play(fitted.city)[1] > play(fitted.city, stacking=False)[1]


@pytest.fixture(scope="module")
def crowded():
    return courier_gym.simulate_log("shortage", 14, seed=6)


def test_queues_and_bundles_are_not_taken_for_slow_travel(crowded):
    fitted = courier_gym.fit(crowded[0].drop(columns="picked_up"), couriers=crowded[1])
    truth = courier_gym.load_scenario("shortage").rosters[0]["speed"][0]
    assert fitted.city.rosters[0]["speed"][0] == pytest.approx(truth, rel=0.15)


def test_cancellation_risk_is_learnt_from_a_generated_log(crowded):
    fitted = courier_gym.fit(crowded[0], couriers=crowded[1])
    risk = fitted.forecasts.cancellation
    assert risk.measures["log_loss"] < risk.scores[0].measures["log_loss"]
    assert risk.measures["auc"] > 0.65
    assert fitted.city.rules.cancellations


def test_wolt_delivery_times_are_predicted(helsinki):
    summary = helsinki.as_json()
    assert (summary["orders"], summary["skipped"]) == (18_706, 0)
    assert len(helsinki.history.fitted) <= 0.8 * 18_706
    assert summary["delivery_time"]["mae"] <= 6.85
    assert 0.88 <= summary["delivery_time"]["coverage"] <= 0.93
    assert 0.7 <= summary["one_courier"]["served_share"] <= 0.9


def test_wolt_is_simulated_within_a_tenth_and_its_fleet_is_a_range(helsinki):
    logged, simulated = helsinki.validation.outcomes
    assert (simulated.mean, simulated.p90) == pytest.approx((logged.mean, logged.p90), rel=0.1)
    assert logged.on_time == pytest.approx(0.66, abs=0.02)
    assert simulated.on_time == pytest.approx(logged.on_time, abs=0.08)
    assert sources(helsinki)["fleet"] == "assumed"
    assert max(helsinki.city.fleet_range) > 1.5 * min(helsinki.city.fleet_range)
    few, many = (helsinki.city.fleets.kitchens(size)[0] for size in helsinki.city.fleet_range[::2])
    assert few < many  # fewer couriers, with faster kitchens


def test_each_rappi_order_is_replayed_and_ends(data):
    days = sorted((data / "rappi" / "pereira").iterdir())
    fitted = courier_gym.fit(
        [day / "orders.csv" for day in days], couriers=[day / "couriers.csv" for day in days]
    )
    assert fitted.as_json()["delivery_time"] is None
    assert sum(len(day.orders) for day in fitted.city.days) == sum(
        len(pd.read_csv(day / "orders.csv")) for day in days
    )
    orders = play(fitted.city)[0].orders_table()
    assert len(orders) == len(fitted.city.days[-1].orders)
    assert set(orders["outcome"]) <= {"delivered", "lost"}
    assert len(set(fitted.city.days[0].shifts["speed"])) == 3  # motor, bicycle and walking


@pytest.mark.parametrize("env_id", ["CourierAllocation-v0", "CourierReposition-v0", "CourierFleet-v0"])
@pytest.mark.parametrize("replay", [True, False])
def test_a_fitted_city_runs_replayed_and_generated(fitted, env_id, replay):
    result = courier_gym.evaluate(env_id, ["greedy"], scenario=fitted.city, episodes=1, replay=replay)[
        "greedy"
    ]
    assert result.metrics["orders"] > 20
    assert np.isfinite(result.mean_return)


def test_held_out_days_change_nothing_in_the_city_and_a_mismatch_is_said(small_log):
    log = small_log.drop(columns=["ready", "quoted_prep", "picked_up", "cancelled", "courier"])
    last_day = log["placed"] >= log["placed"].max().normalize()
    spoiled = log.assign(delivered=log["delivered"] + pd.to_timedelta(20 * last_day, "min"))
    clean, slow = courier_gym.fit(log), courier_gym.fit(spoiled)
    assert clean.values == slow.values
    for before, after in zip(clean.city.days, slow.city.days, strict=True):
        assert np.array_equal(before.orders, after.orders)
    assert "does not match the log on 1 held-out day" in slow.validation.verdict
    assert "mean delivery time" in set(slow.validation.misses) - set(clean.validation.misses)


def test_a_days_forecasts_and_promises_ignore_its_outcomes_and_later_days(small_log):
    small_log = small_log.drop(columns="estimate")
    days = (small_log["placed"] - small_log["placed"].min().normalize()).dt.days
    changed = small_log.assign(delivered=small_log["delivered"] + pd.to_timedelta(20 * (days >= 2), "min"))
    changed = changed[(days != 3) | (changed["placed"].dt.hour < 18)]
    before, after = (courier_gym.fit(log, zones=1).city.days for log in (small_log, changed))
    for day in range(3):
        assert np.array_equal(before[day].forecast, after[day].forecast)
        # The map's origin moves a little with the orders, and so do distances.
        promises = [np.sort(days[day].orders["promise"]) for days in (before, after)]
        assert promises[0] == pytest.approx(promises[1], abs=0.01)
    assert np.array_equal(before[3].forecast[:73], after[3].forecast[:73])
    assert after[4].orders["promise"].mean() > before[4].orders["promise"].mean() + 10


def test_positions_and_times_of_placement_are_enough(small_log):
    fitted = courier_gym.fit(small_log.drop(columns=[*OUTCOMES, "rain", "quoted_prep"]), fleet=60)
    assert sources(fitted).pop("fleet") == "given"
    assert set(sources(fitted).values()) == {"assumed", "given"}
    assert {len(day.shifts) for day in fitted.city.days} == {60}
    assert set(fitted.city.days[-1].orders["promise"]) == {40}
    undelivered = next(match for match in fitted.validation.matches if match.measure == "undelivered")
    assert (undelivered.row()["logged"], undelivered.holds) == ("unknown", None)
    assert "Delivery times are unchecked" in fitted.validation.verdict or fitted.validation.misses == [
        "orders a day"
    ]


@pytest.mark.parametrize("rows", [1, 7, 150])
def test_a_tiny_log_fits_and_claims_nothing(small_log, rows):
    fitted = courier_gym.fit(small_log[:rows])
    assert "The city matches" not in str(fitted)
    env, _ = play(fitted.city)
    assert env.metrics()["orders"] == rows
    assert not env.demand_model.profile.any()  # it would be that of the only day


def test_a_fleet_that_loses_orders_is_reported_though_the_log_has_no_outcomes(small_log):
    fitted = courier_gym.fit(small_log.drop(columns=OUTCOMES), fleet=2)
    assert "the log does not say how many really were" in fitted.validation.verdict
    assert "undelivered" not in fitted.validation.misses


@pytest.mark.parametrize(
    ("share", "text"), [(27.4, "27.4 times the"), (0.271, "27.1% of"), (1.25e-7, "0.0000125% of")]
)
def test_a_share_is_printed_without_an_exponent(fitted, share, text):
    scale = dataclasses.replace(fitted.city.one_courier, demand_share=share)
    assert text in str(dataclasses.replace(fitted.one_courier, one_courier=scale))


def test_a_stray_order_is_not_a_day_without_demand(small_log):
    day = small_log[small_log["placed"] < "2024-01-02"].drop(columns=OUTCOMES)
    stray = day[:1].assign(placed=pd.Timestamp("2023-12-31 23:55"))
    city = courier_gym.fit(pd.concat([stray, day])).city
    assert city.demand.rates[0].sum() == pytest.approx(len(day), rel=0.05)
    assert [len(logged.orders) for logged in city.days] == [1, len(day)]


def test_shifts_are_traced_from_couriers_and_each_vehicle_gets_its_speed():
    rng, count = np.random.default_rng(0), 400
    km, by_bicycle = rng.uniform(0.5, 4, count), np.arange(count) % 2 == 1
    log = pd.DataFrame(
        {"placed": pd.Timestamp("2024-03-04 11:00") + pd.to_timedelta(np.arange(count), "min")}
    ).assign(
        restaurant_lat=45.0,
        restaurant_lon=10.0,
        dropoff_lat=45 + km / 111.2,
        dropoff_lon=10.0,
        picked_up=12.0,
        delivered=15.5 + 1000 * km / np.where(by_bicycle, 200, 400),
        courier=[f"c{row % 40}" for row in range(count)],
        vehicle=np.where(by_bicycle, "bicycle", "scooter"),
    )
    day = courier_gym.fit(log).city.days[0]
    assert day.courier_names[:2].tolist() == ["c0", "c1"]
    assert day.shifts["speed"] == pytest.approx([400, 200] * 20, rel=0.01)
    assert day.shifts["on"][0] == 11 * 60 + 2  # ten minutes before the first pickup


@pytest.fixture(scope="module")
def customers_log(small_log):
    """Thirty big spenders place half of the orders, and 150 others the rest."""
    rng, count = np.random.default_rng(0), len(small_log)
    big = rng.random(count) < 0.5
    customer = np.where(big, rng.integers(30, size=count), rng.integers(30, 180, count))
    return small_log.assign(customer=customer, value=np.where(big, 80, 15) * rng.lognormal(0, 0.2, count))


def test_a_segments_weight_reaches_the_reward_and_the_observation(customers_log):
    fitted = courier_gym.fit(customers_log, weights={"b": 3})
    segments = fitted.city.segments
    assert dict(zip(segments.names, segments.weights, strict=True)) == {"A": 1, "B": 3, "occasional": 1}
    assert fitted.segments.profiles[1]["customers"] == "30"
    plain = dataclasses.replace(fitted.city, segments=dataclasses.replace(segments, weights=np.ones(3)))
    (env, weighted), (_, unweighted) = play(fitted.city), play(plain)
    orders = env.orders_table()
    assert unweighted - weighted == pytest.approx(
        2 * orders["avoidable_minutes"][orders["segment"] == 1].sum()
    )
    assert unweighted > weighted
    envs = [gym.make("CourierDispatch-v0", scenario=city) for city in (fitted.city, plain)]
    seen = [[env.reset(seed=0)[0], *(env.step(1)[0] for _ in range(30))] for env in envs]
    assert not np.array_equal(*seen)


def test_customers_who_are_all_alike_have_no_segments_to_weight(customers_log):
    alike = customers_log.assign(customer=np.random.default_rng(1).integers(400, size=len(customers_log)))
    with pytest.raises(CourierGymError, match=r"unknown segment 'B'.*Choices: all"):
        courier_gym.fit(alike, weights={"B": 3})


def test_shifts_must_cover_the_days_and_exclude_a_given_fleet(simulated):
    orders, shifts = simulated[0][:1500], simulated[1]
    with pytest.raises(CourierGymError, match="--fleet is for a log without shifts"):
        courier_gym.fit(orders, couriers=shifts, fleet=10)
    with pytest.raises(CourierGymError, match="orders but no shifts, the first being 2024-01-01"):
        courier_gym.fit(orders, couriers=shifts[shifts["start"] >= "2024-01-02"])
