import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from courier_gym import CourierGymError
from courier_gym.models import DemandModel, demand_profile, fit_demand, forecast_days

RATES = np.outer(1 + 6 * np.exp(-(((np.arange(96) - 72) / 8) ** 2)), [1, 2, 0, 0.5])


def days(count=15, spread=0.3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(RATES * rng.lognormal(0, spread, (count, 1, 1)))


def test_taiwan_one_quarter_hour_ahead(data):
    table = pd.concat(pd.read_csv(data / "taiwan" / f"data_{part}_15min.csv") for part in ("train", "test"))
    table = table.sort_values(["day", "hour", "per_15min", "vendor_geohash"])
    counts = table["order_count"].to_numpy().reshape(90, 96, 25)
    fitted = fit_demand(counts, table.groupby("day")["day_of_week"].first().to_numpy(), test_days=14)
    assert (fitted.scores[0].candidate, round(fitted.scores[0].measures["mae"], 2)) == ("last week", 3.14)
    assert fitted.measures["mae"] <= 2.32


@pytest.mark.parametrize("kind", ["none", "profile", "recent ratio", "linear", "boosting"])
def test_a_forecast_reads_only_the_past(kind):
    counts = days()
    model = DemandModel.without_history(4) if kind == "none" else fit_demand(counts, candidates=[kind]).model
    changed = counts[-1].copy()
    changed[60:] += 9
    before, after = model.through_day(counts[-1]), model.through_day(changed)
    assert np.array_equal(before[:61], after[:61])
    assert (after[61:].sum() > before[61:].sum()) == (kind != "profile")
    assert before.min() >= 0
    assert not before[:, 2].any()  # a zone that never had an order


def test_each_day_is_forecast_from_earlier_days_only():
    counts, weekdays = days(), np.arange(15) % 7
    changed = counts.copy()
    changed[9:] *= 3
    before, after = forecast_days(counts, weekdays), forecast_days(changed, weekdays)
    assert np.array_equal(before[:9], after[:9])
    assert np.array_equal(before[9, 0], after[9, 0])
    assert after[10, 0].sum() > before[10, 0].sum()


def test_today_is_followed_only_where_days_differ():
    assert fit_demand(days(spread=0)).chosen == "profile"
    assert fit_demand(days(spread=0.4)).chosen != "profile"


def test_the_profile_finds_the_rates_and_a_busy_weekday():
    weekdays = np.arange(56) % 7
    counts = np.random.default_rng(0).poisson(RATES * np.where(weekdays == 5, 2, 1)[:, None, None])
    profile = demand_profile(counts, weekdays)
    assert np.abs(profile[0] - RATES).sum() / RATES.sum() < 0.08
    assert profile[5].sum() / profile[0].sum() == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize(
    ("counts", "weekdays", "message"),
    [(np.zeros((3, 24, 2)), None, "shape"), (-days(2), None, "negative"), (days(2), [0, 7], "0 to 6")],
)
def test_bad_counts_are_named(counts, weekdays, message):
    with pytest.raises(CourierGymError, match=message):
        fit_demand(counts, weekdays)


def test_predicting_loads_no_heavy_library():
    code = (
        "import sys, numpy; from courier_gym import models;"
        "models.DemandModel.without_history(2).through_day(numpy.ones((96, 2)));"
        "models.find_zones(numpy.eye(2), 2); print(*{'pandas', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
