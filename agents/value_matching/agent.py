"""The `value-matching` agent: matching's assignment, with each courier's value in the costs and the moves."""

from typing import Any, NamedTuple

from courier_baselines.city.assignment import UNASSIGNED
from courier_baselines.city.matching import (
    Kit,
    Matching,
    Minute,
    PairCosts,
    Scratch,
    choose,
    commit,
    drive_to_hub,
    fading,
    hub_of,
    may_move,
    minute_of,
    mover_of,
    share_demand,
    spot_at,
    urgency_of,
    vehicle_of,
    weigh,
)
from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym.toolkit import fixed_kernel, inlined, subkernel, trip_metres

from .value import (
    LAYERS,
    Field,
    Layer,
    Layers,
    Powers,
    Time,
    add_cover,
    cover_value,
    empty_field,
    put_place,
    scarcity_of,
    survey,
    value_pairs,
    value_places,
)

_HOP_MINUTES = 5  # hubs this much farther than the nearest are not tried: a courier can go on from there


class Sequel(NamedTuple):
    """The part of a courier's value that comes from orders already placed: one may be its next job."""

    share: float  # of a sequel's saving that is believed: several couriers may count on the same one
    drive_cost: float  # of a minute's empty drive
    wait_cost: float  # of a minute's wait for the kitchen
    price_share: float  # of what others would give for the courier that the sequel sets free
    unserved_minutes: float  # the further delay that is expected of an order with no courier


class Learnt(NamedTuple):
    layers: Layers
    time: Time
    powers: Powers
    sequel: Sequel
    field: Field  # scratch


class ValueMatching(Matching):  # type: ignore[misc]
    def prepare(self, rows: int, zones: int) -> Learnt:
        layers = tuple(self.part(Layer, f"{name}_") for name in LAYERS)
        powers, sequel = self.part(Powers, "power_of_"), self.part(Sequel, "sequel_")
        return Learnt(layers, self.part(Time), powers, sequel, empty_field(rows, zones))

    def decide(self, kit: Kit, tables: tuple[Any, ...]) -> tuple[int, int]:
        return _decide(kit, tables)


@fixed_kernel
def _decide(kit: Kit, tables: tuple[Any, ...]) -> tuple[int, int]:
    minute, settings, work, learnt, field = (
        minute_of(kit, tables),
        kit.settings,
        kit.work,
        kit.own,
        kit.own.field,
    )
    if not len(minute.couriers):
        return 0, 0
    forecast = share_demand(kit.outlook, minute.zones, field.shares)
    scarcity = scarcity_of(learnt.powers, minute, forecast)
    survey(learnt.layers, minute, forecast, scarcity, field)
    value_pairs(learnt.layers, learnt.time, minute, scarcity, field, work.gains)
    weigh(settings, minute, work)
    choose(minute, work)
    add_sequels(learnt.sequel, settings, minute, scarcity, work, field)
    choose(minute, work)
    assigned = commit(settings, minute, work)
    return assigned, move_by_value(learnt.layers, learnt.time, minute, work, field)


@subkernel
def add_sequels(
    sequel: Sequel, settings: PairCosts, minute: Minute, scarcity: float, work: Scratch, field: Field
) -> None:
    """After a first assignment: add to each pair what it would save by taking another order next."""
    orders, pairs, costs, places = minute.orders, minute.pairs, field.drives, field.targets
    for row in range(len(orders)):
        costs[row] = _present_cost(sequel, minute, scarcity, work, row)
        places[row] = spot_at(minute, orders[row, Order.PICKUP_X], orders[row, Order.PICKUP_Y])[2]
    for row in range(len(orders)):
        start, end = work.starts[row], work.starts[row + 1]
        if start == end:
            continue
        order, savings = orders[row], costs[len(orders) :]
        slowness = minute.pace / minute.couriers[work.columns[start], Courier.SPEED]
        vehicle = vehicle_of(minute, work.columns[start])
        door = order[Order.X], order[Order.Y], int(field.places[2, len(minute.couriers) + row])
        soonest = pairs[start, Pair.PICKUP] + order[Order.TRIP] + minute.before_pickup
        for index in range(end - start):
            savings[index] = 0.0
        for other in range(len(orders)):
            following = orders[other]
            if other == row or following[Order.WEIGHT] * (soonest - following[Order.READY]) >= costs[other]:
                continue
            goal = following[Order.PICKUP_X], following[Order.PICKUP_Y], places[other]
            drive = trip_metres(minute.distances, vehicle, door, goal) * slowness
            stake = costs[other] - scarcity * sequel.drive_cost * drive
            if following[Order.WEIGHT] * max(soonest + drive - following[Order.READY], 0.0) >= stake:
                continue
            for index in range(start, end):
                arrival = pairs[index, Pair.FINISH] + drive + minute.before_pickup
                late = arrival - following[Order.READY]
                cost = max(following[Order.WEIGHT] * late, -late * scarcity * sequel.wait_cost)
                if max(arrival, following[Order.READY]) <= minute.couriers[work.columns[index], Courier.OFF]:
                    savings[index - start] = max(savings[index - start], stake - cost)
        belief = sequel.share * urgency_of(settings, order, minute.now)
        for index in range(start, end):
            if pairs[index, Pair.LAST_STOP]:
                work.gains[index] += belief * savings[index - start]


@inlined
def _present_cost(sequel: Sequel, minute: Minute, scarcity: float, work: Scratch, row: int) -> float:
    order, index = minute.orders[row], work.chosen[row]
    if index == UNASSIGNED:
        has_pairs = work.starts[row] < work.starts[row + 1]
        delay = (
            minute.pairs[work.starts[row], Pair.DELAY]
            if has_pairs
            else max(minute.now - order[Order.READY], 0.0)
        )
        return float(order[Order.WEIGHT] * (delay + sequel.unserved_minutes))
    pair, price = minute.pairs[index], work.numbers[0, work.columns[index]]
    cost = order[Order.WEIGHT] * pair[Pair.DELAY] + scarcity * sequel.drive_cost * pair[Pair.DRIVE]
    return float(cost + sequel.price_share * price)


@subkernel
def move_by_value(layers: Layers, time: Time, minute: Minute, work: Scratch, field: Field) -> int:
    """Each courier in turn goes where it is worth most, and takes its cover along. Counts the moves."""
    count, here = 0, len(minute.couriers) + len(minute.orders)
    for row in range(len(minute.couriers)):
        if not may_move(minute, work, row):
            continue
        courier, end = minute.couriers[row], _list_places(minute, work, row, field, here)
        for index in range(len(layers)):
            add_cover(minute.distances, field, index, row, -field.own[index, row])
            for place in range(here, end):
                field.own[index, place] = 0.0
            value_places(minute.distances, layers[index], field, index, here, end)
        best = _best_place(layers, time, field, here, end, courier[Courier.OFF] - minute.now)
        for index in range(len(layers)):
            on_the_way = fading(field.drives[best] / layers[index].supply_minutes)
            add_cover(minute.distances, field, index, best, field.own[index, row] * on_the_way)
        if best != here:
            work.moves[count, 0], work.moves[count, 1] = courier[Courier.ID], field.targets[best]
            count += 1
    return count


@inlined
def _list_places(minute: Minute, work: Scratch, row: int, field: Field, here: int) -> int:
    """The courier's own place and then the hubs nearby, from `here` up to the place that is returned."""
    mover = mover_of(minute, work, row)
    put_place(field, here, mover.start)
    field.drives[here] = 0.0
    drives, nearest = field.drives[here + 1 :], 1e9
    for index in range(len(minute.zones)):
        drives[index] = drive_to_hub(minute, mover, index)
        nearest = min(nearest, drives[index] if drives[index] else nearest)
    end = here + 1
    for index in range(len(minute.zones)):
        if 0 < drives[index] <= nearest + _HOP_MINUTES:
            put_place(field, end, hub_of(minute, index))
            field.targets[end], field.drives[end] = index, drives[index]
            end += 1
    return end


@inlined
def _best_place(layers: Layers, time: Time, field: Field, here: int, end: int, left: float) -> int:
    best, most = here, cover_value(layers, field, here, 0.0, left) + time.move_cost
    for place in range(here + 1, end):
        drive = field.drives[place]
        value = cover_value(layers, field, place, drive, left) - time.move_minute_cost * drive
        if value > most:
            best, most = place, value
    return best
