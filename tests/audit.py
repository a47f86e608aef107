"""Replays a written solution against the Grubhub rules, service times included.

It shares no code with the simulation, and reads nothing but the instance's and the solution's files.
"""

import csv
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean

LOST_MINUTES = 120


class AuditError(AssertionError):
    pass


def require(holds, problem):
    if not holds:
        raise AuditError(problem)


def audit(instance_folder, solution_folder):
    """The solution's measures, under the names of `metrics()`. A broken rule raises AuditError."""
    instance = Instance(Path(instance_folder))
    bundles, listed, moves = read_solution(Path(solution_folder))
    require(bundles.keys() | moves.keys() <= instance.couriers.keys(), "an unknown courier")
    served, busy = {}, {}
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
        busy[name] = courier.busy
    require(served.keys() == listed.keys(), "the files list different orders")
    for order, times in served.items():
        require(listed[order] == times, f"{order} is listed as {listed[order]}, but its replay gives {times}")
    return service_measures(instance, served, bundles) | work_measures(instance, served, busy)


def check_measures(audited, reported):
    for name, value in audited.items():
        require(math.isclose(value, reported[name], abs_tol=1e-9), f"{name} is {value}, not {reported[name]}")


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

    def floor(self, order):
        pickup = max(order["ready_time"], order["placement_time"] + self.half_pickup)
        direct = self.travel(self.restaurants[order["restaurant"]], order)
        return pickup + self.half_pickup + direct + self.half_dropoff


class Courier:
    """Follows one courier's lines. `free` is when it has arrived and finished any service."""

    def __init__(self, instance, name, shift, moves):
        self.instance, self.name, self.moves = instance, name, list(moves)
        self.place, self.point, self.free, self.busy = "0", shift, shift["on_time"], 0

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


def service_measures(instance, served, bundles):
    above_floor = [times[3] - instance.floor(instance.orders[order]) for order, times in served.items()]
    require(min(above_floor, default=0) >= 0, "an order beats its floor")
    count, lost = len(instance.orders), len(instance.orders) - len(served)
    measures = {
        "orders": count,
        "delivered": len(served),
        "undelivered": lost / count,
        "avoidable_minutes": (sum(min(late, LOST_MINUTES) for late in above_floor) + lost * LOST_MINUTES)
        / count,
    }
    if not served:
        return measures
    target = instance.terms["target click-to-door"]
    waits = [
        (dropoff - placed, pickup - ready, dropoff - ready)
        for placed, ready, pickup, dropoff, _ in served.values()
    ]
    to_door, to_pickup, from_ready = zip(*waits, strict=True)
    return measures | {
        "click_to_door": fmean(to_door),
        "click_to_door_excess": fmean(max(minutes - target, 0) for minutes in to_door),
        "promises_kept": sum(minutes <= target for minutes in to_door) / count,
        "ready_to_pickup": fmean(to_pickup),
        "ready_to_door": fmean(from_ready),
        "orders_per_bundle": len(served) / sum(map(len, bundles.values())),
    }


def work_measures(instance, served, busy):
    earned = dict.fromkeys(instance.couriers, 0)
    for *_, courier in served.values():
        earned[courier] += instance.terms["pay per order"]
    minutes = {name: shift["off_time"] - shift["on_time"] for name, shift in instance.couriers.items()}
    guaranteed = {name: own / 60 * instance.terms["guaranteed pay per hour"] for name, own in minutes.items()}
    worked = [name for name, own in minutes.items() if own]
    return {
        "pay": sum(max(earned[name], guaranteed[name]) for name in minutes),
        "on_guarantee": fmean(earned[name] < guaranteed[name] for name in worked),
        "utilisation": fmean(busy[name] / minutes[name] for name in worked),
    }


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
