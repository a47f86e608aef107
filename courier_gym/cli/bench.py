"""`courier-gym bench`."""


def command() -> None:
    """Play agents on the same days and print the league table."""
