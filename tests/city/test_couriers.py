"""What is particular to `Couriers-v0`."""

import dataclasses

import numpy as np
import pytest
from city_views import COURIERS, REPOSITION, Game

import courier_gym
from courier_gym import couriers_v0


def test_a_courier_sees_what_the_single_view_shows_it():
    team, single = (
        Game(COURIERS, "stay", scenario="tiny"),
        Game(REPOSITION, "stay", scenario="tiny", stay_minutes=1),
    )
    asked = {
        (turn.minute, single.env.decision()[0]): turn for turn in single.turns() if turn.action is not None
    }
    for turn in team.turns():
        for row, agent in enumerate(team.env.possible_agents):
            if turn.info[agent]["action_mask"][1:].any():
                alone = asked.pop((turn.minute, row))
                assert (turn.obs[agent] == alone.obs).all()
                assert (turn.info[agent]["action_mask"] == alone.info["action_mask"]).all()
    assert not asked


def test_the_reward_is_shared_equally(town):
    env = couriers_v0.parallel_env(scenario=town)
    env.reset(seed=0)
    # c1 drives 0.3 km to o1, and c2 1.5 km to r2. The step lasts until c2 stands idle again.
    rewards = env.step({"courier_1": 1})[1]
    assert rewards["courier_0"] == rewards["courier_1"] == pytest.approx(-env.metrics()["cost"] / 2)
    assert rewards["courier_0"] < 0


def test_the_state_of_the_town(town):
    game = Game(COURIERS, scenario=town)
    state = game.env.state()
    assert (state[:6] == game.obs["courier_0"][:6]).all()
    zones, couriers = state[6:14].reshape(2, 4), state[14:].reshape(2, 6)
    # One order waits in c1's zone. c1 will be free in 26 minutes, 1 km west and north of the middle.
    assert sorted(zones[:, 1]) == [0, 1 / (1 + 3)]
    assert couriers[0] == pytest.approx([1, 0, 26 / 41, 120 / 180, -1 / 6, 1 / 6])
    assert couriers[1] == pytest.approx([1, 1, 0, 60 / 120, 1 / 6, 1.5 / 6.5])
    assert not game.finish().env.state()[14:].any()


def test_the_roster_is_that_of_the_largest_day():
    city = courier_gym.load_scenario("tiny")
    rosters = tuple(city.rosters[0][: 3 + 2 * weekday] for weekday in range(7))
    env, started = couriers_v0.parallel_env(scenario=dataclasses.replace(city, rosters=rosters)), set()
    team = couriers_v0.Team("random", env)
    for seed in range(5):
        observations, infos = env.reset(seed=seed)
        while env.agents:
            assert len(env.agents) == len(observations) == 15
            observations, *_, infos = env.step(team.act(observations, infos))
        assert env.metrics()["invalid_actions"] == 0
        started.add(len(env.couriers_table()))
    assert len(started) > 1


def test_taking_turns_plays_the_same_day_as_all_at_once():
    together, env = (
        Game(COURIERS, "follow-forecast", scenario="tiny").finish(),
        couriers_v0.env(scenario="tiny"),
    )
    agent, total = couriers_v0.Team("follow-forecast", env).agent, 0.0
    env.reset(seed=0)
    for _ in env.agent_iter():
        obs, reward, terminated, _, info = env.last()
        total += reward
        env.step(None if terminated else agent.act(obs, info) if np.any(info["action_mask"][1:]) else 0)
    assert env.unwrapped.metrics() == together.env.metrics()
    assert total == pytest.approx(together.total)
