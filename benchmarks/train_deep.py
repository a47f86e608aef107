"""Train `dqn` and `ppo` on dinner-rush: python benchmarks/train_deep.py [AGENT [ENV]]

Seed 0 gives the weights that ship. On CourierDispatch-v0, seeds 0 to 4 are also kept for the league table.
"""

import dataclasses
import itertools
import sys
import time

from common import RESULTS, ROOT

import courier_gym

AGENTS = ("dqn", "ppo")
SEEDS = {"CourierDispatch-v0": range(5), "CourierReposition-v0": range(1)}


def train(agent: str, env_id: str, seed: int) -> None:
    start = time.process_time()
    weights = courier_gym.train(agent, env_id, scenario="dinner-rush", seed=seed)
    seconds = round(time.process_time() - start)
    weights = dataclasses.replace(weights, made_by=weights.made_by | {"cpu_seconds": seconds})
    if seed == 0:
        weights.save(ROOT / "agents" / "deep" / "weights" / f"{agent}-{env_id}.npz")
    if len(SEEDS[env_id]) > 1:
        weights.save(RESULTS / "checkpoints" / f"{agent}-{seed}.npz")
    print(f"{weights.made_by['command']}: {seconds} s", flush=True)


if __name__ == "__main__":
    for agent, env_id in itertools.product(sys.argv[1:2] or AGENTS, sys.argv[2:3] or SEEDS):
        for seed in SEEDS[env_id]:
            train(agent, env_id, seed)
