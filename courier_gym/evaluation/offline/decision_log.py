"""A table of logged decisions, read and checked."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.tables import (
    feature_columns,
    find_column,
    holds_numbers,
    match_column,
    number_column,
    read_table,
    text_column,
    usage,
)

MOST_ACTIONS = 10_000
_USUAL_NAMES = {
    "action": ("action", "arm", "choice"),
    "probability": ("probability", "propensity", "prob", "pscore", "action_probability", "action_prob"),
    "reward": ("reward",),
    "episode": ("episode", "episode_id"),
    "step": ("step", "t", "timestep"),
}


@dataclass(frozen=True, eq=False)
class DecisionLog:
    """A row for each decision, by episode and then by step."""

    source: str
    lines: Array  # in the file
    steps: Array  # from 0 in each episode
    actions: Array
    probabilities: Array  # that the logging policy had of taking that action
    rewards: Array
    observations: Array  # (decisions, features)
    infos: dict[str, Array]
    has_episodes: bool
    summary: str  # which sheets and columns were used

    def check(self, is_bad: Array, problem: str) -> None:
        if is_bad.any():
            raise CourierGymError(f"{self.source}, line {self.lines[is_bad].min()}: {problem}.")


def read_decisions(source: Any) -> DecisionLog:
    frame = read_table(source, "decision log")
    names = {field: match_column(frame, usual) for field, usual in _USUAL_NAMES.items()}
    order, steps = _order_of_play(frame, names["episode"], names["step"])
    outcomes = [names[field] or find_column(frame, field) for field in ("action", "probability", "reward")]
    masks, extras = (
        _numbered(frame, "mask"),
        [name for name in frame.columns if name.lower().startswith("info_")],
    )
    others = [str(name) for name in frame if name not in {*names.values(), *masks, *extras}]
    features = _numbered(frame, "obs") or feature_columns(
        frame,
        [name for name in others if holds_numbers(frame[name])],
        "name the observation obs_0, obs_1 and so on",
    )
    roles = {field: [name] for field, name in names.items() if name}
    summary = usage(frame, {"observation": features, **roles, "mask": masks, "info": extras})
    frame = frame.iloc[order]
    actions, chances, rewards = (number_column(frame, name) for name in outcomes)
    infos = {str(name)[5:].lower(): number_column(frame, str(name)) for name in extras}
    if masks:
        infos["action_mask"] = _block(frame, masks).astype(np.int8)
    observations = _block(frame, features)
    whole = np.clip(actions, -1, MOST_ACTIONS).astype(np.int64)
    facts = frame.index.to_numpy(), steps, whole, chances, rewards, observations
    log = DecisionLog(frame.attrs["source"], *facts, infos, names["episode"] is not None, summary)
    log.check(
        (whole != actions) | (whole < 0), f"an action must be a whole number from 0 to {MOST_ACTIONS:,}"
    )
    log.check((chances <= 0) | (chances > 1), "a probability must be above 0 and at most 1")
    return log


def _order_of_play(frame: pd.DataFrame, episode: str | None, step: str | None) -> tuple[Array, Array]:
    """The rows in order of play, and each one's step. Without episodes, each row is an episode."""
    rows = np.arange(len(frame))
    if episode is None:
        return rows, np.zeros_like(rows)
    episodes = pd.factorize(text_column(frame, episode), sort=True)[0]
    given = rows if step is None else number_column(frame, step)
    order = np.lexsort((given, episodes))
    episodes, continues = episodes[order], np.diff(episodes[order]) == 0
    if step is not None and len(wrong := np.flatnonzero(continues & (np.diff(given[order]) != 1))):
        line = frame.index[order[wrong[0] + 1]]
        raise CourierGymError(
            f"{frame.attrs['source']}, line {line}: a step is repeated, or the one before is missing."
        )
    return order, rows - np.searchsorted(episodes, episodes)


def _numbered(frame: pd.DataFrame, prefix: str) -> list[str]:
    matches = (re.fullmatch(rf"{prefix}[ _]?(\d+)", str(name), re.IGNORECASE) for name in frame)
    return [match[0] for match in sorted(filter(None, matches), key=lambda match: int(match[1]))]


def _block(frame: pd.DataFrame, names: list[str]) -> Array:
    return np.column_stack([np.zeros((len(frame), 0)), *(number_column(frame, name) for name in names)])
