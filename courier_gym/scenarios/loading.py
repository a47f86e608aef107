"""From a name or a folder to a scenario."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.lib.recfunctions import require_fields

from courier_gym import storage
from courier_gym.errors import CourierGymError, unknown
from courier_gym.scenarios.city import CITY_FILE, TYPICAL_ORDER, City
from courier_gym.scenarios.day import ORDER, SHIFT
from courier_gym.scenarios.travel import with_table
from courier_gym.scenarios.validation import check_city
from courier_gym.scenarios.zones import ZONE_PRESETS, ZoneScenario

if TYPE_CHECKING:
    from os import PathLike

CITY_PRESETS = ("tiny", "dinner-rush", "shortage", "storm", "downtown", "river", "metropolis")
PRESET_FOLDER = Path(__file__).with_name("presets")


def load_scenario(source: "str | PathLike[str] | City | ZoneScenario") -> City | ZoneScenario:
    """The scenario that `scenario=source` would play.

    Args:
        source: A preset's name, a folder written by `fit` or `City.save`, or a Grubhub instance folder.
            A scenario is returned as it is.
    """
    if isinstance(source, City | ZoneScenario):
        return source
    if isinstance(source, str) and source in ZONE_PRESETS:
        return ZONE_PRESETS[source]()
    if isinstance(source, str) and source in CITY_PRESETS:
        return _city_preset(source)
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        raise CourierGymError(f"a scenario is a preset's name, a folder or a `City`, not {source!r:.60}.")
    folder = Path(source)
    if (folder / CITY_FILE).exists():
        return _read_city(folder / CITY_FILE)
    if _is_grubhub(folder):
        from courier_gym.scenarios.grubhub import read_instance

        return read_instance(folder)
    if folder.exists():
        raise CourierGymError(
            f"{folder} is not a scenario: `courier-gym fit LOG --out DIR` makes one from a log."
        )
    beside = [
        str(path) for path in folder.parent.glob("*") if (path / CITY_FILE).exists() or _is_grubhub(path)
    ]
    raise unknown("scenario", str(source), [*ZONE_PRESETS, *CITY_PRESETS, *sorted(beside)])


def load_city(source: "str | PathLike[str] | City | ZoneScenario") -> City:
    scenario = load_scenario(source)
    if not isinstance(scenario, City):
        raise CourierGymError(
            f"{scenario.name!r} has zones but no map, so only CourierAllocation-v0 plays it. "
            f"Cities: {', '.join(CITY_PRESETS)}, or a folder."
        )
    check_city(scenario)
    return scenario


@functools.cache
def _city_preset(name: str) -> City:
    return _read_city(PRESET_FOLDER / f"{name}.npz")


def _read_city(path: Path) -> City:
    """Format 1 has no `lateness` of orders and no `vehicle` of shifts: both become 0."""
    city = storage.load(City, path)
    demand = city.demand and replace(
        city.demand, typical_orders=require_fields(city.demand.typical_orders, TYPICAL_ORDER)
    )
    days = (
        replace(day, orders=require_fields(day.orders, ORDER), shifts=require_fields(day.shifts, SHIFT))
        for day in city.days
    )
    rosters = (require_fields(roster, SHIFT) for roster in city.rosters)
    city_map = replace(city.map, travel=with_table(city.map.travel))
    return replace(city, map=city_map, demand=demand, days=tuple(days), rosters=tuple(rosters))


def _is_grubhub(folder: Path) -> bool:
    return (folder / "instance_parameters.txt").exists() or (folder / "orders.txt").exists()
