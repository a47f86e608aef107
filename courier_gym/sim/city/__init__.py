"""The order-level simulation of a city, which all four views share."""
