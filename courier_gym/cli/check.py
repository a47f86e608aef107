from typing import Annotated, Any

import typer

from courier_gym.cli.log_options import LogsArgument, with_log_options
from courier_gym.cli.options import JsonOption, print_json


@with_log_options
def command(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A folder that `fit` wrote.")],
    logs: LogsArgument,
    log_options: dict[str, Any],
    as_json: JsonOption = False,
) -> None:
    """Score a fitted city's models on newer orders. Exit code 1 means drift: time to refit."""
    from courier_gym.operations.monitoring import check

    checked = check(scenario, logs, **log_options)
    if as_json:
        print_json(checked.as_json())
    else:
        print(checked)
    if checked.drifted:
        raise typer.Exit(1)
