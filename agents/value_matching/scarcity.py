"""How dear couriers' time is, city-wide: about 1 in an ordinary minute, and more in a rush."""

import math
from typing import NamedTuple

from courier_baselines.city.matching.plan import Minute
from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym import ZoneColumn as Zone
from courier_gym.toolkit import subkernel

_JOB_QUARTERS = 2.0  # about how long an order keeps a courier
_LEAVING_MINUTES = 30.0
_MOST_DELAY = 20.0
_MOST_EXPONENT = 3.0


class Powers(NamedTuple):
    """Scarcity is a product of powers. Each term is offset so as to be near 1 in an ordinary minute."""

    load: float  # forecast work for each courier
    backlog: float  # overdue orders for each courier
    pool: float  # all waiting orders for each courier
    delay: float  # their least possible delay
    spare: float  # the share of couriers who are spare
    leaving: float  # and of those whose shifts end soon
    trend: float


@subkernel
def scarcity_of(powers: Powers, minute: Minute, forecast: float) -> float:
    couriers, pairs = len(minute.couriers) + 1.0, minute.pairs
    overdue, spare, leaving, delay = 0.0, 1.0, 0.0, 0.0
    for order in minute.orders:
        overdue += order[Order.READY] <= minute.now
    for zone in minute.zones:
        spare += zone[Zone.SPARE]
    for courier in minute.couriers:
        leaving += courier[Courier.OFF] - minute.now < _LEAVING_MINUTES
    for index in range(len(pairs)):
        if index == 0 or pairs[index, Pair.ORDER] != pairs[index - 1, Pair.ORDER]:
            delay += min(pairs[index, Pair.DELAY], _MOST_DELAY)
    exponent = (
        powers.load * math.log(0.1 + (_JOB_QUARTERS * forecast + 1.0) / couriers)
        + powers.backlog * math.log(1.0 + 5.0 * overdue / couriers)
        + powers.pool * math.log(0.6 + len(minute.orders) / couriers)
        + powers.delay * math.log(1.0 + delay / (len(minute.orders) + 3.0))
        + powers.spare * math.log(0.7 + spare / couriers)
        + powers.leaving * math.log(0.85 + leaving / couriers)
        + powers.trend * math.log(minute.trend)
    )
    return math.exp(min(max(exponent, -_MOST_EXPONENT), _MOST_EXPONENT))
