"""The best short rule known for zones with travel. `fit` sizes demand by it, and a baseline plays it."""

from typing import Any

from courier_gym.scenarios.zones import ZoneObservation
from courier_gym.storage import Array

_RUSH_WEIGHT = 0.3
_STAY = 1e-6  # with nothing in sight, the nearest zone wins


def worth_of_trips(env: Any, obs: Array) -> Array:
    """(..., zones) what each zone offers for each step that it takes. `env` is an unwrapped env.

    The forecast is squared, so that a coming rush is worth a trip and a trickle is not.
    """
    seen = ZoneObservation.of(obs)
    orders = seen.waiting + _RUSH_WEIGHT * seen.forecast**2 + _STAY
    worth: Array = orders * (env.rules.serve_reward + 2 * env.waiting_costs) / (1 + env.travel[seen.position])
    return worth
