"""Evaluation, its reports and films, and offline estimates. The floor is the plain loop or the library."""

import base64
import functools
import io
import re
from pathlib import Path
from typing import Any

import gymnasium as gym

import courier_gym
from speed.row import Row, Work
from speed.stepping import ALLOCATION, DISPATCH, play

_DAYS = 4
_INCUMBENT, _CHALLENGER = "earliest-pickup", "random"


def plain_loop(env_id: str, names: list[str], episodes: int, **settings: Any) -> None:
    env = gym.make(env_id, split="test", **settings)
    for name in names:
        agent = courier_gym.make_agent(name, env)
        for seed in range(episodes):
            play(env, agent, seed)


def study(inputs: Path, **options: Any) -> Any:
    days = {"scenario": inputs / "city", "episodes": _DAYS}
    return courier_gym.evaluate(DISPATCH, [_CHALLENGER], against=_INCUMBENT, **days, **options)


def evaluate(inputs: Path, **options: Any):
    names = [_INCUMBENT, _CHALLENGER, *[_CHALLENGER] * ("shadow" in options)]
    loop = functools.partial(plain_loop, DISPATCH, names, _DAYS, scenario=inputs / "city")
    return lambda: study(inputs, **options), lambda _: loop


def charts(count: int) -> None:
    from matplotlib.figure import Figure

    for _ in range(count):
        figure = Figure((4.6, 3), layout="constrained")
        figure.subplots().plot(range(24))
        figure.savefig(io.BytesIO(), format="svg")


def report(inputs: Path):
    from PIL import Image

    evaluation, page = study(inputs), inputs / "report.html"

    def floor(_: None) -> Work:
        text = page.read_text()
        found = re.findall(r"image/webp;base64,([\w+/=]+)", text)
        frames = [Image.open(io.BytesIO(base64.b64decode(one))).convert("RGB") for one in found]

        def draw_and_pack() -> None:
            charts(text.count("image/svg+xml"))
            for frame in frames:
                frame.save(io.BytesIO(), "webp", quality=80, method=2)

        return draw_and_pack

    return lambda: courier_gym.write_report(evaluation, page), floor


def watch(inputs: Path):
    from PIL import Image, ImageSequence

    from courier_gym.cli.main import main

    film = inputs / "day.gif"
    words = [
        "watch",
        DISPATCH,
        f"--scenario={inputs / 'city'}",
        f"--agent={_INCUMBENT}",
        "--from=18:00",
        "--to=19:00",
        f"--out={film}",
    ]

    def floor(_: int) -> Work:
        first, *rest = (frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(film)))
        return lambda: first.save(io.BytesIO(), "gif", save_all=True, append_images=rest)

    return lambda: main(words), floor


def record(inputs: Path):
    episodes = round(1000 * float((inputs / "scale").read_text()))
    work = functools.partial(courier_gym.record_decisions, ALLOCATION, "greedy", episodes=episodes)
    return work, lambda _: lambda: plain_loop(ALLOCATION, ["greedy"], episodes)


def offline(inputs: Path):
    import pandas as pd

    def ask_about_each_row() -> None:
        agent = courier_gym.make_agent("greedy", gym.make(ALLOCATION))
        for obs in pd.read_csv(inputs / "decisions.csv").filter(like="obs_").to_numpy():
            agent.act(obs, {})

    work = functools.partial(courier_gym.estimate_offline, inputs / "decisions.csv", "greedy", ALLOCATION)
    return work, lambda _: ask_about_each_row


_LOOP = "a plain loop"
ROWS = {
    "evaluate": Row(evaluate, f"two agents, {_DAYS} days", _LOOP, "first-step"),
    "guard": Row(functools.partial(evaluate, guard=True), "the same, guarded", _LOOP, "first-step"),
    "shadow": Row(
        functools.partial(evaluate, shadow=True),
        "the same, with shadow mode",
        "a plain loop, with a third agent",
        "first-step",
    ),
    "report": Row(
        report, "`write_report` of that", "as many bare charts, and Pillow packs its frames", "first-step"
    ),
    "watch": Row(watch, "an hour as a GIF", "Pillow saves those frames", "first-step"),
    "record": Row(record, "`record_decisions`", _LOOP, "allocation"),
    "offline": Row(offline, "`estimate_offline`", "`read_csv`, and the agent on each row", "allocation"),
}
