"""Q-learning on a vector env, and the settings for each of ours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym import Training, Weights

from ..shipped import scenario_name
from .states import Array, States
from .table import Table, choose, update

_MOST_ROWS_SHOWN = 30


@dataclass(frozen=True)
class Settings:
    steps: int
    gamma: float
    epsilon: float
    envs: int


def train(training: Training) -> Weights:
    usual = _usual_settings(training)
    steps = training.steps or usual.steps
    envs = gym.make_vec(training.env_id, min(usual.envs, 1 + steps // 10_000), **training.env_kwargs)
    states = States(envs.single_observation_space, envs.single_action_space)
    arrays, mistakes = learn(envs, steps, usual.gamma, usual.epsilon, training.seed, training.progress)
    details = {"shape": states.shape, "scenario": scenario_name(envs), "steps": steps, "gamma": usual.gamma}
    summary = _table_text(states, arrays)
    if training.env_id == "BanditClassification-v0":
        details["mistakes"] = mistakes
        summary += f"\n{mistakes:,} of {steps:,} guesses were wrong while it learnt."
    return Weights("q-learning", training.env_id, arrays, details, summary)


def learn(
    envs: gym.vector.VectorEnv[Any, Any, Any],
    steps: int,
    gamma: float,
    epsilon: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share_done: None,
) -> tuple[dict[str, Array], int]:
    """The states' keys and values, and the count of negative rewards. `envs` has next-step autoreset."""
    states = States(envs.single_observation_space, envs.single_action_space)
    table, rng = Table(states), np.random.default_rng(seed)
    rows = table.rows(states.keys(envs.reset(seed=int(rng.integers(1 << 31)))[0]))
    played, actions = np.ones(envs.num_envs, np.bool_), np.zeros(envs.num_envs, np.int64)
    done = punished = 0
    while done < steps:
        choose(table.values, rows, float(epsilon), rng.random((envs.num_envs, 2)), actions)
        obs, rewards, terminated, truncated, _ = envs.step(actions)
        next_rows = table.rows(states.keys(obs))
        update(
            table.values, table.updates, float(gamma), (played, rows, actions, rewards, next_rows, terminated)
        )
        done += int(np.count_nonzero(played))
        punished += int(np.count_nonzero(rewards < 0))
        rows, played = next_rows, ~(terminated | truncated)
        progress(min(done / steps, 1))
    return table.learnt(), punished


def _usual_settings(training: Training) -> Settings:
    env = gym.make(training.env_id, **training.env_kwargs)
    States(env.observation_space, env.action_space)
    if training.env_id == "BanditClassification-v0":
        return Settings(3 * env.get_wrapper_attr("pass_length"), gamma=0, epsilon=0.1, envs=1)
    if training.env_id != "CourierAllocation-v0":
        return Settings(500_000, gamma=0.99, epsilon=0.1, envs=16)
    if env.get_wrapper_attr("has_clock"):
        return Settings(30_000_000, gamma=1, epsilon=0.1, envs=1024)
    return Settings(10_000_000, gamma=0.9, epsilon=0.1, envs=1024)


def _table_text(states: States, arrays: dict[str, Array]) -> str:
    keys, values = arrays["keys"].tolist(), arrays["values"]
    if len(keys) > _MOST_ROWS_SHOWN or len(states.sizes) > 6 or states.actions > 10:
        return f"The table holds {len(keys):,} states and {states.actions} actions."
    lines = [f"{'state':<12}" + "".join(f"{f'action {action}':>10} " for action in range(states.actions))]
    for key, row in zip(keys, values, strict=True):
        cells = (f"{value:>10.3f}{' *'[int(action == row.argmax())]}" for action, value in enumerate(row))
        lines.append(f"{', '.join(map(str, states.observation(key))):<12}{''.join(cells)}")
    return "\n".join([*lines, "* marks the action that the agent takes."])
