"""From a search to weights, and from weights to an agent."""

from pathlib import Path
from typing import Any

import numpy as np

from courier_baselines.city.matching.agent import family
from courier_gym import Agent, Training, Weights, make_env

from .agent import ValueMatching
from .knobs import VALUE_MATCHING
from .search import Settings, search

SHIPPED = Path(__file__).with_name("weights")
DAYS = 1200
_STEPS_A_DAY = 800  # about; a step is a minute


def train(training: Training) -> Weights:
    env = make_env(training.env_id, **training.env_kwargs)
    days = training.steps // _STEPS_A_DAY if training.steps else DAYS
    return as_weights(search(ValueMatching, VALUE_MATCHING, [env], days, training.seed, training.progress))


def as_weights(settings: Settings) -> Weights:
    summary = "\n".join(f"{name:>24} {value:8.3f}" for name, value in settings.items())
    arrays = {name: np.array(value) for name, value in settings.items()}
    return Weights("value-matching", "CourierFleet-v0", arrays, summary=summary)


def with_weights(env: Any, weights: Weights | None) -> Agent:
    weights = weights or Weights.load(SHIPPED / f"{family(env)}.npz")
    return ValueMatching(env, {name: float(value) for name, value in weights.arrays.items()})
