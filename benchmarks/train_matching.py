"""Tune `matching` and train `value-matching`, by the same search on the same training days.

python benchmarks/train_matching.py AGENT certain     the Grubhub days 1, 3 and 5
python benchmarks/train_matching.py AGENT uncertain   training days of dinner-rush, shortage and storm
python benchmarks/train_matching.py seeds             five checkpoints on dinner-rush, for the league
"""

import dataclasses
import json
import sys
from typing import Any

from common import RESULTS, data_folder

import courier_gym
from courier_agents.value_matching import knobs
from courier_agents.value_matching.agent import ValueMatching
from courier_agents.value_matching.search import search
from courier_agents.value_matching.training import SHIPPED, as_weights
from courier_baselines.city.matching.agent import TUNED, Matching

TRAINING_DAYS = "135"
DAYS = 7000


def training_envs(family: str) -> list[Any]:
    scenarios: Any = ["dinner-rush", "shortage", "storm"]
    if family == "certain":
        scenarios = sorted((data_folder() / "grubhub").glob(f"[{TRAINING_DAYS}]*"))
    return [courier_gym.make_env("CourierFleet-v0", scenario=scenario) for scenario in scenarios]


def tune_matching(family: str) -> None:
    settings = search(Matching, knobs.MATCHING, training_envs(family), DAYS, seed=0)
    tuned = json.loads(TUNED.read_text()) | {
        family: {name: round(value, 4) for name, value in settings.items()}
    }
    TUNED.write_text(json.dumps(tuned, indent=1) + "\n")


def train_value_matching(family: str) -> None:
    weights = as_weights(search(ValueMatching, knobs.VALUE_MATCHING, training_envs(family), DAYS, seed=0))
    made_by = {"command": f"python benchmarks/train_matching.py value-matching {family}", "seed": 0}
    dataclasses.replace(weights, made_by=made_by).save(SHIPPED / f"{family}.npz")


def train_checkpoints() -> None:
    for seed in range(5):
        weights = courier_gym.train("value-matching", "CourierFleet-v0", seed=seed)
        weights.save(RESULTS / "checkpoints" / f"value-matching-{seed}.npz")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["matching", "certain" | "uncertain" as family]:
            tune_matching(family)
        case ["value-matching", "certain" | "uncertain" as family]:
            train_value_matching(family)
        case ["seeds"]:
            train_checkpoints()
        case _:
            sys.exit(__doc__)
