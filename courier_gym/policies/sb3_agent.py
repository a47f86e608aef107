"""A Stable-Baselines3 model or `.zip` as an agent."""

import inspect
from pathlib import Path
from typing import Any

import gymnasium as gym

from courier_gym.errors import CourierGymError


class Sb3Agent:
    """Plays the policy's best action, with the action mask where the policy takes one."""

    def __init__(self, policy: Any, env: gym.Env[Any, Any]) -> None:
        for space in ("observation_space", "action_space"):
            theirs, ours = _layout(getattr(policy, space)), _layout(getattr(env, space))
            if theirs != ours:
                raise CourierGymError(f"its {space} is {theirs}, and this env's is {ours}.")
        self._policy = policy
        self._takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        self._memory = None  # of a recurrent policy

    def reset(self, seed: int) -> None:
        self._memory = None

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        masks = (
            {"action_masks": info["action_mask"] > 0} if self._takes_masks and "action_mask" in info else {}
        )
        action, self._memory = self._policy.predict(obs, self._memory, deterministic=True, **masks)
        return action.item()


def is_sb3_model(thing: Any) -> bool:
    return all(hasattr(thing, name) for name in ("predict", "observation_space", "action_space"))


def load_policy(path: Path) -> Any:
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
    return policy


def _layout(space: gym.Space[Any]) -> str:
    return f"a Box of shape {space.shape}" if isinstance(space, gym.spaces.Box) else str(space)
