"""`CourierReposition-v0`: to which of the nearest hubs one idle courier moves, or whether it stays."""

from typing import Any

from courier_gym.arrays import Array
from courier_gym.envs.city_choices import ChoiceCore, ChoiceEnv
from courier_gym.envs.vector import VectorEnv
from courier_gym.parameters import check_number
from courier_gym.sim.reposition_view import PER_ACTION, SHARED, step_reposition


class RepositionCore(ChoiceCore):
    shared, per_action = SHARED, PER_ACTION
    own_arguments = (*ChoiceCore.own_arguments, "stay_minutes")

    def __init__(self, count: int, stay_minutes: int = 5, **kwargs: Any) -> None:
        super().__init__(count, **kwargs)
        self.stay_minutes: int = check_number("stay_minutes", stay_minutes, 1, 1440, whole=True)

    def advance(self, actions: Array, chosen: Array) -> None:
        step_reposition(self.simulation.worlds, actions, chosen, self.out, self.stay_minutes)

    def parameters(self) -> dict[str, Any]:
        return {"stay_minutes": self.stay_minutes, **super().parameters()}


class RepositionEnv(ChoiceEnv):
    core_type = RepositionCore


class RepositionVectorEnv(VectorEnv):
    core_type = RepositionCore
