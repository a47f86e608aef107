"""The strongest rule: an optimal assignment each minute."""
