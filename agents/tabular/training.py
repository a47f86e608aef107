"""Q-learning on a vector env, and the settings for each of ours."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym import Training, Weights

from ..shipped import scenario_name
from .states import Array, States
from .table import Table, choose, update

_MOST_ROWS_SHOWN = 30
_MOST_ZONE_STATES = 200_000  # about what the usual steps can learn


@dataclass(frozen=True)
class Settings:
    steps: int
    gamma: float
    epsilon: float = 0.1
    envs: int = 1024
    parts: int | None = None  # of an observation, from the first, that the table tells apart; None is all
    clock: int | None = None  # the part that counts time, where gamma is for a unit of it and not a step


def train(training: Training) -> Weights:
    settings = _usual_settings(training)
    settings = replace(settings, steps=training.steps or settings.steps)
    count = min(settings.envs, 1 + settings.steps // 10_000)
    envs = gym.make_vec(training.env_id, count, **training.env_kwargs)
    states = States(envs.single_observation_space, envs.single_action_space)
    arrays, mistakes = learn(envs, settings, training.seed, training.progress)
    details = {"shape": states.shape, "scenario": scenario_name(envs), **asdict(settings)}
    summary = _table_text(states, arrays)
    if settings.parts:
        summary += " It keeps the queues and the position: with the clock and forecast there are too many."
    if training.env_id == "BanditClassification-v0":
        details["mistakes"] = mistakes
        summary += f"\n{mistakes:,} of {settings.steps:,} guesses were wrong while it learnt."
    return Weights("q-learning", training.env_id, arrays, details, summary)


def learn(
    envs: gym.vector.VectorEnv[Any, Any, Any],
    settings: Settings,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share_done: None,
) -> tuple[dict[str, Array], int]:
    """The states' keys and values, and the count of negative rewards. `envs` has next-step autoreset."""
    states = States(envs.single_observation_space, envs.single_action_space)
    states.keep_first(settings.parts)
    table, rng, clock = Table(states), np.random.default_rng(seed), settings.clock
    obs, _ = envs.reset(seed=int(rng.integers(1 << 31)))
    rows = table.rows(states.keys(obs))
    played, actions = np.ones(envs.num_envs, np.bool_), np.zeros(envs.num_envs, np.int64)
    done = punished = 0
    while done < settings.steps:
        choose(table.values, rows, float(settings.epsilon), rng.random((envs.num_envs, 2)), actions)
        after, rewards, terminated, truncated, _ = envs.step(actions)
        next_rows = table.rows(states.keys(after))
        elapsed = 1 if clock is None else np.maximum(after[:, clock] - obs[:, clock], 0)
        # Only `terminated` stops the bootstrap: after a time limit the next state still has its value.
        discounts = float(settings.gamma) ** elapsed * ~terminated
        update(table.values, table.updates, (played, rows, actions, rewards, next_rows, discounts))
        done += int(np.count_nonzero(played))
        punished += int(np.count_nonzero(rewards < 0))
        obs, rows, played = after, next_rows, ~(terminated | truncated)
        progress(min(done / settings.steps, 1))
    return table.learnt(), punished


def _usual_settings(training: Training) -> Settings:
    env: Any = gym.make(training.env_id, **training.env_kwargs)
    states, env = States(env.observation_space, env.action_space), env.unwrapped
    if training.env_id == "BanditClassification-v0":
        return Settings(3 * env.pass_length, gamma=0, envs=1)
    if training.env_id != "CourierAllocation-v0":
        return Settings(500_000, gamma=0.99, envs=16)
    if not env.has_clock:
        return Settings(10_000_000, gamma=0.9)
    zones = states.actions
    if (
        env.scenario
        and env.scenario.chances.size * (env.rules.most_waiting + 1) ** zones <= _MOST_ZONE_STATES
    ):
        return Settings(30_000_000, gamma=1)
    return Settings(30_000_000, gamma=0.95, parts=zones + 1, clock=zones + 2)


def _table_text(states: States, arrays: dict[str, Array]) -> str:
    keys, values = arrays["keys"].tolist(), arrays["values"]
    if len(keys) > _MOST_ROWS_SHOWN or len(states.sizes) > 6 or states.actions > 10:
        return f"The table holds {len(keys):,} states and {states.actions} actions."
    lines = [f"{'state':<12}" + "".join(f"{f'action {action}':>10} " for action in range(states.actions))]
    for key, row in zip(keys, values, strict=True):
        cells = (f"{value:>10.3f}{' *'[int(action == row.argmax())]}" for action, value in enumerate(row))
        lines.append(f"{', '.join(map(str, states.observation(key))):<12}{''.join(cells)}")
    return "\n".join([*lines, "* marks the action that the agent takes."])
