"""Shadow mode: the incumbent drives, and the challenger is asked at each decision."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from courier_gym.evaluation.own_envs import copied
from courier_gym.evaluation.playing import Episode, Player, minute_of

_MOST_SHOWN = 5
_ROW_NAMES = {"assign": "assignments", "move": "moves"}
_LARGEST_OBSERVATION_SHOWN = 12


@dataclass(frozen=True)
class Shadow:
    """How one challenger's choices compare with the incumbent's, in the incumbent's episodes.

    Attributes:
        scenario: The scenario's name.
        settings: The swept values.
        agent: The challenger's label.
        decisions: How often it was asked.
        agreement: The share of decisions at which both chose the same.
        by_hour: On a city, each `hour` with its `decisions` and `agreement`.
        swaps: The commonest pairs of different choices: `incumbent`, `challenger` and `count`.
        examples: The first differences: `seed`, `step`, `incumbent`, `challenger` and `where`.
        seconds_per_decision: The challenger's mean time, without compilation.
        slowest_seconds: Its slowest decision.
        incumbent_seconds_per_decision: The incumbent's mean time.
    """

    scenario: str
    settings: dict[str, Any]
    agent: str
    decisions: int
    agreement: float
    by_hour: list[dict[str, Any]]
    swaps: list[dict[str, Any]]
    examples: list[dict[str, Any]]
    seconds_per_decision: float = field(compare=False)
    slowest_seconds: float = field(compare=False)
    incumbent_seconds_per_decision: float = field(compare=False)


def play_in_shadow(driver: Player, challenger: Player, seed: int) -> Episode:
    """The incumbent's episode, with the comparison as its details."""
    hours: list[int] = []
    times: list[float] = []
    differences: list[dict[str, Any]] = []

    def compare(obs: Any, info: dict[str, Any], action: Any) -> None:
        step, minute, seen = len(times) + 1, minute_of(driver.env), (copied(obs), copied(info))
        answer, seconds = challenger.ask(*seen, seed, step)
        times.append(seconds)
        hours.append((minute or 0) // 60)
        ours, theirs = _comparable(driver, action, seed, step), _comparable(challenger, answer, seed, step)
        if ours != theirs:
            choices = {"incumbent": _choice(ours, theirs), "challenger": _choice(theirs, ours)}
            differences.append({"seed": seed, "step": step, **choices, "where": _where(obs, minute)})

    challenger.start(seed)
    episode = driver.play(seed, before_step=compare)
    differing_hours = [hours[difference["step"] - 1] for difference in differences]
    details = {
        "asked": np.bincount(hours).tolist(),
        "differed": np.bincount(np.array(differing_hours, np.int64), minlength=max(hours) + 1).tolist(),
        "swaps": [
            [*pair, n] for pair, n in Counter((d["incumbent"], d["challenger"]) for d in differences).items()
        ],
        "examples": differences[:_MOST_SHOWN],
        "seconds": [sum(times), max(times)],
    }
    return dataclasses.replace(episode, details=details)


def summarise_shadow(
    scenario: str, settings: dict[str, Any], agent: str, episodes: Sequence[Episode]
) -> Shadow:
    asked: Counter[int] = Counter()
    differed: Counter[int] = Counter()
    swaps: Counter[tuple[str, str]] = Counter()
    for episode in episodes:
        asked.update(dict(enumerate(episode.details["asked"])))
        differed.update(dict(enumerate(episode.details["differed"])))
        swaps.update({(ours, theirs): count for ours, theirs, count in episode.details["swaps"]})
    by_hour = [
        {"hour": h, "decisions": n, "agreement": 1 - differed[h] / n} for h, n in sorted(asked.items()) if n
    ]
    return Shadow(
        scenario,
        settings,
        agent,
        decisions=asked.total(),
        agreement=1 - differed.total() / asked.total(),
        by_hour=by_hour if len(by_hour) > 1 else [],
        swaps=[{"incumbent": a, "challenger": b, "count": n} for (a, b), n in swaps.most_common(_MOST_SHOWN)],
        examples=[example for episode in episodes for example in episode.details["examples"]][:_MOST_SHOWN],
        seconds_per_decision=sum(episode.details["seconds"][0] for episode in episodes) / asked.total(),
        slowest_seconds=max(episode.details["seconds"][1] for episode in episodes),
        incumbent_seconds_per_decision=sum(episode.seconds for episode in episodes) / asked.total(),
    )


def _comparable(player: Player, action: Any, seed: int, step: int) -> Any:
    """A whole number or, for the fleet's tables, the set of their rows."""
    checked = player.checked(action, seed, step)
    if not isinstance(checked, dict):
        return checked
    return {(kind, *row) for kind, rows in checked.items() for row in rows.tolist()}


def _choice(own: Any, other: Any) -> str:
    """For the fleet's tables, the kinds of row that only this side has."""
    if not isinstance(own, set):
        return f"action {own}"
    kinds = sorted({_ROW_NAMES[row[0]] for row in own - other})
    return f"its own {' and '.join(kinds)}" if kinds else "nothing"


def _where(obs: Any, minute: int | None) -> str:
    if minute is not None:
        return f"{minute // 60:02}:{minute % 60:02}"
    return str(np.round(obs, 2).tolist()) if np.size(obs) <= _LARGEST_OBSERVATION_SHOWN else ""
