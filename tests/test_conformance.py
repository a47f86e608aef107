"""One suite over every registered id, and PettingZoo's own tests over `Couriers-v0`."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pettingzoo.test
import pytest
import supersuit
from city_views import COURIERS, Game
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env, data_equivalence

import courier_gym
from courier_gym import couriers_v0
from courier_gym.envs.catalog import ENVS

IDS = [name for name, spec in gym.registry.items() if str(spec.entry_point).startswith("courier_gym.")]
DISCRETE = [name for name in IDS if ENVS[name].has_vector]
each_id, each_discrete = (pytest.mark.parametrize("env_id", ids) for ids in (IDS, DISCRETE))
each_id_and_couriers = pytest.mark.parametrize("env_id", [*IDS, COURIERS])
SMALL_NETWORK = {"policy_kwargs": {"net_arch": [8]}, "seed": 0, "device": "cpu"}


def small(env_id):
    return {"scenario": "tiny"} if env_id == COURIERS or ENVS[env_id].is_city else {}


def make(env_id, **kwargs):
    return gym.make(env_id, **small(env_id), **kwargs)


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), (ours, theirs)


def assert_learns(model, steps):
    before = copy.deepcopy(model.policy.state_dict())
    after = model.learn(steps).policy.state_dict()
    assert all(weights.isfinite().all() for weights in after.values())
    assert any((after[name] != before[name]).any() for name in before)


@each_id
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker(env_id):
    check_env(make(env_id).unwrapped)


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_on_zones_with_a_clock():
    check_env(gym.make("CourierAllocation-v0", scenario="lunch-and-dinner").unwrapped)


@pytest.mark.torch
@each_discrete
def test_torchrl_makes_and_checks_the_env(env_id):
    from torchrl.envs import GymEnv, check_env_specs

    env = GymEnv(env_id, **small(env_id))
    env.set_seed(0)
    check_env_specs(env)
    assert len(env.rollout(3)) == 3


@pytest.mark.torch
@each_discrete
@pytest.mark.filterwarnings("error")
def test_sb3s_checker(env_id):
    from stable_baselines3.common import env_checker

    env_checker.check_env(make(env_id), skip_render_check=False)


@each_id
def test_whole_episodes_stay_inside_the_spaces(env_id):
    game = Game(
        env_id, **({"scenario": "storm", "fleet_scale": 0.3, "demand_scale": 0.3} if small(env_id) else {})
    )
    env, first = game.env, game.info
    for turn in game.turns():
        assert is_inside(env.observation_space, turn.obs)
        assert turn.action is None or turn.action in env.action_space
        assert type(turn.reward) is float
        assert {key: type(value) for key, value in turn.info.items()} == {
            key: type(first[key]) for key in first
        }
        if "action_mask" in turn.info:
            assert turn.info["action_mask"].dtype == np.int8
            assert_same(env.features.read(turn.obs, "valid") == 1, env.action_masks())


def is_inside(space, obs):
    """`obs in space`, without a Python loop over the rows of each table."""
    if isinstance(space, gym.spaces.Dict):
        return obs.keys() == space.keys() and all(is_inside(space[name], obs[name]) for name in obs)
    if isinstance(space, gym.spaces.Sequence):
        return not len(obs) or (
            obs.min(axis=0) in space.feature_space and obs.max(axis=0) in space.feature_space
        )
    return obs in space


def test_couriers_stay_inside_the_spaces():
    game = Game(COURIERS, scenario="tiny")
    for turn in game.turns():
        assert all(obs in game.env.observation_space(agent) for agent, obs in turn.obs.items())
        assert game.env.state() in game.env.state_space


@each_id_and_couriers
@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_in_mid_episode_continues_identically(env_id, duplicate):
    game = Game(env_id, **small(env_id))
    for _ in range(40 if small(env_id) else 3):
        game.step(game.agent.act(game.obs, game.info))
    twin = copy.copy(game)
    twin.env, twin.agent = duplicate(game.env), copy.deepcopy(game.agent)
    assert not game.is_over
    assert_same(list(game.turns()), list(twin.turns()))
    assert_same(game.env.metrics(), twin.env.metrics())
    assert_same(game.env.reset(), twin.env.reset())


@each_id
def test_an_episode_does_not_depend_on_the_one_before(env_id):
    used, fresh = Game(env_id, seed=1, **small(env_id)).finish(), Game(env_id, seed=2, **small(env_id))
    assert_same(used.env.reset(seed=2), (fresh.obs, fresh.info))
    for turn in list(fresh.turns())[:-1]:
        used.step(turn.action)
    assert_same((used.obs, used.env.metrics()), (fresh.obs, fresh.env.metrics()))


@each_id
def test_async_vector_envs_play_what_sync_ones_play(env_id):
    options = {"shared_memory": env_id in DISCRETE}
    ours = gym.make_vec(f"courier_gym:{env_id}", 2, "async", options, **small(env_id))
    theirs = gym.make_vec(env_id, 2, "sync", **small(env_id))
    assert_same(theirs.reset(seed=0), ours.reset(seed=0))
    theirs.action_space.seed(0)
    for _ in range(20):
        actions = theirs.action_space.sample()
        assert_same(theirs.step(actions), ours.step(actions))
    ours.close()


@each_id
def test_common_wrappers(env_id):
    env = wrappers.RenderCollection(make(env_id, render_mode="rgb_array", max_episode_steps=5))
    env = wrappers.Autoreset(wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(env)))
    if env_id in DISCRETE:
        env = wrappers.FrameStackObservation(
            wrappers.NormalizeObservation(wrappers.FlattenObservation(env)), 2
        )
    env.reset(seed=0)
    env.action_space.seed(0)
    steps = [env.step(env.action_space.sample()) for _ in range(8)]
    assert [step[4]["episode"]["l"] for step in steps if step[2] or step[3]] == [5]
    assert [frame.dtype for frame in env.render()] == [np.uint8] * 3


@pytest.mark.torch
@each_discrete
def test_dqn_and_maskable_ppo_train(env_id):
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN

    assert_learns(DQN("MlpPolicy", make(env_id), learning_starts=32, buffer_size=256, **SMALL_NETWORK), 96)
    envs = courier_gym.make_sb3_vec(env_id, 4, **small(env_id))
    assert_learns(MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, **SMALL_NETWORK), 128)
    assert not any(metrics.get("invalid_actions") for metrics in envs.env_method("metrics"))


@pytest.mark.filterwarnings("error")
def test_pettingzoos_tests():
    def aec():
        return pettingzoo.make("aec", COURIERS, scenario="tiny", fleet=3)

    def parallel():
        return pettingzoo.make("parallel", COURIERS, scenario="tiny", fleet=3)

    pettingzoo.test.api_test(aec(), 2000)
    pettingzoo.test.parallel_api_test(parallel(), 2000)
    pettingzoo.test.seed_test(aec, 100)
    pettingzoo.test.parallel_seed_test(parallel, 100)
    pettingzoo.test.state_test(aec(), parallel())
    pettingzoo.test.max_cycles_test(couriers_v0)


@pytest.mark.torch
def test_ppo_trains_one_policy_for_all_couriers_through_supersuit():
    from stable_baselines3 import PPO

    envs = supersuit.pettingzoo_env_to_vec_env_v1(couriers_v0.parallel_env(scenario="tiny", fleet=2))
    envs = supersuit.concat_vec_envs_v1(envs, 2, base_class="stable_baselines3")
    model = PPO("MlpPolicy", envs, n_steps=128, n_epochs=1, policy_kwargs={"net_arch": [8]}, device="cpu")
    assert_learns(model, 512)
    assert Game(COURIERS, model, scenario="tiny", fleet=2).finish().env.metrics()["delivered"] > 0


@each_id_and_couriers
def test_reset_refuses_options_that_it_would_ignore(env_id):
    envs = [couriers_v0.parallel_env(scenario="tiny") if env_id == COURIERS else make(env_id)]
    if env_id in DISCRETE:
        envs.append(gym.make_vec(env_id, 2, **small(env_id)))
    for env in envs:
        for name in ("scenario", "Senario", "split", "seed", "snapshott", *env.unwrapped.parameters()):
            with pytest.raises(courier_gym.CourierGymError, match=name):
                env.reset(options={name: 1})
        assert_same(env.reset(seed=1, options={"options": 1}), env.reset(seed=1))
