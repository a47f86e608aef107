"""The weights that ship for the city's agents. Both matchers get the same search on the same days."""

import dataclasses
import json
import time
from typing import Any

from common import COMMAND, RESULTS, ROOT, data_folder, destination, task

import courier_gym
from courier_agents.value_matching.agent import ValueMatching
from courier_agents.value_matching.training import (
    MATCHING,
    MATCHING_STACKING,
    SHIPPED,
    VALUE_MATCHING,
    VALUE_MATCHING_STACKING,
    as_weights,
    search,
)
from courier_baselines.city.matching import TUNED, Matching

CHECKPOINTS = RESULTS / "checkpoints"
TRAINING_DAYS = "135"  # of Grubhub's six
DAYS = {"certain": 7000, "uncertain": 7000, "stacking": 3000}  # that each matcher's search plays
STACKED_CITIES = range(8)  # seeds of random cities; those that judge them begin at 1000


def training_envs(family: str) -> list[Any]:
    scenarios: Any = ["dinner-rush", "shortage", "storm"]
    if family == "stacking":
        scenarios = ["downtown", "shortage", *map(courier_gym.random_city, STACKED_CITIES)]
        return [courier_gym.make_env("CourierFleet-v0", scenario=city, stacking=True) for city in scenarios]
    if family == "certain":
        scenarios = sorted((data_folder() / "grubhub").glob(f"[{TRAINING_DAYS}]*"))
    return [courier_gym.make_env("CourierFleet-v0", scenario=scenario) for scenario in scenarios]


def tune_matching(family: str) -> None:
    space = MATCHING_STACKING if family == "stacking" else MATCHING
    settings = search(Matching, space, training_envs(family), DAYS[family], seed=0)
    path = destination(TUNED)
    tuned = json.loads((path if path.exists() else TUNED).read_text()) | {
        family: {name: round(value, 4) for name, value in settings.items()}
    }
    path.write_text(json.dumps(tuned, indent=1) + "\n")


def train_value_matching(family: str) -> None:
    space = VALUE_MATCHING_STACKING if family == "stacking" else VALUE_MATCHING
    weights = as_weights(search(ValueMatching, space, training_envs(family), DAYS[family], seed=0))
    made_by = {"command": f"{COMMAND} train-value-matching-{family}", "seed": 0}
    dataclasses.replace(weights, made_by=made_by).save(destination(SHIPPED / f"{family}.npz"))


@task
def tune_matching_certain() -> None:
    """Tune `matching` on Grubhub's days 1, 3 and 5."""
    tune_matching("certain")


@task
def tune_matching_uncertain() -> None:
    """Tune `matching` on training days of `dinner-rush`, `shortage` and `storm`."""
    tune_matching("uncertain")


@task
def tune_matching_stacking() -> None:
    """Tune `matching` on training days of `downtown`, `shortage` and eight random cities, all stacked."""
    tune_matching("stacking")


@task
def train_value_matching_stacking() -> None:
    """Train `value-matching` on the same stacked days."""
    train_value_matching("stacking")


@task
def train_value_matching_certain() -> None:
    """Train `value-matching` on Grubhub's days 1, 3 and 5."""
    train_value_matching("certain")


@task
def train_value_matching_uncertain() -> None:
    """Train `value-matching` on training days of `dinner-rush`, `shortage` and `storm`."""
    train_value_matching("uncertain")


@task
def train_value_matching_seeds() -> None:
    """Train five checkpoints of `value-matching` on `dinner-rush`, for the table `seeds`."""
    for seed in range(5):
        weights = courier_gym.train("value-matching", "CourierFleet-v0", seed=seed)
        weights.save(destination(CHECKPOINTS / f"value-matching-{seed}.npz"))


def train_deep(agent: str, env_id: str, seed: int) -> None:
    start = time.process_time()
    weights = courier_gym.train(agent, env_id, scenario="dinner-rush", seed=seed)
    seconds = round(time.process_time() - start)
    weights = dataclasses.replace(weights, made_by=weights.made_by | {"cpu_seconds": seconds})
    if seed == 0:
        weights.save(destination(ROOT / "agents" / "deep" / "weights" / f"{agent}-{env_id}.npz"))
    if env_id == "CourierDispatch-v0":
        weights.save(destination(CHECKPOINTS / f"{agent}-{seed}.npz"))
    print(f"{weights.made_by['command']}: {seconds} s", flush=True)


@task
def train_dqn_dispatch() -> None:
    """Train `dqn` five times on Dispatch. Seed 0 ships, and the table `seeds` plays all five."""
    for seed in range(5):
        train_deep("dqn", "CourierDispatch-v0", seed)


@task
def train_dqn_reposition() -> None:
    """Train the `dqn` that ships for Reposition."""
    train_deep("dqn", "CourierReposition-v0", seed=0)


@task
def train_ppo_dispatch() -> None:
    """Train `ppo` five times on Dispatch. Seed 0 ships, and the table `seeds` plays all five."""
    for seed in range(5):
        train_deep("ppo", "CourierDispatch-v0", seed)


@task
def train_ppo_reposition() -> None:
    """Train the `ppo` that ships for Reposition."""
    train_deep("ppo", "CourierReposition-v0", seed=0)
