"""What a courier's jobs are expected to take, from what is known now."""

from courier_gym.arrays import Array
from courier_gym.jit import inlined
from courier_gym.sim.ageing import next_change
from courier_gym.sim.score import expect
from courier_gym.sim.state import (
    COLLECTING,
    DECLINED,
    DELIVERING,
    FREE_AT,
    FREE_X,
    FREE_Y,
    IDLE,
    IS_IDLE,
    LAST_MINUTE,
    MOVING,
    NEVER,
    NONE,
    OFF,
    OPEN_RESTAURANT,
    SPEED,
    WAKE,
    Record,
    World,
)
from courier_gym.sim.travel import metres_between, minutes_to_door, travel_minutes


@inlined
def replan(world: World, courier: Record) -> None:
    """Work out when and where the courier will be free, and book the drop-offs on the way."""
    clock, rules, orders, zones = world.clock, world.rules, world.orders, world.zones
    zones[courier.free_zone].couriers -= 1
    zones[courier.free_zone].spare -= courier.spare
    clock.spare -= courier.spare
    clock.empty_metres -= courier.queued_metres
    courier.queued_metres = 0.0
    if courier.stage == OFF:
        return

    _plan_job(clock, rules, orders, courier)
    break_due = _plan_break(rules, courier, courier.break_due)
    if courier.queued != NONE:
        _plan_queued_job(clock, rules, orders, courier)
        _plan_break(rules, courier, break_due)
    post(world.board, courier)

    courier.spare = 1 if courier.stage <= MOVING and courier.queued == NONE else 0
    zones[courier.free_zone].couriers += 1
    zones[courier.free_zone].spare += courier.spare
    clock.spare += courier.spare


@inlined
def post(board: Array, courier: Record) -> None:
    row = courier.row
    board[FREE_AT, row] = courier.free_at if courier.queued == NONE else NEVER
    board[FREE_X, row], board[FREE_Y, row], board[SPEED, row] = courier.free_x, courier.free_y, courier.speed
    board[LAST_MINUTE, row], board[IS_IDLE, row] = courier.off, courier.stage == IDLE
    board[DECLINED, row], board[OPEN_RESTAURANT, row] = courier.declined, courier.open_restaurant
    board[WAKE, row] = min(courier.due, courier.true_end, courier.true_change)


@inlined
def _plan_job(clock: Record, rules: Record, orders: Array, courier: Record) -> None:
    """The current stage, and the rest of its job."""
    courier.free_at = clock.minute if courier.stage < MOVING else courier.due
    courier.free_x, courier.free_y, courier.free_zone = courier.x, courier.y, courier.zone
    courier.open_restaurant, courier.true_change = NONE, NEVER
    if courier.job == NONE:
        if courier.stage == COLLECTING:  # its orders were cancelled
            courier.free_at = courier.due = courier.true_end = clock.minute
    elif courier.stage == DELIVERING:
        expect(clock, orders[courier.job], courier.due)
        courier.free_at += rules.after_dropoff
        _plan_dropoffs(clock, rules, orders, courier, orders[courier.job].next)
    elif courier.stage == COLLECTING:
        courier.free_at = courier.since
        _plan_bundle(clock, rules, orders, courier, courier.job)
        courier.due = courier.true_end = courier.open_pickup
    else:
        _plan_bundle(clock, rules, orders, courier, courier.job)


@inlined
def _plan_queued_job(clock: Record, rules: Record, orders: Array, courier: Record) -> None:
    first = orders[courier.queued]
    courier.queued_metres = metres_between(courier.free_x, courier.free_y, first.pickup_x, first.pickup_y)
    clock.empty_metres += courier.queued_metres
    courier.free_at += travel_minutes(courier.queued_metres, courier.speed, clock.pace)
    courier.free_x, courier.free_y = first.pickup_x, first.pickup_y
    _plan_bundle(clock, rules, orders, courier, courier.queued)


@inlined
def _plan_bundle(clock: Record, rules: Record, orders: Array, courier: Record, first: int) -> None:
    """From the courier's arrival at the restaurant, at `free_at`."""
    pickup, size, stop = max(courier.free_at + rules.before_pickup, clock.minute), 0, first
    while stop != NONE:
        courier.true_change = min(courier.true_change, next_change(orders[stop]))
        pickup, size, stop = max(pickup, orders[stop].earliest), size + 1, orders[stop].next
    courier.open_pickup, courier.open_size = pickup, size
    courier.open_restaurant = orders[first].restaurant if size < courier.capacity else NONE
    courier.free_at = pickup + rules.after_pickup
    _plan_dropoffs(clock, rules, orders, courier, first)


@inlined
def _plan_dropoffs(clock: Record, rules: Record, orders: Array, courier: Record, stop: int) -> None:
    while stop != NONE:
        order = orders[stop]
        drive = minutes_to_door(courier.free_x, courier.free_y, order, courier.speed)
        dropoff = courier.free_at + drive + rules.before_dropoff
        expect(clock, order, dropoff)
        courier.free_at = dropoff + rules.after_dropoff
        courier.free_x, courier.free_y, courier.free_zone = order.x, order.y, order.zone
        stop = order.next


@inlined
def _plan_break(rules: Record, courier: Record, break_due: int) -> int:
    """Add the break that is due by `free_at`, and return when the next one is."""
    if courier.free_at >= break_due:
        courier.free_at += rules.break_minutes
        break_due = courier.free_at + rules.break_after
    return break_due
