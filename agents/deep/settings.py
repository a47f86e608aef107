"""Each learner's settings for each kind of env. They were chosen on training episodes."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym


@dataclass(frozen=True)
class Settings:
    steps: int
    envs: int
    reward_scale: float
    learning_rate: float  # at first; it falls to zero
    width: int = 64
    sb3: dict[str, Any] = field(default_factory=dict)  # keywords of SB3's DQN or PPO
    horizon: int = 1  # minutes in a return of DQN on a city


def settings_for(name: str, env_id: str, env: gym.Env[Any, Any]) -> Settings:
    if env_id == "CourierAllocation-v0":
        return _DAY if env.get_wrapper_attr("has_clock") else _SHIFT
    return _CITY[name]


_SHIFT = Settings(
    1_500_000,
    1024,
    0.1,
    5e-3,
    32,
    {
        "gamma": 0.9,
        "batch_size": 1024,
        "train_freq": 1,
        "gradient_steps": 2,
        "target_update_interval": 10_240,
        "exploration_final_eps": 0.3,
    },
)
_DAY = Settings(
    1_500_000,
    256,
    0.05,
    3e-3,
    64,
    {
        "gamma": 1.0,
        "batch_size": 512,
        "train_freq": 1,
        "gradient_steps": 2,
        "target_update_interval": 10_240,
        "exploration_final_eps": 0.1,
    },
)

_CITY = {
 "ppo": Settings(2_500_000, 128, 0.01, 4e-3, 32, {"gamma": 0.97, "gae_lambda": 0.98, "n_steps": 256, "batch_size": 2048, "n_epochs": 2}),
 "dqn": Settings(2_500_000, 128, 0.02, 3e-3, 32, {"gamma": 0.96, "batch_size": 1024, "train_freq": 4, "gradient_steps": 1, "buffer_size": 400_000, "learning_starts": 20_000, "target_update_interval": 20_000, "exploration_final_eps": 0.2}, 25),
}
