"""Training a built-in learner."""

import dataclasses
import os
import shlex
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import gymnasium as gym

from courier_gym.envs.catalog import ENVS, check_env_id
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number
from courier_gym.policies.agent import Training, Weights
from courier_gym.policies.registry import agents_for, find_spec

MOST_SEED = 2**31 - 1


def train(
    agent: str,
    env_id: str,
    *,
    seed: int = 0,
    steps: int | None = None,
    progress: Callable[[float], None] | None = None,
    **env_kwargs: Any,
) -> Weights:
    """Train a learner on the training split. The result can be saved, or given to `evaluate` as an agent."""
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
    weights = spec.train(Training(env_id, env_kwargs, seed, steps, progress or Training.progress))
    settings = {key: _plain(value) for key, value in env_kwargs.items()}
    made_by = {
        "command": f"{train_command(agent, env_id, settings)} --seed {seed}"
        + f" --steps {steps}" * bool(steps),
        "settings": settings,
        "seed": seed,
        "steps": steps,
        "versions": versions(),
    }
    return dataclasses.replace(weights, made_by=made_by)


def train_command(agent: str, env_id: str, env_kwargs: dict[str, Any]) -> str:
    """The command that trains `agent` for an env, short of its `--out`."""
    return shlex.join(["courier-gym", "train", agent, env_id, *setting_words(env_kwargs)])


def setting_words(env_kwargs: dict[str, Any]) -> list[str]:
    words = []
    for key, given in env_kwargs.items():
        value = _plain(given)
        words += ["--scenario", str(value)] if key == "scenario" else ["--set", f"{key}={value}"]
    return words


def versions() -> dict[str, str]:
    return {package: version(package) for package in ("courier-gym", "gymnasium", "numba", "numpy")}


def _plain(value: Any) -> Any:
    """A setting as a JSON value. An object stands as its name."""
    if value is None or isinstance(value, str | int | float):
        return value
    return (
        os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "name", type(value).__name__)
    )
