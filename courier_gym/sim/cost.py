"""The day's cost: one running estimate, which is exact once every order has ended."""

from courier_gym.arrays import Record
from courier_gym.jit import inlined
from courier_gym.sim.state import NEVER, WORST_MINUTES


@inlined
def book(clock: Record, order: Record, dropoff: int, floor: int) -> None:
    """Replace what the order has counted so far by the cost of this drop-off."""
    minutes = min(max(dropoff - floor, 0), WORST_MINUTES)
    broken = 1 if dropoff > order.placed + order.promise else 0
    clock.weighted_minutes += order.weight * (minutes - order.minutes)
    clock.broken += broken - order.broken
    order.minutes, order.broken = minutes, broken


@inlined
def expect(clock: Record, order: Record, dropoff: int) -> None:
    book(clock, order, dropoff, order.earliest + order.trip)


@inlined
def book_loss(clock: Record, order: Record) -> None:
    book(clock, order, NEVER, order.placed)
    clock.lost += 1


@inlined
def day_cost(clock: Record, rules: Record) -> float:
    cost: float = (
        clock["weighted_minutes"]
        + clock["broken"] * rules["broken_promise_cost"]
        + clock["lost"] * rules["lost_order_cost"]
        + clock["empty_metres"] * rules["empty_metre_cost"]
    )
    return cost


def cost_parts(clock: Record) -> dict[str, float]:
    return {
        "weighted_minutes": float(clock["weighted_minutes"]),
        "broken_promises": float(clock["broken"]),
        "lost_orders": float(clock["lost"]),
        "empty_km": float(clock["empty_metres"]) / 1000,
    }
