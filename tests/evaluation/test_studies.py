"""The same results, however a study is spread out or cut short."""

import dataclasses
import json
import signal
import subprocess
import sys

import pytest

from courier_gym import CourierGymError, evaluate, load_scenario
from courier_gym.evaluation import running

SHIFT = "CourierAllocation-v0"
CODE = """
import contextlib
import os
import random
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


class Agent:
    def __init__(self, env):
        import beside_mine

        self.space, self.rng, self.calls = env.action_space, np.random.default_rng(), 0
        self.noise = float((HERE / "noise.txt").read_text())

    def act(self, obs, info):
        self.calls += 1
        if self.calls == 15:
            with contextlib.suppress(FileNotFoundError):  # only one worker gets to remove it
                (HERE / "die").unlink()
                os._exit(1)
        if self.rng.random() < self.noise:
            return random.choice([self.space.sample(), np.random.randint(2)])
        return obs.argmax()


def crash(obs):
    os._exit(1)
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    sys.modules.pop("beside_mine", None)
    (tmp_path / "beside_mine.py").touch()
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "noise.txt").write_text("0.5")

    def run(**options):
        agents = {"mine": f"{tmp_path / 'mine.py'}:Agent", "random": "random"}
        return evaluate(SHIFT, agents, **{"episodes": 24, "sweep": {"idle_cost": [3, 5]}, **options})

    return run


def interrupt_at(share):
    def progress(share_done):
        if share_done >= share:
            raise KeyboardInterrupt

    return progress


def test_two_jobs_and_a_killed_worker_change_nothing(study, tmp_path):
    alone = study()
    (tmp_path / "die").touch()
    assert study(jobs=2) == alone
    assert not (tmp_path / "die").exists()
    with pytest.raises(KeyboardInterrupt):
        study(jobs=2, out=tmp_path / "study", progress=interrupt_at(0.5))
    assert study(out=tmp_path / "study") == alone


def test_an_agent_that_always_kills_its_worker_ends_the_study(study, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "_MOST_DEATHS_IN_A_ROW", 1)
    with pytest.raises(CourierGymError, match="workers keep dying"):
        evaluate(SHIFT, [f"{tmp_path / 'mine.py'}:crash"], jobs=2, against=None)


def test_dask_and_a_killed_dask_worker_change_nothing(study, tmp_path):
    from distributed import LocalCluster

    alone = study()
    (tmp_path / "die").touch()
    local = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert study(scheduler=cluster.scheduler_address) == alone
        with pytest.raises(CourierGymError, match="'<lambda>' failed at step 1"):
            evaluate(SHIFT, [lambda obs: 5], scheduler=cluster.scheduler_address, episodes=1)
    assert not (tmp_path / "die").exists()


def test_a_resumed_study_neither_repeats_nor_loses_an_episode(study, tmp_path):
    out, played = tmp_path / "study", []
    with pytest.raises(KeyboardInterrupt):
        study(out=out, progress=interrupt_at(0.25))
    with (out / "episodes.jsonl").open("a") as file:
        file.write('{"job": "cut short by a ki')
    assert study(out=out, progress=played.append) == study()
    assert len(played) == 0.75 * 2 * 3 * 24
    assert len((out / "episodes.jsonl").read_text().splitlines()) == 2 * 3 * 24
    assert json.loads((out / "results.json").read_text())["results"][0]["agent"] == "mine"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"episodes": 25}, "episodes was 24"),
        ({"serve_reward": 9}, "serve_reward was 10"),
        ({"guard": True}, "guard"),
        ("mine.py", "mine.py has changed"),
        ("beside_mine.py", "beside_mine.py has changed"),
        ("noise.txt", "'mine' no longer plays seed"),
    ],
)
def test_a_study_refuses_other_settings_and_changed_agents(study, tmp_path, change, message):
    study(out=tmp_path / "study")
    before = {path: path.read_bytes() for path in (tmp_path / "study").iterdir()}
    if isinstance(change, str):
        (tmp_path / change).write_text((tmp_path / change).read_text().replace("0.5", "0.4") + "\n")
    with pytest.raises(CourierGymError, match=message):
        study(out=tmp_path / "study", **change if isinstance(change, dict) else {})
    assert before == {path: path.read_bytes() for path in (tmp_path / "study").iterdir()}


def test_a_study_tells_objects_apart_by_their_code_and_state(tmp_path):
    def always(action):
        return lambda obs: action

    first = evaluate(SHIFT, [always(0)], episodes=3, out=tmp_path)
    assert evaluate(SHIFT, [always(0)], episodes=3, out=tmp_path) == first
    for other in (always(1), lambda obs: obs.argmax()):
        with pytest.raises(CourierGymError, match="no longer plays"):
            evaluate(SHIFT, [other], episodes=3, out=tmp_path)


def test_a_study_leaves_other_peoples_files_alone(study, tmp_path):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(CourierGymError, match="Name another folder"):
        study(out=tmp_path)
    assert (tmp_path / "results.json").read_text() == "mine"


def test_a_study_tells_cities_apart_by_their_content(tmp_path):
    def run(city):
        return evaluate(SHIFT, ["greedy"], scenario=city, episodes=2, out=tmp_path)

    city = load_scenario("tiny")
    assert run(city) == run(dataclasses.replace(city))
    with pytest.raises(CourierGymError, match="given scenario was"):
        run(dataclasses.replace(city, rosters=()))


def test_an_agent_that_never_repeats_resumes_on_its_code_alone(tmp_path):
    (tmp_path / "loose.py").write_text("import os\ndef act(obs):\n    return os.urandom(1)[0] % 2\n")
    first = evaluate(SHIFT, [f"{tmp_path / 'loose.py'}:act"], episodes=9, out=tmp_path / "a")
    with pytest.warns(UserWarning, match="only its code was checked"):
        assert evaluate(SHIFT, [f"{tmp_path / 'loose.py'}:act"], episodes=9, out=tmp_path / "a") == first


def test_a_study_gains_the_built_in_agents_of_a_later_release(tmp_path):
    evaluate(SHIFT, ["random"], episodes=3, out=tmp_path)
    assert evaluate(SHIFT, episodes=3, out=tmp_path) == evaluate(SHIFT, episodes=3)


def test_episodes_of_an_earlier_release_give_no_mean_of_a_measure_that_they_lack(tmp_path):
    evaluate(SHIFT, ["greedy"], episodes=3, out=tmp_path)
    first = json.loads((tmp_path / "episodes.jsonl").read_text().splitlines()[0])
    del first["metrics"]["wait_steps"]
    (tmp_path / "episodes.jsonl").write_text(json.dumps(first) + "\n")
    row = evaluate(SHIFT, ["greedy"], episodes=3, out=tmp_path)["greedy"]
    assert "wait_steps" not in row.metrics and "served_share" in row.metrics
    with pytest.raises(CourierGymError, match="unknown metric 'wait_steps'"):
        row.estimate("wait_steps")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_study_leaves_no_worker(tmp_path, how):
    (tmp_path / "stuck.py").write_text(
        "import os, time\ndef act(obs):\n    os.write(2, b'playing\\n')\n    time.sleep(100)\n"
    )
    options = "episodes=1, jobs=2, progress=lambda share: None"
    code = f"import courier_gym; courier_gym.evaluate({SHIFT!r}, ['stuck.py:act'], {options})"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.PIPE) as study:
        assert study.stderr.readline() == b"playing\n"
        study.send_signal(how)
        study.communicate(timeout=30)  # the pipe stays open as long as any worker, busy or idle, lives
    assert study.returncode == -how
