"""What the two Discrete views of a city share."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.envs.city import CityEpisodes, CityRecords
from courier_gym.envs.core import Core, Step
from courier_gym.envs.single import DiscreteEnv
from courier_gym.sim.features import RESTART, Features, empty_outputs


class ChoiceCore(CityEpisodes, Core):
    """Action 0 does nothing, and each other action picks a candidate."""

    public = (*CityEpisodes.public, "features")
    shared: ClassVar[dict[str, float]]
    per_action: ClassVar[dict[str, float]]

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(count, **kwargs)
        self.features = Features(self.shared, self.per_action, self.candidates + 1)
        self.observation_space = spaces.Box(-1.0, 1.0, (len(self.features.names),), np.float32)
        self.action_space = spaces.Discrete(self.features.actions)
        self.out = out = empty_outputs(self.features, count)
        self.observations, self.rewards, self.terminated = out.observations, out.rewards, out.terminated
        self.infos = {"action_mask": out.masks, "minutes": out.minutes}
        self._restarts = np.full(count, RESTART)
        self._action, self._only = np.zeros(1, np.int64), np.ones(1, np.bool_)

    @abstractmethod
    def advance(self, actions: Array, chosen: Array) -> None:
        """Call the view's kernel."""

    def restart(self, chosen: Array) -> None:
        for index in chosen.nonzero()[0].tolist():
            self.deal(index)
        self.advance(self._restarts, chosen)

    def step(self, actions: Array, chosen: Array) -> None:
        self.truncated[:] = False
        self.advance(actions, chosen)

    def step_one(self, action: int) -> Step:
        self._action[0] = action
        self.advance(self._action, self._only)
        observations, masks, _, minutes, rewards, terminated, _ = self.out
        info = {"action_mask": masks[0].copy(), "minutes": minutes.item()}
        return observations[0].copy(), rewards.item(), terminated.item(), False, info


class ChoiceEnv(DiscreteEnv, CityRecords):
    def decision(self) -> tuple[int, Array]:
        """The order or courier in question, and the courier or zone behind each action. -1 is none."""
        core = self.started_core()
        return int(core.simulation.world().clock["subject"]), core.out.choices[0].copy()
