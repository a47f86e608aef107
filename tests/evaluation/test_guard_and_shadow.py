import threading

import numpy as np
import pytest

from courier_gym import CourierGymError, Guard, evaluate, make_agent, make_env

SHIFT, DISPATCH, FLEET = "CourierAllocation-v0", "CourierDispatch-v0", "CourierFleet-v0"


def test_the_guard_counts_each_fault_and_falls_back():
    env = make_env(DISPATCH, scenario="tiny", candidates=50)
    obs, info = env.reset(seed=0)
    greedy, masked = make_agent("greedy", env).act(obs, info), int(info["action_mask"].argmin())

    def spoil_and_raise(obs):
        obs[:] = 0
        raise RuntimeError("no")

    moods = iter([spoil_and_raise, lambda obs: 99, lambda obs: None, lambda obs: masked, lambda obs: 0])
    guard = Guard(lambda obs: next(moods)(obs), env)
    assert [guard.act(obs, info) for _ in range(5)] == [greedy] * 4 + [0]
    assert guard.counts == {"decisions": 5, "exceptions": 1, "invalid": 2, "masked": 1, "overruns": 0}
    assert guard.last_error.startswith("RuntimeError: no")


def test_the_guard_answers_while_the_agent_hangs_and_drops_the_late_answer():
    released, answers = threading.Event(), iter(["late", 0])
    guard = Guard(lambda obs: released.wait() and next(answers), make_env(SHIFT), budget_ms=5)
    assert [guard.act(np.array([0, 2]), {}) for _ in range(2)] == [1, 1]
    released.set()
    guard.budget_ms = 60_000
    assert guard.act(np.array([0, 2]), {}) == 0
    assert guard.counts == {"decisions": 3, "exceptions": 0, "invalid": 0, "masked": 0, "overruns": 2}


@pytest.mark.parametrize(("env_id", "scenario"), [(SHIFT, None), (FLEET, "tiny")])
def test_bench_guards_only_when_asked(env_id, scenario):
    study = {"agents": {"bad": lambda obs: "left"}, "scenario": scenario, "episodes": 2}
    with pytest.raises(CourierGymError, match="'bad' failed at step 1"):
        evaluate(env_id, **study)
    result = evaluate(env_id, **study, guard=True)
    assert result["bad"].mean_return == result["greedy"].mean_return
    assert result["bad"].metrics["guard_invalid"] == result["bad"].metrics["guard_decisions"] > 0
    assert "guarded agent" in str(result)


def test_the_shadow_is_asked_in_the_incumbents_episodes():
    seen = []
    evaluate(SHIFT, [lambda obs: seen.append(obs.argmax()) or seen[-1]], episodes=20, against=None)
    first, same = evaluate(SHIFT, ["constant", lambda obs: obs.argmax()], episodes=20, shadow=True).shadows
    assert (first.decisions, same.agreement, same.swaps) == (200, 1, [])
    assert first.agreement == pytest.approx(1 - np.mean(seen))
    assert first.swaps == [{"incumbent": "action 1", "challenger": "action 0", "count": sum(seen)}]
    assert first.examples[0]["step"] == seen.index(1) % 10 + 1


def test_a_shadow_on_a_city_is_compared_by_hour_in_its_own_view():
    result = evaluate(DISPATCH, [f"earliest-pickup@{FLEET}"], scenario="tiny", episodes=2, shadow=True)
    (shadow,) = result.shadows
    assert 0 < shadow.agreement < 1
    assert sum(hour["decisions"] for hour in shadow.by_hour) == shadow.decisions
    assert "Hours with the most differences" in str(result)
    with pytest.raises(CourierGymError, match="cannot shadow"):
        evaluate(DISPATCH, ["random"], against="stay", shadow=True)
