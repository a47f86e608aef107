"""The two small environments beside Gymnasium's own."""

import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np
from common import Rows, table

import courier_gym

ALLOCATION, BANDIT = "CourierAllocation-v0", "BanditClassification-v0"
Job = Callable[[], int]  # returns the number of steps that it took


def single(env_id: str, **settings) -> Job:
    env = gym.make(env_id, **settings)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=30_000).tolist()
    env.reset(seed=0)

    def job() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return job


def vector(env_id: str, **settings) -> Job:
    envs = gym.make_vec(env_id, 4096, vectorization_mode="vector_entry_point", **settings)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(220, 4096))
    envs.reset(seed=0)

    def job() -> int:
        for batch in actions:
            envs.step(batch)
        return actions.size

    return job


def plain_q_learning(steps: int = 20_000) -> int:
    env, rng, table = gym.make("Taxi-v4"), np.random.default_rng(0), np.zeros((500, 6))
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = int(rng.integers(6) if rng.random() < 0.1 else table[state].argmax())
        after, reward, terminated, truncated, _ = env.step(action)
        table[state, action] += 0.1 * (
            reward + 0.99 * table[after].max() * (not terminated) - table[state, action]
        )
        state = env.reset()[0] if terminated or truncated else after
    return steps


def q_learning(env_id: str, steps: int, **settings) -> Job:
    return lambda: courier_gym.train("q-learning", env_id, steps=steps, **settings).details["steps"]


def rate(job: Job) -> float:
    start = time.perf_counter()
    return job() / (time.perf_counter() - start)


def compare(peer_name: str, peer: Job, ours: dict[str, Job]) -> list[dict[str, str]]:
    """The best of five turns each, after one that compiles."""
    peer_rate, *rates = np.max([[rate(job) for job in (peer, *ours.values())] for _ in range(6)][1:], axis=0)
    return [
        {
            "Ours": name,
            "Steps/s": f"{own:,.0f}",
            "Peer": peer_name,
            "Its steps/s": f"{peer_rate:,.0f}",
            "Ratio": f"{own / peer_rate:.1f}",
        }
        for name, own in zip(ours, rates, strict=True)
    ]


@table
def allocation_speed() -> Rows:
    """Steps a second of `CourierAllocation-v0` and of `q-learning`."""
    presets = ("two-zones", "lunch-and-dinner")
    learners = {f"q-learning, {name}": q_learning(ALLOCATION, 5_000_000, scenario=name) for name in presets}
    learners["q-learning, Taxi-v4"] = q_learning("Taxi-v4", 40_000)
    rows = compare(
        "Taxi-v4",
        single("Taxi-v4"),
        {f"gym.make, {name}": single(ALLOCATION, scenario=name) for name in presets},
    )
    rows += compare(
        "native vector CartPole",
        vector("CartPole-v1"),
        {f"4,096 envs, {name}": vector(ALLOCATION, scenario=name) for name in presets},
    )
    rows += compare("plain Q-learning loop on Taxi-v4", plain_q_learning, learners)
    return rows


@table
def bandit_speed() -> Rows:
    """Steps a second of `BanditClassification-v0`."""
    datasets = ("three-groups", "digits")
    singles = {f"gym.make, {name}": single(BANDIT, dataset=name) for name in datasets}
    vectors = {f"4,096 envs, {name}": vector(BANDIT, dataset=name) for name in datasets}
    rows = compare("Taxi-v4", single("Taxi-v4"), singles)
    return rows + compare("native vector CartPole", vector("CartPole-v1"), vectors)
