"""A stored trajectory pins each id: if this fails, behaviour has changed, and the id's version must rise.

`python tests/test_pins.py` stores the cases that have no trajectory yet.
"""

from pathlib import Path

import numpy as np
import pytest
from city_views import COURIERS, FLEET, Game

import courier_gym
from courier_gym.envs.catalog import ENVS

PINS = Path(__file__).with_name("pins.npz")
CASES = {
    **{env_id: (env_id, {}) for env_id in ENVS if not ENVS[env_id].is_city},
    "CourierAllocation-v0 with travel": ("CourierAllocation-v0", {"scenario": "lunch-and-dinner"}),
    **{env_id: (env_id, {"scenario": "tiny"}) for env_id in ENVS if ENVS[env_id].is_city},
    COURIERS: (COURIERS, {"scenario": "tiny"}),
    **{name: ("CourierDispatch-v0", {"scenario": name}) for name in ("dinner-rush", "shortage", "storm")},
    **{name: ("CourierDispatch-v0", {"scenario": name}) for name in ("downtown", "river")},
}
_OBSERVATIONS_KEPT = 12
# An id may gain tables and measures under new keys. These came after the trajectories were stored.
_ADDED = {
    *("insertions", "activities", "routes", "placed", "shifts", "day", "top_speeds", "rain", "counts"),
    *("ride_minutes", "extra_ride_minutes", "long_rides", "orders_per_wave"),
}


class Cycle:
    """Takes the actions in turn. It uses neither chance nor a built-in agent, so only the env is pinned."""

    def __init__(self, env):
        self.env, self.count = env, 0

    def act(self, obs, info):
        self.count += 1
        if self.env.spec.id != FLEET:
            return self.count % self.env.action_space.n
        moves = [
            (courier, self.count % 4) for courier in obs["couriers"][:, 0] if (courier + self.count) % 9 == 0
        ]
        return {"assign": obs["pairs"][self.count % 2 :: 3, :2], "move": moves}


def _pinned(named):
    return [value for name, value in named.items() if name not in _ADDED]


def trajectory(env_id, kwargs):
    """Every reward, some observations and the final measures, in one row."""
    game = Game(env_id, Cycle, seed=7, **kwargs)
    turns = list(game.turns())
    kept = [turn.obs for turn in turns[:: 1 + len(turns) // _OBSERVATIONS_KEPT]]
    arrays = [array for obs in kept for array in (_pinned(obs) if isinstance(obs, dict) else [obs])]
    measures = _pinned(dict(sorted(game.env.metrics().items())))
    return np.concatenate([[turn.reward for turn in turns], *map(np.ravel, arrays), measures])


@pytest.mark.parametrize("name", CASES)
def test_the_stored_trajectory_is_played_again(name):
    with np.load(PINS) as pins:
        np.testing.assert_allclose(trajectory(*CASES[name]), pins[name], rtol=1e-5, atol=1e-5)


def test_a_random_citys_seed_keeps_its_city():
    cities = [courier_gym.random_city(seed) for seed in range(4)]
    shapes = [
        (len(city.map.restaurants), len(city.rosters[0]), round(city.demand.rates.sum())) for city in cities
    ]
    assert shapes == [(198, 115, 1011), (41, 115, 695), (58, 52, 328), (18, 14, 194)]


if __name__ == "__main__":
    with np.load(PINS) as pins:
        stored = dict(pins)
    new = {name: trajectory(*case).astype(np.float32) for name, case in CASES.items() if name not in stored}
    np.savez_compressed(PINS, **stored, **new)
