"""The options of the commands that read order logs."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

LogsArgument = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Orders, as CSV, TSV, Parquet or xlsx files.")
]
CouriersOption = Annotated[
    list[Path] | None, typer.Option("--couriers", metavar="F", help="A file of courier shifts.")
]
ColumnOption = Annotated[
    list[str] | None, typer.Option("--column", metavar="FIELD=NAME", help="The column that holds a field.")
]
NearOption = Annotated[
    str | None, typer.Option("--near", metavar="LAT,LON", help="Which city, in a file that holds several.")
]
DatesOption = Annotated[
    str | None, typer.Option("--dates", metavar="ORDER", help="day-first or month-first, for 01/02/2024.")
]


def _log_options(
    couriers: CouriersOption = None,
    column: ColumnOption = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The city's time zone, such as Europe/Helsinki.")
    ] = None,
    utc: Annotated[bool, typer.Option("--utc", help="Times without an offset are UTC, not local.")] = False,
    near: NearOption = None,
    dates: DatesOption = None,
) -> dict[str, Any]:
    """The keywords of `read_log`."""
    # Arrow's own allocator keeps what it frees, where the rest of the command cannot use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from courier_gym.fitting.log import parse_columns

    columns = parse_columns(column or [])
    return dict(couriers=couriers or (), columns=columns, timezone=timezone, utc=utc, near=near, dates=dates)


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, in place of its parameter `log_options`, which receives them."""
    shared = inspect.signature(_log_options).parameters
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, own in inspect.signature(command).parameters.items()
        for parameter in (shared.values() if name == "log_options" else [own])
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        options = _log_options(**{name: given.pop(name) for name in shared})
        command(**given, log_options=options)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
