"""A folder of inputs for each size. They come from a log that no test, preset or agent was tuned on."""

from pathlib import Path

import numpy as np
import pandas as pd

import courier_gym
from courier_gym.tables import write_csv

SCALES = {"small": 0.2, "large": 10}  # of the usual size
_SEED = 7919
_DAYS, _NEWER_DAYS = 20, 4
_USUAL_POINTS, _USUAL_EPISODES = 2000, 1000


def write_inputs(folder: Path, scale: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    orders, shifts = courier_gym.simulate_log(
        "storm", _DAYS + _NEWER_DAYS, seed=_SEED, demand_scale=scale, fleet_scale=scale
    )
    dates = orders["placed"].dt.normalize()
    first_newer = dates.unique()[_DAYS]
    write_csv(orders[dates < first_newer], folder / "orders.csv")
    write_csv(orders[dates >= first_newer], folder / "newer.csv")
    write_csv(shifts[shifts["start"] < first_newer], folder / "shifts.csv")
    courier_gym.fit(folder / "orders.csv", couriers=folder / "shifts.csv", out=folder / "city")
    write_csv(_points(round(scale * _USUAL_POINTS)), folder / "points.csv")
    decisions = courier_gym.record_decisions(
        "CourierAllocation-v0", "greedy", episodes=round(scale * _USUAL_EPISODES), seed=_SEED
    )
    write_csv(decisions, folder / "decisions.csv")
    (folder / "scale").write_text(str(scale))


def _points(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(_SEED)
    labels = rng.integers(5, size=count)
    points = rng.normal(0, 4, (5, 6))[labels] + rng.normal(size=(count, 6))
    return pd.DataFrame(points).add_prefix("x").assign(label=labels)
