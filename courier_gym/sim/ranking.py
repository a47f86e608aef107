"""Choosing the best few of many, by whole-number keys that end in a row."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.jit import inlined
from courier_gym.sim.state import NONE

ROW_BITS = 20
ROW_MASK = (1 << ROW_BITS) - 1
UNRANKED = 1 << 62
LANES = 16  # keys are padded to a multiple of this, which the processor compares at once
_METRE_BITS = 24
_MOST_METRES = float((1 << _METRE_BITS) - 1)


@inlined
def rank_key(minutes: int, metres: float, row: int) -> int:
    """Orders by minutes, then by whole metres, then by row."""
    return (((minutes << _METRE_BITS) | int(min(metres, _MOST_METRES))) << ROW_BITS) | row


@inlined
def least_rows(keys: Array, count: int, rows: Array) -> int:
    """Fill `rows` with those of the least of the first `count` keys, then NONE. Returns how many it found."""
    padded = (count + LANES - 1) // LANES * LANES
    for place in range(count, padded):
        keys[place] = UNRANKED
    floor, found = 0, 0
    while found < len(rows):
        # Unsigned, a key below the floor wraps round to the top, so a pass is a plain minimum.
        above = np.uint64(UNRANKED - floor)
        for row in range(padded):
            above = min(above, np.uint64(keys[row] - floor))
        least = floor + int(np.int64(above))
        if least == UNRANKED:
            break
        rows[found] = least & ROW_MASK
        floor, found = least + 1, found + 1
    for place in range(found, len(rows)):
        rows[place] = NONE
    return found
