"""What time does to an uncollected order: its kitchen runs late, its customer cancels, or it is lost."""

from courier_gym.arrays import Array
from courier_gym.jit import inlined, subkernel
from courier_gym.sim.score import book_loss
from courier_gym.sim.state import CANCELLED, COLLECTING, DELIVERING, LOST, NEVER, NONE, Record


@inlined
def next_change(order: Record) -> int:
    """The next minute in which `age` has something to do."""
    change: int = min(order.true_limit + 1, order.ready if order.ready < order.true_ready else NEVER)
    return change


@inlined
def age(clock: Record, zones: Array, order: Record) -> bool:
    """Returns whether the order can still be collected."""
    now = clock.minute
    if order.ready <= now < order.true_ready:
        order.ready, order.earliest = now + 1, max(order.earliest, now + 1)
    if now <= order.true_limit:
        return True
    order.status = CANCELLED if order.true_cancels else LOST
    zones[order.pickup_zone].orders -= 1
    book_loss(clock, order)
    return False


@subkernel
def age_jobs(clock: Record, orders: Array, zones: Array, courier: Record) -> None:
    if courier.stage != DELIVERING:
        courier.job = _age_job(clock, orders, zones, courier.job)
    courier.queued = _age_job(clock, orders, zones, courier.queued)
    if courier.stage == COLLECTING:
        courier.true_end = NEVER  # its new plan sets the pickup


@subkernel
def _age_job(clock: Record, orders: Array, zones: Array, first: int) -> int:
    """Returns the job's first stop, once it is rid of the orders that are gone."""
    previous, stop = NONE, first
    while stop != NONE:
        following = orders[stop].next
        if age(clock, zones, orders[stop]):
            previous = stop
        elif previous == NONE:
            first = following
        else:
            orders[previous].next = following
        stop = following
    return first
