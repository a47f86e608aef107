"""One Python row, in a process of its own: `python -m speed.row MODULE NAME FOLDER...`."""

import importlib
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Work = Callable[[], Any]
_ENOUGH_SECONDS = 0.1
_MOST_TURNS = 5


class Row(NamedTuple):
    """`build(inputs)` gives our work, and a function that sets up the floor's from what ours returned."""

    build: Callable[[Path], tuple[Work, Callable[[Any], Work]]]
    work: str
    floor: str
    compiles_as: str = ""  # a row with the same kernels, whose cold start stands for this one's


def best_seconds(work: Work) -> float:
    turns: list[float] = []
    while sum(turns) < _ENOUGH_SECONDS and len(turns) < _MOST_TURNS:
        start = time.perf_counter()
        work()
        turns.append(time.perf_counter() - start)
    return min(turns)


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def measure(row: Row, small: Path, large: Path | None = None) -> dict[str, Any]:
    """Without a large input, only the first result is timed. Floors come last, to stay out of the peak."""
    work, floor = row.build(small)
    result = work()
    measured: dict[str, Any] = {"finished": time.time()}
    if large is None:
        return measured
    large_work, large_floor = row.build(large)
    results = []
    measured["ours"] = [best_seconds(work), best_seconds(lambda: results.append(large_work()))]
    measured["megabytes"] = peak_megabytes()
    floors = floor(result), large_floor(results[0])
    floors[0]()  # imports and compiles
    return measured | {"floors": [best_seconds(one) for one in floors]}


if __name__ == "__main__":
    module, name, *folders = sys.argv[1:]
    print(json.dumps(measure(importlib.import_module(module).ROWS[name], *map(Path, folders))))
