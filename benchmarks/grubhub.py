"""The Fleet agents on every public Grubhub instance, audited, beside the published results."""

import csv
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from audit_grubhub import audited
from common import data_folder, publish
from train_matching import TRAINING_DAYS

import courier_gym
from courier_gym.evaluation.intervals import mean_over_days

AGENTS = ("value-matching", "matching", "earliest-pickup", "greedy")
FLOOR = "floor"
Played = dict[str, dict[str, dict[str, float]]]  # by agent, then by instance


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


def published_rows(played: Played) -> list[dict[str, str]]:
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


def main() -> None:
    played: Played = {agent: {} for agent in (FLOOR, *AGENTS)}
    for instance in sorted((data_folder() / "grubhub").glob("*/")):
        env = courier_gym.make_env("CourierFleet-v0", scenario=instance)
        for agent in AGENTS:
            played[agent][instance.name] = play(env, agent, instance)
        played[FLOOR][instance.name] = floor(env)
    names = list(played[FLOOR])
    parts = {
        "held out": [name for name in names if name[0] not in TRAINING_DAYS],
        "training": [name for name in names if name[0] in TRAINING_DAYS],
    }
    publish("grubhub", rows(played, names, (FLOOR, *AGENTS)))
    publish(
        "grubhub-days",
        [
            {"Days": part, **row}
            for part, own in parts.items()
            for row in rows(played, own, (FLOOR, *AGENTS[:2]))
        ],
    )
    publish("grubhub-published", published_rows(played))


if __name__ == "__main__":
    main()
