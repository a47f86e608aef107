"""From an order log to a city: reading, estimation and validation."""
