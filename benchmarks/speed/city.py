"""The city's views and the matchers, on one core. It needs the extra [benchmarks].

Our times are of whole days, with resets and, in Dispatch, the choice of actions. The peers' leave it out.
"""

import itertools
import multiprocessing
import resource
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import gymnasium as gym
import numpy as np
from common import Rows, data_folder, table

import courier_gym
from courier_gym import couriers_v0

DISPATCH, FLEET = "CourierDispatch-v0", "CourierFleet-v0"
MATCHERS = ("matching", "value-matching")
ROUNDS = 3
Job = Callable[[], dict[str, float]]  # returns what it got done, and its "seconds" if only a part counts
RNG = np.random.default_rng(0)


def taxi() -> Job:
    env, actions = gym.make("Taxi-v4"), RNG.integers(6, size=30_000).tolist()
    env.reset(seed=0)

    def job() -> dict[str, float]:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return {"steps": len(actions)}

    return job


def dispatch(is_random: bool, days: int = 30) -> Job:
    """The valid actions are always the first few, and action 1 is the earliest pickup."""
    env, draws = gym.make(DISPATCH), itertools.cycle(RNG.random(10_000).tolist())

    def job() -> dict[str, float]:
        steps = orders = 0
        for seed in range(days):
            info, terminated = env.reset(seed=seed)[1], False
            while not terminated:
                action = int(next(draws) * np.count_nonzero(info["action_mask"])) if is_random else 1
                _, _, terminated, _, info = env.step(action)
                steps += 1
            orders += len(env.unwrapped.core.simulation.days[0].orders)
        return {"steps": steps, "orders": orders}

    return job


def dispatch_vector(is_random: bool, count: int = 256, steps: int = 2500) -> Job:
    """Enough steps for about two days in each env."""
    envs, draws, first = gym.make_vec(DISPATCH, count), RNG.random((steps, count)), np.ones(count, np.int64)
    ones = np.ones(envs.single_action_space.n, np.int8)
    infos = envs.reset(seed=0)[1]

    def job() -> dict[str, float]:
        nonlocal infos
        for row in draws:
            infos = envs.step((row * (infos["action_mask"] @ ones)).astype(np.int64) if is_random else first)[
                4
            ]
        return {"steps": draws.size}

    return job


def ride_gym(orders: int, drivers: int, minutes: int) -> Job:
    from ride_gym import RidePoolEnv
    from ride_gym.order_generator import RandomOrderGenerator
    from ride_gym.policies import RandomConflictFreePolicy
    from ride_gym.road_network import EuclideanNetwork

    area = (0.0, 0.0, 5.0, 5.0)  # km, so that trips are about as long as ours
    demand = RandomOrderGenerator(area=area, horizon=minutes, num_orders=orders, max_party_size=1)
    env = RidePoolEnv(
        area, drivers, 3, horizon=minutes, order_generator=demand, road_network=EuclideanNetwork(speed=0.32)
    )
    policy = RandomConflictFreePolicy(relocate_prob=0, seed=0)

    def job() -> dict[str, float]:
        obs, seconds, dones = env.reset(seed=0)[0], 0.0, {"__all__": False}
        while not dones["__all__"]:
            actions, start = policy.act(obs), time.perf_counter()
            obs, _, dones, _ = env.step(actions)
            seconds += time.perf_counter() - start
        return {"orders": orders, "seconds": seconds}

    return job


def simple_spread() -> Job:
    from mpe2 import simple_spread_v4

    env = simple_spread_v4.parallel_env()
    actions = [
        dict(zip(env.possible_agents, row, strict=True)) for row in RNG.integers(5, size=(1000, 3)).tolist()
    ]
    env.reset(seed=0)

    def job() -> dict[str, float]:
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return {"agent-steps": 3 * len(actions)}

    return job


def couriers(days: int = 3) -> Job:
    """`follow-forecast` is played once beforehand, and its actions are replayed, as the peer's are."""
    env, scripts, counts = couriers_v0.parallel_env(), [], Counter[str]()
    team = couriers_v0.Team("follow-forecast", env)
    for seed in range(days):
        observations, infos = env.reset(seed=seed)
        scripts.append([])
        while env.agents:
            counts["agent-steps"] += len(infos)
            counts["choices"] += sum(int(info["action_mask"][1]) for info in infos.values())
            scripts[-1].append(team.act(observations, infos))
            observations, *_, infos = env.step(scripts[-1][-1])

    def job() -> dict[str, float]:
        for seed, script in enumerate(scripts):
            env.reset(seed=seed)
            for actions in script:
                env.step(actions)
        return dict(counts)

    return job


def best_rates(jobs: dict[str, Job]) -> dict[tuple[str, str], float]:
    """By job and unit. The jobs take turns, and the first round also compiles."""
    rates: dict[tuple[str, str], float] = {}
    for name, job in [*jobs.items()] * ROUNDS:
        start = time.perf_counter()
        done = job()
        seconds = done.pop("seconds", time.perf_counter() - start)
        rates |= {
            (name, unit): max(count / seconds, rates.get((name, unit), 0)) for unit, count in done.items()
        }
    return rates


@table
def city_speed() -> Rows:
    """The city's views against `Taxi-v4`, `ride-gym` and `simple_spread`."""
    policies = {"random valid actions": True, "`earliest-pickup`": False}
    single = {f"Dispatch, `gym.make`, {name}": dispatch(is_random) for name, is_random in policies.items()}
    vector = {
        f"Dispatch, 256 envs, {name}": dispatch_vector(is_random) for name, is_random in policies.items()
    }
    rides = {
        "`ride-gym`, 1,000 orders and 45 drivers in 13 hours": ride_gym(1000, 45, 780),
        "`ride-gym`, 2,000 orders and 400 drivers in an hour": ride_gym(2000, 400, 60),
    }
    others = {"`Taxi-v4`": taxi(), "`Couriers-v0`": couriers(), "`simple_spread`": simple_spread()}
    rates = best_rates(single | vector | rides | others)
    pairs = [
        *(((name, "steps"), ("`Taxi-v4`", "steps")) for name in single | vector),
        *(((next(iter(single)), "orders"), (name, "orders")) for name in rides),
        *(
            (("`Couriers-v0`", unit), ("`simple_spread`", "agent-steps"))
            for unit in ("agent-steps", "choices")
        ),
    ]
    return [
        {
            "Ours": ours[0],
            "A second": f"{rates[ours]:,.0f} {ours[1]}",
            "Peer": peer[0],
            "Its rate": f"{rates[peer]:,.0f} {peer[1]}",
            "Ratio": f"{rates[ours] / rates[peer]:.1f}",
        }
        for ours, peer in pairs
    ]


def play_day(env: Any, name: str) -> int:
    agent, (obs, info), terminated = courier_gym.make_agent(name, env), env.reset(seed=0), False
    while not terminated:
        obs, _, terminated, _, info = env.step(agent.act(obs, info))
    return int(env.unwrapped.metrics()["orders"])


def metropolis_day(env_id: str, name: str) -> dict[str, Any]:
    """In a process of its own, from the making of the env to the measures. The kernels are compiled."""
    start = time.perf_counter()
    orders = play_day(gym.make(env_id, scenario="metropolis"), name)
    return {
        "A `metropolis` day": f"`{env_id}`, `{name}`",
        "Orders": f"{orders:,}",
        "Seconds": f"{time.perf_counter() - start:.1f}",
        "Peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


@table
def matching_speed() -> Rows:
    """The matchers' orders a second over every Grubhub day, with the env's time."""
    envs = [gym.make(FLEET, scenario=folder) for folder in sorted((data_folder() / "grubhub").glob("*/"))]
    rows = []
    for name in MATCHERS:
        play_day(gym.make(FLEET, scenario="tiny"), name)  # compiles
        start = time.perf_counter()
        orders = sum(play_day(env, name) for env in envs)
        rows.append(
            {"Agent": f"`{name}`", "Orders a second": f"{orders / (time.perf_counter() - start):,.0f}"}
        )
    return rows


@table
def metropolis_speed() -> Rows:
    """Time and peak memory of one `metropolis` day."""
    players, days = [(DISPATCH, "earliest-pickup"), *((FLEET, name) for name in MATCHERS)], []
    for env_id, name in players:
        play_day(gym.make(env_id, scenario="tiny"), name)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            days.append(pool.submit(metropolis_day, env_id, name).result())
    return days
