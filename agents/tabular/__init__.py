"""Tabular Q-learning, for any env with discrete observations and actions."""

from courier_gym import AgentSpec, Training, Weights

from .agent import QTable

__all__ = ["AGENTS", "QTable"]


def _train(training: Training) -> Weights:
    from .training import train  # playing needs no kernel

    return train(training)


_ENVS = ("BanditClassification-v0", "CourierAllocation-v0", "*")
AGENTS = (AgentSpec("q-learning", _ENVS, QTable, _train, "a table of action values"),)
