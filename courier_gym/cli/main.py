"""The `courier-gym` command. Subcommands import what is heavy inside their functions, for a quick start."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from courier_gym import storage
from courier_gym.cli.agents import bench, offline, record, train, watch
from courier_gym.cli.cities import check, fit
from courier_gym.cli.options import JsonOption, SeedOption, check_ending, print_json
from courier_gym.errors import CourierGymError

_DEMO = "three-groups, two-columns, twelve-tries or bad-start. By default, all four."

# Typer does not export the parent of its usage errors.
_UsageError: Any = typer.BadParameter.__base__


def feedback(
    demo: Annotated[str | None, typer.Argument(metavar="[DEMO]", help=_DEMO)] = None,
    seed: SeedOption = 0,
    tries: Annotated[
        int | None, typer.Option(metavar="N", help="The bandit's guesses. By default, the demo's: 36 or 12.")
    ] = None,
    epsilon: Annotated[
        float, typer.Option(metavar="P", help="How often the bandit guesses at random.")
    ] = 0.1,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None, typer.Option(metavar="F.gif|F.html", help="An animation, or a page to step through.")
    ] = None,
) -> None:
    """Learn the same points from labels, from nothing and from rewards."""
    from courier_gym.feedback.lesson import run_lesson
    from courier_gym.scenarios.datasets import DEMOS

    check_ending("--out", out, ".gif", ".html")
    is_gif = out is not None and out.suffix.casefold() == ".gif"
    storage.check_outputs((out, storage.LESSON_GIF if is_gif else storage.LESSON_PAGE))
    lessons = [run_lesson(name, seed, tries, epsilon) for name in (DEMOS if demo is None else [demo])]
    if out is not None:
        from courier_gym.feedback.pictures import write_gif, write_lessons_page

        (write_gif if is_gif else write_lessons_page)(lessons, out)
    if as_json:
        print_json({"demos": [lesson.as_json() for lesson in lessons]})
    else:
        print(*lessons, sep="\n\n\n")
        if out is not None:
            print(f"\nWrote {out}.")


def list_names() -> None:
    """List the environments, scenarios and agents."""
    from courier_gym.envs.catalog import ENVS
    from courier_gym.formatting import text_table
    from courier_gym.policies.registry import agents_for
    from courier_gym.scenarios.loading import CITY_PRESETS
    from courier_gym.scenarios.zones import ZONE_PRESETS

    for env_id, listing in ENVS.items():
        agents = [
            {"agent": name, "learns": "yes" if spec.train else "", "what it does": spec.summary}
            for name, spec in agents_for(env_id).items()
        ]
        print(f"{env_id}: one step decides {listing.decides}\n")
        print(text_table(agents, left={"learns", "what it does"}), end="\n\n")
    print("Couriers-v0 (PettingZoo): every idle courier's zone at once, with CourierReposition-v0's agents\n")
    print(f"Cities: {', '.join(CITY_PRESETS)}, a folder written by `fit`, or a Grubhub instance folder")
    print(f"For CourierAllocation-v0 also: {', '.join(ZONE_PRESETS)}")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"courier-gym {version('courier-gym')}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Those that come before a command."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Environments, baselines and honest comparisons for food-delivery courier allocation.",
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in (bench, fit, check, train, watch, record, offline, feedback):
        app.command()(command)
    app.command("list")(list_names)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code: 2 for bad input, 130 for an interrupt."""
    app, arguments = build_app(), sys.argv[1:] if arguments is None else arguments
    try:
        with _interrupted_by_kill():
            return app(list(arguments) or ["--help"], prog_name="courier-gym", standalone_mode=False) or 0
    except _UsageError as error:
        return _fail(error.format_message())
    except (CourierGymError, OSError) as error:
        return _fail(str(error))
    except typer.Abort as abort:
        if isinstance(abort.__cause__, EOFError):  # Typer takes any file that ends early for a closed prompt
            raise abort.__cause__ from None
        return 130


@contextlib.contextmanager
def _interrupted_by_kill() -> Iterator[None]:
    """Let `kill` do what Ctrl-C does, so that scratch files are removed and workers stopped."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, previous)
        yield


def _fail(message: str) -> int:
    print("Error:", *message.split(), file=sys.stderr)
    return 2
