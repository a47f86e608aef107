"""One minute of matching: weigh the pairs, assign them, and commit those that cannot wait.

A pair either starts a bundle or adds to one that is yet to be collected, so bundles grow until pickup.
"""

from typing import Any, NamedTuple

import numpy as np

from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym.toolkit import inlined, subkernel

from .assignment import INDEX_LINES, NUMBER_LINES, UNASSIGNED, solve

FREE, COMMITTED = -1, -2  # in place of the pair that a courier is held for


class Settings(NamedTuple):
    """Costs are in avoidable minutes."""

    drive_cost: float  # of a minute's empty drive
    work_cost: float  # of each minute of a courier's time that the job takes
    join_cost: float  # of joining a bundle, beyond the delay
    serve_gain: float  # of assigning an order rather than leaving it for a later courier
    age_gain: float  # more, for each minute that it is overdue
    rescue_gain: float  # more, as its chances of a pickup run out
    rescue_minutes: float
    horizon_minutes: float  # an order that is ready this far ahead counts half
    leave_margin: float  # commit this many minutes before the courier must leave
    noise_margin: float  # more, for each standard deviation of the drive
    join_margin: float  # join this many minutes before the bundle is collected


class Minute(NamedTuple):
    """An observation, with the rules that matching needs."""

    now: float
    pace: float
    trend: float
    before_pickup: float  # minutes of service before the hand-over
    travel_noise: float
    couriers: Any
    orders: Any
    pairs: Any
    zones: Any


class Scratch(NamedTuple):
    starts: Any  # (orders + 1,) each order's first pair
    chosen: Any  # (orders,) its pair
    columns: Any  # (pairs,) the courier's row
    gains: Any  # (pairs,)
    held: Any  # (couriers,) FREE, COMMITTED, or the pair that it is held for
    numbers: Any  # the solver's
    indices: Any
    assignments: Any  # (couriers, 2) the action
    moves: Any


def empty_scratch(rows: int) -> Scratch:
    """Kernels allocate nothing, so they are given room for tables of fewer than `rows` rows."""
    return Scratch(
        **{name: np.zeros(rows, np.int64) for name in ("starts", "chosen", "columns", "held")},
        **{name: np.zeros((rows, 2), np.int64) for name in ("assignments", "moves")},
        gains=np.zeros(rows),
        numbers=np.zeros((NUMBER_LINES, rows)),
        indices=np.zeros((INDEX_LINES, rows), np.int64),
    )


@subkernel
def weigh(settings: Settings, minute: Minute, work: Scratch) -> None:
    """`gains` comes in as each pair's change in its courier's value, and leaves as its whole gain."""
    pairs, end = minute.pairs, 0
    for row in range(len(minute.orders)):
        work.starts[row] = end
        while end < len(pairs) and pairs[end, Pair.ORDER_ROW] == row:
            work.columns[end] = int(pairs[end, Pair.COURIER_ROW])
            end += 1
        work.starts[row + 1] = end
        _weigh_pairs(settings, minute, row, work)


@inlined
def choose(minute: Minute, work: Scratch) -> None:
    chosen = work.chosen[: len(minute.orders)]
    solve(work.starts, work.columns, work.gains, chosen, work.numbers, work.indices)


@inlined
def _weigh_pairs(settings: Settings, minute: Minute, row: int, work: Scratch) -> None:
    order, couriers, pairs = minute.orders[row], minute.couriers, minute.pairs
    room = 0.0  # the most minutes by which any candidate's pickup could slip
    for index in range(work.starts[row], work.starts[row + 1]):
        last = min(couriers[work.columns[index], Courier.OFF], order[Order.LAST_PICKUP])
        room = max(room, last - pairs[index, Pair.PICKUP])
    ahead = order[Order.READY] - minute.now
    # The minutes that an order is already overdue are spent whoever takes it, so they are given back.
    worth = order[Order.WEIGHT] * (settings.serve_gain + (1.0 + settings.age_gain) * max(-ahead, 0.0))
    worth += max(order[Order.WEIGHT], 1.0) * settings.rescue_gain * fading(room / settings.rescue_minutes)
    urgency = urgency_of(settings, order, minute.now)
    for index in range(work.starts[row], work.starts[row + 1]):
        pair = pairs[index]
        minutes = pair[Pair.FINISH] - couriers[work.columns[index], Courier.FREE_AT]
        cost = order[Order.WEIGHT] * pair[Pair.DELAY] + settings.drive_cost * pair[Pair.DRIVE]
        cost += settings.work_cost * minutes + settings.join_cost * pair[Pair.JOINS]
        work.gains[index] = urgency * (worth - cost + work.gains[index])


@inlined
def urgency_of(settings: Settings, order: Any, now: float) -> float:
    """How much an order's gains count: less, the further it is from ready."""
    return fading(max(order[Order.READY] - now, 0.0) / settings.horizon_minutes)


@inlined
def fading(ratio: float) -> float:
    """1 at 0, a half at 1, and little beyond."""
    return 1.0 / (1.0 + ratio * ratio)


@subkernel
def commit(settings: Settings, minute: Minute, work: Scratch) -> int:
    """Fill in the assignments that cannot wait, and count them. The rest hold their couriers for now."""
    for row in range(len(minute.couriers)):
        work.held[row] = FREE
    count, margin_per_minute = 0, settings.noise_margin * minute.travel_noise
    for index in work.chosen[: len(minute.orders)]:
        if index == UNASSIGNED:
            continue
        pair, row = minute.pairs[index], work.columns[index]
        if pair[Pair.JOINS]:
            is_due = minute.couriers[row, Courier.NEXT_PICKUP] - minute.now <= 1 + settings.join_margin
        else:
            leave_in = pair[Pair.PICKUP] - minute.before_pickup - pair[Pair.DRIVE] - minute.now
            is_due = leave_in <= settings.leave_margin + margin_per_minute * pair[Pair.DRIVE]
        work.held[row] = COMMITTED if is_due else index
        if is_due:
            work.assignments[count, 0], work.assignments[count, 1] = pair[Pair.COURIER], pair[Pair.ORDER]
            count += 1
    return count
