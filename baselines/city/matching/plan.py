"""One minute of matching: pair orders into bundles, assign them, and commit those that cannot wait."""

from typing import Any, NamedTuple

import numpy as np

from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym import inlined, metres_between, subkernel

from .assignment import INDEX_LINES, NUMBER_LINES, UNASSIGNED, solve

FOLLOWS = -1.0  # in place of a bundle's saving: the order waits to join another's
FREE, COMMITTED = -1, -2  # in place of the pair that a courier is held for
_STOP_MINUTES = 4.0  # about what one more door costs the order behind it
_HASH_MASK = (1 << 14) - 1
_LOOK_BACK = 8  # earlier orders of the same restaurant that are tried as partners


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
    bundle_gain: float  # of two waiting orders sharing a courier
    bundle_trip_gain: float  # more, for each minute of driving that it saves
    bundle_gap_cost: float  # of each minute between their ready times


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
    savings: Any  # (orders,)
    earlier: Any  # (orders,) the row of the previous order with the same hash of its restaurant
    latest: Any  # (hashes,) the last such row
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
        **{name: np.zeros(rows) for name in ("savings", "gains")},
        **{name: np.zeros(rows, np.int64) for name in ("earlier", "starts", "chosen", "columns", "held")},
        **{name: np.zeros((rows, 2), np.int64) for name in ("assignments", "moves")},
        latest=np.zeros(_HASH_MASK + 1, np.int64),
        numbers=np.zeros((NUMBER_LINES, rows)),
        indices=np.zeros((INDEX_LINES, rows), np.int64),
    )


@subkernel
def weigh(settings: Settings, minute: Minute, scarcity: float, work: Scratch) -> None:
    """Work out what each pair would gain.

    `gains` comes in as each pair's change in value, and `scarcity` multiplies what a bundle saves.
    """
    orders, pairs = minute.orders, minute.pairs
    end = 0
    for row in range(len(orders) + 1):
        work.starts[row] = end
        while end < len(pairs) and pairs[end, Pair.ORDER_ROW] == row:
            work.columns[end] = int(pairs[end, Pair.COURIER_ROW])
            end += 1
    _pair_up(settings, minute, scarcity, work)
    for row in range(len(orders)):
        _weigh_pairs(settings, minute, row, work)


@inlined
def choose(minute: Minute, work: Scratch) -> None:
    chosen = work.chosen[: len(minute.orders)]
    solve(work.starts, work.columns, work.gains, chosen, work.numbers, work.indices)


@inlined
def _pair_up(settings: Settings, minute: Minute, scarcity: float, work: Scratch) -> None:
    """Fill `savings`. Of two orders that should share a courier, the one that is ready first leads."""
    orders = minute.orders
    for row in range(len(orders)):
        work.latest[int(orders[row, Order.RESTAURANT]) & _HASH_MASK], work.savings[row] = UNASSIGNED, 0.0
    for row in range(len(orders)):
        if work.starts[row] == work.starts[row + 1]:
            continue
        courier = minute.couriers[work.columns[work.starts[row]]]
        restaurant, slowness = (
            int(orders[row, Order.RESTAURANT]) & _HASH_MASK,
            minute.pace / courier[Courier.SPEED],
        )
        other = work.earlier[row] = work.latest[restaurant]
        work.latest[restaurant] = row
        best, partner = 0.0, UNASSIGNED
        for _ in range(_LOOK_BACK if courier[Courier.CAPACITY] > 1 else 0):
            if other == UNASSIGNED:
                break
            saving = _saving(settings, orders[row], orders[other], slowness, scarcity)
            shares = orders[row, Order.RESTAURANT] == orders[other, Order.RESTAURANT]
            if shares and saving > best and work.savings[other] == 0.0:
                best, partner = saving, other
            other = work.earlier[other]
        if partner != UNASSIGNED:
            leads = orders[row, Order.READY] < orders[partner, Order.READY]
            work.savings[row], work.savings[partner] = (best, FOLLOWS) if leads else (FOLLOWS, best)


@inlined
def _saving(settings: Settings, one: Any, other: Any, minutes_per_metre: float, scarcity: float) -> float:
    between = metres_between(one[Order.X], one[Order.Y], other[Order.X], other[Order.Y]) * minutes_per_metre
    spared = max(one[Order.TRIP], other[Order.TRIP]) - between
    detour = between - abs(one[Order.TRIP] - other[Order.TRIP])
    gap = abs(one[Order.READY] - other[Order.READY])
    gain = scarcity * (settings.bundle_gain + settings.bundle_trip_gain * spared)
    return float(gain - detour - _STOP_MINUTES - settings.bundle_gap_cost * gap)


@inlined
def _weigh_pairs(settings: Settings, minute: Minute, row: int, work: Scratch) -> None:
    order, couriers, pairs = minute.orders[row], minute.couriers, minute.pairs
    room = 0.0  # the most minutes by which any candidate's pickup could slip
    for index in range(work.starts[row], work.starts[row + 1]):
        last = min(couriers[work.columns[index], Courier.OFF], order[Order.LAST_PICKUP])
        room = max(room, last - pairs[index, Pair.PICKUP])
    ahead = order[Order.READY] - minute.now
    worth = settings.serve_gain + settings.rescue_gain * fading(room / settings.rescue_minutes)
    # The minutes that an order is already overdue are spent whoever takes it, so they are given back.
    worth += max(work.savings[row], 0.0) + (order[Order.WEIGHT] + settings.age_gain) * max(-ahead, 0.0)
    urgency = fading(max(ahead, 0.0) / settings.horizon_minutes)
    for index in range(work.starts[row], work.starts[row + 1]):
        pair = pairs[index]
        minutes = pair[Pair.FINISH] - couriers[work.columns[index], Courier.FREE_AT]
        cost = order[Order.WEIGHT] * pair[Pair.DELAY] + settings.drive_cost * pair[Pair.DRIVE]
        cost += settings.work_cost * minutes + settings.join_cost * pair[Pair.JOINS]
        waits = work.savings[row] == FOLLOWS and not pair[Pair.JOINS]
        work.gains[index] = 0.0 if waits else urgency * (worth - cost + work.gains[index])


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
