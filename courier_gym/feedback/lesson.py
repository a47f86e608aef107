"""One demo in all three lanes, and how much of the third is luck."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from courier_gym.errors import unknown
from courier_gym.feedback.learners import Lane, from_labels, from_nothing, from_rewards, play
from courier_gym.formatting import text_table
from courier_gym.parameters import check_number
from courier_gym.scenarios.datasets import DEMOS, Dataset, Demo, demo_dataset

SEEDS = 1_000
MOST_TRIES = 600
LEARNERS = {"labels": "nearest class mean", "clusters": "k-means", "rewards": "Q-learning"}
FEEDBACK = {"labels": "Labels", "clusters": "Nothing", "rewards": "Rewards"}


@dataclass(frozen=True)
class Spread:
    """The reward lane with each seed from 0 to `seeds` - 1."""

    seeds: int
    mean_correct: float
    mean_wrong: float
    runs_by_score: list[int]

    def __str__(self) -> str:
        total = len(self.runs_by_score) - 1
        shares = [f"{score}/{total} in {runs:,}" for score, runs in enumerate(self.runs_by_score) if runs]
        return (
            f"Over {self.seeds:,} seeds, rewards score {self.mean_correct:.2f}/{total} "
            f"with {self.mean_wrong:.1f} wrong guesses:\n{', '.join(reversed(shares))} runs."
        )


@dataclass(frozen=True)
class Lesson:
    demo: Demo
    data: Dataset
    seed: int
    lanes: dict[str, Lane]
    spread: Spread

    @property
    def steps(self) -> int:
        return max(lane.steps for lane in self.lanes.values())

    @property
    def luck(self) -> str:
        gap = self.lanes["rewards"].correct - self.spread.mean_correct
        verdict = "typical" if abs(gap) < 1 else "lucky" if gap > 0 else "unlucky"
        return f"{self.spread} The run with seed {self.seed} is {verdict}."

    def as_json(self) -> dict[str, Any]:
        lanes: dict[str, Any] = {name: lane.score() for name, lane in self.lanes.items()}
        lanes["rewards"] |= {"seed": self.seed, "spread": vars(self.spread)}
        return {"name": self.data.name, "title": self.demo.title, **lanes}

    def __str__(self) -> str:
        rows = [
            {
                "feedback": FEEDBACK[name].lower() + f" (seed {self.seed})" * (name == "rewards"),
                "learner": LEARNERS[name],
                "test score": f"{lane.correct}/{len(lane.truth)}",
                "steps": lane.steps,
                "used": f"{lane.used} {name}" if lane.used else "none",
                "wrong guesses": lane.wrong,
            }
            for name, lane in self.lanes.items()
        ]
        heading = f"{self.demo.title} ({self.data.name})\n{self.demo.lesson}"
        return f"{heading}\n\n{text_table(rows, left={'learner'})}\n\n{self.luck}"


def run_lesson(name: str, seed: int = 0, tries: int | None = None, epsilon: float = 0.1) -> Lesson:
    if name not in DEMOS:
        raise unknown("demo", name, DEMOS)
    demo, data = DEMOS[name], demo_dataset(name)
    seed = check_number("seed", seed, 0, 2**31 - 1, whole=True)
    tries = check_number("tries", demo.tries if tries is None else tries, 1, MOST_TRIES, whole=True)
    epsilon = check_number("epsilon", epsilon, 0, 1)
    lanes = {
        "labels": from_labels(data),
        "clusters": from_nothing(data),
        "rewards": from_rewards(data, seed, tries, epsilon),
    }
    runs = play(data, range(SEEDS), tries, epsilon)
    scores = (runs.answers == data.test.labels).sum(axis=1)
    by_score = np.bincount(scores, minlength=len(data.test.labels) + 1).tolist()
    return Lesson(
        demo, data, seed, lanes, Spread(SEEDS, float(scores.mean()), float(runs.wrong.mean()), by_score)
    )
