"""The bench report's replay of the day on which the challenger did worst."""

import dataclasses
import itertools
import json
from typing import Any, NamedTuple

from courier_gym.evaluation import cells
from courier_gym.evaluation.league import leagues
from courier_gym.evaluation.outcome import Evaluation
from courier_gym.evaluation.results import Result, direction
from courier_gym.evaluation.seeding import shared_generators_restored
from courier_gym.evaluation.service import minute_of
from courier_gym.render.page import Html, grid, image_url, section, tag

_MINUTES_A_FRAME = 30
_MOST_FRAMES = 30  # where there is no clock

SCRIPT = """
const slider = document.getElementById("moment"), button = document.getElementById("play");
const pictures = [...document.querySelectorAll("img[data-frames]")];
const films = pictures.map(img => [img, JSON.parse(img.dataset.frames)]);
let timer = null;
function show() {
  for (const [img, frames] of films) {
    const passed = Object.keys(frames).filter(mark => +mark <= +slider.value);
    img.src = frames[passed.pop() ?? Object.keys(frames)[0]];
  }
}
function advance() {
  slider.value = slider.value === slider.max ? slider.min : +slider.value + 1;
  show();
}
slider.addEventListener("input", show);
button.addEventListener("click", () => {
  timer = timer ? clearInterval(timer) : setInterval(advance, 500);
  button.textContent = timer ? "Pause" : "Play";
});
show();
"""
STYLE = ".controls { display: flex; gap: 1rem; } .controls input { flex: 1; min-width: 0; }"


class WorstDay(NamedTuple):
    row: Result
    incumbent: Result | None
    checkpoint: int
    episode: int


def worst_day(evaluation: Evaluation, agent: str) -> WorstDay:
    """Where `agent` fell furthest behind the incumbent or, without one, did worst."""
    found = []
    for league in leagues(evaluation.results):
        base = next((row for row in league if row.agent == evaluation.incumbent != agent), None)
        for row in (row for row in league if row.agent == agent):
            values = row.sample.values(evaluation.measure)
            gains = direction(evaluation.measure) * (
                values - (base.sample.values(evaluation.measure)[0] if base else 0)
            )
            found.append((gains.min(), WorstDay(row, base, *divmod(int(gains.argmin()), gains.shape[1]))))
    return min(found, key=lambda pair: pair[0])[1]


def replay_section(worst: WorstDay, measure: str) -> Html:
    sides = [(worst.row, worst.checkpoint), *([(worst.incumbent, 0)] if worst.incumbent else [])]
    seed = worst.row.sample.episodes[0][worst.episode].seed
    films = [_film(row, checkpoint, worst.episode) for row, checkpoint in sides]
    pictures = []
    for (row, checkpoint), film in zip(sides, films, strict=True):
        score = row.sample.values(measure)[checkpoint, worst.episode]
        picture = tag("img", alt=f"{row.agent} in the replay", data_frames=json.dumps(film))
        caption = tag("figcaption", f"{row.agent}: {score:,.2f} {cells.MEASURE_NAMES[measure]}")
        pictures.append(tag("figure", picture, caption))
    marks = sorted({mark for film in films for mark in film})
    limits = {"min": marks[0], "max": marks[-1], "value": marks[2 * len(marks) // 3]}
    slider = tag("input", type="range", id="moment", aria_label="Moment of the day", **limits)
    relative = f", compared with {worst.incumbent.agent}" if worst.incumbent else ""
    return section(
        "The worst day",
        f"The day on which {worst.row.agent} did worst{relative}: {cells.title_of(worst.row)}, seed {seed}.",
        tag("div", tag("button", "Play", id="play"), slider, class_="controls"),
        grid(*pictures),
    )


def _film(row: Result, checkpoint: int, index: int) -> dict[int, str]:
    """Pictures by mark: a half-hour of the day, or a share of the episode's steps."""
    assert row.job is not None
    episode = row.sample.episodes[checkpoint][index]
    steps, frames = itertools.count(), {}

    def shoot(env: Any) -> None:
        step, minute = next(steps), minute_of(env)
        mark = step * _MOST_FRAMES // episode.decisions if minute is None else minute // _MINUTES_A_FRAME
        if mark not in frames or step == episode.decisions:
            frames[mark] = image_url(env.render())

    with shared_generators_restored():
        job = dataclasses.replace(row.job, checkpoint=checkpoint)
        job.player(render_mode="rgb_array").play(episode.seed, after_step=shoot)
    return frames
