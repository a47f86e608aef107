"""The commands that read order logs: `fit` and `check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from courier_gym.cli.log_options import LogsArgument, with_log_options
from courier_gym.cli.options import JsonOption, print_json
from courier_gym.errors import CourierGymError
from courier_gym.progress import progress_bar


@with_log_options
def fit(
    logs: LogsArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The scenario folder to write.")],
    log_options: dict[str, Any],
    roads: Annotated[
        Path | None,
        typer.Option(metavar="F.osm.pbf", help="Travel along this OpenStreetMap extract's streets."),
    ] = None,
    zones: Annotated[int | None, typer.Option(metavar="N", help="How many zones to draw.")] = None,
    fleet: Annotated[
        int | None, typer.Option(metavar="N", help="Four-hour shifts a day, for a log without shifts.")
    ] = None,
    promise: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Promise every order this, in place of the log's.")
    ] = None,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="SEGMENT=W", help="How much a segment's waiting counts.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn an order log into a city, with a report on how well it matches."""
    from courier_gym.pipeline import REPORT_FILE, SKIPPED_FILE
    from courier_gym.pipeline import fit as fit_city

    with progress_bar("Fitting") as progress:
        fitted = fit_city(
            logs,
            out=out,
            roads=roads,
            zones=zones,
            fleet=fleet,
            promise=promise,
            weights=dict(map(_segment_weight, weight or [])),
            progress=progress,
            **log_options,
        )
    if as_json:
        print_json(fitted.as_json())
        return
    print(f"{fitted}\n\nWrote {out}. The report is {out / REPORT_FILE}.")
    if (out / SKIPPED_FILE).exists():
        print(f"The skipped rows are in {out / SKIPPED_FILE}.")


def _segment_weight(pair: str) -> tuple[str, float]:
    segment, _, weight = pair.partition("=")
    try:
        return segment.strip(), float(weight)
    except ValueError:
        raise CourierGymError(f"--weight takes SEGMENT=NUMBER, such as A=2, not {pair!r}.") from None


@with_log_options
def check(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A folder that `fit` wrote.")],
    logs: LogsArgument,
    log_options: dict[str, Any],
    as_json: JsonOption = False,
) -> None:
    """Score a fitted city's models on newer orders. Exit code 1 means drift: time to refit."""
    from courier_gym.operations.monitoring import check as check_city

    checked = check_city(scenario, logs, **log_options)
    if as_json:
        print_json(checked.as_json())
    else:
        print(checked)
    if checked.drifted:
        raise typer.Exit(1)
