"""Rules for the views of a city."""

from typing import Any

from courier_gym import Agent, AgentSpec

from ..simple import Constant
from . import dispatch, fleet, reposition

DISPATCH, REPOSITION, FLEET = ("CourierDispatch-v0",), ("CourierReposition-v0",), ("CourierFleet-v0",)
_NEAREST, _EARLIEST = "the nearest idle courier", "the courier, idle or soon free, who adds the least delay"


def _matching(env: Any) -> Agent:
    from .matching.agent import Matching  # its kernels load the simulation, which `list` does not need

    return Matching(env)


AGENTS = (
    AgentSpec("greedy", DISPATCH, dispatch.NearestIdle, summary=_NEAREST),
    AgentSpec("earliest-pickup", DISPATCH, dispatch.EarliestPickup, summary=_EARLIEST),
    AgentSpec("greedy", REPOSITION, reposition.BusiestZone, summary="the zone with most uncollected orders"),
    AgentSpec("stay", REPOSITION, Constant, summary="never move"),
    AgentSpec(
        "follow-forecast",
        REPOSITION,
        reposition.FollowForecast,
        summary="most forecast orders per courier",
    ),
    AgentSpec("random", FLEET, fleet.Random, summary="any candidate or none, and now and then a move"),
    AgentSpec("constant", FLEET, fleet.Nothing, summary="no rows"),
    AgentSpec("greedy", FLEET, fleet.NearestIdle, summary=_NEAREST),
    AgentSpec("earliest-pickup", FLEET, fleet.EarliestPickup, summary=_EARLIEST),
    AgentSpec("matching", FLEET, _matching, summary="an optimal assignment of bundles, each minute"),
)
