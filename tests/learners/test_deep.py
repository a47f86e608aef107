import dataclasses
import subprocess
import sys
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import courier_gym
from courier_agents.deep import Scorer
from courier_agents.deep.agent import encoder_for
from courier_baselines.allocation import exact_return

ZONES, DISPATCH = "CourierAllocation-v0", "CourierDispatch-v0"
SPACES = gym.spaces.Box(-np.inf, np.inf, (1,)), gym.spaces.Discrete(2)


@pytest.mark.parametrize(("env_id", "scenario"), [(ZONES, "two-zones"), (ZONES, "tiny"), (DISPATCH, "tiny")])
@pytest.mark.torch
def test_numpy_scores_what_pytorch_scores(env_id, scenario):
    import torch

    from courier_agents.deep.network import ScoringNetwork

    env, rng = gym.make(env_id, scenario=scenario), np.random.default_rng(0)
    features = encoder_for(env)
    centre, spread = rng.uniform(0.5, 2, (2, features.shared + features.per_action))
    network = ScoringNetwork(features.shared, features.per_action, 8, centre, spread)
    agent = Scorer(
        "dqn", env, courier_gym.Weights("dqn", env_id, network.arrays(), {"shape": features.shape})
    )
    obs, info = env.reset(seed=0)
    for _ in range(8):
        valid = info.get("action_mask", np.ones(features.actions)) > 0
        expected = network(torch.tensor(features(obs[None])))[0][0].detach().numpy()
        assert agent.scores(obs)[valid] == pytest.approx(expected[valid], abs=1e-5)
        assert valid[agent.act(obs, info)]
        obs, *_, info = env.step(1)


def quicken(monkeypatch, name, **keywords):
    from courier_agents.deep import training

    usual = getattr(training, name)
    monkeypatch.setattr(training, name, dataclasses.replace(usual, sb3=usual.sb3 | keywords))


@pytest.mark.torch
def test_dqn_learns_the_two_zone_shift(monkeypatch):
    quicken(monkeypatch, "_SHIFT", batch_size=64, gradient_steps=1)
    env, weights = gym.make(ZONES), courier_gym.train("dqn", ZONES, steps=1500)
    assert exact_return(env, courier_gym.make_agent(weights, env)) > 54  # random play gets 29.6


@pytest.mark.parametrize("name", ["dqn", "ppo"])
@pytest.mark.torch
def test_a_short_run_on_a_city_beats_random_play(monkeypatch, name):
    quicken(monkeypatch, "_CITY_DQN", batch_size=256)
    quicken(monkeypatch, "_CITY_PPO", batch_size=256, n_steps=32, gae_lambda=0.5)
    weights = courier_gym.train(name, DISPATCH, steps=8000)
    results = courier_gym.evaluate(
        DISPATCH, {"ours": weights, "random": "random"}, episodes=2, against="random"
    )
    assert results["ours"].mean_return > results["random"].mean_return


@pytest.mark.torch
def test_the_same_seed_gives_the_same_weights():
    first, again, other = (courier_gym.train("dqn", ZONES, steps=150, seed=seed).arrays for seed in (1, 1, 2))
    assert (first["score.weight"] == again["score.weight"]).all()
    assert (first["score.weight"] != other["score.weight"]).any()


@pytest.mark.torch
def test_replayed_returns_span_minutes_and_stop_at_the_end_of_a_day():
    import torch

    from courier_agents.deep import network

    envs = SimpleNamespace(features=SimpleNamespace(actions=2))
    buffer = network.MinuteReplayBuffer(5, *SPACES, device="cpu", envs=envs, gamma=0.5, horizon=2)
    buffer.explorer = SimpleNamespace(chances=torch.tensor([[0.25, 0.75]]))
    # Step n earns 2^n. Step 0 is overwritten, and step 4 ends a day.
    for step, minutes in enumerate([1, 0, 1, 1, 0, 1]):
        envs.minutes = np.array([minutes])
        buffer.add(np.array([[step]]), np.array([[step + 1]]), np.zeros(1), 2.0**step, step == 4, [{}])
    batch = buffer.sample(200)
    found = torch.cat([batch.observations, batch.next_observations, batch.rewards, batch.discounts], dim=1)
    assert found.unique(dim=0).tolist() == [
        [1, 0.25, 0.75, 4, 2 + 4 + 8, 0.25],
        [2, 0.25, 0.75, 4, 4 + 8, 0.25],
        [3, 0.25, 0.75, 5, 8 + 16, 0],
        [4, 0.25, 0.75, 5, 16, 0],
        [5, 0.25, 0.75, 6, 32, 0.5],
    ]


@pytest.mark.torch
def test_rollout_returns_are_discounted_by_the_minute():
    import torch

    from courier_agents.deep import network

    envs = SimpleNamespace()
    buffer = network.MinuteRolloutBuffer(3, *SPACES, device="cpu", envs=envs, gamma=0.5, gae_lambda=1)
    for minutes in (0, 2, 1):
        envs.minutes = np.array([minutes])
        buffer.add(np.zeros((1, 1)), np.zeros(1), np.ones(1), np.zeros(1), torch.ones(1), torch.zeros(1))
    buffer.compute_returns_and_advantage(torch.tensor([6.0]), np.zeros(1))
    assert buffer.returns.ravel().tolist() == [1 + 2, 1 + 4 / 4, 1 + 6 / 2]


@pytest.mark.parametrize("scenario", ["shortage", "storm"])
def test_shipped_weights_beat_the_rule_where_couriers_are_short(scenario):
    results = courier_gym.evaluate(
        DISPATCH, ["dqn", "ppo", "earliest-pickup"], scenario=scenario, episodes=4, against="earliest-pickup"
    )
    *learners, rule = (
        results[name].metrics["avoidable_minutes"] for name in ("dqn", "ppo", "earliest-pickup")
    )
    assert max(learners) < rule


def test_shipped_weights_run_with_any_number_of_candidates():
    env = gym.make(DISPATCH, scenario="tiny", candidates=2)
    obs, info = env.reset(seed=0)
    assert info["action_mask"][courier_gym.make_agent("ppo", env).act(obs, info)]


def test_a_bare_bench_loads_no_pytorch():
    code = (
        f"import sys, courier_gym; print(courier_gym.evaluate({ZONES!r})); assert 'torch' not in sys.modules"
    )
    assert (
        "dqn"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.torch
def test_training_plays_every_scenario_of_a_list(monkeypatch):
    from courier_agents.deep import training

    made, tiny = [], courier_gym.load_scenario("tiny")
    monkeypatch.setattr(
        training,
        "make_sb3_vec",
        lambda *args, **kwargs: made.append(args[1]) or courier_gym.make_sb3_vec(*args, **kwargs),
    )
    quicken(monkeypatch, "_CITY_PPO", batch_size=36, n_steps=4)
    mixed, alone = (
        courier_gym.train("ppo", DISPATCH, scenario=(*[tiny] * 8, last), steps=30) for last in ("storm", tiny)
    )
    assert made == [9, 9] and (mixed.arrays["row.weight"] != alone.arrays["row.weight"]).any()
    assert "--scenario tiny --scenario storm --seed 0" in mixed.made_by["command"]


def test_only_a_city_trains_on_a_list():
    with pytest.raises(courier_gym.CourierGymError, match="A list is for the city envs"):
        courier_gym.train("q-learning", ZONES, scenario=["two-zones", "lunch-and-dinner"])
