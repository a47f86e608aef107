"""Agents that bring their own wrappers, env id or number of candidates, and agents that look ahead."""

import functools
import json
import re
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from courier_gym import CourierGymError, evaluate, make_agent, write_report
from courier_gym.cli.main import main
from courier_gym.envs.allocation import AllocationEnv
from courier_gym.envs.dispatch import DispatchEnv
from courier_gym.evaluation import suites

SHIFT, DISPATCH = "CourierAllocation-v0", "CourierDispatch-v0"
TINY = {"scenario": "tiny", "episodes": 3}
CODE = """
import gymnasium as gym


class Named(gym.ObservationWrapper):
    def observation(self, obs):
        return {"waiting": obs}


def busiest(obs):
    return obs["waiting"].argmax()


gym.register("InFile-v0", lambda **kwargs: Named(gym.make("CourierAllocation-v0", **kwargs)))
"""


class Reversed(gym.Wrapper):
    """Zones in the other order, and a reward that flatters. It changes the observation in place."""

    def reset(self, **kwargs):
        obs, info = self.env.reset(**kwargs)
        obs[:] = obs[::-1].copy()
        return obs, info

    def step(self, action):
        obs, _, *rest = self.env.step(1 - action)
        obs[:] = obs[::-1].copy()
        return obs, 1000.0, *rest


def last_busiest(obs):
    return 1 - obs[::-1].argmax()


def first(obs):
    return 1


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(CODE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    known = set(gym.registry)
    yield tmp_path
    for env_id in set(gym.registry) - known:
        del gym.registry[env_id]


def same(one, other):
    return one.returns.tolist() == other.returns.tolist()


def test_own_agents_play_wrapped_and_built_in_ones_bare_for_the_envs_own_return():
    result = evaluate(SHIFT, {"mine": last_busiest}, wrappers=[Reversed], episodes=20)
    assert same(result["mine"], result["greedy"]) and result["mine"].metrics == result["greedy"].metrics
    assert "mine played through Reversed." in str(result)
    each = evaluate(SHIFT, {"a": last_busiest, "b": last_busiest}, wrappers={"a": [Reversed]}, episodes=20)
    assert same(each["a"], result["greedy"]) and not same(each["b"], result["greedy"])
    assert "No agent played through" in str(evaluate(SHIFT, ["random"], wrappers=[Reversed], episodes=2))


def test_the_manuals_wrappers_can_be_judged_and_reported(folder):
    page = (Path(__file__).parents[2] / "docs/city.md").read_text()
    code = next(block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "Wrapper" in block)
    exec(code, names := {"gym": gym, "play": lambda *_: None})

    class Agent:
        def __init__(self, env):
            self.size = env.unwrapped.observation_space.shape[0] + env.unwrapped.map.zone_count
            assert env.observation_space.shape == (self.size,)

        def act(self, obs, info):
            assert len(obs) == self.size
            return 1

    wrappers = [names["WithSpareCouriers"], names["OnlyPromises"]]
    result = evaluate(DISPATCH, [Agent], wrappers=wrappers, **TINY)
    assert same(result["Agent"], evaluate(DISPATCH, [first], **TINY)["first"])
    write_report(result, "report.html")
    assert "Agent played through WithSpareCouriers, OnlyPromises." in (folder / "report.html").read_text()


def test_a_guards_fallback_acts_beneath_the_wrappers():
    result = evaluate(SHIFT, {"broken": lambda obs: 1 / 0}, wrappers=[Reversed], guard=True, episodes=9)
    assert same(result["broken"], result["greedy"]) and result["broken"].metrics["guard_exceptions"] == 10
    in_a_box = functools.partial(
        gym.wrappers.TransformAction, func=lambda box: box.argmax(), action_space=gym.spaces.Box(0, 2, (2,))
    )
    agents = {"boxes": lambda obs: obs.astype(np.float32), "invalid": lambda obs: np.full(2, 9, np.float32)}
    result = evaluate(SHIFT, agents, wrappers=[in_a_box], guard=True, episodes=9)
    assert [result[name].metrics["guard_invalid"] for name in agents] == [0, 10]
    assert all(same(result[name], result["greedy"]) for name in agents)


@pytest.mark.torch
def test_an_sb3_zip_plays_through_the_wrapper_that_it_was_trained_behind():
    from stable_baselines3 import A2C

    stacked = functools.partial(gym.wrappers.FrameStackObservation, stack_size=2)
    env = stacked(gym.make(DISPATCH, scenario="tiny", split="test", candidates=3))
    model = A2C("MlpPolicy", env, seed=0)
    model.save("model.zip")
    (obs, _), total, done = env.reset(seed=0), 0, False
    while not done:
        obs, reward, done, *_ = env.step(model.predict(obs, deterministic=True)[0])
        total += reward
    result = evaluate(DISPATCH, "model.zip", wrappers=[stacked], candidates={"model.zip": 3}, **TINY)
    assert result["model.zip"].returns[0] == total


class Unseeded(gym.Wrapper):
    def reset(self, **kwargs):
        return self.env.reset()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrappers": [Unseeded]}, "with the seed that it is given"),
        ({"wrappers": [lambda env: gym.wrappers.TimeLimit(env, 3)]}, "ended the episode early"),
        ({"wrappers": [gym.wrappers.TimeLimit]}, "cannot build the wrapper TimeLimit"),
        ({"wrappers": [gym.ObservationWrapper]}, "NotImplementedError"),
        ({"wrappers": [lambda env: gym.make(SHIFT)]}, "must return a wrapper of the env"),
        ({"wrappers": [gym.wrappers.NormalizeObservation]}, "without the statistics of training"),
        ({"wrappers": ["own.py"]}, "such as file.py:Class"),
        ({"wrappers": ["own.py:named"]}, "Did you mean 'Named'"),
        ({"wrappers": {"frist": [Reversed]}}, "Did you mean 'first'"),
        ({"wrappers": [Reversed], "shadow": True}, "cannot shadow"),
        ({"candidates": {"first": 3}}, "only the city envs"),
    ],
)
def test_what_would_not_compare_is_refused(options, message):
    with pytest.raises(CourierGymError, match=message):
        evaluate(SHIFT, [first], episodes=2, **options)


def test_wrappers_and_ids_give_the_same_results_on_workers_and_after_a_resume(folder):
    class Counted(gym.ObservationWrapper):
        """Were it kept, an episode would depend on those that its process had played before."""

        count = 0

        def observation(self, obs):
            self.count += 1
            return self.count % 3

    gym.register("Counted-v0", lambda **kwargs: Counted(gym.make(SHIFT, **kwargs)))
    studies = {
        "a": functools.partial(evaluate, "Counted-v0", [lambda obs: obs % 2], wrappers=[Counted], episodes=8),
        "b": functools.partial(evaluate, "own.py:InFile-v0", ["own.py:busiest"], episodes=8),
    }
    for out, study in studies.items():
        assert study(jobs=2, out=out) == study() == study(out=out)
    with pytest.raises(CourierGymError, match="wrappers is now missing"):
        studies["a"](out="a", wrappers=None)
    named = functools.partial(evaluate, SHIFT, [first], wrappers=["own.py:Named"], episodes=2, out="c")
    named()
    del gym.registry["InFile-v0"]
    (folder / "own.py").write_text(CODE + "\n")
    with pytest.raises(CourierGymError, match=r"own\.py has changed"):
        named()


def test_bench_takes_wrappers_and_ids(capsys):
    agent = ["--agent", "own.py:busiest", "--episodes", "5", "--json"]
    for words in (
        [SHIFT, "--wrapper", "own.py:Named"],
        [SHIFT, "--wrapper", "own.py:busiest=own.py:Named"],
        ["own.py:InFile-v0"],
    ):
        assert main(["bench", *words, *agent]) == 0
        mine, greedy = json.loads(capsys.readouterr().out)["results"]
        assert mine["mean_return"] == greedy["mean_return"]
    assert main(["bench", SHIFT, "--wrapper", "other=own.py:Named", *agent]) == 2
    assert main(["bench", "own.py:Other-v0", *agent]) == 2


def test_built_in_agents_of_every_view_play_a_subclass_with_its_settings():
    class Mine(DispatchEnv):
        def __init__(self, **kwargs):
            super().__init__(fleet_scale=0.5, **kwargs)

    gym.register("Mine-v0", Mine, kwargs={"scenario": "tiny"})
    agents = ["dqn", "stay", first]
    own, plain = evaluate("Mine-v0", agents, episodes=3), evaluate(DISPATCH, agents, fleet_scale=0.5, **TINY)
    assert all(map(same, own.results, plain.results))
    assert [row.env for row in own.results] == ["Mine-v0", "CourierReposition-v0", "Mine-v0", "Mine-v0"]
    write_report(own, "report.html")
    env = gym.make("Mine-v0")
    assert env.action_space.contains(make_agent("greedy", env).act(*env.reset(seed=0)))
    with pytest.raises(CourierGymError, match="Mine-v0 changes fleet_scale"):
        evaluate("Mine-v0", [first], suite="v0")


def test_a_subclass_keeps_its_own_rules_and_spaces():
    class Doubled(AllocationEnv):
        def step(self, action):
            obs, reward, *rest = super().step(action)
            return obs, 2 * reward, *rest

    class Blind(DispatchEnv):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.observation_space = gym.spaces.Discrete(1)

    gym.register("Doubled-v0", Doubled)
    gym.register("Blind-v0", Blind)
    gym.register("Deaf-v0", lambda **kwargs: AllocationEnv())
    row, plain = (evaluate(env_id, ["greedy"], episodes=4)["greedy"] for env_id in ("Doubled-v0", SHIFT))
    assert row.mean_return == 2 * plain.mean_return and row.exact_return is None
    assert [row.env for row in evaluate("Blind-v0", [first], **TINY).results] == ["Blind-v0", DISPATCH]
    for env_id, message in {"Deaf-v0": "ignores `split`", "CartPole-v1": "neither subclasses"}.items():
        with pytest.raises(CourierGymError, match=message):
            evaluate(env_id, [first])


class Counting:
    def __init__(self, env):
        self.actions = env.action_space.n

    def act(self, obs, info):
        assert len(info["action_mask"]) == self.actions
        return np.flatnonzero(info["action_mask"])[-1]


class Two(Counting):
    candidates = 2


def test_each_agent_may_choose_its_candidates():
    two, usual = (evaluate(DISPATCH, [Counting], candidates=count, **TINY) for count in (2, None))
    result = evaluate(
        DISPATCH, {"a": Two, "b": Counting, "c": Counting}, candidates={"b": 2}, shadow=True, **TINY
    )
    assert same(result["a"], two["Counting"]) and same(result["b"], two["Counting"])
    assert same(result["c"], usual["Counting"]) and not same(result["c"], result["a"])
    assert same(result["greedy"], usual["greedy"]) and "a played with candidates=2." in str(result)
    assert same(evaluate(DISPATCH, [Two], candidates=6, **TINY)["Two"], usual["Counting"])


def test_a_suite_takes_an_id_with_wrappers_and_candidates(monkeypatch):
    monkeypatch.setitem(suites.SUITES, "v0", suites.SUITES["v0"]._replace(episodes=2))
    gym.register("Mine-v0", DispatchEnv, kwargs={"scenario": "tiny"})
    own = evaluate("Mine-v0", [Counting], suite="v0", wrappers=[gym.Wrapper], candidates=2)
    plain = evaluate(DISPATCH, [Two], suite="v0")
    assert all(map(same, own.results, plain.results)) and own["greedy"].env == DISPATCH
    with pytest.raises(CourierGymError, match="has played already"):
        evaluate(DISPATCH, suite="v0", candidates={"greedy": 2})


def test_an_agent_looks_ahead_on_its_spare_env_and_never_meets_the_test_day():
    futures = []

    class Looking:
        def __init__(self, env):
            self.spare, self.greedy = env, make_agent("greedy", env)

        def reset(self, seed):
            self.steps = 0

        def act(self, obs, info):
            self.steps += 1
            for seed in (None, 0) if self.steps == 10 else ():  # 0 is the day's own seed
                seen, more = self.spare.reset(seed=seed, options={"snapshot": obs})
                done = False
                while not done:
                    seen, _, done, _, more = self.spare.step(self.greedy.act(seen, more))
                futures.append(self.spare.unwrapped.orders_table()["placed"].tolist()[-10:])
            return self.greedy.act(obs, info)

    fleet = "CourierFleet-v0"
    for _ in range(2):
        result = evaluate(fleet, [Looking], scenario="tiny", episodes=1)
    assert same(result["Looking"], result["greedy"])
    player = result["greedy"].job.player()
    player.play(0)
    assert futures[:2] == futures[2:]
    assert player.env.orders_table()["placed"].tolist()[-10:] not in futures
