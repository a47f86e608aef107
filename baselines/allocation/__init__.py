"""Baselines for `CourierAllocation-v0`."""

from courier_gym import AgentSpec

from .optimal import Optimal, exact_return
from .rules import Greedy, WorthTheTrip

__all__ = ["AGENTS", "Greedy", "Optimal", "WorthTheTrip", "exact_return"]

_ENVS = ("CourierAllocation-v0",)
AGENTS = (
    AgentSpec("greedy", _ENVS, Greedy, summary="the busiest zone"),
    AgentSpec(
        "worth-the-trip", _ENVS, WorthTheTrip, summary="the zone with most to gain for each step of travel"
    ),
    AgentSpec("optimal", _ENVS, Optimal, summary="dynamic programming, where the states fit in memory"),
)
