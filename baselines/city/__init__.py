"""Rules for the views of a city."""

from typing import Any

from courier_gym import Agent, AgentSpec

from ..simple import Constant
from . import rules

DISPATCH, REPOSITION, FLEET = ("CourierDispatch-v0",), ("CourierReposition-v0",), ("CourierFleet-v0",)
TUNED_ON = ("Grubhub day 1", "Grubhub day 3", "Grubhub day 5")  # both matchers
_NEAREST, _EARLIEST = "the nearest idle courier", "the courier, idle or soon free, who adds the least delay"


def _matching(env: Any) -> Agent:
    from .matching import Matching  # its kernels load the simulation, which `list` does not need

    return Matching(env)


AGENTS = (
    AgentSpec("greedy", DISPATCH, rules.NearestIdle, summary=_NEAREST),
    AgentSpec("earliest-pickup", DISPATCH, rules.EarliestPickup, summary=_EARLIEST),
    AgentSpec("greedy", REPOSITION, rules.BusiestZone, summary="the zone with most uncollected orders"),
    AgentSpec("stay", REPOSITION, Constant, summary="never move"),
    AgentSpec(
        "follow-forecast",
        REPOSITION,
        rules.FollowForecast,
        summary="most forecast orders per courier",
    ),
    AgentSpec("random", FLEET, rules.FleetRandom, summary="any candidate or none, and now and then a move"),
    AgentSpec("constant", FLEET, rules.Nothing, summary="no rows"),
    AgentSpec("greedy", FLEET, rules.FleetNearestIdle, summary=_NEAREST),
    AgentSpec("earliest-pickup", FLEET, rules.FleetEarliestPickup, summary=_EARLIEST),
    AgentSpec(
        "matching",
        FLEET,
        _matching,
        summary="an optimal assignment of orders to routes, each minute",
        trained_on=TUNED_ON,
    ),
)
