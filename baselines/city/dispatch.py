"""Short rules for `CourierDispatch-v0`."""

from typing import Any

WAIT, FIRST_CANDIDATE = 0, 1


class NearestIdle:
    """The order waits while no courier is idle."""

    def __init__(self, env: Any) -> None:
        self._idle, self._km = map(env.unwrapped.features.place, ("idle", "km"))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        # An observed distance is below 1, so any idle courier outranks waiting.
        return int((obs[self._idle] * (1 - obs[self._km])).argmax())


class EarliestPickup:
    """Candidates are ranked by this very rule."""

    def __init__(self, env: Any) -> None:
        pass

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return FIRST_CANDIDATE if info["action_mask"][FIRST_CANDIDATE] else WAIT
