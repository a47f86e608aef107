"""What changes a day: the passing of a minute, and the two things that a dispatcher can do.

This is the only code that reads what is hidden. It copies into what is known whatever has come to light.
"""

import math

from courier_gym.arrays import Array, Record
from courier_gym.draws import factor, uniform
from courier_gym.jit import inlined, prefetch, subkernel
from courier_gym.scenarios.day import CLOSING, HOURS, QUARTERS
from courier_gym.scenarios.distances import locate, travel_minutes, trip_metres
from courier_gym.sim.candidates import KEYS, add_column, find_candidates, post
from courier_gym.sim.cost import book, book_loss, expect
from courier_gym.sim.routes import (
    CHEAPEST,
    insert,
    plan,
    quote,
    request_of,
    service_of,
    set_next,
    spot,
    time_stop,
    visit_end,
)
from courier_gym.sim.state import (
    ASSIGNED,
    CANCELLED,
    COLLECTED,
    COLLECTING,
    DECLINE,
    DELIVERED,
    DELIVERING,
    FETCH_NOISE,
    FETCHING,
    IDLE,
    LOST,
    MOVE_NOISE,
    MOVING,
    NEVER,
    NONE,
    OFF,
    RESTING,
    ROW_BITS,
    WAITING,
    Known,
    World,
)


@inlined
def is_over(clock: Record) -> bool:
    over: bool = clock["minute"] > CLOSING and clock["on_duty"] == 0
    return over


@subkernel
def tick(world: World) -> None:
    """What happens in a minute, before anyone decides anything."""
    known, hidden, index = world.known, world.hidden, world.indexes
    clock = known.clock
    clock.minute += 1
    _prefetch_order(world, clock.placed)
    if clock.minute % 15 == 0:
        update_conditions(world)
    while clock.placed < hidden.day.orders and hidden.orders[clock.placed].placed <= clock.minute:
        place_order(known, hidden.orders[clock.placed], clock.placed, clock.pace)
        index.waiting[index.header.listed] = clock.placed
        index.header.listed += 1
        clock.placed += 1
    while clock.started < clock.shifts and known.couriers[clock.started].on <= clock.minute:
        start_shift(world, clock.started)
        clock.started += 1
    if index.header.listed:
        age_waiting_orders(world)
    if clock.on_duty:
        _advance_couriers(world)


@inlined
def _prefetch_order(world: World, number: int) -> None:
    """Between two steps of one sub-env, the others have pushed its records out of the processor's cache."""
    if 0 <= number < world.hidden.day.orders:
        prefetch(world.known.stops[2 * number])
        prefetch(world.known.stops[2 * number + 1])
        prefetch(world.known.orders[number])
        prefetch(world.hidden.orders[number])


@subkernel
def update_conditions(world: World) -> None:
    clock, rules, zones, hidden = world.known.clock, world.known.rules, world.known.zones, world.hidden
    hour, quarter = min(clock.minute // 60, HOURS - 1), clock.minute // 15
    clock.rain = clock.rain_so_far[hour] = hidden.day.rain[hour]
    clock.pace = rules.slowdown[clock.minute // 60 % HOURS] * (1.0 + rules.rain_slowdown * clock.rain)
    clock.trend = rules.trend[min(quarter, QUARTERS - 1)]
    clock.forecast = 0.0
    for row in range(len(zones)):
        zones[row].forecast = hidden.forecasts[quarter, row] if quarter < QUARTERS else 0.0
        clock.forecast += zones[row].forecast


# Orders


@subkernel
def place_order(known: Known, given: Record, number: int, pace: float) -> None:
    rules, order, restaurant = known.rules, known.orders[number], known.restaurants[given.restaurant]
    pickup, door = known.stops[2 * number], known.stops[2 * number + 1]
    pickup.x, pickup.y, pickup.place, pickup.zone = (
        restaurant.x,
        restaurant.y,
        restaurant.place,
        restaurant.zone,
    )
    door.x, door.y, door.place = given.x, given.y, locate(known.distances, given.x, given.y)
    door.zone, door.pace = _nearest_zone(known.zones, given.x, given.y), pace
    pickup.restaurant, door.restaurant = given.restaurant, NONE

    order.status, order.placed, order.promise = WAITING, given.placed, given.promise
    order.quoted, order.segment, order.weight = given.quoted, given.segment, given.weight
    set_ready(rules, order, given.quoted)
    order.minutes = order.broken = order.earlier = 0
    order.courier = order.bundle = order.assigned = order.pickup = order.dropoff = NONE
    order.metres, order.speed = trip_metres(known.distances, 0, spot(pickup), spot(door)), 0.0
    for vehicle in range(rules.vehicle_count):
        metres, speed = (
            trip_metres(known.distances, vehicle, spot(pickup), spot(door)),
            known.clock.top_speeds[vehicle],
        )
        if speed > 0 and (order.speed == 0 or metres * order.speed < order.metres * speed):
            order.metres, order.speed = metres, speed
    order.trip = _direct_trip(rules, order, pace)
    known.zones[pickup.zone].orders += 1
    known.zones[pickup.zone].orders_today += 1
    known.counts[given.placed // 15, pickup.zone] += 1


@inlined
def set_ready(rules: Record, order: Record, ready: int) -> None:
    order.ready, order.earliest = ready, max(ready, order.placed + rules.before_pickup)


@inlined
def _direct_trip(rules: Record, order: Record, pace: float) -> int:
    arrival = rules.after_pickup + travel_minutes(order.metres, max(order.speed, 1.0), pace)
    return time_stop(service_of(rules), arrival, False, 0)[0]


@inlined
def _nearest_zone(zones: Array, x: float, y: float) -> int:
    nearest, least = 0, math.inf
    for row in range(len(zones)):
        east, north = zones[row].x - x, zones[row].y - y
        squared = east * east + north * north
        nearest = row if squared < least else nearest
        least = min(least, squared)
    return nearest


@subkernel
def _age(world: World, number: int) -> bool:
    """An uncollected order may be ready early or late, or be given up. Returns whether it is still wanted."""
    known, order, truth = world.known, world.known.orders[number], world.hidden.orders[number]
    now = known.clock.minute
    if min(order.ready, truth.ready) <= now:
        set_ready(known.rules, order, min(truth.ready, now + 1))
    if now <= truth.limit:
        return True
    order.status = CANCELLED if truth.cancels else LOST
    known.zones[known.stops[2 * number].zone].orders -= 1
    book_loss(known.clock, order)
    return False


@subkernel
def age_waiting_orders(world: World) -> None:
    """Those that have a courier age with its route."""
    known, index, kept = world.known, world.indexes, 0
    soonest = known.clock.minute + known.rules.before_pickup
    for number in index.waiting[: index.header.listed]:
        order = known.orders[number]
        if order.status == WAITING and _age(world, number):
            expect(known.clock, order, max(order.earliest, soonest) + order.trip)
            index.waiting[kept] = number
            kept += 1
    index.header.listed = known.clock.waiting = kept


@subkernel
def _age_route(world: World, courier: Record) -> None:
    """Age its uncollected orders, and drop the stops of those that are gone."""
    known, previous, number = world.known, NONE, courier.route
    while number != NONE:
        stop = known.stops[number]
        if (
            _age(world, number // 2)
            if stop.restaurant != NONE
            else known.orders[number // 2].status <= COLLECTED
        ):
            previous = number
        else:
            if previous == NONE and courier.committed:  # the leg is in vain, unless the visit has more orders
                courier.committed = known.stops[stop.next].restaurant == stop.restaurant
            set_next(known, courier, previous, stop.next)
        number = stop.next


# Couriers


@subkernel
def start_shift(world: World, number: int) -> None:
    known, index = world.known, world.indexes
    courier = known.couriers[number]
    courier.place = locate(known.distances, courier.x, courier.y)
    courier.zone = courier.free_zone = _nearest_zone(known.zones, courier.x, courier.y)
    known.zones[courier.zone].couriers += 1
    courier.row = known.clock.on_duty
    index.on_duty[courier.row] = number
    known.clock.on_duty += 1
    add_column(index, courier)


@subkernel
def _advance_couriers(world: World) -> None:
    known, hidden, index = world.known, world.hidden, world.indexes
    clock, due, count = known.clock, index.scratch[KEYS], 0
    for number in index.on_duty[: clock.on_duty]:  # listed first, since a branch for each courier costs more
        due[count] = number
        count += hidden.couriers[number].wake <= clock.minute
    for number in due[:count]:
        prefetch(known.couriers[number])
    for number in due[:count]:
        _prefetch_order(world, known.couriers[number].route // 2)
    someone_left = False
    for number in due[:count]:
        _progress(world, number)
        someone_left |= known.couriers[number].stage == OFF
    for row in range(clock.on_duty - 1 if someone_left else -1, -1, -1):
        if known.couriers[index.on_duty[row]].stage == OFF:  # the last on duty takes its row
            clock.on_duty -= 1
            if row < clock.on_duty:
                number = index.on_duty[row] = index.on_duty[clock.on_duty]
                known.couriers[number].row = row
                post(known, index, number)


@subkernel
def _progress(world: World, number: int) -> None:
    """Take a courier through every stage that has ended by now, and bring its plan up to date."""
    known, truth = world.known, world.hidden.couriers[number]
    courier, now = known.couriers[number], known.clock.minute
    if truth.change <= now:
        _age_route(world, courier)
        watch_route(world, number)
        truth.end = NEVER if courier.stage == COLLECTING else truth.end  # its new plan sets the pickup
    while True:
        if truth.end <= now:
            _end_stage(world, number)
        if truth.end > now:
            courier.due = max(courier.due, now + 1)  # one who is overdue is expected at any moment
        replan(world, number, known.clock.pace)
        if truth.end > now or courier.stage == OFF:
            return


@subkernel
def replan(world: World, number: int, pace: float) -> None:
    """Plan a courier's route, post it on the board, and note when something will next happen to it."""
    known, hidden = world.known, world.hidden
    courier, truth = known.couriers[number], hidden.couriers[number]
    plan(known, courier, pace)
    post(known, world.indexes, number)
    truth.end = courier.due if courier.stage == COLLECTING else truth.end
    truth.wake = min(courier.due, truth.end, truth.change)


@subkernel
def watch_route(world: World, number: int) -> None:
    """Note when one of a courier's uncollected orders will next be ready early, be late, or be lost."""
    known, change, stop = world.known, NEVER, world.known.couriers[number].route
    while stop != NONE:
        if known.stops[stop].restaurant != NONE:
            ready, truth = known.orders[stop // 2].ready, world.hidden.orders[stop // 2]
            change = min(change, truth.limit + 1, NEVER if ready == truth.ready else min(ready, truth.ready))
        stop = known.stops[stop].next
    world.hidden.couriers[number].change = change


@subkernel
def _end_stage(world: World, number: int) -> None:
    known, truth = world.known, world.hidden.couriers[number]
    courier, now, rules = known.couriers[number], known.clock.minute, known.rules
    if courier.stage == MOVING or courier.stage == FETCHING:
        _record_leg(known, number, now)
    departure = now
    if not courier.committed:
        if courier.load == 0 and not _is_free_to_go(rules, courier, truth, now):
            return
    elif courier.stage == FETCHING:
        _stand(courier, truth, COLLECTING, now, now)  # its plan sets the end
        return
    elif courier.stage == COLLECTING:
        _collect(known, courier)
        watch_route(world, number)
        departure += rules.after_pickup
    else:
        _record_leg(known, number, now - rules.before_dropoff)
        _hand_over(world, courier)
        departure += rules.after_dropoff
        if courier.load == 0:
            courier.committed = False
            _stand(courier, truth, DELIVERING, now, departure)
            return
    _head_for_next_stop(world, number, departure)


@subkernel
def _is_free_to_go(rules: Record, courier: Record, truth: Record, now: int) -> bool:
    """Whether an empty courier sets out. If not, it goes off duty, rests or stands idle."""
    last = min(courier.off, CLOSING)
    if now > last and courier.route == NONE:
        courier.stage = OFF
    elif now >= courier.break_due:
        _stand(courier, truth, RESTING, now, now + rules.break_minutes)
        courier.break_due = courier.due + rules.break_after
    elif courier.route == NONE:
        _stand(courier, truth, IDLE, now, min(last + 1, courier.break_due))
    else:
        return True
    return False


@subkernel
def _collect(known: Known, courier: Record) -> None:
    bundle, after = _lead_order(known, courier.route), known.stops[visit_end(known, courier.route)].next
    while courier.route != after:
        order, stop = known.orders[courier.route // 2], known.stops[courier.route]
        order.status, order.pickup, order.bundle = COLLECTED, known.clock.minute, bundle
        known.zones[stop.zone].orders -= 1
        courier.route, courier.load = stop.next, courier.load + 1
    courier.busy_minutes += known.rules.before_pickup + known.rules.after_pickup


@inlined
def _lead_order(known: Known, first: int) -> int:
    """The order that stands for a visit: the one of it that is delivered straight after, or its first."""
    after = known.stops[visit_end(known, first)].next
    is_own = known.stops[after].restaurant == NONE and known.orders[after // 2].status == ASSIGNED
    return int(after if is_own else first) // 2


@subkernel
def _hand_over(world: World, courier: Record) -> None:
    known, number = world.known, courier.route // 2
    order, door, now = known.orders[number], known.stops[courier.route], known.clock.minute
    order.status, order.dropoff = DELIVERED, now
    order.trip = _direct_trip(known.rules, order, door.pace * world.hidden.orders[number].noise)
    book(known.clock, order, now, order.earliest + order.trip)
    courier.route, courier.load = door.next, courier.load - 1
    courier.deliveries += 1
    courier.busy_minutes += known.rules.before_dropoff + known.rules.after_dropoff


@subkernel
def _head_for_next_stop(world: World, number: int, departure: int) -> None:
    known, courier = world.known, world.known.couriers[number]
    stop, order = known.stops[courier.route], courier.route // 2
    if stop.restaurant == NONE:
        stage, destination, pace, noise = DELIVERING, order, stop.pace, world.hidden.orders[order].noise
    else:
        stage, destination, pace = FETCHING, stop.restaurant, known.clock.pace
        noise = factor(
            world.hidden.day.key, FETCH_NOISE, _lead_order(known, courier.route), known.rules.travel_noise
        )
    courier.stage, courier.since, courier.committed = stage, departure, True
    courier.zone, courier.destination = stop.zone, destination
    _drive(known, courier, spot(stop), pace)
    world.hidden.couriers[number].end = leg_end(known.rules, courier, noise)


@inlined
def _drive(known: Known, courier: Record, goal: tuple[float, float, int], pace: float) -> None:
    metres = trip_metres(known.distances, courier.vehicle, spot(courier), goal)
    courier.from_x, courier.from_y, courier.leg_metres, courier.leg_pace = courier.x, courier.y, metres, pace
    courier.x, courier.y, courier.place = goal
    courier.due = leg_end(known.rules, courier, 1.0)
    if courier.load == 0:
        courier.empty_metres += metres
        known.clock.empty_metres += metres


@inlined
def leg_end(rules: Record, courier: Record, noise: float) -> int:
    """When the leg under way ends: on arrival at a restaurant or hub, and with the hand-over at a door."""
    arrival: int = courier.since + travel_minutes(courier.leg_metres, courier.speed, courier.leg_pace * noise)
    return time_stop(service_of(rules), arrival, False, 0)[0] if courier.stage == DELIVERING else arrival


@inlined
def _stand(courier: Record, truth: Record, stage: int, start: int, end: int) -> None:
    courier.stage, courier.since = stage, start
    courier.from_x, courier.from_y, courier.leg_metres = courier.x, courier.y, 0.0
    courier.due = truth.end = end


@inlined
def _record_leg(known: Known, number: int, arrival: int) -> None:
    clock, courier = known.clock, known.couriers[number]
    courier.busy_minutes += max(arrival - max(courier.since, clock.began), 0)
    if clock.legs < len(known.legs):
        leg = known.legs[clock.legs]
        leg.courier, leg.departed, leg.arrived = number, courier.since, arrival
        leg.stage, leg.destination = courier.stage, courier.destination
        clock.legs += 1


# Decisions. One that is not valid is counted, and changes nothing else.


@subkernel
def assign(world: World, number: int, order_number: int, wanted: tuple[int, int]) -> None:
    """Offer an order to a courier, at the `wanted` place of `routes.quote`."""
    known, clock, rules = world.known, world.known.clock, world.known.rules
    is_known = 0 <= order_number < clock.placed and 0 <= number < clock.started
    if not is_known or known.couriers[number].stage == OFF or known.orders[order_number].status != WAITING:
        clock.invalid += 1
        return
    order, courier = known.orders[order_number], known.couriers[number]
    offer = quote(known, request_of(known, order_number), courier, NEVER, wanted)
    if offer.price == NEVER:
        clock.invalid += 1
        return
    chance = rules.decline_share + rules.decline_per_metre * offer.metres
    if uniform(world.hidden.day.key, DECLINE, (order_number << ROW_BITS) | number) < chance:
        courier.declined = order_number
        clock.declines += 1
        post(known, world.indexes, number)
        return
    order.status, order.courier, order.assigned = ASSIGNED, number, clock.minute
    clock.waiting -= 1
    insert(known, courier, order_number, offer)
    watch_route(world, number)
    if courier.stage == IDLE:
        world.hidden.couriers[number].end = clock.minute
    _progress(world, number)


@subkernel
def assign_earliest_pickup(world: World, scratch: Array) -> None:
    """Offer each waiting order, oldest first, to its best candidate until one accepts."""
    known, index, best = world.known, world.indexes, scratch[:1]
    for number in index.waiting[: index.header.listed]:
        while known.orders[number].status == WAITING and find_candidates(known, index, number, best):
            assign(world, best[0], number, (CHEAPEST, CHEAPEST))


@inlined
def way_to_hub(known: Known, courier: Record, zone: Record) -> tuple[float, int]:
    """Metres and minutes: 0 minutes where the courier is busy, is there, or would come after its shift."""
    metres = trip_metres(known.distances, courier.vehicle, spot(courier), spot(zone))
    minutes = travel_minutes(metres, courier.speed, known.clock.pace)
    return metres, minutes if courier.stage == IDLE and known.clock.minute + minutes <= courier.off else 0


@subkernel
def move(world: World, number: int, zone_number: int) -> None:
    """Send an idle courier to a hub."""
    known, clock = world.known, world.known.clock
    is_known = 0 <= number < clock.started and 0 <= zone_number < len(known.zones)
    if not is_known or way_to_hub(known, known.couriers[number], known.zones[zone_number])[1] == 0:
        clock.invalid += 1
        return
    courier, zone = known.couriers[number], known.zones[zone_number]
    courier.stage, courier.since, courier.zone, courier.destination = (
        MOVING,
        clock.minute,
        zone_number,
        zone.hub,
    )
    _drive(known, courier, spot(zone), clock.pace)
    noise = factor(
        world.hidden.day.key, MOVE_NOISE, (clock.minute << ROW_BITS) | number, known.rules.travel_noise
    )
    world.hidden.couriers[number].end = leg_end(known.rules, courier, noise)
    _progress(world, number)
