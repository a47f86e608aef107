"""Matching with a learnt value of where and when each courier ends up."""

from typing import Any

from courier_baselines.city import TUNED_ON
from courier_gym import Agent, AgentSpec, Training, Weights


# Both import late: the kernels load the simulation, which a list of agents does not need.
def _build(env: Any, weights: Weights | None) -> Agent:
    from .training import with_weights

    return with_weights(env, weights)


def _train(training: Training) -> Weights:
    from .training import train

    return train(training)


_SUMMARY = "matching, with a learnt value of each courier's place and time"
AGENTS = (AgentSpec("value-matching", ("CourierFleet-v0",), _build, _train, _SUMMARY, trained_on=TUNED_ON),)
