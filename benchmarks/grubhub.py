"""Grubhub's public instances, with every solution audited."""

import csv
import functools
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from common import ROOT, Rows, data_folder, table
from training import TRAINING_DAYS

import courier_gym
from courier_gym.evaluation.statistics import mean_over_days

sys.path.append(str(ROOT / "tests"))
from audit import audit, check_measures
from city_views import VIEWS, Game

AGENTS = ("value-matching", "matching", "earliest-pickup", "greedy")
FLOOR = "floor"
Played = dict[str, dict[str, dict[str, float]]]  # by agent, then by instance


def instances() -> list[Path]:
    return sorted((data_folder() / "grubhub").glob("*/"))


def audited(env: Any, instance: Path) -> dict[str, float]:
    """The audit's measures of the day that `env` has just played. They must equal the env's own."""
    with tempfile.TemporaryDirectory() as folder:
        courier_gym.write_mdrp_solution(env, folder)
        measures: dict[str, float] = audit(instance, folder)
    check_measures(measures, env.unwrapped.metrics())
    return measures


@table
def audit_grubhub() -> Rows:
    """Random and greedy play in every view, on every instance. A broken rule stops the run."""
    found = defaultdict(list)
    for seed, instance in enumerate(instances()):
        print(instance.name, end="\r", file=sys.stderr)
        city = courier_gym.load_scenario(instance)
        for view in VIEWS:
            for agent in ("random", "greedy"):
                found[view, agent].append(
                    audited(Game(view, agent, seed, scenario=city).finish().env, instance)
                )
    return [
        {
            "View": f"`{view}`",
            "Agent": f"`{agent}`",
            "Instances passed": len(days),
            "Click-to-door": f"{fmean(day['click_to_door'] for day in days):.2f}",
            "Undelivered": f"{fmean(day['undelivered'] for day in days):.2%}",
            "Avoidable minutes": f"{fmean(day['avoidable_minutes'] for day in days):.2f}",
        }
        for (view, agent), days in found.items()
    ]


def play(env: Any, name: str, instance: Path) -> dict[str, float]:
    agent, (obs, info), terminated = courier_gym.make_agent(name, env), env.reset(seed=0), False
    while not terminated:
        obs, _, terminated, _, info = env.step(agent.act(obs, info))
    return audited(env, instance)


def floor(env: Any) -> dict[str, float]:
    orders, rules = env.unwrapped.orders_table(), env.unwrapped.rules
    speed = env.unwrapped.core.city.days[0].shifts["speed"].max()
    pickup = np.maximum(orders["quoted_ready"] - orders["placed"], rules.pickup_minutes / 2)
    trip = (
        np.ceil((orders["distance_km"] * 1000).round(6) / speed)
        + (rules.pickup_minutes + rules.dropoff_minutes) / 2
    )
    return {"click_to_door": float((pickup + trip).mean())}


def means(days: dict[str, dict[str, float]], names: list[str]) -> dict[str, str]:
    formats = {"click_to_door": ".2f", "undelivered": ".2%", "avoidable_minutes": ".2f"}
    headings = ("Click-to-door", "Undelivered", "Avoidable minutes")
    return {
        heading: format(fmean(days[name][key] for name in names), spec) if key in days[names[0]] else ""
        for heading, (key, spec) in zip(headings, formats.items(), strict=True)
    }


def against_matching(played: Played, agent: str, names: list[str]) -> str:
    if agent in ("matching", FLOOR):
        return ""
    own, other = ([played[who][name]["avoidable_minutes"] for name in names] for who in (agent, "matching"))
    days = np.array([int(name[0]) for name in names])
    mean, interval = mean_over_days(np.subtract(own, other), days, np.ones(len(names)))
    return f"{mean:+.2f} ± {interval[1] - mean:.2f}"


def label(agent: str) -> str:
    return "the floor" if agent == FLOOR else f"`{agent}`"


def rows(played: Played, names: list[str], agents: tuple[str, ...]) -> list[dict[str, str]]:
    return [
        {
            "Agent": label(agent),
            **means(played[agent], names),
            "vs `matching`": against_matching(played, agent, names),
        }
        for agent in agents
    ]


@functools.cache
def play_all() -> Played:
    played: Played = {agent: {} for agent in (FLOOR, *AGENTS)}
    for instance in instances():
        env = courier_gym.make_env("CourierFleet-v0", scenario=instance)
        for agent in AGENTS:
            played[agent][instance.name] = play(env, agent, instance)
        played[FLOOR][instance.name] = floor(env)
    return played


@table
def grubhub() -> Rows:
    """The Fleet agents on every instance, audited."""
    played = play_all()
    return rows(played, list(played[FLOOR]), (FLOOR, *AGENTS))


@table
def grubhub_days() -> Rows:
    """The matchers on the days that they were tuned on, and on the others."""
    played = play_all()
    parts = {
        "held out": [name for name in played[FLOOR] if name[0] not in TRAINING_DAYS],
        "training": [name for name in played[FLOOR] if name[0] in TRAINING_DAYS],
    }
    return [
        {"Days": part, **row}
        for part, own in parts.items()
        for row in rows(played, own, (FLOOR, *AGENTS[:2]))
    ]


@table
def grubhub_published() -> Rows:
    """The matchers beside the published results, on the 16 instances that have them."""
    played = play_all()
    with (data_folder() / "grubhub-published.csv").open() as file:
        published = list(csv.DictReader(file))
    names = [row["instance"] for row in published]
    ours = [{"Agent": label(agent), **means(played[agent], names)} for agent in (FLOOR, *AGENTS[:2])]
    theirs = [
        {
            "Agent": who,
            **means({row["instance"]: {"click_to_door": float(row[column])} for row in published}, names),
        }
        for who, column in (
            ("the optimum, with the day known", "exact_ctd"),
            ("Reyes et al.", "heuristic_ctd"),
        )
    ]
    return sorted(ours + theirs, key=lambda row: row["Click-to-door"])
