"""From an order log to a city, and checks of that city against newer orders."""
