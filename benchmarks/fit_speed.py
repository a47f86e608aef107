"""Time and peak memory of `courier-gym fit`. With `large`, on generated logs of up to a million orders."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from common import data_folder, publish

import courier_gym

FIT = [str(Path(sys.executable).with_name("courier-gym")), "fit"]
# What any fit must do: load the libraries and read the file.
FLOOR = "import sys, numba, pandas, sklearn.ensemble, matplotlib.figure; pandas.read_csv(sys.argv[1])"
# A child's peak memory starts at its parent's, so a small process stands between.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(command: list[str], **variables: str) -> tuple[float, float]:
    """Seconds, and megabytes as Linux counts them."""
    start = time.perf_counter()
    kilobytes = subprocess.check_output([sys.executable, "-c", METER, *command], env=os.environ | variables)
    return time.perf_counter() - start, int(kilobytes) * 1024 / 1e6


def row(label: str, log: Path, scratch: Path, **variables: str) -> dict[str, str]:
    seconds, megabytes = run([*FIT, str(log), "--out", str(scratch / "city")], **variables)
    floor, _ = run([sys.executable, "-c", FLOOR, str(log)])
    return {
        "Log": label,
        "Seconds": f"{seconds:.1f}",
        "Peak MB": f"{megabytes:,.0f}",
        "Seconds to import the libraries and read it": f"{floor:.1f}",
    }


def wolt(scratch: Path) -> list[dict[str, str]]:
    log, cache = data_folder() / "wolt/orders_autumn_2020.csv", str(scratch / "cache")
    labels = ("Wolt, first run after installing (compiles)", "Wolt, later runs")
    return [row(label, log, scratch, NUMBA_CACHE_DIR=cache) for label in labels]


def large(scratch: Path) -> list[dict[str, str]]:
    """Without shifts or ready times, so that the fleet and the kitchens must be searched for too."""
    orders, _ = courier_gym.simulate_log("dinner-rush", 112, demand_scale=10, fleet_scale=10)
    orders = orders.drop(columns=["ready", "picked_up"])
    assert len(orders) >= 1_000_000
    courier_gym.fit(orders[:5000])  # compiles
    rows = []
    for count in (100_000, 1_000_000):
        pyarrow.csv.write_csv(pa.Table.from_pandas(orders[:count]), scratch / "orders.csv")
        rows.append(row(f"{count:,} orders", scratch / "orders.csv", scratch))
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1:] == ["large"]:
            publish("fit-speed-large", large(Path(folder)))
        else:
            publish("fit-speed", wolt(Path(folder)))
