"""The Stable-Baselines3 adapter: a `VecEnv` over a vector env with same-step autoreset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from courier_gym.arrays import Array


class Sb3VecEnv(VecEnv):
    def __init__(self, envs: Any) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Array:
        observations, infos = self.envs.reset(seed=self._seeds, options=self._options[0])
        self._reset_options()
        self.reset_infos = self._one_each(infos, {})
        self._reset_seeds()
        return np.asarray(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self.envs.step(self._actions)
        each = self._one_each(infos, {"TimeLimit.truncated": False})
        if "final_obs" in infos:
            for index in np.flatnonzero(infos["_final_obs"]).tolist():
                self.reset_infos[index] = {key: each[index][key] for key in self.envs.core.infos}
                each[index] = {key: infos["final_info"][key][index] for key in self.envs.core.infos}
                each[index]["terminal_observation"] = infos["final_obs"][index]
                each[index]["TimeLimit.truncated"] = not terminated[index]
        return observations, rewards.astype(np.float32), terminated | truncated, each

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """For the methods that answer for every sub-env: `action_masks`, `metrics` and `render`."""
        answers = getattr(self.envs, method_name)(*args, **kwargs)
        return [answers[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _one_each(self, infos: dict[str, Any], common: dict[str, Any]) -> list[dict[str, Any]]:
        each = [common.copy() for _ in range(self.num_envs)]
        for key in self.envs.core.infos:
            for info, value in zip(each, infos[key], strict=True):
                info[key] = value
        return each
