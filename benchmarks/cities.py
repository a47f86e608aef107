"""Streets and random cities: how quickly they are made, how exact they are, and how hard."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import Rows, data_folder, scratch_folder, table
from speed import meter

import courier_gym
from courier_gym.scenarios.osm import read_streets
from courier_gym.scenarios.streets import VEHICLES
from courier_gym.scenarios.travel import street_travel, to_metres

HELSINKI = (60.17, 24.94)
DOORS = 50_000
RANDOM_SEEDS = range(1000, 1050)  # the fleets' sizes were set on seeds below these


def helsinki() -> Path:
    return data_folder() / "roads" / "helsinki-centre.osm.pbf"


def write_grid(path: Path, side: int = 224) -> Path:
    """The hardest kind of extract: every node is a junction. Two streets in three are one-way."""
    rng, ids = np.random.default_rng(0), np.arange(side * side).reshape(side, side) + 1
    degrees = HELSINKI + (np.argwhere(ids) + rng.uniform(-0.2, 0.2, (ids.size, 2))) * (0.0005, 0.001)
    lines = [
        f'<node id="{node}" lat="{lat:.7f}" lon="{lon:.7f}"/>' for node, (lat, lon) in enumerate(degrees, 1)
    ]
    for way, nodes in enumerate([*ids, *ids.T], 1):
        tags = f'<tag k="highway" v="residential"/><tag k="oneway" v="{("yes", "no", "-1")[way % 3]}"/>'
        lines.append(f'<way id="{way}">' + "".join(f'<nd ref="{node}"/>' for node in nodes) + f"{tags}</way>")
    path.write_text('<osm version="0.6">\n' + "\n".join(lines) + "\n</osm>\n")
    return path


def get_ready(path: str) -> None:
    """What is timed, in a process of its own."""
    streets, rng = read_streets(path, HELSINKI), np.random.default_rng(0)
    doors = rng.choice(streets.nodes, DOORS) + rng.normal(0, 20, (DOORS, 2))
    travel = street_travel(streets, doors, VEHICLES)
    print(len(streets.nodes), len(travel.distances.by_east))


@table
def streets_speed() -> Rows:
    """Time from an OpenStreetMap file to a table for all four vehicles."""
    rows = []
    for name, path in {
        "Central Helsinki": helsinki(),
        "A grid": write_grid(scratch_folder() / "grid.osm"),
    }.items():
        run = meter.run(meter.python(__file__, path))
        nodes, places = (f"{int(count):,}" for count in run.output.split())
        figures = {"Seconds": f"{run.seconds:.1f}", "Peak MB": f"{run.megabytes:.0f}"}
        rows.append({"Extract": name, "Street nodes": nodes, "Places": places, **figures})
    return rows


@table
def streets_error() -> Rows:
    """What sharing places costs, against the exact way from each restaurant to each door."""
    log = pd.read_csv(data_folder() / "wolt" / "orders_autumn_2020.csv")
    starts, ends = (
        to_metres(log[[f"{end}_LAT", f"{end}_LONG"]].to_numpy(), HELSINKI) for end in ("VENUE", "USER")
    )
    ends += np.random.default_rng(0).uniform(-1, 1, ends.shape) * (28, 56)  # undo the log's rounding
    streets = read_streets(helsinki(), HELSINKI)
    low, high = np.quantile(streets.nodes, [0.02, 0.98], axis=0)
    inside = np.flatnonzero(
        np.all([(low < points) & (points < high) for points in (starts, ends)], axis=(0, 2))
    )
    points, some = np.concatenate([starts[inside], ends[inside]]), inside[:: len(inside) // 1500]
    trips = starts[some], ends[some]
    exact = street_travel(streets, np.concatenate(trips)).metres(*trips)
    straight = np.linalg.norm(np.subtract(*trips), axis=1)
    guesses = {
        f"{count:,} places": street_travel(streets, points, most_places=count).metres(*trips)
        for count in (2000, 500)
    }
    guesses["Straight line times the median detour"] = straight * np.median(exact / straight)
    return [
        {
            "Travel": name,
            "Median error, metres": f"{np.median(abs(metres - exact)):.0f}",
            "90th percentile": f"{np.quantile(abs(metres - exact), 0.9):.0f}",
            "Bias": f"{metres.sum() / exact.sum() - 1:+.1%}",
        }
        for name, metres in guesses.items()
    ]


@table
def random_cities() -> Rows:
    """The spread of `random_city`, and of two agents' results there."""
    cities = pd.DataFrame(map(describe, RANDOM_SEEDS))
    spread = cities.quantile([0, 0.1, 0.5, 0.9, 1]).set_axis(["Least", "10%", "Median", "90%", "Most"])
    return [
        {
            "Over the cities": name,
            **{at: f"{value:,.{int(values.max() < 200)}f}" for at, value in values.items()},
        }
        for name, values in spread.items()
    ]


def describe(seed: int) -> dict[str, float]:
    city = courier_gym.random_city(seed)
    results = courier_gym.evaluate(
        "CourierFleet-v0", ["earliest-pickup", "matching"], scenario=city, episodes=2
    )
    rule, matching = (results[agent].metrics for agent in ("earliest-pickup", "matching"))
    return {
        "Orders a day": city.demand.rates.sum(),
        "Shifts": len(city.rosters[0]),
        "Avoidable minutes, `earliest-pickup`": rule["avoidable_minutes"],
        "Avoidable minutes, `matching`": matching["avoidable_minutes"],
        "Minutes to the door, `matching`": matching["click_to_door"],
        "Undelivered, `matching`, %": 100 * matching["undelivered"],
    }


if __name__ == "__main__":
    get_ready(sys.argv[1])
