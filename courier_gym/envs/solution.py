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
from courier_gym.sim.records import move_table, order_table
from courier_gym.sim.simulation import Simulation
from courier_gym.storage import check_outputs, starting_with, whole_file

Lines = Iterator[tuple[Any, ...]]
_ORDER_COLUMNS = ("order", "placed", "ready", "pickup", "dropoff", "courier")


def write_mdrp_solution(env: Any, folder: str | Path) -> None:
    """Write the three `solution_info_*.txt` files of the day that `env` has just played to its end.

    Args:
        env: A single env of any view of a city, with `stacking` off.
        folder: Where the files go. They replace only earlier solution files.
    """
    if not isinstance(env.unwrapped, CityRecords):
        raise CourierGymError("a solution needs a single env on a city, such as CourierDispatch-v0.")
    simulation = env.unwrapped._started_core().simulation
    clock = simulation.world().known.clock
    if simulation.city().rules.stacking or clock["began"]:
        raise CourierGymError(
            "the solution format holds neither stacked routes nor a day resumed from a snapshot."
        )
    if not is_over(clock):
        raise CourierGymError("the day is not over: step until it terminates, then write its solution.")
    solution = _Solution(simulation)
    files = {"assignments": solution.assignments(), "orders": solution.orders(), "couriers": solution.trips()}
    texts = {name: [" ".join(map(str, line)) + "\n" for line in lines] for name, lines in files.items()}
    outputs = [
        (
            Path(folder) / f"solution_info_{name}.txt",
            starting_with("a solution file", text[0].strip().encode()),
        )
        for name, text in texts.items()
    ]
    check_outputs(*outputs)
    for output, text in zip(outputs, texts.values(), strict=True):
        with whole_file(*output) as scratch:
            scratch.write_text("".join(text), encoding="utf-8")


class _Solution:
    def __init__(self, simulation: Simulation) -> None:
        day, city_map = simulation.days[0], simulation.city().map
        self._orders, self._moves = order_table(simulation), move_table(simulation)
        self._order_names = _names(day.order_names, "o", len(day.orders))
        self._courier_names = _names(day.courier_names, "c", len(day.shifts))
        self._restaurant_names = _names(city_map.restaurant_names, "r", len(city_map.restaurants))

    def assignments(self) -> Lines:
        yield "assignment_time", "pickup_time", "courier", "orders"
        delivered = self._moves["destination"][self._moves["purpose"] == "deliver"]
        delivered = delivered[np.argsort(self._orders["bundle"][delivered], kind="stable")]
        for first, bundle in itertools.groupby(delivered.tolist(), self._orders["bundle"].item):
            stops, courier = list(bundle), self._courier_names[self._orders["courier"][first]]
            times = int(self._orders["assigned"][stops].max()), int(self._orders["pickup"][first])
            yield *times, courier, *(self._order_names[stop] for stop in stops)

    def orders(self) -> Lines:
        yield "order", "placement_time", "ready_time", "pickup_time", "dropoff_time", "courier"
        table = np.column_stack([self._orders[name] for name in _ORDER_COLUMNS])
        for order, *minutes, courier in table[self._orders["outcome"] == "delivered"].astype(int).tolist():
            yield self._order_names[order], *minutes, self._courier_names[courier]

    def trips(self) -> Lines:
        yield "courier", "departure_time", "origin", "destination"
        rows = zip(
            *(self._moves[name].tolist() for name in ("courier", "departed", "purpose", "destination")),
            strict=True,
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
