"""The model inside the doubly robust estimator: fitted Q evaluation, backwards from the last step.

Each episode's values come from a fit to other episodes, so a poor model widens the interval but adds no bias.
"""

import numpy as np
import pandas as pd

from courier_gym.arrays import Array

_FOLDS = 5
_ROWS_A_STATE = 10  # with fewer, a table has too little to go on, and a line is fitted instead


def fitted_action_values(
    observations: Array, steps: Array, actions: Array, rewards: Array, policy: Array
) -> Array:
    """(decisions, actions): the reward to come from each action, if `policy` then takes over."""
    features = _features(observations)
    folds = (np.cumsum(steps == 0) - 1) % _FOLDS
    by_step = rows_by_step(steps)
    values = np.zeros(policy.shape)
    for fold in range(_FOLDS):
        to_come = np.zeros(len(steps) + 1)  # after the decision before; 0 at the start of the next episode
        for rows in reversed(by_step):
            known = rows[folds[rows] != fold]
            targets = rewards[known] + to_come[known + 1]
            predicted = _regress(features[known], actions[known], targets, features[rows], policy.shape[1])
            values[rows[folds[rows] == fold]] = predicted[folds[rows] == fold]
            to_come[rows] = (predicted * policy[rows]).sum(axis=1) * (steps[rows] > 0)
    return values


def rows_by_step(steps: Array) -> list[Array]:
    return np.split(np.argsort(steps, kind="stable"), np.cumsum(np.bincount(steps))[:-1])


def _features(observations: Array) -> Array:
    """A number for each distinct observation where they recur, and otherwise the columns, standardised."""
    states = np.zeros(len(observations), np.int64)
    for column in observations.T:
        codes, distinct = pd.factorize(column)
        states = pd.factorize(states * len(distinct) + codes)[0]
        if (states.max() + 1) * _ROWS_A_STATE > len(observations):
            break
    else:
        return states
    spread = observations.std(axis=0)
    scaled: Array = (observations - observations.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return scaled


def _regress(features: Array, actions: Array, targets: Array, asked: Array, action_count: int) -> Array:
    """Each action's own table or ridge regression, shrunk toward the mean of all."""
    mean = targets.mean() if len(targets) else 0.0
    predicted = np.full((len(asked), action_count), mean)
    for action in np.unique(actions):
        own, excess = features[actions == action], targets[actions == action] - mean
        if features.ndim == 1:
            size = asked.max() + 1
            predicted[:, action] += (np.bincount(own, excess, size) / (np.bincount(own, None, size) + 0.5))[
                asked
            ]
        elif len(own) > own.shape[1]:
            centre = own.mean(axis=0)
            own = own - centre
            slopes = np.linalg.solve(own.T @ own + own.shape[1] * np.eye(own.shape[1]), own.T @ excess)
            predicted[:, action] += excess.mean() + (asked - centre) @ slopes
    return predicted
