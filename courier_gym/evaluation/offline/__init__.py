"""Judging an agent from a log of another policy's decisions."""
