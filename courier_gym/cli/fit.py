import os
from pathlib import Path
from typing import Annotated

import typer

from courier_gym.cli.log_options import ColumnOption, CouriersOption, DatesOption, LogsArgument, NearOption
from courier_gym.cli.options import JsonOption, print_json, progress_bar
from courier_gym.errors import CourierGymError


def command(
    logs: LogsArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The scenario folder to write.")],
    couriers: CouriersOption = None,
    column: ColumnOption = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The city's time zone, such as Europe/Helsinki.")
    ] = None,
    utc: Annotated[bool, typer.Option("--utc", help="Times without an offset are UTC, not local.")] = False,
    near: NearOption = None,
    dates: DatesOption = None,
    zones: Annotated[int | None, typer.Option(metavar="N", help="How many zones to draw.")] = None,
    fleet: Annotated[
        int | None, typer.Option(metavar="N", help="Four-hour shifts a day, for a log without shifts.")
    ] = None,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="SEGMENT=W", help="How much a segment's waiting counts.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn an order log into a city, with a report on how well it matches."""
    # Arrow's own allocator keeps what it frees, where the rest of the fit cannot use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from courier_gym.fitting.fit import fit
    from courier_gym.fitting.folder import REPORT_FILE, SKIPPED_FILE
    from courier_gym.fitting.log import parse_columns, parse_near

    with progress_bar("Fitting") as progress:
        fitted = fit(
            logs,
            out=out,
            couriers=couriers or (),
            columns=parse_columns(column or []),
            timezone=timezone,
            utc=utc,
            near=parse_near(near) if near else None,
            dates=dates,
            zones=zones,
            fleet=fleet,
            weights=dict(map(_segment_weight, weight or [])),
            progress=progress,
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
