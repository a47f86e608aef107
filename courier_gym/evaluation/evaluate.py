"""`evaluate`: play agents on the same days, and compare them."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from courier_gym.errors import CourierGymError
from courier_gym.evaluation import comparison
from courier_gym.evaluation.agents import (
    built_in_agents,
    named_agents,
    stated_candidates,
    with_choices,
    with_incumbent,
)
from courier_gym.evaluation.jobs import Job, cases_of, plan_jobs
from courier_gym.evaluation.own_envs import find_env
from courier_gym.evaluation.playing import MOST_EPISODES, Episode
from courier_gym.evaluation.results import Evaluation
from courier_gym.evaluation.running import play_here, play_on_workers
from courier_gym.evaluation.store import ResultStore
from courier_gym.evaluation.suites import SuiteRun
from courier_gym.parameters import check_number
from courier_gym.policies.registry import is_city
from courier_gym.policies.training import MOST_SEED, versions
from courier_gym.progress import progress_bar

MOST_JOBS = 1024


def evaluate(
    env_id: str,
    agents: Any = None,
    *,
    scenario: Any = None,
    episodes: int | None = None,
    seed: int = 0,
    against: Any = "greedy",
    wrappers: Any = None,
    candidates: int | Mapping[str, int] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    suite: str | None = None,
    shadow: bool = False,
    guard: bool = False,
    budget_ms: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    out: str | Path | None = None,
    progress: Callable[[float], None] | None = None,
    **env_kwargs: Any,
) -> Evaluation:
    """Play each agent on the same test days, and compare it with an incumbent.

    Examples:
        >>> evaluation = evaluate("CourierDispatch-v0", ["earliest-pickup"], scenario="tiny", episodes=20)
        >>> evaluation["earliest-pickup"].metrics["click_to_door"]

    Args:
        env_id: The env, from `courier-gym list`. On a city, an agent that plays another view of it plays that
            view, on the same days. It may also be an id of your own that subclasses or wraps one of them:
            "Mine-v0" once it is registered, or "file.py:Mine-v0" or "module:Mine-v0", which registers it.
        agents: One agent, a list of them, or a dict of them by label. Each is anything that `make_agent`
            takes. A name may end in `@ENV` to choose a city's view. A list inside the list, or a pattern such
            as "runs/*.npz", is one row of checkpoints. By default, every built-in agent that can play.
        scenario: A preset's name, a folder or a `City`; or a list of them, which adds pooled rows.
        episodes: How many each agent plays on each scenario. By default each logged test day once, or of
            generated days 30 on a city, 3 on "metropolis", 500 on "two-zones" and 100 elsewhere.
        seed: Chooses the days: episode i has the seed `1_000_000 * seed + i`.
        against: The incumbent: an agent's label, or anything that `make_agent` takes. It plays even if it is
            not among `agents`. None compares nothing.
        wrappers: Gymnasium wrappers through which your own agents play, innermost first. Each is a class, a
            function of the env, or "file.py:Class". Built-in agents play without them, and the return and the
            measures stay the env's own. A dict by label gives each agent its own list.
        candidates: On a city, how many couriers an order is offered: for every agent that plays, or a dict
            by label. By default an agent's own attribute `candidates`, or else the env's.
        sweep: A list of values for each setting to vary, as in `{"fleet_scale": [1, 0.8]}`. Every combination
            is played, and paired with the first.
        suite: The name of a fixed set of scenarios and days, such as "v0". The built-in agents' episodes ship
            with it. Leave out `scenario`, `episodes`, `seed`, `sweep` and the env's keywords.
        shadow: Also ask each challenger at every decision while the incumbent drives, and compare the
            choices.
        guard: Let "greedy" act where a challenger raises or gives a bad action, and count those faults.
            Without it, the first fault stops the evaluation.
        budget_ms: Guard the challengers, and allow each decision this many milliseconds.
        jobs: How many processes play, or -1 for one a core. The results are the same for any number.
        scheduler: The address of a Dask scheduler to play on, in place of `jobs`.
        out: A folder that stores each episode as it ends. The same call resumes from it, and one with other
            settings or a changed agent is refused.
        progress: Called after each episode with the share done, from 0 to 1. By default, a long call shows
            its progress on standard error.
        **env_kwargs: The env's keywords, such as `fleet_scale=0.8`, or `split="train"` to tune on.

    Returns:
        The results. Printing them gives the league table.

    Raises:
        CourierGymError: If an argument is wrong, or an agent that is not guarded fails.
    """
    env_id, own_env = find_env(env_id, env_kwargs)
    seed = check_number("seed", seed, 0, MOST_SEED, whole=True)
    jobs = (os.cpu_count() or 1) if jobs == -1 else check_number("jobs", jobs, 1, MOST_JOBS, whole=True)
    if episodes is not None:
        episodes = check_number("episodes", episodes, 1, MOST_EPISODES, whole=True)
    run = None if suite is None else SuiteRun(suite, env_id)
    if run is None:
        entries = built_in_agents(env_id) if agents is None else named_agents(agents, env_id)
    elif scenario is not None or episodes or seed or sweep or env_kwargs:
        raise CourierGymError("a suite fixes the scenarios, settings, episodes and seed: leave them out.")
    else:
        scenario, episodes, seed = run.suite
        entries = run.agents(agents)
    if not entries:
        raise CourierGymError("the list of agents is empty.")
    entries, incumbent = with_incumbent(entries, against, env_id)
    if candidates is not None and not isinstance(candidates, Mapping):
        if run is None:
            env_kwargs, candidates = env_kwargs | {"candidates": candidates}, None
    elif "candidates" not in (sweep or {}):
        candidates = stated_candidates(entries) | dict(candidates or {})
    entries = with_choices(entries, env_id, own_env, wrappers, candidates, run.shipped_labels if run else ())
    cases = cases_of(env_id, own_env, scenario, sweep or {}, env_kwargs)
    if run:
        run.check(cases)
    guarding = {"budget_ms": budget_ms} if guard or budget_ms is not None else None
    planned = plan_jobs(cases, entries, incumbent, episodes, seed, shadow, guarding, run.has if run else None)
    made_by: dict[str, Any] = {"versions": versions(), "seed": seed, **({"suite": suite} if suite else {})}
    if wrappers or any(one.choices for one in entries):
        made_by["choices"] = {one.label: one.choices for one in entries if one.choices}
    store = None if out is None else ResultStore(out, planned, made_by)
    if store and store.first_versions != made_by["versions"]:
        made_by["begun_with"] = store.first_versions
    finished = {job.key: dict(store.finished.get(job.key, {})) if store else {} for job in planned}
    finished |= run.finished(planned) if run else {}
    left_out = _play(planned, finished, jobs, scheduler, store, progress)
    played = {job: [finished[job.key][seed] for seed in job.seeds] for job in planned if finished[job.key]}
    measure = "avoidable_minutes" if is_city(env_id) else "return"
    evaluation = _judged(own_env.id if own_env else env_id, measure, incumbent, played, left_out, made_by)
    if store:
        store.close(evaluation.to_dict())
    return evaluation


def _play(
    planned: list[Job],
    finished: dict[str, dict[int, Episode]],
    jobs: int,
    scheduler: str | None,
    store: ResultStore | None,
    progress: Callable[[float], None] | None,
) -> dict[str, str]:
    """Add the missing episodes to `finished`. Returns why the agents that could not play could not."""
    missing = ((job, [seed for seed in job.seeds if seed not in finished[job.key]]) for job in planned)
    work = [(job, seeds) for job, seeds in missing if seeds]
    total = sum(len(seeds) for _, seeds in work)
    is_local = jobs == 1 and scheduler is None
    outcomes = play_here(work) if is_local else play_on_workers(work, jobs, scheduler, store is not None)
    reasons = {}
    with contextlib.closing(outcomes), progress_bar("Playing", progress) as report:
        for count, (job, seed, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, str):
                reasons[job] = outcome
            else:
                finished[job.key][seed] = outcome
                if store:
                    store.add(job, outcome)
            report(count / total)
    return {job.agent.label: reasons[job] for job in planned if job in reasons}


def _judged(
    env_id: str,
    measure: str,
    incumbent: str | None,
    played: comparison.Played,
    left_out: dict[str, str],
    made_by: dict[str, Any],
) -> Evaluation:
    rows = comparison.compared(comparison.rows_of(played), incumbent, measure)
    pooled = comparison.compared(comparison.pooled_rows(rows), incumbent, measure)
    cases = [
        {"scenario": case.scenario, "settings": case.settings, "split": case.env_kwargs["split"]}
        | {"first_seed": seeds[0], "last_seed": seeds[-1], "parameters": case.parameters}
        | ({"read": case.table_summary} if case.table_summary else {})
        | case.about_city
        for case, seeds in {job.case: job.seeds for job in played}.items()
    ]
    extras = comparison.fleet_ranges(rows), comparison.shadows_of(played), left_out
    return Evaluation(env_id, measure, incumbent, rows, pooled, *extras, made_by | {"scenarios": cases})
