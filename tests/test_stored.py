"""Files that earlier releases wrote go on opening whole, and playing.

Never regenerate `stored/`: a new format gets a folder of its own. In `format-1`, `town` was fitted to ten
generated days of `tiny`, and is kept without its report. The study is kept without its agents' file paths.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import courier_gym

STORED = Path(__file__).with_name("stored") / "format-1"
TOWN = STORED / "town"
DISPATCH = "CourierDispatch-v0"


def test_a_fitted_city_keeps_its_days_and_plays_as_it_did():
    city = courier_gym.load_scenario(TOWN)
    assert (len(city.days), city.test_days, sum(len(day.orders) for day in city.days)) == (10, 2, 520)

    def mean_return(env_id, agent, **settings):
        evaluation = courier_gym.evaluate(
            env_id, [agent], scenario=TOWN, episodes=2, against=None, **settings
        )
        return evaluation[agent].mean_return

    assert mean_return(DISPATCH, "earliest-pickup") == pytest.approx(-540.81, abs=0.01)
    assert mean_return(DISPATCH, "earliest-pickup", replay=False) == pytest.approx(-506.75, abs=0.01)
    assert mean_return("CourierAllocation-v0", "greedy") == pytest.approx(17.5, abs=0.01)


def test_a_fitted_city_still_sees_slower_kitchens():
    slower, _ = courier_gym.simulate_log("tiny", 5, seed=4, extra_prep_minutes=10)
    assert "preparation time" in courier_gym.check(TOWN, slower).drifted


@pytest.mark.parametrize("learner", ["q-learning", "linucb", "dqn", "ppo", "value-matching"])
def test_weights_keep_their_arrays_and_beat_random(learner):
    path = STORED / "weights" / f"{learner}.npz"
    weights = courier_gym.Weights.load(path)
    with np.load(path) as file:
        assert (weights.agent, len(weights.arrays)) == (learner, len(file) - 1)
    played = {"episodes": 2} if weights.env_id in (DISPATCH, "CourierFleet-v0") else {}
    evaluation = courier_gym.evaluate(weights.env_id, {"stored": path}, against="random", **played)
    assert evaluation["stored"].mean_return > evaluation["random"].mean_return


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(STORED / "study", tmp_path / "study")


def resume(study, **changes):
    return courier_gym.evaluate(
        DISPATCH, ["earliest-pickup"], scenario="tiny", episodes=2, out=study, **changes
    )


def edit(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


@pytest.mark.parametrize("kept", [4, 3, 1])
def test_a_study_resumes_with_every_episode(study, kept):
    results = json.loads((study / "results.json").read_text())
    episodes = "".join((study / "episodes.jsonl").read_text().splitlines(keepends=True)[:kept])
    (study / "episodes.jsonl").write_text(episodes)
    played = []
    evaluation = resume(study, progress=played.append)
    assert (study / "episodes.jsonl").read_text().startswith(episodes) and len(played) == 4 - kept
    for row, stored in zip(evaluation.results, results["results"], strict=True):
        assert {name: row.metrics[name] for name in stored["metrics"]} == pytest.approx(stored["metrics"])
        assert row.ci95 == pytest.approx(stored["ci95"])


def test_a_study_outlives_the_release_that_wrote_it(study, tmp_path):
    def age(stored):
        stored["settings"]["versions"]["courier-gym"] = "0.0.1"
        stored["files"][str(tmp_path / "site-packages/courier_baselines/simple.py")] = "0" * 64

    edit(study / "study.json", age)
    assert "begun with courier-gym=0.0.1" in str(resume(study))


def test_a_stored_study_refuses_a_new_parameter_that_is_set_and_an_agent_that_plays_otherwise(study):
    with pytest.raises(courier_gym.CourierGymError, match="given stacking is new"):
        resume(study, stacking=True)
    first = (study / "episodes.jsonl").read_text().splitlines()[0]
    (study / "episodes.jsonl").write_text(first.replace('"total": -206.', '"total": -207.') + "\n")
    with pytest.raises(courier_gym.CourierGymError, match="'earliest-pickup' no longer plays seed 0 of tiny"):
        resume(study)


def test_a_city_of_format_2_keeps_its_table_vehicles_lateness_and_stacking():
    town = STORED.with_name("format-2") / "town"
    city = courier_gym.load_scenario(town)
    assert (city.map.travel.vehicles, city.rules.stacking) == (("bicycle", "car"), True)
    assert city.days[0].orders["lateness"].any()
    evaluation = courier_gym.evaluate(DISPATCH, ["earliest-pickup"], scenario=town, episodes=1, against=None)
    assert evaluation["earliest-pickup"].mean_return == pytest.approx(-2189.32, abs=0.01)
