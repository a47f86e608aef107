import numpy as np
import pytest

from courier_gym import CourierGymError, NotAvailableError, Weights, evaluate
from courier_gym.evaluation.agents import AgentEntry
from courier_gym.evaluation.suites import HOME_VIEW, SUITES, _with_seeds_merged, suite_agents

STALE = "the suite's shipped episodes are stale: run benchmarks/run.py 'suite*'"


@pytest.fixture(scope="module")
def shipped():
    return {(row.scenario, row.agent): row for row in evaluate(HOME_VIEW, suite="v0").results}


@pytest.mark.parametrize("agent", suite_agents())
def test_shipped_episodes_are_what_the_agent_plays_today(shipped, agent):
    for scenario in SUITES["v0"].scenarios:
        try:
            today = evaluate(
                HOME_VIEW, [agent], scenario=scenario, episodes=1, seed=SUITES["v0"].seed, against=None
            )
        except NotAvailableError:
            assert (scenario, agent) not in shipped, STALE
        else:
            assert (scenario, agent) in shipped, STALE
            stored = shipped[scenario, agent].sample.episodes[0][0]
            shared = {name: today[agent].metrics[name] for name in stored.metrics}
            assert shared == pytest.approx(stored.metrics, nan_ok=True), STALE


def test_only_the_users_agent_plays():
    played = []
    result = evaluate(
        HOME_VIEW, {"first": lambda obs: 1}, suite="v0", against="earliest-pickup", progress=played.append
    )
    assert len(played) == 3 * 30
    assert (result["first"].difference.verdict, result["first"].days) == ("tie", 30)
    assert result["first"].difference.mean == pytest.approx(0), STALE


def test_the_suite_cannot_be_changed_or_impersonated():
    with pytest.raises(CourierGymError, match="a suite fixes"):
        evaluate(HOME_VIEW, suite="v0", fleet_scale=2)
    with pytest.raises(CourierGymError, match="another label"):
        evaluate(HOME_VIEW, {"greedy": lambda obs: 1}, suite="v0")


def test_files_that_differ_only_in_their_seed_make_one_row():
    def trained(seed, steps):
        made_by = {"settings": {}, "seed": seed, "steps": steps}
        return AgentEntry(
            f"{seed}-{steps}", HOME_VIEW, (Weights("dqn", HOME_VIEW, {"w": np.zeros(1)}, made_by=made_by),)
        )

    rows = _with_seeds_merged([trained(0, 10), trained(0, 99), trained(1, 10)])
    assert [(row.label, len(row.sources)) for row in rows] == [("0-10 and 1 more", 2), ("0-99", 1)]
