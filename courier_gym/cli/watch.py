"""`courier-gym watch`."""

import itertools
import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from courier_gym.cli.options import EnvArgument, ScenarioOption, SetOption, check_output, env_kwargs
from courier_gym.errors import CourierGymError

_CITY_FRAME_MS, _STEP_FRAME_MS = 100, 400


def command(
    env: EnvArgument,
    out: Annotated[Path, typer.Option(metavar="F.gif", help="The animation to write.")],
    agent: Annotated[str, typer.Option(metavar="A", help="Anything that `bench --agent` takes.")] = "greedy",
    scenario: ScenarioOption = None,
    settings: SetOption = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The episode's seed, as reports name it.")] = 0,
    start: Annotated[
        str | None, typer.Option("--from", metavar="HH:MM", help="In a city, begin here.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="HH:MM", help="In a city, stop here.")] = None,
) -> None:
    """Play one episode and save it as an animation."""
    from courier_gym.envs.catalog import check_env_id
    from courier_gym.evaluation.agents import agent_entry
    from courier_gym.evaluation.playing import Player
    from courier_gym.parameters import check_number
    from courier_gym.policies.registry import is_city
    from courier_gym.render.film import Film
    from courier_gym.storage import whole_file

    check_output("--out", out, ".gif")
    watched = agent_entry(agent, check_env_id(env))
    if not is_city(watched.env_id) and (start or end):
        raise CourierGymError(f"--from and --to are for the clock of a city, and {env} has none.")
    check_number("--seed", seed, 0, 2**53, whole=True)
    first, last = _minute("--from", start, 0), _minute("--to", end, math.inf)
    if first > last:
        raise CourierGymError(f"--from {start} is after --to {end}. Write an hour past midnight as 25:00.")
    kwargs = env_kwargs(scenario, settings) | {"render_mode": "rgb_array"}
    film = Film(_CITY_FRAME_MS if is_city(watched.env_id) else _STEP_FRAME_MS)
    with whole_file(out) as scratch:
        player = Player(watched.env_id, kwargs, watched.sources[0], watched.label)
        total = _shoot(player, seed, film, first, last)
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
