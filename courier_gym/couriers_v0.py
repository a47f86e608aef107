"""`Couriers-v0`, for PettingZoo: each courier is an agent, and chooses where to wait."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from courier_gym.arrays import Array
from courier_gym.envs.catalog import make_env
from courier_gym.envs.city import CityRecords
from courier_gym.envs.core import Face, check_choice
from courier_gym.envs.couriers import JointEnv
from courier_gym.errors import CourierGymError, unknown

__all__ = ["Team", "env", "parallel_env"]

ByAgent = dict[str, Any]


class CouriersEnv(Face, ParallelEnv, CityRecords):  # type: ignore[misc]
    """The roster is fixed. A courier who is busy or off shift has only action 0."""

    metadata = {  # noqa: RUF012
        "name": "couriers_v0",
        "render_modes": ["ansi", "rgb_array", "human"],
        "render_fps": JointEnv.metadata["render_fps"],
        "is_parallelizable": True,
    }

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self.kwargs = kwargs
        self._joint = joint = JointEnv(**kwargs)
        self.adopt(joint.core, render_mode)
        joint.render_mode = "rgb_array" if render_mode == "human" else render_mode
        self._played: Any = gym.wrappers.HumanRendering(joint) if render_mode == "human" else joint
        self.possible_agents = [f"courier_{row}" for row in range(self.core.roster_size)]
        self.agents: list[str] = []
        self._rows = {agent: row for row, agent in enumerate(self.possible_agents)}
        self._action_count = self.core.features.actions
        self.action_spaces = {agent: spaces.Discrete(self._action_count) for agent in self._rows}
        one_courier = spaces.Box(-1.0, 1.0, (len(self.core.features.names),), np.float32)
        self.observation_spaces = dict.fromkeys(self._rows, one_courier)
        self.state_space = spaces.Box(-1.0, 1.0, (self.core.state_size,), np.float32)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        observations, info = self._played.reset(seed=seed, options=options)
        self.agents = self.possible_agents.copy()
        return self._by_agent(observations, info)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """A courier without an entry stays."""
        observations, reward, is_over, _, info = self._played.step(self._as_row(actions))
        observed, infos = self._by_agent(observations, info)
        if is_over:
            self.agents = []
        rewards, terminations, truncations = (
            dict.fromkeys(self._rows, value) for value in (reward / len(self._rows), is_over, False)
        )
        return observed, rewards, terminations, truncations, infos

    def state(self) -> Array:
        """The city's features, then a row for each zone and for each courier, for a centralised critic."""
        state: Array = self.started_core().state()
        return state

    def metrics(self) -> dict[str, float]:
        """The measures of the day so far."""
        return self._joint.metrics()

    def render(self) -> Any:
        return self._played.render()

    def close(self) -> None:
        self._played.close()

    def started_core(self) -> Any:
        return self._joint.started_core()

    def _as_row(self, actions: Mapping[str, Any]) -> Array:
        if not isinstance(actions, Mapping):
            raise CourierGymError(f"actions must be a dict by agent, not a {type(actions).__name__}.")
        row, rows, count = np.zeros(len(self._rows), np.int64), self._rows, self._action_count
        for agent, action in actions.items():
            if agent not in rows:
                raise unknown("agent", agent, rows)
            if type(action) not in (int, np.int64) or not 0 <= action < count:
                action = check_choice(action, count)
            if action:
                row[rows[agent]] = action
        return row

    def _by_agent(self, observations: Array, info: dict[str, Any]) -> tuple[ByAgent, ByAgent]:
        infos = [{"action_mask": mask, "minutes": info["minutes"]} for mask in info["action_mask"]]
        return dict(zip(self._rows, observations, strict=True)), dict(zip(self._rows, infos, strict=True))


class _TakingTurns(parallel_to_aec_wrapper):  # type: ignore[misc]
    def step(self, action: Any) -> None:
        """A wrong action is refused in its own turn: once stored, it would fail the last agent's for ever."""
        if not self.terminations[self.agent_selection]:
            action = check_choice(action, self.env.core.features.actions)
        super().step(action)


def parallel_env(**kwargs: Any) -> CouriersEnv:
    """It takes the arguments of `CourierReposition-v0`, but for `stay_minutes`."""
    return CouriersEnv(**kwargs)


def env(**kwargs: Any) -> Any:
    """The same through the AEC API. The minute passes when the last courier has chosen."""
    return OrderEnforcingWrapper(_TakingTurns(CouriersEnv(**kwargs)))


class Team:
    """One `CourierReposition-v0` agent, named as for `make_agent`, that chooses for every courier."""

    def __init__(self, source: Any, env: Any, seed: int = 0) -> None:
        from courier_gym.policies.loading import make_agent

        single = make_env("CourierReposition-v0", **{**env.unwrapped.kwargs, "split": "train"})
        self.agent = make_agent(source, single, seed)

    def act(self, observations: ByAgent, infos: ByAgent) -> ByAgent:
        """The agent is asked only about couriers who have a choice."""
        return {
            name: self.agent.act(observations[name], info) if info["action_mask"][1] else 0
            for name, info in infos.items()
        }
