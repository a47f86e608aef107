"""Reading order logs."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from common import Rows, scratch_folder, table

TIMES = ["placed_at", "ready_at", "delivered_at"]
EUROPEAN_TIME = "%d.%m.%Y %H:%M:%S"
MEASURE = """
import json, re, sys, time
import pandas as pd
from courier_gym.fitting.log import read_log
path, start = sys.argv[1], time.perf_counter()
{}
seconds = time.perf_counter() - start
print(json.dumps([seconds, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])]))
"""
PANDAS = {
    "plain.csv": f"pd.read_csv(path, parse_dates={TIMES})",
    "european.csv": f"pd.read_csv(path, sep=';', decimal=',', parse_dates={TIMES}, "
    f"date_format={EUROPEAN_TIME!r})",
    "typed.parquet": "pd.read_parquet(path)",
}


def invented_log(count):
    rng = np.random.default_rng(0)
    placed = np.datetime64("2024-03-01", "s") + rng.integers(0, 60 * 86_400, count)
    venue = rng.integers(0, 2_000, count)
    venues = rng.normal((52.5, 13.4), 0.04, (2_000, 2)).round(6)[venue]
    doors = (venues + rng.normal(0, 0.012, (count, 2))).round(6)
    return pd.DataFrame(
        {
            "order_id": rng.permutation(count),
            "customer_id": rng.integers(0, count // 10, count),
            "restaurant_id": venue,
            "placed_at": placed,
            "ready_at": placed + rng.integers(300, 1_200, count),
            "delivered_at": placed + rng.integers(1_300, 3_600, count),
            "restaurant_lat": venues[:, 0],
            "restaurant_lon": venues[:, 1],
            "customer_lat": doors[:, 0],
            "customer_lon": doors[:, 1],
            "order_value": rng.gamma(5, 5, count).round(2),
        }
    )


def write(log, path):
    table = pa.Table.from_pandas(log)
    if path.suffix == ".parquet":
        log.to_parquet(path)
    elif path.stem == "plain":
        pyarrow.csv.write_csv(table, path)
    else:
        cells = {
            name: pc.strftime(table[name], EUROPEAN_TIME)
            if name in TIMES
            else pc.replace_substring(table[name].cast(pa.string()), ".", ",")
            for name in log
        }
        pyarrow.csv.write_csv(pa.table(cells), path, pyarrow.csv.WriteOptions(delimiter=";"))


def measure(statement, path):
    """Seconds, and the peak megabytes of a fresh process."""
    command = [sys.executable, "-c", MEASURE.format(statement), path]
    seconds, kilobytes = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return seconds, kilobytes / 1000


def row(count, name, folder):
    write(invented_log(count), folder / name)
    seconds, megabytes = measure(f"assert len(read_log(path).orders) == {count}", folder / name)
    return {
        "File": name,
        "Orders": f"{count:,}",
        "`read_log`, s": f"{seconds:.1f}",
        "Peak MB": f"{megabytes:.0f}",
        "pandas parsing alone, s": f"{measure(PANDAS[name], folder / name)[0]:.1f}",
    }


@table
def log_reading() -> Rows:
    """Time and memory of `read_log`, beside pandas parsing the same file with every setting given."""
    cases = [(100_000, "plain.csv"), *((1_000_000, name) for name in PANDAS)]
    return [row(count, name, scratch_folder()) for count, name in cases]
