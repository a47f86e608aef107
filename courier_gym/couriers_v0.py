"""`Couriers-v0`, for PettingZoo: each courier is an agent, and chooses where to wait."""

import copy
import secrets
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
from gymnasium import spaces
from pettingzoo.utils.conversions import parallel_to_aec_wrapper
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from courier_gym.arrays import Array
from courier_gym.envs.catalog import make_env
from courier_gym.envs.city import CityRecords
from courier_gym.envs.core import NEEDS_RESET, EnvAdapter, check_choice, exclusive
from courier_gym.envs.couriers import JointEnv
from courier_gym.errors import CourierGymError, unknown
from courier_gym.parameters import check_number

__all__ = ["Team", "env", "parallel_env"]

ByAgent = dict[str, Any]


class CouriersEnv(EnvAdapter, pettingzoo.ParallelEnv, CityRecords):  # type: ignore[misc]
    """One step is a minute in which every idle courier picks a hub or stays.

    The roster is fixed. A courier who is busy or off shift has only action 0.

    Args:
        render_mode: "ansi" for text, "rgb_array" for an image, "human" for a window, or None.
        max_cycles: Truncate the day after this many steps. None for no limit.
        **kwargs: The arguments of `CourierReposition-v0`, but for `stay_minutes`.
    """

    metadata = {  # noqa: RUF012
        "name": "couriers_v0",
        "render_modes": ["ansi", "rgb_array", "human"],
        "render_fps": JointEnv.metadata["render_fps"],
        "is_parallelizable": True,
    }

    def __init__(self, render_mode: str | None = None, max_cycles: int | None = None, **kwargs: Any) -> None:
        if max_cycles is not None:
            max_cycles = check_number("max_cycles", max_cycles, 1, 2**53, whole=True)
        self.max_cycles, self.kwargs = max_cycles, kwargs
        self._cycles = 0
        self._is_unplayed_pickle = False
        self._joint = joint = JointEnv(**kwargs)
        self._adopt(joint.core, render_mode)
        joint.render_mode = "rgb_array" if render_mode == "human" else render_mode
        self._played: Any = _Window(joint) if render_mode == "human" else joint
        self.possible_agents = [f"courier_{row}" for row in range(self.core.roster_size)]
        self.agents: list[str] = []
        self._rows = {agent: row for row, agent in enumerate(self.possible_agents)}
        self._action_count = self.core.features.actions
        self.action_spaces = {agent: spaces.Discrete(self._action_count) for agent in self._rows}
        one_courier = spaces.Box(-1.0, 1.0, (len(self.core.features.names),), np.float32)
        self.observation_spaces = dict.fromkeys(self._rows, one_courier)
        self.state_space = spaces.Box(-1.0, 1.0, (self.core.state_size,), np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_is_unplayed_pickle": bool(state["agents"])}

    def __deepcopy__(self, memo: dict[int, Any]) -> "CouriersEnv":
        memo[id(self)] = twin = object.__new__(type(self))
        twin.__dict__ = copy.deepcopy(self.__dict__, memo)
        return twin

    @property
    def np_random(self) -> np.random.Generator:
        """Set this to draw all later days from a generator of your own."""
        return self._joint.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._joint.np_random, self._is_unplayed_pickle = generator, False

    def observation_space(self, agent: str) -> spaces.Box:
        """The space of one courier's observations.

        Args:
            agent: One of `possible_agents`.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The space of one courier's actions: 0 stays, and the others are the nearest hubs.

        Args:
            agent: One of `possible_agents`.
        """
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        """Start a day, and return the observations and infos by agent.

        Args:
            seed: Fixes this day and all that follow it. With None, the env goes on to the next of them.
            options: As for the Gymnasium envs of a city.
        """
        if seed is None and self._is_unplayed_pickle:
            # SuperSuit pickles one env, often just reset, and resets each copy: they must not share days.
            seed = secrets.randbits(63)
        observations, info = self._played.reset(seed=seed, options=options)
        self.agents, self._cycles, self._is_unplayed_pickle = self.possible_agents.copy(), 0, False
        return self._by_agent(observations, info)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play a minute, and return the observations, rewards, terminations, truncations and infos by agent.

        Args:
            actions: The action of each courier, by name. One without an entry stays.
        """
        if not self.agents:
            raise gym.error.ResetNeeded(NEEDS_RESET)
        observations, reward, is_over, _, info = self._played.step(self._as_row(actions))
        observed, infos = self._by_agent(observations, info)
        self._cycles, self._is_unplayed_pickle = self._cycles + 1, False
        is_cut = self._cycles == self.max_cycles
        if is_over or is_cut:
            self.agents = []
        rewards, terminations, truncations = (
            dict.fromkeys(self._rows, value) for value in (reward / len(self._rows), is_over, is_cut)
        )
        return observed, rewards, terminations, truncations, infos

    @exclusive
    def state(self) -> Array:
        """The city's features, then a row for each zone and for each courier, for a centralised critic."""
        state: Array = self._started_core().state()
        return state

    def metrics(self) -> dict[str, float]:
        """The measures of the day so far, by name."""
        return self._joint.metrics()

    def render(self) -> Any:
        """Text or an RGB image of this moment, as `render_mode` says. A window draws itself at each step."""
        return self._played.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._played.close()

    def _started_core(self) -> Any:
        """The core, or an error before the first reset."""
        return self._joint._started_core()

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


class _Window(gym.wrappers.HumanRendering[Any, Any]):
    def __getstate__(self) -> dict[str, Any]:
        """Pygame's objects cannot be copied. A copy opens a window when it next draws."""
        return vars(self) | {"window": None, "clock": None}


class _TakingTurns(parallel_to_aec_wrapper):  # type: ignore[misc]
    def step(self, action: Any) -> None:
        """A wrong action is refused in its own turn: once stored, it would fail the last agent's for ever."""
        if self.env.agents:
            action = check_choice(action, self.env.core.features.actions)
        super().step(action)


def parallel_env(**kwargs: Any) -> CouriersEnv:
    """`Couriers-v0` through PettingZoo's parallel API.

    Args:
        **kwargs: `render_mode`, `max_cycles`, and those of `CourierReposition-v0` but for `stay_minutes`.
    """
    return CouriersEnv(**kwargs)


def env(**kwargs: Any) -> Any:
    """`Couriers-v0` through PettingZoo's AEC API. The minute passes when the last courier has chosen.

    Args:
        **kwargs: As for `parallel_env`.
    """
    return OrderEnforcingWrapper(_TakingTurns(CouriersEnv(**kwargs)))


pettingzoo.register("parallel", "Couriers-v0", f"{__name__}:parallel_env")
pettingzoo.register("aec", "Couriers-v0", f"{__name__}:env")


class Team:
    """One `CourierReposition-v0` agent that chooses for every courier.

    Args:
        source: The agent, named as for `make_agent`.
        env: The `Couriers-v0` env that it is to play.
        seed: The seed of the agent's own random choices.
    """

    def __init__(self, source: Any, env: Any, seed: int = 0) -> None:
        from courier_gym.policies.loading import make_agent

        single = make_env("CourierReposition-v0", **{**env.unwrapped.kwargs, "split": "train"})
        self.agent = make_agent(source, single, seed)

    def act(self, observations: ByAgent, infos: ByAgent) -> ByAgent:
        """Each courier's action, by name. The agent is asked only about those who have a choice.

        Args:
            observations: As the env returned them.
            infos: As the env returned them.
        """
        return {
            name: self.agent.act(observations[name], info) if info["action_mask"][1] else 0
            for name, info in infos.items()
        }
