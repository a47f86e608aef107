"""Agents: the protocol, the registry, loading, weights, training and the guard."""
