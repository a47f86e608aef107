"""The Stable-Baselines3 adapter: a `VecEnv` over a vector env with same-step autoreset."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError


class Sb3VecEnv(VecEnv):
    """What `make_sb3_vec` returns. Each method answers as that of a `DummyVecEnv` of single envs does.

    Args:
        vector_env: A native vector env with same-step autoreset.
    """

    def __init__(self, vector_env: Any) -> None:
        self.vector_env, self.envs = vector_env, vector_env.envs
        first = self.envs[0]
        super().__init__(vector_env.num_envs, first.observation_space, first.action_space)
        self.metadata = first.metadata
        self._next_seeds: Sequence[int | None] = [None] * self.num_envs
        self._next_options: list[dict[str, Any]] = []

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each sub-env's seed.

        Args:
            seed: Sub-env i gets `seed + i`. None draws one.
        """
        self._next_seeds = super().seed(seed)
        return self._next_seeds

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Set the options of the next reset.

        Args:
            options: One dict for all sub-envs, or a list with one for each.
        """
        each = options if isinstance(options, list) else [options or {}] * self.num_envs
        if len(each) != self.num_envs:
            raise CourierGymError(f"give one dict of options or {self.num_envs}, not {len(each)}.")
        self._next_options = copy.deepcopy(each)

    def reset(self) -> Array:
        """Start an episode in each sub-env, and return the first observations."""
        if any(self._next_options):
            given = zip(self.envs, self._next_seeds, self._next_options, strict=True)
            firsts = [env.reset(seed=seed, options=options) for env, seed, options in given]
            observations, self.reset_infos = [obs for obs, _ in firsts], [info for _, info in firsts]
        else:
            observations, infos = self.vector_env.reset(seed=self._next_seeds)
            self.reset_infos = self._one_each(infos, {})
        self._next_seeds, self._next_options = [None] * self.num_envs, []
        return np.asarray(observations)

    def step_async(self, actions: Array) -> None:
        """Keep the actions for `step_wait`.

        Args:
            actions: A whole number for each sub-env.
        """
        self._next_actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Step, reset the episodes that end, and return the observations, rewards, dones and infos."""
        observations, rewards, terminated, truncated, infos = self.vector_env.step(self._next_actions)
        each = self._one_each(infos, {"TimeLimit.truncated": False})
        if "final_obs" in infos:
            keys, last = self.vector_env.core.infos, self._one_each(infos["final_info"], {})
            for index in np.flatnonzero(infos["_final_obs"]).tolist():
                self.reset_infos[index] = {key: each[index][key] for key in keys}
                each[index] = last[index]
                each[index]["terminal_observation"] = infos["final_obs"][index]
                each[index]["TimeLimit.truncated"] = not terminated[index]
        return observations, rewards.astype(np.float32), terminated | truncated, each

    def close(self) -> None:
        """Close the vector env."""
        self.vector_env.close()

    def get_images(self) -> Sequence[Array | None]:
        """Each sub-env's image, where `render_mode` is "rgb_array"."""
        return self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of each chosen sub-env.

        Args:
            attr_name: The attribute.
            indices: One sub-env or several. None for all.
        """
        return [getattr(env, attr_name) for env in _chosen(self.envs, indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of each chosen sub-env. The env's parameters are fixed, and are refused.

        Args:
            attr_name: The attribute.
            value: Its new value.
            indices: One sub-env or several. None for all.
        """
        for env in _chosen(self.envs, indices):
            setattr(env, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """What a method returns in each chosen sub-env.

        Args:
            method_name: `action_masks`, `metrics`, `parameters`, `render` or `reset`.
            *args: Passed to the method.
            indices: One sub-env or several. None for all.
            **kwargs: Passed to the method.
        """
        if method_name == "action_masks":  # MaskablePPO asks at every step
            return _chosen(self.vector_env.action_masks(*args, **kwargs), indices)
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """False for each chosen sub-env, since none has a wrapper.

        Args:
            wrapper_class: A Gymnasium wrapper.
            indices: One sub-env or several. None for all.
        """
        return [False for _ in _chosen(self.envs, indices)]

    def _one_each(self, infos: dict[str, Any], common: dict[str, Any]) -> list[dict[str, Any]]:
        each = [common.copy() for _ in range(self.num_envs)]
        for key in self.vector_env.core.infos:
            rows = infos[key]
            for info, value in zip(each, rows if rows.ndim > 1 else rows.tolist(), strict=True):
                info[key] = value
        return each


def _chosen(items: Any, indices: VecEnvIndices) -> list[Any]:
    if indices is None:
        return list(items)
    return [items[index] for index in ([indices] if isinstance(indices, int) else indices)]
