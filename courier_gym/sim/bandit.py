"""The classification bandit: each labelled point is shown once, and a guess at its class earns +1 or -1."""

from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.draws import uniform
from courier_gym.jit import fixed_kernel, inlined, kernel

IN_ORDER = -1  # the key of a pass that is not shuffled
PASS = np.dtype(
    [
        ("key", np.int64),
        ("point", np.int64),  # the one on show
        ("guesses", np.int64),
        ("correct", np.int64),
        ("last_point", np.int64),
        ("last_guess", np.int64),
        ("last_reward", np.float64),
    ]
)


@inlined
def _draw_point(own: Any, deck: Array) -> None:
    """One step of a Fisher-Yates shuffle. From place `own.guesses` on, the deck holds the unseen points."""
    top = drawn = own.guesses
    if own.key != IN_ORDER:
        drawn += int(uniform(own.key, 0, top) * (len(deck) - top))
    own.point, deck[drawn] = deck[drawn], deck[top]


@inlined
def _guess(own: Any, deck: Array, labels: Array, action: int) -> None:
    is_right = action == labels[own.point]
    own.last_point, own.last_guess, own.last_reward = own.point, action, 2.0 * is_right - 1.0
    own.correct += is_right
    own.guesses += 1
    if own.guesses < len(deck):
        _draw_point(own, deck)


@kernel
def start_chosen(passes: Array, decks: Array, keys: Array, shuffle: bool, chosen: Array) -> None:
    for index in range(len(passes)):
        if chosen[index]:
            own, deck = passes[index], decks[index]
            keys[index] += 1
            own.key = keys[index] if shuffle else IN_ORDER
            own.guesses = own.correct = 0
            for point in range(len(deck)):
                deck[point] = point
            _draw_point(own, deck)


@kernel
def guess_chosen(
    passes: Array, decks: Array, labels: Array, actions: Array, chosen: Array, rewards: Array, over: Array
) -> None:
    for index in range(len(passes)):
        if chosen[index]:
            own = passes[index]
            _guess(own, decks[index], labels, actions[index])
            rewards[index], over[index] = own.last_reward, own.guesses == len(labels)


@fixed_kernel
def guess_one(passes: Array, decks: Array, labels: Array, action: int) -> tuple[int, float, bool]:
    """The next point, the reward, and whether the pass is over."""
    own = passes[0]
    _guess(own, decks[0], labels, action)
    return own.point, own.last_reward, own.guesses == len(labels)
