"""The `value-matching` agent: matching's assignment, with each courier's value in the costs and the moves."""

from typing import NamedTuple

from courier_baselines.city.matching.agent import Matching
from courier_baselines.city.matching.moves import Outlook, share_demand
from courier_baselines.city.matching.plan import (
    Minute,
    Scratch,
    Settings,
    choose,
    commit,
    weigh,
)
from courier_gym.toolkit import fixed_kernel

from .moves import move_by_value
from .scarcity import Powers, scarcity_of
from .sequels import Sequel, add_sequels
from .value import LAYERS, Field, Layer, Layers, Time, empty_field, survey, value_pairs


class Learnt(NamedTuple):
    layers: Layers
    time: Time
    powers: Powers
    sequel: Sequel


class ValueMatching(Matching):  # type: ignore[misc]
    def prepare(self, rows: int, zones: int) -> None:
        layers = tuple(self.part(Layer, f"{name}_") for name in LAYERS)
        self._learnt = Learnt(
            layers, self.part(Time), self.part(Powers, "power_of_"), self.part(Sequel, "sequel_")
        )
        self._field = empty_field(rows, zones)

    def decide(self, minute: Minute, work: Scratch) -> tuple[int, int]:
        return _decide(self.settings, self.outlook, self._learnt, minute, work, self._field)


@fixed_kernel
def _decide(
    settings: Settings, outlook: Outlook, learnt: Learnt, minute: Minute, work: Scratch, field: Field
) -> tuple[int, int]:
    if not len(minute.couriers):
        return 0, 0
    forecast = share_demand(outlook, minute.zones, field.shares)
    scarcity = scarcity_of(learnt.powers, minute, forecast)
    survey(learnt.layers, minute, forecast, scarcity, field)
    value_pairs(learnt.layers, learnt.time, minute, scarcity, field, work.gains)
    weigh(settings, minute, work)
    choose(minute, work)
    add_sequels(learnt.sequel, settings, minute, scarcity, work, field.drives)
    choose(minute, work)
    assigned = commit(settings, minute, work)
    return assigned, move_by_value(learnt.layers, learnt.time, minute, work, field)
