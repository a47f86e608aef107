"""From a dealt day to the state before its first minute."""

import math

from courier_gym.arrays import Array
from courier_gym.draws import factor, uniform
from courier_gym.jit import fixed_kernel, inlined
from courier_gym.scenarios.day import CLOSING
from courier_gym.sim.state import (
    DELAY,
    IDLE,
    LATENESS,
    LOADED_NOISE,
    NONE,
    PATIENCE,
    SHELF_MINUTES,
    WAITING,
    Record,
    World,
    world_at,
)
from courier_gym.sim.travel import metres_between


@fixed_kernel
def open_day(
    worlds: World, index: int, key: int, orders: Array, shifts: Array, restaurants: Array, segments: Array
) -> None:
    """The clock and couriers start as zeros. `restaurants` has x, y, zone; `segments` weight, patience."""
    world = world_at(worlds, index)
    clock, rules = world.clock, world.rules
    clock.minute, clock.key, clock.true_orders, clock.shifts = -1, key, len(orders), len(shifts)
    clock.top_speed = 1.0
    for row in range(len(shifts)):
        _open_shift(rules, world.couriers[row], shifts[row])
        clock.top_speed = max(clock.top_speed, shifts[row].speed)
    for row in range(len(orders)):
        given, order = orders[row], world.orders[row]
        _open_order(rules, order, given, restaurants[given.restaurant])
        order.segment, order.weight = given.segment, segments[given.segment, 0]
        _draw_fate(rules, order, key, row, segments[given.segment, 1])


@inlined
def _open_shift(rules: Record, courier: Record, shift: Record) -> None:
    courier.on, courier.off, courier.x, courier.y = shift.on, shift.off, shift.x, shift.y
    courier.speed, courier.capacity = shift.speed, shift.capacity
    courier.stage, courier.break_due = IDLE, shift.on + rules.break_after
    courier.job = courier.queued = courier.open_restaurant = courier.declined = NONE


@inlined
def _open_order(rules: Record, order: Record, given: Record, restaurant: Array) -> None:
    order.status, order.placed, order.ready = WAITING, given.placed, given.ready
    order.earliest = max(given.ready, given.placed + rules.before_pickup)
    order.promised = given.placed + given.promise
    order.restaurant, order.x, order.y = given.restaurant, given.x, given.y
    order.pickup_x, order.pickup_y, order.pickup_zone = restaurant[0], restaurant[1], int(restaurant[2])
    order.metres = metres_between(order.pickup_x, order.pickup_y, order.x, order.y)
    order.minutes = order.broken = 0
    order.courier = order.next = order.bundle = order.assigned = order.pickup = order.dropoff = NONE


@inlined
def _draw_fate(rules: Record, order: Record, key: int, row: int, patience: float) -> None:
    """Everything about an order that chance decides, whoever delivers it."""
    order.true_pace = factor(key, LOADED_NOISE, row, rules.travel_noise)
    order.true_ready = order.ready
    if uniform(key, LATENESS, row) < rules.late_share:
        order.true_ready += round(-rules.late_minutes * math.log(uniform(key, DELAY, row)))
    limit = min(order.true_ready + SHELF_MINUTES, CLOSING)
    gives_up = order.promised - rules.patience_minutes * patience * math.log(uniform(key, PATIENCE, row))
    order.true_cancels = gives_up < limit
    order.true_limit = max(int(gives_up), order.placed) if order.true_cancels else limit
