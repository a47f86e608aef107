"""`courier-gym train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from courier_gym.cli.options import (
    EnvArgument,
    ScenarioOption,
    SeedOption,
    SetOption,
    check_output,
    env_kwargs,
    progress_bar,
)
from courier_gym.envs.catalog import ENVS
from courier_gym.errors import CourierGymError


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
    from courier_gym.policies.training import setting_words, train

    kwargs = env_kwargs(scenario, settings)
    check_output("--out", out)
    _check_replaceable(out)
    with progress_bar(f"Training {agent}") as progress:
        weights = train(agent, env, seed=seed, steps=steps, progress=progress, **kwargs)
    weights.save(out)
    if weights.summary:
        print(weights.summary)
    print(f"Saved {out}")
    if env in ENVS:
        judge = shlex.join(["courier-gym", "bench", env, *setting_words(kwargs), "--agent", str(out)])
        print(f"Judge it: {judge}")


def _check_replaceable(path: Path) -> None:
    """Weights may have any ending, so it is the contents that tell them from a user's other files."""
    from courier_gym.policies.agent import Weights

    if path.exists() and path.stat().st_size:
        try:
            Weights.load(path)
        except CourierGymError:
            raise CourierGymError(f"will not replace {path}: `train` did not write it.") from None
