import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from courier_gym import CourierGymError, ZoneObservation, ZoneScenario

ENV = "CourierAllocation-v0"


def far_zone_always_orders():
    chances = np.tile([0.0, 1.0], (1, 6, 1))
    travel, weights = np.array([[0, 2], [2, 0]]), np.array([1, 1.5])
    return ZoneScenario("road", chances, travel, segments=np.array([0, 1]), segment_weights=weights)


def test_with_no_arguments_it_is_the_two_zone_shift():
    env = gym.make(ENV)
    assert env.observation_space == gym.spaces.MultiDiscrete([3, 3])
    assert env.action_space == gym.spaces.Discrete(2)
    for seed in range(30):
        obs, _ = env.reset(seed=seed)
        for step in range(10):
            action, left = (seed + step // 3) % 2, obs.copy()
            served = left[action] > 0
            left[action] -= served
            obs, reward, terminated, truncated, _ = env.step(action)
            assert reward == (10 if served else -3) - 2 * left.sum()
            assert set(obs - left) <= {0, 1} and obs.max() <= 2
            assert (terminated, truncated) == (False, step == 9)


def test_a_day_with_travel_worked_out_by_hand():
    env = gym.make(ENV, scenario=far_zone_always_orders())
    env.reset(seed=0)
    # Two steps on the road cost 3 each, and in the second an order waits, at 3. Then one of two is served.
    obs, reward, terminated, _, _ = env.step(1)
    assert (reward, terminated) == (-3 - (3 + 3) + (10 - 3), False)
    seen = ZoneObservation.of(obs)
    assert (seen.waiting.tolist(), seen.position, seen.step) == ([0, 2], 1, 3)
    assert seen.forecast == pytest.approx([0, 3], abs=0.1) and seen.segments.tolist() == [0, 1]
    assert env.step(1)[1] == 10 - 3
    # The day ends on the way back, while two orders wait and two more are turned away.
    assert env.step(0)[1:4] == (2 * (-3 - 6), True, False)
    expected = {"orders": 6, "served_share": 2 / 6, "turned_away_share": 2 / 6, "wait_steps": 7 / 4}
    assert env.unwrapped.metrics() == pytest.approx(expected)


def test_the_same_seed_gives_the_same_orders_under_any_agent_and_the_splits_differ():
    def orders(seed, action, split="train"):
        env = gym.make(ENV, scenario="lunch-and-dinner", split=split)
        env.reset(seed=seed)
        while not env.step(action())[2]:
            pass
        return env.unwrapped.metrics()["orders"]

    rng = np.random.default_rng(0)
    staying = [orders(seed, lambda: 0) for seed in range(8)]
    assert staying == [orders(seed, lambda: rng.integers(3)) for seed in range(8)]
    assert staying != [orders(seed, lambda: 0, "test") for seed in range(8)]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(clone):
    env = gym.make(ENV, scenario="lunch-and-dinner")
    env.reset(seed=1)
    env.step(1)
    twin = clone(env)
    for action in (2, 2, 0, 1):
        assert data_equivalence(env.step(action), twin.step(action), exact=True)


def test_pictures_show_the_state():
    text = gym.make(ENV, scenario=far_zone_always_orders(), render_mode="ansi")
    text.reset(seed=0)
    text.step(1)
    assert text.render().splitlines() == [
        "00:45   step 3 of 6   served 1",
        "zone 0  [  ]  forecast 0.0",
        "zone 1  [##]  forecast 3.0  <- courier",
    ]
    image = gym.make(ENV, scenario=far_zone_always_orders(), render_mode="rgb_array")
    image.reset(seed=0)
    before = image.render()
    image.step(1)
    assert before.dtype == np.uint8 and (before[50:-50] != image.render()[50:-50]).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"waiting_costs": 1}, "Did you mean 'waiting_cost'"),
        ({"most_waiting": 0}, "nearest valid value is 1"),
        ({"scenario": "lunch-dinner"}, "Did you mean 'lunch-and-dinner'"),
        ({"split": "tests"}, "Did you mean 'test'"),
        ({"render_mode": "rgb"}, "rgb_array"),
    ],
)
def test_bad_arguments_name_the_nearest_choice(settings, message):
    with pytest.raises(CourierGymError, match=message):
        gym.make_vec(ENV, **settings)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"chances": np.zeros((4, 2))}, r"\(days, steps, zones\)"),
        ({"chances": np.full((1, 4, 2), 1.5)}, "each of chances .* nearest valid value is 1"),
        ({"chances": np.full((1, 4, 2), np.nan)}, "each of chances"),
        ({"travel": [[0, 1.5], [2, 0]]}, "each of travel must be a whole number"),
        ({"travel": [0, 1]}, r"shape \(2, 2\)"),
        ({"segments": [0, 1]}, "each of segments"),
    ],
)
def test_a_bad_scenario_is_refused_before_the_kernel_reads_it(fields, message):
    with pytest.raises(CourierGymError, match=message):
        ZoneScenario("bad", **{"chances": np.zeros((1, 4, 2))} | fields)
