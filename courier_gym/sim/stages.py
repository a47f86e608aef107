"""A courier's round: fetch, collect, deliver, and then rest, fetch again or stand idle."""

from courier_gym.arrays import Array
from courier_gym.draws import factor
from courier_gym.jit import inlined, subkernel
from courier_gym.scenarios.day import CLOSING
from courier_gym.sim.ageing import age_jobs
from courier_gym.sim.plans import replan
from courier_gym.sim.score import book
from courier_gym.sim.state import (
    COLLECTED,
    COLLECTING,
    DELIVERED,
    DELIVERING,
    FETCH_NOISE,
    FETCHING,
    IDLE,
    MOVING,
    NONE,
    OFF,
    RESTING,
    Record,
    World,
)
from courier_gym.sim.travel import metres_between, travel_minutes


@subkernel
def progress(world: World, index: int) -> None:
    """Take a courier through every stage that has ended by now, and bring its plan up to date."""
    clock, courier = world.clock, world.couriers[index]
    if courier.true_change <= clock.minute:
        age_jobs(clock, world.orders, world.zones, courier)
    while True:
        if courier.true_end <= clock.minute:
            _end_stage(world, index, courier)
        if courier.true_end > clock.minute:
            courier.due = max(courier.due, clock.minute + 1)  # one who is overdue is expected at any moment
        replan(world, courier)
        if courier.true_end > clock.minute or courier.stage == OFF:
            return


@inlined
def _end_stage(world: World, index: int, courier: Record) -> None:
    clock, rules, orders = world.clock, world.rules, world.orders
    if MOVING <= courier.stage <= FETCHING:
        _record_leg(clock, world.legs, index, courier, clock.minute)
    if courier.job == NONE:
        _take_next(clock, rules, orders, courier)
    elif courier.stage == FETCHING:
        _stand(courier, COLLECTING, clock.minute, clock.minute)  # its plan sets the end
    elif courier.stage == COLLECTING:
        _collect(clock, rules, orders, world.zones, courier)
    else:
        _record_leg(clock, world.legs, index, courier, clock.minute - rules.before_dropoff)
        _hand_over(clock, rules, orders, courier)


@inlined
def drive_empty(clock: Record, courier: Record, stage: int, x: float, y: float, noise: float) -> None:
    metres = _set_out(courier, stage, clock.minute, x, y)
    courier.due = clock.minute + travel_minutes(metres, courier.speed, clock.pace)
    courier.true_end = clock.minute + travel_minutes(metres, courier.speed, clock.pace * noise)
    courier.empty_metres += metres
    clock.empty_metres += metres


@inlined
def true_floor(clock: Record, rules: Record, order: Record) -> int:
    """The drop-off, had the fastest courier been waiting at the restaurant. Known once it is collected."""
    direct = travel_minutes(order.metres, clock.top_speed, order.true_pace)
    floor: int = order.earliest + rules.after_pickup + direct + rules.before_dropoff
    return floor


@inlined
def _take_next(clock: Record, rules: Record, orders: Array, courier: Record) -> None:
    now, last = clock.minute, min(courier.off, CLOSING)
    if now > last and courier.queued == NONE:
        courier.stage = OFF
    elif now >= courier.break_due:
        _stand(courier, RESTING, now, now + rules.break_minutes)
        courier.break_due = courier.due + rules.break_after
    elif courier.queued != NONE:
        courier.job, courier.queued = courier.queued, NONE
        first = orders[courier.job]
        noise = factor(clock.key, FETCH_NOISE, courier.job, rules.travel_noise)
        drive_empty(clock, courier, FETCHING, first.pickup_x, first.pickup_y, noise)
        courier.zone, courier.destination = first.pickup_zone, first.restaurant
    else:
        _stand(courier, IDLE, now, min(last + 1, courier.break_due))
        courier.ask_at = now


@inlined
def _collect(clock: Record, rules: Record, orders: Array, zones: Array, courier: Record) -> None:
    stop = courier.job
    while stop != NONE:
        order = orders[stop]
        order.status, order.pickup, order.bundle = COLLECTED, clock.minute, courier.job
        zones[order.pickup_zone].orders -= 1
        stop = order.next
    courier.busy_minutes += rules.before_pickup + rules.after_pickup
    _drive_to_door(rules, orders, courier, clock.minute + rules.after_pickup)


@inlined
def _hand_over(clock: Record, rules: Record, orders: Array, courier: Record) -> None:
    order = orders[courier.job]
    order.status, order.dropoff = DELIVERED, clock.minute
    book(clock, order, clock.minute, true_floor(clock, rules, order))
    courier.job = order.next
    courier.deliveries += 1
    courier.busy_minutes += rules.before_dropoff + rules.after_dropoff
    if courier.job == NONE:
        _stand(courier, DELIVERING, clock.minute, clock.minute + rules.after_dropoff)
    else:
        _drive_to_door(rules, orders, courier, clock.minute + rules.after_dropoff)


@inlined
def _drive_to_door(rules: Record, orders: Array, courier: Record, departure: int) -> None:
    order = orders[courier.job]
    metres = _set_out(courier, DELIVERING, departure, order.x, order.y)
    courier.zone, courier.destination = order.zone, courier.job
    ready_to_hand = departure + rules.before_dropoff
    courier.due = ready_to_hand + travel_minutes(metres, courier.speed, order.pace)
    courier.true_end = ready_to_hand + travel_minutes(metres, courier.speed, order.true_pace)


@inlined
def _set_out(courier: Record, stage: int, departure: int, x: float, y: float) -> float:
    courier.stage, courier.since = stage, departure
    courier.from_x, courier.from_y, courier.x, courier.y = courier.x, courier.y, x, y
    return metres_between(courier.from_x, courier.from_y, x, y)


@inlined
def _stand(courier: Record, stage: int, start: int, end: int) -> None:
    courier.stage, courier.since = stage, start
    courier.from_x, courier.from_y = courier.x, courier.y
    courier.due = courier.true_end = end


@inlined
def _record_leg(clock: Record, legs: Array, index: int, courier: Record, arrival: int) -> None:
    courier.busy_minutes += arrival - courier.since
    if clock.leg_count < len(legs):
        leg = legs[clock.leg_count]
        leg.courier, leg.departed, leg.arrived = index, courier.since, arrival
        leg.stage, leg.destination = courier.stage, courier.destination
        clock.leg_count += 1
