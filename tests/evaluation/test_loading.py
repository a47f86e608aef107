"""Every route to an agent, and the errors on the way."""

import sys

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

import courier_gym
from courier_gym import CourierGymError, NotAvailableError, evaluate, make_agent, make_env

SHIFT = "CourierAllocation-v0"
CODE = """
from dataclasses import dataclass
from helper_of_agent import busiest

@dataclass
class Agent:
    env: object
    def act(self, obs, info):
        return busiest(obs)

def function(obs):
    return busiest(obs)

instance = Agent(None)
number = 3
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "helper_of_agent.py").write_text("def busiest(obs):\n    return obs.argmax()\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for module in ("mine", "helper_of_agent"):
        sys.modules.pop(module, None)


class Busiest:
    def act(self, obs, info):
        return obs.argmax()


def test_every_route_plays_as_greedy_does(folder):
    named = [f"{home}:{name}" for home in ("mine.py", "mine") for name in ("Agent", "function", "instance")]
    result = evaluate(SHIFT, [*named, Busiest, Busiest(), lambda obs: obs.argmax()], episodes=20)
    assert [row.agent for row in result.results] == [*named, "Busiest", "Busiest (2)", "<lambda>", "greedy"]
    for row in result.results[:-1]:
        assert row.returns.tolist() == result["greedy"].returns.tolist()
        assert row.difference.verdict == "tie"


def test_an_edited_file_counts_at_once(folder):
    for action in (0, 1):
        (folder / "edited.py").write_text(f"def act(obs):\n    return {action}\n")
        assert make_agent("edited.py:act", make_env(SHIFT)).act(None, {}) == action


@pytest.mark.parametrize("name", ["q.npz", "q", "q.zip"])
def test_a_trained_file_plays_whatever_its_ending(folder, name):
    weights = courier_gym.train("q-learning", SHIFT, seed=3, steps=20_000)
    weights.save(name)
    assert weights.made_by["command"] == f"courier-gym train q-learning {SHIFT} --seed 3 --steps 20000"
    saved, held, random = evaluate(SHIFT, [name, weights, "random"], episodes=50, against=None).results
    assert saved.mean_return == held.mean_return > random.mean_return
    with pytest.raises(CourierGymError, match=f"plays {SHIFT}, not BanditClassification-v0"):
        evaluate("BanditClassification-v0", [name])


@pytest.mark.torch
def test_an_sb3_model_and_its_zip_choose_as_sb3_does(folder):
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import A2C, DQN

    env = make_env("CourierDispatch-v0", scenario="tiny")
    obs, info = env.reset(seed=0)
    for algorithm in (DQN, A2C, MaskablePPO):
        model = algorithm("MlpPolicy", env, seed=0, **({"buffer_size": 10} if algorithm is DQN else {}))
        model.save("model.zip")
        for action in range(env.action_space.n):
            only = {"action_mask": (np.arange(env.action_space.n) == action).astype(np.int8)}
            expected = action if algorithm is MaskablePPO else model.predict(obs, deterministic=True)[0]
            assert make_agent(model, env).act(obs, info | only) == expected
        assert make_agent("model.zip", env).act(obs, only) == expected
    with pytest.raises(CourierGymError, match="its observation_space is a Box"):
        make_agent("model.zip", make_env(SHIFT))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("stay", "does not play CourierAllocation-v0. It plays CourierReposition-v0"),
        ("mine.py", "as in mine.py:Agent"),
        ("mine.py:agent", "Did you mean 'Agent'"),
        ("mien.py:Agent", "Did you mean 'mine.py'"),
        ("nowhere:Agent", "No module named 'nowhere'"),
        ("mine.py:number", "needs a method act"),
        ("weights.npz", "unknown agent file"),
        ("notes.txt", "is not a Weights file"),
        ("broken.py:Agent", r"ZeroDivisionError: division by zero \(broken.py, line 2\)"),
    ],
)
def test_a_bad_name_gets_one_line(folder, source, message):
    (folder / "notes.txt").write_text("not weights")
    (folder / "broken.py").write_text("\n1 / 0\n")
    with pytest.raises(CourierGymError, match=message) as raised:
        make_agent(source, make_env(SHIFT))
    assert "\n" not in str(raised.value)


def test_a_learner_without_weights_is_left_out_or_names_its_command():
    bare = evaluate(SHIFT, episodes=2, most_waiting=3)
    assert "q-learning" in bare.left_out
    assert "q-learning" not in [row.agent for row in bare.results]
    with pytest.raises(
        NotAvailableError, match=f"courier-gym train q-learning {SHIFT} --set most_waiting=3 --out"
    ):
        evaluate(SHIFT, ["q-learning"], most_waiting=3)


def test_train_refuses_a_rule_and_the_test_split():
    with pytest.raises(CourierGymError, match=r"does not learn.*q-learning"):
        courier_gym.train("greedy", SHIFT)
    with pytest.raises(CourierGymError, match="kept for evaluation"):
        courier_gym.train("q-learning", SHIFT, split="test")


@pytest.mark.torch
@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
@pytest.mark.parametrize(
    ("env_id", "settings"),
    [("BanditClassification-v0", {"dataset": "wine"}), ("CourierDispatch-v0", {"scenario": "tiny"})],
)
def test_a_model_behind_vec_normalize_sees_what_it_saw_or_is_refused(folder, algorithm, env_id, settings):
    import stable_baselines3
    from stable_baselines3.common.vec_env import VecNormalize

    learner, env = getattr(stable_baselines3, algorithm), make_env(env_id, **settings)
    small = {"n_steps": 32, "n_epochs": 1} if algorithm == "PPO" else {"buffer_size": 100}
    seen = [env.reset(seed=seed)[0] for seed in range(40)]

    def trained(envs):
        model = learner("MlpPolicy", envs, seed=0, **small).learn(64)
        model.save("model.zip")
        return model

    def actions(source):
        agent = make_agent(source, env)
        return [agent.act(obs, {}) for obs in seen]

    envs = VecNormalize(courier_gym.make_sb3_vec(env_id, 2, **settings))
    model = trained(envs)
    expected = model.predict(envs.normalize_obs(np.array(seen)), deterministic=True)[0].tolist()
    assert actions(model) == expected != model.predict(np.array(seen), deterministic=True)[0].tolist()
    for source in ("model.zip", learner.load("model.zip")):
        with pytest.raises(CourierGymError, match="trained behind VecNormalize"):
            make_agent(source, env)
    envs.save("model_vecnormalize.pkl")
    assert actions("model.zip") == expected
    assert actions(cloudpickle.loads(cloudpickle.dumps(model))) == expected  # as a worker gets it

    plain = trained(courier_gym.make_sb3_vec(env_id, 2, **settings))  # the statistics are now stale
    assert actions("model.zip") == plain.predict(np.array(seen), deterministic=True)[0].tolist()
    (folder / "model_vecnormalize.pkl").unlink()
    rewards_only = trained(VecNormalize(courier_gym.make_sb3_vec(env_id, 2, **settings), norm_obs=False))
    assert actions("model.zip") == actions(rewards_only)


@pytest.mark.torch
def test_a_model_behind_gymnasiums_normaliser_is_refused():
    from stable_baselines3 import A2C

    env = make_env("BanditClassification-v0")
    model = A2C("MlpPolicy", gym.wrappers.NormalizeObservation(env))
    with pytest.raises(CourierGymError, match="NormalizeObservation"):
        make_agent(model, env)
