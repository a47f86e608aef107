"""On the suite's test days: learners against their rules, five training seeds, and an ablation."""

import functools
from typing import Any

import numpy as np
from common import RESULTS, publish

import courier_gym
from courier_gym import ClockColumn, OrderColumn, ZoneColumn
from courier_gym.evaluation.intervals import Estimate
from courier_gym.evaluation.results import Result
from courier_gym.evaluation.suites import SUITES

SUITE = SUITES["v0"]
DISPATCH, REPOSITION, FLEET = "CourierDispatch-v0", "CourierReposition-v0", "CourierFleet-v0"
MINUTES = "avoidable_minutes"
RIVALS = (
    ("value-matching", "matching", FLEET),
    *((learner, rule, DISPATCH) for learner in ("dqn", "ppo") for rule in ("greedy", "earliest-pickup")),
    *((learner, "follow-forecast", REPOSITION) for learner in ("dqn", "ppo")),
)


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
    tie = ", a tie" if estimate.sign() == 0 else ""
    return f"{shown(estimate)} ({estimate.mean / rule.metrics[MINUTES]:+.0%}{tie})"


def learner_rows() -> list[dict[str, str]]:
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


def seed_rows() -> list[dict[str, str]]:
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


def ablation_rows() -> list[dict[str, str]]:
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


if __name__ == "__main__":
    publish("learners", learner_rows())
    publish("seeds", seed_rows())
    publish("ablation", ablation_rows())
