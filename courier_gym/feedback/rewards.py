"""The learner that hears only +1 or -1. It plays the registered env, for many seeds at once."""

from collections.abc import Sequence
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from courier_gym.arrays import Array
from courier_gym.feedback.lane import NONE, Lane, Moment
from courier_gym.scenarios.points import Dataset

GRID = 5
ALPHA = 0.5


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
