"""`CourierDispatch-v0`: which of a few candidates takes one order, or whether it waits a minute."""

from courier_gym.arrays import Array
from courier_gym.envs.city_choices import ChoiceCore, ChoiceEnv
from courier_gym.envs.vector import VectorEnv
from courier_gym.sim.dispatch_view import PER_ACTION, SHARED, step_dispatch


class DispatchCore(ChoiceCore):
    shared, per_action = SHARED, PER_ACTION

    def advance(self, actions: Array, chosen: Array) -> None:
        step_dispatch(self.simulation.worlds, actions, chosen, self.out)


class DispatchEnv(ChoiceEnv):
    core_type = DispatchCore


class DispatchVectorEnv(VectorEnv):
    core_type = DispatchCore
