"""Agents that learn."""

from . import deep, linucb, tabular, value_matching

AGENTS = (*tabular.AGENTS, *linucb.AGENTS, *deep.AGENTS, *value_matching.AGENTS)
