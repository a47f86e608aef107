"""Policy search for both matchers, by evolution strategies: nudge each setting, and follow the gain."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier_baselines.city.matching import family
from courier_gym import Agent, Training, Weights, make_env

from .agent import ValueMatching

SHIPPED = Path(__file__).with_name("weights")
DAYS = 1200
_STEPS_A_DAY = 800  # about; a step is a minute
_NUDGE = 0.4  # standard deviation of a trial, in each setting's steps
_RATE = 0.1  # of the first update, likewise; it falls to a fifth
_PAIRS = 10  # of opposite trials, for one update
_FACTOR_STEP = 0.6  # a step of a positive setting, in its logarithm
_LOST_MINUTES = 30  # what a lost order counts in training, on top of its 120


class Dimension(NamedTuple):
    """One setting of a search space."""

    start: float
    step: float | None = None  # a change that matters; None for a positive setting, which changes by factors

    def moved(self, steps: float) -> float:
        if self.step is None:
            return self.start * math.exp(_FACTOR_STEP * steps)
        return self.start + self.step * steps


_SHARED = {
    "drive_cost": Dimension(0.1, 0.15),
    "join_cost": Dimension(1, 2),
    "serve_gain": Dimension(25),
    "age_gain": Dimension(0.5, 0.25),
    "rescue_gain": Dimension(60),
    "rescue_minutes": Dimension(20),
    "horizon_minutes": Dimension(15),
    "leave_margin": Dimension(0.8, 1),
    "noise_margin": Dimension(0.5, 1),
    "join_margin": Dimension(4, 2),
    "forecast_trust": Dimension(0.3),
    "restaurant_prior": Dimension(0.3),
}
MATCHING = _SHARED | {
    "work_cost": Dimension(0.1, 0.1),
    "reach_minutes": Dimension(10),
    "crowding": Dimension(1),
    "stay_bonus": Dimension(1.3),
}
VALUE_MATCHING = _SHARED | {
    "work_cost": Dimension(-0.2, 0.1),
    "minute_price": Dimension(0.23),
    "overtime_minutes": Dimension(3, 6),
    "refund_minutes": Dimension(28, 15),
    "move_cost": Dimension(0.02),
    "move_minute_cost": Dimension(0.01),
    "power_of_load": Dimension(0.8, 0.5),
    "power_of_backlog": Dimension(0.3, 0.3),
    "power_of_pool": Dimension(-0.5, 0.7),
    "power_of_delay": Dimension(0.35, 0.3),
    "power_of_spare": Dimension(-0.9, 1),
    "power_of_leaving": Dimension(0.2, 1.5),
    "power_of_trend": Dimension(0.5, 0.5),
    "sequel_share": Dimension(0.4, 0.2),
    "sequel_drive_cost": Dimension(0.6, 0.2),
    "sequel_wait_cost": Dimension(0.1, 0.1),
    "sequel_price_share": Dimension(0.6, 0.4),
    "sequel_unserved_minutes": Dimension(15),
    "soon_worth": Dimension(7),
    "soon_reach_minutes": Dimension(10),
    "soon_saturation": Dimension(1.7),
    "soon_supply_minutes": Dimension(17),
    "soon_value_minutes": Dimension(13),
    "soon_shift_minutes": Dimension(40),
    "soon_demand_power": Dimension(0.9, 0.3),
    "soon_scarcity_power": Dimension(-0.5, 0.3),
    "later_worth": Dimension(12),
    "later_reach_minutes": Dimension(30),
    "later_saturation": Dimension(1.9),
    "later_supply_minutes": Dimension(17),
    "later_value_minutes": Dimension(50),
    "later_shift_minutes": Dimension(20),
    "later_demand_power": Dimension(1.5, 0.3),
    "later_scarcity_power": Dimension(0.1, 0.3),
}
# With stacking, an order is best given early, and a courier's minutes are dearer.
STACKING = {"serve_gain": Dimension(70), "leave_margin": Dimension(3, 2), "join_margin": Dimension(10, 4)}
MATCHING_STACKING = MATCHING | STACKING | {"work_cost": Dimension(0.8, 0.3)}
VALUE_MATCHING_STACKING = VALUE_MATCHING | STACKING | {"work_cost": Dimension(0.3, 0.3)}

Settings = dict[str, float]
Build = Callable[[Any, Settings], Any]


def train(training: Training) -> Weights:
    each = [{} if scenario is None else {"scenario": scenario} for scenario in training.scenarios]
    envs = [make_env(training.env_id, **training.env_kwargs | own) for own in each]
    space = VALUE_MATCHING_STACKING if all(family(env) == "stacking" for env in envs) else VALUE_MATCHING
    days = training.steps // _STEPS_A_DAY if training.steps else DAYS
    return as_weights(search(ValueMatching, space, envs, days, training.seed, training.progress))


def as_weights(settings: Settings) -> Weights:
    summary = "\n".join(f"{name:>24} {value:8.3f}" for name, value in settings.items())
    arrays = {name: np.array(value) for name, value in settings.items()}
    return Weights("value-matching", "CourierFleet-v0", arrays, summary=summary)


def with_weights(env: Any, weights: Weights | None) -> Agent:
    weights = weights or Weights.load(SHIPPED / f"{family(env)}.npz")
    return ValueMatching(env, {name: float(value) for name, value in weights.arrays.items()})


def search(
    build: Build,
    space: dict[str, Dimension],
    envs: Sequence[Any],
    days: int,
    seed: int,
    progress: Callable[[float], None] = lambda share_done: None,
) -> Settings:
    """Play about `days` days of the envs, and return the settings for `build(env, settings)`."""

    def settings_at(point: Any) -> Settings:
        return {
            name: dimension.moved(float(steps))
            for (name, dimension), steps in zip(space.items(), point, strict=True)
        }

    rng, point, path, spread = np.random.default_rng(seed), np.zeros(len(space)), [], 0.0
    chances = _chances(build, settings_at(point), envs, rng)
    updates = max(days // (2 * _PAIRS), 1)
    for update in range(updates):
        trials, gaps = rng.normal(0, 1, (_PAIRS, len(space))), np.zeros(_PAIRS)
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
