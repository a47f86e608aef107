"""`matching`, the strongest rule. Each minute it weighs the pairs, finds the best assignment, commits the
pairs that cannot wait, and sends idle couriers towards the demand.

A pair puts an order at the end of a route or inside it, so bundles and stacks grow a minute at a time.
"""

import itertools
import json
import operator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier_gym import ActivityColumn as Activity
from courier_gym import ClockColumn as Clock
from courier_gym import CourierColumn as Courier
from courier_gym import InsertionColumn as Insertion
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym import ZoneColumn as Zone
from courier_gym.toolkit import (
    Distances,
    fixed_kernel,
    handle,
    inlined,
    locate,
    subkernel,
    travel_minutes,
    trip_metres,
)

from .assignment import INDEX_LINES, NUMBER_LINES, UNASSIGNED, solve

TUNED = Path(__file__).with_suffix(".json")
FREE, COMMITTED = -1, -2  # in place of the pair that a courier is held for
_ASK_EVERY = 3  # minutes, whether an idle courier should move
_LEAST_ROOM = 4096  # rows
_TABLES = operator.itemgetter("clock", "couriers", "activities", "orders", "pairs", "insertions", "zones")
_FLOATS = itertools.repeat(np.dtype(float))


class PairCosts(NamedTuple):
    """Costs are in avoidable minutes."""

    drive_cost: float  # of a minute's empty drive
    work_cost: float  # of each minute of a courier's time that the job takes
    join_cost: float  # of an insertion inside a route, beyond the delay
    serve_gain: float  # of assigning an order rather than leaving it for a later courier
    age_gain: float  # more, for each minute that it is overdue
    rescue_gain: float  # more, as its chances of a pickup run out
    rescue_minutes: float
    horizon_minutes: float  # an order that is ready this far ahead counts half
    leave_margin: float  # commit this many minutes before the courier must leave
    noise_margin: float  # more, for each standard deviation of the drive
    join_margin: float  # insert this many minutes before the courier passes the place


class Outlook(NamedTuple):
    """How the next orders are expected to fall among the zones."""

    forecast_trust: float  # weight of the forecast's shares, against those of today's orders
    restaurant_prior: float  # orders that each restaurant is credited with at dawn


class Moves(NamedTuple):
    reach_minutes: float  # a hub this far away is worth half
    crowding: float  # how much each spare courier in a zone lowers its worth
    stay_bonus: float  # multiplies the worth of staying


class Minute(NamedTuple):
    """An observation, with what matching needs of the city."""

    now: float
    pace: float
    trend: float
    before_pickup: float  # minutes of service before the hand-over
    travel_noise: float
    distances: Distances
    hubs: Any  # (zones,) the place of each
    couriers: Any
    activities: Any
    orders: Any
    pairs: Any
    insertions: Any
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


class Kit(NamedTuple):
    """All that a matcher's kernel needs besides the observation."""

    settings: PairCosts
    outlook: Outlook
    before_pickup: float
    travel_noise: float
    distances: Distances
    hubs: Any
    work: Scratch
    own: Any  # what `prepare` made


class _Own(NamedTuple):
    moves: Moves
    by_zone: Any  # (2, zones) scratch


class Matching:
    """`settings` maps each field of PairCosts, Outlook and Moves to a number; by default, the tuned ones."""

    def __init__(self, env: Any, settings: dict[str, float] | None = None) -> None:
        self._given = settings or json.loads(TUNED.read_text())[family(env)]
        self._rules, self._travel = env.unwrapped.rules, env.unwrapped.map.travel
        self._room = self._zone_count = 0

    def part(self, kind: Any, prefix: str = "") -> Any:
        return kind(*(float(self._given[prefix + name]) for name in kind._fields))

    def prepare(self, rows: int, zones: int) -> Any:
        """The kit's `own` part, for tables of fewer than `rows` rows in all."""
        return _Own(self.part(Moves), np.zeros((2, zones)))

    def decide(self, kit: Kit, tables: tuple[Any, ...]) -> tuple[int, int]:
        """Fill in the assignments and the moves, and return how many there are of each."""
        return _decide(kit, tables)

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        tables = tuple(map(np.ascontiguousarray, _TABLES(obs), _FLOATS))  # the kernel trusts their layout
        _, couriers, activities, orders, pairs, insertions, zones = tables
        if len(activities) < len(couriers) or len(insertions) < len(pairs):
            raise ValueError(
                "the observation needs an activity for each courier and an insertion for each pair."
            )
        rows = len(couriers) + len(orders) + len(pairs)
        if rows >= self._room or len(zones) != self._zone_count:
            self._make_kit(max(4 * rows, _LEAST_ROOM), zones)
        assigned, moved = self.decide(self._kit, tables)
        return {"assign": self._work.assignments[:assigned].copy(), "move": self._work.moves[:moved].copy()}

    def _make_kit(self, rows: int, zones: Any) -> None:
        self._room, self._zone_count, self._work = rows, len(zones), empty_scratch(rows)
        rules = float(self._rules.before_pickup), float(self._rules.noise_in_force)
        city = self._travel.distances, self._travel.locate(zones[:, [Zone.X, Zone.Y]])
        own = self.prepare(rows, len(zones))
        self._kit = handle(Kit(self.part(PairCosts), self.part(Outlook), *rules, *city, self._work, own))


def family(env: Any) -> str:
    """Which of the three tuned sets of settings suits a city's rules."""
    rules = env.unwrapped.rules
    if rules.stacking:
        return "stacking"
    return "uncertain" if rules.traffic or rules.late_kitchens or rules.declines else "certain"


@fixed_kernel
def _decide(kit: Kit, tables: tuple[Any, ...]) -> tuple[int, int]:
    minute, settings, work, by_zone = minute_of(kit, tables), kit.settings, kit.work, kit.own.by_zone
    for index in range(len(minute.pairs)):
        work.gains[index] = 0.0
    weigh(settings, minute, work)
    choose(minute, work)
    assigned = commit(settings, minute, work)
    share_demand(kit.outlook, minute.zones, by_zone[0])
    return assigned, move_to_restaurants(kit.own.moves, minute, by_zone[0], by_zone[1], work)


@inlined
def minute_of(kit: Kit, tables: tuple[Any, ...]) -> Minute:
    clock, couriers, activities, orders, pairs, insertions, zones = tables
    now, pace, trend = clock[Clock.MINUTE], clock[Clock.PACE], clock[Clock.TREND]
    return Minute(
        now,
        pace,
        trend,
        kit.before_pickup,
        kit.travel_noise,
        kit.distances,
        kit.hubs,
        couriers,
        activities,
        orders,
        pairs,
        insertions,
        zones,
    )


@subkernel
def weigh(settings: PairCosts, minute: Minute, work: Scratch) -> None:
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
def _weigh_pairs(settings: PairCosts, minute: Minute, row: int, work: Scratch) -> None:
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
def urgency_of(settings: PairCosts, order: Any, now: float) -> float:
    """How much an order's gains count: less, the further it is from ready."""
    return fading(max(order[Order.READY] - now, 0.0) / settings.horizon_minutes)


@inlined
def fading(ratio: float) -> float:
    """1 at 0, a half at 1, and little beyond."""
    return 1.0 / (1.0 + ratio * ratio)


@subkernel
def commit(settings: PairCosts, minute: Minute, work: Scratch) -> int:
    """Fill in the assignments that cannot wait, and count them. The rest hold their couriers for now."""
    for row in range(len(minute.couriers)):
        work.held[row] = FREE
    count, margin_per_minute = 0, settings.noise_margin * minute.travel_noise
    for index in work.chosen[: len(minute.orders)]:
        if index == UNASSIGNED:
            continue
        pair, row = minute.pairs[index], work.columns[index]
        if pair[Pair.JOINS]:
            is_due = minute.insertions[index, Insertion.DECIDE_BY] - minute.now <= 1 + settings.join_margin
        else:
            leave_in = minute.insertions[index, Insertion.DECIDE_BY] - minute.now
            is_due = leave_in <= settings.leave_margin + margin_per_minute * pair[Pair.DRIVE]
        work.held[row] = COMMITTED if is_due else index
        if is_due:
            work.assignments[count, 0], work.assignments[count, 1] = pair[Pair.COURIER], pair[Pair.ORDER]
            count += 1
    return count


@subkernel
def share_demand(outlook: Outlook, zones: Any, shares: Any) -> float:
    """Fill in each zone's share of the coming orders, and return the city's forecast."""
    forecast = seen = 1e-9
    for zone in zones:
        forecast += zone[Zone.FORECAST]
        seen += zone[Zone.ORDERS_TODAY] + outlook.restaurant_prior * zone[Zone.RESTAURANTS]
    trust = outlook.forecast_trust / (1.0 + outlook.forecast_trust)
    for row in range(len(zones)):
        today = zones[row, Zone.ORDERS_TODAY] + outlook.restaurant_prior * zones[row, Zone.RESTAURANTS]
        share = trust * zones[row, Zone.FORECAST] / forecast + (1.0 - trust) * today / seen
        shares[row] = share * zones[row, Zone.WEIGHT]
    return forecast


@inlined
def may_move(minute: Minute, work: Scratch, row: int) -> bool:
    courier = minute.couriers[row]
    is_asked = courier[Courier.IDLE] == 1 and int(courier[Courier.IDLE_MINUTES]) % _ASK_EVERY == 0
    return bool(is_asked and work.held[row] != COMMITTED)


@inlined
def spot_at(minute: Minute, x: float, y: float) -> tuple[float, float, int]:
    """A point with its place, as `trip_metres` takes it."""
    return x, y, locate(minute.distances, x, y)


@inlined
def hub_of(minute: Minute, zone: int) -> tuple[float, float, int]:
    return minute.zones[zone, Zone.X], minute.zones[zone, Zone.Y], minute.hubs[zone]


@inlined
def vehicle_of(minute: Minute, row: int) -> int:
    vehicle, places = int(minute.activities[row, Activity.VEHICLE]), len(minute.distances.by_east)
    return vehicle if 0 <= vehicle * places * places < len(minute.distances.table) else 0


class Mover(NamedTuple):
    """An idle courier who may be sent to a hub."""

    start: tuple[float, float, int]
    vehicle: int
    speed: float
    is_held: bool  # for an order, whose restaurant is `goal`
    goal: tuple[float, float, int]
    latest: float  # when it must be there or, if it is not held, at the hub


@inlined
def mover_of(minute: Minute, work: Scratch, row: int) -> Mover:
    courier, is_held = minute.couriers[row], work.held[row] != FREE
    start = goal = spot_at(minute, courier[Courier.X], courier[Courier.Y])
    latest = courier[Courier.OFF]
    if is_held:
        pair = minute.pairs[work.held[row]]
        order = minute.orders[int(pair[Pair.ORDER_ROW])]
        goal = spot_at(minute, order[Order.PICKUP_X], order[Order.PICKUP_Y])
        latest = pair[Pair.PICKUP] - minute.before_pickup
    return Mover(start, vehicle_of(minute, row), courier[Courier.SPEED], is_held, goal, latest)


@inlined
def drive_to_hub(minute: Minute, mover: Mover, zone: int) -> int:
    """The minutes, or 0 where the move would outlast the shift or delay the order that holds the courier."""
    hub, distances = hub_of(minute, zone), minute.distances
    drive = onward = travel_minutes(
        trip_metres(distances, mover.vehicle, mover.start, hub), mover.speed, minute.pace
    )
    if mover.is_held:
        onward += travel_minutes(
            trip_metres(distances, mover.vehicle, hub, mover.goal), mover.speed, minute.pace
        )
    return drive if minute.now + onward <= mover.latest else 0


@subkernel
def move_to_restaurants(settings: Moves, minute: Minute, shares: Any, crowds: Any, work: Scratch) -> int:
    """Each courier in turn takes the nearby hub with most demand for each spare courier. Counts the moves."""
    zones, count = minute.zones, 0
    for index in range(len(zones)):
        crowds[index] = zones[index, Zone.SPARE]
    for row in range(len(minute.couriers)):
        if not may_move(minute, work, row):
            continue
        courier, mover = minute.couriers[row], mover_of(minute, work, row)
        home, target = int(courier[Courier.ZONE]), -1
        crowds[home] -= 1
        metres = trip_metres(minute.distances, mover.vehicle, mover.start, hub_of(minute, home))
        away = metres * minute.pace / courier[Courier.SPEED]
        best = settings.stay_bonus * _worth(settings, shares[home], crowds[home], 2.0 * away)
        for index in range(len(zones)):
            if _worth(settings, shares[index], crowds[index], 0.0) > best:
                drive = drive_to_hub(minute, mover, index)
                worth = _worth(settings, shares[index], crowds[index], drive)
                if drive > 0 and worth > best:
                    best, target = worth, index
        crowds[home if target < 0 else target] += 1
        if target >= 0:
            work.moves[count, 0], work.moves[count, 1] = courier[Courier.ID], target
            count += 1
    return count


@inlined
def _worth(settings: Moves, share: float, crowd: float, minutes: float) -> float:
    return share / (1.0 + settings.crowding * crowd) * fading(minutes / settings.reach_minutes)
