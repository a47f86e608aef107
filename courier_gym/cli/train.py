"""`courier-gym train`."""

from pathlib import Path
from typing import Annotated

import typer

from courier_gym.cli.options import (
    EnvArgument,
    ScenarioOption,
    SeedOption,
    SetOption,
    env_kwargs,
    progress_bar,
)


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A learner: see `list`.")],
    env: EnvArgument,
    out: Annotated[Path, typer.Option(metavar="F", help="The file to write, for `bench --agent F`.")],
    scenario: ScenarioOption = None,
    settings: SetOption = None,
    seed: SeedOption = 0,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Replace the learner's own budget.")] = None,
) -> None:
    """Train a learner and save its weights."""
    from courier_gym.evaluation.training import train
    from courier_gym.storage import whole_file

    kwargs = env_kwargs(scenario, settings)
    # The file is opened first, so that a path that cannot be written costs no training.
    with whole_file(out) as scratch, progress_bar(f"Training {agent}") as progress:
        weights = train(agent, env, seed=seed, steps=steps, progress=progress, **kwargs)
        weights.save(scratch)
    if weights.summary:
        print(weights.summary)
    print(f"Saved {out}. Judge it with `courier-gym bench {env} --agent {out}` and the same scenario.")
