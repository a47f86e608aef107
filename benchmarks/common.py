"""What the benchmark scripts share: the public data, and one way to publish a table."""

import json
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
TABLE_BLOCK = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def data_folder() -> Path:
    if "COURIER_GYM_DATA" not in os.environ:
        sys.exit("Set COURIER_GYM_DATA to the folder of public data: see docs/data.md.")
    return Path(os.environ["COURIER_GYM_DATA"])


def publish(name: str, rows: list[dict[str, Any]]) -> None:
    """Store a table, print it, and rewrite it wherever a page has a `<!-- table: NAME -->` block."""
    script = Path(sys.argv[0]).resolve().relative_to(ROOT.resolve())
    record = {
        "command": " ".join(["python", script.as_posix(), *sys.argv[1:]]),
        "machine": f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "versions": {package: version(package) for package in ("courier-gym", "gymnasium", "numba", "numpy")},
        "rows": rows,
    }
    (RESULTS / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
    print(markdown(name))
    for page in pages():
        text = page.read_text()
        if f"<!-- table: {name} -->" in text:
            page.write_text(with_current_tables(text))


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def with_current_tables(text: str) -> str:
    def filled(block: re.Match[str]) -> str:
        return (
            block[1] + markdown(block[2]) + block[3] if (RESULTS / f"{block[2]}.json").exists() else block[0]
        )

    return TABLE_BLOCK.sub(filled, text)


def markdown(name: str) -> str:
    record = json.loads((RESULTS / f"{name}.json").read_text())
    columns = list(record["rows"][0])
    cells = [
        columns,
        ["---"] * len(columns),
        *([row[column] for column in columns] for row in record["rows"]),
    ]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in cells)
    return f"{table}\nFrom `{record['command']}`.\n"


if __name__ == "__main__":
    for path in pages():
        if (current := with_current_tables(path.read_text())) != path.read_text():
            path.write_text(current)
