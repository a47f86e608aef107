"""The `courier-gym` command. A command's file imports what is heavy inside its function, for `--help`."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import typer

from courier_gym.errors import CourierGymError

# Each is the function `command` in the file of that name.
COMMANDS = (
    "bench",
    "fit",
    "check",
    "train",
    "watch",
    "record",
    "offline",
    "feedback",
    "list",
)

# Typer does not export the parent of its usage errors.
_UsageError: Any = typer.BadParameter.__base__


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Environments, baselines and honest comparisons for food-delivery courier allocation.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        app.command(name)(importlib.import_module(f"courier_gym.cli.{name}").command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code: 2 for bad input, 130 for an interrupt."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return build_app()(list(arguments) or ["--help"], prog_name="courier-gym", standalone_mode=False) or 0
    except _UsageError as error:
        return _fail(error.format_message())
    except (CourierGymError, OSError) as error:
        return _fail(str(error))
    except typer.Abort:
        return 130


def _fail(message: str) -> int:
    print("Error:", *message.split(), file=sys.stderr)
    return 2
