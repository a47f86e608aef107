"""A pass over labelled points: each is shown once, and a guess at its class earns +1 or -1."""

from typing import Any

import numpy as np

from courier_gym.draws import uniform
from courier_gym.jit import kernel, subkernel
from courier_gym.storage import Array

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
_ROUNDS = 6


@subkernel
def _point_at(key: int, place: int, size: int) -> int:
    """A shuffle that needs no memory: a Feistel network, applied until the result is below `size`."""
    if key == IN_ORDER:
        return place
    half_bits = 2
    while 1 << 2 * half_bits < size:
        half_bits += 1
    side = 1 << half_bits
    while True:
        high, low = place >> half_bits, place & (side - 1)
        for turn in range(_ROUNDS):
            high, low = low, (high + int(side * uniform(key, turn, low))) & (side - 1)
        place = high << half_bits | low
        if place < size:
            return place


@subkernel
def _guess(own: Any, labels: Array, action: int) -> None:
    is_right = action == labels[own.point]
    own.last_point, own.last_guess, own.last_reward = own.point, action, 1.0 if is_right else -1.0
    own.correct += is_right
    own.guesses += 1
    if own.guesses < len(labels):
        own.point = _point_at(own.key, own.guesses, len(labels))


@kernel
def start_chosen(passes: Array, keys: Array, shuffle: bool, size: int, chosen: Array) -> None:
    for index in range(len(passes)):
        if chosen[index]:
            keys[index] += 1
            own = passes[index]
            own.key = keys[index] if shuffle else IN_ORDER
            own.guesses = own.correct = 0
            own.point = _point_at(own.key, 0, size)


@kernel
def guess_chosen(
    passes: Array, labels: Array, actions: Array, chosen: Array, rewards: Array, over: Array
) -> None:
    for index in range(len(passes)):
        if chosen[index]:
            _guess(passes[index], labels, actions[index])
            rewards[index], over[index] = passes[index].last_reward, passes[index].guesses == len(labels)


@kernel
def guess_one(passes: Array, labels: Array, action: int) -> tuple[int, float, bool]:
    """The next point, the reward, and whether the pass is over."""
    own = passes[0]
    _guess(own, labels, action)
    return own.point, own.last_reward, own.guesses == len(labels)
