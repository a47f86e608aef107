"""List the benchmarks, or run those that you name.

A run prints its table, stores it in benchmarks/results/, and rewrites it in the manual.
"""

import argparse
import ast
import fnmatch
import importlib
import itertools
from pathlib import Path
from typing import NamedTuple

from common import options, refresh_pages

HERE = Path(__file__).parent


class Benchmark(NamedTuple):
    name: str
    kind: str  # "table" or "task"
    file: Path  # within this folder
    summary: str

    def run(self) -> None:
        module = importlib.import_module(".".join(self.file.with_suffix("").parts))
        getattr(module, self.name.replace("-", "_"))()


def find_benchmarks() -> list[Benchmark]:
    """Files are read and not imported, so that each benchmark needs only its own libraries."""
    return [
        Benchmark(node.name.replace("_", "-"), kind, file.relative_to(HERE), summary)
        for file in sorted(HERE.rglob("*.py"))
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.FunctionDef)
        for kind in {"table", "task"} & set(map(ast.unparse, node.decorator_list))
        for summary in [(ast.get_docstring(node) or "").partition("\n")[0]]
    ]


def print_list(benchmarks: list[Benchmark]) -> None:
    width = max(len(one.name) for one in benchmarks)
    for file, own in itertools.groupby(benchmarks, lambda one: one.file):
        print(file.as_posix(), *(f"  {one.name:{width}}  {one.summary}" for one in own), sep="\n")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a benchmark, or a pattern such as 'fit-*'")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write results and weights there, and change nothing here"
    )
    parser.add_argument("--pages", action="store_true", help="copy the stored tables into the manual")
    speed = parser.add_argument_group("for the tables speed-*")
    speed.add_argument("--rows", metavar="PATTERN", help="time only these rows, and store nothing")
    speed.add_argument("--warm", action="store_true", help="leave out the cold runs, and store nothing")
    speed.add_argument("--keep", type=Path, metavar="DIR", help="keep inputs and compiled kernels there")
    return parser


def main() -> None:
    parser, benchmarks, chosen = make_parser(), find_benchmarks(), []
    parser.parse_args(namespace=options)
    for pattern in options.names:
        found = [one for one in benchmarks if fnmatch.fnmatch(one.name, pattern)]
        chosen += found or parser.error(f"no benchmark is called {pattern!r}; give no name to list them")
    if (options.rows or options.warm) and not all(one.name.startswith("speed-") for one in chosen):
        parser.error("--rows and --warm are for the tables speed-* only")
    for benchmark in dict.fromkeys(chosen):
        benchmark.run()
    if options.pages:
        refresh_pages()
    elif not chosen:
        print_list(benchmarks)


if __name__ == "__main__":
    main()
