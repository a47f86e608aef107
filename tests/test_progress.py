import io
import sys
import time
from importlib.metadata import version

import pytest

import courier_gym
from courier_gym import progress
from courier_gym.cli.main import main

SHIFT = "CourierAllocation-v0"


class Stream(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal

    def wait_for(self, text):
        for _ in range(3000):
            if text in self.getvalue():
                return
            time.sleep(0.01)
        pytest.fail(f"{text!r} was never shown")


@pytest.fixture
def stderr(monkeypatch):
    def replace(is_terminal, first_seconds):
        monkeypatch.setattr(progress, "FIRST_BAR_SECONDS", first_seconds)
        monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", first_seconds)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys, "stderr", Stream(is_terminal))
        return sys.stderr

    return replace


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_call_that_is_stuck_in_one_decision_shows_that_it_runs(stderr, is_terminal):
    stream, calls = stderr(is_terminal, 0.01), iter(range(99))

    def agent(obs):
        if next(calls) == 15:
            stream.wait_for("Playing: 50% after 0:00:")
        return 0

    courier_gym.evaluate(SHIFT, [agent], episodes=2, against=None)
    assert ("\x1b" in stream.getvalue()) == is_terminal


def test_recording_and_training_show_theirs(stderr):
    stream = stderr(False, 0.001)
    courier_gym.record_decisions(SHIFT, lambda obs: stream.wait_for("Recording: 0%") or 0, episodes=2)
    courier_gym.train("q-learning", SHIFT, steps=100_000)
    assert "Training q-learning: " in stream.getvalue()


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_short_call_and_one_with_its_own_progress_are_quiet(stderr, is_terminal):
    stream = stderr(is_terminal, 600)
    courier_gym.evaluate(SHIFT, ["greedy"], episodes=2)
    assert stream.getvalue() == ""
    stream, shares = stderr(is_terminal, 0.001), []
    courier_gym.record_decisions(
        SHIFT, lambda obs: time.sleep(0.002) or 0, episodes=2, progress=shares.append
    )
    assert stream.getvalue() == "" and shares == [0.5, 1]


def test_a_log_gets_few_lines_and_only_the_outermost_calls(stderr):
    stream = stderr(False, 0.001)
    with progress.progress_bar("Outer"), progress.progress_bar("Inner"):
        stream.wait_for("Outer")
        time.sleep(0.2)
    assert "Inner" not in stream.getvalue() and len(stream.getvalue().splitlines()) < 16


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"courier-gym {version('courier-gym')}\n"
