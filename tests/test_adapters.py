"""The adapters, against the libraries' own classes call by call, and under copies and threads."""

import copy
import pickle
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
import supersuit
from city_views import DISPATCH, REPOSITION
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import courier_gym
from courier_gym import CourierGymError, couriers_v0

ENV = "CourierAllocation-v0"
# Days of very different sizes, so that the arrays grow while other days are in play.
TOWN = {"scenario": "tiny", "day_spread": 1.0, "fleet": 4}
each_env = pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        (ENV, {"max_episode_steps": -1, "disable_env_checker": True, "render_mode": "ansi"}),
        (ENV, {"scenario": "lunch-and-dinner", "max_episode_steps": 7}),
        ("BanditClassification-v0", {"render_mode": "rgb_array"}),
        (DISPATCH, TOWN),
        (REPOSITION, TOWN | {"max_episode_steps": 90}),
    ],
)
ACTIONS = np.random.default_rng(0).integers(2, size=(300, 3))


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True), (ours, theirs)


class Pair:
    """Makes each call on our env and on its reference, and compares what comes back."""

    def __init__(self, ours, theirs):
        self.both = ours, theirs

    def same(self, call):
        ours, theirs = map(call, self.both)
        assert_same(ours, theirs)
        return ours

    def equal(self, call):
        """For measures, which may be NaN."""
        np.testing.assert_equal(*map(call, self.both))

    def refuse(self, call):
        for envs in self.both:
            with pytest.raises((ValueError, TypeError, AttributeError, IndexError, gym.error.Error)):
                call(envs)


@each_env
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_the_native_vector_env_answers_as_a_sync_vector_env(env_id, settings, mode):
    pair = Pair(
        gym.make_vec(env_id, 3, autoreset_mode=mode, **settings),
        gym.vector.SyncVectorEnv([lambda: gym.make(env_id, **settings)] * 3, autoreset_mode=mode),
    )

    def play(steps):
        ends, waiting = 0, np.zeros(3, bool)
        for actions in ACTIONS[:steps]:
            if mode is AutoresetMode.NEXT_STEP:
                actions = np.where(waiting, -1, actions)  # a sub-env that resets now ignores its action
            _, _, terminated, truncated, _ = pair.same(lambda envs, actions=actions: envs.step(actions))
            waiting = terminated | truncated
            ends += waiting.sum()
            if mode is AutoresetMode.DISABLED and waiting.any():
                pair.same(lambda envs, mask=waiting: envs.reset(options={"reset_mask": mask}))
        return ends

    pair.refuse(lambda envs: envs.step([0, 0, 0]))
    pair.refuse(lambda envs: envs.call("metrics"))
    pair.same(lambda envs: envs.reset(seed=5))
    assert play(300) > 2
    pair.equal(lambda envs: envs.call("metrics"))
    for name in ("action_masks", "action_space", "parameters", "render", "render_mode", "scenario_name"):
        pair.same(lambda envs, name=name: envs.get_attr(name))
    pair.same(lambda envs: envs.render())

    pair.same(lambda envs: envs.reset(seed=[2**70, None, 0]))
    pair.same(lambda envs: envs.reset(seed=9, options={"reset_mask": np.array([False, False, True])}))
    assert pair.same(lambda envs: envs.np_random_seed) == (2**70, 6, 11)
    pair.same(lambda envs: [generator.random() for generator in envs.np_random])
    pair.same(lambda envs: envs.set_attr("np_random", np.random.default_rng(1)))
    pair.same(lambda envs: envs.reset(seed=[None, 3, None]))
    assert pair.same(lambda envs: envs.np_random_seed) == (-1, 3, -1)
    play(30)

    pair.same(lambda envs: envs.set_attr("note", ["a", "b", "c"]))
    assert pair.same(lambda envs: envs.get_attr("note")) == ("a", "b", "c")
    pair.refuse(lambda envs: envs.set_attr("note", [1, 2]))
    pair.refuse(lambda envs: envs.get_attr("nothing"))
    for seed in (-1, 1.5, "123", [1, 2], [-1, 2, 3], [1.5, 2, 3]):
        pair.refuse(lambda envs, seed=seed: envs.reset(seed=seed))
    for mask in (np.zeros(3, bool), np.ones(2, bool), np.ones(3, int)):
        pair.refuse(lambda envs, mask=mask: envs.reset(options={"reset_mask": mask}))
    pair.refuse(lambda envs: envs.reset(options={"scenario": "storm"}))
    pair.same(lambda envs: envs.reset(seed=1))
    pair.same(lambda envs: envs.step(np.array([1, 0, 1], object)))
    for actions in ([99, 0, 0], [-1, 0, 0], [0.0, 1.0, 1.0], [None, 0, 0], [0, 0], [[0], [0], [0]]):
        pair.same(lambda envs: envs.reset(seed=1))  # the reference stops half-way through a refused step
        pair.refuse(lambda envs, actions=actions: envs.step(actions))


@pytest.mark.parametrize("limit", [0, -2, 2.5, "3"])
def test_a_bad_step_limit_is_refused_as_by_a_sync_vector_env(limit):
    Pair("vector_entry_point", "sync").refuse(
        lambda mode: gym.make_vec(ENV, 2, mode, max_episode_steps=limit)
    )


@pytest.mark.torch
@each_env
def test_the_sb3_env_answers_as_a_dummy_vec_env(env_id, settings):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    ours = courier_gym.make_sb3_vec(env_id, 3, **settings)
    pair = Pair(ours, DummyVecEnv([lambda: gym.make(env_id, **settings)] * 3))

    def play(steps):
        ends = 0
        for actions in ACTIONS[:steps]:
            ends += pair.same(lambda envs, actions=actions: envs.step(actions))[2].sum()
            pair.same(lambda envs: envs.reset_infos)
        return ends

    pair.refuse(lambda envs: envs.step(ACTIONS[0]))
    pair.same(lambda envs: (envs.seed(5), envs.reset(), envs.reset_infos, envs.metadata, envs.render_mode))
    assert play(300) > 2
    pair.same(lambda envs: envs.reset())  # the seeds count once
    for at in (None, 1, -1, [2, 0], range(2), []):
        for name in ("action_space", "observation_space", "render_mode", "scenario_name", "np_random_seed"):
            pair.same(lambda envs, name=name, at=at: envs.get_attr(name, at))
        for name in ("action_masks", "parameters", "render"):
            pair.same(lambda envs, name=name, at=at: envs.env_method(name, indices=at))
        pair.same(lambda envs, at=at: envs.env_is_wrapped(Monitor, at))
        pair.same(lambda envs, at=at: envs.env_method("reset", seed=7, indices=at))
        play(3)
        pair.equal(lambda envs, at=at: envs.env_method("metrics", indices=at))
    pair.same(lambda envs: [(spec.id, spec.max_episode_steps) for spec in envs.get_attr("spec")])
    pair.same(lambda envs: envs.get_images() if ours.render_mode == "rgb_array" else None)

    pair.same(lambda envs: (envs.set_attr("note", "all"), envs.set_attr("note", "one", 1)))
    assert pair.same(lambda envs: envs.get_attr("note")) == ["all", "one", "all"]
    pair.same(lambda envs: [envs.has_attr(name) for name in ("action_masks", "note", "num_envs")])
    pair.refuse(lambda envs: envs.get_attr("render_mode", 3))
    pair.refuse(lambda envs: envs.env_method("nothing"))
    pair.refuse(lambda envs: envs.step(np.array([99, 0, 0])))
    pair.same(lambda envs: (envs.seed(1), envs.set_options([{}, {"for_a_wrapper": 1}, {}]), envs.reset()))
    play(3)
    pair.refuse(lambda envs: (envs.set_options({"scenario": "storm"}), envs.reset()))
    with pytest.raises(CourierGymError, match="fixed when the env is made"):
        ours.set_attr("scenario", "storm")  # on single envs it would do nothing, without a word


@pytest.mark.torch
def test_sb3_gives_each_sub_env_its_own_snapshot():
    from stable_baselines3.common.vec_env import DummyVecEnv

    env = gym.make(DISPATCH, scenario="tiny")
    env.reset(seed=0)
    options = [{}, {"snapshot": env.unwrapped.snapshot()}, {}]
    theirs = DummyVecEnv([lambda: gym.make(DISPATCH, scenario="tiny")] * 3)
    pair = Pair(courier_gym.make_sb3_vec(DISPATCH, 3, scenario="tiny"), theirs)
    pair.same(lambda envs: (envs.seed(1), envs.set_options(options), envs.reset(), envs.step(ACTIONS[0])))


def test_a_parameter_on_which_a_list_of_cities_differs_is_no_reset_option():
    cities = ["tiny", "storm"]
    env = gym.make(DISPATCH, scenario=cities)
    differing = gym.make(DISPATCH, scenario="tiny").unwrapped.parameters().keys() - env.unwrapped.parameters()
    with pytest.raises(CourierGymError, match="fixed when the env is made"):
        env.reset(options={min(differing): 1})


def new_envs():
    lunch = {"scenario": "lunch-and-dinner"}
    return gym.make(ENV, **lunch), gym.make_vec(ENV, 2, **lunch), couriers_v0.parallel_env(scenario="tiny")


def next_episode(env):
    """A mark of the episode that an unseeded reset starts."""
    env.reset()
    return env.unwrapped.core.keys.tolist()


@pytest.mark.parametrize("env", new_envs(), ids=["single", "vector", "couriers"])
def test_copies_of_a_new_env_play_episodes_of_their_own(env):
    assert next_episode(copy.deepcopy(env)) != next_episode(copy.deepcopy(env))


@pytest.mark.parametrize("env", new_envs(), ids=["single", "vector", "couriers"])
def test_a_generator_that_is_set_decides_the_episodes(env):
    def episodes(seed):
        env.np_random = np.random.default_rng(seed)
        return next_episode(env), next_episode(env)

    first, second = episodes(1)
    assert first != second
    assert episodes(1) == (first, second) != episodes(2)


@pytest.mark.parametrize("was_reset", [False, True])
def test_supersuits_copies_play_days_of_their_own(was_reset):
    env = couriers_v0.parallel_env(scenario="tiny")
    if was_reset:  # as in PettingZoo's tutorial
        env.reset(seed=0)
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 3)
    envs.reset()
    seen = [envs.step(np.zeros(envs.num_envs, int))[0].reshape(3, -1) for _ in range(200)]
    assert len({row.tobytes() for row in np.hstack(seen)}) == 3


def test_a_deep_copy_of_couriers_goes_on_to_the_same_day():
    env = couriers_v0.parallel_env(scenario="tiny")
    env.reset(seed=0)
    assert next_episode(copy.deepcopy(env)) == next_episode(env)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_an_env_with_a_window_can_be_copied(duplicate, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = couriers_v0.parallel_env(scenario="tiny", render_mode="human")
    env.reset(seed=0)
    assert_same(duplicate(env).step({}), env.step({}))
    env.close()


@pytest.mark.parametrize(
    ("make", "action"),
    [
        (lambda: gym.make(DISPATCH, scenario="tiny"), 0),
        (lambda: gym.make_vec(DISPATCH, 2, scenario="tiny"), [0, 0]),
        (lambda: couriers_v0.parallel_env(scenario="tiny"), {}),
    ],
    ids=["single", "vector", "couriers"],
)
def test_a_second_thread_is_refused_while_the_first_is_in_the_env(make, action):
    env, twin = make(), make()
    assert_same(env.reset(seed=0), twin.reset(seed=0))
    inside, go_on = threading.Event(), threading.Event()

    def pause_in_the_core(frame, event, _):
        if event == "call" and frame.f_locals.get("self") is env.unwrapped.core:
            inside.set()
            go_on.wait(30)

    first = threading.Thread(target=lambda: (sys.setprofile(pause_in_the_core), env.step(action)))
    first.start()
    try:
        assert inside.wait(30)
        for call in (env.reset, env.metrics, lambda: env.step(action), lambda: copy.deepcopy(env)):
            with pytest.raises(CourierGymError, match="another thread"):
                call()
    finally:
        go_on.set()
        first.join()
    twin.step(action)
    assert_same(env.step(action), twin.step(action))  # threads may take turns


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
