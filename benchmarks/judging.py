"""`bench` and `offline`: whether their intervals hold, and what a second job gains."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import Rows, table

import courier_gym
from courier_baselines.allocation import exact_return

REPEATS = 200
SHIFT, BANDIT = "CourierAllocation-v0", "BanditClassification-v0"


class Hesitant:
    """`greedy`, with a random action three times in ten."""

    def __init__(self, env: Any) -> None:
        self.greedy, self.count = courier_gym.make_agent("greedy", env), env.action_space.n
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def probabilities(self, obs: Any, info: dict[str, Any]) -> Any:
        return 0.3 / self.count + 0.7 * (np.arange(self.count) == self.greedy.act(obs, info))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(self.rng.integers(self.count) if self.rng.random() < 0.3 else self.greedy.act(obs, info))


def bandit_truth(source: Any, settings: dict[str, Any]) -> float:
    """An episode shows each test point once, so trying each class on the same order gives every reward."""
    env = courier_gym.make_env(BANDIT, split="test", **settings)
    agent: Any = courier_gym.make_agent(source, courier_gym.make_env(BANDIT, **settings))
    total = 0.0
    for action in range(env.action_space.n):  # type: ignore[attr-defined]
        (obs, info), over = env.reset(seed=0), False
        while not over:
            is_random = hasattr(agent, "probabilities")
            chance = agent.probabilities(obs, info)[action] if is_random else agent.act(obs, info) == action
            obs, reward, terminated, truncated, info = env.step(action)
            total, over = total + chance * float(reward), terminated or truncated
    return total


def truth(env_id: str, source: Any, settings: dict[str, Any]) -> float:
    if env_id == BANDIT:
        return bandit_truth(source, settings)
    env = courier_gym.make_env(env_id)
    return float(exact_return(env, courier_gym.make_agent(source, env)))


def holds(interval: Any, value: float) -> bool:
    return bool(interval[0] - 1e-9 <= value <= interval[1] + 1e-9)


def bench_rows(env_id: str, source: Any, name: str, **settings: Any) -> list[dict[str, str]]:
    value, covered, ties = truth(env_id, source, settings), 0, 0
    for seed in range(REPEATS):
        first, copy = courier_gym.evaluate(
            env_id, [source, source], against=source, episodes=30, seed=seed, **settings
        ).results
        assert copy.difference is not None
        covered += holds(first.ci95, value)
        ties += holds(copy.difference.ci95, 0)  # not the verdict, which follows the exact returns
    rows = [row(env_id, settings, f"`bench` covers {name}, 30 episodes", covered)]
    return rows + [row(env_id, settings, f"{name} ties with its reseeded copy", ties)] * (name != "`greedy`")


def offline_row(
    env_id: str, source: Any, name: str, episodes: int, epsilon: float, **settings: Any
) -> dict[str, str]:
    value, covered, refused = truth(env_id, source, settings), 0, 0
    for seed in range(REPEATS):
        log = courier_gym.record_decisions(
            env_id, "greedy", episodes=episodes, seed=seed, epsilon=epsilon, **settings
        )
        estimate = courier_gym.estimate_offline(log, source, env_id, **settings).doubly_robust
        covered += estimate is not None and holds(estimate.ci95, value)
        refused += estimate is None
    claim = f"doubly robust covers {name}, from {episodes:,} episodes of `greedy` with epsilon {epsilon}"
    return row(env_id, settings, claim, covered, refused)


def row(env_id: str, settings: dict[str, Any], claim: str, count: int, refused: int = 0) -> dict[str, str]:
    env = "two-zone shift" if env_id == SHIFT else f"bandit on {settings.get('dataset', 'the default demo')}"
    given = REPEATS - refused
    return {
        "env": env,
        "claim": claim,
        "held": f"{count} of {given} ({count / given:.1%})",
        "refused": str(refused),
    }


@table
def intervals() -> Rows:
    """How often the intervals hold the exact truth, and an agent ties with its reseeded copy."""
    hesitant = "`greedy` with 30% noise"
    return [
        *bench_rows(SHIFT, "random", "`random`"),
        *bench_rows(SHIFT, "greedy", "`greedy`"),
        *bench_rows(BANDIT, "random", "`random`"),
        *bench_rows(BANDIT, Hesitant, hesitant, dataset="iris"),
        offline_row(SHIFT, "optimal", "`optimal`", 1200, 0.2),
        offline_row(SHIFT, Hesitant, hesitant, 500, 0.15),
        offline_row(BANDIT, "random", "`random`", 100, 0.5),
        offline_row(BANDIT, "constant", "`constant`", 30, 0.6, dataset="iris"),
    ]


STUDY = "bench CourierDispatch-v0 --agent earliest-pickup --agent follow-forecast --agent random --json"
SECONDS = 60


def timed(episodes: int, jobs: int) -> tuple[float, Any]:
    command = [str(Path(sys.executable).with_name("courier-gym")), *STUDY.split()]
    started = time.perf_counter()
    done = subprocess.run(
        [*command, f"--episodes={episodes}", f"--jobs={jobs}"], capture_output=True, check=True
    )
    return time.perf_counter() - started, json.loads(done.stdout)["results"]


@table
def jobs() -> Rows:
    """One job against two, through the command line, on a study of about a minute."""
    timed(1, 1)  # compiles
    start_up = timed(1, 1)[0]
    episodes = round((SECONDS - start_up) * 40 / (timed(41, 1)[0] - start_up))
    (one, first), (two, second) = timed(episodes, 1), timed(episodes, 2)
    row = {"episodes": f"{4 * episodes:,}", "one job": f"{one:.1f} s", "two jobs": f"{two:.1f} s"}
    return [row | {"ratio": f"{one / two:.2f}", "same results": "yes" if first == second else "no"}]
