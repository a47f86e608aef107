import json
import subprocess
import sys

import pandas as pd
import pytest

from courier_gym.cli.main import main

SHIFT = "CourierAllocation-v0"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_help_and_a_bare_bench_load_nothing_that_they_do_not_need():
    code = """
import sys
from courier_gym.cli.main import main
main(["--help"])
assert not {"numba", "scipy", "pandas"} & set(sys.modules)
main(["bench", "CourierAllocation-v0", "--episodes", "2"])
assert not {"torch", "pandas", "sklearn", "matplotlib", "scipy.stats", "joblib"} & set(sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert all(agent in printed for agent in ("random", "greedy", "optimal", "q-learning", "dqn"))


def test_json_is_all_that_is_printed(run, tmp_path):
    (tmp_path / "=1+1.py").write_text("def waits(obs):\n    print('thinking')\n    return 0\n")
    code, out, _ = run(
        "bench CourierDispatch-v0 --scenario tiny --agent =1+1.py:waits --episodes 2 --json --csv t.csv"
    )
    first = json.loads(out)["results"][0]
    assert code == 0
    assert {"env", "scenario", "agent", "episodes", "mean_return", "ci95"} <= first.keys()
    assert (first["metrics"]["undelivered"], first["metrics"]["click_to_door"]) == (1, None)
    assert json.loads(out)["made_by"]["scenarios"][0]["parameters"]["pickup_minutes"] > 0
    table = pd.read_csv("t.csv")
    assert table["agent"].tolist() == ["'=1+1.py:waits", "greedy"]
    assert table["mean_return"][0] == pytest.approx(first["mean_return"])


def test_train_then_bench_a_pattern_of_checkpoints(run):
    for seed in (0, 1):
        assert run(f"train q-learning {SHIFT} --steps 5000 --seed {seed} --out q{seed}.npz")[0] == 0
    assert "q*.npz (2 checkpoints)" in run(f"bench {SHIFT} --agent q*.npz --episodes 9")[1]


def test_train_replaces_only_weights(run, tmp_path):
    (tmp_path / "mine.py").write_text("x = 1")
    codes = [run(f"train q-learning {SHIFT} --steps 100 --out {name}")[0] for name in ("mine.py", "q", "q")]
    assert (codes, (tmp_path / "mine.py").read_text()) == ([2, 0, 0], "x = 1")


@pytest.mark.parametrize(
    ("scenario", "env"),
    [("two-zones", SHIFT), ("tiny", "CourierDispatch-v0"), ("bad-start", "BanditClassification-v0")],
)
def test_a_scenario_alone_chooses_its_env(run, scenario, env):
    assert run(f"bench --scenario {scenario} --agent greedy --episodes 2")[1].startswith(env)


def test_a_table_of_training_days_says_so(run):
    line = f"bench {SHIFT} --agent greedy --episodes 2"
    assert ["training days" in run(line + more)[1] for more in ("", " --set split=train")] == [False, True]


def test_record_then_estimate(run):
    run(f"record {SHIFT} --episodes 400 --out log.csv")
    assert "doubly robust" in run(f"offline log.csv --agent greedy --env {SHIFT}")[1]
    code, out, _ = run(f"offline log.csv --agent random --env {SHIFT} --json")
    assert (code, json.loads(out)["doubly_robust"]) == (1, None)


def test_list_names_the_envs_agents_and_scenarios(run):
    assert all(
        name in run("list")[1] for name in ("CourierFleet-v0", "q-learning", "storm", "lunch-and-dinner")
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bench CourierAlocation-v0", f"Did you mean '{SHIFT}'"),
        ("bench --agent gredy --report r.html --csv r.csv --out study", "Did you mean 'greedy'"),
        ("bench --scenario diner-rush", "Did you mean 'dinner-rush'"),
        ("bench --set idle_cots=1", "Did you mean 'idle_cost'"),
        ("bench --set idle_cost=1,-1", "nearest valid value is 0"),
        ("bench --set idle_cost", "KEY=VALUE"),
        ("bench --set seed=1", "not a scenario's parameter"),
        ("bench --episodes 0", "nearest valid value is 1"),
        ("bench --episodes many", "--episodes"),
        ("bench --episode 3", "--episodes"),
        ("bench --suite v1", "Did you mean 'v0'"),
        ("bench --report orders.csv", "must end in .html"),
        ("bench Couriers-v0", "those of CourierReposition-v0"),
        (f"train q-learning {SHIFT} --out .", "it is a folder"),
        ("train q-learning CourierDispatch-v0 --out q.npz", "does not play"),
        ("benhc", "bench"),
        (f"train q-learning {SHIFT}", "--out"),
        (f"train q-learning {SHIFT} --set idle_cost=1,2 --out q.npz", "only `bench` sweeps"),
        (f"train qlearning {SHIFT} --out q.npz", "Did you mean 'q-learning'"),
        ("record CourierFleet-v0 --scenario tiny --out log.csv", "needs Discrete actions"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, tmp_path, line, message):
    code, out, error = run(line)
    assert (code, out, error.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in error
