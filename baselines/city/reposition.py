"""Short rules for `CourierReposition-v0` and `Couriers-v0`."""

from typing import Any

# Set by judgement, and not tuned.
HALVING_MINUTES = 6.0
STAY_BONUS = 1.5


class BusiestZone:
    """Ties go to staying, then to the nearer hub."""

    def __init__(self, env: Any) -> None:
        self._orders = env.unwrapped.features.place("orders")

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(obs[self._orders].argmax())


class FollowForecast:
    """The hub with the most forecast orders for each spare courier, which a long drive makes worth less."""

    def __init__(self, env: Any) -> None:
        self._read = env.unwrapped.features.read

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        share = self._read(obs, "forecast") / (self._read(obs, "spare_couriers") + 1)
        worth = share * 0.5 ** (self._read(obs, "drive_minutes") / HALVING_MINUTES)
        worth[0] *= STAY_BONUS / (1 + self._read(obs, "km_to_hub")) ** 2
        return int(worth.argmax())
