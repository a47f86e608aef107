"""Policy search by evolution strategies: nudge every setting at once, and follow what plays better."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

_NUDGE = 0.4  # standard deviation of a trial, in each knob's steps
_RATE = 0.1  # of the first update, likewise; it falls to a fifth
_PAIRS = 10  # of opposite trials, for one update
_FACTOR_STEP = 0.6  # a step of a positive knob, in its logarithm
_LOST_MINUTES = 30  # what a lost order counts in training, on top of its 120


class Knob(NamedTuple):
    start: float
    step: float | None = None  # a change that matters; None for a positive setting, which changes by factors

    def turned(self, steps: float) -> float:
        if self.step is None:
            return self.start * math.exp(_FACTOR_STEP * steps)
        return self.start + self.step * steps


Settings = dict[str, float]
Build = Callable[[Any, Settings], Any]


def search(
    build: Build,
    knobs: dict[str, Knob],
    envs: Sequence[Any],
    days: int,
    seed: int,
    progress: Callable[[float], None] = lambda share_done: None,
) -> Settings:
    """Play about `days` days of the envs, and return the settings for `build(env, settings)`."""

    def settings_at(point: Any) -> Settings:
        return {
            name: knob.turned(float(steps)) for (name, knob), steps in zip(knobs.items(), point, strict=True)
        }

    rng, point, path, spread = np.random.default_rng(seed), np.zeros(len(knobs)), [], 0.0
    chances = _chances(build, settings_at(point), envs, rng)
    updates = max(days // (2 * _PAIRS), 1)
    for update in range(updates):
        trials, gaps = rng.normal(0, 1, (_PAIRS, len(knobs))), np.zeros(_PAIRS)
        for row, trial in enumerate(trials):
            # Both of a pair play the same day. The root keeps the hardest days from drowning the rest.
            env, day = envs[rng.choice(len(envs), p=chances)], int(rng.integers(2**31))
            plus, minus = (
                _play(build, settings_at(point + side * trial), env, day)[0] for side in (_NUDGE, -_NUDGE)
            )
            gaps[row] = (plus - minus) / math.sqrt((plus + minus) / 2 + 0.1)
        spread += (np.abs(gaps).mean() - spread) / min(update + 1, 10)
        slope = np.clip(gaps / (spread or 1.0), -2.5, 2.5) @ trials / math.sqrt(_PAIRS)
        point = point - _RATE * (1 - 0.8 * update / updates) * slope
        path.append(point)
        progress((update + 1) / updates)
    return settings_at(np.mean(path[-math.ceil(updates / 4) :], axis=0))


def _chances(build: Build, settings: Settings, envs: Sequence[Any], rng: np.random.Generator) -> Any:
    """An env is played more often the more there is to gain on it, and the less a day of it takes."""
    days = [_play(build, settings, env, int(rng.integers(2**31))) for env in envs]
    worth = np.sqrt([(minutes + 0.01) / (orders + 1) for minutes, orders in days])
    return worth / worth.sum()


def _play(build: Build, settings: Settings, env: Any, day: int) -> tuple[float, float]:
    """The day's minutes an order, and its orders."""
    agent, is_over = build(env, settings), False
    obs, info = env.reset(seed=day)
    while not is_over:
        obs, _, is_over, _, info = env.step(agent.act(obs, info))
    measures = env.unwrapped.metrics()
    return measures["avoidable_minutes"] + _LOST_MINUTES * measures["undelivered"], measures["orders"]
