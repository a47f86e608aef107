"""A least-cost assignment over sparse pairs, in which a row may also stay unassigned at a price."""

import math
from typing import Any

from courier_gym.toolkit import subkernel

UNASSIGNED = -1
# The lines of the solver's two scratch tables, each with a place for every column.
NUMBER_LINES, INDEX_LINES = 2, 4


@subkernel
def solve(starts: Any, columns: Any, gains: Any, chosen: Any, numbers: Any, indices: Any) -> None:
    """Maximise the sum of gains. Row r has the pairs `starts[r]` up to `starts[r + 1]`, each with a column.

    Fills `chosen` with each row's pair, or UNASSIGNED. Rows are added one at a time, along the best
    augmenting path (Dijkstra's search over the columns' prices, as in Jonker and Volgenant, 1987).
    """
    price, loss = numbers[0], numbers[1]
    holder, via_pair, via_row, reached = indices[0], indices[1], indices[2], indices[3]
    for pair in range(starts[len(chosen)]):
        price[columns[pair]], loss[columns[pair]], holder[columns[pair]] = 0.0, math.inf, UNASSIGNED
    for new_row in range(len(chosen)):
        chosen[new_row] = UNASSIGNED
        row, so_far, settled, count = new_row, 0.0, 0, 0
        best, leaver, column = math.inf, new_row, UNASSIGNED
        while True:
            if so_far < best:  # the path may end with this row giving up its column
                best, leaver = so_far, row
            for pair in range(starts[row], starts[row + 1]):
                other = columns[pair]
                through = so_far - gains[pair] + price[other]
                floor = loss[reached[settled - 1]] if settled else -math.inf
                if through < best and floor < loss[other] > through:
                    if loss[other] == math.inf:
                        reached[count] = other
                        count += 1
                    loss[other], via_pair[other], via_row[other] = max(through, floor), pair, row
            column = _settle_least(reached, settled, count, loss, best)
            if column == UNASSIGNED:
                break
            settled += 1
            if holder[column] == UNASSIGNED:
                best = loss[column]
                break
            row = holder[column]
            so_far = loss[column] + gains[chosen[row]] - price[column]

        for place in range(count):
            other = reached[place]
            price[other] += best - loss[other] if place < settled else 0.0
            loss[other] = math.inf
        if column == UNASSIGNED and leaver != new_row:
            column, chosen[leaver] = columns[chosen[leaver]], UNASSIGNED
        while column != UNASSIGNED:
            row, before = via_row[column], chosen[via_row[column]]
            holder[column], chosen[row] = row, via_pair[column]
            column = UNASSIGNED if row == new_row else columns[before]


@subkernel
def _settle_least(reached: Any, settled: int, count: int, loss: Any, bound: float) -> int:
    """Move the unsettled column of least loss to the front of them and return it, if it is below `bound`."""
    least = UNASSIGNED
    for place in range(settled, count):
        if loss[reached[place]] < bound:
            least, bound = place, loss[reached[place]]
    if least == UNASSIGNED:
        return UNASSIGNED
    reached[settled], reached[least] = reached[least], reached[settled]
    return int(reached[settled])
