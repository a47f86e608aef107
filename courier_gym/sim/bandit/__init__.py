"""The rules of the classification bandit."""
