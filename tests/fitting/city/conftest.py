import pytest

import courier_gym


@pytest.fixture(scope="session")
def simulated():
    """Orders and shifts of a city whose truth is known."""
    return courier_gym.simulate_log("dinner-rush", 10, seed=1, rain_chance=0.6, patience_minutes=5)


@pytest.fixture(scope="session")
def small_log():
    return courier_gym.simulate_log("dinner-rush", 6, seed=2, demand_scale=0.3, fleet_scale=0.5)[0]
