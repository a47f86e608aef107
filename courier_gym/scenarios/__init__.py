"""What the environments play: zone scenarios, cities and their days."""
