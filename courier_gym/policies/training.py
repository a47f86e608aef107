"""Training a built-in learner, and the record of what it was trained on."""

import dataclasses
import hashlib
import os
import shlex
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym.arrays import Array
from courier_gym.envs.catalog import ENVS, check_env_id, make_env
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number
from courier_gym.policies.agent import Training, Weights
from courier_gym.policies.registry import agents_for, find_spec, is_city
from courier_gym.progress import progress_bar
from courier_gym.scenarios.loading import load_scenario
from courier_gym.scenarios.zones import ZoneScenario

MOST_SEED = 2**31 - 1
_BANDIT = "BanditClassification-v0"


def train(
    agent: str,
    env_id: str,
    *,
    seed: int = 0,
    steps: int | None = None,
    progress: Callable[[float], None] | None = None,
    **env_kwargs: Any,
) -> Weights:
    """Train a learner on the training split.

    Args:
        agent: The learner's name, from `courier-gym list`: "q-learning", "linucb", "dqn", "ppo" or
            "value-matching".
        env_id: The env to train on. "q-learning" also takes other packages' envs, such as "Taxi-v4".
        seed: The same seed gives the same weights.
        steps: The budget, in steps of the env. By default, the learner's own.
        progress: Called now and then with the share done, from 0 to 1. By default, a long call shows its
            progress on standard error.
        **env_kwargs: The env's keywords, such as `scenario="storm"` or `fleet_scale=0.8`. On a city,
            `scenario` may be a list of presets, folders and cities, which train one set of weights.

    Returns:
        The weights. Save them, or give them to `evaluate` or `make_agent` as an agent.

    Raises:
        CourierGymError: If the agent does not learn, or does not play this env, or the split is "test".
    """
    if env_id not in gym.registry:
        env_id = check_env_id(env_id)
    spec = find_spec(agent, env_id)
    if spec.train is None:
        learners = ", ".join(name for name, other in agents_for(env_id).items() if other.train)
        raise CourierGymError(f"{agent!r} does not learn. Learners for {env_id}: {learners or 'none'}.")
    if env_id in ENVS and env_kwargs.get("split") == "test":
        raise CourierGymError("the test split is kept for evaluation: train on split='train'.")
    seed = check_number("seed", seed, 0, MOST_SEED, whole=True)
    steps = None if steps is None else check_number("steps", steps, 1, 1e12, whole=True)
    if env_id in ENVS and env_id != _BANDIT and is_several(env_kwargs.get("scenario")):
        env_kwargs["scenario"] = _listed_scenarios(env_id, env_kwargs["scenario"])
    with progress_bar(f"Training {agent}", progress) as report:
        training = Training(env_id, env_kwargs, seed, steps, report)
        data, weights = _training_data(training), spec.train(training)
    settings = {key: _plain(key, value) for key, value in env_kwargs.items()}
    made_by = {
        "command": f"{train_command(agent, env_id, settings)} --seed {seed}"
        + f" --steps {steps}" * bool(steps),
        "settings": settings,
        "seed": seed,
        "steps": steps,
        "versions": versions(),
        "data": data,
    }
    summary = "\n".join(filter(None, (data.get("read"), weights.summary)))
    return dataclasses.replace(weights, summary=summary, made_by=made_by)


def train_command(agent: str, env_id: str, env_kwargs: dict[str, Any]) -> str:
    """The command that trains `agent` for an env, short of its `--out`."""
    return shlex.join(["courier-gym", "train", agent, env_id, *setting_words(env_kwargs)])


def setting_words(env_kwargs: dict[str, Any]) -> list[str]:
    words = []
    for key, given in env_kwargs.items():
        value = _plain(key, given)
        for one in value if isinstance(value, list) else [value]:
            words += ["--scenario", str(one)] if key == "scenario" else ["--set", f"{key}={one}"]
    return words


def versions() -> dict[str, str]:
    return {package: version(package) for package in ("courier-gym", "gymnasium", "numba", "numpy")}


def is_several(value: Any) -> bool:
    """Whether an argument that takes one thing or a list holds a list."""
    return isinstance(value, Iterable) and not isinstance(value, str)


def logged_days(scenario: Any, split: str) -> list[str]:
    """An id for each logged day of a split, in order of play. A day keeps its id when it is fitted again."""
    if isinstance(scenario, ZoneScenario):
        return [_digest(day) for day in scenario.chances[scenario.days_of(split)]] if scenario.logged else []
    if scenario is None:
        return []
    if scenario.group and len(scenario.days) == 1:
        return [scenario.group]
    days, first_test = scenario.days, len(scenario.days) - scenario.test_days
    own = days[first_test:] if split == "test" else days[:first_test]
    return [_digest(day.orders["placed"]) for day in own or days]


def data_of(weights: Weights) -> dict[str, Any] | None:
    """What the weights were trained on, or None if that is unknown. Format 1 tells only where it lay."""
    if "data" in weights.made_by or "settings" not in weights.made_by:
        return weights.made_by.get("data")
    try:
        return _training_data(Training(weights.env_id, weights.made_by["settings"]))
    except CourierGymError:
        return None


def check_same_table(weights: Weights, env: Any) -> None:
    """On the bandit, an observation and an action must mean what they meant in training."""
    if weights.env_id != _BANDIT:
        return
    trained, here, name = data_of(weights), _table_of(env.unwrapped), weights.details.get("scenario")
    if trained is None:
        if name not in (None, env.unwrapped.scenario_name):
            raise CourierGymError(
                f"it was trained on {name}, whose columns it did not record: train it again."
            )
        return
    for kind in ("columns", "classes"):
        if [word.casefold() for word in trained[kind]] != [word.casefold() for word in here[kind]]:
            raise CourierGymError(
                f"it was trained on {name}, whose {kind} are {', '.join(trained[kind]):.200}. "
                f"Here they are {', '.join(here[kind]):.200}. It needs the same, in the same order."
            )
    if trained["grid"] and here["grid"]:
        shifts = np.abs(np.subtract(trained["ends"], here["ends"])).max(axis=0)
        half_cells = np.ptp(here["ends"], axis=0) / here["grid"] / 2
        if (moved := shifts > half_cells).any():
            raise CourierGymError(
                f"it was trained on {name}, where {here['columns'][moved.argmax()]!r} has another range, so "
                "the grid's cells are other ones."
            )


def _listed_scenarios(env_id: str, scenarios: Any) -> Any:
    listed = list(scenarios)
    if not listed:
        raise CourierGymError("the list of scenarios is empty.")
    if len(listed) > 1 and not is_city(env_id):
        raise CourierGymError(f"weights for {env_id} fit one scenario. A list is for the city envs.")
    return listed if len(listed) > 1 else listed[0]


def _training_data(training: Training) -> dict[str, Any]:
    if training.env_id == _BANDIT:
        return _table_of(make_env(_BANDIT, **training.env_kwargs).unwrapped)
    days = []
    for source in training.scenarios if training.env_id in ENVS else ():
        if source is not None:
            scenario = load_scenario(source)
            env: Any = make_env(training.env_id, **training.env_kwargs | {"scenario": scenario}).unwrapped
            days += logged_days(scenario, "train") if env.day_count else []
    return {"days": sorted(set(days))}


def _table_of(env: Any) -> dict[str, Any]:
    low, span = env.column_ranges
    names = {"columns": list(env.feature_names), "classes": list(env.class_names), "read": env.table_summary}
    return names | {"grid": env.parameters()["grid"], "ends": [low.tolist(), (low + span).tolist()]}


def _digest(values: Array) -> str:
    return hashlib.blake2b(values.tobytes(), digest_size=8).hexdigest()


def _plain(key: str, value: Any) -> Any:
    """A setting as a JSON value. An object stands as its name."""
    if key == "scenario" and isinstance(value, list):
        return [_plain("", one) for one in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return (
        os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "name", type(value).__name__)
    )
