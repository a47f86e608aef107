"""`courier-gym offline`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from courier_gym.cli.options import JsonOption, ScenarioOption, SetOption, env_kwargs, print_json


def command(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="Decisions with their probabilities and rewards.")
    ],
    agent: Annotated[str, typer.Option(metavar="A", help="The agent to judge.")],
    env: Annotated[str | None, typer.Option("--env", metavar="ENV", help="The env to build it for.")] = None,
    scenario: ScenarioOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate an agent's return from logged decisions. Exits with 1 if the log cannot tell."""
    from courier_gym.evaluation.offline.estimate import estimate_offline

    with contextlib.redirect_stdout(sys.stderr):  # what the agent prints
        estimate = estimate_offline(log, agent, env, **env_kwargs(scenario, settings))
    if as_json:
        print_json(estimate.to_dict())
    else:
        print(estimate)
    raise typer.Exit(1 if estimate.refusal else 0)
