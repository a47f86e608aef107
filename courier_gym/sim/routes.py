"""Routes: how long their stops take, what a courier's is expected to do, and where a new order fits best.

`time_stop` is the one rule of timing. Playing a route, planning it and quoting an insertion all call it.
Pickups that follow each other at one restaurant are one visit: they share a service, and wait for each other.
Without `stacking` a route is the same list under a constraint: an order joins the last visit, or starts the
one job that may be queued.
"""

from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Record
from courier_gym.jit import inlined, subkernel
from courier_gym.scenarios.day import CLOSING
from courier_gym.scenarios.distances import travel_minutes, trip_metres
from courier_gym.sim.cost import expect
from courier_gym.sim.state import COLLECTING, DELIVERING, MOVING, NEVER, NONE, OFF, SHELF_MINUTES, Known

CHEAPEST = -1  # in place of a position in a route
# Records hold shorter integers, and a tuple must have the same types wherever it is made.
_wide: Any = np.int64


class Service(NamedTuple):
    """The halves of the service times, as plain numbers: a loop over couriers keeps them at hand."""

    before_pickup: int
    after_pickup: int
    before_dropoff: int
    after_dropoff: int


class Progress(NamedTuple):
    """A courier at a stop of its route."""

    x: float
    y: float
    place: int
    restaurant: int  # of the visit that it is on, or NONE
    time: int  # of the hand-over
    leave: int  # after the service, and any break
    load: int  # orders on board then
    break_due: int


class Request(NamedTuple):
    """What all offers of one order share, likewise as plain numbers."""

    order: int
    restaurant: tuple[float, float, int]  # x, y and place
    door: tuple[float, float, int]
    earliest: int  # pickup
    latest: int
    floor: int  # the earliest drop-off
    door_pace: float
    now: int
    pace: float
    most_metres: float
    work_weight: int  # of a courier's minute in a price: 1 with stacking, and 0 without
    service: Service


class Offer(NamedTuple):
    """What it would mean for a courier to take an order."""

    price: int  # the delay and, with stacking, the minutes of work that it adds; NEVER if it cannot be taken
    delay: int  # avoidable minutes added, to this order and to the rest of the route
    metres: float  # to the restaurant, from the stop before
    finish: int  # when the courier would be free
    drive: int  # those metres in minutes
    pickup: int
    pickup_after: int  # how many of the route's stops would come before the pickup
    dropoff_after: int  # and before the drop-off
    decide_by: int  # when the courier passes that place or, at the route's end, has to set out


NO_OFFER = Offer(NEVER, 0, 0.0, 0, 0, 0, 0, 0, 0)


@inlined
def service_of(rules: Record) -> Service:
    return Service(rules.before_pickup, rules.after_pickup, rules.before_dropoff, rules.after_dropoff)


@inlined
def spot(record: Record) -> tuple[float, float, int]:
    """Where a stop, a courier or a hub is, as `trip_metres` takes it."""
    return record.x, record.y, record.place


@inlined
def last_pickup(order: Record) -> int:
    last: int = min(order.ready + SHELF_MINUTES, CLOSING)
    return last


@inlined
def time_stop(service: Service, arrival: int, is_pickup: bool, earliest: int) -> tuple[int, int]:
    """The minutes of the hand-over and of leaving. A pickup waits until `earliest`."""
    if is_pickup:
        time = max(arrival + service.before_pickup, earliest)
        return time, time + service.after_pickup
    time = arrival + service.before_dropoff
    return time, time + service.after_dropoff


@inlined
def leg_to(known: Known, courier: Record, at: Progress, stop: Record, pace: float) -> tuple[float, int]:
    """The metres and minutes to a stop. `pace` is that of a leg to a restaurant."""
    metres = trip_metres(known.distances, courier.vehicle, spot(at), spot(stop))
    return metres, travel_minutes(metres, courier.speed, stop.pace if stop.restaurant == NONE else pace)


@inlined
def _progress_at(
    where: Record, restaurant: int, time: int, leave: int, load: int, break_due: int
) -> Progress:
    return Progress(where.x, where.y, _wide(where.place), restaurant, time, leave, load, break_due)


@inlined
def _is_same_visit(at: Progress, stop: Record) -> bool:
    return bool(stop.restaurant != NONE and stop.restaurant == at.restaurant)


@inlined
def _follow(known: Known, at: Progress, index: int, drive: int) -> Progress:
    """On to the stop `index`, which is `drive` minutes away."""
    stop, service = known.stops[index], service_of(known.rules)
    is_pickup = stop.restaurant != NONE
    arrival = at.time - service.before_pickup if _is_same_visit(at, stop) else at.leave + drive
    earliest = max(known.orders[index // 2].earliest, known.clock.minute) if is_pickup else 0
    time, leave = time_stop(service, arrival, is_pickup, earliest)
    load = at.load + (1 if is_pickup else -1)
    leave, break_due = _after_break(known.rules, leave, at.break_due, load == 0)
    return _progress_at(stop, stop.restaurant, time, leave, load, break_due)


@inlined
def _after_break(rules: Record, leave: int, break_due: int, is_empty: bool) -> tuple[int, int]:
    """When the courier can go on, and when its next break is due."""
    if is_empty and leave >= break_due:
        return leave + rules.break_minutes, leave + rules.break_minutes + rules.break_after
    return leave, break_due


@inlined
def route_start(known: Known, courier: Record) -> Progress:
    """The end of the leg under way, from where the route goes on."""
    time = known.clock.minute if courier.stage < MOVING else courier.due
    if courier.committed and courier.stage == COLLECTING:
        time = courier.since
    elif courier.committed and courier.stage == DELIVERING:
        time -= known.rules.before_dropoff
    is_empty = courier.load == 0 and not courier.committed
    leave, break_due = _after_break(known.rules, time, courier.break_due, is_empty)
    return _progress_at(courier, NONE, time, leave, courier.load, break_due)


@subkernel
def plan(known: Known, courier: Record, pace: float) -> None:
    """Time the route from what is known now, book its drop-offs, and count the courier where it will end."""
    clock, zones, stops = known.clock, known.zones, known.stops
    _count(clock, zones[courier.free_zone], courier, -1)
    if courier.stage == COLLECTING:
        courier.due = clock.minute  # should its orders have been cancelled
    at, index, zone = route_start(known, courier), courier.route, courier.zone
    count, queued, last_visit, empty_metres = 0, 0, NONE, 0.0
    while index != NONE:
        stop = stops[index]
        metres, stop.drive = leg_to(known, courier, at, stop, pace)
        if at.load == 0 and (count > 0 or not courier.committed):
            queued, empty_metres = queued + 1, empty_metres + metres
        at = _follow(known, at, index, stop.drive)
        stop.time, stop.leave, stop.load, stop.break_due = at.time, at.leave, at.load, at.break_due
        if stop.restaurant == NONE:
            expect(clock, known.orders[index // 2], at.time)
        else:
            last_visit = index if at.load < courier.capacity else NONE
        index, zone, count = stop.next, stop.zone, count + 1
    if courier.stage == COLLECTING and courier.committed:
        courier.due = stops[visit_end(known, courier.route)].time

    courier.free_at, courier.last_dropoff, courier.plan_pace = at.leave, at.time, pace
    courier.free_x, courier.free_y, courier.free_place, courier.free_zone = at.x, at.y, at.place, zone
    courier.stop_count, courier.planned_metres = count, empty_metres
    courier.spare = 1 if courier.stage <= MOVING and count == 0 else 0
    if known.rules.stacking:  # as many orders as two full bundles hold
        courier.has_room, courier.open_stop = (count + courier.load) // 2 < 2 * courier.capacity, NONE
    else:
        courier.has_room, courier.open_stop = queued == 0, last_visit
    _count(clock, zones[zone], courier, 0 if courier.stage == OFF else 1)


@inlined
def _count(clock: Record, zone: Record, courier: Record, sign: int) -> None:
    zone.couriers += sign
    zone.spare += sign * courier.spare
    clock.spare += sign * courier.spare
    clock.empty_metres += sign * courier.planned_metres


@inlined
def visit_end(known: Known, index: int) -> int:
    """The last pickup of the visit that begins with the pickup `index`."""
    stops = known.stops
    while stops[stops[index].next].restaurant == stops[index].restaurant:
        index = stops[index].next
    return index


@inlined
def request_of(known: Known, index: int) -> Request:
    order, pickup, door = known.orders[index], known.stops[2 * index], known.stops[2 * index + 1]
    return Request(
        index,
        (pickup.x, pickup.y, _wide(pickup.place)),
        (door.x, door.y, _wide(door.place)),
        _wide(order.earliest),
        last_pickup(order),
        order.earliest + order.trip,
        door.pace,
        known.clock.minute,
        known.clock.pace,
        known.rules.max_pickup_metres,
        known.rules.stacking,
        service_of(known.rules),
    )


@inlined
def own_trip(request: Request, metres: float, loaded: float, speed: float, free_at: int, off: int) -> Offer:
    """The order after the end of a route: `metres` to its restaurant, and `loaded` from there to its door.

    It has no branch and reads no array, so that the processor can work it out for several couriers at once.
    """
    drive, service = travel_minutes(metres, speed, request.pace), request.service
    pickup, leave = time_stop(service, max(free_at, request.now) + drive, True, request.earliest)
    dropoff, finish = time_stop(service, leave + travel_minutes(loaded, speed, request.door_pace), False, 0)
    delay, set_out = dropoff - request.floor, pickup - service.before_pickup - drive
    price = delay + request.work_weight * (finish - set_out)
    price = price if _is_allowed(request, metres, pickup, off) else NEVER
    return Offer(price, delay, metres, finish, drive, pickup, 0, 0, set_out)


@inlined
def _is_allowed(request: Request, metres: float, pickup: int, off: int) -> bool:
    return (pickup <= min(off, request.latest)) & (metres <= request.most_metres)


@inlined
def _may_join(known: Known, request: Request, courier: Record) -> bool:
    """Whether the order is from the restaurant of a bundle that has room. It then joins, or is refused."""
    stops, last = known.stops, courier.open_stop
    return bool(last != NONE and stops[last].restaurant == stops[2 * request.order].restaurant)


@inlined
def quote(known: Known, request: Request, courier: Record, bound: int, wanted: tuple[int, int]) -> Offer:
    """The cheapest place for an order: of least price, then least metres, then earliest finish.

    An insertion of a price above `bound` may be missed. `wanted` is the `pickup_after` and `dropoff_after`
    of the one place to quote, or CHEAPEST for both.
    """
    count, best = _wide(courier.stop_count), NO_OFFER
    if courier.declined == request.order:
        return best
    joins = _may_join(known, request, courier)
    if courier.has_room and not joins and (wanted[0] == CHEAPEST or wanted == (count, count)):
        end = courier.free_x, courier.free_y, courier.free_place
        metres = trip_metres(known.distances, courier.vehicle, end, request.restaurant)
        loaded = trip_metres(known.distances, courier.vehicle, request.restaurant, request.door)
        own = own_trip(request, metres, loaded, courier.speed, courier.free_at, courier.off)
        best = Offer(
            own.price, own.delay, metres, own.finish, own.drive, own.pickup, count, count, own.decide_by
        )
    if joins or (known.rules.stacking and courier.has_room and count > 0):
        return cheapest_insertion(known, request, courier, best, min(bound, best.price), wanted)
    return best


@subkernel
def cheapest_insertion(
    known: Known, request: Request, courier: Record, best: Offer, bound: int, wanted: tuple[int, int]
) -> Offer:
    """`best`, unless a pickup before one of the route's stops is cheaper."""
    stops, stacking, own_stop = known.stops, known.rules.stacking, known.stops[2 * request.order]
    at, previous, following = route_start(known, courier), NONE, courier.route
    bound = bound if stacking else NEVER
    visit_last = NEVER  # the last minute for collecting all the orders of the visit at `at`
    least_work = max(_least_work(request), request.work_weight * (request.earliest - courier.free_at))
    for passed in range(_wide(courier.stop_count)):
        stop = stops[following]
        if not stacking:
            is_open = previous == courier.open_stop
        elif wanted[0] == CHEAPEST:  # just before a visit to its restaurant is the same as just after
            is_open = stop.restaurant != own_stop.restaurant
        else:
            is_open = wanted[0] == passed
        is_open &= (passed > 0 or not courier.committed) and not _is_same_visit(at, stop)
        # Were the restaurant right here, the next drop-off would still wait for the kitchen, and with it
        # all the others if no pickup is left to take up the delay.
        soonest = max(request.earliest, at.time)
        held = max(soonest + request.service.after_pickup + request.service.before_dropoff - stop.time, 0)
        is_all_doors = courier.stop_count - passed == at.load
        least = held * at.load + max(held, least_work) if is_all_doors else least_work
        if is_open and at.load < courier.capacity and soonest - request.earliest + least <= bound:
            metres, drive = leg_to(known, courier, at, own_stop, request.pace)
            loaded = _follow(known, at, 2 * request.order, drive)
            puts_off_break = at.load > 0 and loaded.time >= at.break_due and not _is_same_visit(at, own_stop)
            pickup = loaded.time
            if stop.restaurant == own_stop.restaurant:
                pickup = max(pickup, stops[visit_end(known, following)].time)
            spoils_visit = stacking and _is_same_visit(at, own_stop) and pickup > max(visit_last, at.time)
            if _is_allowed(request, metres, pickup, courier.off) and not (puts_off_break or spoils_visit):
                price, delay, finish, carried = _best_dropoff(
                    known, request, courier, loaded, following, bound, wanted[1] - passed
                )
                if (price, int(metres), finish) < (best.price, int(best.metres), best.finish):
                    closes = at.time if at.load else at.leave
                    best = Offer(
                        price, delay, metres, finish, drive, loaded.time, passed, passed + carried, closes
                    )
                    bound = min(bound, price)
        if stop.restaurant == own_stop.restaurant:
            last = last_pickup(known.orders[following // 2])
            visit_last = min(visit_last, last) if _is_same_visit(at, stop) else last
        at = _progress_at(stop, stop.restaurant, stop.time, stop.leave, stop.load, stop.break_due)
        previous, following = following, stop.next
    return best


@subkernel
def _best_dropoff(
    known: Known, request: Request, courier: Record, at: Progress, following: int, bound: int, wanted: int
) -> tuple[int, int, int, int]:
    """From the new pickup `at`: the least price, its delay and finish, and the stops that it rides through.

    `wanted`, unless it is negative, is that number of stops. Of equal places in a bundle, the first wins.
    """
    stops, stacking = known.stops, known.rules.stacking
    door, waited = 2 * request.order + 1, at.time - request.earliest
    best, carried, added, least_work = (NEVER, 0, NEVER, 0), 0, 0, _least_work(request)
    least = _price_of_pickup(known, request, courier, at, following, bound) if stacking else -NEVER
    while max(least, added + waited + least_work) <= bound:
        is_open = following == NONE or not _is_same_visit(at, stops[following])
        if is_open and (wanted < 0 or wanted == carried):
            after = _follow(known, at, door, leg_to(known, courier, at, stops[door], request.pace)[1])
            total, rest = added + max(after.time - request.floor, waited if stacking else -NEVER), following
            while rest != NONE and total + least_work <= bound:
                after, change = _shifted(known, courier, after, rest, rest == following)
                total, rest = total + change, stops[rest].next
            finish = courier.free_at + after.time - courier.last_dropoff
            price = max(total + max(request.work_weight * (finish - courier.free_at), least_work), least)
            if price <= bound and (price < best[0] or (stacking and price == best[0] and finish < best[2])):
                best, bound = (price, total, finish, carried), min(bound, price) if stacking else bound
        if following == NONE or _rests_before(known, at, following):
            break
        at, change = _shifted(known, courier, at, following, carried == 0)
        added, following, carried = added + change, stops[following].next, carried + 1
    return max(best[0], 0), max(best[1], 0), best[2], best[3]


@inlined
def _price_of_pickup(
    known: Known, request: Request, courier: Record, at: Progress, following: int, bound: int
) -> int:
    """The price of fetching the order and never dropping it off. No drop-off counts as cheaper than that."""
    delay, rest, least_work = at.time - request.earliest, following, _least_work(request)
    while rest != NONE and delay + least_work <= bound:
        stop = known.stops[rest]
        drive = leg_to(known, courier, at, stop, request.pace)[1] if rest == following else stop.drive
        at = _follow(known, at, rest, drive)
        delay, rest = delay + max(at.time - stop.time, 0) * (stop.restaurant == NONE), stop.next
    return int(delay + max(at.time - courier.last_dropoff, least_work))


@inlined
def _least_work(request: Request) -> int:
    """An order takes at least the service at its door, even where that fills a wait."""
    return request.work_weight * (request.service.before_dropoff + request.service.after_dropoff)


@inlined
def _rests_before(known: Known, at: Progress, index: int) -> bool:
    """Whether the plan has a break before the stop `index`. No order rides through one."""
    stop = known.stops[index]
    return bool(stop.restaurant != NONE and stop.break_due != at.break_due)


@inlined
def _shifted(
    known: Known, courier: Record, at: Progress, index: int, is_new_leg: bool
) -> tuple[Progress, int]:
    """A planned stop after an insertion, and the minutes that it adds: over NEVER where it breaks a rule.

    Each leg to a door has its own pace, so a detour can seem to save time. With stacking, that counts 0.
    """
    stop = known.stops[index]
    drive = leg_to(known, courier, at, stop, known.clock.pace)[1] if is_new_leg else stop.drive
    after = _follow(known, at, index, drive)
    if stop.restaurant == NONE:
        return after, max(after.time - stop.time, 0 if known.rules.stacking else -NEVER)
    last = max(min(courier.off, last_pickup(known.orders[index // 2])), stop.time)
    return after, NEVER + 1 if after.time > last or after.load > courier.capacity else 0


@subkernel
def insert(known: Known, courier: Record, order: int, offer: Offer) -> None:
    """Link an order's two stops into a route."""
    _link(known, courier, 2 * order + 1, offer.dropoff_after)
    _link(known, courier, 2 * order, offer.pickup_after)


@inlined
def _link(known: Known, courier: Record, index: int, after: int) -> None:
    stops, previous, following = known.stops, NONE, courier.route
    for _ in range(after):
        previous, following = following, stops[following].next
    stops[index].next = following
    set_next(known, courier, previous, index)


@inlined
def set_next(known: Known, courier: Record, previous: int, index: int) -> None:
    """Let the stop `index` follow the stop `previous` or, if that is NONE, begin the route."""
    if previous == NONE:
        courier.route = index
    else:
        known.stops[previous].next = index
