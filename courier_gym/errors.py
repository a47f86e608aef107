"""Errors that users can mend: each is one line that names the cause."""

import difflib
from collections.abc import Iterable

_MOST_CHOICES_SHOWN = 30


class CourierGymError(ValueError):
    """Bad input. The command line prints it without a traceback."""


class NotAvailableError(CourierGymError):
    """An agent cannot play this env or scenario. A bare `bench` leaves it out."""


class UnexpectedKeywordError(CourierGymError, TypeError):
    """A keyword that another library probes with, expecting the `TypeError` of a plain signature."""


class WriteError(CourierGymError, OSError):
    """The system refused a write, as on a full disk. What was at that path is still there."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> CourierGymError:
    """The error for a name that is not among `choices`, with the nearest one that is."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.4)
    message = f"unknown {kind} {name!r}."
    if nearest:
        message += f" Did you mean {by_folded[nearest[0]]!r}?"
    if 0 < len(by_folded) <= _MOST_CHOICES_SHOWN:
        message += f" Choices: {', '.join(by_folded.values())}."
    return CourierGymError(message)
