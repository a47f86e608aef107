"""An episode as a GIF, paced by the simulated clock, in memory that does not grow with its length."""

import io
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from courier_gym.arrays import Array

MOST_FRAMES = 256
_LONGEST_PAUSE = 10  # frames: a quiet night is not shown at its length
_LAST_FRAME_MS = 1500
_PALETTE_SAMPLES = 6


class Film:
    """Frames by their time. When there are too many, they are thinned to twice the spacing."""

    def __init__(self, frame_ms: int) -> None:
        self.spacing = 1
        self.frames: dict[int, bytes] = {}
        self._frame_ms = frame_ms

    def offer(self, time: int, render: Callable[[], Array]) -> None:
        """Keep a frame, unless this stretch of time has one."""
        if not self.frames or time // self.spacing > next(reversed(self.frames)) // self.spacing:
            self.add(time, render())

    def add(self, time: int, pixels: Array) -> None:
        packed = io.BytesIO()
        Image.fromarray(pixels).save(packed, "tiff", compression="tiff_lzw")
        while len(self.frames) >= MOST_FRAMES:
            self.spacing *= 2
            stretches = itertools.groupby(self.frames.items(), lambda frame: frame[0] // self.spacing)
            self.frames = dict(next(frames) for _, frames in stretches)
        self.frames[time] = packed.getvalue()

    def save(self, path: Path) -> None:
        gaps = np.clip(np.diff(list(self.frames)) / self.spacing, 1, _LONGEST_PAUSE)
        durations = [*(gaps * self._frame_ms).round(-1).astype(int).tolist(), _LAST_FRAME_MS]
        palette = self._palette()
        first, *rest = (
            _unpacked(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            for frame in self.frames.values()
        )
        first.save(path, "gif", save_all=True, append_images=rest, duration=durations, loop=0)

    def _palette(self) -> Image.Image:
        """With one palette, a frame stores only what changed."""
        frames = list(self.frames.values())
        samples = [np.asarray(_unpacked(frame)) for frame in frames[:: 1 + len(frames) // _PALETTE_SAMPLES]]
        return Image.fromarray(np.concatenate(samples)).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)


def _unpacked(frame: bytes) -> Image.Image:
    return Image.open(io.BytesIO(frame))
