"""Estimating what an agent would earn from another policy's logged decisions."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.envs.catalog import check_env_id, make_env
from courier_gym.errors import CourierGymError
from courier_gym.evaluation.offline.decision_log import DecisionLog, read_decisions
from courier_gym.evaluation.offline.recording import action_chances, action_count_of
from courier_gym.evaluation.playing import agent_seed, seed_shared_generators, shared_generators_restored
from courier_gym.evaluation.results import with_margin
from courier_gym.evaluation.statistics import Estimate, mean_over_days
from courier_gym.formatting import text_table
from courier_gym.policies.loading import describe, is_built_in, make_agent, name_of, trained_weights

LEAST_EFFECTIVE_SAMPLE = 20
_ESTIMATORS = ("importance_sampling", "self_normalised", "doubly_robust")
_IMPLAUSIBLE = 5  # standard errors
_FOLDS = 5
_ROWS_A_STATE = 10  # with fewer, a table has too little to go on, and a line is fitted instead


@dataclass(frozen=True, repr=False)
class OfflineEstimate:
    """An agent's mean return an episode, estimated from another policy's log.

    Attributes:
        agent: The agent's name.
        episodes: How many the log holds.
        decisions: How many the log holds.
        effective_sample_size: What the log is worth for this agent: in episodes, or in decisions where those
            are independent.
        logged: What the logging policy earned.
        importance_sampling: Each reward, weighted by how much likelier the agent was to get there.
        self_normalised: The same, with each step's weights scaled to a mean of 1.
        doubly_robust: A fitted model's estimate, corrected by importance sampling. Usually the narrowest.
        refusal: Why the log supports no estimate. The three estimates are then None.
        read: Which sheets and columns of the log were used.
    """

    agent: str
    episodes: int
    decisions: int
    effective_sample_size: float
    logged: Estimate
    importance_sampling: Estimate | None = None
    self_normalised: Estimate | None = None
    doubly_robust: Estimate | None = None
    refusal: str | None = None
    read: str = ""

    def __repr__(self) -> str:
        head = f"{self.agent} on a log of {self.episodes:,} episodes and {self.decisions:,} decisions"
        head += f"\n{self.read}"
        if self.refusal:
            return f"{head}\nNo estimate: {self.refusal}"
        rows = [
            {"estimator": name.replace("_", " "), "return": with_margin(getattr(self, name))}
            for name in _ESTIMATORS
        ]
        rows.append({"estimator": "(the logging policy)", "return": with_margin(self.logged)})
        foot = f"± is a 95% interval. The effective sample size is {self.effective_sample_size:,.0f}."
        return f"{head}\n\n{text_table(rows)}\n\n{foot}"

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `offline --json` prints them."""
        return {
            name: value._asdict() if isinstance(value, Estimate) else value
            for name, value in vars(self).items()
        }


def estimate_offline(log: Any, agent: Any, env_id: str | None = None, **env_kwargs: Any) -> OfflineEstimate:
    """Estimate what an agent would earn, from another policy's logged decisions.

    Args:
        log: A file or a DataFrame with a row for each decision, such as `record_decisions` makes. It needs
            the action, the probability with which it was taken, the reward and the observation's columns.
        agent: Anything that `make_agent` takes.
        env_id: The env that the agent is built for. It is never played. Without it, the agent gets each row's
            features as an array of floats.
        **env_kwargs: That env's keywords.

    Returns:
        Three estimates with their intervals, or the reason why the log supports none.
    """
    if env_id is None and env_kwargs:
        raise CourierGymError(f"{next(iter(env_kwargs))} is a setting of an env, so name the env too.")
    env_id = env_id and check_env_id(env_id)
    env = None if env_id is None else make_env(env_id, **env_kwargs)
    decisions = read_decisions(log)
    if env_id not in (None, "BanditClassification-v0") and not decisions.has_episodes:
        raise CourierGymError(
            f"{decisions.source} needs an episode column: in {env_id}, an action affects later steps."
        )
    policy = _policy_on_log(agent, env, decisions)
    episodes, scale = int(np.count_nonzero(decisions.steps == 0)), 1.0
    if env_id == "BanditClassification-v0":  # no decision affects another, so each is an episode of its own
        scale = len(policy) / episodes
        decisions = dataclasses.replace(decisions, steps=np.zeros_like(decisions.steps))
    return _estimate(
        name_of(agent), episodes, dataclasses.replace(decisions, rewards=scale * decisions.rewards), policy
    )


def _estimate(agent: str, episodes: int, log: DecisionLog, policy: Array) -> OfflineEstimate:
    rows, starts = np.arange(len(policy)), np.flatnonzero(log.steps == 0)
    ratios = policy[rows, log.actions] / log.probabilities
    before = _weights_before(ratios, log.steps)
    weights = before * ratios
    final, returns = weights[np.append(starts[1:], len(rows)) - 1], np.add.reduceat(log.rewards, starts)
    effective = float(final.sum() ** 2 / (final**2).sum()) if final.any() else 0.0
    bare = OfflineEstimate(agent, episodes, len(rows), effective, _mean(returns), read=log.summary)
    if refusal := _unsupported(log, ratios, final, effective):
        return dataclasses.replace(bare, refusal=refusal)
    values = _fitted_action_values(log.observations, log.steps, log.actions, log.rewards, policy)
    # Jiang and Li (2016), "Doubly robust off-policy value evaluation for reinforcement learning", unrolled.
    corrected = before * (values * policy).sum(axis=1) + weights * (log.rewards - values[rows, log.actions])
    return dataclasses.replace(
        bare,
        importance_sampling=_mean(np.add.reduceat(weights * log.rewards, starts)),
        self_normalised=_self_normalised(log, weights, final),
        doubly_robust=_mean(np.add.reduceat(corrected, starts)),
    )


def _weights_before(ratios: Array, steps: Array) -> Array:
    """For each decision, the product of its episode's earlier ratios."""
    before = np.ones(len(ratios))
    for rows in _rows_by_step(steps)[1:]:
        before[rows] = np.minimum(before[rows - 1] * ratios[rows - 1], 1e100)
    return before


def _self_normalised(log: DecisionLog, weights: Array, final: Array) -> Estimate:
    """Each step's weighted mean reward, added up. The interval is the delta method's."""
    episodes = np.cumsum(log.steps == 0) - 1
    lengths = np.bincount(episodes)
    # An episode that has ended stays in the later steps' means, with its last weight and no reward.
    totals = np.bincount(log.steps, weights) + np.cumsum(np.bincount(lengths, final))[:-1]
    means = np.bincount(log.steps, weights * log.rewards) / totals
    after_end = np.append(np.cumsum((means / totals)[::-1])[::-1], 0)
    influence = np.bincount(episodes, weights * (log.rewards - means[log.steps]) / totals[log.steps])
    return _mean(means.sum() + len(final) * (influence - final * after_end[lengths]))


def _unsupported(log: DecisionLog, ratios: Array, final: Array, effective: float) -> str | None:
    if (never := (log.probabilities > 1 - 1e-9) & (ratios < 1 - 1e-6)).any():
        return (
            f"at line {log.lines[never].min()} the agent would do what the logging policy never does. "
            "Log with some exploration."
        )
    if not effective >= LEAST_EFFECTIVE_SAMPLE:
        length = (
            f" Over {len(ratios) / len(final):,.0f} decisions an episode, the two policies part too often."
        )
        return (
            f"the effective sample size is {effective:.1f} of {len(final):,}, and an interval needs "
            f"{LEAST_EFFECTIVE_SAMPLE}.{length * (effective < len(final) / 2 < len(ratios) / 2)} "
            "Log more, or compare them in the simulation with `bench`."
        )
    # True probabilities that cover the agent's actions give weights with a mean of 1.
    for weights in (ratios, final):
        if abs(weights.mean() - 1) > _IMPLAUSIBLE * weights.std() / math.sqrt(len(weights)) + 0.01:
            return (
                f"the weights average {weights.mean():.2f} instead of 1. Either the logged probabilities are "
                "wrong, or the agent takes actions that the log hardly ever tries."
            )
    return None


def _mean(values: Array) -> Estimate:
    return mean_over_days(values, np.arange(len(values)), np.ones(len(values)))


def _policy_on_log(source: Any, env: Any, log: DecisionLog) -> Array:
    """(decisions, actions): the agent's chance of each action. `env` may be None."""
    if env is None and (is_built_in(source) or trained_weights(source)):
        raise CourierGymError(f"the agent {name_of(source)!r} is built for an env, so name the env too.")
    masks = log.infos.get("action_mask")
    count = action_count_of(env) if env else int(log.actions.max()) + 1 if masks is None else masks.shape[1]
    log.check(log.actions >= count, f"an action must be a whole number from 0 to {count - 1}")
    if masks is not None and masks.shape[1] != count:
        raise CourierGymError(
            f"{log.source} has {masks.shape[1]} mask columns, and the env has {count} actions."
        )
    observations = log.observations.copy() if env is None else _in_space(log, env.observation_space)
    policy = np.zeros((len(observations), count))
    with shared_generators_restored():
        seed_shared_generators(0)
        agent: Any = make_agent(source, env)
        needs_resets = log.has_episodes and hasattr(agent, "reset")
        for row, obs in enumerate(observations):
            try:
                if needs_resets and not log.steps[row]:
                    agent.reset(agent_seed(row, copy=-2))
                policy[row] = action_chances(
                    agent, obs, {key: log.infos[key][row] for key in log.infos}, count
                )
            except Exception as error:
                place = f"line {log.lines[row]} of {log.source}"
                raise CourierGymError(
                    f"the agent {name_of(source)!r} failed at {place}: {describe(error)}"
                ) from error
    return policy


def _in_space(log: DecisionLog, space: gym.Space[Any]) -> Array:
    given, shape = log.observations, space.shape or ()
    if given.shape[1] != (size := int(np.prod(shape))):
        raise CourierGymError(
            f"{log.source} has {given.shape[1]} observation columns, and this env and scenario have {size}."
        )
    if isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, gym.spaces.Discrete) else space.nvec
        log.check(
            ((given < 0) | (given >= sizes) | (given % 1 != 0)).any(axis=1),
            f"the observation is not in {space}",
        )
    return given.astype(space.dtype).reshape(-1, *shape)


def _fitted_action_values(
    observations: Array, steps: Array, actions: Array, rewards: Array, policy: Array
) -> Array:
    """(decisions, actions): the reward to come from each action, if `policy` then takes over.

    This is fitted Q evaluation, backwards from the last step. Each episode's values come from a fit to other
    episodes, so a poor model widens the interval but adds no bias.
    """
    features = _features(observations)
    folds = (np.cumsum(steps == 0) - 1) % _FOLDS
    by_step = _rows_by_step(steps)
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


def _rows_by_step(steps: Array) -> list[Array]:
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
