"""The two things that a dispatcher can do, and the earliest-pickup rule."""

from courier_gym.arrays import Array
from courier_gym.draws import factor, uniform
from courier_gym.jit import inlined
from courier_gym.sim.offers import find_candidates, make_offer
from courier_gym.sim.ranking import ROW_BITS
from courier_gym.sim.stages import drive_empty, progress
from courier_gym.sim.state import (
    ASSIGNED,
    DECLINE,
    DECLINED,
    IDLE,
    MOVE_NOISE,
    MOVING,
    NONE,
    OFF,
    WAITING,
    Record,
    World,
)
from courier_gym.sim.travel import metres_between, travel_minutes


@inlined
def assign(world: World, index: int, order_index: int) -> None:
    """Offer an order to a courier. An offer that is not valid is counted, and changes nothing else."""
    clock, rules, orders = world.clock, world.rules, world.orders
    known = 0 <= order_index < clock.placed and 0 <= index < clock.started
    if not known or world.couriers[index].stage == OFF:
        clock.invalid += 1
        return
    order, courier = orders[order_index], world.couriers[index]
    offer = make_offer(world, order_index, courier)
    if not offer.valid or order.status != WAITING:
        clock.invalid += 1
        return
    chance = rules.decline_share + rules.decline_per_metre * offer.metres
    if uniform(clock.key, DECLINE, (order_index << ROW_BITS) | index) < chance:
        courier.declined = world.board[DECLINED, courier.row] = order_index
        clock.declines += 1
        return

    order.status, order.courier, order.assigned = ASSIGNED, index, clock.minute
    clock.waiting -= 1
    if offer.after != NONE:
        order.next, orders[offer.after].next = orders[offer.after].next, order_index
    elif offer.joins and courier.queued == NONE:
        order.next, courier.job = courier.job, order_index
    else:
        order.next, courier.queued = courier.queued, order_index
    if courier.stage == IDLE:
        courier.true_end = clock.minute
    progress(world, index)


@inlined
def move_minutes(clock: Record, courier: Record, zone: Record) -> int:
    """The drive to a zone's hub; 0 where the courier is busy, is there, or would arrive after its shift."""
    metres = metres_between(courier.x, courier.y, zone.x, zone.y)
    minutes = travel_minutes(metres, courier.speed, clock.pace)
    return minutes if courier.stage == IDLE and clock.minute + minutes <= courier.off else 0


@inlined
def move(world: World, index: int, zone_index: int) -> None:
    """Send an idle courier to a hub. A move that is not valid is counted, and changes nothing else."""
    clock = world.clock
    known = 0 <= index < clock.started and 0 <= zone_index < len(world.zones)
    if not known or move_minutes(clock, world.couriers[index], world.zones[zone_index]) == 0:
        clock.invalid += 1
        return
    courier, zone = world.couriers[index], world.zones[zone_index]
    noise = factor(clock.key, MOVE_NOISE, (clock.minute << ROW_BITS) | index, world.rules.travel_noise)
    drive_empty(clock, courier, MOVING, zone.x, zone.y, noise)
    courier.zone, courier.destination = zone_index, zone.hub
    progress(world, index)


@inlined
def assign_earliest_pickup(world: World, scratch: Array) -> None:
    """Offer each waiting order, oldest first, to its best candidate until one accepts."""
    best = scratch[:1]
    for row in range(world.clock.open_count):
        index = world.open_orders[row]
        while world.orders[index].status == WAITING and find_candidates(world, index, best):
            assign(world, best[0], index)
