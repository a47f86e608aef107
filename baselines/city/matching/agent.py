"""The `matching` agent: each minute, an optimal assignment of orders to couriers and their bundles."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from courier_gym.toolkit import fixed_kernel

from .moves import Moves, Outlook, move_to_restaurants, share_demand
from .plan import Minute, Scratch, Settings, choose, commit, empty_scratch, weigh

TUNED = Path(__file__).with_name("tuned.json")
_table = np.ascontiguousarray  # the kernel trusts its arguments' layout


class Matching:
    """`settings` maps each field of Settings, Outlook and Moves to a number; by default, the tuned ones."""

    def __init__(self, env: Any, settings: dict[str, float] | None = None) -> None:
        rules = env.unwrapped.rules
        self._given = settings or json.loads(TUNED.read_text())[family(env)]
        self._rules = float(rules.before_pickup), float(rules.noise_in_force)
        self.settings, self.outlook = self.part(Settings), self.part(Outlook)
        self._room = self._zone_count = 0

    def part(self, kind: Any, prefix: str = "") -> Any:
        return kind(*(float(self._given[prefix + name]) for name in kind._fields))

    def prepare(self, rows: int, zones: int) -> None:
        """Make what `decide` needs, for tables of fewer than `rows` rows in all."""
        self._moves, self._by_zone = self.part(Moves), np.zeros((2, zones))

    def decide(self, minute: Minute, work: Scratch) -> tuple[int, int]:
        """Fill in the assignments and the moves, and return how many there are of each."""
        return _decide(self.settings, self.outlook, self._moves, minute, work, self._by_zone)

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        couriers, orders = _table(obs["couriers"], float), _table(obs["orders"], float)
        pairs, zones = _table(obs["pairs"], float), _table(obs["zones"], float)
        rows = len(couriers) + len(orders) + len(pairs)
        if rows >= self._room or len(zones) != self._zone_count:
            self._room, self._zone_count = 2 * rows + 256, len(zones)
            self._work = empty_scratch(self._room)
            self.prepare(self._room, len(zones))
        now, _, pace, trend = obs["clock"].tolist()
        work, minute = self._work, Minute(now, pace, trend, *self._rules, couriers, orders, pairs, zones)
        assigned, moved = self.decide(minute, work)
        return {"assign": work.assignments[:assigned].copy(), "move": work.moves[:moved].copy()}


def family(env: Any) -> str:
    """Settings are tuned once for cities in which every time is known at placement, and once for the rest."""
    rules = env.unwrapped.rules
    return "uncertain" if rules.traffic or rules.late_kitchens or rules.declines else "certain"


@fixed_kernel
def _decide(
    settings: Settings, outlook: Outlook, moves: Moves, minute: Minute, work: Scratch, by_zone: Any
) -> tuple[int, int]:
    for index in range(len(minute.pairs)):
        work.gains[index] = 0.0
    weigh(settings, minute, work)
    choose(minute, work)
    assigned = commit(settings, minute, work)
    share_demand(outlook, minute.zones, by_zone[0])
    return assigned, move_to_restaurants(moves, minute, by_zone[0], by_zone[1], work)
