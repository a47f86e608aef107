"""The commands that play agents: `bench`, `train`, `watch`, `record` and `offline`."""

import contextlib
import glob
import itertools
import math
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from courier_gym import storage
from courier_gym.cli.options import (
    EnvArgument,
    JsonOption,
    ScenarioOption,
    SeedOption,
    SetOption,
    check_ending,
    env_kwargs,
    print_json,
    setting_lists,
)
from courier_gym.envs.catalog import ENVS, check_env_id
from courier_gym.errors import CourierGymError
from courier_gym.parameters import check_number

_AGENT_HELP = (
    "A built-in name, file.py:attr, module:attr, a trained file, or a quoted pattern of checkpoints. "
    "On a city, NAME@ENV chooses the view. By default, every built-in agent."
)
_WRAPPER_HELP = (
    "file.py:Class or module:Class, through which your own agents play. Repeat it for more, innermost first. "
    "AGENT=W is for that agent alone."
)
_CITY_FRAME_MS, _STEP_FRAME_MS = 100, 400

ScenariosOption = Annotated[
    list[str] | None,
    Option(
        "--scenario",
        metavar="S",
        help="A preset, a folder, or a quoted pattern of folders. Repeat it for more.",
    ),
]


def bench(
    env: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help="An id from `list`, or your own as file.py:ID.")
    ] = None,
    agents: Annotated[list[str] | None, Option("--agent", metavar="A", help=_AGENT_HELP)] = None,
    wrappers: Annotated[list[str] | None, Option("--wrapper", metavar="W", help=_WRAPPER_HELP)] = None,
    scenarios: ScenariosOption = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a parameter. A comma list sweeps it."),
    ] = None,
    episodes: Annotated[int | None, Option(metavar="N", help="For each agent and scenario.")] = None,
    seed: SeedOption = 0,
    against: Annotated[str, Option(metavar="A", help="The incumbent, or `none`.")] = "greedy",
    suite: Annotated[str | None, Option(metavar="v0", help="Fixed scenarios and days.")] = None,
    shadow: Annotated[
        bool, Option("--shadow", help="Also ask each agent while the incumbent drives.")
    ] = False,
    guard: Annotated[
        bool, Option("--guard", help="Let greedy act where an agent fails, and count it.")
    ] = False,
    budget_ms: Annotated[float | None, Option(metavar="MS", help="Guard, with this time a decision.")] = None,
    jobs: Annotated[int, Option(metavar="N", help="Processes to play in; -1 for one a core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Play on a Dask cluster.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep episodes here, and resume from it.")] = None,
    report: Annotated[Path | None, Option(metavar="F.html", help="Write a self-contained page.")] = None,
    csv: Annotated[Path | None, Option(metavar="F.csv", help="Write the table as CSV.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Play agents on the same days and print the league table."""
    from courier_gym.evaluation.evaluate import evaluate
    from courier_gym.evaluation.store import STUDY_FILES

    lists = setting_lists(settings)
    matches = _matches(scenarios or [])
    check_ending("--report", report, ".html")
    check_ending("--csv", csv, ".csv")
    storage.check_outputs(
        (report, storage.BENCH_REPORT),
        (csv, storage.LEAGUE_TABLE),
        *((out / name, kind) for name, kind in STUDY_FILES.items() if out),
        inputs=[*matches, *(agents or []), against, *itertools.chain(*lists.values())],
    )
    # What an agent prints must not get into the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        evaluation = evaluate(
            env or _usual_env(scenarios or [], suite),
            agents,
            scenario=matches or None,
            episodes=episodes,
            seed=seed,
            against=None if against.casefold() == "none" else against,
            wrappers=_wrappers_by_agent(wrappers or [], [*(agents or []), against]),
            sweep={key: values for key, values in lists.items() if len(values) > 1},
            suite=suite,
            shadow=shadow,
            guard=guard,
            budget_ms=budget_ms,
            jobs=jobs,
            scheduler=scheduler,
            out=out,
            **{key: values[0] for key, values in lists.items() if len(values) == 1},
        )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print(evaluation, flush=True)
    with contextlib.redirect_stdout(sys.stderr):
        _write_files(evaluation, report, csv)


def _wrappers_by_agent(wrappers: list[str], agents: list[str]) -> list[str] | dict[str, list[str]]:
    if not any(
        "=" in wrapper.rpartition(":")[0] and not Path(wrapper.rpartition(":")[0]).exists()
        for wrapper in wrappers
    ):
        return wrappers
    by_agent: dict[str, list[str]] = {}
    for wrapper in wrappers:
        owner = next((agent for agent in agents if wrapper.startswith(f"{agent}=")), None)
        if owner is None:
            raise CourierGymError(
                f"--wrapper {wrapper} names none of the agents. Write AGENT=W in every --wrapper, or in none."
            )
        by_agent.setdefault(owner, []).append(wrapper.removeprefix(f"{owner}="))
    return by_agent


def _usual_env(scenarios: list[str], suite: str | None) -> str:
    from courier_gym.scenarios.datasets import DATASETS
    from courier_gym.scenarios.zones import ZONE_PRESETS

    if not suite and all(scenario in ZONE_PRESETS for scenario in scenarios):
        return "CourierAllocation-v0"
    return "BanditClassification-v0" if set(scenarios) & set(DATASETS) else "CourierDispatch-v0"


def _matches(scenarios: Iterable[str]) -> list[str]:
    """The scenarios, with each pattern replaced by the folders that match it."""
    found = []
    for scenario in scenarios:
        if "*" not in scenario or Path(scenario).exists():
            found.append(scenario)
        elif folders := [path for path in sorted(glob.glob(scenario)) if Path(path).is_dir()]:  # noqa: PTH207
            found += folders
        else:
            raise CourierGymError(f"no folder matches the scenario {scenario!r}.")
    return found


def _write_files(evaluation: Any, report: Path | None, csv: Path | None) -> None:
    if csv:
        from courier_gym.tables import write_csv

        write_csv(evaluation.table(), csv, storage.LEAGUE_TABLE)
        print(f"Wrote {csv}")
    if report:
        from courier_gym.reports.bench_report import write_report

        write_report(evaluation, report)
        print(f"Wrote {report}")


def train(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A learner: see `list`.")],
    env: EnvArgument,
    out: Annotated[Path, Option(metavar="F", help="The file to write, for `bench --agent F`.")],
    scenarios: ScenariosOption = None,
    settings: SetOption = None,
    seed: SeedOption = 0,
    steps: Annotated[int | None, Option(metavar="N", help="Replace the learner's own budget.")] = None,
) -> None:
    """Train a learner and save its weights."""
    from courier_gym.policies import training

    matches = _matches(scenarios or [])
    kwargs = env_kwargs(matches if len(matches) > 1 else next(iter(matches), None), settings)
    storage.check_outputs((out, storage.stored_kind("Weights")), inputs=[*matches, *kwargs.values()])
    weights = training.train(agent, env, seed=seed, steps=steps, **kwargs)
    weights.save(out)
    if weights.summary:
        print(weights.summary)
    print(f"Saved {out}")
    if env in ENVS:
        judge = shlex.join(
            ["courier-gym", "bench", env, *training.setting_words(kwargs), "--agent", str(out)]
        )
        print(f"Judge it: {judge}")


def watch(
    env: EnvArgument,
    out: Annotated[Path, Option(metavar="F.gif", help="The animation to write.")],
    agent: Annotated[str, Option(metavar="A", help="Anything that `bench --agent` takes.")] = "greedy",
    scenario: ScenarioOption = None,
    settings: SetOption = None,
    seed: Annotated[int, Option(metavar="N", help="The episode's seed, as reports name it.")] = 0,
    start: Annotated[str | None, Option("--from", metavar="HH:MM", help="In a city, begin here.")] = None,
    end: Annotated[str | None, Option("--to", metavar="HH:MM", help="In a city, stop here.")] = None,
) -> None:
    """Play one episode and save it as an animation."""
    from courier_gym.evaluation.agents import agent_entry
    from courier_gym.evaluation.playing import Player
    from courier_gym.policies.registry import is_city
    from courier_gym.render.film import Film

    kwargs = env_kwargs(scenario, settings) | {"render_mode": "rgb_array"}
    check_ending("--out", out, ".gif")
    storage.check_outputs((out, storage.EPISODE_GIF), inputs=[agent, *kwargs.values()])
    watched = agent_entry(agent, check_env_id(env))
    if not is_city(watched.env_id) and (start or end):
        raise CourierGymError(f"--from and --to are for the clock of a city, and {env} has none.")
    check_number("--seed", seed, 0, 2**53, whole=True)
    first, last = _minute("--from", start, 0), _minute("--to", end, math.inf)
    if first > last:
        raise CourierGymError(f"--from {start} is after --to {end}. Write an hour past midnight as 25:00.")
    film = Film(_CITY_FRAME_MS if is_city(watched.env_id) else _STEP_FRAME_MS)
    player = Player(watched.env_id, kwargs, watched.sources[0], watched.label)
    total = _shoot(player, seed, film, first, last)
    with storage.whole_file(out, storage.EPISODE_GIF) as scratch:
        film.save(scratch)
    print(f"Saved {out}: {len(film.frames)} frames of {watched.label}, whose return was {total:,.1f}.")


def _shoot(player: Any, seed: int, film: Any, first: float, last: float) -> float:
    """Time is a city's minute, and elsewhere the count of steps."""
    from courier_gym.evaluation.playing import minute_of

    steps, time = itertools.count(), 0

    def offer(env: Any) -> None:
        nonlocal time
        time = next(steps) if (minute := minute_of(env)) is None else minute
        if first <= time <= last:
            film.offer(time, env.render)

    total: float = player.play(seed, after_step=offer).total
    if first <= time <= last:
        film.add(time, player.env.render())
    if not film.frames:
        raise CourierGymError("nothing is decided between --from and --to: widen them.")
    return total


def _minute(option: str, clock: str | None, default: float) -> float:
    if clock is None:
        return default
    if not (found := re.fullmatch(r"([0-2]?\d)(?:[:.]([0-5]\d))?", clock.strip())):
        raise CourierGymError(f"{option} takes a time such as 18:30, not {clock!r}.")
    return 60 * int(found[1]) + int(found[2] or 0)


def record(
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

    kwargs = env_kwargs(scenario, settings)
    check_ending("--out", out, ".csv")
    storage.check_outputs((out, storage.DECISION_LOG), inputs=[agent, *kwargs.values()])
    log = record_decisions(env, agent, episodes=episodes, seed=seed, epsilon=epsilon, **kwargs)
    write_csv(log, out, storage.DECISION_LOG)
    print(f"Wrote {len(log):,} decisions to {out}")


def offline(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="Decisions with their probabilities and rewards.")
    ],
    agent: Annotated[str, Option(metavar="A", help="The agent to judge.")],
    env: Annotated[str | None, Option("--env", metavar="ENV", help="The env to build it for.")] = None,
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
