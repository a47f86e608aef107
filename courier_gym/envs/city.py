"""What the views of a city share: its days, its snapshots, its measures and its tables."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from courier_gym.arrays import Array
from courier_gym.draws import first_key
from courier_gym.envs.core import EnvCore, exclusive
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import City, changed_city, city_parameters
from courier_gym.scenarios.loading import load_city
from courier_gym.scenarios.sampling import DaySampler
from courier_gym.sim import records
from courier_gym.sim.cost import cost_parts
from courier_gym.sim.futures import Tables, read_snapshot, resume
from courier_gym.sim.simulation import MOST_CANDIDATES, Simulation
from courier_gym.sim.snapshots import Snapshot, take_snapshot

if TYPE_CHECKING:
    import pandas as pd

_OF_THE_CITY = ("map", "rules", "costs", "segments", "demand_model", "promise_model")


class CityCore(EnvCore):
    """Days of one city or, in the Discrete views, of a list of them."""

    public: tuple[str, ...] = (*_OF_THE_CITY, "day_count")
    own_arguments: ClassVar[tuple[str, ...]] = ("scenario", "split", "candidates")
    reset_options = ("snapshot",)
    takes_lists: ClassVar[bool] = False

    def __init__(
        self,
        count: int,
        scenario: Any = "dinner-rush",
        split: str = "train",
        candidates: int = 6,
        **settings: Any,
    ) -> None:
        super().__init__(count, split)
        self.candidates: int = check_number("candidates", candidates, 1, MOST_CANDIDATES, whole=True)
        is_list = isinstance(scenario, list | tuple)
        if is_list and not (scenario and self.takes_lists):
            raise CourierGymError(
                "this env's spaces depend on its city, so give it one scenario, not a list."
                if scenario
                else "the list of scenarios is empty."
            )
        self.cities = [self._changed(source, settings) for source in (scenario if is_list else [scenario])]
        self.samplers = [DaySampler(city, split) for city in self.cities]
        self.simulation = Simulation(self.cities, count)
        self.scenario_name = " + ".join(city.name for city in self.cities)
        self.city = city = self.cities[0]
        self.map, self.rules, self.costs, self.segments = city.map, city.rules, city.costs, city.segments
        self.demand_model, self.promise_model = city.demand_model, city.promise_model
        self.day_count = self.samplers[0].day_count
        if len(self.cities) > 1:  # an agent that read the first city's map would be misled in the others
            self.public, self.day_count = (
                tuple(name for name in self.public if name not in _OF_THE_CITY),
                None,
            )

    def _changed(self, source: Any, settings: dict[str, Any]) -> City:
        city = changed_city(load_city(source), settings, self.own_arguments)
        if city.fleet_range and city.what_if.fleet is None and city.what_if.fleet_scale != 1:
            fewest, most = min(city.fleet_range), max(city.fleet_range)
            raise CourierGymError(
                f"the log of {city.name!r} fits any fleet of {fewest} to {most} shifts a day, so fleet_scale "
                "needs fleet=N as well. `bench` and `evaluate` report that whole range."
            )
        return city

    def start_days(self, indices: list[int], snapshot: Any = None) -> None:
        """Start each one's next day, or a future of the snapshot. A list has one for each sub-env."""
        if snapshot is None:
            for index in indices:
                self._start_day(index)
            return
        each = self.snapshots_of(indices, snapshot)
        distinct = {id(one): one for one in each}  # all are checked before any day is touched
        read = {name: read_snapshot(one, self.simulation) for name, one in distinct.items()}
        for name, one in distinct.items():
            self.check_snapshot(one, read[name][0])
        for index, one in zip(indices, each, strict=True):
            tables, city = read[id(one)]
            self.keys[index] += 1
            resume(self.simulation, index, tables, self.samplers[city], int(self.keys[index]), city)

    def check_snapshot(self, snapshot: Snapshot, tables: Tables) -> None:
        """Refuse a snapshot that this view cannot play, though its tables are sound."""

    def snapshots_of(self, indices: list[int], snapshot: Any) -> list[Any]:
        if not isinstance(snapshot, list | tuple):
            return [snapshot] * len(indices)
        if len(snapshot) != self.count:
            raise CourierGymError(f"give one snapshot or {self.count}, not {len(snapshot)}.")
        return [snapshot[index] for index in indices]

    def _start_day(self, index: int) -> None:
        key, seed = int(self.keys[index]) + 1, self.seeds[index]
        self.keys[index], city, number = key, 0, seed
        if self.day_count or len(self.cities) > 1:
            played = key - 1 - first_key(seed, self.split)
            # Sub-envs have consecutive seeds, so together they go through the list in turn.
            turn, city = divmod(seed + played * self.count, len(self.cities))
            number = seed + played if self.day_count else turn
        self.simulation.start(index, self.samplers[city].sample(key, number), key, city)

    def snapshot(self, index: int) -> Snapshot:
        return take_snapshot(self.simulation, index, np.empty(self.candidates, np.int64))

    def parameters(self) -> dict[str, Any]:
        """Of a list, those on which its cities agree."""
        first, *others = map(city_parameters, self.cities)
        shared = {
            name: value for name, value in first.items() if all(other.get(name) == value for other in others)
        }
        return {"candidates": self.candidates, **shared}

    def fixed_names(self) -> set[str]:
        return super().fixed_names().union(*map(city_parameters, self.cities))

    def metrics(self, index: int) -> dict[str, float]:
        return records.metrics(self.simulation, index)

    def render(self, index: int, mode: str) -> Any:
        from courier_gym.render.city import render_city

        return render_city(self.simulation, index, mode)


class CityRecords:
    """What can be asked of a single day in play, in any view."""

    _started_core: Any

    @exclusive
    def snapshot(self) -> dict[str, Array]:
        """All that is known now, as the tables of `CourierFleet-v0`'s observation.

        `reset(seed=k, options={"snapshot": s})` goes on from it, in any view of the same city.
        """
        snapshot: Snapshot = self._started_core().snapshot(0)
        return snapshot

    @exclusive
    def cost_parts(self) -> dict[str, float]:
        """The running estimates of the cost's parts, before their weights, for a reward of your own."""
        return cost_parts(self._started_core().simulation.world().known.clock)

    @exclusive
    def orders_table(self) -> "pd.DataFrame":
        """A row for each order that has been placed: its places, times, courier and outcome."""
        simulation = self._started_core().simulation
        return _frame(records.order_table(simulation), simulation.days[0].order_names)

    @exclusive
    def couriers_table(self) -> "pd.DataFrame":
        """A row for each shift that has begun: its hours, work and pay."""
        simulation = self._started_core().simulation
        return _frame(records.courier_table(simulation), simulation.days[0].courier_names)

    @exclusive
    def moves_table(self) -> "pd.DataFrame":
        """A row for each finished trip, by courier."""
        return _frame(records.move_table(self._started_core().simulation), np.zeros(0))


def _frame(table: records.Table, names: Array) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(table)
    if len(names):
        frame.insert(1, "name", names[: len(frame)])
    return frame
