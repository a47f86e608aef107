"""`courier-gym bench`."""

import contextlib
import glob
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from courier_gym.cli.options import (
    JsonOption,
    SeedOption,
    check_output,
    print_json,
    progress_bar,
    setting_lists,
)
from courier_gym.errors import CourierGymError

_AGENT_HELP = (
    "A built-in name, file.py:attr, module:attr, a trained file, or a quoted pattern of checkpoints. "
    "On a city, NAME@ENV chooses the view. By default, every built-in agent."
)


def command(
    env: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help="An environment's id: see `list`.")
    ] = None,
    agents: Annotated[list[str] | None, Option("--agent", metavar="A", help=_AGENT_HELP)] = None,
    scenarios: Annotated[
        list[str] | None,
        Option("--scenario", metavar="S", help="A preset, a folder, or a quoted pattern of folders."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a parameter. A comma list sweeps it."),
    ] = None,
    episodes: Annotated[int | None, Option(metavar="N", help="For each agent and scenario.")] = None,
    seed: SeedOption = 0,
    against: Annotated[str, Option(metavar="A", help="The incumbent, or `none`.")] = "greedy",
    suite: Annotated[str | None, Option(metavar="v0", help="Fixed scenarios and days.")] = None,
    shadow: Annotated[
        bool, Option("--shadow", help="Also ask each agent while the incumbent drives.")
    ] = False,
    guard: Annotated[
        bool, Option("--guard", help="Let greedy act where an agent fails, and count it.")
    ] = False,
    budget_ms: Annotated[float | None, Option(metavar="MS", help="Guard, with this time a decision.")] = None,
    jobs: Annotated[int, Option(metavar="N", help="Processes to play in; -1 for one a core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Play on a Dask cluster.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep episodes here, and resume from it.")] = None,
    report: Annotated[Path | None, Option(metavar="F.html", help="Write a self-contained page.")] = None,
    csv: Annotated[Path | None, Option(metavar="F.csv", help="Write the table as CSV.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Play agents on the same days and print the league table."""
    from courier_gym.evaluation.evaluate import evaluate

    lists = setting_lists(settings)
    check_output("--report", report, ".html")
    check_output("--csv", csv, ".csv")
    # What an agent prints must not get into the JSON.
    with contextlib.redirect_stdout(sys.stderr), progress_bar("Playing") as progress:
        evaluation = evaluate(
            env or _usual_env(scenarios or [], suite),
            agents,
            scenario=scenarios and [match for scenario in scenarios for match in _matches(scenario)],
            episodes=episodes,
            seed=seed,
            against=None if against.casefold() == "none" else against,
            sweep={key: values for key, values in lists.items() if len(values) > 1},
            suite=suite,
            shadow=shadow,
            guard=guard,
            budget_ms=budget_ms,
            jobs=jobs,
            scheduler=scheduler,
            out=out,
            progress=progress,
            **{key: values[0] for key, values in lists.items() if len(values) == 1},
        )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print(evaluation, flush=True)
    with contextlib.redirect_stdout(sys.stderr):
        _write_files(evaluation, report, csv)


def _usual_env(scenarios: list[str], suite: str | None) -> str:
    from courier_gym.scenarios.datasets import DATASETS
    from courier_gym.scenarios.zones import ZONE_PRESETS

    if not suite and all(scenario in ZONE_PRESETS for scenario in scenarios):
        return "CourierAllocation-v0"
    return "BanditClassification-v0" if set(scenarios) & set(DATASETS) else "CourierDispatch-v0"


def _matches(scenario: str) -> list[str]:
    if "*" not in scenario or Path(scenario).exists():
        return [scenario]
    folders = [path for path in sorted(glob.glob(scenario)) if Path(path).is_dir()]  # noqa: PTH207
    if not folders:
        raise CourierGymError(f"no folder matches the scenario {scenario!r}.")
    return folders


def _write_files(evaluation: Any, report: Path | None, csv: Path | None) -> None:
    if csv:
        from courier_gym.tables import write_csv

        write_csv(evaluation.table(), csv)
        print(f"Wrote {csv}")
    if report:
        from courier_gym.reports.bench_report import write_report

        write_report(evaluation, report)
        print(f"Wrote {report}")
