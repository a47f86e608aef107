"""Replays a finished day against the rules, and recomputes its measures, with no code of the simulation.

`audit` takes a Grubhub solution, and reads nothing but its files and the instance's. `audit_day` takes any
city's day, as its inputs and its three public tables, and holds it to docs/city.md and docs/streets.md.
"""

import csv
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean, pstdev
from types import SimpleNamespace

import numpy as np
from scipy import stats

LOST_MINUTES = 120
SHELF_MINUTES = 90
LONG_RIDE_MINUTES = 10
CLOSING = 26 * 60
CHANCE = 1e-9  # a fair draw is this rarely taken for an unfair one
ROUNDING = 1e-9


class AuditError(AssertionError):
    pass


def require(holds, problem):
    if not holds:
        raise AuditError(problem)


def check_measures(audited, reported):
    for name, value in audited.items():
        is_same = np.isclose(value, reported[name], rtol=1e-9, atol=1e-7, equal_nan=True)
        require(is_same, f"{name} is {value}, not {reported[name]}")


# The measures of either kind of day


def mean(values, of_none=math.nan):
    values = list(values)
    return fmean(values) if values else of_none


def earliest_pickup(order, before_pickup):
    return max(order.ready, order.placed + before_pickup)


def avoidable(order):
    return LOST_MINUTES if order.dropoff is None else min(max(order.dropoff - order.floor, 0), LOST_MINUTES)


def is_kept(order):
    return order.dropoff is not None and order.dropoff - order.placed <= order.promise


def service_measures(orders, visits, target):
    """An order that was not delivered has None for its `dropoff`."""
    served = [order for order in orders if order.dropoff is not None]
    to_door = [order.dropoff - order.placed for order in served]
    return {
        "orders": len(orders),
        "delivered": len(served),
        "undelivered": mean((order.dropoff is None for order in orders), 0),
        "avoidable_minutes": mean(map(avoidable, orders), 0),
        "promises_kept": mean(map(is_kept, orders), 1),
        "click_to_door": mean(to_door),
        "click_to_door_p90": np.percentile(to_door, 90) if served else math.nan,
        "click_to_door_excess": mean(max(minutes - target, 0) for minutes in to_door),
        "ready_to_pickup": mean(order.pickup - order.ready for order in served),
        "ready_to_door": mean(order.dropoff - order.ready for order in served),
        "ride_minutes": mean(order.dropoff - order.pickup for order in served),
        "orders_per_bundle": len(served) / visits if visits else math.nan,
    }


def wages(courier, per_order, per_hour):
    """What it earned by the order, and what it is guaranteed."""
    return courier.deliveries * per_order, courier.shift_minutes / 60 * per_hour


def work_measures(couriers, *rates):
    worked = [courier for courier in couriers if courier.shift_minutes]
    hourly = np.array([max(wages(courier, *rates)) / courier.shift_minutes for courier in worked])
    gaps = np.abs(hourly[:, None] - hourly)
    return {
        "pay": sum(max(wages(courier, *rates)) for courier in couriers),
        "on_guarantee": mean((np.less(*wages(courier, *rates)) for courier in worked), 0),
        "utilisation": mean((courier.busy / courier.shift_minutes for courier in worked), 0),
        "earnings_gini": gaps.mean() / hourly.mean() / 2 if hourly.any() else 0,
    }


# A Grubhub solution


def audit(instance_folder, solution_folder):
    """The solution's measures, under the names of `metrics()`. A broken rule raises AuditError."""
    instance = Instance(Path(instance_folder))
    bundles, listed, moves = read_solution(Path(solution_folder))
    require(bundles.keys() | moves.keys() <= instance.couriers.keys(), "an unknown courier")
    served, couriers = {}, []
    for name, shift in instance.couriers.items():
        courier = Courier(instance, name, shift, moves[name])
        for assigned, pickup, orders in sorted(bundles[name], key=lambda bundle: bundle[1]):
            check_bundle(instance, shift, assigned, pickup, orders)
            courier.collect(instance.orders[orders[0]]["restaurant"], pickup)
            for order in orders:
                require(order not in served, f"{order} is delivered twice")
                known = instance.orders[order]
                served[order] = (
                    known["placement_time"],
                    known["ready_time"],
                    pickup,
                    courier.deliver(order),
                    name,
                )
        courier.drive_empty(until=math.inf)
        couriers.append(courier)
    require(served.keys() == listed.keys(), "the files list different orders")
    for order, times in served.items():
        require(listed[order] == times, f"{order} is listed as {listed[order]}, but its replay gives {times}")
    orders, terms = [instance.outcome(name, served.get(name)) for name in instance.orders], instance.terms
    visits = sum(map(len, bundles.values()))
    return service_measures(orders, visits, terms["target click-to-door"]) | work_measures(
        couriers, terms["pay per order"], terms["guaranteed pay per hour"]
    )


class Instance:
    def __init__(self, folder):
        (self.terms,) = read_rows(folder / "instance_parameters.txt")
        self.restaurants, self.orders, self.couriers = (
            {row[kind]: row for row in read_rows(folder / f"{kind}s.txt")}
            for kind in ("restaurant", "order", "courier")
        )
        self.half_pickup = self.terms["pickup service minutes"] / 2
        self.half_dropoff = self.terms["dropoff service minutes"] / 2

    def travel(self, start, end):
        metres = math.sqrt((start["x"] - end["x"]) ** 2 + (start["y"] - end["y"]) ** 2)
        return math.ceil(metres / self.terms["meters_per_minute"])

    def outcome(self, name, times):
        given, (pickup, dropoff) = self.orders[name], times[2:4] if times else (None, None)
        order = SimpleNamespace(
            placed=given["placement_time"], ready=given["ready_time"], pickup=pickup, dropoff=dropoff
        )
        direct = (
            self.half_pickup + self.travel(self.restaurants[given["restaurant"]], given) + self.half_dropoff
        )
        order.floor = earliest_pickup(order, self.half_pickup) + direct
        order.promise = self.terms["target click-to-door"]
        require(dropoff is None or dropoff >= order.floor, f"{name} beats its floor")
        return order


class Courier:
    """Follows one courier's lines. `free` is when it has arrived and finished any service."""

    def __init__(self, instance, name, shift, moves):
        self.instance, self.name, self.moves = instance, name, list(moves)
        self.place, self.point, self.free, self.busy = "0", shift, shift["on_time"], 0
        self.deliveries, self.shift_minutes = 0, shift["off_time"] - shift["on_time"]

    def collect(self, restaurant, pickup):
        self.drive_empty(until=pickup)
        require(self.place == restaurant, f"{self.name} is not at {restaurant} for its pickup at {pickup}")
        require(
            pickup >= self.free + self.instance.half_pickup, f"{self.name} cuts the service before a pickup"
        )
        self.free = pickup + self.instance.half_pickup
        self.busy += 2 * self.instance.half_pickup

    def deliver(self, order):
        require(self.moves and self.moves[0][2] == order, f"{self.name} does not drive on to {order}")
        self.drive(self.instance.orders[order])
        dropoff = self.free + self.instance.half_dropoff
        self.free = dropoff + self.instance.half_dropoff
        self.busy += 2 * self.instance.half_dropoff
        self.deliveries += 1
        return dropoff

    def drive_empty(self, until):
        while self.moves and self.moves[0][0] < until:
            destination = self.moves[0][2]
            require(destination in self.instance.restaurants, f"{self.name} drives empty to {destination}")
            self.drive(self.instance.restaurants[destination])

    def drive(self, point):
        departure, origin, destination = self.moves.pop(0)
        require(origin == self.place, f"{self.name} leaves {origin} while it is at {self.place}")
        require(
            departure >= self.free, f"{self.name} leaves at {departure}, before it is free at {self.free}"
        )
        minutes = self.instance.travel(self.point, point)
        self.place, self.point, self.free = destination, point, departure + minutes
        self.busy += minutes


def check_bundle(instance, shift, assigned, pickup, names):
    require(names and set(names) <= instance.orders.keys(), f"unknown orders in {names}")
    orders = [instance.orders[name] for name in names]
    require(len({order["restaurant"] for order in orders}) == 1, f"{names} are from several restaurants")
    require(
        all(order["placement_time"] <= assigned for order in orders), f"{names} are assigned before placed"
    )
    require(all(order["ready_time"] <= pickup for order in orders), f"{names} are collected before ready")
    require(assigned <= pickup, f"{names} are collected before assigned")
    require(pickup <= shift["off_time"], f"{names} are collected after the shift")


def read_rows(path):
    names = ("order", "restaurant", "courier")
    rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
    return [{key: cell if key in names else float(cell) for key, cell in row.items()} for row in rows]


def read_solution(folder):
    bundles, listed, moves, previous = defaultdict(list), {}, defaultdict(list), None
    for assigned, pickup, courier, *orders in read_lines(
        folder, "assignments", "assignment_time pickup_time courier orders"
    ):
        bundles[courier].append((int(assigned), int(pickup), orders))
    for order, *times, courier in read_lines(
        folder, "orders", "order placement_time ready_time pickup_time dropoff_time courier"
    ):
        require(order not in listed, f"{order} is listed twice")
        listed[order] = *map(int, times), courier
    for courier, departure, origin, destination in read_lines(
        folder, "couriers", "courier departure_time origin destination"
    ):
        require(courier == previous or courier not in moves, f"the lines of {courier} do not stand together")
        moves[courier].append((int(departure), origin, destination))
        previous = courier
    return bundles, listed, moves


def read_lines(folder, name, header):
    first, *lines = (folder / f"solution_info_{name}.txt").read_text().splitlines()
    require(first == header, f"the header of the {name} is {first!r}")
    return [line.split(" ") for line in lines]


# A day of any city


def record_of(env):
    """What `audit_day` reads of a day that was played from its start: plain numbers, arrays and rows."""
    env = env.unwrapped
    day, travel = env.core.simulation.days[0], env.map.travel
    return SimpleNamespace(
        rules=SimpleNamespace(**env.parameters()),
        given=rows_of(day.orders.dtype.names, day.orders.tolist()),
        shifts=rows_of(day.shifts.dtype.names, day.shifts.tolist()),
        rain=day.rain,
        slowdown=env.map.slowdown_by_hour,
        restaurants=list(map(tuple, env.map.restaurants.tolist())),
        zones=env.map.restaurant_zones.tolist(),
        hubs=env.map.hubs.tolist(),
        weights=env.segments.weights,
        places=travel.places,
        table=travel.table,
        reach=travel.reach,
        detour=travel.detour,
        orders=frame_rows(env.orders_table()),
        couriers=frame_rows(env.couriers_table()),
        moves=frame_rows(env.moves_table()),
        last_minute=int(env.snapshot()["clock"][0]),
        measures=env.metrics(),
    )


def rows_of(names, rows):
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]


def frame_rows(frame):
    return rows_of(frame.columns, frame.astype(object).where(frame.notna(), None).to_numpy().tolist())


def audit_day(record):
    """The day's measures, which equal the env's own. A broken rule raises AuditError.

    Declines and invalid actions leave no trace in the tables, so their counts are not checked.
    """
    day = Day(record)
    require([row.order for row in record.orders] == list(range(len(record.given))), "an order is missing")
    begun = sum(shift.on <= record.last_minute for shift in record.shifts)
    require([row.courier for row in record.couriers] == list(range(begun)), "a courier is missing")
    orders = [day.order(given, row) for given, row in zip(record.given, record.orders, strict=True)]
    own_orders, own_moves = grouped(orders, "courier"), grouped(record.moves, "courier")
    require((own_orders.keys() - {-1}) | own_moves.keys() <= set(range(begun)), "an unknown courier")
    couriers = [Shift(day, number, own_orders[number], own_moves[number]) for number in range(begun)]
    for courier, row in zip(couriers, record.couriers, strict=True):
        courier.replay()
        courier.check_row(row)
    day.check_noise()
    measures = day_measures(record, orders, couriers)
    check_measures(measures, record.measures)
    return measures


def grouped(rows, field):
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, field)].append(row)
    return groups


class Day:
    """The city's travel and kitchens. `noises` collects the range in which each trip's noise must lie."""

    def __init__(self, record):
        self.record, self.rules, self.noises, self.known_places = record, record.rules, [], {}
        rules = record.rules
        self.after_pickup, self.after_dropoff = rules.pickup_minutes // 2, rules.dropoff_minutes // 2
        self.before_pickup = rules.pickup_minutes - self.after_pickup
        self.before_dropoff = rules.dropoff_minutes - self.after_dropoff
        self.spread = rules.travel_noise if rules.traffic else 0
        self.fastest = {(shift.vehicle, shift.speed) for shift in record.shifts}
        # Where nothing can run late, what was planned is what happens.
        is_late = rules.late_kitchens or any(order.lateness > 0 for order in record.given)
        self.is_certain = not (rules.traffic or rules.cancellations or is_late)

    def place(self, point):
        if point not in self.known_places:
            squares = ((self.record.places - point) ** 2).sum(axis=1)
            is_near = squares.min(initial=math.inf) <= self.record.reach**2
            self.known_places[point] = squares.argmin() if is_near else None
        return self.known_places[point]

    def metres(self, vehicle, start, end):
        first, last = self.place(start), self.place(end)
        if first is None or last is None or first == last:
            return math.sqrt((start[0] - end[0]) ** 2 + (start[1] - end[1]) ** 2) * self.record.detour
        return float(self.record.table[vehicle, first, last])

    def pace(self, minute):
        if not self.rules.traffic:
            return 1.0
        hour = int(minute // 60)
        return self.record.slowdown[hour % 24] * (
            1 + self.rules.rain_slowdown * self.record.rain[min(hour, 23)]
        )

    def noise(self, usual, minutes, trip):
        """The least and most noise with which a trip of `usual` minutes, unrounded, takes `minutes`."""
        if not (self.spread and usual):
            require(minutes == math.ceil(usual), f"{trip} takes {minutes} minutes, not {math.ceil(usual)}")
            return 0, math.inf
        least, most = max(minutes - 1, 0) / usual, max(minutes, 0) / usual
        is_likely = self.deviations(most) > -6.5 and self.deviations(least) < 6.5
        require(is_likely, f"{trip} takes {minutes} minutes, which no noise makes of {usual:.1f}")
        return least, most

    def deviations(self, noise):
        """Noise is log-normal with a mean of 1, so this is standard normal."""
        return math.log(noise) / self.spread + self.spread / 2 if noise else -math.inf

    def check_noise(self):
        """A point drawn evenly from each trip's share of the distribution is uniform, rounding or not."""
        if not (self.spread and self.noises):
            return
        low, high = stats.norm.cdf([list(map(self.deviations, own)) for own in self.noises]).T
        shares = low + np.random.default_rng(0).random(len(low)) * (high - low)
        squares = stats.chi2.cdf((stats.norm.ppf(shares) ** 2).sum(), len(shares))
        is_fair = stats.kstest(shares, "uniform", method="asymp").pvalue > CHANCE < squares < 1 - CHANCE
        require(is_fair, "the trips' noise is not distributed as stated")

    def order(self, given, row):
        """A copy of the order's row, checked against what was given, with what the replay needs."""
        order, name = SimpleNamespace(**vars(row)), f"order {row.order}"
        for field in ("placed", "restaurant", "x", "y", "segment", "promise"):
            require(
                getattr(row, field) == getattr(given, field), f"{name} has another {field} than was given"
            )
        require(row.quoted_ready == given.ready, f"{name} has another quote than was given")
        require(row.zone == self.record.zones[given.restaurant], f"{name} is in another zone")
        require(row.outcome in ("delivered", "cancelled", "lost"), f"{name} never ends")
        is_delivered = row.outcome == "delivered"
        traces = {row.pickup is not None, row.dropoff is not None, row.bundle != -1, is_delivered}
        require(len(traces) == 1, f"{name} is {row.outcome}, which does not fit its times")
        require((row.courier != -1) == (row.assigned is not None) >= is_delivered, f"{name} has no courier")
        require(row.assigned is None or row.assigned >= row.placed, f"{name} is assigned before placed")

        cooked = max(given.ready + given.lateness, given.placed)
        if is_delivered or cooked == given.ready:  # an order that is gone may never learn of its kitchen
            is_right = (
                row.ready is None or row.ready == cooked or (row.ready > cooked and self.rules.late_kitchens)
            )
            require(is_right, f"{name} is ready at {row.ready}, not when its kitchen was")
        order.ready = cooked if row.ready is None else row.ready
        order.earliest = earliest_pickup(order, self.before_pickup)
        order.last = min(int(max(order.ready, cooked)) + SHELF_MINUTES, CLOSING)
        order.gone_from = order.last + 1
        if row.outcome == "cancelled":
            order.gone_from = math.floor(row.placed + row.promise) + 1
            could = self.rules.cancellations and order.gone_from <= order.last
            require(could, f"{name} is cancelled, which its customer could not do")
        if is_delivered:
            self.check_delivered(order, name)
        require(row.avoidable_minutes == avoidable(order), f"{name} has other avoidable minutes")
        require(row.promise_kept == is_kept(order), f"{name} misreports its promise")
        return order

    def check_delivered(self, order, name):
        require(order.pickup <= order.dropoff, f"{name} is dropped off before its pickup")
        require(order.assigned <= order.pickup, f"{name} is collected before assigned")
        require(order.earliest <= order.pickup, f"{name} is collected before ready")
        require(order.pickup <= order.last, f"{name} is collected after it was lost")
        require(order.click_to_door == order.dropoff - order.placed, f"{name} has another click-to-door")
        ends, pace = (self.record.restaurants[order.restaurant], (order.x, order.y)), self.pace(order.placed)
        metres = {vehicle: self.metres(vehicle, *ends) for vehicle in range(len(self.record.table))}
        usual = min(metres[vehicle] * pace / speed for vehicle, speed in self.fastest)
        drive = order.direct_minutes - self.after_pickup - self.before_dropoff
        order.noise = self.noise(usual, drive, f"the direct trip of {name}")
        order.floor = order.earliest + order.direct_minutes


class Shift:
    """Follows one courier's trips.

    The tables do not say when an order was cancelled, and so how long its courier waited in vain. `states`
    therefore holds each pair that is still possible of when it is free, and when its next break is due.
    """

    def __init__(self, day, number, orders, moves):
        self.day, self.rules, self.name, self.moves = day, day.rules, f"courier {number}", moves
        self.shift = shift = day.record.shifts[number]
        self.orders, self.gone = orders, [order for order in orders if order.dropoff is None]
        self.served = [order for order in orders if order.dropoff is not None]
        turns = {move.destination: turn for turn, move in enumerate(moves) if move.purpose == "deliver"}
        by_turn = sorted(self.served, key=lambda order: (order.pickup, turns.get(order.order, math.inf)))
        self.bundles, self.bag = list(grouped(by_turn, "bundle").values()), {}
        self.point, self.handed_over = (shift.x, shift.y), None
        due = shift.on + self.rules.break_after_minutes if self.rules.breaks else math.inf
        self.states = {(max(shift.on, 0), due)}
        self.busy = self.empty_metres = self.deliveries = self.visits = 0
        self.shift_minutes = max(min(shift.off, CLOSING) - shift.on, 0)

    def require(self, holds, problem):
        require(holds, f"{self.name} {problem}")

    def keep(self, states, problem):
        self.states = set(states)
        self.require(self.states, problem)

    def free_at(self, minutes):
        self.states = {(minute, due) for minute in minutes for _, due in self.states}

    def replay(self):
        self.check_assignments()
        for move, following in zip(self.moves, [*self.moves[1:], None], strict=False):
            self.set_out(move)
            if move.purpose == "deliver":
                self.deliver(move)
            elif move.purpose == "fetch":
                self.fetch(move, following)
            else:
                self.go_to_hub(move)
        self.require(not self.bag, f"ends the day with {list(self.bag)} on board")
        self.require(not self.bundles, "never fetches an order that it is said to deliver")

    def check_assignments(self):
        for order in self.orders:
            soonest = max(order.assigned, min(order.quoted_ready, order.ready))
            is_in_shift = self.shift.on <= order.assigned and soonest <= self.shift.off
            self.require(is_in_shift, f"takes order {order.order} outside its shift")
            held = sum(other.assigned <= order.assigned < other.dropoff for other in self.served)
            self.require(held <= 2 * self.shift.capacity, "holds over twice its capacity")
        if self.rules.stacking and self.day.is_certain:
            self.require(not self.gone, "lets an order that it has taken pass its last minute")

    def set_out(self, move):
        """It leaves when it is free, rested and has something to do: no sooner, and no later."""
        left = move.departed
        self.keep(
            ((free, due) for free, due in self.states if free <= left), f"leaves at {left}, before it is free"
        )
        called = -math.inf
        if not self.bag:
            rested = (self.after_breaks(*state, left) for state in self.states)
            self.keep(
                ((free, due) for free, due in rested if free <= left), f"works through a break at {left}"
            )
            called = min((order.assigned for bundle in self.bundles for order in bundle), default=math.inf)
        self.keep(
            ((free, due) for free, due in self.states if left <= max(free, called)), f"dawdles until {left}"
        )
        self.require(
            move.purpose != "move" or called > left, f"moves to a hub at {left}, when it is not idle"
        )

    def after_breaks(self, free, due, until):
        while due <= until:
            free = max(free, due) + self.rules.break_minutes
            due = free + self.rules.break_after_minutes
        return free, due

    def drive(self, move, goal, pace, within=(0, math.inf)):
        """Returns the metres, and the minutes without noise. `within` is what is known of the noise."""
        metres = self.day.metres(self.shift.vehicle, self.point, goal)
        usual, minutes = metres * pace / self.shift.speed, move.arrived - move.departed
        least, most = self.day.noise(usual, minutes, f"the trip of {self.name} at {move.departed}")
        is_same = max(least, within[0]) <= min(most, within[1]) + ROUNDING
        self.require(is_same, f"drives at {move.departed} with other noise than the order's direct trip")
        if usual:
            self.day.noises.append((least, most))
        self.point, self.busy = goal, self.busy + minutes
        self.empty_metres += 0 if self.bag else metres
        return metres, usual

    def go_to_hub(self, move):
        self.require(
            move.destination in self.day.record.hubs, f"moves to {move.destination}, which is no hub"
        )
        goal = self.day.record.restaurants[move.destination]
        _, usual = self.drive(move, goal, self.day.pace(move.departed))
        self.require(usual > 0, "moves to the hub at which it stands")
        self.require(move.departed + math.ceil(usual) <= self.shift.off, "moves to a hub after its shift")
        self.free_at([move.arrived])

    def fetch(self, move, following):
        restaurant, left = move.destination, move.departed
        self.require(self.rules.stacking or not self.bag, "fetches with food on board, without stacking")
        # With food on board, it turns to its next stop at the hand-over, before the rest of the service.
        turned = self.handed_over if self.bag and self.handed_over is not None else left
        bundle, gone = (
            self.bundle_of(move, following),
            [one for one in self.gone if one.restaurant == restaurant],
        )
        called = min((order.assigned for order in bundle + gone), default=math.inf)
        self.require(called <= turned, f"sets out for restaurant {restaurant} at {left} without an order")
        if self.bag:
            self.keep(
                (state for state in self.states if called < state[1]), "puts off a break for a new visit"
            )
        metres, _ = self.drive(move, self.day.record.restaurants[restaurant], self.day.pace(turned))
        # A later insertion or a cancellation changes the stop before, from which the limit was measured.
        is_as_offered = not self.gone and not (
            self.rules.stacking
            and any(called <= one.assigned <= left for one in self.served if one not in bundle)
        )
        if self.rules.pickup_limit and is_as_offered:
            self.require(metres <= 1000 * self.rules.max_pickup_km, f"passes the pickup limit at {left}")
        served = move.arrived + self.day.before_pickup
        waited_until = max([served, *(order.earliest for order in gone)])
        if bundle:
            self.collect(bundle, served, waited_until)
        else:
            given_up = max(move.arrived, min(order.gone_from for order in gone))
            self.handed_over = None
            self.free_at(range(given_up, int(max(given_up, waited_until)) + 1))

    def bundle_of(self, move, following):
        """What it collects after this trip: nothing, if the trip is in vain."""
        if following and (following.purpose, following.destination) == ("fetch", move.destination):
            return []
        until = following.departed if following else math.inf
        due = [
            own for own in self.bundles if own[0].restaurant == move.destination and own[0].pickup <= until
        ]
        # Without service times, a restaurant can have two visits in a minute. It set out for the first.
        bundle = min(due, key=lambda own: all(order.assigned > move.departed for order in own), default=[])
        self.bundles = [own for own in self.bundles if own is not bundle]
        return bundle

    def collect(self, bundle, served, waited_until):
        pickup, names = bundle[0].pickup, [order.order for order in bundle]
        is_one = len({(order.restaurant, order.pickup) for order in bundle}) == 1
        self.require(
            is_one and bundle[0].bundle in names, f"does not collect the bundle {names} in one visit"
        )
        self.require(pickup >= served, f"cuts the service before the pickup of {names}")
        latest = max(waited_until, *(order.earliest for order in bundle))
        self.require(pickup <= latest, f"waits for nothing before the pickup of {names}")
        self.require(pickup <= self.shift.off or not self.day.is_certain, f"collects {names} after its shift")
        self.bag |= {order.order: order for order in bundle}
        self.require(len(self.bag) <= self.shift.capacity, f"carries {list(self.bag)}, over its capacity")
        self.visits, self.busy, self.handed_over = (
            self.visits + 1,
            self.busy + self.rules.pickup_minutes,
            pickup,
        )
        self.free_at([pickup + self.day.after_pickup])

    def deliver(self, move):
        self.require(
            move.destination in self.bag, f"delivers order {move.destination}, which it does not carry"
        )
        order = self.bag[move.destination]
        self.drive(move, (order.x, order.y), self.day.pace(order.placed), order.noise)
        dropoff = move.arrived + self.day.before_dropoff
        self.require(
            order.dropoff == dropoff, f"hands order {order.order} over at {dropoff}, not {order.dropoff}"
        )
        del self.bag[order.order]
        self.deliveries, self.handed_over = self.deliveries + 1, dropoff
        self.busy += self.rules.dropoff_minutes
        self.free_at([dropoff + self.day.after_dropoff])

    def waves(self):
        """Of the orders that it delivered."""
        count, empty_at = 0, -math.inf
        for assigned, dropoff in sorted((order.assigned, order.dropoff) for order in self.served):
            count, empty_at = count + (assigned >= empty_at), max(empty_at, dropoff)
        return count

    def check_row(self, row):
        earned, guaranteed = wages(self, self.rules.pay_per_order, self.rules.pay_per_hour)
        own = {
            "on": self.shift.on,
            "off": self.shift.off,
            "shift_minutes": self.shift_minutes,
            "deliveries": self.deliveries,
            "busy_minutes": self.busy,
            "empty_km": self.empty_metres / 1000,
            "pay": max(earned, guaranteed),
            "on_guarantee": earned < guaranteed,
        }
        for column, value in own.items():
            self.require(math.isclose(value, getattr(row, column)), f"has {value} for its {column}")


def day_measures(record, orders, couriers):
    rules, served = record.rules, [order for order in orders if order.dropoff is not None]
    extra = [max(order.dropoff - order.pickup - order.direct_minutes, 0) for order in served]
    by_zone = {zone: fmean(map(avoidable, own)) for zone, own in grouped(orders, "zone").items()}
    waves, empty_km = sum(one.waves() for one in couriers), sum(one.empty_metres for one in couriers) / 1000
    return {
        **service_measures(orders, sum(courier.visits for courier in couriers), rules.target_minutes),
        **work_measures(couriers, rules.pay_per_order, rules.pay_per_hour),
        "cancelled": mean((order.outcome == "cancelled" for order in orders), 0),
        "zone_spread": pstdev(by_zone[order.zone] for order in orders) if orders else 0,
        "extra_ride_minutes": mean(extra),
        "long_rides": mean(minutes > LONG_RIDE_MINUTES for minutes in extra),
        "orders_per_wave": len(served) / waves if waves else math.nan,
        "empty_km": empty_km,
        "cost": sum(record.weights[order.segment] * avoidable(order) for order in orders)
        + rules.broken_promise_cost * sum(not is_kept(order) for order in orders)
        + rules.lost_order_cost * (len(orders) - len(served))
        + rules.empty_km_cost * empty_km,
    }
