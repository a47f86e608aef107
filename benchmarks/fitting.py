"""`fit` and `check`: how true a fitted city is to its log, and how long fitting takes."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from common import Rows, data_folder, scratch_folder, table

import courier_gym


def replay(env_id: str, agent_name: str, city: courier_gym.City, split: str) -> list[pd.DataFrame]:
    """The table of orders of each logged day in the split."""
    env = gym.make(env_id, scenario=city, split=split)
    agent = courier_gym.make_agent(agent_name, env)
    tables = []
    for seed in range(env.unwrapped.day_count):
        obs, info = env.reset(seed=seed)
        if hasattr(agent, "reset"):
            agent.reset(seed)
        over = False
        while not over:
            obs, _, over, _, info = env.step(agent.act(obs, info))
        tables.append(env.unwrapped.orders_table())
    return tables


@table
def fit_wolt() -> Rows:
    """The last fifth of the Wolt log, replayed in the city fitted to it."""
    fitted = courier_gym.fit(data_folder() / "wolt/orders_autumn_2020.csv")
    logged = fitted.history.orders["delivered"].to_numpy()
    count = len(logged) - int(0.8 * len(logged))
    played = pd.concat(replay("CourierDispatch-v0", "earliest-pickup", fitted.city, "test"))
    assert len(played) >= count
    logged, simulated = logged[-count:], played["click_to_door"].to_numpy()[-count:]
    return [
        {
            "Delivery time": label,
            "Logged": f"{measure(logged):.1f}",
            "Simulated": f"{measure(simulated):.1f}",
            "Difference": f"{measure(simulated) / measure(logged) - 1:+.1%}",
        }
        for label, measure in (("mean", np.nanmean), ("90th percentile", lambda x: np.nanquantile(x, 0.9)))
    ]


@table
def fit_wolt_streets() -> Rows:
    """Whether central Helsinki's streets explain the Wolt log's delivery times better than straight lines."""
    roads = data_folder() / "roads/helsinki-centre.osm.pbf"
    streets = courier_gym.fit(data_folder() / "wolt/orders_autumn_2020.csv", roads=roads).streets
    test = streets.test
    return [
        {
            "Orders off the streets": f"{streets.orders_off / streets.orders:.1%}",
            "Held-out orders on them": f"{test.orders:,}",
            "MAE by straight line": f"{test.straight_mae:.2f}",
            "MAE by street": f"{test.street_mae:.2f}",
            "Gain, 95% interval": "{:+.2f} to {:+.2f}".format(*test.interval),
        }
    ]


@table
def fit_rappi() -> Rows:
    """Every day of the Rappi logs, replayed in the cities fitted to them."""
    rows = []
    courier_gym.evaluate("CourierFleet-v0", ["matching"], scenario="tiny", episodes=1)  # compiles
    for folder in sorted((data_folder() / "rappi").iterdir(), reverse=True):
        logs = sorted(folder.glob("*/orders.csv"))
        fitted = courier_gym.fit(logs, couriers=sorted(folder.glob("*/couriers.csv")))
        splits = ("train", "test") if fitted.city.test_days else ("test",)
        start = time.perf_counter()
        days = [day for split in splits for day in replay("CourierFleet-v0", "matching", fitted.city, split)]
        seconds = time.perf_counter() - start
        outcomes = pd.concat(days)["outcome"]
        ends = {
            "Skipped": fitted.as_json()["skipped"],
            "Delivered": (outcomes == "delivered").sum(),
            "Lost": outcomes.isin(["lost", "cancelled"]).sum(),
        }
        in_files = sum(len(pd.read_csv(log)) for log in logs)
        assert sum(ends.values()) == in_files
        counts = {
            label: f"{count:,}" for label, count in {"Days": len(days), "Rows": in_files, **ends}.items()
        }
        rows.append({"City": folder.name, **counts, "Seconds to play": f"{seconds:.1f}"})
    return rows


CITIES, LOGS_EACH = 10, 10
FITTED_DAYS = 21
FIRST_SEED = 10_000
CASES = {  # the days of the newer log, its settings, and the cause that should be named
    "none, 7 days": (7, {}, None),
    "none, 1 day": (1, {}, None),
    "kitchens 5 minutes slower, 7 days": (7, {"extra_prep_minutes": 5}, "preparation time"),
    "kitchens 5 minutes slower, 1 day": (1, {"extra_prep_minutes": 5}, "preparation time"),
    "15% fewer shifts, 7 days": (7, {"fleet_scale": 0.85}, "supply"),
    "30% more orders, 7 days": (7, {"demand_scale": 1.3}, "demand"),
}


@table
def check_alarms() -> Rows:
    """How often `check` reports drift on generated logs, with and without a change."""
    alarms, named = Counter(), Counter()
    for city in range(CITIES):
        seed = FIRST_SEED + 100 * city
        with tempfile.TemporaryDirectory() as folder:
            orders, shifts = courier_gym.simulate_log("dinner-rush", FITTED_DAYS, seed=seed)
            courier_gym.fit(orders, couriers=shifts, out=folder)
            for log in range(1, LOGS_EACH + 1):
                for case, (days, settings, cause) in CASES.items():
                    orders, shifts = courier_gym.simulate_log(
                        "dinner-rush", days, seed=seed + log, **settings
                    )
                    checked = courier_gym.check(folder, orders, couriers=shifts)
                    alarms[case] += bool(checked.drifted)
                    named[case] += cause in checked.drifted
    return [
        {
            "Change": case,
            "Logs": CITIES * LOGS_EACH,
            "Alarms": alarms[case],
            "Cause named": named[case] if cause else "",
        }
        for case, (_, _, cause) in CASES.items()
    ]


FIT = [str(Path(sys.executable).with_name("courier-gym")), "fit"]
# What any fit must do: load the libraries and read the file.
FLOOR = (
    "import sys, numba, pandas, sklearn.cluster, lightgbm, matplotlib.figure; pandas.read_csv(sys.argv[1])"
)
# A child's peak memory starts at its parent's, so a small process stands between.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(command: list[str], **variables: str) -> tuple[float, float]:
    """Seconds, and megabytes as Linux counts them."""
    start = time.perf_counter()
    kilobytes = subprocess.check_output([sys.executable, "-c", METER, *command], env=os.environ | variables)
    return time.perf_counter() - start, int(kilobytes) * 1024 / 1e6


def row(label: str, log: Path, scratch: Path, **variables: str) -> dict[str, str]:
    seconds, megabytes = run([*FIT, str(log), "--out", str(scratch / "city")], **variables)
    floor, _ = run([sys.executable, "-c", FLOOR, str(log)])
    return {
        "Log": label,
        "Seconds": f"{seconds:.1f}",
        "Peak MB": f"{megabytes:,.0f}",
        "Seconds to import the libraries and read it": f"{floor:.1f}",
    }


@table
def fit_speed() -> Rows:
    """Time and peak memory of `courier-gym fit` on the Wolt log."""
    scratch = scratch_folder()
    log, cache = data_folder() / "wolt/orders_autumn_2020.csv", str(scratch / "cache")
    labels = ("Wolt, first run after installing (compiles)", "Wolt, later runs")
    return [row(label, log, scratch, NUMBA_CACHE_DIR=cache) for label in labels]


@table
def fit_speed_large() -> Rows:
    """The same on generated logs of up to a million orders, without shifts or ready times."""
    scratch = scratch_folder()
    orders, _ = courier_gym.simulate_log("dinner-rush", 112, demand_scale=10, fleet_scale=10)
    orders = orders.drop(columns=["ready", "picked_up"])
    assert len(orders) >= 1_000_000
    courier_gym.fit(orders[:5000])  # compiles
    rows = []
    for count in (100_000, 1_000_000):
        pyarrow.csv.write_csv(pa.Table.from_pandas(orders[:count]), scratch / "orders.csv")
        rows.append(row(f"{count:,} orders", scratch / "orders.csv", scratch))
    return rows
