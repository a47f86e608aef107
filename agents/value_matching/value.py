"""What a courier is worth, given where and when it will be free, the demand, and the other couriers.

A courier covers each zone by its nearness to the hub. Cover has diminishing returns, so a place is worth
the demand that it would cover and others do not. One layer stands for the next minutes, and one for later.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from courier_baselines.city.matching import Minute, fading, spot_at
from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair
from courier_gym import ZoneColumn as Zone
from courier_gym.toolkit import Distances, inlined, subkernel, trip_metres

LAYERS = ("soon", "later")
_USUAL_FORECAST = 20.0  # orders a quarter-hour; the demand power pivots on it
_JOB_QUARTERS = 2.0  # about how long an order keeps a courier
_LEAVING_MINUTES = 30.0
_MOST_DELAY = 20.0
_MOST_EXPONENT = 3.0


class Layer(NamedTuple):
    worth: float  # of covering one order a quarter-hour alone
    reach_minutes: float  # of driving, over which cover falls off
    saturation: float  # the cover at which a zone is half served
    supply_minutes: float  # a courier who is free this far ahead gives half its cover
    value_minutes: float  # and has half its value
    shift_minutes: float  # one with this much of its shift left, likewise
    demand_power: float  # worth grows as this power of the city's forecast
    scarcity_power: float  # and of scarcity


Layers = tuple[Layer, ...]


class Time(NamedTuple):
    minute_price: float  # of a minute of a courier's shift, at a scarcity of 1
    overtime_minutes: float  # by which a courier's useful time outlasts its shift
    refund_minutes: float  # of a job's time, which the order would take later anyway
    move_cost: float  # of setting out for a hub
    move_minute_cost: float


class Powers(NamedTuple):
    """Scarcity is a product of powers. Each term is offset so as to be near 1 in an ordinary minute."""

    load: float  # forecast work for each courier
    backlog: float  # overdue orders for each courier
    pool: float  # all waiting orders for each courier
    delay: float  # their least possible delay
    spare: float  # the share of couriers who are spare
    leaving: float  # and of those whose shifts end soon
    trend: float


class Field(NamedTuple):
    """Scratch. The places are the couriers', then the orders' doors, then one courier's choices."""

    shares: Any  # (zones,) of demand
    hubs: Any  # (3, zones) x, y and place
    supply: Any  # (layers, zones) cover
    places: Any  # (3, places) likewise
    own: Any  # (layers, places) the cover that the courier at a place gives
    values: Any  # (layers, places)
    scales: Any  # (layers, 2) each layer's worth now, and its reach in metres
    targets: Any  # (places,) the zone of each hub among the places
    drives: Any  # (places,) the minutes to it
    squares: Any  # (places,) of metres


def empty_field(rows: int, zones: int) -> Field:
    layers, places = len(LAYERS), rows + zones + 1
    return Field(
        shares=np.zeros(zones),
        hubs=np.zeros((3, zones)),
        supply=np.zeros((layers, zones)),
        places=np.zeros((3, places)),
        own=np.zeros((layers, places)),
        values=np.zeros((layers, places)),
        scales=np.zeros((layers, 2)),
        targets=np.zeros(places, np.int64),
        drives=np.zeros(places),
        squares=np.zeros(places),
    )


@subkernel
def scarcity_of(powers: Powers, minute: Minute, forecast: float) -> float:
    """How dear couriers' time is, city-wide: about 1 in an ordinary minute, and more in a rush."""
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


@subkernel
def survey(layers: Layers, minute: Minute, forecast: float, scarcity: float, field: Field) -> None:
    """Add up the cover, and value the places where couriers and orders end."""
    couriers, orders, speed = minute.couriers, minute.orders, 0.0
    for row in range(len(minute.zones)):
        field.hubs[0, row], field.hubs[1, row] = minute.zones[row, Zone.X], minute.zones[row, Zone.Y]
        field.hubs[2, row] = minute.hubs[row]
    for row in range(len(couriers)):
        put_place(field, row, spot_at(minute, couriers[row, Courier.X], couriers[row, Courier.Y]))
        speed += couriers[row, Courier.SPEED] / len(couriers)
    for row in range(len(orders)):
        put_place(field, len(couriers) + row, spot_at(minute, orders[row, Order.X], orders[row, Order.Y]))
    for index in range(len(layers)):
        layer = layers[index]
        worth = layer.worth * _USUAL_FORECAST * (forecast / _USUAL_FORECAST + 0.05) ** layer.demand_power
        field.scales[index, 0] = worth * scarcity**layer.scarcity_power
        field.scales[index, 1] = layer.reach_minutes * speed / minute.pace
        for row in range(len(minute.zones)):
            field.supply[index, row] = 0.0
        for row in range(len(couriers)):
            courier = couriers[row]
            field.own[index, row] = _presence(
                layer, minute.now, courier[Courier.FREE_AT], courier[Courier.OFF]
            )
            add_cover(minute.distances, field, index, row, field.own[index, row])
        for place in range(len(couriers), len(couriers) + len(orders)):
            field.own[index, place] = 0.0
        value_places(minute.distances, layer, field, index, 0, len(couriers) + len(orders))


@inlined
def _presence(layer: Layer, now: float, free_at: float, off: float) -> float:
    return float(fading((free_at - now) / layer.supply_minutes)) * _shift_share(layer, off - free_at)


@inlined
def _shift_share(layer: Layer, minutes_left: float) -> float:
    return max(minutes_left, 0.0) / (max(minutes_left, 0.0) + layer.shift_minutes)


@inlined
def put_place(field: Field, place: int, spot: tuple[float, float, int]) -> None:
    field.places[0, place], field.places[1, place], field.places[2, place] = spot


@inlined
def _nearness(square: float, per_square_metre: float) -> float:
    root = 1.0 / (1.0 + square * per_square_metre)
    return root * root


@inlined
def _squares(
    distances: Distances, point: Any, others: Any, start: int, end: int, is_hub: bool, squares: Any
) -> None:
    """The squared metres to the hub `point` from some of `others` or, if it is no hub, from it to them.

    Cover is the whole fleet's, so it goes by the first vehicle's streets.
    """
    x, y, places = others[0][start:end], others[1][start:end], others[2][start:end]
    own, stretch = (point[0], point[1], int(point[2])), distances.detour * distances.detour
    if len(distances.by_east):
        for row in range(len(x)):
            other = x[row], y[row], int(places[row])
            metres = (
                trip_metres(distances, 0, other, own) if is_hub else trip_metres(distances, 0, own, other)
            )
            squares[row] = metres * metres
    else:  # a loop of its own, which the processor takes several rows at a time
        for row in range(len(x)):
            east, north = x[row] - own[0], y[row] - own[1]
            squares[row] = (east * east + north * north) * stretch


@inlined
def add_cover(distances: Distances, field: Field, layer: int, place: int, amount: float) -> None:
    supply, falloff, squares = field.supply[layer], field.scales[layer, 1] ** -2, field.squares
    _squares(distances, field.places[:, place], field.hubs, 0, len(supply), False, squares)
    for zone in range(len(supply)):
        supply[zone] += amount * _nearness(squares[zone], falloff)


@subkernel
def value_places(distances: Distances, layer: Layer, field: Field, index: int, start: int, end: int) -> None:
    """What a courier at each place adds to the share of demand that is served, beside all the others."""
    own, values, squares = field.own[index][start:end], field.values[index][start:end], field.squares
    falloff = field.scales[index, 1] ** -2
    for place in range(len(values)):
        values[place] = 0.0
    for zone in range(len(field.shares)):
        _squares(distances, field.hubs[:, zone], field.places, start, end, True, squares)
        crowd = layer.saturation + field.supply[index, zone]
        stake = field.scales[index, 0] * field.shares[zone] * (1.0 + layer.saturation)
        for place in range(len(values)):
            near = _nearness(squares[place], falloff)
            others = crowd - own[place] * near
            values[place] += stake * near / (others * (others + near))


@inlined
def cover_value(layers: Layers, field: Field, place: int, wait: float, left: float) -> float:
    """Of being free at a place `wait` minutes from now, with `left` minutes of the shift to go then."""
    value = 0.0
    for index in range(len(layers)):
        layer = layers[index]
        value += field.values[index, place] * fading(wait / layer.value_minutes) * _shift_share(layer, left)
    return value


@subkernel
def value_pairs(
    layers: Layers, time: Time, minute: Minute, scarcity: float, field: Field, gains: Any
) -> None:
    """Fill in how much each pair changes its courier's value."""
    for index in range(len(minute.pairs)):
        pair = minute.pairs[index]
        row, finish = int(pair[Pair.COURIER_ROW]), pair[Pair.FINISH]
        free_at, off = minute.couriers[row, Courier.FREE_AT], minute.couriers[row, Courier.OFF]
        end = len(minute.couriers) + int(pair[Pair.ORDER_ROW]) if pair[Pair.LAST_STOP] else row
        before = cover_value(layers, field, row, free_at - minute.now, off - free_at)
        after = cover_value(layers, field, end, finish - minute.now, off - finish)
        last = off + time.overtime_minutes
        spent = min(finish, last) - min(free_at, last) - time.refund_minutes
        gains[index] = after - before - scarcity * time.minute_price * spent
