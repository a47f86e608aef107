"""Audit random and greedy play in all four views on every Grubhub instance. A broken rule stops the run."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from common import ROOT, data_folder, publish

import courier_gym

sys.path.append(str(ROOT / "tests"))
from audit import audit, check_measures
from city_views import VIEWS, Game


def audited(env: Any, instance: Path) -> dict[str, float]:
    """The audit's measures of the day that `env` has just played. They must equal the env's own."""
    with tempfile.TemporaryDirectory() as folder:
        courier_gym.write_mdrp_solution(env, folder)
        measures: dict[str, float] = audit(instance, folder)
    check_measures(measures, env.unwrapped.metrics())
    return measures


def main() -> None:
    found = defaultdict(list)
    for seed, instance in enumerate(sorted((data_folder() / "grubhub").glob("*/"))):
        print(instance.name, end="\r", file=sys.stderr)
        city = courier_gym.load_scenario(instance)
        for view in VIEWS:
            for agent in ("random", "greedy"):
                found[view, agent].append(
                    audited(Game(view, agent, seed, scenario=city).finish().env, instance)
                )
    rows = [
        {
            "View": f"`{view}`",
            "Agent": f"`{agent}`",
            "Instances passed": len(days),
            "Click-to-door": f"{fmean(day['click_to_door'] for day in days):.2f}",
            "Undelivered": f"{fmean(day['undelivered'] for day in days):.2%}",
            "Avoidable minutes": f"{fmean(day['avoidable_minutes'] for day in days):.2f}",
        }
        for (view, agent), days in found.items()
    ]
    publish("audit", rows)


if __name__ == "__main__":
    main()
