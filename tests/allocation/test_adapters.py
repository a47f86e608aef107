"""The single, vector and SB3 adapters, against the libraries' own checkers and loops."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common import env_checker
from stable_baselines3.common.vec_env import DummyVecEnv

import courier_gym
from courier_gym import CourierGymError

ENV = "CourierAllocation-v0"
each_preset = pytest.mark.parametrize("scenario", ["two-zones", "lunch-and-dinner"])
ACTIONS = np.random.default_rng(0).integers(2, size=(80, 4))


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), (ours, theirs)


@each_preset
@pytest.mark.filterwarnings("error")
def test_both_checkers_pass_without_a_warning(scenario):
    check_env(gym.make(ENV, scenario=scenario).unwrapped)
    env_checker.check_env(gym.make(ENV, scenario=scenario), skip_render_check=False)


@each_preset
@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("limit", [None, 7])
def test_the_native_vector_env_plays_what_single_envs_play(scenario, mode, limit):
    settings = {"scenario": scenario, "max_episode_steps": limit}
    ours = gym.make_vec(ENV, 4, autoreset_mode=mode, **settings)
    theirs = gym.vector.SyncVectorEnv([lambda: gym.make(ENV, **settings)] * 4, autoreset_mode=mode)
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    for actions in ACTIONS:
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        if mode is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))


@each_preset
def test_the_sb3_env_plays_what_single_envs_play(scenario):
    ours = courier_gym.make_sb3_vec(ENV, 4, scenario=scenario)
    theirs = DummyVecEnv([lambda: gym.make(ENV, scenario=scenario)] * 4)
    assert ours.seed(5) == theirs.seed(5)
    assert_same(ours.reset(), theirs.reset())
    for actions in ACTIONS:
        assert_same(ours.step(actions), theirs.step(actions))


@pytest.mark.parametrize("action", [2, -1, 0.5, "0", None, np.array([0, 1])])
def test_a_bad_action_is_refused_and_leaves_the_env_usable(action):
    env, twin = gym.make(ENV), gym.make(ENV)
    assert_same(env.reset(seed=0), twin.reset(seed=0))
    with pytest.raises(CourierGymError, match="from 0 to 1"):
        env.step(action)
    assert_same(env.step(np.array(1)), twin.step(1))


@pytest.mark.parametrize("actions", [[0, 2], [-1, 0], [0], [0.0, 1.0], np.array([0, 2**63], np.uint64)])
def test_bad_actions_are_refused_by_the_vector_env(actions):
    envs = gym.make_vec(ENV, 2)
    envs.reset(seed=0)
    with pytest.raises(CourierGymError, match="whole number"):
        envs.step(actions)


def test_stepping_outside_an_episode_is_refused():
    env, envs = gym.make(ENV), gym.make_vec(ENV, 2, autoreset_mode="Disabled")
    for played, action in ((env, 0), (envs, [0, 0])):
        with pytest.raises(gym.error.ResetNeeded):
            played.step(action)
        played.reset(seed=0)
        for _ in range(10):
            played.step(action)
        with pytest.raises(gym.error.ResetNeeded):
            played.step(action)
