"""The rules, compiled, and free of any RL or plotting library."""
