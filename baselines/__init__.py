"""Agents that don't learn."""

from . import allocation, bandit, city, simple

AGENTS = (*simple.AGENTS, *bandit.AGENTS, *allocation.AGENTS, *city.AGENTS)
