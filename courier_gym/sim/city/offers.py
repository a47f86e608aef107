"""Pair costs: what it would mean for a courier to take an order, and who the best few are."""

import math
from typing import NamedTuple

from courier_gym.jit import subkernel
from courier_gym.scenarios.day import CLOSING
from courier_gym.sim.city.state import IDLE, NEVER, NONE, SHELF_MINUTES, Record, World
from courier_gym.sim.city.travel import metres_between, minutes_to_door, travel_minutes
from courier_gym.storage import Array

# A ranking key holds the delay, then the metres, then the index.
INDEX_BITS = 20
_DELAY_SHIFT = 44
_INDEX_MASK = (1 << INDEX_BITS) - 1
_MOST_METRES = (1 << (_DELAY_SHIFT - INDEX_BITS)) - 1
UNRANKED = 1 << 62


class Offer(NamedTuple):
    valid: bool
    joins: bool  # whether the order joins a bundle that the courier has yet to collect
    metres: float  # driven empty to the restaurant
    drive: int  # in minutes
    pickup: int
    delay: int  # avoidable minutes added, to this order and to the rest of the bundle
    finish: int  # when the courier would be free
    after: int  # the stop that the order would follow


@subkernel
def last_pickup(order: Record) -> int:
    last: int = min(order.ready + SHELF_MINUTES, CLOSING)
    return last


@subkernel
def make_offer(clock: Record, rules: Record, orders: Array, index: int, courier: Record) -> Offer:
    order = orders[index]
    joins = courier.open_restaurant == order.restaurant
    if joins:
        metres, drive, pickup = 0.0, 0, max(courier.open_pickup, order.earliest)
        held = pickup - courier.open_pickup
        added, detour, after = _best_stop(rules, orders, order, courier)
        total = pickup + rules.after_pickup + added + courier.open_size * held
        finish = courier.free_at + held + detour
    else:
        metres = metres_between(courier.free_x, courier.free_y, order.pickup_x, order.pickup_y)
        drive, after = travel_minutes(metres, courier.speed, clock.pace), NONE
        pickup = max(max(courier.free_at, clock.minute) + drive + rules.before_pickup, order.earliest)
        loaded = travel_minutes(order.metres, courier.speed, order.pace)
        total = pickup + rules.after_pickup + loaded + rules.before_dropoff
        finish = total + rules.after_dropoff
    valid = (
        (joins | (courier.queued == NONE))
        & (pickup <= min(courier.off, last_pickup(order)))
        & (metres <= rules.max_pickup_metres)
        & (courier.declined != index)
    )
    delay = max(total - order.earliest - order.tail, 0)
    return Offer(valid, joins, metres, drive, pickup, delay, finish, after)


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


@subkernel
def find_candidates(world: World, index: int, found: Array) -> int:
    """Fill `found` with the couriers of least delay, then least distance, and return how many there are.

    Where there is room for two, the last place goes to the nearest idle courier if it has no other.
    """
    clock, rules, orders, couriers = world.clock, world.rules, world.orders, world.couriers
    order = orders[index]
    for place in range(len(found)):
        found[place] = UNRANKED
    nearest_idle, nearest = NONE, math.inf if len(found) > 1 else -1.0
    latest, farthest, per_minute = float(NEVER), math.inf, 1.0 / clock.pace
    for row in range(clock.duty_count):
        candidate = world.on_duty[row]
        courier = couriers[candidate]
        # Most couriers can be seen to rank too low without a square root.
        east, north = courier.free_x - order.pickup_x, courier.free_y - order.pickup_y
        squared = east * east + north * north
        reach = (latest - max(courier.free_at, clock.minute)) * courier.speed * per_minute + 1.0
        may_rank = (courier.queued == NONE) & (squared <= min(reach * abs(reach), farthest))
        is_nearer = (courier.stage == IDLE) & (squared < nearest)
        if not (may_rank | is_nearer | (courier.open_restaurant == order.restaurant)):
            continue
        offer = make_offer(clock, rules, orders, index, courier)
        if offer.valid:
            if is_nearer:
                nearest_idle, nearest = candidate, squared
            worst = keep_least(found, (offer.delay << _DELAY_SHIFT) | distance_key(offer.metres, candidate))
            latest = float(order.earliest - rules.before_pickup + (worst >> _DELAY_SHIFT))
            if worst >> _DELAY_SHIFT == 0:
                farthest = float((worst >> INDEX_BITS) + 1) ** 2
    count = keys_to_indices(found)
    for place in range(count):
        nearest_idle = NONE if found[place] == nearest_idle else nearest_idle
    if nearest_idle != NONE:
        found[count - 1] = nearest_idle
    return count


@subkernel
def distance_key(metres: float, index: int) -> int:
    return (min(int(metres), _MOST_METRES) << INDEX_BITS) | index


@subkernel
def keep_least(keys: Array, key: int) -> int:
    """Add a key to the sorted `keys`, drop the largest, and return the largest that is left."""
    kept = key
    for place in range(len(keys)):
        kept, key = min(keys[place], key), max(keys[place], key)
        keys[place] = kept
    return kept


@subkernel
def keys_to_indices(keys: Array) -> int:
    count = 0
    for place in range(len(keys)):
        ranked = keys[place] != UNRANKED
        keys[place] = keys[place] & _INDEX_MASK if ranked else NONE
        count += ranked
    return count
