"""What must hold on any day, checked on seeded awkward towns under random play."""

from collections import defaultdict

import numpy as np
import pytest
from city_views import COURIERS, DISPATCH, FLEET, PLAIN, REPOSITION, VIEWS, Game
from towns import EVERYTHING_ON, awkward_town, write_town

from courier_gym import CourierColumn, ZoneColumn
from courier_gym.sim import records

SEEDS = range(12)
each_view = pytest.mark.parametrize("view", VIEWS)


def games(view, switches, agent="random"):
    return (Game(view, agent, seed, **awkward_town(seed), **switches) for seed in SEEDS)


def orders_of(game):
    return records.order_table(game.env.core.simulation)


def own_costs(game):
    orders, costs = orders_of(game), game.env.costs
    return (
        game.env.segments.weights[orders["segment"]] * orders["avoidable_minutes"]
        + costs.broken_promise_cost * ~orders["promise_kept"]
        + costs.lost_order_cost * (orders["outcome"] != "delivered")
    )


@each_view
def test_each_order_ends_exactly_one_way(view, switches):
    seen = set()
    for game in games(view, switches):
        orders, metrics = orders_of(game.finish()), game.env.metrics()
        delivered, moves = orders["outcome"] == "delivered", game.env.moves_table()
        assert len(delivered) == len(game.env.core.city.days[0].orders)
        assert (
            sorted(moves["destination"][moves["purpose"] == "deliver"]) == orders["order"][delivered].tolist()
        )
        assert delivered.sum() == metrics["delivered"] == game.env.couriers_table()["deliveries"].sum()
        assert np.isnan(orders["pickup"][~delivered]).all()
        times = [orders[name][delivered] for name in ("placed", "assigned", "pickup", "dropoff")]
        assert (np.diff(times, axis=0) >= 0).all()
        waited = (orders["pickup"] - orders["ready"])[delivered]
        assert ((waited >= 0) & (waited <= 90)).all()
        assert (orders["promise_kept"] == (orders["click_to_door"] <= orders["promise"])).all()
        seen |= set(orders["outcome"])
    assert {"delivered", "cancelled" if switches else "lost"} <= seen <= {"delivered", "cancelled", "lost"}


@each_view
def test_no_courier_is_in_two_places(view, switches):
    for game in games(view, switches):
        orders, rules, shifts = orders_of(game.finish()), game.env.rules, game.known.couriers
        places, free = {}, dict(enumerate(shifts["on"]))
        for courier, departed, arrived, purpose, place in game.env.moves_table().itertuples(index=False):
            assert free[courier] <= departed <= arrived
            if purpose != "deliver":
                places[courier], free[courier] = ("restaurant", place), arrived
                continue
            pickup, first = orders["pickup"][place], orders["bundle"][place]
            if first == place:
                assert places[courier] == ("restaurant", orders["restaurant"][place])
                assert (
                    free[courier] + rules.pickup_minutes / 2 <= pickup == departed - rules.pickup_minutes // 2
                )
                assert (orders["bundle"] == first).sum() <= shifts["capacity"][courier]
                assert switches or pickup <= shifts["off"][courier]
            else:
                assert places[courier] == ("bundle", first)
                assert orders["restaurant"][place] == orders["restaurant"][first]
            assert orders["courier"][place] == courier
            assert orders["dropoff"][place] == arrived + np.ceil(rules.dropoff_minutes / 2)
            places[courier], free[courier] = ("bundle", first), arrived + rules.dropoff_minutes


@each_view
def test_rewards_add_up_to_the_cost_of_the_tables(view, switches):
    for game in games(view, switches):
        driving = game.env.costs.empty_km_cost * game.finish().env.couriers_table()["empty_km"].sum()
        assert -game.total == pytest.approx(own_costs(game).sum() + driving)
        assert -game.total == pytest.approx(game.env.metrics()["cost"])


def test_the_drive_to_a_job_that_is_cancelled_as_the_shift_ends_costs_nothing():
    harsh = {"patience_minutes": 1, "late_share": 1, "late_minutes": 30, "travel_noise": 1}
    harsh |= {"break_after_minutes": 10, "decline_share": 0.5}
    env = Game(FLEET, "random", 133, **awkward_town(133), **EVERYTHING_ON | harsh).finish().env
    assert env.cost_parts()["empty_km"] == pytest.approx(env.couriers_table()["empty_km"].sum())


def test_a_shift_is_paid_until_closing_at_most(tmp_path):
    couriers, orders = (
        [("c1", 0, 0, 1430, 1700), ("c2", 0, 0, 1400, 1500)],
        [("o1", 0, 20_000, 1405, "r1", 1410)],
    )
    game = Game(DISPATCH, "earliest-pickup", scenario=write_town(tmp_path, orders, couriers)).finish()
    assert game.minute > 1600
    assert game.env.couriers_table()["shift_minutes"].tolist() == [100, 26 * 60 - 1430]


@each_view
def test_the_minutes_of_the_steps_add_up_to_the_clock(view, switches):
    for game in games(view, switches):
        turns = list(game.turns())
        minutes = [(turn.info["courier_0"] if view == COURIERS else turn.info)["minutes"] for turn in turns]
        assert minutes == [0, *np.diff([turn.minute for turn in turns])]


def test_the_running_counts_of_zones_match_a_recount(switches):
    for game in games(FLEET, switches):
        for turn in every_seventh_minute(game):
            zones, couriers, orders = turn.obs["zones"], turn.obs["couriers"], orders_of(game)
            uncollected = np.isin(orders["outcome"], ["waiting", "assigned"])
            recounts = {
                ZoneColumn.ORDERS: orders["zone"][uncollected],
                ZoneColumn.ORDERS_TODAY: orders["zone"],
                ZoneColumn.COURIERS: couriers[:, CourierColumn.ZONE].astype(int),
            }
            for column, members in recounts.items():
                assert zones[:, column].tolist() == np.bincount(members, minlength=3).tolist()
            assert couriers[:, CourierColumn.IDLE].sum() <= zones[:, ZoneColumn.SPARE].sum() <= len(couriers)


def every_seventh_minute(game):
    return (turn for turn in game.turns() if turn.minute % 7 == 0)


def test_the_earliest_pickup_rule_scores_the_same_behind_three_views(switches):
    for trio in zip(
        *(games(view, switches, PLAIN[view]) for view in (DISPATCH, REPOSITION, COURIERS)), strict=True
    ):
        first, *others = (game.finish().env.metrics() for game in trio)
        assert others == [pytest.approx(first, nan_ok=True)] * 2


@pytest.mark.parametrize("view", [DISPATCH, REPOSITION, COURIERS])
def test_the_same_decisions_score_the_same_in_the_fleet_view(view, switches):
    for game, fleet in zip(games(view, switches), games(FLEET, switches, "constant"), strict=True):
        actions = decisions_by_minute(game, view)
        while not fleet.is_over:
            fleet.step(actions[fleet.minute])
        # Offers that were declined are not in the tables, so they are not made again.
        expected = game.env.metrics() | {"declines": 0}
        assert fleet.env.metrics() == pytest.approx(expected, nan_ok=True)
        assert fleet.total == pytest.approx(game.total)


def decisions_by_minute(game, view):
    actions = defaultdict(lambda: {"assign": [], "move": []})
    orders, hubs = game.finish().env.orders_table().dropna(subset="assigned"), game.env.map.hubs.tolist()
    for minute, courier, order in orders[["assigned", "courier", "order"]].to_numpy():
        actions[minute]["assign"].append((courier, order))
    for move in game.env.moves_table().query("purpose == 'move'").itertuples():
        actions[move.departed]["move"].append((move.courier, hubs.index(move.destination)))
    assert view != DISPATCH or not any(action["move"] for action in actions.values())
    return actions


def test_the_same_seed_gives_the_same_day_under_any_agent():
    played = [
        Game(view, agent, 3, scenario="tiny").finish() for view in VIEWS for agent in ("random", "greedy")
    ]
    first, *others = map(orders_of, played)
    for orders in others:
        for name in ("restaurant", "x", "y", "segment", "placed", "quoted_ready", "promise"):
            assert (orders[name] == first[name]).all()
        both = (orders["outcome"] == "delivered") & (first["outcome"] == "delivered")
        both &= np.maximum(orders["avoidable_minutes"], first["avoidable_minutes"]) < 120
        assert both.sum() > 10
        assert (orders["ready"] == first["ready"])[both].all()
        floors = [(table["dropoff"] - table["avoidable_minutes"])[both] for table in (orders, first)]
        assert (floors[0] == floors[1]).all()
    assert (first["ready"] > first["quoted_ready"]).any()
    for changed in ({"seed": 4}, {"seed": 3, "split": "test"}):
        assert (
            orders_of(Game(DISPATCH, scenario="tiny", **changed).finish())["x"].tolist()
            != first["x"].tolist()
        )


@pytest.mark.parametrize("view", [DISPATCH, FLEET])
def test_losing_an_order_never_lowers_its_own_cost(view, switches):
    for played, idle in zip(games(view, switches), games(view, switches, "constant"), strict=True):
        assert idle.finish().env.metrics()["undelivered"] == 1
        assert (own_costs(idle) >= own_costs(played.finish())).all()
