from pathlib import Path
from typing import Annotated

import typer

from courier_gym.cli.options import JsonOption, SeedOption, check_output, print_json

_DEMO = "three-groups, two-columns, twelve-tries or bad-start. By default, all four."


def command(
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

    check_output("--out", out, ".gif", ".html")
    lessons = [run_lesson(name, seed, tries, epsilon) for name in (DEMOS if demo is None else [demo])]
    if out is not None:
        from courier_gym.feedback.pictures import write_gif, write_lessons_page

        (write_gif if out.suffix.lower() == ".gif" else write_lessons_page)(lessons, out)
    if as_json:
        print_json({"demos": [lesson.as_json() for lesson in lessons]})
    else:
        print(*lessons, sep="\n\n\n")
        if out is not None:
            print(f"\nWrote {out}.")
