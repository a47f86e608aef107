"""One lane of a lesson at one step, as shapes and words. The GIF and the page both draw these."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.feedback.centres import cluster_name
from courier_gym.feedback.lane import NONE, Lane, Moment
from courier_gym.feedback.lesson import Lesson
from courier_gym.feedback.rewards import GRID
from courier_gym.render.page import COLOURS
from courier_gym.render.sketch import FAINT, INK, PAPER, Disc, Letters, Polygon, Shape, square, tint
from courier_gym.scenarios.demos import SIDE

KEY = "● training point    ◆ test point, in its true colour    ■ mean or centroid    grey cell: punished"
_CLUSTER_COLOURS = ("#7b4fb3", "#a8820a", "#cc5c9b")  # clusters have no class until the end
_PUNISHED = "#5d6772"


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
