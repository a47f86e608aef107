"""Recording an agent's decisions, with the probability of each."""

import bisect
import functools
import itertools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from courier_gym.errors import CourierGymError
from courier_gym.evaluation.playing import (
    MOST_EPISODES,
    Player,
    agent_seed,
    episode_seeds,
    shared_generators_restored,
)
from courier_gym.parameters import check_number
from courier_gym.policies.training import MOST_SEED
from courier_gym.progress import progress_bar

MOST_CELLS = 200_000_000
Chances = tuple[float, ...]  # one for each action; on so few numbers, NumPy is slower than Python


def record_decisions(
    env_id: str,
    agent: Any,
    *,
    episodes: int = 1000,
    seed: int = 0,
    epsilon: float = 0.2,
    progress: Callable[[float], None] | None = None,
    **env_kwargs: Any,
) -> pd.DataFrame:
    """Play an agent on the test split, and log each decision with its probability.

    Args:
        env_id: An env with a Discrete action.
        agent: Anything that `make_agent` takes.
        episodes: How many to play.
        seed: Chooses the days, as in `evaluate`.
        epsilon: The chance that a valid action at random replaces the agent's.
        progress: Called after each episode with the share done, from 0 to 1. By default, a long call shows
            its progress on standard error.
        **env_kwargs: The env's keywords.

    Returns:
        A row for each decision. The columns are episode, step, action, probability and reward, then obs_0,
        obs_1... and, where the env has them, mask_0, mask_1... and info_NAME.
    """
    epsilon = check_number("epsilon", epsilon, 0, 1)
    count = check_number("episodes", episodes, 1, MOST_EPISODES, whole=True)
    seeds = episode_seeds(check_number("seed", seed, 0, MOST_SEED, whole=True), count)
    with shared_generators_restored(), progress_bar("Recording", progress) as report:
        player = Player(env_id, env_kwargs, agent)
        action_count_of(player.env)
        rows = _decisions(player, seeds[0], epsilon)
        if (cells := count * len(rows) * (np.size(rows[0][1]) + 5)) > MOST_CELLS:
            raise CourierGymError(
                f"{count:,} episodes would pass the limit of {MOST_CELLS:,} cells: "
                f"record at most {count * MOST_CELLS // cells:,}."
            )
        for done, seed in enumerate(seeds[1:], 1):
            report(done / count)
            rows += _decisions(player, seed, epsilon)
        report(1)
    facts, observations, infos = zip(*rows, strict=True)
    parts = [pd.DataFrame(facts, columns=["episode", "step", "action", "probability", "reward"])]
    parts.append(pd.DataFrame(np.reshape(observations, (len(rows), -1))).add_prefix("obs_"))
    for key in infos[0]:
        values = np.array([info[key] for info in infos])
        is_mask = key == "action_mask"
        parts.append(
            pd.DataFrame(values).add_prefix("mask_") if is_mask else pd.DataFrame({f"info_{key}": values})
        )
    return pd.concat(parts, axis=1)


def action_count_of(env: gym.Env[Any, Any]) -> int:
    if not isinstance(env.action_space, gym.spaces.Discrete):
        raise CourierGymError("offline evaluation needs Discrete actions, as in CourierDispatch-v0.")
    return int(env.action_space.n)


def action_chances(agent: Any, obs: Any, info: dict[str, Any], count: int) -> Chances:
    """The agent's `probabilities` or, without that method, all of the chance on the action that it takes."""
    if hasattr(agent, "probabilities"):
        chances = np.asarray(agent.probabilities(obs, info), float)
        if chances.shape != (count,) or chances.min() < 0 or not abs(chances.sum() - 1) < 1e-4:
            raise CourierGymError(f"its probabilities must be {count} numbers that add up to 1.")
        return tuple(chances.tolist())
    if type(answer := agent.act(obs, info)) is int and 0 <= answer < count:
        return _certain(answer, count)
    action = np.asarray(answer)
    if action.ndim or action.dtype.kind not in "iub" or not 0 <= action < count:
        raise CourierGymError(f"the action must be a whole number from 0 to {count - 1}, not {action!s:.60}.")
    return _certain(int(action), count)


@functools.lru_cache(1024)
def _certain(action: int, count: int) -> Chances:
    return tuple(float(other == action) for other in range(count))


@functools.lru_cache(1024)
def _with_exploration(own: Chances, mask: tuple[int, ...], epsilon: float) -> tuple[Chances, Chances]:
    """The chances, and their running sum."""
    each = epsilon / sum(mask)
    chances = tuple((1 - epsilon) * chance + each * valid for chance, valid in zip(own, mask, strict=True))
    return chances, tuple(itertools.accumulate(chances))


def _decisions(player: Player, seed: int, epsilon: float) -> list[tuple[Any, ...]]:
    rng, count = np.random.default_rng(agent_seed(seed, copy=-1)), action_count_of(player.env)
    player.start(seed)
    obs, info = player.env.reset(seed=seed)
    rows: list[tuple[Any, ...]] = []
    over, everything = False, (1,) * count
    while not over:
        step, seen = len(rows) + 1, np.array(obs)
        mask = tuple(info["action_mask"].tolist()) if "action_mask" in info else everything
        try:
            own = action_chances(player.agent, obs, info, count)
        except Exception as error:
            raise player.failure(error, seed, step) from error
        chances, running = _with_exploration(own, mask, epsilon)
        action = bisect.bisect_right(running, rng.random() * running[-1])
        obs, reward, terminated, truncated, next_info = player.env.step(action)
        rows.append(((seed, step, action, chances[action], reward), seen, info))
        info, over = next_info, terminated or truncated
    return rows
