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


def _log_options(
    couriers: Annotated[
        list[Path] | None, typer.Option(metavar="F", help="A file of courier shifts.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=NAME", help="The column that holds a field, or none.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The city's time zone, such as Europe/Helsinki.")
    ] = None,
    utc: Annotated[bool, typer.Option("--utc", help="Times without an offset are UTC, not local.")] = False,
    near: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Which city, in a file that holds several.")
    ] = None,
    dates: Annotated[
        str | None, typer.Option(metavar="ORDER", help="day-first or month-first, for 01/02/2024.")
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=UNIT", help="A field's unit, such as delivered=mm:ss.")
    ] = None,
    cancelled: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="A status that means cancelled, or none, or any.")
    ] = None,
    sheet: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A sheet of orders. By default, all that fit.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of text that is not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
) -> dict[str, Any]:
    """The keywords of `read_log`."""
    # Arrow's own allocator keeps what it frees, where the rest of the command cannot use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from courier_gym.fitting.log.fields import parse_columns, parse_pairs

    return {
        "couriers": couriers or (),
        "columns": parse_columns(column or []),
        "timezone": timezone,
        "utc": utc,
        "near": near,
        "dates": dates,
        "units": parse_pairs(unit or [], "--unit takes FIELD=UNIT, such as delivered=seconds"),
        "cancelled": cancelled or None,
        "sheets": sheet,
        "encoding": encoding,
    }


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
