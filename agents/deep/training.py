"""DQN and PPO through Stable-Baselines3. Their hyperparameters were chosen on training episodes."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from courier_gym import Training, Weights, make_sb3_vec

from ..shipped import scenario_name
from .agent import Array, Encoder, encoder_for
from .network import MinuteReplayBuffer, MinuteRolloutBuffer, ScoringDQNPolicy, ScoringPPOPolicy

_ZONES = {"train_freq": 1, "gradient_steps": 2, "target_update_interval": 10_240}
_SAMPLE_STEPS = 200


@dataclass(frozen=True)
class Hyperparameters:
    steps: int
    envs: int
    reward_scale: float
    learning_rate: float  # at first; it falls to zero
    width: int
    sb3: dict[str, Any]  # keywords of SB3's DQN or PPO
    horizon: int = 0  # minutes in a return of DQN on a city
    temperature: float = 0.0  # with which DQN explores on a city, in place of epsilon


def settings_for(name: str, env_id: str, env: gym.Env[Any, Any]) -> Hyperparameters:
    if env_id == "CourierAllocation-v0":
        return _DAY if env.get_wrapper_attr("has_clock") else _SHIFT
    if env_id == "BanditClassification-v0":  # ten passes, within reason
        steps = min(max(10 * env.get_wrapper_attr("pass_length"), 3_000), 500_000)
        return Hyperparameters(steps, 8, 1.0, 5e-3, 64, {"gamma": 0.0, "batch_size": 64, "train_freq": 1})
    return _CITY_DQN if name == "dqn" else _CITY_PPO


_SHIFT = Hyperparameters(
    steps=1_500_000,
    envs=1024,
    reward_scale=0.1,
    learning_rate=5e-3,
    width=32,
    sb3=_ZONES | {"gamma": 0.9, "batch_size": 1024, "exploration_final_eps": 0.3},
)
_DAY = Hyperparameters(
    steps=1_000_000,
    envs=256,
    reward_scale=0.05,
    learning_rate=3e-3,
    width=64,
    sb3=_ZONES | {"gamma": 1.0, "batch_size": 512, "exploration_final_eps": 0.1, "buffer_size": 200_000},
)
# In a city, gamma and gae_lambda are for a minute.
_CITY_DQN = Hyperparameters(
    steps=2_000_000,
    envs=128,
    reward_scale=0.01,
    learning_rate=3e-3,
    width=32,
    sb3={"gamma": 0.96, "batch_size": 1024, "buffer_size": 400_000, "target_update_interval": 20_000},
    horizon=30,
    temperature=0.02,
)
_CITY_PPO = Hyperparameters(
    steps=3_500_000,
    envs=128,
    reward_scale=0.01,
    learning_rate=4e-3,
    width=32,
    sb3={"gamma": 0.97, "gae_lambda": 0.98, "n_steps": 256, "batch_size": 2048, "n_epochs": 2},
)


def train(name: str, training: Training) -> Weights:
    env = gym.make(training.env_id, **training.env_kwargs)
    features, settings = encoder_for(env), settings_for(name, training.env_id, env)
    steps = training.steps or settings.steps
    count = min(settings.envs, max(8, steps // 1024))  # so that a short run still makes several updates
    count = max(count, len(training.scenarios))
    envs = Prepared(make_sb3_vec(training.env_id, count, **training.env_kwargs), features, settings)
    model = build_model(name, envs, settings, training.seed)

    def report(local_names: Any, global_names: Any) -> bool:
        training.progress(min(model.num_timesteps / steps, 1))
        return True

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as quick for so small a network, and the same weights on any number of cores
    try:
        model.learn(steps, report, log_interval=None)
    finally:
        torch.set_num_threads(threads)
    details = {"shape": features.shape, "scenario": scenario_name(env), "steps": model.num_timesteps}
    summary = f"The network learnt from {model.num_timesteps:,} steps."
    if training.env_id == "BanditClassification-v0":
        details["mistakes"] = envs.punished
        summary = f"{envs.punished:,} of {model.num_timesteps:,} guesses were wrong while it learnt."
    return Weights(name, training.env_id, model.policy.network.arrays(), details, summary)


def build_model(name: str, envs: "Prepared", settings: Hyperparameters, seed: int) -> Any:
    features = envs.features
    network = {"shared": features.shared, "per_action": features.per_action, "width": settings.width}
    policy = {"network": network | _standardisation(envs, seed), "optimizer_kwargs": {"fused": True}}
    keywords: dict[str, Any] = settings.sb3 | {
        "learning_rate": lambda remaining: settings.learning_rate * max(remaining, 0),
        "seed": int(np.random.default_rng(seed).integers(1 << 31)),  # sub-env i takes seed + i: spread them
        "device": "cpu",
        "policy_kwargs": policy,
    }
    if name == "ppo":
        keywords |= {"rollout_buffer_class": MinuteRolloutBuffer, "rollout_buffer_kwargs": {"envs": envs}}
        return PPO(ScoringPPOPolicy, envs, **keywords)
    policy["temperature"] = settings.temperature
    if not settings.horizon:
        return DQN(ScoringDQNPolicy, envs, **keywords)
    buffer = {"envs": envs, "gamma": keywords["gamma"], "horizon": settings.horizon}
    keywords |= {"replay_buffer_class": MinuteReplayBuffer, "replay_buffer_kwargs": buffer}
    keywords |= {"learning_starts": 0, "exploration_initial_eps": 0, "exploration_final_eps": 0}
    model: Any = DQN(ScoringDQNPolicy, envs, **keywords)
    model.replay_buffer.explorer = model.q_net
    return model


class Prepared(VecEnvWrapper):
    """Observations as the network's features, and rewards on a scale near 1."""

    def __init__(self, envs: VecEnv, features: Encoder, settings: Hyperparameters) -> None:
        size = features.shared + features.actions * features.per_action
        super().__init__(envs, gym.spaces.Box(-np.inf, np.inf, (size,), np.float32))
        self.features, self._reward_scale = features, settings.reward_scale
        self.punished = 0

    def reset(self) -> Array:
        self.punished = 0
        return self.features(np.asarray(self.venv.reset()))

    def step_wait(self) -> Any:
        obs, rewards, dones, infos = self.venv.step_wait()
        if ended := [infos[index] for index in np.flatnonzero(dones)]:
            last = self.features(np.array([info["terminal_observation"] for info in ended]))
            for info, features in zip(ended, last, strict=True):
                info["terminal_observation"] = features
        self.minutes = np.array([info.get("minutes", 1) for info in infos])
        self.punished += int(np.count_nonzero(rewards < 0))
        return self.features(np.asarray(obs)), rewards * self._reward_scale, dones, infos


def _standardisation(envs: Prepared, seed: int) -> dict[str, Any]:
    """Each feature's mean and spread under random play, whose rewards go unread."""
    features, rng = envs.features, np.random.default_rng(seed)
    envs.seed(seed)
    envs.reset()
    seen = np.concatenate(
        [
            np.asarray(envs.step(rng.integers(features.actions, size=envs.num_envs))[0])[:64]
            for _ in range(_SAMPLE_STEPS)
        ]
    )
    shared, rows = seen[:, : features.shared], seen[:, features.shared :].reshape(-1, features.per_action)
    parts = shared, rows[rows[:, 0] > 0]
    spread = np.concatenate([part.std(axis=0) for part in parts])
    # A feature that hardly varied here may well vary later, and must not be blown up then.
    reach = np.concatenate([np.ptp(part, axis=0) for part in parts])
    spread = np.where(reach > 0, np.maximum(spread, reach / 5), 1)
    return {"centre": np.concatenate([part.mean(axis=0) for part in parts]), "spread": spread}
