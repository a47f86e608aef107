import numpy as np
import pandas as pd
import pytest

from courier_gym import CourierGymError, estimate_offline, evaluate, record_decisions

SHIFT, BANDIT = "CourierAllocation-v0", "BanditClassification-v0"
ESTIMATORS = ("importance_sampling", "self_normalised", "doubly_robust")


@pytest.fixture(scope="module")
def log():
    return record_decisions(SHIFT, "greedy", episodes=1500, epsilon=0.2)


def test_recorded_probabilities_are_those_of_the_actions_taken(log):
    as_greedy = log["action"] == (log["obs_1"] > log["obs_0"])
    assert np.allclose(log["probability"], np.where(as_greedy, 0.9, 0.1))
    assert as_greedy.mean() == pytest.approx(0.9, abs=0.01)


def test_each_estimator_covers_the_exact_return_and_the_model_narrows_it(log):
    estimate = estimate_offline(log, "greedy", SHIFT)
    for name in ESTIMATORS:
        low, high = getattr(estimate, name).ci95
        assert low < 56.196 < high
    assert estimate.logged.ci95[1] < 56.196
    assert np.ptp(estimate.doubly_robust.ci95) < np.ptp(estimate.importance_sampling.ci95) / 2
    assert estimate.effective_sample_size == pytest.approx(1500 * 0.9**10, rel=0.1)


def test_a_users_table_worked_by_hand():
    # The agent always takes action 1: a weight of 2 on a reward of 3 and of 4 on a reward of 6.
    rows = {
        "Arm": [0, 1, 1, 0, 0, 0],
        "Propensity": [0.5, 0.5, 0.25, 0.75, 0.75, 0.75],
        "Reward": [9, 3, 6, 9, 9, 9],
    }
    estimate = estimate_offline(pd.concat([pd.DataFrame(rows).assign(remark="fine")] * 100), lambda obs: 1)
    assert estimate.importance_sampling.mean == pytest.approx((2 * 3 + 4 * 6) / 6)
    assert estimate.self_normalised.mean == pytest.approx((2 * 3 + 4 * 6) / (2 + 4))
    assert estimate.effective_sample_size == pytest.approx(100 * 6**2 / (2**2 + 4**2))


def test_episodes_of_two_lengths_worked_by_hand():
    # Half of the episodes end after a reward of 1. The others go on to 10 for action 1, and 0 for action 0.
    steps = [
        ("a", 0, 1.0, 1),
        ("b", 0, 1.0, 1),
        ("c", 0, 1.0, 1),
        ("c", 1, 0.5, 10),
        ("d", 0, 1.0, 1),
        ("d", 0, 0.5, 0),
    ]
    rows = [
        (f"{name}{copy}", action, chance, reward)
        for copy in range(50)
        for name, action, chance, reward in steps
    ]
    log = pd.DataFrame(rows, columns=["episode", "action", "probability", "reward"])
    log["second"] = log["episode"].duplicated().astype(int)
    estimate = estimate_offline(log, lambda obs: int(obs[0]))
    assert [getattr(estimate, name).mean for name in ESTIMATORS] == pytest.approx([6, 6, 6], abs=0.05)


def test_a_shuffled_file_with_semicolons_gives_the_same_estimate(log, tmp_path):
    log.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    from_file = estimate_offline(tmp_path / "log.csv", "greedy", SHIFT)
    assert from_file.doubly_robust.mean == pytest.approx(
        estimate_offline(log, "greedy", SHIFT).doubly_robust.mean
    )


def test_a_bandits_decisions_count_one_by_one():
    log = record_decisions(BANDIT, "random", episodes=40, dataset="iris")
    low, high = estimate_offline(log, "greedy", BANDIT, dataset="iris").doubly_robust.ci95
    assert low < evaluate(BANDIT, ["greedy"], dataset="iris", episodes=1)["greedy"].mean_return < high


def test_a_city_day_gets_no_number():
    log = record_decisions("CourierDispatch-v0", "greedy", episodes=10, scenario="tiny")
    estimate = estimate_offline(log, "earliest-pickup", "CourierDispatch-v0", scenario="tiny")
    assert [getattr(estimate, name) for name in ESTIMATORS] == [None] * 3
    assert "No estimate: the effective sample size" in str(estimate)


def test_a_log_without_exploration_or_with_wrong_probabilities_gets_no_number(log):
    certain = record_decisions(SHIFT, "greedy", episodes=300, epsilon=0)
    assert "never does" in estimate_offline(certain, "optimal", SHIFT).refusal
    assert estimate_offline(certain, "greedy", SHIFT).refusal is None
    assert "instead of 1" in estimate_offline(log.assign(probability=0.5), "greedy", SHIFT).refusal


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda log: log.drop(columns="reward"), "reward"),
        (lambda log: log.drop(columns=["episode", "step"]), "needs an episode column"),
        (lambda log: log.drop(index=4), "a step is repeated, or the one before is missing"),
        (lambda log: log.drop(columns="obs_1"), "1 observation columns"),
        (lambda log: log.assign(probability=90), "at most 1"),
        (lambda log: log.assign(action=2), "from 0 to 1"),
        (lambda log: log.assign(obs_0=7), "the observation is not in"),
    ],
)
def test_a_bad_log_names_its_fault(log, spoil, message):
    with pytest.raises(CourierGymError, match=message):
        estimate_offline(spoil(log[:30]), "greedy", SHIFT)


def test_a_saved_row_index_is_no_observation(tmp_path):
    km, by_bike = np.linspace(0, 6, 300), np.random.default_rng(0).integers(2, size=300)
    trips = pd.DataFrame({"km": km[::-1].round(2), "action": by_bike, "probability": 0.5})
    trips["reward"] = -np.where(by_bike, 4 * trips["km"], 6 + 2 * trips["km"]).round(2)
    trips = trips.sample(frac=1, random_state=0).reset_index(drop=True)
    trips.to_csv(tmp_path / "trips.csv")
    clean, indexed = (
        estimate_offline(log, lambda obs: int(obs[0] < 3)) for log in (trips, tmp_path / "trips.csv")
    )
    assert indexed.doubly_robust == clean.doubly_robust
    assert "Observation: km." in str(indexed) and "Observation: km." in indexed.to_dict()["read"]
