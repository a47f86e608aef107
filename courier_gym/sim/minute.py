"""What happens in a minute, before anyone decides anything."""

from courier_gym.arrays import Array
from courier_gym.jit import inlined, subkernel
from courier_gym.scenarios.day import CLOSING, HOURS, QUARTERS
from courier_gym.sim.ageing import age
from courier_gym.sim.plans import post
from courier_gym.sim.score import expect
from courier_gym.sim.stages import progress
from courier_gym.sim.state import (
    OFF,
    WAITING,
    WAKE,
    Record,
    World,
)
from courier_gym.sim.travel import nearest_zone, travel_minutes


@inlined
def is_over(clock: Record) -> bool:
    over: bool = clock["minute"] > CLOSING and clock["duty_count"] == 0
    return over


@inlined
def tick(world: World) -> None:
    clock = world.clock
    clock.minute += 1
    if clock.minute % 15 == 0:
        _update_conditions(clock, world.rules, world.zones, world.forecasts)
    while clock.placed < clock.true_orders and world.orders[clock.placed].placed <= clock.minute:
        _place_order(clock, world.rules, world.orders[clock.placed], world.zones, world.open_orders)
    while clock.started < clock.shifts and world.couriers[clock.started].on <= clock.minute:
        _start_shift(clock, world.couriers[clock.started], world.zones, world.on_duty, world.board)
    if clock.open_count:
        _age_waiting_orders(world)
    if clock.duty_count:
        _advance_couriers(world)


@subkernel
def _update_conditions(clock: Record, rules: Record, zones: Array, forecasts: Array) -> None:
    hour, quarter = clock.minute // 60, clock.minute // 15
    clock.rain = clock.true_rain[min(hour, HOURS - 1)]
    clock.pace = rules.slowdown[hour % HOURS] * (1.0 + rules.rain_slowdown * clock.rain)
    clock.trend = rules.trend[min(quarter, QUARTERS - 1)]
    clock.forecast = 0.0
    for index in range(len(zones)):
        zones[index].forecast = forecasts[quarter, index] if quarter < QUARTERS else 0.0
        clock.forecast += zones[index].forecast


@inlined
def _place_order(clock: Record, rules: Record, order: Record, zones: Array, open_orders: Array) -> None:
    order.zone = nearest_zone(zones, order.x, order.y)
    order.pace = clock.pace
    order.true_pace *= clock.pace
    direct = travel_minutes(order.metres, clock.top_speed, order.pace)
    order.tail = rules.after_pickup + direct + rules.before_dropoff
    zones[order.pickup_zone].orders += 1
    zones[order.pickup_zone].orders_today += 1
    open_orders[clock.open_count] = clock.placed
    clock.open_count += 1
    clock.placed += 1


@subkernel
def _start_shift(clock: Record, courier: Record, zones: Array, on_duty: Array, board: Array) -> None:
    courier.zone = courier.free_zone = nearest_zone(zones, courier.x, courier.y)
    zones[courier.zone].couriers += 1
    courier.row = clock.duty_count
    on_duty[courier.row], board[WAKE, courier.row] = clock.started, clock.minute
    clock.duty_count += 1
    clock.started += 1


@inlined
def _age_waiting_orders(world: World) -> None:
    """Those that have a courier age with its plan."""
    clock, kept = world.clock, 0
    for row in range(clock.open_count):
        index = world.open_orders[row]
        order = world.orders[index]
        if order.status == WAITING and age(clock, world.zones, order):
            expect(clock, order, max(order.earliest, clock.minute + world.rules.before_pickup) + order.tail)
            world.open_orders[kept] = index
            kept += 1
    clock.open_count = clock.waiting = kept


@inlined
def _advance_couriers(world: World) -> None:
    clock, now, due, count = world.clock, world.clock.minute, world.keys, 0
    for row in range(clock.duty_count):  # listed first, since a branch for each courier costs more
        due[count] = row
        count += world.board[WAKE, row] <= now
    someone_left = False
    for place in range(count):
        index = world.on_duty[due[place]]
        progress(world, index)
        someone_left |= world.couriers[index].stage == OFF
    if someone_left:
        _close_ranks(clock, world.couriers, world.on_duty, world.board)


@subkernel
def _close_ranks(clock: Record, couriers: Array, on_duty: Array, board: Array) -> None:
    """The last courier on duty takes the row of each one who has left."""
    for row in range(clock.duty_count - 1, -1, -1):
        if board[WAKE, row] <= clock.minute:  # only one who has left has no later event
            clock.duty_count -= 1
            on_duty[row] = on_duty[clock.duty_count]
            couriers[on_duty[row]].row = row
            post(board, couriers[on_duty[row]])
