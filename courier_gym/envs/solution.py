"""A played day in the solution format of the Grubhub meal-delivery problem."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.envs.city import CityRecords
from courier_gym.errors import CourierGymError
from courier_gym.sim.minute import is_over
from courier_gym.sim.records import move_table
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import DELIVERED
from courier_gym.storage import whole_file

Lines = Iterator[tuple[Any, ...]]


def write_mdrp_solution(env: Any, folder: str | Path) -> None:
    """Write the three `solution_info_*.txt` files of the day that `env` has just played to its end."""
    if not isinstance(env.unwrapped, CityRecords):
        raise CourierGymError("a solution needs a single env on a city, such as CourierDispatch-v0.")
    simulation = env.unwrapped.started_core().simulation
    if not is_over(simulation.world().clock):
        raise CourierGymError("the day is not over: step until it terminates, then write its solution.")
    solution = _Solution(simulation)
    files = {"assignments": solution.assignments(), "orders": solution.orders(), "couriers": solution.trips()}
    for name, lines in files.items():
        with whole_file(Path(folder) / f"solution_info_{name}.txt") as scratch:
            scratch.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")


class _Solution:
    def __init__(self, simulation: Simulation) -> None:
        day, city_map = simulation.days[0], simulation.city.map
        self._simulation = simulation
        self._orders = simulation.world().orders[: len(day.orders)]
        self._delivered = np.flatnonzero(self._orders["status"] == DELIVERED)
        self._order_names = _names(day.order_names, "o", len(day.orders))
        self._courier_names = _names(day.courier_names, "c", len(day.shifts))
        self._restaurant_names = _names(city_map.restaurant_names, "r", len(city_map.restaurants))

    def assignments(self) -> Lines:
        yield "assignment_time", "pickup_time", "courier", "orders"
        for first in np.unique(self._orders["bundle"][self._delivered]).tolist():
            stops = [first]
            while (following := self._orders["next"][stops[-1]]) >= 0:
                stops.append(following)
            bundle = self._orders[stops]
            courier, names = self._courier_names[bundle["courier"][0]], (self._order_names[s] for s in stops)
            yield bundle["assigned"].max(), bundle["pickup"][0], courier, *names

    def orders(self) -> Lines:
        yield "order", "placement_time", "ready_time", "pickup_time", "dropoff_time", "courier"
        times = self._orders[["placed", "ready", "pickup", "dropoff", "courier"]][self._delivered].tolist()
        for index, (*minutes, courier) in zip(self._delivered, times, strict=True):
            yield self._order_names[index], *minutes, self._courier_names[courier]

    def trips(self) -> Lines:
        yield "courier", "departure_time", "origin", "destination"
        moves = move_table(self._simulation)
        rows = zip(
            *(moves[name].tolist() for name in ("courier", "departed", "purpose", "destination")), strict=True
        )
        for courier, trips in itertools.groupby(rows, lambda row: row[0]):
            origin = "0"
            for _, departed, purpose, place in trips:
                destination = (self._order_names if purpose == "deliver" else self._restaurant_names)[place]
                if destination != origin:
                    yield self._courier_names[courier], departed, origin, destination
                origin = destination


def _names(given: Array, prefix: str, count: int) -> list[str]:
    """The scenario's own names, where they can stand in a space-separated file and tell rows apart."""
    names: list[str] = given.tolist()
    if len(set(names)) == count and all(re.fullmatch(rf"{prefix}[\w.-]*", name) for name in names):
        return names
    return [f"{prefix}{number}" for number in range(1, count + 1)]
