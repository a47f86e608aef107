"""Planning an evaluation.

A case is a scenario with one choice of settings. A job is one agent in one case, and its episodes can be
played in any order, by any process.
"""

import dataclasses
import functools
import itertools
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier_gym.draws import SPLITS
from courier_gym.envs.catalog import make_env
from courier_gym.errors import CourierGymError, NotAvailableError
from courier_gym.evaluation.agents import AgentEntry
from courier_gym.evaluation.own_envs import OwnEnv
from courier_gym.evaluation.playing import Episode, Player, episode_seeds, service_counts, with_loaded
from courier_gym.evaluation.shadow import play_in_shadow
from courier_gym.parameters import check_number
from courier_gym.policies.loading import describe, env_id_of, is_built_in
from courier_gym.policies.registry import agents_for, find_spec, is_city
from courier_gym.policies.training import is_several, logged_days
from courier_gym.scenarios.city import City, caveats, whose_promise
from courier_gym.scenarios.loading import CITY_PRESETS, load_scenario
from courier_gym.scenarios.zones import ZONE_PRESETS

MOST_CASES = 100_000
_PRESETS = (*CITY_PRESETS, *ZONE_PRESETS)
Outcome = Episode | str  # or why an optional agent cannot play


@dataclass(frozen=True, eq=False)
class Case:
    scenario: str  # its name in the tables
    swept: dict[str, Any]
    assumed_fleet: int | None  # one of the fleets that fit a log which does not tell the true one
    env_kwargs: dict[str, Any]
    loaded: Any  # the scenario of a folder, which is read once; otherwise None
    parameters: dict[str, Any]
    days: Sequence[str]  # the ids of the logged days to play; none where each seed generates a new day
    training_days: Sequence[str]  # and of those that `train` would play
    group: str  # scenarios with the same group are variants of the same days
    usual_episodes: int
    table_summary: str  # which sheets and columns of a user's table were read
    about_city: dict[str, Any]  # whose `promise` counts, and the `caveats`; empty but on a city
    own_env: OwnEnv | None = None
    own_spaces: bool = False  # `own_env` is a subclass with another observation or action
    plain_kwargs: dict[str, Any] | None = None  # what gives this package's views the city of `own_env`

    @property
    def settings(self) -> dict[str, Any]:
        """What tells this case from the scenario's others."""
        return self.swept if self.assumed_fleet is None else {**self.swept, "fleet": self.assumed_fleet}

    def day_of(self, seed: int) -> tuple[str, int]:
        """Episodes of the same day are not independent, and count as one in an interval."""
        return (self.group or self.scenario, seed % len(self.days)) if self.days else ("", seed)


def cases_of(
    env_id: str, own_env: OwnEnv | None, scenarios: Any, sweep: Mapping[str, Any], env_kwargs: dict[str, Any]
) -> list[Case]:
    if own_env and scenarios is None:
        scenarios = own_env.spec.kwargs.get("scenario")
    sources = list(scenarios) if is_several(scenarios) else [scenarios]
    if not sources:
        raise CourierGymError("the list of scenarios is empty.")
    combinations = _combinations(sweep, env_kwargs, MOST_CASES // len(sources))
    groups = [_cases_of_scenario(env_id, own_env, source, combinations, env_kwargs) for source in sources]
    return _told_apart(groups, sources)


def describe_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def _combinations(sweep: Mapping[str, Any], fixed: dict[str, Any], most: int) -> list[dict[str, Any]]:
    lists = []
    for key, given in sweep.items():
        values = (
            [value.item() if hasattr(value, "item") else value for value in given]
            if is_several(given)
            else []
        )
        if key in fixed or key == "scenario":
            raise CourierGymError(f"{key} cannot be swept here: it has an argument of its own.")
        if not values or len(set(map(repr, values))) < len(values):
            raise CourierGymError(f"the sweep of {key} needs a list of different values, not {given!r:.60}.")
        lists.append(values)
    combinations = list(itertools.islice(itertools.product(*lists), most + 1))
    if len(combinations) > most:
        raise CourierGymError(f"a study has at most {MOST_CASES:,} combinations of scenario and settings.")
    return [dict(zip(sweep, values, strict=True)) for values in combinations]


def _cases_of_scenario(
    env_id: str,
    own_env: OwnEnv | None,
    source: Any,
    combinations: list[dict[str, Any]],
    env_kwargs: dict[str, Any],
) -> list[Case]:
    shared = {"split": "test", **env_kwargs} | ({} if source is None else {"scenario": source})
    scenario = None if source is None or env_id == "BanditClassification-v0" else load_scenario(source)
    scales_fleet = is_city(env_id) and any((shared | one).get("fleet_scale", 1) != 1 for one in combinations)
    loaded = None if scenario is None or source in _PRESETS else scenario
    make: Any = own_env.make if own_env else functools.partial(make_env, env_id)
    if own_env and scenario is None and is_city(env_id):  # its own code may choose one
        scenario = make(**shared).unwrapped.core.city
    logged = {split: logged_days(scenario, split) for split in SPLITS}
    cases = []
    for swept in combinations:
        given = {key: _portable(key, value) for key, value in (shared | swept).items()}
        for assumed in _fleets_that_fit(scenario, given) if scales_fleet else [{}]:
            kwargs = given | assumed
            env: Any = make(**with_loaded(kwargs, loaded)).unwrapped
            name, day_count = env.scenario_name, getattr(env, "day_count", None)
            case = Case(
                name,
                swept,
                assumed.get("fleet"),
                kwargs,
                loaded,
                env.parameters(),
                days=logged[kwargs["split"]] if day_count else (),
                training_days=logged["train"] if day_count else (),
                group=getattr(scenario, "group", ""),
                usual_episodes=day_count or _usual_episodes(env_id, name),
                table_summary=getattr(env, "table_summary", ""),
                about_city=_about(env.core.city) if is_city(env_id) else {},
            )
            cases.append(_on_own_env(case, own_env, env) if own_env else case)
    return cases


def _on_own_env(case: Case, own_env: OwnEnv, env: Any) -> Case:
    core, plain = env.core, None
    if is_city(env_id_of(env)):
        plain = {"scenario": core.city, "split": core.split, "candidates": core.candidates}
    own_spaces = (env.observation_space, env.action_space) != (core.observation_space, core.action_space)
    return dataclasses.replace(case, own_env=own_env, own_spaces=own_spaces, plain_kwargs=plain)


def _about(city: City) -> dict[str, Any]:
    return {"promise": whose_promise(city), "caveats": caveats(city)}


def _fleets_that_fit(city: Any, given: dict[str, Any]) -> list[dict[str, Any]]:
    """A small fleet fits the log only with faster kitchens, so each fleet comes with its own."""
    if (
        not isinstance(city, City)
        or not city.fleet_range
        or given.get("fleet", city.what_if.fleet) is not None
    ):
        return [{}]
    own = check_number("extra_prep_minutes", given.get("extra_prep_minutes", 0), -60, 120, whole=True)
    fleets = zip(city.fleet_range, city.fleet_range_prep, strict=True)
    return [{"fleet": fleet, "extra_prep_minutes": own + minutes} for fleet, minutes in fleets]


def _usual_episodes(env_id: str, scenario_name: str) -> int:
    """Enough for a useful interval, and few enough to answer in seconds."""
    if is_city(env_id):
        return 3 if scenario_name == "metropolis" else 30
    return 500 if scenario_name == "two-zones" else 100


def _portable(key: str, value: Any) -> Any:
    """A worker may have started in another folder. A bare word may be a preset, so it stays."""
    if key not in ("scenario", "dataset") or not isinstance(value, str | os.PathLike):
        return value
    is_preset = value in _PRESETS or (key == "dataset" and not Path(value).suffix)
    return str(Path(value).absolute()) if not is_preset and Path(value).exists() else value


def _told_apart(groups: list[list[Case]], sources: list[Any]) -> list[Case]:
    """Scenarios that share a name go by their paths, or else by their places in the list."""
    uses = Counter(group[0].scenario for group in groups)
    names = [group[0].scenario for group in groups]
    for index, source in enumerate(sources):
        if uses[names[index]] > 1:
            is_path = isinstance(source, str | os.PathLike)
            names[index] = os.fspath(source) if is_path else f"{names[index]} ({index + 1})"
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise CourierGymError(f"the scenario {repeated[0]!r} is named twice.")
    return [
        dataclasses.replace(case, scenario=name)
        for name, group in zip(names, groups, strict=True)
        for case in group
    ]


@dataclass(frozen=True, eq=False)
class Job:
    case: Case
    agent: AgentEntry
    checkpoint: int
    seeds: range
    guard: dict[str, Any] | None = None  # the keywords of a Guard around the agent
    driver: AgentEntry | None = None  # in a shadow run, the incumbent

    @functools.cached_property
    def key(self) -> str:
        """Names the job in a stored study."""
        parts = [self.case.scenario, describe_settings(self.case.settings), self.agent.label]
        return " | ".join([*parts, str(self.checkpoint), "shadow" if self.driver else "drives"])

    @property
    def source(self) -> Any:
        return self.agent.sources[self.checkpoint]

    def days_trained_on(self) -> set[tuple[str, int]] | None:
        """The days of this job that the agent was trained on. None where it may have been."""
        case = self.case
        if not case.days:
            is_rule = is_built_in(self.source) and not find_spec(self.source, self.agent.env_id).train
            return set() if is_rule or case.env_kwargs["split"] == "test" else None
        played = {case.days[seed % len(case.days)]: case.day_of(seed) for seed in self.seeds}
        if (trained := self.agent.training_days) is None:
            return None if played.keys() & case.training_days else set()
        return {played[day] for day in played.keys() & trained}

    @property
    def own_env(self) -> OwnEnv | None:
        """The user's id, if the agent plays it. A built-in one cannot read other spaces than its own."""
        return None if self.case.own_spaces and not self.agent.is_own else self.agent.own_env

    @property
    def env_id(self) -> str:
        return self.own_env.id if self.own_env else self.agent.env_id

    def player(self, **env_kwargs: Any) -> Player:
        who, case = self.agent, self.case
        kwargs, loaded = case.env_kwargs, case.loaded
        if case.own_env and not self.own_env:
            if case.plain_kwargs is None:
                raise NotAvailableError(
                    f"{who.label!r} cannot play {case.own_env.id}, whose class has other spaces than "
                    f"{who.env_id}. Make that change in a wrapper."
                )
            kwargs, loaded = case.plain_kwargs, None
        kwargs = kwargs | ({"candidates": who.candidates} if who.candidates else {}) | env_kwargs
        env = self.own_env or who.env_id
        return Player(env, kwargs, self.source, who.label, who.copy, self.guard, loaded, who.wrappers)

    def prepare(self) -> Callable[[int], Outcome]:
        """Build the envs and the agent, and return the function that plays a seed."""
        try:
            player = self.player()
        except NotAvailableError as error:
            if not self.agent.optional:
                raise
            reason = str(error)
            return lambda seed: reason
        if self.driver is not None:
            driver = Job(self.case, self.driver, 0, self.seeds).player()
            if (
                player.is_wrapped
                or driver.is_wrapped
                or driver.env.action_space != player.env.action_space
                or driver.env.observation_space != player.env.observation_space
            ):
                raise CourierGymError(
                    f"{player.label!r} cannot shadow {driver.label!r}: both must see the same observation, "
                    "with no wrapper."
                )
            return lambda seed: play_in_shadow(driver, player, seed)
        if is_city(self.agent.env_id):
            return lambda seed: dataclasses.replace(player.play(seed), details=service_counts(player.env))
        if player.is_wrapped or self.own_env:  # a solver knows only this package's rules and observations
            return player.play
        return lambda seed: _with_exact_return(player, seed) if seed == self.seeds[0] else player.play(seed)


def _with_exact_return(player: Player, seed: int) -> Episode:
    """A job's first episode also carries the agent's exact return, where a registered solver knows it."""
    episode = player.play(seed)
    for spec in agents_for(env_id_of(player.env)).values():
        if spec.exact_return is None:
            continue
        try:
            exact = float(spec.exact_return(player.agent_env, player.agent))
        except NotAvailableError:
            continue
        except Exception as error:
            raise CourierGymError(
                f"the agent {player.label!r} failed when asked about every state, for its exact return: "
                f"{describe(error)}"
            ) from error
        return dataclasses.replace(episode, details={"exact_return": exact})
    return episode


def plan_jobs(
    cases: list[Case],
    entries: list[AgentEntry],
    incumbent: str | None,
    episodes: int | None,
    seed: int,
    shadow: bool,
    guard: dict[str, Any] | None,
    is_shipped: Callable[[Case, AgentEntry], bool | None] | None,
) -> list[Job]:
    """The challengers are the agents that play now, other than the incumbent. Only they are guarded."""
    if shadow and (incumbent is None or len(entries) == 1):
        raise CourierGymError("a shadow run needs a challenger and an incumbent: name another agent.")
    usual: dict[str, int] = {}  # the cases of a sweep are paired, so they play as many episodes
    for case in cases:
        usual[case.scenario] = max(case.usual_episodes, usual.get(case.scenario, 0))
    jobs = []
    for case, one in itertools.product(cases, entries):
        if (shipped := is_shipped(case, one) if is_shipped else None) is False:
            continue
        is_challenger = not shipped and (one.label != incumbent or len(entries) == 1)
        seeds = episode_seeds(seed, episodes or usual[case.scenario])
        drivers = [None, *(_drivers(entries, incumbent, one) if shadow and is_challenger else [])]
        for driver, checkpoint in itertools.product(drivers, range(len(one.sources))):
            jobs.append(Job(case, one, checkpoint, seeds, guard if is_challenger else None, driver))
    return jobs


def _drivers(entries: list[AgentEntry], incumbent: str | None, challenger: AgentEntry) -> list[AgentEntry]:
    """The incumbent in the challenger's view, since both must be asked the same questions."""
    driver = next(one for one in entries if one.label == incumbent)
    if is_built_in(driver.sources[0]) and driver.sources[0] in agents_for(challenger.env_id):
        view: dict[str, Any] = {
            name: getattr(challenger, name) for name in ("env_id", "own_env", "candidates")
        }
        return [dataclasses.replace(driver, **view)]
    if driver.env_id == challenger.env_id:
        return [driver]
    if challenger.optional:
        return []
    raise CourierGymError(
        f"{challenger.label!r} cannot shadow {driver.label!r}: one plays {challenger.env_id}, "
        f"and the other only {driver.env_id}."
    )
