import dataclasses
import random
import time

import numpy as np
import pytest
from numba.core import event
from scipy import stats

import courier_gym
from courier_gym import CourierGymError, evaluate, make_agent, make_env
from courier_gym.evaluation.statistics import mean_over_days
from courier_gym.scenarios.sampling import DaySampler

SHIFT, DISPATCH = "CourierAllocation-v0", "CourierDispatch-v0"


def logged_city(name, keys, group=""):
    """`tiny`, with generated days as its log."""
    city = courier_gym.load_scenario("tiny")
    days = tuple(DaySampler(city, "train").sample(key, 0) for key in keys)
    return dataclasses.replace(city, name=name, demand=None, days=days, test_days=len(days), group=group)


def test_an_episode_is_the_test_day_of_its_seed():
    row = evaluate(SHIFT, ["greedy"], episodes=3, seed=2)["greedy"]
    env = make_env(SHIFT, split="test")
    (obs, info), agent, total = env.reset(seed=2_000_001), make_agent("greedy", env), 0
    for _ in range(10):
        obs, reward, *_, info = env.step(agent.act(obs, info))
        total += reward
    assert row.returns[1] == total


def test_intervals_are_students_and_allow_for_the_agents_compared():
    result = evaluate(SHIFT, ["random", "constant"], episodes=40)
    row, paired = result["random"], stats.ttest_rel(result["random"].returns, result["greedy"].returns)
    assert row.ci95 == pytest.approx(stats.ttest_1samp(row.returns, 0).confidence_interval(0.95))
    assert row.difference.ci95 == pytest.approx(paired.confidence_interval(1 - 0.05 / 2))
    assert row.difference.verdict == "worse"


def test_repeating_days_does_not_narrow_an_interval():
    values = np.array([1.0, 4.0, 6.0])
    once = mean_over_days(values, np.arange(3), np.ones(3))
    assert mean_over_days(values.repeat(9), np.arange(3).repeat(9), np.ones(27)).ci95 == pytest.approx(
        once.ci95
    )


def test_checkpoints_make_one_row_whose_interval_covers_their_spread():
    result = evaluate(SHIFT, {"all": ["greedy", "random", "constant"], "one": "random"}, episodes=100)
    apart = evaluate(SHIFT, ["greedy", "random", "constant"], episodes=100).results
    assert result["all"].checkpoints == 3
    assert result["all"].mean_return == pytest.approx(np.mean([row.mean_return for row in apart]))
    assert np.ptp(result["all"].ci95) > 10 * np.ptp(result["one"].ci95)


def test_a_copy_is_reseeded():
    first, copy = evaluate(SHIFT, ["random", "random"], against="random", episodes=50).results
    assert copy.agent == "random (2)"
    assert first.returns.tolist() != copy.returns.tolist()


def test_the_agent_is_built_on_an_unplayed_training_env():
    seen = []

    class Curious:
        def __init__(self, env):
            self.env = env

        def reset(self, seed):
            seen.append(seed)

        def act(self, obs, info):
            assert self.env.unwrapped.core.split == "train" and not self.env.unwrapped._started
            return 0

    evaluate(SHIFT, [Curious], episodes=5)
    assert len(set(seen[1:]) - set(range(5))) == 5


def test_shared_generators_are_seeded_and_then_put_back():
    random.seed(1)
    expected = random.Random(1).random()
    first = evaluate(SHIFT, [lambda obs: random.randrange(2)], episodes=20)
    assert random.random() == expected
    assert evaluate(SHIFT, [lambda obs: random.randrange(2)], episodes=20) == first


@pytest.mark.parametrize(
    ("third", "cause"),
    [(lambda: 1 / 0, r"ZeroDivisionError.*test_evaluate.py, line \d+"), (lambda: 2, "from 0 to 1")],
)
def test_a_failure_names_the_agent_the_seed_and_the_step(third, cause):
    calls = iter(range(1, 100))
    with pytest.raises(
        CourierGymError, match=f"'mine' failed at step 3 of the episode with seed 1000001: .*{cause}"
    ):
        evaluate(SHIFT, {"mine": lambda obs: third() if next(calls) == 13 else 0}, seed=1)


def test_each_built_in_agent_plays_its_own_view_of_the_same_days():
    agents = ["earliest-pickup", "stay", "earliest-pickup@CourierFleet-v0"]
    rows = evaluate(DISPATCH, agents, scenario="tiny", episodes=3).results
    assert [row.env for row in rows] == [DISPATCH, "CourierReposition-v0", "CourierFleet-v0", DISPATCH]
    assert len({row.metrics["orders"] for row in rows}) == 1
    assert rows[0].returns == pytest.approx(rows[1].returns)


def test_variants_of_a_day_are_one_day_in_the_pooled_interval():
    cities = [
        logged_city(f"{key}{variant}", [key], group=f"day {key}") for key in (1, 2, 3) for variant in "ab"
    ]
    result = evaluate(DISPATCH, ["greedy"], scenario=cities)
    assert [(row.episodes, row.ci95) for row in result.results] == [(1, None)] * 6
    assert (result["greedy"].episodes, result["greedy"].days) == (6, 3)
    assert result["greedy"].ci95 == pytest.approx(
        evaluate(DISPATCH, ["greedy"], scenario=cities[::2])["greedy"].ci95
    )


def test_logged_days_are_played_once_each_and_repeats_are_no_new_days():
    city = logged_city("log", [1, 2, 3])
    assert evaluate(DISPATCH, ["greedy"], scenario=city)["greedy"].episodes == 3
    assert evaluate(DISPATCH, ["greedy"], scenario=city, episodes=7)["greedy"].days == 3


def test_a_sweep_pairs_each_value_with_the_first():
    result = evaluate(
        DISPATCH, ["greedy"], scenario="tiny", episodes=10, sweep={"fleet_scale": np.array([1, 0.3])}
    )
    full, small = result.results
    assert (full.change, small.settings, small.change.against) == (
        None,
        {"fleet_scale": 0.3},
        "fleet_scale=1.0",
    )
    assert small.change.mean == pytest.approx(
        small.metrics["avoidable_minutes"] - full.metrics["avoidable_minutes"]
    )
    assert small.change.verdict == "worse"
    assert "change" in str(result)


def test_a_what_if_on_an_unknown_fleet_is_a_range():
    city = dataclasses.replace(
        logged_city("log", [1, 2]), fleet_range=(4, 6, 12), fleet_range_prep=(-2, 0, 3)
    )
    result = evaluate(DISPATCH, ["greedy"], scenario=city, sweep={"fleet_scale": [1, 0.5]})
    ends = [
        evaluate(DISPATCH, ["greedy"], scenario=city, fleet_scale=0.5, fleet=fleet, extra_prep_minutes=prep)
        for fleet, prep in ((4, -2), (6, 0), (12, 3))
    ]
    minutes = [end["greedy"].metrics["avoidable_minutes"] for end in ends]
    assert ends[0].fleet_ranges == []
    assert result.fleet_ranges[1].metrics["avoidable_minutes"] == (min(minutes), max(minutes))
    assert "any fleet of 4 to 12 shifts" in str(result)


def test_the_first_table_shows_and_ranks_by_exact_returns():
    result = evaluate(SHIFT, episodes=3)
    known = {"optimal": 56.511, "q-learning": 56.477, "dqn": 56.477, "greedy": 56.196, "random": 29.6}
    assert {name: result[name].exact_return for name in known} == pytest.approx(known, abs=5e-4)
    assert [line.split()[:2] for line in str(result).splitlines()[4:9]] == [
        [name, f"{value:.3f}"] for name, value in known.items()
    ]
    assert {result[name].difference.verdict for name in ("optimal", "q-learning", "dqn")} == {"better"}
    same = evaluate(SHIFT, ["dqn"], against="q-learning", episodes=3)
    assert same["dqn"].difference.verdict == "tie" and "equal" in str(same)


def test_only_an_agent_that_says_it_is_stateless_gets_an_exact_return():
    class Busiest:
        def act(self, obs, info):
            return obs.argmax()

    class Declared(Busiest):
        stateless = True

    result = evaluate(SHIFT, [Busiest, Declared, "optimal"], episodes=500)
    assert result["Busiest"].exact_return is None
    assert result["Declared"].exact_return == result["greedy"].exact_return
    assert result["Busiest"].mean_return > result["optimal"].exact_return  # these days are lucky ones
    assert str(result).splitlines()[4].startswith("optimal")


def test_an_interval_that_holds_zero_is_no_clear_difference(tmp_path):
    result = evaluate(DISPATCH, ["random"], scenario="tiny", episodes=2)
    assert result.to_dict()["results"][0]["difference"]["verdict"] == "tie"
    assert "no clear difference in 2 days" in str(result) and " tie" not in str(result)
    courier_gym.write_report(result, tmp_path / "page.html")
    assert "No clear difference between random and greedy in 2 days" in (tmp_path / "page.html").read_text()


def test_a_learner_that_is_judged_on_its_training_days_is_told_so(tmp_path):
    one_day, others = logged_city("monday", [1]), logged_city("later", [2, 3])
    trained = courier_gym.train("value-matching", "CourierFleet-v0", scenario=one_day, steps=1)

    def judge(city, **settings):
        return evaluate(DISPATCH, {"it": trained, "mine": lambda obs: 1}, scenario=city, **settings)

    same = judge(one_day)
    assert [row["days_trained_on"] for row in same.to_dict()["results"]] == [1, None, 0]
    courier_gym.write_report(same, tmp_path / "page.html")
    for text in (str(same), (tmp_path / "page.html").read_text()):
        assert "it was trained or tuned on the day on which it is judged" in text
        assert "If mine was trained or tuned there" in text
    assert "1 of the 3 days" in str(judge([one_day, others]))
    refitted = dataclasses.replace(logged_city("week", [2, 3, 1]), test_days=2)
    assert [row.days_trained_on for row in judge(refitted).results] == [1, 0, 0]
    assert "trained" not in str(judge(dataclasses.replace(logged_city("week", [1, 2]), test_days=1)))


def test_a_variant_of_a_training_day_is_a_training_day():
    trained_on, variant = (logged_city(name, [key], group="day 1") for name, key in (("a", 1), ("b", 2)))
    weights = courier_gym.train("q-learning", SHIFT, scenario=trained_on, replay=True, steps=100)
    assert evaluate(SHIFT, {"it": weights}, scenario=variant, replay=True)["it"].days_trained_on == 1


def test_compilation_is_neither_decision_time_nor_an_overrun():
    class Compiles:
        """As a kernel does that is first needed in mid-episode."""

        def __init__(self, env):
            self.calls = 0

        def act(self, obs, info):
            self.calls += 1
            if self.calls == 3:
                with event.trigger_event("numba:compiler_lock"):
                    time.sleep(0.3)
            return 0

    result = evaluate(SHIFT, [Compiles], episodes=1, shadow=True)
    assert result["Compiles"].seconds_per_decision < 0.03 and result.shadows[0].slowest_seconds < 0.3
    assert evaluate(SHIFT, [Compiles], episodes=1, budget_ms=200)["Compiles"].metrics["guard_overruns"] == 0
