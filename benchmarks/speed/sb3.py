"""Stable-Baselines3 on our `VecEnv`. It needs the extra [sb3]."""

import time

import torch
from common import Rows, table
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import courier_gym

ENVS = 8
# SB3's defaults, with DQN's gradient steps scaled by the number of envs, and each one's steps.
LEARNERS = {
    "PPO": (PPO, {}, 2048 * ENVS),
    "DQN": (DQN, {"gradient_steps": ENVS, "buffer_size": 10_000}, 6_000),
}


class Timed(VecEnvWrapper):
    seconds = 0.0

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        start = time.perf_counter()
        step = self.venv.step_wait()
        self.seconds += time.perf_counter() - start
        return step


def share(env_id: str, learner: type, keywords: dict, steps: int) -> float:
    envs = Timed(courier_gym.make_sb3_vec(env_id, ENVS))
    envs.reset()
    envs.step([0] * ENVS)  # compiles
    model = learner("MlpPolicy", envs, seed=0, device="cpu", **keywords)
    envs.seconds, start = 0.0, time.perf_counter()
    model.learn(steps)
    return envs.seconds / (time.perf_counter() - start)


@table
def sb3_share() -> Rows:
    """The share of Stable-Baselines3's training time that is spent in the env."""
    torch.set_num_threads(1)
    return [
        {"Env": env_id} | {name: f"{share(env_id, *learner):.1%}" for name, learner in LEARNERS.items()}
        for env_id in ("CourierAllocation-v0", "CourierDispatch-v0", "CourierReposition-v0")
    ]
