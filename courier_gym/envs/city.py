"""What the views of a city share: its days, its measures and its tables."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from courier_gym.arrays import Array
from courier_gym.draws import first_key
from courier_gym.envs.core import Episodes
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import changed_city, city_parameters
from courier_gym.scenarios.dealing import Dealer
from courier_gym.scenarios.loading import load_city
from courier_gym.sim import measures, records
from courier_gym.sim.fleet_view import fleet_tables
from courier_gym.sim.score import cost_parts
from courier_gym.sim.simulation import Simulation

if TYPE_CHECKING:
    import pandas as pd

MOST_CANDIDATES = 256


class CityEpisodes(Episodes):
    public: ClassVar[tuple[str, ...]] = (
        *("map", "rules", "costs", "segments", "demand_model", "promise_model"),
        "day_count",
    )
    own_arguments: ClassVar[tuple[str, ...]] = ("scenario", "split", "candidates")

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
        self.city = city = changed_city(load_city(scenario), settings, self.own_arguments)
        if city.fleet_range and city.what_if.fleet is None and city.what_if.fleet_scale != 1:
            fewest, most = min(city.fleet_range), max(city.fleet_range)
            raise CourierGymError(
                f"the log of {city.name!r} fits any fleet of {fewest} to {most} shifts a day, so fleet_scale "
                "needs fleet=N as well. `bench` and `evaluate` report that whole range."
            )
        self.scenario_name = city.name
        self.map, self.rules, self.costs, self.segments = city.map, city.rules, city.costs, city.segments
        self.demand_model, self.promise_model = city.demand_model, city.promise_model
        self.dealer = Dealer(city, split)
        self.day_count = self.dealer.day_count
        self.simulation = Simulation(city, count)

    def deal(self, index: int) -> None:
        key, seed = int(self.keys[index]) + 1, self.seeds[index]
        self.keys[index] = key
        played = key - 1 - first_key(seed, self.split) if self.day_count else 0
        self.simulation.start(index, self.dealer.deal(key, seed + played), key)

    def parameters(self) -> dict[str, Any]:
        return {"candidates": self.candidates, **city_parameters(self.city)}

    def metrics(self, index: int) -> dict[str, float]:
        return measures.metrics(self.simulation, index)

    def render(self, index: int, mode: str) -> Any:
        from courier_gym.render.city import render_city

        return render_city(self.simulation, index, mode)


class CityRecords:
    """What can be asked of a single day in play, in any view."""

    started_core: Any

    def snapshot(self) -> dict[str, Array]:
        """What is known now, as the tables of `CourierFleet-v0`: the stuff of an observation of your own."""
        core = self.started_core()
        clock = core.simulation.world().clock
        scratch = np.empty(core.candidates, np.int64)
        return fleet_tables(core.simulation.worlds, clock["waiting"], clock["duty_count"], scratch)

    def cost_parts(self) -> dict[str, float]:
        """The running estimates, before their weights: the stuff of a reward of your own."""
        return cost_parts(self.started_core().simulation.world().clock)

    def orders_table(self) -> "pd.DataFrame":
        simulation = self.started_core().simulation
        return _frame(records.order_table(simulation), simulation.days[0].order_names)

    def couriers_table(self) -> "pd.DataFrame":
        simulation = self.started_core().simulation
        return _frame(records.courier_table(simulation), simulation.days[0].courier_names)

    def moves_table(self) -> "pd.DataFrame":
        return _frame(records.move_table(self.started_core().simulation), np.zeros(0))


def _frame(table: records.Table, names: Array) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(table)
    if len(names):
        frame.insert(1, "name", names[: len(frame)])
    return frame
