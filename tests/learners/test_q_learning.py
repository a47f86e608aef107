import gymnasium as gym
import numpy as np
import pytest

import courier_gym
from courier_agents.tabular import training
from courier_agents.tabular.agent import States
from courier_agents.tabular.training import Settings, learn
from courier_baselines.allocation import exact_return
from courier_gym import CourierGymError, NotAvailableError

ENV = "CourierAllocation-v0"


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_the_true_values_of_the_two_zone_shift(seed):
    env, weights = gym.make(ENV), courier_gym.train("q-learning", ENV, seed=seed)
    assert exact_return(env, courier_gym.make_agent(weights, env)) >= 56.45
    values = weights.arrays["values"].reshape(3, 3, 2)
    found = [*values[0, 0], values[1, 0, 0], *values[1, 2]]
    assert found == pytest.approx([40.364, 40.364, 53.364, 58.909, 58.675], abs=0.2)
    assert "1, 2" in weights.summary and f"{values[1, 2, 0]:.3f}*" in weights.summary


def test_a_time_limit_taken_as_the_end_drags_the_values_down():
    class LimitAsEnd(gym.vector.VectorWrapper):
        def step(self, actions):
            obs, rewards, _, truncated, infos = self.env.step(actions)
            return obs, rewards, truncated, np.zeros_like(truncated), infos

    learnt, _ = learn(LimitAsEnd(gym.make_vec(ENV, 256)), Settings(1_000_000, gamma=0.9))
    assert learnt["values"][0].max() < 20


def test_a_city_gets_a_coarser_table_that_still_beats_greedy():
    weights = courier_gym.train("q-learning", ENV, scenario="tiny", most_waiting=9, steps=2_000_000)
    results = courier_gym.evaluate(
        ENV, {"table": weights, "greedy": "greedy"}, scenario="tiny", most_waiting=9, episodes=200
    )
    assert weights.details["parts"] and results["table"].difference.verdict == "better"


def test_it_learns_an_env_of_another_package():
    env = gym.make("CliffWalking-v1")
    agent = courier_gym.make_agent(courier_gym.train("q-learning", "CliffWalking-v1", steps=20_000), env)
    obs, info = env.reset(seed=0)
    for _ in range(13):  # the shortest way
        obs, _, terminated, _, info = env.step(agent.act(obs, info))
    assert terminated


def test_tuples_and_offsets_get_one_key_each():
    space = gym.spaces.Tuple([gym.spaces.Discrete(4, start=-2), gym.spaces.Discrete(2, start=1)])
    states, batch = States(space, gym.spaces.Discrete(2)), (np.repeat([-2, -1, 0, 1], 2), np.tile([1, 2], 4))
    keys = states.keys(batch).tolist()
    assert [states.observation(key) for key in keys] == np.column_stack(batch).tolist()
    assert keys == [states.key(obs) for obs in zip(*batch, strict=True)]


def test_a_full_table_keeps_the_states_that_it_has(monkeypatch):
    monkeypatch.setattr(training, "MOST_VALUES", 6)
    small = training.ActionValues(States(gym.spaces.Discrete(100), gym.spaces.Discrete(2)))
    assert small.rows(np.array([7, 9, 7, 50, 51, 9])).tolist() == [1, 2, 1, 3, 0, 2]


def test_it_names_what_does_not_fit():
    weights = courier_gym.train("q-learning", ENV, steps=100)
    with pytest.raises(CourierGymError, match="trained on two-zones"):
        courier_gym.make_agent(weights, gym.make(ENV, scenario="lunch-and-dinner"))
    with pytest.raises(NotAvailableError, match="courier-gym train q-learning"):
        courier_gym.make_agent("q-learning", gym.make(ENV, most_waiting=3))
    with pytest.raises(CourierGymError, match="discrete observations"):
        courier_gym.train("q-learning", "CartPole-v1")
