import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import courier_gym
from courier_gym import CourierGymError
from courier_gym.scenarios.datasets import load_dataset

ENV = "BanditClassification-v0"
SIZES = np.arange(40.0) * 7 % 40 * 3  # all different, and odd for a bean
TABLE = pd.DataFrame({"size": SIZES, "weight": np.arange(40) * 3 % 7, "kind": ["pea", "bean"] * 20})


def one_pass(env, seed=None, action=0):
    obs, _ = env.reset(seed=seed)
    seen, rewards, over = [], [], False
    while not over:
        seen.append(tuple(obs.tolist()))
        obs, reward, over, truncated, info = env.step(action)
        rewards.append(reward)
        assert (truncated, info) == (False, {})
    return seen, rewards


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"grid": 5}, {"dataset": "digits", "split": "test"}])
def test_gymnasium_accepts_it(settings):
    check_env(gym.make(ENV, **settings).unwrapped)


def test_a_pass_shows_each_point_once_and_none_that_is_held_out():
    train, test = (gym.make(ENV, dataset=TABLE, label="kind", split=split) for split in ("train", "test"))
    (first, rewards), (second, _), (held_out, _) = one_pass(train, 0), one_pass(train), one_pass(test, 0)
    assert first != second
    assert sorted(first) == sorted(second)
    assert (len(first), len(held_out)) == (30, 10)
    assert sorted(size for size, _ in first + held_out) == sorted(SIZES)
    assert rewards == [1 if size % 2 else -1 for size, _ in first]  # action 0 is "bean"
    assert train.unwrapped.metrics() == {"accuracy": 0.5, "mistakes": 15}


def test_a_point_is_as_likely_in_one_place_as_another():
    envs = gym.make_vec(ENV, 6000)
    places = [envs.reset(seed=0)[0], *(envs.step(np.zeros(6000, int))[0] for _ in range(11))]
    counts = np.array([np.unique(obs, axis=0, return_counts=True)[1] for obs in places])
    assert abs(counts - 500).max() < 90  # four standard deviations


def test_only_the_reward_depends_on_the_labels():
    swapped = TABLE.assign(kind=TABLE["kind"].map({"pea": "a", "bean": "b"}))
    one, other = (gym.make(ENV, dataset=table, label="kind") for table in (TABLE, swapped))
    (seen, rewards), (other_seen, other_rewards) = one_pass(one, 3), one_pass(other, 3)
    assert seen == other_seen
    assert rewards == [-reward for reward in other_rewards]


def test_cells():
    env = gym.make(ENV, grid=5, shuffle=False)
    assert env.observation_space == gym.spaces.MultiDiscrete([5, 5])
    assert one_pass(env)[0][:3] == [(0, 0), (3, 2), (1, 4)]  # (1.1, 1.3), (7.1, 4.9) and (3.0, 8.9)


@pytest.mark.torch
def test_single_vector_and_sb3_play_alike():
    single = gym.make(ENV)
    (seen, rewards), (later, _) = one_pass(single, 6, action=1), one_pass(single)
    envs, sb3 = gym.make_vec(ENV, 2), courier_gym.make_sb3_vec(ENV, 2)
    sb3.seed(5)
    obs, sb3_obs = envs.reset(seed=5)[0], sb3.reset()
    for point, reward in zip(seen, rewards, strict=True):
        assert tuple(obs[1]) == tuple(sb3_obs[1]) == point
        obs, got, over, *_ = envs.step([0, 1])
        sb3_obs, sb3_got, *_ = sb3.step(np.array([0, 1]))
        assert got[1] == sb3_got[1] == reward
    assert over.all()
    assert tuple(envs.step([0, 0])[0][1]) == tuple(sb3_obs[1]) == later[0]


@pytest.mark.parametrize("dataset", ["two-columns", "iris", (TABLE["size"], TABLE["kind"])])
def test_rendering(dataset):
    text, picture = (gym.make(ENV, dataset=dataset, render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(seed=0), picture.reset(seed=0)
    before = picture.render()
    reward = text.step(0)[1]
    picture.step(0)
    assert f"reward {reward:+.0f}" in text.render()
    assert picture.render().shape == before.shape
    assert (picture.render() != before).any()


def test_a_file_a_frame_and_arrays_are_the_same_dataset(tmp_path):
    untidy = TABLE.assign(kind=["Pea", "bean", "pea", "BEAN"] * 10)
    untidy.to_csv(tmp_path / "seeds.csv", sep=";", decimal=",")  # with the row index, which is no feature
    digests = {
        load_dataset(TABLE, "kind").digest,
        load_dataset(tmp_path / "seeds.csv", "Kind").digest,
        load_dataset((TABLE[["size", "weight"]].to_numpy(), TABLE["kind"].tolist())).digest,
    }
    assert len(digests) == 1


@pytest.mark.parametrize(
    ("table", "label", "message"),
    [
        (TABLE, "kidn", "unknown column 'kidn'. Did you mean 'kind'"),
        (TABLE, None, "no label column: name one with label=NAME"),
        (TABLE.assign(kind="pea"), "kind", "'kind' has only one class, 'pea'"),
        (TABLE.assign(kind=TABLE["weight"] / 2), "kind", "'kind' looks continuous"),
        (TABLE, "size", "'size' looks continuous, with 40 different values in 40 rows"),
        (TABLE.assign(kind=[None] + ["a", "b", "c"] * 13), "kind", "line 2: 'kind' is empty"),
        (TABLE.assign(colour="green"), "kind", "line 2: 'colour' holds 'green', which is not a number"),
        (TABLE.replace(SIZES[5], None), "kind", "line 7: 'size' is empty"),
        (TABLE[["kind"]], "kind", "no column of features"),
    ],
)
def test_a_bad_table_is_named(tmp_path, table, label, message):
    table.to_csv(tmp_path / "seeds.csv", index=False)
    with pytest.raises(CourierGymError, match=message):
        gym.make(ENV, dataset=tmp_path / "seeds.csv", label=label)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": "digit"}, "Did you mean 'digits'"),
        ({"dataset": "seeds.csv"}, "seeds.csv does not exist"),
        ({"dataset": ([1, 2, 3], [0, 1])}, "3 rows of features and 2 labels"),
        ({"gird": 5}, "Did you mean 'grid'"),
        ({"grid": 1}, "the nearest valid value is 2"),
    ],
)
def test_a_bad_argument_is_named(settings, message):
    with pytest.raises(CourierGymError, match=message):
        gym.make(ENV, **settings)
