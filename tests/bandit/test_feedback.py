import json

import numpy as np
import pytest
from PIL import Image

from courier_gym.cli.main import main
from courier_gym.feedback.learners import from_rewards, play
from courier_gym.scenarios.datasets import demo_dataset


def demos(capsys, *arguments):
    assert main(["feedback", "--json", *arguments]) == 0
    return json.loads(capsys.readouterr().out)["demos"]


def test_the_known_answers(capsys):
    found = {demo["name"]: demo for demo in demos(capsys)}
    scores = {name: (demo["labels"]["correct"], demo["clusters"]["correct"]) for name, demo in found.items()}
    assert scores == {
        "three-groups": (4, 4),
        "two-columns": (4, 2),
        "twelve-tries": (4, 4),
        "bad-start": (4, 3),
    }
    lanes = [found["three-groups"][lane] for lane in ("labels", "clusters", "rewards")]
    assert [(lane["steps"], lane["total"]) for lane in lanes] == [(12, 4), (25, 4), (36, 4)]
    means = {name: demo["rewards"]["spread"]["mean_correct"] for name, demo in found.items()}
    # One try in a cell is right a third of the time, and otherwise leaves a toss between two classes.
    assert means.pop("twelve-tries") == pytest.approx(4 * (1 / 3 + 2 / 3 / 2), abs=0.1)
    assert min(means.values()) > 3.9


def test_options_change_the_reward_lane_alone(capsys):
    [usual], [wild] = (
        demos(capsys, "bad-start"),
        demos(capsys, "bad-start", "--tries", "60", "--epsilon", "1"),
    )
    assert (wild["labels"], wild["clusters"]) == (usual["labels"], usual["clusters"])
    assert wild["rewards"]["steps"] == 60
    assert wild["rewards"]["spread"]["mean_wrong"] == pytest.approx(40, abs=0.5)


def test_the_spread_is_made_of_the_runs_that_seeds_give():
    data = demo_dataset("three-groups")
    runs = play(data, range(5), 12, 0.1)
    alone = [from_rewards(data, seed, 12, 0.1) for seed in range(5)]
    assert [lane.answers.tolist() for lane in alone] == runs.answers.tolist()
    assert len({lane.wrong for lane in alone}) > 1


def test_q_moves_half_way():
    moments = from_rewards(demo_dataset("three-groups"), 0, 36, 0.0).moments
    assert {moment.arithmetic for moment in moments[1:]} == {
        "Q = 0 + 0.5 * (-1 - 0) = -0.5",
        "Q = 0 + 0.5 * (1 - 0) = 0.5",
        "Q = 0.5 + 0.5 * (1 - 0.5) = 0.75",
        "Q = 0.75 + 0.5 * (1 - 0.75) = 0.875",
    }


def test_the_gif_has_a_frame_for_each_step(tmp_path):
    assert main(["feedback", "twelve-tries", "--out", str(tmp_path / "f.gif")]) == 0
    with Image.open(tmp_path / "f.gif") as gif:
        first = np.array(gif.convert("RGB"))
        gif.seek(25)
        changed = (np.array(gif.convert("RGB")) != first).any(axis=2)
        assert gif.n_frames == 26
    assert all(third.mean() > 0.05 for third in np.array_split(changed, 3, axis=1))


def test_the_page_steps_to_the_end(tmp_path, open_page):
    assert main(["feedback", "--out", str(tmp_path / "f.html")]) == 0
    page = open_page(tmp_path / "f.html", width=375)
    page.click("#step")
    assert "Point 1 is labelled blue." in page.inner_text("main")
    assert "Q = 0 + 0.5 * (" in page.inner_text("main")
    for index, score in enumerate(("4/4", "2/4", "4/4", "3/4")):
        page.select_option("select", index=index)
        while page.is_enabled("#step"):
            page.dispatch_event("#step", "click")
        assert f"{score} after 25 steps" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["three-group"], "Did you mean 'three-groups'"),
        (["--tries", "0"], "the nearest valid value is 1"),
        (["--epsilon", "2"], "epsilon must be a number from 0 to 1"),
        (["--out", "f.png"], "must end in .gif or .html"),
    ],
)
def test_bad_input(capsys, arguments, message):
    assert main(["feedback", *arguments]) == 2
    assert message in capsys.readouterr().err
