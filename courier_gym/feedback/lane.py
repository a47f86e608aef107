"""What a learner did with a demo, step by step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array

NONE = -1


class Moment(NamedTuple):
    """A learner after one step."""

    said: str  # what it just did
    knows: Array  # (classes, 2) means or centroids, NaN for none yet; or (GRID, GRID, classes) values of Q
    groups: Array  # (points,) each training point's class or cluster as far as the learner knows, or NONE
    point: int = NONE  # the point of this step
    arithmetic: str = ""
    reward: int = 0


@dataclass(frozen=True)
class Lane:
    moments: list[Moment]  # the first is before any step
    answers: Array  # (test points,) the classes that it gives at the end
    truth: Array
    used: int  # labels or rewards, to learn from
    wrong: int = 0  # guesses that were punished
    names: Array | None = None  # (clusters,) each cluster's class

    @property
    def steps(self) -> int:
        return len(self.moments) - 1

    @property
    def correct(self) -> int:
        return int(np.count_nonzero(self.answers == self.truth))

    def score(self) -> dict[str, int]:
        counts = {"correct": self.correct, "total": len(self.truth), "steps": self.steps}
        return counts | {"used": self.used, "wrong": self.wrong}
