"""One step takes a minute's assignments and moves. The tables' columns are named in `fleet_columns`."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.jit import fixed_kernel, inlined
from courier_gym.scenarios.day import MOST_ROWS
from courier_gym.sim.decisions import assign, move
from courier_gym.sim.fleet_columns import FLEET_COLUMNS
from courier_gym.sim.minute import is_over, tick
from courier_gym.sim.offers import find_candidates, last_pickup, make_offer
from courier_gym.sim.score import take_reward
from courier_gym.sim.state import IDLE, NONE, WAITING, Record, World, world_at

OUT_OF_RANGE = -1  # in place of a step's minutes
_CLOCK_WIDTH, _COURIER_WIDTH, _ORDER_WIDTH, _PAIR_WIDTH, _ZONE_WIDTH = map(len, FLEET_COLUMNS.values())


@fixed_kernel
def step_fleet(
    worlds: World, assignments: Array, moves: Array, restart: bool
) -> tuple[int, float, bool, int, int]:
    """Returns the minutes that passed, the reward, whether the day is over, and two tables' lengths."""
    world = world_at(worlds, 0)
    clock, began = world.clock, world.clock.minute
    if not (_in_range(assignments) and _in_range(moves)):
        return OUT_OF_RANGE, 0.0, False, 0, 0
    for row in range(len(assignments)):
        assign(world, assignments[row, 0], assignments[row, 1])
    for row in range(len(moves)):
        move(world, moves[row, 0], moves[row, 1])
    while not is_over(clock):
        tick(world)
        if _has_decision(clock, world.couriers, world.on_duty):
            break
    reward = 0.0 if restart else take_reward(clock, world.rules)
    return clock.minute - began, reward, is_over(clock), clock.waiting, clock.duty_count


def fleet_tables(worlds: World, waiting: int, on_duty: int, scratch: Array) -> dict[str, Array]:
    """`scratch` has a place for each of an order's candidates."""
    now, zones = np.empty(_CLOCK_WIDTH), np.empty((worlds.zones.shape[1], _ZONE_WIDTH))
    couriers, orders = np.empty((on_duty, _COURIER_WIDTH)), np.empty((waiting, _ORDER_WIDTH))
    pairs = np.empty((waiting * len(scratch), _PAIR_WIDTH))
    pairs = pairs[: _fill_tables(worlds, now, couriers, orders, pairs, zones, scratch)]
    return {"clock": now, "couriers": couriers, "orders": orders, "pairs": pairs, "zones": zones}


@fixed_kernel
def _fill_tables(
    worlds: World, now: Array, couriers: Array, orders: Array, pairs: Array, zones: Array, scratch: Array
) -> int:
    """Returns the number of pairs."""
    world = world_at(worlds, 0)
    clock = world.clock
    now[0], now[1], now[2], now[3] = clock.minute, clock.rain, clock.pace, clock.trend
    for row in range(len(zones)):
        _put_zone(zones[row], world.zones[row])
    for row in range(clock.duty_count):
        courier = world.couriers[world.on_duty[row]]
        _put_courier(couriers[row], world.on_duty[row], courier, clock.minute)
    order_count = pair_count = 0
    for index in world.open_orders[: clock.open_count]:
        if world.orders[index].status == WAITING:
            _put_order(orders[order_count], index, world.orders[index])
            for candidate in scratch[: find_candidates(world, index, scratch)]:
                _put_pair(pairs[pair_count], world, candidate, index, order_count)
                pair_count += 1
            order_count += 1
    return pair_count


@inlined
def _in_range(rows: Array) -> bool:
    fits = True
    for row in range(len(rows)):
        fits &= min(rows[row, 0], rows[row, 1]) >= 0 and max(rows[row, 0], rows[row, 1]) < MOST_ROWS
    return fits


@inlined
def _has_decision(clock: Record, couriers: Array, on_duty: Array) -> bool:
    for row in range(clock.duty_count):  # noqa: SIM110
        if clock.waiting or couriers[on_duty[row]].stage == IDLE:
            return True
    return False


@inlined
def _put_zone(row: Array, zone: Record) -> None:
    row[0], row[1], row[2], row[3], row[4] = zone.x, zone.y, zone.restaurants, zone.segment, zone.weight
    row[5], row[6], row[7] = zone.forecast, zone.orders, zone.orders_today
    row[8], row[9] = zone.couriers, zone.spare


@inlined
def _put_courier(row: Array, index: int, courier: Record, now: int) -> None:
    row[0], row[1], row[2] = index, courier.stage == IDLE, courier.queued == NONE
    row[3], row[4], row[5] = max(courier.free_at, now), courier.free_x, courier.free_y
    row[6], row[7], row[8], row[9] = courier.free_zone, courier.off, courier.speed, courier.capacity
    row[10], row[11] = NONE if courier.open_restaurant == NONE else courier.open_pickup, courier.declined
    row[12] = now - courier.since if courier.stage == IDLE else 0


@inlined
def _put_order(row: Array, index: int, order: Record) -> None:
    row[0], row[1], row[2], row[3] = index, order.restaurant, order.pickup_x, order.pickup_y
    row[4], row[5], row[6], row[7] = order.pickup_zone, order.x, order.y, order.zone
    row[8], row[9], row[10], row[11] = order.placed, order.earliest, last_pickup(order), order.promised
    row[12], row[13], row[14] = order.tail, order.segment, order.weight


@inlined
def _put_pair(row: Array, world: World, candidate: int, index: int, order_row: int) -> None:
    courier = world.couriers[candidate]
    offer = make_offer(world, index, courier)
    row[0], row[1], row[2], row[3], row[4] = candidate, index, courier.row, order_row, offer.joins
    row[5], row[6], row[7], row[8], row[9] = (
        offer.metres,
        offer.drive,
        offer.pickup,
        offer.delay,
        offer.finish,
    )
    row[10] = not offer.joins or (offer.after != NONE and world.orders[offer.after].next == NONE)
