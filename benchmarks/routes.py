"""Stacked routes, planning on streets, and snapshots: their realism, their worth and their speed."""

import dataclasses
import time
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from common import Rows, table
from scipy import stats

import courier_gym
from courier_agents.value_matching.training import MATCHING_STACKING, search
from courier_baselines.city.matching import Matching
from courier_gym import ClockColumn, Travel

FLEET = "CourierFleet-v0"
TEST_DAYS = 20
SNAPSHOT_MINUTE = 18 * 60
SEARCH_DAYS = 600  # for `matching` on `downtown` without stacking, which none of its sets was tuned on


def play(env: Any, agent: Any, start: tuple[Any, Any], until: float = np.inf) -> tuple[float, Any]:
    """The cost from `start`, which is an observation and an info, and the last observation."""
    (obs, info), cost, is_over = start, 0.0, False
    while not is_over and obs["clock"][ClockColumn.MINUTE] < until:
        obs, reward, is_over, _, info = env.step(agent.act(obs, info))
        cost -= reward
    return cost, obs


def measures(env: Any, agent: Any) -> pd.DataFrame:
    """A row for each test day."""
    rows = []
    for seed in range(TEST_DAYS):
        play(env, agent, env.reset(seed=seed))
        rows.append(env.unwrapped.metrics())
    return pd.DataFrame(rows)


def with_interval(values: Any, sign: str = "") -> str:
    return f"{np.mean(values):{sign}.2f} ± {stats.sem(values) * stats.t.ppf(0.975, len(values) - 1):.2f}"


def delivered_orders(env: Any, day: int) -> pd.DataFrame:
    """With what each order's courier held and carried at the time."""
    orders = env.orders_table().query("outcome == 'delivered'").copy()
    orders["shift"] = day * 100_000 + orders["courier"]
    for start, run in (("assigned", "wave"), ("pickup", "load")):
        orders = orders.sort_values(["shift", start, "dropoff"])
        held_until = orders.groupby("shift")["dropoff"].cummax().groupby(orders["shift"]).shift()
        orders[f"opens_{run}"] = ~(orders[start] < held_until)
    points = env.map.restaurants[orders["restaurant"]]
    orders["metres_from_last"] = np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1)
    orders["is_another"] = orders["restaurant"] != orders["restaurant"].shift()
    others = orders.merge(orders[["shift", "pickup", "dropoff"]], on="shift", suffixes=("", "_other"))
    carrying = others.query("pickup_other <= assigned < dropoff_other")["order"]
    orders["given_while_carrying"] = orders["order"].isin(carrying)
    return orders


@table
def downtown() -> Rows:
    """`downtown` under `matching`, beside the published figures that it is shaped on."""
    env = gym.make(FLEET, scenario="downtown", split="test").unwrapped
    agent, days, declines, offers = courier_gym.make_agent("matching", env), [], 0, 0
    for seed in range(TEST_DAYS):
        play(env, agent, env.reset(seed=seed))
        days.append(delivered_orders(env, seed))
        declines += env.metrics()["declines"]
        offers += env.metrics()["declines"] + env.orders_table()["assigned"].count()
    orders = pd.concat(days, ignore_index=True)
    by_assignment = orders.sort_values(["shift", "assigned", "dropoff"])
    waves = by_assignment.groupby(by_assignment["opens_wave"].cumsum()).size()
    stacked = orders[~orders["opens_load"]]
    slope, base = np.polyfit(orders["distance_km"], orders["direct_minutes"], 1)
    km, prep = orders["distance_km"].quantile, (orders["quoted_ready"] - orders["placed"]).quantile
    figures = [
        ("Orders in a wave", "2.75", f"{waves.mean():.2f}"),
        ("Waves of one order", "39%", f"{(waves == 1).mean():.0%}"),
        ("Orders collected before the bag is next empty", "", f"{1 / orders['opens_load'].mean():.2f}"),
        ("Minutes to the door", "29.6", f"{orders['click_to_door'].mean():.1f}"),
        ("Promise, minutes", "37.8", f"{orders['promise'].mean():.1f}"),
        ("Late", "15%", f"{1 - orders['promise_kept'].mean():.0%}"),
        ("Offers declined", "13%", f"{declines / offers:.0%}"),
        ("A direct trip", "3.2 min and 12.8 km/h", f"{base:.1f} min and {60 / slope:.1f} km/h"),
        ("Km to the door: median, 90th percentile", "1.2, 2.4", f"{km(0.5):.1f}, {km(0.9):.1f}"),
        (
            "Quoted preparation: 10th, 50th, 90th",
            "11, 18, 27",
            ", ".join(f"{prep(at):.0f}" for at in (0.1, 0.5, 0.9)),
        ),
        ("Stacked pickups from another restaurant", "70%", f"{stacked['is_another'].mean():.0%}"),
        (
            "Median metres between those",
            "220",
            f"{stacked.query('is_another')['metres_from_last'].median():.0f}",
        ),
        (
            "Orders given to a courier who carries food",
            "34% or more",
            f"{orders['given_while_carrying'].mean():.0%}",
        ),
    ]
    return [dict(zip(("Measure", "Published", "`downtown`"), row, strict=True)) for row in figures]


@table
def stacking() -> Rows:
    """What stacking is worth to `matching`, with the same fleet and days."""
    rows = []
    for scenario in ("downtown", "shortage", "dinner-rush"):
        days = {}
        for is_on in (False, True):
            env, settings = gym.make(FLEET, scenario=scenario, stacking=is_on, split="test"), None
            if scenario == "downtown" and not is_on:
                training = gym.make(FLEET, scenario=scenario, stacking=False)
                settings = search(Matching, MATCHING_STACKING, [training], SEARCH_DAYS, seed=0)
            own = days[is_on] = measures(env, Matching(env, settings))
            change = own["avoidable_minutes"] - days[False]["avoidable_minutes"]
            rows.append(
                {
                    "Preset": f"`{scenario}`",
                    "Stacking": "on" if is_on else "off",
                    "Avoidable minutes": f"{own['avoidable_minutes'].mean():.2f}",
                    "Change": with_interval(change, "+") if is_on else "",
                    "Undelivered": f"{own['undelivered'].mean():.2%}",
                    "Extra ride, minutes": f"{own['extra_ride_minutes'].mean():.2f}",
                    "Long rides": f"{own['long_rides'].mean():.1%}",
                    "Empty km": f"{own['empty_km'].mean():,.0f}",
                }
            )
    return rows


def without_streets(city: courier_gym.City, detour: float) -> courier_gym.City:
    vehicles = city.map.travel.vehicles
    travel = Travel(table=np.zeros((len(vehicles), 0, 0), np.float32), vehicles=vehicles, detour=detour)
    return dataclasses.replace(city, map=dataclasses.replace(city.map, travel=travel))


class OnStraightLines:
    """`matching`, shown each minute as it would look on a map of straight lines times `detour`."""

    def __init__(self, city: courier_gym.City, detour: float) -> None:
        self._map = gym.make(FLEET, scenario=without_streets(city, detour))
        self._agent = courier_gym.make_agent("matching", self._map)

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        return self._agent.act(*self._map.reset(seed=0, options={"snapshot": obs}))


@table
def planning_on_streets() -> Rows:
    """On `river`, `matching` as it is, and planning on straight lines."""
    city = courier_gym.load_scenario("river")
    env, detour = gym.make(FLEET, scenario=city, split="test"), city.map.travel.detour
    agents = {
        "the streets": courier_gym.make_agent("matching", env),
        f"straight lines times {detour:.2f}, the median detour": OnStraightLines(city, detour),
        "straight lines": OnStraightLines(city, 1.0),
    }
    days = {name: measures(env, agent) for name, agent in agents.items()}
    best = days["the streets"]
    return [
        {
            "It plans on": name,
            "Avoidable minutes": f"{own['avoidable_minutes'].mean():.2f}",
            "Change": ""
            if own is best
            else with_interval(own["avoidable_minutes"] - best["avoidable_minutes"], "+"),
            "Undelivered": f"{own['undelivered'].mean():.2%}",
            "Empty km": f"{own['empty_km'].mean():,.0f}",
        }
        for name, own in days.items()
    ]


@table
def futures() -> Rows:
    """The cost of a day after 18:00 under `matching`: as it happened, and in futures of a snapshot."""
    rows = []
    for scenario, days in {
        "dinner-rush": 400,
        "shortage": 200,
        "storm": 200,
        "river": 200,
        "downtown": 60,
    }.items():
        env, spare = gym.make(FLEET, scenario=scenario, split="test"), gym.make(FLEET, scenario=scenario)
        agent, true, drawn = courier_gym.make_agent("matching", env), np.zeros(days), np.zeros(days)
        for seed in range(days):
            _, snapshot = play(env, agent, env.reset(seed=seed), until=SNAPSHOT_MINUTE)
            true[seed] = play(env, agent, (snapshot, {}))[0]
            for future in (2 * seed, 2 * seed + 1):
                drawn[seed] += (
                    play(spare, agent, spare.reset(seed=future, options={"snapshot": snapshot}))[0] / 2
                )
        rows.append(
            {
                "Preset": f"`{scenario}`",
                "Days": days,
                "True cost": f"{true.mean():,.0f}",
                "In futures": f"{drawn.mean():,.0f}",
                "Difference, %": with_interval(100 * (drawn - true) / true.mean(), "+"),
                "Correlation": f"{np.corrcoef(true, drawn)[0, 1]:.2f}",
            }
        )
    return rows


@table
def restart_speed() -> Rows:
    """The time of `reset` from a snapshot at 18:00, beside that of a new day."""
    rows = []
    for scenario in ("dinner-rush", "river", "downtown"):
        env = gym.make(FLEET, scenario=scenario)
        _, snapshot = play(env, courier_gym.make_agent("matching", env), env.reset(seed=0), SNAPSHOT_MINUTE)
        row = {"Preset": f"`{scenario}`"}
        for name, options in {"From a snapshot, ms": {"snapshot": snapshot}, "A new day, ms": None}.items():
            seconds = []
            for seed in range(300):
                start = time.perf_counter()
                env.reset(seed=seed, options=options)
                seconds.append(time.perf_counter() - start)
            row[name] = f"{1000 * np.median(seconds):.2f}"
        rows.append(row)
    return rows


@table
def routes_speed() -> Rows:
    """The agents' orders a second with stacking, and on streets beside the same city without them."""
    river = courier_gym.load_scenario("river")
    cities = {
        "`downtown`": "downtown",
        "`river`": river,
        "`river` on straight lines": without_streets(river, river.map.travel.detour),
    }
    rows = []
    for env_id, name in (
        (FLEET, "matching"),
        (FLEET, "value-matching"),
        ("CourierDispatch-v0", "earliest-pickup"),
    ):
        rates = {}
        for label, city in cities.items():
            env = gym.make(env_id, scenario=city, split="test")
            rates[label] = max(_orders_a_second(env, courier_gym.make_agent(name, env)) for _ in range(3))
        ratio = rates["`river` on straight lines"] / rates["`river`"]
        cells = {label: f"{rate:,.0f}" for label, rate in rates.items()}
        rows.append({"Agent": f"`{name}`", **cells, "Streets cost": f"{ratio:.2f}"})
    return rows


def _orders_a_second(env: Any, agent: Any) -> float:
    start, orders = time.perf_counter(), 0
    for seed in range(5):
        (obs, info), is_over = env.reset(seed=seed), False
        while not is_over:
            obs, _, is_over, _, info = env.step(agent.act(obs, info))
        orders += env.unwrapped.metrics()["orders"]
    return orders / (time.perf_counter() - start)
