"""The options of the commands that read order logs."""

from pathlib import Path
from typing import Annotated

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
