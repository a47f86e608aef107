"""What the benchmarks share: the public data, and one way to publish a table."""

import atexit
import functools
import json
import os
import platform
import re
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
COMMAND = "python benchmarks/run.py"
TABLE_BLOCK = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
Rows = list[dict[str, Any]]

options = Namespace(out=None, rows=None, warm=False, keep=None)  # run.py fills them from its command line


def table(measure: Callable[[], Rows]) -> Callable[[], None]:
    """Mark a function that returns a table's rows. `def fit_wolt` makes the table `fit-wolt`."""
    return functools.wraps(measure)(lambda: publish(measure.__name__.replace("_", "-"), measure()))


def task(work: Callable[[], None]) -> Callable[[], None]:
    """Mark a function that makes files which ship, such as weights, and no table."""
    return work


def data_folder() -> Path:
    if "COURIER_GYM_DATA" not in os.environ:
        sys.exit("Set COURIER_GYM_DATA to the folder of public data: see docs/data.md.")
    return Path(os.environ["COURIER_GYM_DATA"])


def scratch_folder() -> Path:
    """An empty folder that lasts until the run ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def destination(path: Path) -> Path:
    """Where to write a file of the checkout: in its place, or at the same path under `--out`."""
    if options.out is None:
        return path
    elsewhere = options.out / path.resolve().relative_to(ROOT.resolve())
    elsewhere.parent.mkdir(parents=True, exist_ok=True)
    return elsewhere


def publish(name: str, rows: Rows) -> None:
    """Print a table. Unless it is partial, store it, and rewrite its block in the manual."""
    if rows:
        print(markdown(name, rows), flush=True)
    if options.rows or options.warm:
        return
    record = {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "versions": {package: version(package) for package in ("courier-gym", "gymnasium", "numba", "numpy")},
        "rows": rows,
    }
    destination(RESULTS / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
    if options.out is None:
        refresh_pages()


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def refresh_pages() -> None:
    for page in pages():
        text = page.read_text(encoding="utf-8")
        if (current := with_current_tables(text)) != text:
            page.write_text(current, encoding="utf-8")


def with_current_tables(text: str) -> str:
    def filled(block: re.Match[str]) -> str:
        stored = RESULTS / f"{block[2]}.json"
        if not stored.exists():
            return block[0]
        return f"{block[1]}\n{markdown(block[2], json.loads(stored.read_text())['rows'])}{block[3]}"

    return TABLE_BLOCK.sub(filled, text)


def markdown(name: str, rows: Rows) -> str:
    columns = list(rows[0])
    cells = [columns, ["---"] * len(columns), *([row[column] for column in columns] for row in rows)]
    lines = "".join(f"| {' | '.join(map(str, line))} |\n" for line in cells)
    return f"{lines}\nFrom `{COMMAND} {name}`.\n"
