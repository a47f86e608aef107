"""Baselines for `CourierAllocation-v0`."""

from courier_gym import AgentSpec

from .optimal import Optimal, exact_return
from .rules import Greedy

__all__ = ["AGENTS", "Greedy", "Optimal", "exact_return"]

_ENVS = ("CourierAllocation-v0",)
AGENTS = (
    AgentSpec("greedy", _ENVS, Greedy, summary="the busiest zone"),
    AgentSpec("optimal", _ENVS, Optimal, summary="dynamic programming, where the states fit in memory"),
)
