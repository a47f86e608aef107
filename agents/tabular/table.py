"""A table of action values that holds only the states met so far, and the Q-learning update."""

import math

import numpy as np

from courier_gym.toolkit import kernel

from .states import Array, States

MOST_VALUES = 1 << 23  # states that come after the table is full share its spare row
_SPARE = 0
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
# The rate is 1/2 at first and 1/2 of that after 40 updates. It falls as 1/n, so that the noise averages out.
_RATE_SCALE = 20


class Table:
    def __init__(self, states: States) -> None:
        rows = 1 + min(math.prod(states.sizes.tolist()), MOST_VALUES // states.actions)
        self.keys = np.zeros(rows, np.int64)
        self.values = np.zeros((rows, states.actions))
        self.updates = np.zeros((rows, states.actions), np.int64)
        self._slots = np.zeros(2 << rows.bit_length(), np.int32)  # a hash table of rows
        self._filled = 1

    def rows(self, keys: Array) -> Array:
        """The row of each state; a new state gets a new row."""
        rows = np.empty_like(keys)
        self._filled = _find_rows(self._slots, self.keys, self._filled, keys, rows)
        return rows

    def learnt(self) -> dict[str, Array]:
        rows = 1 + np.flatnonzero(self.updates[1 : self._filled].any(axis=1))
        rows = rows[self.keys[rows].argsort()]
        return {"keys": self.keys[rows], "values": self.values[rows].astype(np.float32)}


@kernel
def _find_rows(slots: Array, known: Array, filled: int, keys: Array, rows: Array) -> int:
    wrap = len(slots) - 1
    for index, key in enumerate(keys):
        slot = np.int64(np.uint64(key) * _SPREAD >> np.uint64(32)) & wrap
        while slots[slot] != _SPARE and known[slots[slot]] != key:
            slot = (slot + 1) & wrap
        if slots[slot] == _SPARE and filled < len(known):
            slots[slot], known[filled] = filled, key
            filled += 1
        rows[index] = slots[slot]
    return filled


@kernel
def choose(values: Array, rows: Array, epsilon: float, draws: Array, actions: Array) -> None:
    """Epsilon-greedy, with ties broken at random. `draws` has two uniform numbers for each row."""
    count = values.shape[1]
    for index, row in enumerate(rows):
        best = first = int(draws[index, 0] * count)
        if draws[index, 1] >= epsilon:
            for action in range(count):
                later = first + action - count * (first + action >= count)
                if values[row, later] > values[row, best]:
                    best = later
        actions[index] = best


@kernel
def update(values: Array, updates: Array, moves: tuple[Array, ...]) -> None:
    played, rows, actions, rewards, next_rows, discounts = moves
    for index, row in enumerate(rows):
        if not played[index]:
            continue
        ahead = values[next_rows[index], 0]
        for action in range(1, values.shape[1]):
            ahead = max(ahead, values[next_rows[index], action])
        action, target = actions[index], rewards[index] + discounts[index] * ahead
        rate = _RATE_SCALE / (2 * _RATE_SCALE + updates[row, action])
        values[row, action] += rate * (target - values[row, action])
        updates[row, action] += 1
