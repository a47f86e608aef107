"""Streets from an OpenStreetMap file, with each vehicle's access and one-way rules."""

import array
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.scenarios.streets import VEHICLES, Streets
from courier_gym.scenarios.travel import to_metres

MOST_BYTES = {".pbf": 500_000_000, ".osm": 5_000_000_000}  # about 60 and 25 million nodes
_ENDINGS = (".pbf", ".osm", ".osm.gz", ".osm.bz2")
_CREDIT = "© OpenStreetMap contributors"

_MOTORWAYS = {"motorway", "motorway_link"}
_ROADS = {
    *(f"{kind}{link}" for kind in ("trunk", "primary", "secondary", "tertiary") for link in ("", "_link")),
    *("unclassified", "residential", "living_street", "service", "road"),
}
_PATHS = {"cycleway", "path", "track"}
_FOOTWAYS = {"footway", "pedestrian", "steps", "bridleway", "corridor", "platform"}
_ALLOWED = {"yes", "designated", "official", "permissive", "destination", "delivery", "customers", "dismount"}
_DIRECTIONS = {
    **dict.fromkeys(("yes", "true", "1"), (True, False)),
    **dict.fromkeys(("-1", "reverse"), (False, True)),
    "reversible": (False, False),  # it changes by the hour, so neither way can be relied on
}
_CYCLE_LANES = ("cycleway", "cycleway:left", "cycleway:right", "cycleway:both")


class _Profile(NamedTuple):
    highways: set[str]  # open unless a tag says otherwise
    own_keys: tuple[str, ...]  # access tags that can open any way, the most specific first
    general_keys: tuple[str, ...]  # those that can only close one


_PROFILES = {
    "walking": _Profile(_ROADS | _PATHS | _FOOTWAYS, ("foot",), ("access",)),
    "bicycle": _Profile(_ROADS | _PATHS, ("bicycle",), ("vehicle", "access")),
    "motorbike": _Profile(_ROADS | _MOTORWAYS, ("motorcycle", "motor_vehicle"), ("vehicle", "access")),
    "car": _Profile(_ROADS | _MOTORWAYS, ("motorcar", "motor_vehicle"), ("vehicle", "access")),
}
_HIGHWAYS = _MOTORWAYS | _ROADS | _PATHS | _FOOTWAYS | {"busway"}
_KEYS = {
    *("highway", "junction", "oneway", "motorroad", "bridge", "tunnel"),
    *(f"{lane}{part}" for lane in _CYCLE_LANES for part in ("", ":oneway")),
    *(
        f"{part}{key}"
        for profile in _PROFILES.values()
        for key in profile.own_keys + profile.general_keys
        for part in ("", "oneway:")
    ),
}


def read_streets(path: str | os.PathLike[str], origin: Sequence[float]) -> Streets:
    """Read the streets of an OpenStreetMap extract. This needs the extra `roads`.

    Args:
        path: A `.osm.pbf` file, or XML as `.osm`, `.osm.gz` or `.osm.bz2`.
        origin: The latitude and longitude from which positions are counted in metres.
    """
    try:
        import osmium
    except ImportError:
        raise CourierGymError('reading streets needs osmium: pip install "courier-gym[roads]".') from None
    path = Path(path)
    ending = _checked_ending(path)
    try:
        ids, degrees, ways, rules = _read_ways(osmium, osmium.io.File(str(path.resolve()), ending[1:]))
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise CourierGymError(f"{path} is damaged, or is not OpenStreetMap data: {error}") from error
    if not len(ids):
        raise CourierGymError(f"{path} has no streets: no way in it has the `highway` tag of a road or path.")

    # An extract cuts ways at its edge, where their nodes are missing.
    known = ~np.isnan(degrees[:, 0])
    links = (ways[1:] == ways[:-1]) & known[1:] & known[:-1]
    if not links.any():
        raise CourierGymError(f"{path} has streets, but not the positions of their nodes: export those too.")
    _, firsts, nodes = np.unique(ids, return_index=True, return_inverse=True)
    segments, rules = np.column_stack([nodes[:-1], nodes[1:]]), rules[ways[1:]]
    access, doorless = rules[:, :-1].reshape(-1, len(VEHICLES), 2), rules[:, -1]
    return Streets(to_metres(degrees[firsts], origin), segments, access, doorless, credit=_CREDIT).only(links)


def _checked_ending(path: Path) -> str:
    if not path.is_file():
        raise CourierGymError(f"there is no file {path}.")
    ending = next((ending for ending in _ENDINGS if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise CourierGymError(
            f"{path} is no OpenStreetMap file: its name must end in {' or '.join(_ENDINGS)}."
        )
    if path.stat().st_size > (most := MOST_BYTES.get(ending, MOST_BYTES[".pbf"])):
        raise CourierGymError(f"{path} is over {most // 10**6:,} MB: cut the city out with `osmium extract`.")
    return ending


def _read_ways(osmium: Any, file: Any) -> tuple[Array, Array, Array, Array]:
    """The id, degrees and way of each street's nodes, in order, and then each way's `_rules`."""
    positions = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    positions.ignore_errors()
    # Nodes get a pass of their own, since Overpass writes them after the ways.
    with osmium.io.Reader(file, osmium.osm.NODE) as reader:
        osmium.apply(reader, positions)
    ids, degrees, ways = array.array("q"), array.array("d"), array.array("q")
    rules: list[tuple[bool, ...]] = []
    streets = osmium.filter.TagFilter(*(("highway", kind) for kind in _HIGHWAYS))
    for way in osmium.FileProcessor(file, osmium.osm.WAY).with_filter(streets).with_filter(positions):
        own = _rules(tuple((key, value) for key, value in way.tags if key in _KEYS))
        if any(own[:-1]):
            for node in way.nodes:
                ids.append(node.ref)
                degrees.extend(_degrees(node.location))
                ways.append(len(rules))
            rules.append(own)
    id_of, found = np.array(ids), np.array(degrees).reshape(-1, 2)
    if (drawn := id_of < 0).any():  # an editor numbers new nodes below zero, and the index leaves those out
        nodes = osmium.FileProcessor(file, osmium.osm.NODE)
        new = {node.id: _degrees(node.location) for node in nodes if node.id < 0}
        found[drawn] = [new.get(node, (np.nan, np.nan)) for node in id_of[drawn].tolist()]
    return id_of, found, np.array(ways), np.array(rules, bool)


def _degrees(location: Any) -> tuple[float, float]:
    return (location.lat, location.lon) if location.valid() else (np.nan, np.nan)


@functools.lru_cache(4096)
def _rules(pairs: tuple[tuple[str, str], ...]) -> tuple[bool, ...]:
    """Whether each vehicle may go forwards and backwards, and last whether the way has no doors."""
    tags = dict(pairs)
    allowed = [_may_enter(name, tags) and way for name in VEHICLES for way in _directions(name, tags)]
    off_the_ground = tags.get("bridge", "no") != "no" or tags.get("tunnel") == "yes"
    return *allowed, off_the_ground or tags["highway"] in _MOTORWAYS


def _may_enter(vehicle: str, tags: dict[str, str]) -> bool:
    profile = _PROFILES[vehicle]
    usual = tags["highway"] in profile.highways
    if tags.get("motorroad") == "yes" and vehicle in ("walking", "bicycle"):
        usual = False
    for key in profile.own_keys + profile.general_keys:
        if tags.get(key, "unknown") != "unknown":
            is_allowed = any(value.strip() in _ALLOWED for value in tags[key].split(";"))
            return is_allowed and (usual or key in profile.own_keys)
    return usual


def _directions(vehicle: str, tags: dict[str, str]) -> tuple[bool, bool]:
    value = next((tags[key] for own in _PROFILES[vehicle].own_keys if (key := f"oneway:{own}") in tags), "")
    if not value and vehicle != "walking" and not (vehicle == "bicycle" and _has_contraflow(tags)):
        implied = tags.get("junction") in ("roundabout", "circular") or tags["highway"] == "motorway"
        value = tags.get("oneway", "yes" if implied else "no")
    return _DIRECTIONS.get(value, (True, True))


def _has_contraflow(tags: dict[str, str]) -> bool:
    against = ("no", "yes" if tags.get("oneway") == "-1" else "-1")
    return any(
        tags.get(lane, "").startswith("opposite") or tags.get(f"{lane}:oneway") in against
        for lane in _CYCLE_LANES
    )
