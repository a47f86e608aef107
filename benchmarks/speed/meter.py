"""Fresh processes on one core, with an empty or a full cache of compiled kernels."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A child's peak memory starts at its parent's, so a small process stands between, and holds the clock.
_BETWEEN = """
import json, resource, subprocess, sys, time
started = time.time()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds, kilobytes = time.time() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
if done.returncode > 1 or "Traceback" in done.stderr:  # 1 is a verdict of `check` or `offline`
    sys.exit(done.stderr)
print(json.dumps([started, seconds, kilobytes * 1024 / 1e6, done.stdout]))
"""


class Run(NamedTuple):
    started: float
    seconds: float
    megabytes: float
    output: str


def courier_gym(*words: Any) -> list[str]:
    return [str(Path(sys.executable).with_name("courier-gym")), *map(str, words)]


def python(*words: Any) -> list[str]:
    return [sys.executable, *map(str, words)]


def run(command: list[str], folder: Path | None = None, **variables: str) -> Run:
    between = python("-S", "-c", _BETWEEN, *command)
    return Run(*json.loads(subprocess.check_output(between, cwd=folder, env=os.environ | variables)))


class Meter:
    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def prepare(self, command: list[str], folder: Path) -> Run:
        return run(command, folder, NUMBA_CACHE_DIR=str(self._cache), **_ONE_THREAD)

    def cold(self, command: list[str], folder: Path) -> Run:
        with tempfile.TemporaryDirectory() as empty:
            done = run(command, folder, NUMBA_CACHE_DIR=empty, **_ONE_THREAD)
            shutil.copytree(empty, self._cache, dirs_exist_ok=True)
        return done

    def warm(self, command: list[str], folder: Path) -> Run:
        """A run that had to compile anything is taken again."""
        for _ in range(2):
            done = self.prepare(command, folder)
            if all(file.stat().st_mtime < done.started for file in self._cache.rglob("*.nbc")):
                return done
        sys.exit(f"{command} compiles on every run.")
