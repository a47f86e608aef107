"""A snapshot: all that is known now, as tables of floats. `columns` names their columns."""

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.jit import fixed_kernel, inlined, subkernel
from courier_gym.scenarios.day import HOURS, QUARTERS
from courier_gym.sim import columns
from courier_gym.sim.candidates import candidate_offer, find_candidates
from courier_gym.sim.columns import ActivityColumn as Activity
from courier_gym.sim.columns import ClockColumn as Clock
from courier_gym.sim.columns import CourierColumn as Courier
from courier_gym.sim.columns import DayColumn as Today
from courier_gym.sim.columns import InsertionColumn as Insertion
from courier_gym.sim.columns import OrderColumn as Order
from courier_gym.sim.columns import PairColumn as Pair
from courier_gym.sim.columns import PlacedColumn as Placed
from courier_gym.sim.columns import ShiftColumn as Shift
from courier_gym.sim.columns import StopColumn as Stop
from courier_gym.sim.columns import ZoneColumn as Zone
from courier_gym.sim.routes import last_pickup, request_of
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import DELIVERED, IDLE, NONE, WAITING, Indexes, Known, World, world_at

RECENT_ORDERS = (
    100  # that `placed` lists even if they have ended: a city without history draws new ones like them
)
Snapshot = dict[str, Array]
Sizes = tuple[int, int, int, int, int, int]  # waiting orders, couriers, stops, later shifts, zones, vehicles

_CLOCK, _COURIER, _ORDER, _PAIR, _ZONE, _INSERTION, _ACTIVITY, _STOP, _PLACED, _SHIFT, _DAY = map(
    len, columns.FLEET_COLUMNS.values()
)


def take_snapshot(simulation: Simulation, day: int, found: Array, sizes: Sizes | None = None) -> Snapshot:
    """`found` has a place for each of an order's candidates. A caller that has the `sizes` saves a call."""
    worlds = simulation.handle
    waiting, couriers, stops, shifts, zones, vehicles = sizes or _sizes(worlds, day)
    pairs, empty = waiting * len(found), np.empty
    tables = (
        empty(_CLOCK),
        empty((couriers, _COURIER)),
        empty((waiting, _ORDER)),
        empty((pairs, _PAIR)),
        empty((zones, _ZONE)),
        empty((pairs, _INSERTION)),
        empty((couriers, _ACTIVITY)),
        empty((stops, _STOP)),
        empty((waiting + stops + RECENT_ORDERS, _PLACED)),
        empty((shifts, _SHIFT)),
        empty(_DAY),
        empty(vehicles),
        empty(HOURS),
        empty((QUARTERS, zones)),
    )
    pairs, placed = _fill(worlds, day, found, tables)
    return {
        "clock": tables[0],
        "couriers": tables[1],
        "orders": tables[2],
        "pairs": tables[3][:pairs],
        "zones": tables[4],
        "insertions": tables[5][:pairs],
        "activities": tables[6],
        "routes": tables[7],
        "placed": tables[8][:placed],
        "shifts": tables[9],
        "day": tables[10],
        "top_speeds": tables[11],
        "rain": tables[12],
        "counts": tables[13],
    }


@fixed_kernel
def _sizes(worlds: World, day: int) -> Sizes:
    world = world_at(worlds, day)
    return table_sizes(world.known, world.indexes)


@inlined
def table_sizes(known: Known, index: Indexes) -> Sizes:
    clock, stops = known.clock, 0
    for number in index.on_duty[: clock.on_duty]:
        stops += known.couriers[number].stop_count
    return (
        clock.waiting,
        clock.on_duty,
        stops,
        clock.shifts - clock.started,
        len(known.zones),
        known.rules.vehicle_count,
    )


@fixed_kernel
def _fill(worlds: World, day: int, found: Array, tables: tuple[Array, ...]) -> tuple[int, int]:
    """Returns the lengths of `pairs` and of `placed`."""
    world = world_at(worlds, day)
    known, index = world.known, world.indexes
    now, couriers, orders, pairs, zones, insertions, activities, routes = tables[:8]
    placed, shifts, today, speeds, rain, counts = tables[8:]
    clock, stop_count = known.clock, 0
    now[Clock.MINUTE], now[Clock.RAIN] = clock.minute, clock.rain
    now[Clock.PACE], now[Clock.TREND] = clock.pace, clock.trend
    today[Today.WEEKDAY], today[Today.ORDERS], today[Today.SHIFTS] = (
        clock.weekday,
        clock.placed,
        clock.started,
    )
    today[Today.CITY] = known.rules.checksum
    for vehicle in range(len(speeds)):
        speeds[vehicle] = clock.top_speeds[vehicle]
    for hour in range(len(rain)):
        rain[hour] = clock.rain_so_far[hour]
    for quarter in range(QUARTERS):
        for zone in range(len(zones)):
            counts[quarter, zone] = known.counts[quarter, zone]
    for row in range(len(zones)):
        _put_zone(zones[row], known.zones[row])
    for row in range(len(shifts)):
        _put_shift(shifts[row], known.couriers[clock.started + row])
    for row in range(len(couriers)):
        _put_courier(couriers[row], known, index.on_duty[row])
        _put_activity(activities[row], known.couriers[index.on_duty[row]])
        stop_count += _put_route(routes[stop_count:], known, index.on_duty[row])
    return _put_waiting(orders, pairs, insertions, known, index, found), _put_placed(placed, known, index)


@inlined
def _put_zone(row: Array, zone: Record) -> None:
    row[Zone.X], row[Zone.Y], row[Zone.RESTAURANTS] = zone.x, zone.y, zone.restaurants
    row[Zone.SEGMENT], row[Zone.WEIGHT], row[Zone.FORECAST] = zone.segment, zone.weight, zone.forecast
    row[Zone.ORDERS], row[Zone.ORDERS_TODAY] = zone.orders, zone.orders_today
    row[Zone.COURIERS], row[Zone.SPARE] = zone.couriers, zone.spare


@inlined
def _put_shift(row: Array, courier: Record) -> None:
    row[Shift.ON], row[Shift.OFF], row[Shift.X], row[Shift.Y] = courier.on, courier.off, courier.x, courier.y
    row[Shift.SPEED], row[Shift.CAPACITY], row[Shift.VEHICLE] = (
        courier.speed,
        courier.capacity,
        courier.vehicle,
    )


@inlined
def _put_courier(row: Array, known: Known, number: int) -> None:
    courier, now = known.couriers[number], known.clock.minute
    row[Courier.ID], row[Courier.OFF], row[Courier.DECLINED] = number, courier.off, courier.declined
    row[Courier.SPEED], row[Courier.CAPACITY] = courier.speed, courier.capacity
    row[Courier.IDLE], row[Courier.CAN_QUEUE] = courier.stage == IDLE, courier.has_room
    row[Courier.IDLE_MINUTES] = now - courier.since if courier.stage == IDLE else 0
    row[Courier.FREE_AT], row[Courier.ZONE] = max(courier.free_at, now), courier.free_zone
    row[Courier.X], row[Courier.Y] = courier.free_x, courier.free_y
    row[Courier.NEXT_PICKUP] = NONE if courier.open_stop == NONE else known.stops[courier.open_stop].time


@inlined
def _put_activity(row: Array, courier: Record) -> None:
    row[Activity.STAGE], row[Activity.SINCE], row[Activity.DUE] = courier.stage, courier.since, courier.due
    row[Activity.FROM_X], row[Activity.FROM_Y] = courier.from_x, courier.from_y
    row[Activity.X], row[Activity.Y], row[Activity.ZONE] = courier.x, courier.y, courier.zone
    row[Activity.DESTINATION], row[Activity.COMMITTED] = courier.destination, courier.committed
    row[Activity.PACE], row[Activity.PLAN_PACE] = courier.leg_pace, courier.plan_pace
    row[Activity.VEHICLE] = courier.vehicle
    row[Activity.ON], row[Activity.BREAK_DUE] = courier.on, courier.break_due


@inlined
def _put_route(rows: Array, known: Known, number: int) -> int:
    following, count = known.couriers[number].route, known.couriers[number].stop_count
    visit, restaurant = 0, NONE
    for place in range(count):
        row, stop = rows[place], known.stops[following]
        row[Stop.COURIER], row[Stop.ORDER], row[Stop.IS_PICKUP] = (
            number,
            following // 2,
            stop.restaurant != NONE,
        )
        row[Stop.X], row[Stop.Y], row[Stop.LOAD] = stop.x, stop.y, stop.load
        visit = visit if stop.restaurant == restaurant != NONE else place
        for earlier in range(visit, place + 1):  # a visit's orders are collected with its last
            rows[earlier, Stop.TIME] = stop.time
        following, restaurant = stop.next, stop.restaurant
    return int(count)


@subkernel
def _put_waiting(
    orders: Array, pairs: Array, insertions: Array, known: Known, index: Indexes, found: Array
) -> int:
    """Returns the number of pairs."""
    order_count = pair_count = 0
    for number in index.waiting[: index.header.listed]:
        if known.orders[number].status != WAITING:
            continue
        _put_order(orders[order_count], known, number)
        request = request_of(known, number)
        for place in range(find_candidates(known, index, number, found)):
            offer, courier = (
                candidate_offer(known, index, request, found, place),
                known.couriers[found[place]],
            )
            row, where = pairs[pair_count], insertions[pair_count]
            row[Pair.COURIER], row[Pair.COURIER_ROW] = found[place], courier.row
            row[Pair.ORDER], row[Pair.ORDER_ROW] = number, order_count
            row[Pair.METRES], row[Pair.DRIVE], row[Pair.PICKUP] = offer.metres, offer.drive, offer.pickup
            row[Pair.DELAY], row[Pair.FINISH] = offer.delay, offer.finish
            row[Pair.JOINS] = offer.pickup_after < courier.stop_count
            row[Pair.LAST_STOP] = offer.dropoff_after == courier.stop_count
            where[Insertion.PICKUP_AFTER], where[Insertion.DROPOFF_AFTER] = (
                offer.pickup_after,
                offer.dropoff_after,
            )
            where[Insertion.DECIDE_BY] = offer.decide_by
            pair_count += 1
        order_count += 1
    return pair_count


@inlined
def _put_order(row: Array, known: Known, number: int) -> None:
    order, pickup, door = known.orders[number], known.stops[2 * number], known.stops[2 * number + 1]
    row[Order.ID], row[Order.RESTAURANT], row[Order.PICKUP_ZONE] = number, pickup.restaurant, pickup.zone
    row[Order.PICKUP_X], row[Order.PICKUP_Y] = pickup.x, pickup.y
    row[Order.X], row[Order.Y], row[Order.ZONE] = door.x, door.y, door.zone
    row[Order.PLACED], row[Order.PROMISED] = order.placed, order.placed + order.promise
    row[Order.READY], row[Order.LAST_PICKUP], row[Order.TRIP] = order.earliest, last_pickup(order), order.trip
    row[Order.SEGMENT], row[Order.WEIGHT] = order.segment, order.weight


@subkernel
def _put_placed(rows: Array, known: Known, index: Indexes) -> int:
    header, orders, count = index.header, known.orders, 0
    recent = max(known.clock.placed - RECENT_ORDERS, 0)
    while header.oldest_open < recent and orders[header.oldest_open].status >= DELIVERED:
        header.oldest_open += 1
    for number in range(header.oldest_open, known.clock.placed):
        order, door, row = orders[number], known.stops[2 * number + 1], rows[count]
        if order.status < DELIVERED or number >= recent:
            row[Placed.ID], row[Placed.STATUS], row[Placed.SEGMENT] = number, order.status, order.segment
            row[Placed.RESTAURANT] = known.stops[2 * number].restaurant
            row[Placed.X], row[Placed.Y], row[Placed.PACE] = door.x, door.y, door.pace
            row[Placed.PLACED], row[Placed.QUOTED], row[Placed.READY] = (
                order.placed,
                order.quoted,
                order.ready,
            )
            row[Placed.PROMISE], row[Placed.COURIER] = order.promise, order.courier
            row[Placed.ASSIGNED], row[Placed.PICKUP], row[Placed.BUNDLE] = (
                order.assigned,
                order.pickup,
                order.bundle,
            )
            count += 1
    return count
