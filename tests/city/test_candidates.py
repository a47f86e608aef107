"""The compiled search for candidates, against one that tries every courier and every place in every route.

The slow search reads only a snapshot, and so also shows that a snapshot holds all that an offer depends on.
"""

import itertools
import math
from collections import Counter
from typing import NamedTuple

import pytest
from city_views import FLEET, Game
from towns import awkward_town

from courier_gym import FLEET_COLUMNS

NEVER = 1 << 30


class Stop(NamedTuple):
    order: dict
    is_pickup: bool
    restaurant: int | None
    point: tuple


class Slow:
    def __init__(self, env, obs):
        self.rules, self.map = env.rules, env.map
        self.tables = {
            name: [
                dict(zip(columns.__members__, row, strict=True))
                for row in obs[name].reshape(-1, len(columns)).tolist()
            ]
            for name, columns in FLEET_COLUMNS.items()
        }
        self.now, self.pace = (self.tables["clock"][0][name] for name in ("MINUTE", "PACE"))
        self.placed = {order["ID"]: order for order in self.tables["placed"]}
        self.before, self.after = self.rules.before_pickup, self.rules.pickup_minutes // 2
        self.before_door = math.ceil(self.rules.dropoff_minutes / 2)
        self.routes = {courier["ID"]: [] for courier in self.tables["couriers"]}
        for row in self.tables["routes"]:
            self.routes[row["COURIER"]].append(self.stop(self.placed[row["ORDER"]], row["IS_PICKUP"]))

    def stop(self, order, is_pickup):
        restaurant = int(order["RESTAURANT"]) if is_pickup else None
        point = tuple(self.map.restaurants[restaurant]) if is_pickup else (order["X"], order["Y"])
        return Stop(order, bool(is_pickup), restaurant, point)

    def metres(self, activity, start, end):
        if not len(self.map.travel.places):
            return math.sqrt((start[0] - end[0]) ** 2 + (start[1] - end[1]) ** 2)
        return float(self.map.travel.metres(start, end, int(activity["VEHICLE"])))

    def earliest(self, order):
        return max(order["READY"], order["PLACED"] + self.before)

    def timed(self, courier, activity, route, new=None):
        """Each stop's time, load, metres, whether a break follows it, and when one is due."""
        stage, point, due = activity["STAGE"], (activity["X"], activity["Y"]), activity["BREAK_DUE"]
        load = sum(1 - 2 * stop.is_pickup for stop in self.routes[courier["ID"]])
        leave = self.now if stage == 0 else activity["DUE"]
        if activity["COMMITTED"]:
            leave = {2: leave, 3: activity["SINCE"], 4: leave - self.before_door}[stage]
        elif load == 0 and leave >= due:
            leave, due = self.rested(leave)
        rows, last = [], None
        for stop in route:
            is_new = new in (stop.order, last and last.order)
            pace = (self.pace if is_new else activity["PLAN_PACE"]) if stop.is_pickup else stop.order["PACE"]
            metres = self.metres(activity, point, stop.point)
            arrival = leave + math.ceil(metres * pace / courier["SPEED"])
            if stop.is_pickup:
                start = rows[-1][0] if same_visit(last, stop) else arrival + self.before
                time = max(start, self.earliest(stop.order), self.now)
                leave, load = time + self.after, load + 1
            else:
                time, leave, load = arrival + self.before_door, arrival + self.rules.dropoff_minutes, load - 1
            rows.append((time, load, metres, load == 0 and leave >= due, due))
            leave, due = self.rested(leave) if rows[-1][3] else (leave, due)
            point, last = stop.point, stop
        return rows

    def rested(self, minute):
        return (
            minute + self.rules.break_minutes,
            minute + self.rules.break_minutes + self.rules.break_after_minutes,
        )

    def places(self, courier, activity, route, old, pickup):
        """Each (pickup_after, dropoff_after) that the rules allow, the end of the route first."""
        count, visits = len(route), [row for row, stop in enumerate(route) if stop.is_pickup]
        if not self.rules.stacking:
            last = visits[-1] if visits else None
            if visits and route[last].restaurant == pickup.restaurant and old[last][1] < courier["CAPACITY"]:
                return [(last + 1, place) for place in range(last + 1, count + 1)]
            jobs = sum(old[row][1] == 1 for row in visits) - bool(
                activity["COMMITTED"] and route[0].is_pickup
            )
            return [] if jobs else [(count, count)]
        if len({stop.order["ID"] for stop in route}) >= 2 * courier["CAPACITY"]:
            return []
        gaps = [
            gap for gap in range(count + 1) if gap in (0, count) or not same_visit(route[gap - 1], route[gap])
        ]
        return [(count, count)] + [
            (first, second)
            for first, second in itertools.combinations_with_replacement(gaps, 2)
            if first < count
            and (first or not activity["COMMITTED"])
            and route[first].restaurant != pickup.restaurant
            if not any(old[row][3] for row in range(first, second - 1))
        ]

    def offer(self, courier, activity, waiting):
        order, route, best = self.placed[waiting["ID"]], self.routes[courier["ID"]], None
        pickup, door = self.stop(order, True), self.stop(order, False)
        old, stacking = self.timed(courier, activity, route), self.rules.stacking
        for first, second in self.places(courier, activity, route, old, pickup):
            changed = [*route[:first], pickup, *route[first:second], door, *route[second:]]
            new = self.timed(courier, activity, changed, order)
            (time, load, metres, _, due), dropoff = new[first], new.pop(second + 1)
            kept, is_last = (
                list(zip(route, old, new[:first] + new[first + 1 :], strict=True)),
                first == len(route),
            )
            delay = dropoff[0] - waiting["READY"] - waiting["TRIP"]
            delay = max(delay, time - waiting["READY"]) if stacking else delay
            changes = [after[0] - before[0] for stop, before, after in kept if not stop.is_pickup]
            delay += sum(max(change, 0) for change in changes) if stacking else sum(changes)
            joined = itertools.takewhile(lambda stop: same_visit(stop, pickup), route[:first][::-1])
            is_valid = (
                time <= min(courier["OFF"], waiting["LAST_PICKUP"])
                and metres <= self.rules.max_pickup_metres
                and courier["DECLINED"] != order["ID"]
                and max(row[1] for row in new) <= courier["CAPACITY"]
                and (load == 1 or time < due or same_visit(route[first - 1] if first else None, pickup))
                and all(
                    after[0] <= max(before[0], min(courier["OFF"], stop.order["READY"] + 90, 26 * 60))
                    for stop, before, after in kept[first:]
                    if stop.is_pickup
                )
                and not (
                    stacking
                    and any(time > max(old[first - 1][0], stop.order["READY"] + 90) for stop in joined)
                )
            )
            end = dropoff[0] if second == len(route) else new[-1][0]
            finish = (
                end + self.rules.dropoff_minutes // 2 if is_last else courier["FREE_AT"] + end - old[-1][0]
            )
            drive = math.ceil(metres * self.pace / courier["SPEED"])
            work = (
                finish - (time - self.before - drive)
                if is_last
                else max(finish - courier["FREE_AT"], self.rules.dropoff_minutes)
            )
            price = delay + work
            if stacking and not is_last:  # no cheaper than the pickup alone
                alone = self.timed(courier, activity, [*route[:first], pickup, *route[first:]], order)
                shifts = [
                    after[0] - before[0]
                    for stop, before, after in zip(
                        route[first:], old[first:], alone[first + 1 :], strict=True
                    )
                    if not stop.is_pickup
                ]
                least = time - waiting["READY"] + sum(max(shift, 0) for shift in shifts)
                price = max(price, least + max(shifts[-1], self.rules.dropoff_minutes))
            rank = (price, int(metres), finish) if stacking else (delay,)
            if is_valid and (best is None or rank < best[0]):
                best = (
                    rank,
                    [
                        max(delay, 0),
                        metres,
                        courier["ID"],
                        1 - is_last,
                        time,
                        finish,
                        first,
                        second,
                        max(rank[0], 0),
                    ],
                )
        return best and best[1]

    def candidates(self, waiting, count):
        couriers = self.tables["couriers"]
        offers = [
            self.offer(*rows, waiting) for rows in zip(couriers, self.tables["activities"], strict=True)
        ]
        best = sorted(filter(None, offers), key=lambda offer: (offer[-1], int(offer[1])))[:count]
        idle = [offer for offer, courier in zip(offers, couriers, strict=True) if offer and courier["IDLE"]]
        nearest = min(idle, key=lambda offer: int(offer[1]), default=None)
        return [*best[:-1], nearest] if count > 1 and nearest and nearest not in best else best

    def listed(self, waiting):
        names = ("DELAY", "METRES", "COURIER", "JOINS", "PICKUP", "FINISH", "PICKUP_AFTER", "DROPOFF_AFTER")
        rows = (
            pair | place for pair, place in zip(self.tables["pairs"], self.tables["insertions"], strict=True)
        )
        return [[row[name] for name in names] for row in rows if row["ORDER"] == waiting["ID"]]


def same_visit(stop, following):
    return stop is not None and stop.is_pickup and stop.restaurant == following.restaurant


def assert_slow_search_agrees(game, count, every, orders=3):
    """Counts the offers that join a route, and those with a drop-off between the new order's two stops."""
    seen = Counter()
    for turn in game.turns():
        if turn.minute % every == 0 and len(turn.obs["orders"]):
            slow = Slow(game.env, turn.obs)
            joining = [int(pair["ORDER_ROW"]) for pair in slow.tables["pairs"] if pair["JOINS"]][:1]
            rows = {*joining, *range(0, len(turn.obs["orders"]), 1 + len(turn.obs["orders"]) // orders)}
            for waiting in (slow.tables["orders"][row] for row in rows):
                expected = slow.candidates(waiting, count)
                assert slow.listed(waiting) == [pytest.approx(offer[:-1]) for offer in expected]
                seen.update(
                    joins=sum(offer[3] for offer in expected),
                    rides=sum(offer[7] > offer[6] for offer in expected),
                )
                seen["most couriers"] = max(seen["most couriers"], len(slow.routes))
    return seen


@pytest.mark.parametrize("stacking", [False, True], ids=["bundles", "stacking"])
@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_awkward_towns(switches, count, stacking):
    seen = Counter()
    for seed in range(count, count + 4):
        town = awkward_town(seed, streets=seed % 4 == 0)
        game = Game(FLEET, "random", seed, candidates=count, stacking=stacking, **town, **switches)
        seen += assert_slow_search_agrees(game, count, every=5)
    assert min(seen["joins"], seen["rides"]) > 0


@pytest.mark.parametrize(
    ("scenario", "stacking"), [("shortage", False), ("shortage", True), ("river", False)]
)
def test_a_fleet_so_large_that_it_is_searched_in_blocks(scenario, stacking):
    scale = {"fleet_scale": 8, "demand_scale": 16, "stacking": stacking}
    game = Game(FLEET, "earliest-pickup", scenario=scenario, candidates=4, **scale)
    seen = assert_slow_search_agrees(game, 4, every=60 if scenario == "shortage" else 125, orders=2)
    assert seen["joins"] > 0
    assert seen["most couriers"] > 400
