"""The three learners, and what each did with a demo, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from courier_gym.arrays import Array
from courier_gym.scenarios.datasets import Dataset

NONE = -1
GRID = 5
ALPHA = 0.5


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


def from_labels(data: Dataset) -> Lane:
    points, labels = data.train
    means, seen = np.full((len(data.class_names), 2), np.nan), np.full(len(points), NONE)
    moments = [Moment("It will be told each point's class.", means, seen.copy())]
    for index, label in enumerate(labels):
        seen[index] = label
        means, name = _means(points, seen, means), data.class_names[label]
        said = f"Point {index + 1} is labelled {name}."
        arithmetic = f"{name} mean = ({means[label, 0]:.1f}, {means[label, 1]:.1f})"
        moments.append(Moment(said, means, seen.copy(), index, arithmetic))
    return Lane(moments, _nearest(data.test.features, means), data.test.labels, used=len(points))


def from_nothing(data: Dataset) -> Lane:
    points, labels = data.train
    count = len(data.class_names)
    centroids, clusters = points[:count].astype(np.float64), np.full(len(points), NONE)
    moments = [Moment(f"The centroids start on the first {count} points.", centroids, clusters.copy())]
    while True:
        before = clusters.copy()
        for index, cluster in enumerate(_nearest(points, centroids)):
            verb = "stays with" if clusters[index] == cluster else "joins"
            clusters[index] = cluster
            said = f"Point {index + 1} {verb} centroid {cluster_name(cluster)}."
            distances = np.hypot(*(centroids - points[index]).T)
            arithmetic = "distances: " + ", ".join(
                f"{cluster_name(k)} {far:.1f}" for k, far in enumerate(distances)
            )
            moments.append(Moment(said, centroids, clusters.copy(), index, arithmetic))
        if np.array_equal(clusters, before):
            break
        centroids = _means(points, clusters, centroids)
        moments.append(Moment("Each centroid moves to the mean of its points.", centroids, clusters.copy()))
    names = np.array([np.bincount(labels[clusters == k], minlength=count).argmax() for k in range(count)])
    named = ", ".join(f"{cluster_name(k)} = {data.class_names[name]}" for k, name in enumerate(names))
    moments[-1] = moments[-1]._replace(
        said="A pass changed nothing. Each cluster gets its majority's name.", arithmetic=named
    )
    return Lane(
        moments, names[_nearest(data.test.features, centroids)], data.test.labels, used=0, names=names
    )


def cluster_name(cluster: int) -> str:
    return chr(ord("A") + cluster)


def _nearest(points: Array, centres: Array) -> Array:
    nearest: Array = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    return nearest


def _means(points: Array, groups: Array, before: Array) -> Array:
    """An empty group's centre stays where it was."""
    return np.array(
        [points[groups == k].mean(axis=0) if k in groups else old for k, old in enumerate(before)]
    )


class Try(NamedTuple):
    """One step, with a row for each seed."""

    cells: Array
    guesses: Array
    explored: Array
    rewards: Array
    values: Array  # of the cell and the guess, after the update


class Runs(NamedTuple):
    tries: list[Try]
    answers: Array  # (seeds, test points)

    @property
    def wrong(self) -> Array:
        counts: Array = np.sum([one.rewards < 0 for one in self.tries], axis=0)
        return counts


def play(data: Dataset, seeds: Sequence[int], tries: int, epsilon: float) -> Runs:
    """A run depends on its own seed alone."""
    runs, classes = np.arange(len(seeds)), len(data.class_names)
    envs = gym.make_vec(
        "BanditClassification-v0",
        len(seeds),
        autoreset_mode=AutoresetMode.SAME_STEP,
        dataset=data.name,
        grid=GRID,
        shuffle=False,
    )
    test_cells = data.cells(data.test.features, GRID)
    draws = np.stack(
        [np.random.default_rng(seed).random((len(test_cells) + tries, 1 + classes)) for seed in seeds], 1
    )
    q, played = np.zeros((len(seeds), GRID, GRID, classes)), []
    cells, _ = envs.reset(seed=0)
    for draw in draws[len(test_cells) :]:
        explored = draw[:, 0] < epsilon
        guesses = _best(q[runs, *cells.T] * ~explored[:, None], draw[:, 1:])
        next_cells, rewards, *_ = envs.step(guesses)
        tried = (runs, *cells.T, guesses)
        q[tried] += ALPHA * (rewards - q[tried])
        played.append(Try(cells, guesses, explored, rewards, q[tried]))
        cells = next_cells
    answers = [_best(q[:, *cell], draw[:, 1:]) for cell, draw in zip(test_cells, draws, strict=False)]
    return Runs(played, np.column_stack(answers))


def from_rewards(data: Dataset, seed: int, tries: int, epsilon: float) -> Lane:
    run = play(data, [seed], tries, epsilon)
    q, unknown = np.zeros((GRID, GRID, len(data.class_names))), np.full(len(data.train.labels), NONE)
    moments = [
        Moment("It will guess, and hear only right or wrong.", q.copy(), unknown, arithmetic="every Q = 0")
    ]
    for step, one in enumerate(run.tries):
        cell, guess, explored, reward, value = (column[0] for column in one)
        point, old = step % len(unknown), q[*cell, guess]
        is_tie = np.count_nonzero(q[*cell] == old) > 1
        how = "explores with" if explored else "breaks a tie with" if is_tie else "its best guess is"
        verdict = "Right:\u00a0+1" if reward > 0 else "Wrong:\u00a0-1"
        said = f"Point {point + 1}: {how} {data.class_names[guess]}. {verdict}."
        before = f"({old:.3g})" if old < 0 else f"{old:.3g}"
        arithmetic = f"Q = {old:.3g} + {ALPHA} * ({reward:.0f} - {before}) = {value:.3g}"
        q[*cell, guess] = value
        moments.append(Moment(said, q.copy(), unknown, point, arithmetic, int(reward)))
    return Lane(moments, run.answers[0], data.test.labels, used=tries, wrong=int(run.wrong[0]))


def _best(values: Array, draws: Array) -> Array:
    """The highest value in each row; of equals, the one with the highest draw."""
    best: Array = np.where(values == values.max(axis=1, keepdims=True), draws, -1).argmax(axis=1)
    return best
