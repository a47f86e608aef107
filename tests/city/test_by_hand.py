"""The three-order town. Couriers cover 100 metres a minute, and half a service is 2 minutes.

c1 takes o1 at 600 and is at r1 by 603. o2 joins at 602, so the pickup waits for it until 612.
c1 leaves at 614, reaches o1 at 624, hands it over at 626, leaves at 628, reaches o2 at 633: drop-off 635.
c2 takes o3 at 605, is at r2 by 620, collects at 622, leaves at 624, arrives at 632: drop-off 634.

The floors are 610 + 2 + 10 + 2 = 624, 612 + 2 + 15 + 2 = 631, and (605 + 2) + 2 + 8 + 2 = 619,
so 2, 4 and 15 minutes were avoidable. Click-to-door is 26, 33 and 29: o2 breaks the promise of 30.
"""

import math

import pytest
from city_views import DISPATCH, FLEET, PLAIN, REPOSITION, VIEWS, Game

from courier_gym import PairColumn

MEASURES = {
    "orders": 3,
    "delivered": 3,
    "avoidable_minutes": (2 + 4 + 15) / 3,
    "promises_kept": 2 / 3,
    "undelivered": 0,
    "cancelled": 0,
    "zone_spread": math.sqrt((4**2 + 4**2 + 8**2) / 3),  # the zones' means are 3 and 15
    "click_to_door": (26 + 33 + 29) / 3,
    "click_to_door_p90": 29 + 0.8 * (33 - 29),
    "click_to_door_excess": 3 / 3,
    "ready_to_pickup": (2 + 0 + 16) / 3,
    "ready_to_door": (16 + 23 + 28) / 3,
    "orders_per_bundle": 3 / 2,
    "ride_minutes": (14 + 23 + 12) / 3,
    "extra_ride_minutes": (23 - 19) / 3,  # o2 rides past o1
    "long_rides": 0,
    "orders_per_wave": 3 / 2,
    "utilisation": ((3 + 10 + 5 + 3 * 4) / 120 + (15 + 8 + 2 * 4) / 60) / 2,
    "empty_km": 0.3 + 1.5,
    "pay": 30 + 15,  # both earn less than their guarantee
    "on_guarantee": 1,
    "earnings_gini": 0,
    "declines": 0,
    "invalid_actions": 0,
    "cost": 21 + 5 + 0.1 * 1.8,
}


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_gives_the_measures_worked_out_by_hand(town, view):
    game = Game(view, PLAIN[view], scenario=town).finish()
    assert game.env.metrics() == pytest.approx(MEASURES)
    assert game.total == pytest.approx(-MEASURES["cost"])
    parts = {"weighted_minutes": 21, "broken_promises": 1, "lost_orders": 0, "empty_km": 1.8}
    assert game.env.cost_parts() == pytest.approx(parts)


def test_the_tables_tell_the_day(town):
    env = Game(DISPATCH, "earliest-pickup", scenario=town).finish().env
    assert env.orders_table()[["name", "assigned", "pickup", "dropoff", "bundle"]].to_numpy().tolist() == [
        ["o1", 600, 612, 626, 0],
        ["o2", 602, 612, 635, 0],
        ["o3", 605, 622, 634, 2],
    ]
    assert env.moves_table().to_numpy().tolist() == [
        [0, 600, 603, "fetch", 0],
        [0, 614, 624, "deliver", 0],
        [0, 628, 633, "deliver", 1],
        [1, 605, 620, "fetch", 1],
        [1, 624, 632, "deliver", 2],
    ]
    assert env.couriers_table()[["name", "deliveries", "pay"]].to_numpy().tolist() == [
        ["c1", 2, 30],
        ["c2", 1, 15],
    ]


def test_each_cost_is_charged_at_the_decision_that_causes_it(town):
    _, *turns = Game(DISPATCH, "earliest-pickup", scenario=town).turns()
    assert [turn.reward for turn in turns] == pytest.approx([-0.03, -(2 + 4) - 5, -15 - 0.15])
    assert [turn.info["minutes"] for turn in turns[:2]] == [2, 3]


def test_the_dispatch_observation_of_the_second_order(town):
    game = Game(DISPATCH, "earliest-pickup", scenario=town, candidates=3).until(602)
    order, couriers = game.env.decision()
    assert (order, couriers.tolist(), game.info["action_mask"].tolist()) == (1, [-1, 0, 1, -1], [1, 1, 1, 0])
    expected = {
        "minutes_from_noon": -118,
        "spare_share": 1 / 2,
        "waiting_per_courier": 1 / 2,
        "age": 0,
        "ready_in": 10,
        "trip_minutes": 19,
        "promise_slack": 632 - 631,
        "door_to_hub_km": 1.5,
        # c1 would be free at 626 without o2. c2 would drive 25 minutes, collect at 629 and be free at 650.
        "valid": [1, 1, 1, 0],
        "passes": [1, 0, 0, 0],
        "idle": [0, 0, 1, 0],
        "joins": [0, 1, 0, 0],
        "delay": [0, 6, 17, 0],
        "km": [0, 0, 2.5, 0],
        "free_in": [0, 24, 0, 0],
        "work_minutes": [0, 637 - 626, 650 - 602, 0],
        "shift_left": [0, 720 - 637, 660 - 650, 0],
    }
    for name, value in expected.items():
        assert game.env.features.read(game.obs, name) == pytest.approx(value, abs=1e-3), name


def test_the_pairs_of_the_second_order(town):
    pairs = Game(FLEET, "earliest-pickup", scenario=town).until(602).obs["pairs"]
    columns = [
        PairColumn[name] for name in ("COURIER", "JOINS", "METRES", "DRIVE", "PICKUP", "DELAY", "FINISH")
    ]
    assert pairs[:, columns].tolist() == [[0, 1, 0, 0, 612, 6, 637], [1, 0, 2500, 25, 629, 17, 650]]


def test_a_courier_sent_ahead_saves_the_drive(town):
    game = Game(REPOSITION, "stay", scenario=town)
    assert game.env.decision()[0] == 1
    assert game.env.features.read(game.obs, "drive_minutes")[:3] == pytest.approx([0, 15, 25], abs=1e-3)
    game.step(1)  # c2 leaves for r2 at 600 and not at 605
    assert game.finish().env.orders_table()["avoidable_minutes"].tolist() == [2, 4, 10]


def test_an_order_that_nobody_takes_is_lost_90_minutes_after_it_was_ready(town):
    game = Game(FLEET, "constant", scenario=town)
    assert game.until(696).env.orders_table()["outcome"].tolist() == ["waiting"] * 3
    assert game.until(697).env.orders_table()["outcome"].tolist() == ["waiting", "waiting", "lost"]
    assert game.finish().total == pytest.approx(-3 * (120 + 5))
