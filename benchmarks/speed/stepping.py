"""Every env through every interface, and its pictures. The floor is a peer that takes as many steps."""

import functools
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import courier_gym
from speed.row import Row, Work

BANDIT, ALLOCATION = "BanditClassification-v0", "CourierAllocation-v0"
DISPATCH, REPOSITION, FLEET = "CourierDispatch-v0", "CourierReposition-v0", "CourierFleet-v0"
_STEPS, _ENVS, _VECTOR_STEPS, _FRAMES = 20_000, 16, 2000, 10


def scenario(env_id: str, inputs: Path) -> Path:
    return inputs / ("points.csv" if env_id == BANDIT else "city")


def take_steps(env: Any, steps: int) -> None:
    """Action 1 is the earliest pickup in Dispatch, and a move to the nearest hub in Reposition."""
    env.reset(seed=0)
    for _ in range(steps):
        _, _, terminated, truncated, _ = env.step(1)
        if terminated or truncated:
            env.reset()


def take_vector_steps(envs: Any) -> None:
    actions = np.ones(_ENVS, np.int64)
    envs.reset()
    for _ in range(_VECTOR_STEPS):
        envs.step(actions)


def play(env: Any, agent: Any, seed: int = 0) -> None:
    (obs, info), over = env.reset(seed=seed), False
    while not over:
        obs, _, terminated, truncated, info = env.step(agent.act(obs, info))
        over = terminated or truncated


def single(env_id: str, inputs: Path):
    env, peer = gym.make(env_id, scenario=scenario(env_id, inputs)), gym.make("Taxi-v4")
    return lambda: take_steps(env, _STEPS), lambda _: lambda: take_steps(peer, _STEPS)


def vector(env_id: str, inputs: Path):
    envs, peer = (
        gym.make_vec(env_id, _ENVS, scenario=scenario(env_id, inputs)),
        gym.make_vec("CartPole-v1", _ENVS),
    )
    return lambda: take_vector_steps(envs), lambda _: lambda: take_vector_steps(peer)


def sb3(inputs: Path):
    from stable_baselines3.common.vec_env import DummyVecEnv

    envs = courier_gym.make_sb3_vec(DISPATCH, _ENVS, scenario=inputs / "city")
    peer = DummyVecEnv([lambda: gym.make("CartPole-v1")] * _ENVS)
    return lambda: take_vector_steps(envs), lambda _: lambda: take_vector_steps(peer)


def fleet(inputs: Path):
    env, peer = gym.make(FLEET, scenario=inputs / "city"), gym.make(DISPATCH, scenario=inputs / "city")
    agent = courier_gym.make_agent("earliest-pickup", env)
    return lambda: play(
        env, agent
    ), lambda _: lambda: play(peer, courier_gym.make_agent("earliest-pickup", peer))


def parallel_turns(env: Any, turns: int) -> None:
    actions = dict.fromkeys(env.possible_agents, 1)
    env.reset(seed=0)
    for _ in range(turns // len(actions)):
        env.step(actions)
        if not env.agents:
            env.reset()


def single_turns(env: Any, turns: int) -> None:
    env.reset(seed=0)
    for _ in range(turns):
        env.step(None if any(env.last()[2:4]) else 1)
        if not env.agents:
            env.reset()


def petting_zoo(maker: str, take_turns: Any, inputs: Path):
    env = getattr(courier_gym.couriers_v0, maker)(scenario=inputs / "city")

    def floor(_: None) -> Work:
        from mpe2 import simple_spread_v4

        return functools.partial(take_turns, getattr(simple_spread_v4, maker)(), 3000)

    return lambda: take_turns(env, 3000), floor


def frames(env: Any) -> None:
    for _ in range(_FRAMES):
        env.render()


def pictures(env_id: str, inputs: Path):
    env = gym.make(env_id, scenario=scenario(env_id, inputs), render_mode="rgb_array")
    take_steps(env, round(500 * float((inputs / "scale").read_text())))  # into the thick of a city's day

    def floor(_: None) -> Work:
        peer = gym.make("Taxi-v4", render_mode="rgb_array")
        peer.reset(seed=0)
        return lambda: frames(peer)

    return lambda: frames(env), floor


_VIEWS = {"bandit": BANDIT, "allocation": ALLOCATION, "dispatch": DISPATCH, "reposition": REPOSITION}
_SPREAD = "`simple_spread`"
ROWS = {
    **{
        name: Row(functools.partial(single, env_id), f"`gym.make`, {_STEPS:,} steps", "`Taxi-v4`")
        for name, env_id in _VIEWS.items()
    },
    "fleet": Row(fleet, "a day of `earliest-pickup`", "the same in Dispatch"),
    **{
        f"{name}-vector": Row(
            functools.partial(vector, env_id),
            f"`gym.make_vec`, {_ENVS} envs, {_VECTOR_STEPS:,} steps",
            "native vector CartPole",
            name,
        )
        for name, env_id in _VIEWS.items()
    },
    "dispatch-sb3": Row(sb3, "the same through `make_sb3_vec`", "CartPole in `DummyVecEnv`", "dispatch"),
    "couriers-parallel": Row(
        functools.partial(petting_zoo, "parallel_env", parallel_turns), "3,000 agent-steps", _SPREAD
    ),
    "couriers-aec": Row(
        functools.partial(petting_zoo, "env", single_turns), "3,000 turns", _SPREAD, "couriers-parallel"
    ),
    **{
        f"{name}-render": Row(
            functools.partial(pictures, _VIEWS[name]), f"{_FRAMES} frames", "`Taxi-v4`", name
        )
        for name in ("bandit", "allocation", "dispatch")
    },
}
# The first city step has the cold start of Dispatch.
ROWS |= {name: row._replace(compiles_as="first-step") for name, row in ROWS.items() if "dispatch" in name}
