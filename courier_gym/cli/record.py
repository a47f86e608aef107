"""`courier-gym record`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from courier_gym.cli.options import (
    EnvArgument,
    ScenarioOption,
    SeedOption,
    SetOption,
    check_output,
    env_kwargs,
)


def command(
    env: EnvArgument,
    out: Annotated[Path, Option(metavar="F.csv", help="The log to write, for `offline`.")],
    agent: Annotated[str, Option(metavar="A", help="The logging policy.")] = "greedy",
    epsilon: Annotated[float, Option(metavar="P", help="The chance of a random action instead.")] = 0.2,
    episodes: Annotated[int, Option(metavar="N")] = 1000,
    scenario: ScenarioOption = None,
    settings: SetOption = None,
    seed: SeedOption = 0,
) -> None:
    """Record an agent's decisions with their probabilities."""
    from courier_gym.evaluation.offline.recording import record_decisions
    from courier_gym.tables import write_csv

    check_output("--out", out, ".csv")
    log = record_decisions(
        env, agent, episodes=episodes, seed=seed, epsilon=epsilon, **env_kwargs(scenario, settings)
    )
    write_csv(log, out)
    print(f"Wrote {len(log):,} decisions to {out}")
