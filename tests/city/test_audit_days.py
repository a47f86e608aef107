"""Stacked and street days pass the independent audit, and spoiled ones fail it."""

import copy
import functools
from collections import Counter

import numpy as np
import pytest
from audit import AuditError, audit_day, record_of
from city_views import DISPATCH, FLEET, REPOSITION, VIEWS, Game
from towns import EVERYTHING_ON, awkward_town

from courier_gym import CourierColumn, OrderColumn, StopColumn

SEEDS = range(6)
ANYWHERE = "anywhere"
PLAYERS = [(view, "random") for view in VIEWS] + [(FLEET, "matching"), (FLEET, "value-matching")]


class InsertsAnywhere:
    """Offers each order to a few couriers at random places, of which many are not allowed."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, obs, info):
        couriers, rows = obs["couriers"][:, CourierColumn.ID], []
        for order in obs["orders"][:, OrderColumn.ID]:
            for courier in self.rng.permutation(couriers)[:2]:
                stops = np.count_nonzero(obs["routes"][:, StopColumn.COURIER] == courier)
                rows.append((courier, order, *np.sort(self.rng.integers(stops + 1, size=2))))
        return {"insert": rows}


def town_of(seed):
    """Odd seeds have streets, half of each kind have no noise, and every third has its own lateness."""
    town = awkward_town(seed, streets=seed % 2 == 1)
    if seed % 3 == 0:
        orders = town["scenario"].days[0].orders
        orders["lateness"] = np.random.default_rng(seed).integers(-8, 12, len(orders))
    town |= EVERYTHING_ON | ({"travel_noise": 0} if seed % 4 < 2 else {})
    return town | ({"patience_minutes": 300} if seed % 5 == 0 else {})  # or no order lasts until it is lost


def played(view, agent, seed, **settings):
    game = Game(view, "constant" if agent == ANYWHERE else agent, seed, **settings)
    if agent == ANYWHERE:
        game.agent = InsertsAnywhere(seed)
    record = record_of(game.finish().env)
    assert audit_day(record)["cost"] == pytest.approx(-game.total)
    return record


@pytest.mark.parametrize("stacking", [False, True])
@pytest.mark.parametrize(("view", "agent"), PLAYERS)
def test_awkward_days_keep_the_rules(view, agent, stacking):
    days = [played(view, agent, seed, **town_of(seed), stacking=stacking) for seed in SEEDS]
    outcomes = Counter(order.outcome for day in days for order in day.orders)
    assert min(outcomes[name] for name in ("delivered", "cancelled", "lost")) > 0


@pytest.mark.parametrize("is_certain", [False, True])
def test_orders_inserted_anywhere_keep_the_rules(is_certain):
    long_rides = 0
    for seed in (*range(10), 97, 273):  # these two have had two visits to a restaurant in one minute
        town = awkward_town(seed, streets=seed % 2 == 1) | {"breaks": True} if is_certain else town_of(seed)
        long_rides += played(FLEET, ANYWHERE, seed, **town, stacking=True).measures["long_rides"] > 0
    assert long_rides > 6


@pytest.mark.parametrize(
    ("view", "agent", "settings"),
    [
        (FLEET, "matching", {"scenario": "downtown", "demand_scale": 0.3, "fleet_scale": 0.3}),
        (REPOSITION, "random", {"scenario": "river"}),
        (DISPATCH, "earliest-pickup", {"scenario": "river", "stacking": True, "travel_noise": 0}),
    ],
)
def test_days_of_the_presets_keep_the_rules(view, agent, settings):
    assert played(view, agent, 0, **settings).measures["delivered"] > 800


@functools.cache
def sound_day(noise=0):
    """A stacked day on streets, with every switch on, a short-handed fleet, and moves."""
    settings = EVERYTHING_ON | {"travel_noise": noise, "break_after_minutes": 90, "stacking": True}
    return played(REPOSITION, "random", 0, scenario="river", demand_scale=0.3, fleet_scale=0.2, **settings)


def first(rows, **fields):
    return next(row for row in rows if all(getattr(row, name) == value for name, value in fields.items()))


def change(row, **steps):
    for name, step in steps.items():
        setattr(row, name, getattr(row, name) + step)


def delivered(day):
    return first(day.orders, outcome="delivered")


def trip(day, purpose):
    return next(move for move in day.moves if move.purpose == purpose and move.arrived > move.departed)


def last_trip(day):
    return [move for move in day.moves if move.purpose == "deliver"][-1]


def each(rows, **fields):
    for row in rows:
        vars(row).update(fields)


def shift_pickup(day, minutes):
    """Of an order that was collected alone and after it was ready, so that nothing else is wrong."""
    sizes = Counter(order.bundle for order in day.orders)
    unlucky = {order.courier for order in day.orders if order.outcome != "delivered"}
    for order in day.orders:
        if order.courier not in unlucky and sizes[order.bundle] == 1 and order.pickup > order.ready + 5:
            return change(order, pickup=minutes)


def shift_door(day):
    change(delivered(day), dropoff=1, click_to_door=1, avoidable_minutes=1)


def cook_late(day):
    day.given[delivered(day).order].lateness = 60


def merge_bundles(day):
    one = delivered(day)
    other = next(o for o in day.orders if o.courier == one.courier and (o.pickup or 0) > one.pickup)
    other.bundle = one.bundle


def hold_three(day):
    each(day.shifts, capacity=1)
    for order in day.orders:
        order.assigned = order.assigned and max(order.placed, day.shifts[order.courier].on)


def carry_two(day):
    for courier, shift in enumerate(day.shifts):
        own = [order for order in day.orders if order.courier == courier and order.dropoff]
        held = [sum(o.assigned <= one.assigned < o.dropoff for o in own) for one in own]
        shift.capacity = (max(held, default=1) + 1) // 2


def stay_at_hub(day):
    move = next(own for courier in range(99) if (own := first(day.moves, courier=courier)).purpose == "move")
    shift = day.shifts[move.courier]
    (shift.x, shift.y), move.arrived = day.restaurants[move.destination], move.departed


def move_late(day):
    """A courier's last trip is a move, and its shift now ends a minute before it arrives."""
    move = next(own for own in {move.courier: move for move in day.moves}.values() if own.purpose == "move")
    day.shifts[move.courier].off = move.arrived - 1


# What the audit must say, and what spoils the day.
SPOILED = [
    ("an order is missing", lambda day: day.orders.pop()),
    ("a courier is missing", lambda day: day.couriers.pop()),
    ("an unknown courier", lambda day: change(day.moves[-1], courier=1000)),
    ("never ends", lambda day: each([day.orders[0]], outcome="collected")),
    ("is lost, which does not fit its times", lambda day: each([delivered(day)], outcome="lost")),
    ("has no courier", lambda day: each([delivered(day)], courier=-1)),
    ("another restaurant than was given", lambda day: change(day.orders[0], restaurant=1)),
    ("which its customer could not do", lambda day: each([day.rules], cancellations=False)),
    ("assigned before placed", lambda day: change(delivered(day), assigned=-200)),
    ("collected before assigned", lambda day: change(delivered(day), assigned=200)),
    ("collected before ready", lambda day: each([one := delivered(day)], pickup=one.ready - 1)),
    ("collected after it was lost", lambda day: change(delivered(day), pickup=100, dropoff=100)),
    ("dropped off before its pickup", lambda day: each([one := delivered(day)], dropoff=one.pickup - 1)),
    ("not when its kitchen was", cook_late),
    ("not when its kitchen was", lambda day: each([day.rules], late_kitchens=False)),
    ("other avoidable minutes", lambda day: change(delivered(day), avoidable_minutes=1)),
    ("misreports its promise", lambda day: each(day.orders, promise_kept=True)),
    ("the direct trip of order", lambda day: change(delivered(day), direct_minutes=1)),
    ("the direct trip of order", lambda day: each([day], table=day.table.transpose(0, 2, 1))),
    ("minutes, not", lambda day: each([day], slowdown=np.roll(day.slowdown, 1))),
    ("the trip of courier", lambda day: change(trip(day, "fetch"), arrived=-1)),
    ("the trip of courier", lambda day: change(trip(day, "deliver"), arrived=1)),
    ("cuts the service before the pickup", lambda day: shift_pickup(day, -1)),
    ("waits for nothing", lambda day: shift_pickup(day, 1)),
    ("over at", shift_door),
    ("before it is free", lambda day: change(trip(day, "deliver"), departed=-1, arrived=-1)),
    ("dawdles", lambda day: change(trip(day, "deliver"), departed=1, arrived=1)),
    ("which it does not carry", lambda day: change(trip(day, "deliver"), destination=1000)),
    ("on board", lambda day: each([day], moves=day.moves[: day.moves.index(last_trip(day))])),
    ("never fetches", lambda day: each([day], moves=[])),
    ("without an order", lambda day: change(trip(day, "fetch"), destination=1)),
    ("in one visit", merge_bundles),
    ("over its capacity", carry_two),
    ("over twice its capacity", hold_three),
    ("without stacking", lambda day: each([day.rules], stacking=False)),
    ("works through a break", lambda day: change(day.rules, break_minutes=5)),
    ("outside its shift", lambda day: each(day.shifts, off=0)),
    ("passes the pickup limit", lambda day: each([day.rules], max_pickup_km=0.1)),
    ("which is no hub", lambda day: each([day], hubs=[])),
    ("for its busy_minutes", lambda day: change(day.couriers[0], busy_minutes=1)),
    ("for its empty_km", lambda day: change(day.couriers[0], empty_km=0.001)),
    ("for its pay", lambda day: change(day.couriers[0], pay=0.01)),
    ("cost is", lambda day: change(day.rules, lost_order_cost=1)),
    ("moves to the hub at which it stands", stay_at_hub),
    ("moves to a hub after its shift", move_late),
    ("when it is not idle", lambda day: each([trip(day, "deliver")], purpose="move")),
    ("cost is", lambda day: change(day.rules, empty_km_cost=0.01)),
]


@pytest.mark.parametrize(("problem", "spoil"), SPOILED, ids=[problem for problem, _ in SPOILED])
def test_a_spoiled_day_fails(problem, spoil):
    day = spoilable(sound_day())
    spoil(day)
    with pytest.raises(AuditError, match=problem):
        audit_day(day)


def spoilable(record):
    day = copy.copy(record)
    for name in ("given", "shifts", "orders", "couriers", "moves"):
        setattr(day, name, list(map(copy.copy, getattr(record, name))))
    day.rules = copy.copy(record.rules)
    return day


@pytest.mark.parametrize(
    ("problem", "spoil"),
    [
        ("not distributed as stated", lambda day: each([day.rules], travel_noise=0.2)),
        ("not distributed as stated", lambda day: each([day.rules], travel_noise=0.45)),
        ("not distributed as stated", lambda day: each([day], slowdown=day.slowdown * 0.85)),
        ("which no noise makes", lambda day: change(trip(day, "fetch"), arrived=300)),
        ("other noise than the order's direct trip", lambda day: change(trip(day, "deliver"), arrived=6)),
    ],
)
def test_a_day_with_other_noise_fails(problem, spoil):
    day = spoilable(sound_day(noise=0.3))
    spoil(day)
    with pytest.raises(AuditError, match=problem):
        audit_day(day)


def test_every_measure_is_recomputed_but_two_counts():
    day = sound_day()
    assert day.measures.keys() - audit_day(day).keys() == {"declines", "invalid_actions"}


def test_a_courier_on_another_vehicles_table_fails():
    day = spoilable(played(DISPATCH, "earliest-pickup", 1, **town_of(1)))
    day.table = day.table[::-1]
    with pytest.raises(AuditError, match="minutes, not"):
        audit_day(day)
