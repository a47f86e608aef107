"""The built-in agents on the suite's test days."""

import contextlib
import functools
from typing import Any

import numpy as np
from common import RESULTS, Rows, destination, table, task

import courier_gym
from courier_gym import ClockColumn, OrderColumn, ZoneColumn, storage
from courier_gym.evaluation.results import Result, league_cells, leagues
from courier_gym.evaluation.statistics import Estimate
from courier_gym.evaluation.suites import HOME_VIEW, SUITES, Shipped, ShippedRow, shipped_path, suite_agents

NAME = "v0"
SUITE = SUITES[NAME]
DISPATCH, REPOSITION, FLEET = "CourierDispatch-v0", "CourierReposition-v0", "CourierFleet-v0"
MINUTES = "avoidable_minutes"
RIVALS = (
    ("value-matching", "matching", FLEET),
    *((learner, rule, DISPATCH) for learner in ("dqn", "ppo") for rule in ("greedy", "earliest-pickup")),
    *((learner, "follow-forecast", REPOSITION) for learner in ("dqn", "ppo")),
)


@task
def suite_episodes() -> None:
    """Play the built-in agents on the suite, and rewrite the episodes that ship with it."""
    scenarios, episodes, seed = SUITE
    rows = []
    for scenario in scenarios:
        for agent in suite_agents():
            with contextlib.suppress(courier_gym.NotAvailableError):
                (row,) = courier_gym.evaluate(
                    HOME_VIEW, [agent], scenario=scenario, episodes=episodes, seed=seed, against=None
                ).results
                rows.append(ShippedRow(scenario, agent, tuple(row.sample.episodes[0])))
    storage.save(Shipped(tuple(rows)), destination(shipped_path(NAME)))


@table
def suite() -> Rows:
    """The suite's league table, from the episodes that ship."""
    evaluation = courier_gym.evaluate(HOME_VIEW, suite=NAME)
    lines = {
        cells["agent"]: {"agent": cells["agent"], **dict.fromkeys(SUITE.scenarios, "")}
        for league in leagues(evaluation.pooled) + leagues(evaluation.results)
        for cells in league_cells(league, evaluation.measure, HOME_VIEW)
    }
    for league in leagues(evaluation.results):
        for cells in league_cells(league, evaluation.measure, HOME_VIEW):
            lines[cells["agent"]][league[0].scenario] = cells["avoidable min"]
    pooled = {
        cells["agent"]: cells for cells in league_cells(evaluation.pooled, evaluation.measure, HOME_VIEW)
    }
    columns = {
        "all three": "avoidable min",
        "vs greedy": "vs greedy",
        "verdict": "verdict",
        "decision": "decision",
    }
    return [
        line | {heading: pooled.get(agent, {}).get(key, "") for heading, key in columns.items()}
        for agent, line in lines.items()
    ]


class Unchanged:
    """`value-matching`, for a subclass to take something from."""

    def __init__(self, env: Any) -> None:
        self.agent = courier_gym.make_agent("value-matching", env)


class NoForecasts(Unchanged):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        usual = env.unwrapped.demand_model.profile.sum(axis=2)
        restaurants = np.bincount(env.unwrapped.map.restaurant_zones)
        self.flat = usual[usual > 0].mean() * restaurants / restaurants.sum()

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        obs["zones"][:, ZoneColumn.FORECAST], obs["clock"][ClockColumn.TREND] = self.flat, 1
        return self.agent.act(obs, info)


class NoSegments(Unchanged):
    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        obs["zones"][:, ZoneColumn.WEIGHT] = obs["orders"][:, OrderColumn.WEIGHT] = 1
        return self.agent.act(obs, info)


class NoMoves(Unchanged):
    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        return {"assign": self.agent.act(obs, info)["assign"]}


def play(env_id: str, agent: Any, scenario: str, **settings: Any) -> Result:
    days = {"scenario": scenario, "episodes": SUITE.episodes, "seed": SUITE.seed}
    return courier_gym.evaluate(env_id, {"agent": agent}, against=None, **days, **settings).results[0]


built_in = functools.cache(play)


def shown(estimate: Estimate, sign: str = "+") -> str:
    assert estimate.ci95 is not None
    return f"{estimate.mean:{sign}.2f} ± {estimate.ci95[1] - estimate.mean:.2f}"


def gap(row: Result, rule: Result) -> str:
    estimate = row.estimate(MINUTES, minus=rule)
    tie = ", no clear difference" if estimate.sign() == 0 else ""
    return f"{shown(estimate)} ({estimate.mean / rule.metrics[MINUTES]:+.0%}{tie})"


@table
def learners() -> Rows:
    """Each learner against the rule that it replaces, with the weights that ship."""
    return [
        {
            "Learner": f"`{learner}`",
            "Rule": f"`{rule}`",
            "View": view.removeprefix("Courier").removesuffix("-v0"),
        }
        | {
            f"`{city}`": gap(built_in(view, learner, city), built_in(view, rule, city))
            for city in (*SUITE.scenarios, "tiny")
        }
        for learner, rule, view in RIVALS
    ]


@table
def seeds() -> Rows:
    """Five training seeds of each learner, from the stored checkpoints."""
    rows = []
    for learner, rule, view in (rival for rival in RIVALS if rival[1] in ("matching", "earliest-pickup")):
        row = play(view, sorted((RESULTS / "checkpoints").glob(f"{learner}-?.npz")), "dinner-rush")
        rows.append(
            {
                "Learner": f"`{learner}`",
                "Each seed": ", ".join(f"{mean:.2f}" for mean in row.sample.values(MINUTES).mean(axis=1)),
                "Avoidable minutes": shown(row.estimate(MINUTES), ""),
                "Rule": f"`{rule}`",
                "Difference": gap(row, built_in(view, rule, "dinner-rush")),
            }
        )
    return rows


@table
def ablation() -> Rows:
    """What `value-matching` loses when one of its parts is taken away."""

    def cost_an_order(episode: Any) -> float:
        return float(episode.metrics["cost"] / episode.metrics["orders"])

    rows: dict[str, dict[str, str]] = {}
    for city in SUITE.scenarios:
        whole = built_in(FLEET, "value-matching", city)
        cells = {
            "bundling": gap(play(FLEET, "value-matching", city, capacity=1), whole),
            "learning": gap(built_in(FLEET, "matching", city), whole),
            "moves": gap(play(FLEET, NoMoves, city), whole),
            "forecasts": gap(play(FLEET, NoForecasts, city), whole),
            "segments": shown(play(FLEET, NoSegments, city).estimate(cost_an_order, minus=whole)),
        }
        for part, cell in cells.items():
            rows.setdefault(part, {"Without": part})[f"`{city}`"] = cell
    return list(rows.values())
