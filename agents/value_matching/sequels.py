"""The part of a courier's value that comes from orders already placed: one of them may be its next job."""

from typing import Any, NamedTuple

from courier_baselines.city.matching.assignment import UNASSIGNED
from courier_baselines.city.matching.plan import Minute, Scratch, Settings, urgency_of
from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym.toolkit import inlined, metres_between, subkernel


class Sequel(NamedTuple):
    share: float  # of a sequel's saving that is believed: several couriers may count on the same one
    drive_cost: float  # of a minute's empty drive
    wait_cost: float  # of a minute's wait for the kitchen
    price_share: float  # of what others would give for the courier that the sequel sets free
    unserved_minutes: float  # the further delay that is expected of an order with no courier


@subkernel
def add_sequels(
    sequel: Sequel, settings: Settings, minute: Minute, scarcity: float, work: Scratch, costs: Any
) -> None:
    """After a first assignment: add to each pair what it would save by taking another order next."""
    orders, pairs = minute.orders, minute.pairs
    for row in range(len(orders)):
        costs[row] = _present_cost(sequel, minute, scarcity, work, row)
    for row in range(len(orders)):
        start, end = work.starts[row], work.starts[row + 1]
        if start == end:
            continue
        order, savings = orders[row], costs[len(orders) :]
        slowness = minute.pace / minute.couriers[work.columns[start], Courier.SPEED]
        soonest = pairs[start, Pair.PICKUP] + order[Order.TRIP] + minute.before_pickup
        for index in range(end - start):
            savings[index] = 0.0
        for other in range(len(orders)):
            following = orders[other]
            if other == row or following[Order.WEIGHT] * (soonest - following[Order.READY]) >= costs[other]:
                continue
            x, y = following[Order.PICKUP_X], following[Order.PICKUP_Y]
            drive = metres_between(order[Order.X], order[Order.Y], x, y) * slowness
            stake = costs[other] - scarcity * sequel.drive_cost * drive
            if following[Order.WEIGHT] * max(soonest + drive - following[Order.READY], 0.0) >= stake:
                continue
            for index in range(start, end):
                arrival = pairs[index, Pair.FINISH] + drive + minute.before_pickup
                late = arrival - following[Order.READY]
                cost = max(following[Order.WEIGHT] * late, -late * scarcity * sequel.wait_cost)
                if max(arrival, following[Order.READY]) <= minute.couriers[work.columns[index], Courier.OFF]:
                    savings[index - start] = max(savings[index - start], stake - cost)
        belief = sequel.share * urgency_of(settings, order, minute.now)
        for index in range(start, end):
            if pairs[index, Pair.LAST_STOP]:
                work.gains[index] += belief * savings[index - start]


@inlined
def _present_cost(sequel: Sequel, minute: Minute, scarcity: float, work: Scratch, row: int) -> float:
    order, index = minute.orders[row], work.chosen[row]
    if index == UNASSIGNED:
        has_pairs = work.starts[row] < work.starts[row + 1]
        delay = (
            minute.pairs[work.starts[row], Pair.DELAY]
            if has_pairs
            else max(minute.now - order[Order.READY], 0.0)
        )
        return float(order[Order.WEIGHT] * (delay + sequel.unserved_minutes))
    pair, price = minute.pairs[index], work.numbers[0, work.columns[index]]
    cost = order[Order.WEIGHT] * pair[Pair.DELAY] + scarcity * sequel.drive_cost * pair[Pair.DRIVE]
    return float(cost + sequel.price_share * price)
