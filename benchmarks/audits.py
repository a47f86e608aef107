"""Whole days with stacking, streets and the other switches, replayed by the independent audit."""

import sys
from typing import Any

from common import ROOT, Rows, table

import courier_gym

sys.path.append(str(ROOT / "tests"))
from audit import audit_day, record_of
from city_views import FLEET, VIEWS, Game

PLAYERS = [(view, "random") for view in VIEWS] + [(FLEET, "matching"), (FLEET, "value-matching")]
DAYS = 3  # of each preset
RANDOM_SEEDS = range(1000, 1020)


@table
def audit_cities() -> Rows:
    """Random play and both matchers, on stacked and street days. A broken rule stops the run."""
    presets: dict[str, dict[str, Any]] = {
        "`downtown`": {"scenario": "downtown"},
        "`downtown`, no noise": {"scenario": "downtown", "travel_noise": 0},
        "`river`": {"scenario": "river"},
        "`river`, stacking": {"scenario": "river", "stacking": True},
        "`river`, stacking, no noise": {"scenario": "river", "stacking": True, "travel_noise": 0},
    }
    cities = {name: [settings] * DAYS for name, settings in presets.items()}
    cities[f"{len(RANDOM_SEEDS)} of `random_city`"] = [
        {"scenario": courier_gym.random_city(seed)} for seed in RANDOM_SEEDS
    ]
    return [{"City": name, **audited(days)} for name, days in cities.items()]


def audited(days: list[dict[str, Any]]) -> dict[str, str]:
    counts = dict.fromkeys(("Days passed", "Orders", "Undelivered", "Trips"), 0)
    for seed, settings in enumerate(days):
        for view, agent in PLAYERS:
            record = record_of(Game(view, agent, seed, split="test", **settings).finish().env)
            measures = audit_day(record)
            own = 1, measures["orders"], measures["orders"] - measures["delivered"], len(record.moves)
            counts = {name: total + count for (name, total), count in zip(counts.items(), own, strict=True)}
    return {name: f"{count:,}" for name, count in counts.items()}
