"""Resuming from a snapshot: what is known is rebuilt from its tables, and what is hidden is drawn anew."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.draws import factor, uniform
from courier_gym.errors import CourierGymError
from courier_gym.jit import fixed_kernel, inlined, subkernel
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import DAY_MINUTES, HOURS, MOST_ROWS, ORDER, QUARTERS, SHIFT, check_rows
from courier_gym.scenarios.distances import locate, trip_metres
from courier_gym.scenarios.sampling import DaySampler, DaySoFar
from courier_gym.scenarios.validation import FARTHEST_METRES
from courier_gym.sim import state
from courier_gym.sim.columns import FLEET_COLUMNS
from courier_gym.sim.columns import ActivityColumn as Activity
from courier_gym.sim.columns import ClockColumn as Clock
from courier_gym.sim.columns import CourierColumn as Courier
from courier_gym.sim.columns import DayColumn as Today
from courier_gym.sim.columns import PlacedColumn as Placed
from courier_gym.sim.columns import ShiftColumn as Shift
from courier_gym.sim.columns import StopColumn as Stop
from courier_gym.sim.columns import ZoneColumn as Zone
from courier_gym.sim.minute import (
    age_waiting_orders,
    leg_end,
    place_order,
    replan,
    set_ready,
    start_shift,
    update_conditions,
    watch_route,
)
from courier_gym.sim.routes import spot
from courier_gym.sim.simulation import Simulation, draw_limit, draw_ready
from courier_gym.sim.state import ASSIGNED, COLLECTED, DELIVERED, NEVER, NONE, ROW_BITS, World, world_at

_TRIES = 32  # to draw a kitchen or a trip that is as late as one has been seen to be
_LARGEST = 1.5 * NEVER  # of any number in a snapshot


class Tables(NamedTuple):
    """The tables of a snapshot that resuming reads, checked. The others follow from them."""

    clock: Array
    day: Array
    couriers: Array
    activities: Array
    routes: Array
    placed: Array
    shifts: Array
    zones: Array
    top_speeds: Array
    rain: Array
    counts: Array


def read_snapshot(snapshot: Any, simulation: Simulation) -> tuple[Tables, int]:
    """The tables, and which of its cities they are from. Kernels trust them, so every index is checked."""
    if not isinstance(snapshot, Mapping):
        raise CourierGymError(
            f"a snapshot is the dict that snapshot() gives, not a {type(snapshot).__name__}."
        )
    tables = Tables(*(_table(snapshot, name) for name in Tables._fields))
    hubs, cities = tables.zones[:, [Zone.X, Zone.Y]], simulation.cities
    same = np.flatnonzero(simulation.worlds.known.rules["checksum"] == tables.day[Today.CITY]).tolist()
    rows = [
        row
        for row in same or range(len(cities))
        if np.array_equal(cities[row].map.restaurants[cities[row].map.hubs], hubs)
    ]
    if not rows:
        raise CourierGymError(f"the snapshot is of another city than {cities[0].name!r}: its hubs differ.")
    _require(same or len(rows) == 1, "it is of none of this env's scenarios, and several have its map")
    _check_ranges(tables, cities[rows[0]])
    _check_routes(tables)
    return tables, rows[0]


def check_extra(snapshot: Mapping[str, Any], name: str, length: int) -> None:
    """Check the row of numbers that a view adds to its snapshots, where there is one."""
    _require(
        name not in snapshot or len(_table(snapshot, name)) == length,
        f"its {name!r} must be {length} numbers",
    )


def resume(
    simulation: Simulation, index: int, tables: Tables, sampler: DaySampler, key: int, city: int
) -> None:
    """Put day `index` at the snapshot's minute. Ids stay as they were, so an action means the same there."""
    placed, couriers, activities = tables.placed, tables.couriers, tables.activities
    weekday, order_count, started = tables.day.astype(np.int64)[[Today.WEEKDAY, Today.ORDERS, Today.SHIFTS]]
    shifts, rows = np.zeros(started + len(tables.shifts), SHIFT), couriers[:, Courier.ID].astype(np.int64)
    shifts["speed"] = 1.0
    for name, column in Shift.__members__.items():
        shifts[name.lower()][started:] = tables.shifts[:, column]
        table, own = (
            (activities, Activity[name]) if name in Activity.__members__ else (couriers, Courier[name])
        )
        shifts[name.lower()][rows] = table[:, own]
    listed = np.zeros(len(placed), ORDER)
    for field in ("placed", "restaurant", "x", "y", "segment", "promise"):
        listed[field] = placed[:, Placed[field.upper()]]
    listed["ready"], minute = placed[:, Placed.QUOTED], int(tables.clock[Clock.MINUTE])
    if not sampler.city.rules.late_kitchens:  # or else the rule draws it
        listed["lateness"] = placed[:, Placed.READY] - placed[:, Placed.QUOTED]

    rest, lateness = sampler.rest_of_day(
        key, DaySoFar(minute, weekday, tables.counts, tables.rain, listed, shifts)
    )
    check_rows("orders", order_count + len(rest.orders))
    orders = np.zeros(order_count + len(rest.orders), ORDER)
    orders[placed[:, Placed.ID].astype(np.int64)] = listed
    orders[order_count:].view(np.uint8)[:] = rest.orders.view(np.uint8)
    if minute < DAY_MINUTES:
        rest.forecast[minute // 15] = tables.zones[:, Zone.FORECAST]
    simulation.start(index, dataclasses.replace(rest, orders=orders), key, city)
    _restore(simulation.handle, index, tables, lateness, simulation.segments(city))


@fixed_kernel
def _restore(worlds: World, day: int, tables: Tables, lateness: Array, segments: Array) -> None:
    _restore_day(world_at(worlds, day), tables, lateness, segments)


@subkernel
def _restore_day(world: World, tables: Tables, lateness: Array, segments: Array) -> None:
    known, clock = world.known, world.known.clock
    clock.minute = clock.began = int(tables.clock[Clock.MINUTE])
    clock.placed, clock.started = int(tables.day[Today.ORDERS]), int(tables.day[Today.SHIFTS])
    for vehicle in range(len(tables.top_speeds)):
        clock.top_speeds[vehicle] = max(clock.top_speeds[vehicle], tables.top_speeds[vehicle])
    for hour in range(min(clock.minute // 60, HOURS)):
        clock.rain_so_far[hour] = tables.rain[hour]
    update_conditions(world)
    for number in range(clock.placed):
        known.orders[number].status, known.orders[number].earlier = DELIVERED, True
    for number in range(clock.started):
        known.couriers[number].stage = state.OFF
    for row in tables.placed:
        _restore_order(world, row, lateness, segments)
    for zone in range(len(known.zones)):
        known.zones[zone].orders_today = int(tables.zones[zone, Zone.ORDERS_TODAY])
        for quarter in range(QUARTERS):
            known.counts[quarter, zone] = tables.counts[quarter, zone]
    age_waiting_orders(world)
    for place in range(len(tables.routes) - 1, -1, -1):
        row = tables.routes[place]
        courier, stop = known.couriers[int(row[Stop.COURIER])], _stop_of(row[Stop.ORDER], row[Stop.IS_PICKUP])
        known.stops[stop].next, courier.route = courier.route, stop
        courier.load += -1 if row[Stop.IS_PICKUP] else 1
    for place in range(len(tables.couriers)):
        _restore_courier(world, tables.couriers[place], tables.activities[place])
    clock.weighted_minutes = clock.empty_metres = 0.0  # costs count from here on
    clock.broken = clock.lost = 0


@inlined
def _stop_of(order: Any, is_pickup: Any) -> Any:
    return np.int64(2 * order + (is_pickup == 0))


@subkernel
def _restore_order(world: World, row: Array, lateness: Array, segments: Array) -> None:
    known, index, number, key = world.known, world.indexes, int(row[Placed.ID]), world.hidden.day.key
    order, truth, now = known.orders[number], world.hidden.orders[number], known.clock.minute
    place_order(known, truth, number, row[Placed.PACE])
    set_ready(known.rules, order, int(row[Placed.READY]))
    order.status, order.courier, order.bundle = (
        int(row[Placed.STATUS]),
        int(row[Placed.COURIER]),
        int(row[Placed.BUNDLE]),
    )
    order.assigned, order.pickup = int(row[Placed.ASSIGNED]), int(row[Placed.PICKUP])
    order.earlier = order.status >= DELIVERED
    known.zones[known.stops[2 * number].zone].orders -= order.status >= COLLECTED
    if order.status == state.WAITING:
        index.waiting[index.header.listed] = number
        index.header.listed += 1
    truth.ready = order.ready
    for attempt in range(_TRIES if order.ready > now else 0):
        subject = (attempt + 1) << ROW_BITS | number
        usual = lateness[int(uniform(key, state.KITCHEN, subject) * len(lateness))]
        ready = draw_ready(known.rules, truth, key, subject, usual)
        if ready > now:
            truth.ready = ready
            break
        if ready > truth.quoted:  # if no draw is late enough, it goes on as a late kitchen would from now
            truth.ready = now + ready - truth.quoted
    draw_limit(known.rules, truth, key, number, segments[truth.segment, 1], now)
    truth.limit = max(truth.limit, now)


@subkernel
def _restore_courier(world: World, row: Array, activity: Array) -> None:
    known, number, now = world.known, int(row[Courier.ID]), world.known.clock.minute
    courier, truth = known.couriers[number], world.hidden.couriers[number]
    start_shift(world, number)
    courier.stage, courier.committed = int(activity[Activity.STAGE]), activity[Activity.COMMITTED] != 0
    courier.since, courier.due = int(activity[Activity.SINCE]), max(int(activity[Activity.DUE]), now + 1)
    courier.zone, courier.destination = int(activity[Activity.ZONE]), int(activity[Activity.DESTINATION])
    courier.break_due, courier.declined = int(activity[Activity.BREAK_DUE]), int(row[Courier.DECLINED])
    x, y = courier.from_x, courier.from_y = activity[Activity.FROM_X], activity[Activity.FROM_Y]
    start = x, y, locate(known.distances, x, y)
    courier.leg_metres = trip_metres(known.distances, courier.vehicle, start, spot(courier))
    courier.leg_pace, truth.end = activity[Activity.PACE], courier.due
    is_delivering = courier.stage == state.DELIVERING and courier.committed
    if is_delivering or courier.stage == state.MOVING or courier.stage == state.FETCHING:
        noise = _noise_of_leg(known.rules, courier, world.hidden.day.key, number, now)
        truth.end = max(leg_end(known.rules, courier, noise), now + 1)
        if is_delivering:
            world.hidden.orders[courier.route // 2].noise = noise
    watch_route(world, number)
    replan(world, number, activity[Activity.PLAN_PACE])


@subkernel
def _noise_of_leg(rules: Record, courier: Record, key: int, number: int, now: int) -> float:
    """The first draw with which the leg is not over yet or, failing that, the slowest."""
    slowest = 0.0
    for attempt in range(_TRIES):
        noise = factor(key, state.FETCH_NOISE, (attempt + 1) << ROW_BITS | number, rules.travel_noise)
        if leg_end(rules, courier, noise) > now:
            return noise
        slowest = max(slowest, noise)
    return slowest


def _table(snapshot: Mapping[str, Any], name: str) -> Array:
    if name not in snapshot:
        raise CourierGymError(
            f"the snapshot has no {name!r}: pass all that snapshot() or Fleet's observation has."
        )
    try:
        table = np.array(snapshot[name], float, order="C")
    except (TypeError, ValueError) as error:
        raise CourierGymError(f"the snapshot's {name!r} is not a table of numbers.") from error
    width = len(FLEET_COLUMNS[name]) if name in FLEET_COLUMNS else HOURS if name == "rain" else None
    axes = 2 if name in ("couriers", "activities", "routes", "placed", "shifts", "zones", "counts") else 1
    if table.ndim != axes or width not in (None, table.shape[-1]):
        raise CourierGymError(f"the snapshot's {name!r} cannot have the shape {table.shape}.")
    if not np.abs(table).max(initial=0) <= _LARGEST:
        raise CourierGymError(f"the snapshot's {name!r} holds NaN, or a number above {_LARGEST:,.0f}.")
    return table


def _check_ranges(tables: Tables, city: City) -> None:
    zones, vehicles, minute = city.map.zone_count, len(city.map.travel.vehicles), tables.clock[Clock.MINUTE]
    _require(
        tables.counts.shape == (QUARTERS, zones), "its 'counts' lack a row for each quarter-hour and zone"
    )
    _require(len(tables.top_speeds) == vehicles, f"its 'top_speeds' must be {vehicles}, one for each vehicle")
    _require(
        len(tables.activities) == len(tables.couriers), "its 'activities' must be as many as its 'couriers'"
    )
    _require(min(tables.counts.min(), tables.rain.min()) >= 0, "its 'counts' or its 'rain' are negative")
    speed, pace, order, courier = (
        (1, 1e6),
        (0, 1e3),
        (0, tables.day[Today.ORDERS] - 1),
        tables.day[Today.SHIFTS] - 1,
    )
    place = -FARTHEST_METRES, FARTHEST_METRES
    ranges: dict[str, dict[Any, tuple[float, float]]] = {
        "clock": {Clock.MINUTE: (0, 1e6)},
        "day": {
            Today.WEEKDAY: (0, 6),
            Today.ORDERS: (0, MOST_ROWS - 1),
            Today.SHIFTS: (0, MOST_ROWS - len(tables.shifts)),
        },
        "couriers": {Courier.ID: (0, courier), Courier.SPEED: speed, Courier.CAPACITY: (1, 1e6)},
        "activities": {
            Activity.STAGE: (0, state.RESTING),
            Activity.SINCE: (0, minute + 60),
            Activity.DUE: (0, 1e6),
            **dict.fromkeys((Activity.X, Activity.Y, Activity.FROM_X, Activity.FROM_Y), place),
            Activity.ZONE: (0, zones - 1),
            Activity.VEHICLE: (0, vehicles - 1),
            Activity.PACE: pace,
            Activity.PLAN_PACE: pace,
        },
        "routes": {Stop.ORDER: order},
        "placed": {
            Placed.ID: order,
            Placed.STATUS: (0, state.LOST),
            Placed.RESTAURANT: (0, len(city.map.restaurants) - 1),
            Placed.SEGMENT: (0, len(city.segments.weights) - 1),
            Placed.PLACED: (0, min(minute, DAY_MINUTES - 1)),
            Placed.PACE: pace,
            **dict.fromkeys((Placed.X, Placed.Y), place),
        },
        "shifts": {Shift.SPEED: speed, Shift.CAPACITY: (1, 1e6), Shift.VEHICLE: (0, vehicles - 1)},
    }
    for name, limits in ranges.items():
        if len(table := np.atleast_2d(getattr(tables, name))):
            least, most = table.min(axis=0).tolist(), table.max(axis=0).tolist()
            for column, (low, high) in limits.items():
                if not low <= least[column] <= most[column] <= high:
                    _require(False, f"{column.name} in its {name!r} must be from {low:,.10g} to {high:,.10g}")


def _check_routes(tables: Tables) -> None:
    """Each order with a courier has just the stops that it needs, in order, on that courier's route."""
    placed, routes, stages = (
        tables.placed.astype(np.int64),
        tables.routes,
        tables.activities[:, Activity.STAGE],
    )
    couriers = tables.couriers[:, Courier.ID].astype(np.int64).tolist()
    _require((np.diff(placed[:, Placed.ID]) > 0).all(), "the ids of its 'placed' must rise")
    _require(len(set(couriers)) == len(couriers), "a courier is listed twice")
    _require((np.diff(tables.shifts[:, Shift.ON]) >= 0).all(), "its 'shifts' must be sorted by their start")
    held = placed[(placed[:, Placed.STATUS] == ASSIGNED) | (placed[:, Placed.STATUS] == COLLECTED)]
    pending = {
        order: (courier, status == ASSIGNED)
        for order, status, courier in held[:, [Placed.ID, Placed.STATUS, Placed.COURIER]].tolist()
    }
    first_stops: dict[int, bool] = {}
    for courier, order, is_pickup in routes[:, [Stop.COURIER, Stop.ORDER, Stop.IS_PICKUP]].tolist():
        if pending.pop(order, None) != (courier, is_pickup):
            _require(
                False,
                f"a stop of order {order:.0f} in its 'routes' does not fit the order's courier or status",
            )
        if is_pickup:
            pending[order] = courier, False
        first_stops.setdefault(courier, is_pickup)
    _require(
        not pending, f"order {next(iter(pending), NONE):.0f} has a courier, but lacks a stop in its 'routes'"
    )
    _require(first_stops.keys() <= set(couriers), "a courier of its 'routes' is not on duty")
    heads_for = {state.FETCHING: True, state.COLLECTING: True, state.DELIVERING: False}
    for courier, stage, committed in zip(
        couriers, stages.tolist(), tables.activities[:, Activity.COMMITTED].tolist(), strict=True
    ):
        if committed and first_stops.get(courier) != heads_for.get(stage, NONE):
            _require(False, f"courier {courier} is committed to a stop that its route does not begin with")


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise CourierGymError(f"the snapshot cannot be resumed: {problem}.")
