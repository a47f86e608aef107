"""A job is one agent in one case. Its episodes can be played in any order, by any process."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from courier_gym.errors import CourierGymError, NotAvailableError
from courier_gym.evaluation.cases import Case, describe_settings
from courier_gym.evaluation.entrants import Entrant
from courier_gym.evaluation.playing import Episode, Player
from courier_gym.evaluation.seeding import episode_seeds
from courier_gym.evaluation.service import service_counts
from courier_gym.evaluation.shadow import play_in_shadow
from courier_gym.policies.loading import is_built_in
from courier_gym.policies.registry import agents_for, is_city

Outcome = Episode | str  # or why an optional agent cannot play


@dataclass(frozen=True, eq=False)
class Job:
    case: Case
    entrant: Entrant
    checkpoint: int
    seeds: range
    guard: dict[str, Any] | None = None  # the keywords of a Guard around the agent
    driver: Entrant | None = None  # in a shadow run, the incumbent

    @functools.cached_property
    def key(self) -> str:
        """Names the job in a stored study."""
        parts = [self.case.scenario, describe_settings(self.case.settings), self.entrant.label]
        return " | ".join([*parts, str(self.checkpoint), "shadow" if self.driver else "drives"])

    def player(self, **env_kwargs: Any) -> Player:
        who, kwargs = self.entrant, {**self.case.env_kwargs, **env_kwargs}
        source = who.sources[self.checkpoint]
        return Player(who.env_id, kwargs, source, who.label, who.copy, self.guard, self.case.loaded)

    def prepare(self) -> Callable[[int], Outcome]:
        """Build the envs and the agent, and return the function that plays a seed."""
        try:
            player = self.player()
        except NotAvailableError as error:
            if not self.entrant.optional:
                raise
            reason = str(error)
            return lambda seed: reason
        if self.driver is not None:
            driver = Job(self.case, self.driver, 0, self.seeds).player()
            return lambda seed: play_in_shadow(driver, player, seed)
        if is_city(self.entrant.env_id):
            return lambda seed: dataclasses.replace(player.play(seed), details=service_counts(player.env))
        return player.play


def plan_jobs(
    cases: list[Case],
    entrants: list[Entrant],
    incumbent: str | None,
    episodes: int | None,
    seed: int,
    shadow: bool,
    guard: dict[str, Any] | None,
    is_shipped: Callable[[Case, Entrant], bool | None] | None,
) -> list[Job]:
    """The challengers are the agents that play now, other than the incumbent. Only they are guarded."""
    if shadow and (incumbent is None or len(entrants) == 1):
        raise CourierGymError("a shadow run needs a challenger and an incumbent: name another agent.")
    usual: dict[str, int] = {}  # the cases of a sweep are paired, so they play as many episodes
    for case in cases:
        usual[case.scenario] = max(case.usual_episodes, usual.get(case.scenario, 0))
    jobs = []
    for case, one in itertools.product(cases, entrants):
        if (shipped := is_shipped(case, one) if is_shipped else None) is False:
            continue
        is_challenger = not shipped and (one.label != incumbent or len(entrants) == 1)
        seeds = episode_seeds(seed, episodes or usual[case.scenario])
        drivers = [None, *(_drivers(entrants, incumbent, one) if shadow and is_challenger else [])]
        for driver, checkpoint in itertools.product(drivers, range(len(one.sources))):
            jobs.append(Job(case, one, checkpoint, seeds, guard if is_challenger else None, driver))
    return jobs


def _drivers(entrants: list[Entrant], incumbent: str | None, challenger: Entrant) -> list[Entrant]:
    """The incumbent in the challenger's view, since both must be asked the same questions."""
    driver = next(one for one in entrants if one.label == incumbent)
    if driver.env_id == challenger.env_id:
        return [driver]
    if is_built_in(driver.sources[0]) and driver.sources[0] in agents_for(challenger.env_id):
        return [dataclasses.replace(driver, env_id=challenger.env_id)]
    if challenger.optional:
        return []
    raise CourierGymError(
        f"{challenger.label!r} cannot shadow {driver.label!r}: one plays {challenger.env_id}, "
        f"and the other only {driver.env_id}."
    )
