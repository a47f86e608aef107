"""The compiled search for candidates, against one that tries every courier and every place in a bundle."""

import math

import pytest
from city_views import FLEET, Game
from towns import awkward_town

from courier_gym import OrderColumn, PairColumn
from courier_gym.sim.state import IDLE, NONE

COLUMNS = [PairColumn[name] for name in ("DELAY", "METRES", "COURIER", "JOINS", "PICKUP", "FINISH")]


def dropoffs(rules, courier, pickup, stops):
    time, place, times = pickup + rules.pickup_minutes // 2, (stops[0]["pickup_x"], stops[0]["pickup_y"]), []
    for stop in stops:
        time += math.ceil(math.dist(place, (stop["x"], stop["y"])) * stop["pace"] / courier["speed"])
        times.append(time + math.ceil(rules.dropoff_minutes / 2))
        time, place = time + rules.dropoff_minutes, (stop["x"], stop["y"])
    return times


def open_bundle(world, courier, order):
    """The stops of the courier's last job, if the order can still join it."""
    stop, stops = courier["job"] if courier["queued"] == NONE else courier["queued"], []
    while stop != NONE:
        stops.append(world.orders[stop])
        stop = stops[-1]["next"]
    is_open = stops and stops[0]["pickup"] == NONE and len(stops) < courier["capacity"]
    return stops if is_open and stops[0]["restaurant"] == order["restaurant"] else []


def slow_offer(world, rules, index, order_index):
    courier, order = world.couriers[index], world.orders[order_index]
    floor = order["earliest"] + order["tail"]
    if stops := open_bundle(world, courier, order):
        metres, pickup = 0.0, max(courier["open_pickup"], order["earliest"])
        before = dropoffs(rules, courier, courier["open_pickup"], stops)
        routes = ([*stops[:place], order, *stops[place:]] for place in range(len(stops) + 1))
        after = min((dropoffs(rules, courier, pickup, route) for route in routes), key=sum)
        delay, finish = max(sum(after) - sum(before) - floor, 0), courier["free_at"] + after[-1] - before[-1]
    elif courier["queued"] == NONE:
        metres = math.dist((courier["free_x"], courier["free_y"]), (order["pickup_x"], order["pickup_y"]))
        drive = math.ceil(metres * world.clock["pace"] / courier["speed"])
        arrival = max(courier["free_at"], world.clock["minute"]) + drive
        pickup = max(arrival + math.ceil(rules.pickup_minutes / 2), order["earliest"])
        (dropoff,) = dropoffs(rules, courier, pickup, [order])
        delay, finish = dropoff - floor, dropoff + rules.dropoff_minutes // 2
    else:
        return None
    in_time = pickup <= min(courier["off"], order["ready"] + 90, 26 * 60)
    in_reach = not rules.pickup_limit or metres <= 1000 * rules.max_pickup_km
    if in_time and in_reach and courier["declined"] != order_index:
        return [delay, metres, index, int(bool(stops)), pickup, finish]
    return None


def slow_candidates(world, rules, order_index, count):
    on_duty = world.on_duty[: world.clock["duty_count"]]
    offers = [offer for index in on_duty if (offer := slow_offer(world, rules, index, order_index))]
    best = sorted(offers, key=lambda offer: (offer[0], int(offer[1])))[:count]
    idle = [offer for offer in offers if world.couriers[offer[2]]["stage"] == IDLE]
    nearest = min(idle, key=lambda offer: int(offer[1]), default=None)
    return [*best[:-1], nearest] if count > 1 and nearest and nearest not in best else best


def assert_slow_search_agrees(game, count, every):
    joins = 0
    for turn in game.turns():
        pairs = turn.obs["pairs"]
        for order in turn.obs["orders"][:4, OrderColumn.ID].astype(int) if turn.minute % every == 0 else ():
            found = pairs[pairs[:, PairColumn.ORDER] == order][:, COLUMNS].tolist()
            expected = slow_candidates(game.world, game.env.rules, order, count)
            assert found == [pytest.approx(offer) for offer in expected]
            joins += sum(offer[3] for offer in expected)
    return joins


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_awkward_towns(switches, count):
    games = (
        Game(FLEET, "random", seed, candidates=count, **awkward_town(seed), **switches) for seed in range(6)
    )
    assert sum(assert_slow_search_agrees(game, count, every=3) for game in games) > 20


def test_a_fleet_of_hundreds():
    game = Game(FLEET, "earliest-pickup", scenario="dinner-rush", fleet_scale=3, demand_scale=3, candidates=4)
    assert assert_slow_search_agrees(game, 4, every=25) > 0
