from typing import Annotated

import typer

from courier_gym.cli.log_options import ColumnOption, CouriersOption, DatesOption, LogsArgument, NearOption
from courier_gym.cli.options import JsonOption, print_json


def command(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A folder that `fit` wrote.")],
    logs: LogsArgument,
    couriers: CouriersOption = None,
    column: ColumnOption = None,
    near: NearOption = None,
    dates: DatesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a fitted city's models on newer orders. Exit code 1 means drift: time to refit."""
    from courier_gym.fitting.log import parse_columns, parse_near
    from courier_gym.operations.check import check

    checked = check(
        scenario,
        logs,
        couriers=couriers or (),
        columns=parse_columns(column or []),
        near=parse_near(near) if near else None,
        dates=dates,
    )
    if as_json:
        print_json(checked.as_json())
    else:
        print(checked)
    if checked.drifted:
        raise typer.Exit(1)
