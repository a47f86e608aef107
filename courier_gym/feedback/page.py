"""Lessons as one page with a Step button. Every step is drawn here; the script only shows one at a time."""

from collections.abc import Sequence
from pathlib import Path

from courier_gym.feedback.lesson import FEEDBACK, LEARNERS, Lesson
from courier_gym.feedback.panels import KEY, panel
from courier_gym.feedback.rewards import ALPHA
from courier_gym.render.page import Html, tag, write_page
from courier_gym.render.sketch import as_svg


def write_lessons_page(lessons: Sequence[Lesson], path: str | Path) -> None:
    choice = tag("select", *(tag("option", lesson.demo.title) for lesson in lessons), aria_label="Demo")
    buttons = (tag("button", name, id=name.lower()) for name in ("Step", "Back", "Play", "Reset"))
    write_page(
        path,
        "Three kinds of feedback",
        tag("p", "Three learners meet the same points in the same order, and are then scored on new ones."),
        tag("nav", choice, *buttons, tag("output", id="counter")),
        *map(_lesson, lessons),
        tag("p", *(tag("span", entry) for entry in KEY.split("    ")), class_="key"),
        tag(
            "p",
            f"Q is a guess's worth in a cell. It moves half-way to each reward: Q + {ALPHA} * (reward - Q).",
        ),
        script=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
        style=Path(__file__).with_suffix(".css").read_text(encoding="utf-8"),
    )


def _lesson(lesson: Lesson) -> Html:
    lanes = (
        tag(
            "div",
            tag("h3", f"{FEEDBACK[name]}: {LEARNERS[name]}"),
            tag("div", class_="now"),
            *(_step(lesson, name, step) for step in range(lane.steps + 1)),
            class_="lane",
        )
        for name, lane in lesson.lanes.items()
    )
    ending = tag("div", tag("strong", lesson.demo.lesson), tag("p", lesson.luck), class_="notice ending")
    return tag("article", tag("div", *lanes, class_="lanes"), ending)


def _step(lesson: Lesson, name: str, step: int) -> Html:
    shown = panel(lesson, name, step)
    words = tag("div", tag("strong", shown.tally), tag("p", shown.said), tag("code", shown.arithmetic))
    return tag("template", as_svg(shown.shapes, shown.said), words)
