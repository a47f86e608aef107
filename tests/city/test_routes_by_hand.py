"""Stacked routes and streets, in towns on one line. Couriers cover 100 metres a minute; half a service is 2.

The courier starts at restaurant 0, at 0 m, and takes A at 600. A is ready at 610, and its door is at 1000 m.
Alone, it leaves at 612, arrives at 622, hands A over at 624, which is A's floor, and is free at 626.
B is from restaurant 1, at 200 m. It is ready at 615, and its door is at 1200 m: its floor is 615 + 14 = 629.

    place   stops                                       delay    work
    (1, 2)  pick up B at 616, A at 628, B at 634        4 + 5    636 - 626
    (1, 1)  pick up B at 616, B at 630, A at 636        12 + 1   638 - 626
    (2, 2)  A at 624, back to B for 636, B at 650       0 + 21   652 - 626
"""

import dataclasses

import numpy as np
import pytest
from audit import AuditError, audit_day, record_of
from city_views import FLEET, Game

from courier_gym import InsertionColumn, PairColumn, PlacedColumn, StopColumn
from courier_gym.models import DemandModel
from courier_gym.scenarios.city import City, CityMap, Segments
from courier_gym.scenarios.day import ORDER, QUARTERS, SHIFT, Day
from courier_gym.scenarios.travel import Travel

A = {"placed": 600, "ready": 610, "restaurant": 0, "x": 1000, "promise": 60}
B = {"placed": 601, "ready": 615, "restaurant": 1, "x": 1200, "promise": 60}
COURIER = {"on": 600, "off": 800, "speed": 100, "capacity": 3}
# Customers who may cancel do so in the minute after their promise.
IMPATIENT = Segments(patience=np.array([1e-6]))


def table_of(rows, dtype):
    return np.array([tuple(row.get(name, 0) for name in dtype.names) for row in rows], dtype)


def start(orders, couriers=(COURIER,), courier=0, travel=None, stacking=True, **settings):
    """The day, just after `courier` has taken the first order."""
    city_map = CityMap(np.array([[0.0, 0], [200, 0]]), np.zeros(2, int), np.zeros(1, int))
    day = Day(table_of(orders, ORDER), table_of(couriers, SHIFT), np.zeros((QUARTERS, 1)))
    city_map = dataclasses.replace(city_map, travel=travel or Travel())
    city = City("line", city_map, DemandModel.without_history(1), days=(day,), segments=IMPATIENT)
    game = Game(FLEET, "constant", scenario=city, stacking=stacking, target_minutes=60, **settings)
    game.step({"assign": [(courier, 0)]})
    return game


def finished(game, action):
    game.step(action)
    audit_day(record_of(game.finish().env))
    return game.env


def times(env, column):
    return env.orders_table()[column].tolist()


def route(game):
    columns = [StopColumn.ORDER, StopColumn.IS_PICKUP, StopColumn.TIME, StopColumn.LOAD]
    return game.obs["routes"][:, columns].tolist()


def offer(game):
    """The one pair's place, pickup, delay and finish."""
    (place,) = game.obs["insertions"][:, [InsertionColumn.PICKUP_AFTER, InsertionColumn.DROPOFF_AFTER]]
    return *place, *game.obs["pairs"][0, [PairColumn.PICKUP, PairColumn.DELAY, PairColumn.FINISH]]


def test_an_order_goes_to_its_cheapest_place():
    game = start([A, B], [COURIER, COURIER | {"on": 602}])
    assert offer(game) == (1, 2, 616, 9, 636)
    game.step({"assign": [(0, 1)]})
    assert game.reward == -9
    assert route(game) == [[0, 1, 610, 1], [1, 1, 616, 2], [0, 0, 628, 1], [1, 0, 634, 0]]
    measures = finished(game, {}).metrics()
    expected = {
        "avoidable_minutes": 9 / 2,
        "ride_minutes": 18,  # 610 to 628, and 616 to 634
        "extra_ride_minutes": 18 - 14,
        "orders_per_bundle": 1,
        "orders_per_wave": 2,
        "empty_km": 0,
        "cost": 9,
    }
    assert {name: measures[name] for name in expected} == expected


def test_work_counts_in_the_price():
    # An idle courier at B's restaurant would not delay it, but work from 613 to 631: 18 beats 9 + 10.
    # From 2 minutes further away, it is 20.
    for x, first in ((200, 1), (400, 0)):
        pairs = start([A, B], [COURIER, COURIER | {"x": x}]).obs["pairs"]
        assert dict(pairs[:, [PairColumn.COURIER, PairColumn.DELAY]].tolist()) == {0: 9, 1: 0}
        assert pairs[0, PairColumn.COURIER] == first


@pytest.mark.parametrize(
    ("place", "dropoffs", "cost"),
    [((1, 2), [628, 634], 9), ((1, 1), [636, 630], 13), ((2, 2), [624, 650], 21 + 0.1 * 0.8)],
)
def test_an_agent_may_choose_the_place(place, dropoffs, cost):
    env = finished(start([A, B]), {"insert": [(0, 1, *place)]})
    assert times(env, "dropoff") == dropoffs
    assert env.metrics()["cost"] == pytest.approx(cost)


@pytest.mark.parametrize("place", [(0, 0), (0, 1), (0, 2), (2, 1), (1, 3), (3, 3), (999_999, 999_999)])
def test_a_place_before_the_stop_under_way_or_outside_the_route_is_invalid(place):
    game = start([A, B])
    before = route(game)
    game.step({"insert": [(0, 1, *place)]})
    assert (route(game), game.env.metrics()["invalid_actions"]) == (before, 1)
    assert times(game.env, "outcome") == ["assigned", "waiting"]


def test_a_visit_is_not_split():
    game = start([A, A | {"placed": 601}, B | {"placed": 602}])
    game.step({"assign": [(0, 1)]})
    game.step({"insert": [(0, 2, 1, 4), (0, 2, 2, 4)]})
    assert game.env.metrics()["invalid_actions"] == 1
    assert times(finished(game, {}), "pickup") == [610, 610, 616]


@pytest.mark.parametrize(("placed", "expected"), [(609, (1, 2, 616, 9, 636)), (613, (1, 1, 636, 21, 652))])
def test_the_leg_under_way_is_finished_first(placed, expected):
    assert offer(start([A, B | {"placed": placed}])) == expected


def test_a_full_courier_delivers_first_and_holds_twice_its_capacity():
    game = start([A, B, B], capacity=1)
    assert game.obs["insertions"][:, InsertionColumn.PICKUP_AFTER].tolist() == [2, 2]
    env = finished(game, {"insert": [(0, 1, 1, 2)], "assign": [(0, 1), (0, 2)]})
    assert (times(env, "dropoff")[:2], times(env, "outcome")[2]) == ([624, 650], "lost")
    assert env.metrics()["invalid_actions"] == 2


def test_no_pickup_is_pushed_past_the_shifts_end():
    # C would hold the visit to restaurant 0 until 612, and so B's pickup until 618.
    for off, outcome in ((617, "lost"), (618, "delivered")):
        game = start([A, B, A | {"placed": 601, "ready": 612}], [COURIER | {"off": off}])
        env = finished(game, {"insert": [(0, 1, 1, 2), (0, 2, 1, 4)]})
        assert times(env, "outcome") == ["delivered", "delivered", outcome]


@pytest.mark.parametrize(("ready", "pickups"), [(700, [700, 700]), (701, [610, 701])])
def test_an_order_joins_no_visit_that_it_would_hold_past_another_orders_last_minute(ready, pickups):
    game = start([A, A | {"placed": 601, "ready": ready}])
    env = finished(game, {"insert": [(0, 1, 1, 2), (0, 1, 2, 2)]})
    assert (times(env, "pickup"), env.metrics()["invalid_actions"]) == (pickups, 1)


def test_without_stacking_it_may_and_the_other_is_lost():
    game = start([A, A | {"placed": 601, "ready": 701}], stacking=False)
    day = record_of(finished(game, {"assign": [(0, 1)]}))
    assert [order.outcome for order in day.orders] == ["lost", "delivered"]
    day.rules.stacking = True
    with pytest.raises(AuditError, match="pass its last minute"):
        audit_day(day)


def test_no_new_visit_is_made_with_food_on_board_once_a_break_is_due():
    # Due at 610, the break is taken from 626 to 646. Then 8 minutes' drive, and half a service.
    game = start([A, B | {"placed": 609}], breaks=True, break_after_minutes=10, break_minutes=20)
    assert offer(game)[:3] == (2, 2, 656)
    game = start([A, B | {"placed": 609}], breaks=True, break_after_minutes=17, break_minutes=20)
    day = record_of(finished(game, {"assign": [(0, 1)]}))
    assert day.orders[1].pickup == 616
    day.rules.break_after_minutes = 9
    with pytest.raises(AuditError, match="puts off a break"):
        audit_day(day)


def test_the_audit_refuses_a_pickup_after_the_shift_where_nothing_runs_late():
    day = record_of(finished(start([A, B]), {"assign": [(0, 1)]}))
    day.shifts[0].off = 615
    with pytest.raises(AuditError, match=r"collects \[1\] after its shift"):
        audit_day(day)


@pytest.mark.parametrize(
    ("promise", "trips"),
    [
        (5, [[612, 622]]),  # cancelled at 607, while the courier waits for A
        (11, [[612, 614], [614, 622]]),  # at 613, on the way: the leg is finished, and there is no service
        (13, [[612, 614], [615, 623]]),  # at 615, at the restaurant
    ],
)
def test_a_cancelled_stop_is_dropped_from_the_route(promise, trips):
    env = finished(start([A, B | {"promise": promise}], cancellations=True), {"assign": [(0, 1)]})
    assert env.moves_table()[["departed", "arrived"]].to_numpy().tolist() == [[600, 600], *trips]
    assert times(env, "outcome") == ["delivered", "cancelled"]
    assert env.metrics()["cost"] == (trips[-1][1] + 2 - 624) + 120 + 5


@pytest.mark.parametrize("stacking", [False, True])
@pytest.mark.parametrize(
    ("lateness", "seen"),
    [(-5, [610] * 4 + [605] * 9), (3, [610] * 9 + [611, 612, 613, 613])],  # in the minutes 601 to 613
)
def test_only_the_quote_is_seen_until_a_kitchen_is_early_or_late(lateness, seen, stacking):
    game, ready = start([A | {"lateness": lateness}], [COURIER] * 2, stacking=stacking), []
    while game.minute <= 613:  # the second courier is idle, so no minute is skipped
        ready.append(game.obs["placed"][0, PlacedColumn.READY])
        assert route(game)[-1][2] == ready[-1] + 14
        game.step({})
    assert ready == seen
    env = finished(game, {})
    assert (times(env, "quoted_ready"), times(env, "pickup")) == ([610], [610 + lateness])
    assert times(env, "avoidable_minutes") == [0]  # the floor is from the true ready time


# From restaurant 0 to A's door and back: 1,500 and 1,100 metres by bicycle, and 3,000 and 1,000 by car.
STREETS = Travel(
    np.array([[0.0, 0], [1000, 0]]),
    np.array([[[0, 1500], [1100, 0]], [[0, 3000], [1000, 0]]], np.float32),
    ("bicycle", "car"),
    reach=150.0,
    detour=1.3,
)
BICYCLE, CAR = COURIER, COURIER | {"vehicle": 1, "speed": 250}


@pytest.mark.parametrize(
    ("fleet", "courier", "dropoffs", "avoidable", "empty_km"),
    [
        # 15 minutes there and 11 back. The floors are 610 + 2 + 15 + 2 = 629, and 642 + 19 = 661.
        ([BICYCLE], 0, [629, 640 + 11 + 4 + 15 + 2], [0, 11], 1.1),
        # The car takes 12 and 4, so with one on the roster the floors are 3 minutes earlier.
        ([BICYCLE, CAR], 0, [629, 672], [3, 14], 1.1),
        ([BICYCLE, CAR], 1, [626, 640 + 4 + 4 + 12 + 2], [0, 4], 1.0),
        # At 150 metres a minute the car takes 20 and 7, so the floors are those of the slower bicycle.
        ([BICYCLE, CAR | {"speed": 150}], 1, [634, 640 + 7 + 4 + 20 + 2], [5, 12], 1.0),
    ],
)
def test_each_vehicle_takes_its_own_table_each_way(fleet, courier, dropoffs, avoidable, empty_km):
    game = start([A, A | {"placed": 640, "ready": 640}], fleet, courier, STREETS).until(640)
    env = finished(game, {"assign": [(courier, 1)]})
    assert (times(env, "dropoff"), times(env, "avoidable_minutes")) == (dropoffs, avoidable)
    assert env.metrics()["empty_km"] == empty_km


@pytest.mark.parametrize(
    ("door", "metres"),
    [(1150, 1500), (1151, 1151 * 1.3), (100, 100 * 1.3)],
    ids=["within reach of a place", "beyond it", "in the restaurant's own place"],
)
def test_a_trip_off_the_table_takes_the_straight_line_times_the_detour(door, metres):
    env = finished(start([A | {"x": door}], travel=STREETS), {})
    assert times(env, "distance_km") == pytest.approx([metres / 1000])
    assert times(env, "dropoff") == [614 + np.ceil(metres / 100)]
