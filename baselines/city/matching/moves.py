"""Where matching sends the couriers for whom it has no job yet."""

from typing import Any, NamedTuple

from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym import ZoneColumn as Zone
from courier_gym.toolkit import inlined, metres_between, subkernel, travel_minutes

from .plan import COMMITTED, FREE, Minute, Scratch, fading

_ASK_EVERY = 3  # minutes


class Outlook(NamedTuple):
    """How the next orders are expected to fall among the zones."""

    forecast_trust: float  # weight of the forecast's shares, against those of today's orders
    restaurant_prior: float  # orders that each restaurant is credited with at dawn


class Moves(NamedTuple):
    reach_minutes: float  # a hub this far away is worth half
    crowding: float  # how much each spare courier in a zone lowers its worth
    stay_bonus: float  # multiplies the worth of staying


@subkernel
def share_demand(outlook: Outlook, zones: Any, shares: Any) -> float:
    """Fill in each zone's share of the coming orders, and return the city's forecast."""
    forecast = seen = 1e-9
    for zone in zones:
        forecast += zone[Zone.FORECAST]
        seen += zone[Zone.ORDERS_TODAY] + outlook.restaurant_prior * zone[Zone.RESTAURANTS]
    trust = outlook.forecast_trust / (1.0 + outlook.forecast_trust)
    for row in range(len(zones)):
        today = zones[row, Zone.ORDERS_TODAY] + outlook.restaurant_prior * zones[row, Zone.RESTAURANTS]
        share = trust * zones[row, Zone.FORECAST] / forecast + (1.0 - trust) * today / seen
        shares[row] = share * zones[row, Zone.WEIGHT]
    return forecast


@inlined
def may_move(minute: Minute, work: Scratch, row: int) -> bool:
    courier = minute.couriers[row]
    is_asked = courier[Courier.IDLE] == 1 and int(courier[Courier.IDLE_MINUTES]) % _ASK_EVERY == 0
    return bool(is_asked and work.held[row] != COMMITTED)


@inlined
def drive_to_hub(minute: Minute, work: Scratch, row: int, zone: Any) -> int:
    """The minutes, or 0 where the move would outlast the shift or delay the order that holds the courier."""
    courier, x, y = minute.couriers[row], zone[Zone.X], zone[Zone.Y]
    speed = courier[Courier.SPEED]
    drive = travel_minutes(metres_between(courier[Courier.X], courier[Courier.Y], x, y), speed, minute.pace)
    latest = courier[Courier.OFF]
    if work.held[row] != FREE:
        pair = minute.pairs[work.held[row]]
        order = minute.orders[int(pair[Pair.ORDER_ROW])]
        onward = travel_minutes(
            metres_between(x, y, order[Order.PICKUP_X], order[Order.PICKUP_Y]), speed, minute.pace
        )
        latest = pair[Pair.PICKUP] - minute.before_pickup - onward
    return drive if minute.now + drive <= latest else 0


@subkernel
def move_to_restaurants(settings: Moves, minute: Minute, shares: Any, crowds: Any, work: Scratch) -> int:
    """Each courier in turn takes the nearby hub with most demand for each spare courier. Counts the moves."""
    zones, count = minute.zones, 0
    for index in range(len(zones)):
        crowds[index] = zones[index, Zone.SPARE]
    for row in range(len(minute.couriers)):
        if not may_move(minute, work, row):
            continue
        courier = minute.couriers[row]
        home, target = int(courier[Courier.ZONE]), -1
        crowds[home] -= 1
        metres = metres_between(
            courier[Courier.X], courier[Courier.Y], zones[home, Zone.X], zones[home, Zone.Y]
        )
        away = metres * minute.pace / courier[Courier.SPEED]
        best = settings.stay_bonus * _worth(settings, shares[home], crowds[home], 2.0 * away)
        for index in range(len(zones)):
            if _worth(settings, shares[index], crowds[index], 0.0) > best:
                drive = drive_to_hub(minute, work, row, zones[index])
                worth = _worth(settings, shares[index], crowds[index], drive)
                if drive > 0 and worth > best:
                    best, target = worth, index
        crowds[home if target < 0 else target] += 1
        if target >= 0:
            work.moves[count, 0], work.moves[count, 1] = courier[Courier.ID], target
            count += 1
    return count


@inlined
def _worth(settings: Moves, share: float, crowd: float, minutes: float) -> float:
    return share / (1.0 + settings.crowding * crowd) * fading(minutes / settings.reach_minutes)
