"""From degrees to metres on the map of one city."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.rows import Rows
from courier_gym.scenarios.travel import EARTH_METRES, to_metres
from courier_gym.tables import numbers

POSITION_UNITS = {"e5": 1e5, "e6": 1e6, "e7": 1e7}  # parts of a degree
CITY_METRES = 100_000  # from the middle of a city to its farthest restaurant
TRIP_METRES = 50_000
GAP_METRES = 25_000  # of country without restaurants, between two cities
_CELLS_A_DEGREE = 25
_SAME_DOOR_METRES = 100
_USUAL_TRIP_METRES = (500, 5_000)  # a factor of ten, so that no other unit gives such trips


class Cluster(NamedTuple):
    orders: int
    middle: tuple[float, float]
    label: int


def parse_near(near: str | Sequence[float]) -> tuple[float, float]:
    """Turn the command line's `--near` into a latitude and a longitude.

    Args:
        near: Text such as `"60.17,24.94"`, or the two numbers.
    """
    try:
        latitude, longitude = map(float, near.split(",") if isinstance(near, str) else near)
    except (TypeError, ValueError):
        raise CourierGymError(f"--near takes LAT,LON, such as 60.17,24.94, not {near!r}.") from None
    return latitude, longitude


def read_degrees(rows: Rows, prefix: str, unit: str | None) -> tuple[Array, bool]:
    """(rows, 2) latitude and longitude; NaN where unreadable, off the globe, or at (0, 0).

    Large whole numbers are parts of a degree, and the second result says whether there were any.
    """
    scaled = []

    def read(column: pd.Series) -> Array:
        values = numbers(column, small=True)
        if 2 * np.count_nonzero(abs(values) > 1_000) <= np.count_nonzero(abs(values) > 0):
            return values
        scaled.append(column.name)
        values = np.where(values % 1 == 0, values, np.nan)
        return values / POSITION_UNITS[unit or "e6"]

    degrees = np.column_stack([rows.converted(f"{prefix}_{axis}", read) for axis in ("lat", "lon")])
    degrees[abs(degrees) > (90, 180)] = np.nan
    degrees[(abs(degrees) < 0.01).all(axis=1)] = np.nan
    return degrees, bool(scaled)


def _read_trips(rows: Rows, unit: str | None) -> tuple[Array, Array]:
    (starts, are_scaled), (ends, _) = (
        read_degrees(rows, prefix, unit) for prefix in ("restaurant", "dropoff")
    )
    if are_scaled and unit is None:
        trips = np.linalg.norm(_in_space(starts) - _in_space(ends), axis=1)
        trips = trips[np.isfinite(trips)]
        if not len(trips) or not _USUAL_TRIP_METRES[0] <= np.median(trips) < _USUAL_TRIP_METRES[1]:
            raise rows.doubt(
                "restaurant_lat",
                "which are not degrees, and as millionths of one would give unlikely trips",
                "Convert them to degrees, or add --unit positions=e5, e6 or e7 for their decimal places",
            )
        rows.notes.append("Positions were read as millionths of a degree.")
    return starts, ends


def read_places(
    rows: Rows, near: Sequence[float] | None, origin: Sequence[float] | None, unit: str | None
) -> tuple[Array, Array, tuple[float, ...]]:
    """Restaurants and drop-offs in metres, and the origin. Rows outside the city are skipped."""
    starts, ends = _read_trips(rows, unit)
    for degrees, prefix, place in ((starts, "restaurant", "restaurant"), (ends, "dropoff", "drop-off")):
        for axis, name in enumerate(("lat", "lon")):
            rows.skip(np.isnan(degrees[:, axis]), f"no {place} position", f"{prefix}_{name}")
    labels = np.full(rows.count, -1)
    labels[rows.usable] = _joined_up(starts[rows.usable])
    cities = _cities(starts, labels)
    city = _chosen(cities, near or origin)
    others = [other.label for other in cities if other is not city]
    rows.skip(np.isin(labels, others), "a restaurant in another city")
    origin = tuple(origin or city.middle)
    starts, ends = to_metres(starts, origin), to_metres(ends, origin)
    outside = (labels != city.label) | (np.hypot(*starts.T) > CITY_METRES)
    rows.skip(outside, "a restaurant far from the city", "restaurant_lat")
    too_far = np.hypot(*(ends - starts).T) > TRIP_METRES
    rows.skip(too_far, f"a drop-off over {TRIP_METRES // 1000} km away", "dropoff_lat")
    return starts, ends, origin


def find_restaurants(starts: Array, names: pd.Series | None) -> tuple[Array, Array, Array]:
    """Each order's restaurant, with the restaurants' positions and names. A chain's branches stay apart."""
    table = pd.DataFrame(starts, columns=["x", "y"])
    if names is not None:
        table["name"] = names.array
        doors = table.groupby("name")[["x", "y"]].transform("median").to_numpy()
        at_door = (np.hypot(*(doors - starts).T) < _SAME_DOOR_METRES) & (names != "").to_numpy(bool)
        table[["x", "y"]] = np.where(at_door[:, None], doors, starts)
    groups = table.groupby(list(table))
    distinct = groups.size().index.to_frame()
    labels = np.array([] if names is None else distinct["name"].str.slice(0, 100).tolist(), str)
    return groups.ngroup().to_numpy(), distinct[["x", "y"]].to_numpy(), labels


def _joined_up(degrees: Array) -> Array:
    """A label for each point, shared by those that no wide gap parts."""
    cells = np.round(degrees * _CELLS_A_DEGREE)
    cell_of, distinct = pd.factorize(cells[:, 0] + 1j * cells[:, 1])
    points = _in_space(np.column_stack([distinct.real, distinct.imag]) / _CELLS_A_DEGREE)
    pairs = KDTree(points).query_pairs(GAP_METRES, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), np.bool_), pairs.T), shape=(len(points), len(points)))
    labels: Array = connected_components(links, directed=False)[1][cell_of]
    return labels


def _in_space(degrees: Array) -> Array:
    latitude, longitude = np.radians(degrees).T
    ring, height = EARTH_METRES * np.cos(latitude), EARTH_METRES * np.sin(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])


def _cities(degrees: Array, labels: Array) -> list[Cluster]:
    """The groups that are more than a few stray positions, the largest first."""
    counts = np.bincount(labels[labels >= 0])
    least = min(np.clip(counts.sum() / 100, 5, 100), counts.max())
    largest = [label for label in np.argsort(-counts, kind="stable")[:500].tolist() if counts[label] >= least]
    middles = (np.quantile(degrees[labels == label], 0.5, axis=0, method="lower") for label in largest)
    return [
        Cluster(int(counts[label]), (round(float(middle[0]), 3), round(float(middle[1]), 3)), label)
        for label, middle in zip(largest, middles, strict=True)
    ]


def _chosen(cities: list[Cluster], near: Sequence[float] | None) -> Cluster:
    listing = "; ".join(
        f"{city.orders:,} orders near {city.middle[0]},{city.middle[1]}" for city in cities[:20]
    )
    if near is None:
        if len(cities) > 1:
            raise CourierGymError(
                f"the log has {len(cities)} cities: {listing}. Choose one with --near LAT,LON."
            )
        return cities[0]
    middles = _in_space(np.array([city.middle for city in cities]))
    distances = np.linalg.norm(middles - _in_space(np.array([near], float)), axis=1)
    if not distances.min() < CITY_METRES:
        raise CourierGymError(f"no orders are near {near[0]},{near[1]}. The log has {listing}.")
    return cities[int(distances.argmin())]
