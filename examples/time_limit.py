"""What treating a time limit as the end does to Q-learning's values: python time_limit.py [STEPS]

The two-zone shift stops after ten steps, but no observation shows the clock. A learner that takes the last
step for the end believes that any state has a one-in-ten chance of being worth nothing afterwards.
"""

import sys

import gymnasium as gym
import numpy as np

import courier_gym  # noqa: F401  (registers the env)
from courier_agents.tabular.training import Settings, learn


class LimitAsEnd(gym.vector.VectorWrapper):
    """The common mistake: `done = terminated or truncated`."""

    def step(self, actions):
        obs, rewards, terminated, truncated, infos = self.env.step(actions)
        return obs, rewards, terminated | truncated, np.zeros_like(truncated), infos


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
envs = gym.make_vec("CourierAllocation-v0", num_envs=64)
print("Value of two empty zones with gamma 0.9; by dynamic programming it is 40.364.")
for label, played in (("bootstrapping through the limit", envs), ("the limit as the end", LimitAsEnd(envs))):
    table, _ = learn(played, Settings(steps, gamma=0.9))
    print(f"{table['values'][0].max():8.3f}  {label}")
