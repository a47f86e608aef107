"""The bandit as its agent sees it: points without their labels, and how the last guess went."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from courier_gym.arrays import Array
from courier_gym.render.page import COLOURS
from courier_gym.render.sketch import FAINT, INK, PAPER, Disc, Letters, Shape, as_image, font, square
from courier_gym.scenarios.datasets import Dataset

_SIDE = 400
_MOST_DOTS = 400


def text(data: Dataset, features: Array, record: Any) -> str:
    shown = features[record["point"]]
    values = ", ".join(
        f"{name} {value:.4g}" for name, value in zip(data.feature_names[:4], shown, strict=False)
    )
    now = (
        f"Now: {values}{', ...' * (len(shown) > 4)}"
        if record["guesses"] < len(features)
        else "The pass is over."
    )
    return "\n".join([*_tally(data, features, record), now]) + "\n"


def picture(data: Dataset, features: Array, record: Any, grid: int | None) -> Array:
    place = _projection(data)
    shapes: list[Shape] = []
    if grid is not None and features.shape[1] == 2 and grid <= 50:
        shapes += [
            square(np.divide(cell, grid).tolist(), 1 / grid, None, FAINT) for cell in np.ndindex(grid, grid)
        ]
    sample = features[:: 1 + len(features) // _MOST_DOTS]
    shapes += [Disc(spot, 0.02 if len(sample) < 50 else 0.008, "#8b96a3") for spot in place(sample)]
    if record["guesses"]:
        spot = place(features[record["last_point"]])
        shapes.append(Disc(spot, 0.035, COLOURS[record["last_guess"] % len(COLOURS)]))
        shapes.append(Letters(spot, "✓" if record["last_reward"] > 0 else "✗", PAPER))
    if record["guesses"] < len(features):
        shapes.append(Disc(place(features[record["point"]]), 0.04, None, INK, 0.01))
    image = Image.new("RGB", (_SIDE, _SIDE + 48), PAPER)
    image.paste(as_image([*shapes, square((0, 0), 1, None, FAINT)], _SIDE))
    ImageDraw.Draw(image).text((6, _SIDE + 5), "\n".join(_tally(data, features, record)), INK, font(15))
    return np.array(image)


def _tally(data: Dataset, features: Array, record: Any) -> list[str]:
    lines = [f"{data.name}: {record['correct']} right in {record['guesses']} of {len(features)} points"]
    if record["guesses"]:
        lines.append(
            f"Last guess: {data.class_names[record['last_guess']]}, reward {record['last_reward']:+.0f}"
        )
    return lines


def _projection(data: Dataset) -> Any:
    """From features to the unit square. More than two are seen along their two principal axes."""
    low, span = data.ranges
    if len(low) <= 2:
        return lambda features: np.clip((features - low) / span * np.ones(2), 0, 1)
    sample = (data.train.features[:: 1 + len(data.train.features) // _MOST_DOTS] - low) / span
    middle = sample.mean(axis=0)
    axes = np.resize(np.linalg.svd(sample - middle, full_matrices=False).Vh, (2, len(low))).T
    reach = 2.2 * abs((sample - middle) @ axes).max(axis=0) + 1e-9
    return lambda features: np.clip(0.5 + ((features - low) / span - middle) @ axes / reach, 0, 1)
