"""What happens in a minute, before anyone decides anything."""

from courier_gym.jit import inlined, subkernel
from courier_gym.scenarios.day import CLOSING, HOURS, QUARTERS
from courier_gym.sim.city.plans import post
from courier_gym.sim.city.score import book_loss, expect
from courier_gym.sim.city.stages import progress
from courier_gym.sim.city.state import (
    ASSIGNED,
    CANCELLED,
    COLLECTING,
    LOST,
    NEVER,
    NONE,
    OFF,
    WAITING,
    WAKE,
    Record,
    World,
)
from courier_gym.sim.city.travel import nearest_zone, travel_minutes
from courier_gym.storage import Array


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
        _age_orders(world)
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
    clock.waiting += 1


@subkernel
def _start_shift(clock: Record, courier: Record, zones: Array, on_duty: Array, board: Array) -> None:
    courier.zone = courier.free_zone = nearest_zone(zones, courier.x, courier.y)
    zones[courier.zone].couriers += 1
    courier.row = clock.duty_count
    on_duty[courier.row], board[WAKE, courier.row] = clock.started, clock.minute
    clock.duty_count += 1
    clock.started += 1


@inlined
def _age_orders(world: World) -> None:
    clock, now, kept = world.clock, world.clock.minute, 0
    for row in range(clock.open_count):
        index = world.open_orders[row]
        order = world.orders[index]
        if order.status > ASSIGNED:
            continue
        is_late = order.ready <= now < order.true_ready
        if is_late:
            order.ready, order.earliest = now + 1, max(order.earliest, now + 1)
        if now > order.true_limit:
            _lose(clock, world.orders, world.couriers, world.zones, index)
        else:
            world.open_orders[kept] = index
            kept += 1
        if order.status == WAITING:
            expect(clock, order, max(order.earliest, now + world.rules.before_pickup) + order.tail)
        elif order.courier != NONE and (is_late or order.status != ASSIGNED):
            _call_for_replan(world.board, world.couriers[order.courier], now)
    clock.open_count = kept


@inlined
def _call_for_replan(board: Array, courier: Record, now: int) -> None:
    board[WAKE, courier.row] = now
    if courier.stage == COLLECTING:
        courier.true_end = NEVER  # its new plan sets the pickup


@subkernel
def _lose(clock: Record, orders: Array, couriers: Array, zones: Array, index: int) -> None:
    order = orders[index]
    if order.status == WAITING:
        clock.waiting -= 1
    else:
        courier = couriers[order.courier]
        courier.job = _without(orders, courier.job, index)
        courier.queued = _without(orders, courier.queued, index)
    order.status = CANCELLED if order.true_cancels else LOST
    zones[order.pickup_zone].orders -= 1
    book_loss(clock, order)


@inlined
def _without(orders: Array, first: int, index: int) -> int:
    """Take an order out of a job, if it is in it, and return the job's first stop."""
    stop = first
    while stop != NONE:
        if orders[stop].next == index:
            orders[stop].next = orders[index].next
        stop = orders[stop].next
    return orders[index].next if first == index else first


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
