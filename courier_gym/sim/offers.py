"""Pair costs: what it would mean for a courier to take an order, and who the best few are."""

from typing import NamedTuple

from courier_gym.arrays import Array
from courier_gym.jit import inlined, subkernel
from courier_gym.scenarios.day import CLOSING
from courier_gym.sim.ranking import ROW_MASK, UNRANKED, least_rows, rank_key
from courier_gym.sim.state import (
    DECLINED,
    FREE_AT,
    FREE_X,
    FREE_Y,
    IS_IDLE,
    LAST_MINUTE,
    NEVER,
    NONE,
    OPEN_RESTAURANT,
    SHELF_MINUTES,
    SPEED,
    Record,
    World,
)
from courier_gym.sim.travel import metres_between, minutes_to_door, travel_minutes


class Request(NamedTuple):
    """What the offers of one order share, as plain numbers: a loop over couriers keeps them at hand."""

    order: int
    now: int
    pace: float
    x: float  # of the restaurant
    y: float
    earliest: int  # pickup
    latest: int
    most_metres: float
    before_pickup: int
    loaded_metres: float
    loaded_pace: float
    service: int  # from pickup to drop-off
    floor: int


class Offer(NamedTuple):
    valid: bool
    joins: bool  # whether the order joins a bundle that the courier has yet to collect
    metres: float  # driven empty to the restaurant
    drive: int  # in minutes
    pickup: int
    delay: int  # avoidable minutes added, to this order and to the rest of the bundle
    finish: int  # when the courier would be free
    after: int  # the stop that the order would follow


@inlined
def last_pickup(order: Record) -> int:
    last: int = min(order.ready + SHELF_MINUTES, CLOSING)
    return last


@inlined
def make_offer(world: World, index: int, courier: Record) -> Offer:
    """For a courier on duty."""
    rules, order = world.rules, world.orders[index]
    request = _request(world.clock, rules, order, index)
    if courier.open_restaurant != order.restaurant:
        valid, metres, drive, pickup, dropoff = _own_trip(request, world.board, courier.row)
        return Offer(
            valid, False, metres, drive, pickup, dropoff - request.floor, dropoff + rules.after_dropoff, NONE
        )
    pickup = max(courier.open_pickup, order.earliest)
    held = pickup - courier.open_pickup
    added, detour, after = _best_stop(rules, world.orders, order, courier)
    delay = max(pickup + rules.after_pickup + added + courier.open_size * held - request.floor, 0)
    valid = _is_allowed(request, world.board, courier.row, pickup)
    return Offer(valid, True, 0.0, 0, pickup, delay, courier.free_at + held + detour, after)


@inlined
def find_candidates(world: World, index: int, found: Array) -> int:
    """Fill `found` with the couriers of least delay, then least distance, and return how many there are.

    Where there is room for two, the last place goes to the nearest idle courier if it has no other.
    """
    board, keys, on_duty, order = world.board, world.keys, world.clock.duty_count, world.orders[index]
    request, restaurant = _request(world.clock, world.rules, order, index), float(order.restaurant)
    nearest_idle, bundles = UNRANKED, 0
    for row in range(on_duty):
        valid, metres, _, _, dropoff = _own_trip(request, board, row)
        keys[row] = rank_key(dropoff - request.floor, metres, row) if valid else UNRANKED
        is_idle = valid & (board[IS_IDLE, row] == 1.0)
        nearest_idle = min(nearest_idle, rank_key(0, metres, row) if is_idle else UNRANKED)
        bundles += board[OPEN_RESTAURANT, row] == restaurant
    for row in range(on_duty if bundles else 0):
        if board[OPEN_RESTAURANT, row] == restaurant:
            offer = make_offer(world, index, world.couriers[world.on_duty[row]])
            keys[row] = rank_key(offer.delay, 0.0, row) if offer.valid else UNRANKED
    count = least_rows(keys, on_duty, found)
    if count > 1 and nearest_idle != UNRANKED and keys[nearest_idle & ROW_MASK] > keys[found[count - 1]]:
        found[count - 1] = nearest_idle & ROW_MASK
    for place in range(count):
        found[place] = world.on_duty[found[place]]
    return count


@inlined
def _request(clock: Record, rules: Record, order: Record, index: int) -> Request:
    return Request(
        index,
        clock.minute,
        clock.pace,
        order.pickup_x,
        order.pickup_y,
        order.earliest,
        last_pickup(order),
        rules.max_pickup_metres,
        rules.before_pickup,
        order.metres,
        order.pace,
        rules.after_pickup + rules.before_dropoff,
        order.earliest + order.tail,
    )


@inlined
def _own_trip(request: Request, board: Array, row: int) -> tuple[bool, float, int, int, int]:
    """The order as a job of its own: whether that is valid, empty metres and minutes, pickup, drop-off."""
    metres = metres_between(board[FREE_X, row], board[FREE_Y, row], request.x, request.y)
    drive = travel_minutes(metres, board[SPEED, row], request.pace)
    arrival = max(int(board[FREE_AT, row]), request.now) + drive
    pickup = max(arrival + request.before_pickup, request.earliest)
    loaded = travel_minutes(request.loaded_metres, board[SPEED, row], request.loaded_pace)
    valid = _is_allowed(request, board, row, pickup) & (metres <= request.most_metres)
    return valid, metres, drive, pickup, pickup + loaded + request.service


@inlined
def _is_allowed(request: Request, board: Array, row: int, pickup: int) -> bool:
    in_time = pickup <= min(int(board[LAST_MINUTE, row]), request.latest)
    return bool(in_time & (board[DECLINED, row] != request.order))


@subkernel
def _best_stop(rules: Record, orders: Array, order: Record, courier: Record) -> tuple[int, int, int]:
    """The place in the open bundle that adds least to the sum of its drop-off times.

    Returns that addition, counted from leaving the restaurant, the longer route, and the stop before.
    """
    service = rules.before_dropoff + rules.after_dropoff
    stop = courier.job if courier.queued == NONE else courier.queued
    x, y, elapsed, previous = order.pickup_x, order.pickup_y, 0, NONE
    least, its_detour, its_previous = NEVER, 0, NONE
    for behind in range(courier.open_size, -1, -1):
        reach = minutes_to_door(x, y, order, courier.speed)
        detour, direct = reach + service, 0
        if behind:
            direct = minutes_to_door(x, y, orders[stop], courier.speed)
            detour += minutes_to_door(order.x, order.y, orders[stop], courier.speed) - direct
        added = elapsed + reach + rules.before_dropoff + behind * detour
        if added < least:
            least, its_detour, its_previous = added, detour, previous
        if behind:
            x, y, elapsed = orders[stop].x, orders[stop].y, elapsed + direct + service
            previous, stop = stop, orders[stop].next
    return least, its_detour, its_previous
