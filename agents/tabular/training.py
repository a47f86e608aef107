"""Q-learning on a vector env, with a table that holds only the states met so far."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym import Training, Weights
from courier_gym.toolkit import kernel

from ..shipped import scenario_name
from .agent import Array, States

_MOST_ROWS_SHOWN = 30
_MOST_ZONE_STATES = 200_000  # about what the usual steps can learn
MOST_VALUES = 1 << 23  # states that come after the table is full share its spare row
_SPARE = 0
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
# The rate is 1/2 at first and 1/2 of that after 40 updates. It falls as 1/n, so that the noise averages out.
_RATE_SCALE = 20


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
    table, rng, clock = ActionValues(states), np.random.default_rng(seed), settings.clock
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


class ActionValues:
    def __init__(self, states: States) -> None:
        rows = 1 + min(math.prod(states.sizes.tolist()), MOST_VALUES // states.actions)
        self.keys = np.zeros(rows, np.int64)
        self.values = np.zeros((rows, states.actions))
        self.updates = np.zeros((rows, states.actions), np.int64)
        self._slots = np.zeros(2 << rows.bit_length(), np.int32)  # a hash table of rows
        self._filled = 1

    def rows(self, keys: Array) -> Array:
        """The row of each state; a new state gets a new row."""
        rows = np.empty_like(keys)
        self._filled = _find_rows(self._slots, self.keys, self._filled, keys, rows)
        return rows

    def learnt(self) -> dict[str, Array]:
        rows = 1 + np.flatnonzero(self.updates[1 : self._filled].any(axis=1))
        rows = rows[self.keys[rows].argsort()]
        return {"keys": self.keys[rows], "values": self.values[rows].astype(np.float32)}


@kernel
def _find_rows(slots: Array, known: Array, filled: int, keys: Array, rows: Array) -> int:
    wrap = len(slots) - 1
    for index, key in enumerate(keys):
        slot = np.int64(np.uint64(key) * _SPREAD >> np.uint64(32)) & wrap
        while slots[slot] != _SPARE and known[slots[slot]] != key:
            slot = (slot + 1) & wrap
        if slots[slot] == _SPARE and filled < len(known):
            slots[slot], known[filled] = filled, key
            filled += 1
        rows[index] = slots[slot]
    return filled


@kernel
def choose(values: Array, rows: Array, epsilon: float, draws: Array, actions: Array) -> None:
    """Epsilon-greedy, with ties broken at random. `draws` has two uniform numbers for each row."""
    count = values.shape[1]
    for index, row in enumerate(rows):
        best = first = int(draws[index, 0] * count)
        if draws[index, 1] >= epsilon:
            for action in range(count):
                later = first + action - count * (first + action >= count)
                if values[row, later] > values[row, best]:
                    best = later
        actions[index] = best


@kernel
def update(values: Array, updates: Array, moves: tuple[Array, ...]) -> None:
    played, rows, actions, rewards, next_rows, discounts = moves
    for index, row in enumerate(rows):
        if not played[index]:
            continue
        ahead = values[next_rows[index], 0]
        for action in range(1, values.shape[1]):
            ahead = max(ahead, values[next_rows[index], action])
        action, target = actions[index], rewards[index] + discounts[index] * ahead
        rate = _RATE_SCALE / (2 * _RATE_SCALE + updates[row, action])
        values[row, action] += rate * (target - values[row, action])
        updates[row, action] += 1
