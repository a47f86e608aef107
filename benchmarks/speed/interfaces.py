"""Every feature through every interface: cold and warm, small and large, beside a peer or a floor.

It needs Linux, the public data and the extras [sb3,human,benchmarks].
"""

import fnmatch
import functools
import json
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from common import Rows, data_folder, options, scratch_folder, table

from speed import commands, fitting, judging, stepping
from speed.inputs import SCALES
from speed.meter import Meter, courier_gym, python

BENCHMARKS = Path(__file__).parents[1].resolve()
TIME_IMPORT = "import time; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
WRITE_INPUTS = "import pathlib, speed.inputs as i; i.write_inputs(pathlib.Path({!r}), {})"
QUICK_SECONDS = 2.5  # a shorter command is timed twice


class Bench:
    def __init__(self, folder: Path, with_cold: bool) -> None:
        self.folder, self.with_cold, self.meter = folder, with_cold, Meter(folder / "cache")

    def inputs(self, size: str) -> Path:
        folder = self.folder / size
        if not (folder / "scale").exists():
            self.meter.prepare(python("-c", WRITE_INPUTS.format(str(folder), SCALES[size])), BENCHMARKS)
        return folder

    def cold(self, row: Any, measure: Any) -> str:
        if row.compiles_as:
            return "as warm" if row.compiles_as == "nothing" else f"see {row.compiles_as}"
        return f"{measure():.1f}" if self.with_cold else ""

    def best(self, command: list[str], folder: Path) -> Any:
        first = self.meter.warm(command, folder)
        second = self.meter.warm(command, folder) if first.seconds < QUICK_SECONDS else first
        return min(first, second, key=lambda run: run.seconds)

    @functools.cache  # noqa: B019
    def floor(self, code: str) -> float:
        return self.best(python("-c", code), self.folder).seconds

    def import_row(self) -> dict[str, str]:
        def milliseconds(before: str, statement: str) -> str:
            command = python("-c", TIME_IMPORT.format(before, statement))
            runs = [float(self.meter.warm(command, self.folder).output) for _ in range(5)]
            return f"{1000 * statistics.median(runs):.0f}"

        return {
            "`import gymnasium`, ms": milliseconds("pass", "import gymnasium"),
            "`import courier_gym` adds, ms": milliseconds("import gymnasium", "import courier_gym"),
        }

    def first_run_row(self, name: str) -> dict[str, str]:
        row = commands.FIRST_RUNS[name]
        is_python = row.words.startswith("import")
        command = python("-c", row.words) if is_python else courier_gym(*row.words.split())
        if "helsinki" in row.words and not (self.folder / "helsinki").exists():
            log = data_folder() / "wolt/orders_autumn_2020.csv"
            self.meter.prepare(
                courier_gym("fit", log, "--timezone=Europe/Helsinki", "--out=helsinki"), self.folder
            )
        cold = self.cold(row, lambda: self.meter.cold(command, self.folder).seconds)
        warm = self.best(command, self.folder)
        return {
            "Row": name,
            "Command": "`gym.make` of Dispatch, a reset and a step" if is_python else f"`{row.words}`",
            "Cold, s": cold,
            "Warm, s": f"{warm.seconds:.2f}",
            "Floor, s": f"{self.floor(row.floor):.2f}",
            "Peak MB": f"{warm.megabytes:,.0f}",
        }

    def command_row(self, name: str) -> dict[str, str]:
        row = commands.SIZED[name]
        command = courier_gym(*row.words.split())
        cold = self.cold(row, lambda: self.meter.cold(command, self.inputs("small")).seconds)
        small, large = (self.meter.warm(command, self.inputs(size)) for size in SCALES)
        return {
            "Row": name,
            "Command": f"`{row.words}`",
            "Cold, s": cold,
            "Warm, s": f"{small.seconds:.1f}",
            "Floor, s": f"{self.floor(row.floor):.1f}",
            "Large, s": f"{large.seconds:.1f}",
            "Peak MB": f"{large.megabytes:,.0f}",
        }

    def python_row(self, module: Any, name: str) -> dict[str, str]:
        row, command = module.ROWS[name], python("-m", "speed.row", module.__name__, name)

        def measured(start: Any, *sizes: str) -> dict[str, Any]:
            run = start([*command, *(str(self.inputs(size)) for size in sizes)], BENCHMARKS)
            found = json.loads(run.output.splitlines()[-1])
            return found | {"first": found["finished"] - run.started}

        cold = self.cold(row, lambda: measured(self.meter.cold, "small")["first"])
        warm = measured(self.meter.warm, *SCALES)
        small, large = (
            f"{1000 * ours:,.0f} ({ours / floor:.2f})"
            for ours, floor in zip(warm["ours"], warm["floors"], strict=True)
        )
        return {
            "Row": name,
            "Work": row.work,
            "Cold, s": cold,
            "Warm, s": f"{warm['first']:.1f}",
            "Small, ms": small,
            "Large, ms": large,
            "Peak MB": f"{warm['megabytes']:,.0f}",
            "Floor": row.floor,
        }


@functools.cache
def bench() -> Bench:
    folder = (options.keep or scratch_folder()).resolve()
    folder.mkdir(exist_ok=True)
    return Bench(folder, not options.warm)


def chosen(names: Iterable[str]) -> list[str]:
    return [name for name in names if fnmatch.fnmatch(name, options.rows or "*")]


def python_rows(module: Any) -> Rows:
    return [bench().python_row(module, name) for name in chosen(module.ROWS)]


@table
def speed_import() -> Rows:
    """What `import courier_gym` adds to `import gymnasium`."""
    return [bench().import_row() for _ in chosen(["import"])]


@table
def speed_first_runs() -> Rows:
    """The first results that a newcomer waits for."""
    return [bench().first_run_row(name) for name in chosen(commands.FIRST_RUNS)]


@table
def speed_commands() -> Rows:
    """Each command, on a small and a large input."""
    return [bench().command_row(name) for name in chosen(commands.SIZED)]


@table
def speed_stepping() -> Rows:
    """Every env through every interface, and its pictures."""
    return python_rows(stepping)


@table
def speed_judging() -> Rows:
    """Evaluation, its reports and films, and offline estimates."""
    return python_rows(judging)


@table
def speed_fitting() -> Rows:
    """`fit`, `check` and each model."""
    return python_rows(fitting)
