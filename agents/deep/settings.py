"""Each learner's settings for each kind of env. They were chosen on training episodes."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym


@dataclass(frozen=True)
class Settings:
    steps: int
    envs: int
    reward_scale: float
    learning_rate: float  # at first; it falls to zero
    width: int
    sb3: dict[str, Any]  # keywords of SB3's DQN or PPO
    horizon: int = 0  # minutes in a return of DQN on a city
    temperature: float = 0.0  # with which DQN explores on a city, in place of epsilon


def settings_for(name: str, env_id: str, env: gym.Env[Any, Any]) -> Settings:
    if env_id == "CourierAllocation-v0":
        return _DAY if env.get_wrapper_attr("has_clock") else _SHIFT
    if env_id == "BanditClassification-v0":  # ten passes, within reason
        steps = min(max(10 * env.get_wrapper_attr("pass_length"), 3_000), 500_000)
        return Settings(steps, 8, 1.0, 5e-3, 64, {"gamma": 0.0, "batch_size": 64, "train_freq": 1})
    return _CITY_DQN if name == "dqn" else _CITY_PPO


_ZONES = {"train_freq": 1, "gradient_steps": 2, "target_update_interval": 10_240}
_SHIFT = Settings(
    steps=1_500_000,
    envs=1024,
    reward_scale=0.1,
    learning_rate=5e-3,
    width=32,
    sb3=_ZONES | {"gamma": 0.9, "batch_size": 1024, "exploration_final_eps": 0.3},
)
_DAY = Settings(
    steps=1_000_000,
    envs=256,
    reward_scale=0.05,
    learning_rate=3e-3,
    width=64,
    sb3=_ZONES | {"gamma": 1.0, "batch_size": 512, "exploration_final_eps": 0.1, "buffer_size": 200_000},
)
# In a city, gamma and gae_lambda are for a minute.
_CITY_DQN = Settings(
    steps=2_000_000,
    envs=128,
    reward_scale=0.01,
    learning_rate=3e-3,
    width=32,
    sb3={"gamma": 0.96, "batch_size": 1024, "buffer_size": 400_000, "target_update_interval": 20_000},
    horizon=30,
    temperature=0.02,
)
_CITY_PPO = Settings(
    steps=3_500_000,
    envs=128,
    reward_scale=0.01,
    learning_rate=4e-3,
    width=32,
    sb3={"gamma": 0.97, "gae_lambda": 0.98, "n_steps": 256, "batch_size": 2048, "n_epochs": 2},
)
