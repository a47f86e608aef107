"""Lessons as an animation of three panels."""

import functools
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from courier_gym.feedback.lesson import FEEDBACK, LEARNERS, Lesson
from courier_gym.feedback.panels import KEY, Panel, panel
from courier_gym.render.sketch import INK, PAPER, as_image, font
from courier_gym.storage import whole_file

_SIDE, _GAP, _TOP, _LANE_HEIGHT = 290, 16, 40, 404
_SIZE = 3 * _SIDE + 4 * _GAP, _TOP + _LANE_HEIGHT + 26
_STEP_MS, _END_MS = 500, 4000
_QUIET = "#4d5966"


def write_gif(lessons: Sequence[Lesson], path: str | Path) -> None:
    frames = [frame for lesson in lessons for frame in _frames(lesson)]
    durations = [ms for lesson in lessons for ms in [*[_STEP_MS] * lesson.steps, _END_MS]]
    with whole_file(path) as scratch:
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
