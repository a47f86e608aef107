"""The opening of the bench report: who beats the incumbent, and at what price."""

from collections.abc import Iterator

import numpy as np

from courier_gym.evaluation import cells
from courier_gym.evaluation.league import leagues
from courier_gym.evaluation.outcome import Evaluation
from courier_gym.evaluation.results import Difference, Result, direction
from courier_gym.render.page import Html, Tone, notice

_WORDING: dict[str, tuple[Tone, str]] = {
    "better": ("good", "{} beats {}"),
    "worse": ("bad", "{} loses to {}"),
    "tie": ("neutral", "{} ties with {}"),
    "one day": ("neutral", "No verdict on {} against {}: one day cannot tell"),
}
_UNITS = {"return": "return", "avoidable_minutes": "avoidable minutes an order"}
_MOST_VERDICTS = 6


def challengers(evaluation: Evaluation) -> list[str]:
    """Best first: the agents that were asked for by name, or else all but the incumbent."""
    others = [row for row in evaluation.results if row.agent != evaluation.incumbent]
    named = {row.agent for row in others if row.job and not row.job.entrant.optional}
    ranking = cells.ranked(leagues(evaluation.pooled or evaluation.results)[0], evaluation.measure)
    agents = dict.fromkeys(row.agent for row in (*ranking, *others) if row.agent != evaluation.incumbent)
    return [agent for agent in agents if agent in named or not named]


def verdicts(evaluation: Evaluation) -> Iterator[Html]:
    rows = [row for row in evaluation.pooled or evaluation.results if row.difference]
    named = {row.agent for row in evaluation.results if row.job and not row.job.entrant.optional}
    agents = [agent for place, agent in enumerate(challengers(evaluation)) if agent in named or not place]
    if not rows:
        yield notice("neutral", "No verdict", "That needs a challenger and an incumbent.")
    judged = [
        (row, row.difference) for agent in agents for row in rows if row.agent == agent and row.difference
    ]
    for row, difference in judged[:_MOST_VERDICTS]:
        tone, headline = _WORDING[difference.verdict]
        flags = _flags(evaluation, row) if difference.verdict == "better" else []
        headline = headline.format(row.agent, difference.against) + ", but not for everyone" * bool(flags)
        yield notice("warning" if flags else tone, headline, _evidence(row, difference, evaluation), *flags)


def _evidence(row: Result, difference: Difference, evaluation: Evaluation) -> str:
    measure, league = difference.measure, evaluation.pooled or evaluation.results
    base = next(
        one for one in league if (one.agent, cells.title_of(one)) == (difference.against, cells.title_of(row))
    )
    text = (
        f"On {cells.title_of(row)}, {cells.extent_of(row)}: {row.sample.mean(measure):,.2f} "
        f"{_UNITS[measure]} against {base.sample.mean(measure):,.2f}, a difference of {difference.mean:+,.2f}"
    )
    if difference.ci95 is None:
        return f"{text}."
    gains = direction(measure) * (
        row.sample.values(measure).mean(axis=0) - base.sample.values(measure).mean(axis=0)
    )
    by_day = np.bincount(row.sample.day_numbers, gains).round(9)
    return (
        f"{text} (95% interval {difference.ci95[0]:+,.2f} to {difference.ci95[1]:+,.2f}). "
        f"It did better on {np.sum(by_day > 0):,} of {row.days:,} days, and worse on {np.sum(by_day < 0):,}."
    )


def _flags(evaluation: Evaluation, winner: Result) -> list[str]:
    flags = [f"Clearly worse: {warning}." for warning in winner.warnings]
    if winner.job is None:
        for part in evaluation.results:
            if (part.agent, part.settings) == (winner.agent, winner.settings):
                loses = (
                    ["it loses in the mean"] if part.difference and part.difference.verdict == "worse" else []
                )
                flags += [f"Clearly worse on {part.scenario}: {harm}." for harm in (*loses, *part.warnings)]
    return flags
