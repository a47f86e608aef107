"""A Stable-Baselines3 model or `.zip` as an agent, which sees observations as it did in training."""

import inspect
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from courier_gym.errors import CourierGymError

_NORMALISED = "it was trained behind VecNormalize, and needs those statistics."


class Sb3Agent:
    """Plays the policy's best action, with the action mask where the policy takes one."""

    def __init__(self, policy: Any, env: gym.Env[Any, Any], normaliser: Any) -> None:
        for space in ("observation_space", "action_space"):
            theirs, ours = _layout(getattr(policy, space)), _layout(getattr(env, space))
            if theirs != ours:
                raise CourierGymError(f"its {space} is {theirs}, and this env's is {ours}.")
        if isinstance(env.observation_space, gym.spaces.Box):
            _check_bounds(policy.observation_space, env.observation_space)
        self._policy, self._normaliser = policy, normaliser
        self._takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        self._memory = None  # of a recurrent policy
        self._has_memory = False

    @property
    def stateless(self) -> bool:
        """Known once it has acted."""
        return not self._has_memory

    def reset(self, seed: int) -> None:
        self._memory = None

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        masks = (
            {"action_masks": info["action_mask"] > 0} if self._takes_masks and "action_mask" in info else {}
        )
        if self._normaliser is not None:
            obs = self._normaliser.normalize_obs(obs)
        action, self._memory = self._policy.predict(obs, self._memory, deterministic=True, **masks)
        self._has_memory = self._memory is not None
        return action if action.ndim else action.item()


def is_sb3_model(thing: Any) -> bool:
    return all(hasattr(thing, name) for name in ("predict", "observation_space", "action_space"))


def from_model(model: Any, env: gym.Env[Any, Any]) -> Sb3Agent:
    normaliser = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    agent = Sb3Agent(model, env, normaliser)
    if normaliser is None and _was_normalised(vars(model), env):
        raise CourierGymError(
            f"{_NORMALISED} Load it with them, as in PPO.load(path, env=VecNormalize.load(statistics, envs))."
        )
    return agent


def load_zip(path: Path, env: gym.Env[Any, Any]) -> Sb3Agent:
    """The policy alone, so that the algorithm need not be known. Like `PPO.load`, this runs code."""
    try:
        from stable_baselines3.common.save_util import load_from_zip_file
    except ModuleNotFoundError as error:
        raise CourierGymError("it needs Stable-Baselines3: install courier-gym's extra [sb3].") from error
    saved: Any
    saved, parameters, _ = load_from_zip_file(path, device="cpu")
    spaces = saved["observation_space"], saved["action_space"]
    policy = saved["policy_class"](*spaces, lambda _: 0.0, **saved["policy_kwargs"])
    policy.load_state_dict(parameters["policy"])
    files, needed = _statistics_files(path), _was_normalised(saved, env)
    # A file may be left from an earlier model of the same name.
    usable = filter(Path.is_file, files if needed or _had_vec_normalize(saved) else [])
    normaliser = next((pickle.loads(file.read_bytes()) for file in usable), None)
    agent = Sb3Agent(policy, env, normaliser)
    if needed and normaliser is None:
        raise CourierGymError(f"{_NORMALISED} Save them beside it: envs.save({str(files[0])!r}).")
    return agent


def _statistics_files(path: Path) -> list[Path]:
    """Our name, `CheckpointCallback`'s and RL Zoo's. One that is not the model's own may be another's."""
    checkpoint = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1.pkl", path.stem, count=1)
    return [path.with_name(checkpoint), path.with_suffix("") / "vecnormalize.pkl"]


def _was_normalised(saved: Mapping[str, Any], env: Any) -> bool:
    """A saved model keeps no VecNormalize, but it keeps its last observation, both raw and as seen.

    SB3 has no public name for either: `get_vec_normalize_env()` is None once a model has been loaded.
    """
    raw, seen, space = saved.get("_last_original_obs"), saved.get("_last_obs"), saved.get("observation_space")
    if raw is None or not isinstance(space, gym.spaces.Box):
        return False
    if seen is None:  # it has since been given another env
        return _had_vec_normalize(saved)
    has_points = getattr(getattr(env.unwrapped, "core", None), "has_points", None)
    if has_points and env.observation_space == env.unwrapped.observation_space and has_points(raw):
        return not has_points(seen)
    return bool(((seen < space.low) | (seen > space.high)).any())


def _had_vec_normalize(saved: Mapping[str, Any]) -> bool:
    """It may have scaled only rewards. Off-policy learners keep a raw observation even without it."""
    return saved.get("_last_original_obs") is not None and "gae_lambda" in saved


def _check_bounds(theirs: Any, ours: Any) -> None:
    """Bounds are all that a model knows of what its inputs mean."""
    if ours.is_bounded() and not (theirs.bounded_below | theirs.bounded_above).any():
        raise CourierGymError(
            "it was trained on unbounded observations, as behind the NormalizeObservation wrapper, and this "
            "env's are bounded. Give it as a function that changes the observation in the same way."
        )
    before, now = (list(zip(space.low.ravel(), space.high.ravel(), strict=True)) for space in (theirs, ours))
    is_reordered = before != now and sorted(before) == sorted(now)
    if is_reordered or np.any((theirs.high < ours.low) | (theirs.low > ours.high)):
        raise CourierGymError("it was trained on other columns than this env's, or on another order of them.")


def _layout(space: gym.Space[Any]) -> str:
    return f"a Box of shape {space.shape}" if isinstance(space, gym.spaces.Box) else str(space)
