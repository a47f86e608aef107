"""The best short rule known for zones with travel. `fit` sizes demand by it, and a baseline plays it."""

from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.scenarios.zones import ZoneObservation

# From a grid search on training days of lunch-and-dinner, dinner-rush and the city of the Wolt log.
_RUSH_WEIGHT, _TRAVEL_POWER = 0.1, 1.4
_STAY = 1e-6  # with nothing to gain, the nearest zone wins


def worth_of_trips(env: Any, obs: Array) -> Array:
    """(..., zones) the waiting cost that each zone offers to relieve, against the steps that it takes.

    The forecast is squared, so that a coming rush is worth a trip and a trickle is not. `env` is unwrapped.
    """
    seen = ZoneObservation.of(obs)
    orders = np.sqrt(seen.waiting) + _RUSH_WEIGHT * seen.forecast**2 + _STAY
    worth: Array = orders * (env.waiting_costs + _STAY) / (1 + env.travel[seen.position]) ** _TRAVEL_POWER
    return worth
