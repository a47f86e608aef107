"""Lessons drawn step by step, as a GIF and as a page with a Step button."""

import functools
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from courier_gym.arrays import Array
from courier_gym.feedback.learners import ALPHA, GRID, NONE, Lane, Moment, cluster_name
from courier_gym.feedback.lesson import FEEDBACK, LEARNERS, Lesson
from courier_gym.render.page import COLOURS, Html, tag, write_page
from courier_gym.render.sketch import (
    FAINT,
    INK,
    PAPER,
    Disc,
    Letters,
    Polygon,
    Shape,
    as_image,
    as_svg,
    font,
    square,
    tint,
)
from courier_gym.scenarios.datasets import SIDE
from courier_gym.storage import LESSON_GIF, LESSON_PAGE, whole_file

KEY = "● training point    ◆ test point, in its true colour    ■ mean or centroid    grey cell: punished"
_CLUSTER_COLOURS = ("#7b4fb3", "#a8820a", "#cc5c9b")  # clusters have no class until the end
_PUNISHED = "#5d6772"
_SIDE, _GAP, _TOP, _LANE_HEIGHT = 290, 16, 40, 404
_SIZE = 3 * _SIDE + 4 * _GAP, _TOP + _LANE_HEIGHT + 26
_STEP_MS, _END_MS = 500, 4000
_QUIET = "#4d5966"


class Panel(NamedTuple):
    shapes: list[Shape]
    said: str
    arithmetic: str
    tally: str


def panel(lesson: Lesson, name: str, step: int) -> Panel:
    lane = lesson.lanes[name]
    moment, is_done = lane.moments[step], step == lane.steps
    colours = _colours(lane, is_done)
    points = lesson.data.train.features / SIDE
    shapes = list(_cells(moment.knows) if name == "rewards" else _regions(moment.knows / SIDE, colours))
    for spot, group in zip(points.tolist(), moment.groups, strict=True):
        shapes.append(Disc(spot, 0.02, PAPER if group == NONE else colours[group], INK))
    if moment.point != NONE and not is_done:
        shapes.append(Disc(points[moment.point].tolist(), 0.045, None, INK, 0.008))
    if name != "rewards":
        shapes += _centres(moment.knows / SIDE, colours, lettered=name == "clusters")
    if is_done:
        shapes += _test_points(lesson.data.test.features / SIDE, lane)
    shapes.append(square((0, 0), 1, None, FAINT))
    return Panel(shapes, moment.said, moment.arithmetic, _tally(lane, name, step))


def _colours(lane: Lane, is_done: bool) -> tuple[str, ...]:
    if lane.names is None:
        return COLOURS
    return tuple(COLOURS[name] for name in lane.names) if is_done else _CLUSTER_COLOURS


def _tally(lane: Lane, name: str, step: int) -> str:
    so_far: list[Moment] = lane.moments[: step + 1]
    noun = {"labels": ("label", "labels"), "clusters": ("step", "steps"), "rewards": ("try", "tries")}[name]
    tally = f"{step} {noun[step != 1]}"
    if name == "rewards":
        tally += f", {sum(moment.reward < 0 for moment in so_far)} wrong"
    return f"{lane.correct}/{len(lane.truth)} after {tally}" if step == lane.steps else tally


def _regions(centres: Array, colours: tuple[str, ...]) -> Iterator[Shape]:
    known = np.flatnonzero(~np.isnan(centres[:, 0]))
    for own in known:
        corners = np.array(square((0, 0), 1, None).corners, float)
        for other in known[known != own]:
            corners = _nearer_part(corners, centres[own], centres[other])
        yield Polygon(corners.tolist(), tint(colours[own], 0.2), PAPER)


def _nearer_part(corners: Array, own: Array, other: Array) -> Array:
    """The part of a convex polygon that is nearer to `own` than to `other`."""
    beyond = (corners - (own + other) / 2) @ (other - own)
    kept = []
    for here in range(len(corners)):
        last = here - 1
        if beyond[last] * beyond[here] < 0:
            kept.append(
                corners[last] + (corners[here] - corners[last]) * beyond[last] / (beyond[last] - beyond[here])
            )
        if beyond[here] <= 0:
            kept.append(corners[here])
    return np.array(kept)


def _cells(q: Array) -> Iterator[Shape]:
    for column, row in np.ndindex(GRID, GRID):
        values = q[column, row]
        if values.max() > 0:
            fill = tint(COLOURS[values.argmax()], 0.55 * values.max())
        else:
            fill = tint(_PUNISHED, 0.25 * np.count_nonzero(values))
        yield square((column / GRID, row / GRID), 1 / GRID, fill, FAINT)


def _centres(centres: Array, colours: tuple[str, ...], lettered: bool) -> Iterator[Shape]:
    for group, centre in enumerate(centres):
        if not np.isnan(centre[0]):
            yield square((centre - 0.03).tolist(), 0.06, colours[group], INK)
            if lettered:
                yield Letters(centre.tolist(), cluster_name(group), PAPER, 0.045)


def _test_points(points: Array, lane: Lane) -> Iterator[Shape]:
    for spot, truth, answer in zip(points, lane.truth, lane.answers, strict=True):
        corners = spot + 0.052 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
        is_right = answer == truth
        yield Polygon(
            corners.tolist(), COLOURS[truth], PAPER if is_right else INK, 0.006 if is_right else 0.012
        )
        yield Letters(spot.tolist(), "✓" if is_right else "✗", PAPER, 0.055)


def write_gif(lessons: Sequence[Lesson], path: str | Path) -> None:
    frames = [frame for lesson in lessons for frame in _frames(lesson)]
    durations = [ms for lesson in lessons for ms in [*[_STEP_MS] * lesson.steps, _END_MS]]
    with whole_file(path, LESSON_GIF) as scratch:
        frames[0].save(scratch, "gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _frames(lesson: Lesson) -> Iterator[Image.Image]:
    @functools.lru_cache(4)
    def lane_image(name: str, step: int) -> Image.Image:
        return _lane_image(name, panel(lesson, name, step))

    def frame(step: int) -> Image.Image:
        image = backdrop.copy()
        for place, (name, lane) in enumerate(lesson.lanes.items()):
            image.paste(lane_image(name, min(step, lane.steps)), (_GAP + place * (_SIDE + _GAP), _TOP))
        return image

    backdrop = Image.new("RGB", _SIZE, PAPER)
    pen = ImageDraw.Draw(backdrop)
    pen.text((_GAP, 10), lesson.demo.title, INK, font(19, bold=True))
    pen.text((_GAP, _TOP + _LANE_HEIGHT + 3), KEY, _QUIET, font(12))
    # With one palette, a frame stores only what changed.
    samples = Image.new("RGB", (_SIZE[0], 3 * _SIZE[1]))
    for place, step in enumerate((lesson.steps // 6, lesson.steps // 2, lesson.steps)):
        samples.paste(frame(step), (0, place * _SIZE[1]))
    palette = samples.resize(_SIZE, Image.Resampling.NEAREST).quantize(255)
    for step in range(lesson.steps + 1):
        yield frame(step).quantize(palette=palette, dither=Image.Dither.NONE)


def _lane_image(name: str, shown: Panel) -> Image.Image:
    image = Image.new("RGB", (_SIDE, _LANE_HEIGHT), PAPER)
    image.paste(as_image(shown.shapes, _SIDE), (0, 24))
    pen = ImageDraw.Draw(image)
    pen.text((0, 2), f"{FEEDBACK[name]}: {LEARNERS[name]}", INK, font(15, bold=True))
    pen.text((0, _SIDE + 30), shown.tally, INK, font(15, bold=True))
    pen.text((0, _SIDE + 52), "\n".join([*textwrap.wrap(shown.said, 40), shown.arithmetic]), _QUIET, font(13))
    return image


def write_lessons_page(lessons: Sequence[Lesson], path: str | Path) -> None:
    choice = tag("select", *(tag("option", lesson.demo.title) for lesson in lessons), aria_label="Demo")
    buttons = (tag("button", name, id=name.lower()) for name in ("Step", "Back", "Play", "Reset"))
    write_page(
        path,
        LESSON_PAGE,
        "Three kinds of feedback",
        tag("p", "Three learners meet the same points in the same order, and are then scored on new ones."),
        tag("nav", choice, *buttons, tag("output", id="counter")),
        *map(_lesson, lessons),
        tag("p", *(tag("span", entry) for entry in KEY.split("    ")), class_="key"),
        tag(
            "p",
            f"Q is a guess's worth in a cell. It moves half-way to each reward: Q + {ALPHA} * (reward - Q).",
        ),
        script=Path(__file__).with_name("page.js").read_text(encoding="utf-8"),
        style=Path(__file__).with_name("page.css").read_text(encoding="utf-8"),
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
