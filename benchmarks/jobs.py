"""One job against two, through the command line, on a study of about a minute."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from common import publish

STUDY = "bench CourierDispatch-v0 --agent earliest-pickup --agent follow-forecast --agent random --json"
SECONDS = 60


def timed(episodes: int, jobs: int) -> tuple[float, Any]:
    command = [str(Path(sys.executable).with_name("courier-gym")), *STUDY.split()]
    started = time.perf_counter()
    done = subprocess.run(
        [*command, f"--episodes={episodes}", f"--jobs={jobs}"], capture_output=True, check=True
    )
    return time.perf_counter() - started, json.loads(done.stdout)["results"]


if __name__ == "__main__":
    timed(1, 1)  # compiles
    start_up = timed(1, 1)[0]
    episodes = round((SECONDS - start_up) * 40 / (timed(41, 1)[0] - start_up))
    (one, first), (two, second) = timed(episodes, 1), timed(episodes, 2)
    row = {"episodes": f"{4 * episodes:,}", "one job": f"{one:.1f} s", "two jobs": f"{two:.1f} s"}
    publish("jobs", [row | {"ratio": f"{one / two:.2f}", "same results": "yes" if first == second else "no"}])
