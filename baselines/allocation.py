"""Baselines for `CourierAllocation-v0`: two rules, the best policy, and any policy's exact return."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from courier_gym import Agent, AgentSpec, NotAvailableError, ZoneObservation, ZoneScenario

Array = NDArray[Any]
MOST_STATES = 100_000_000  # the policy takes a byte for each
MOST_IN_A_STEP = 30_000_000  # values of states and actions that are held at once, 8 bytes each
MOST_QUICK_STATES = 5_000  # an agent is asked about each
_TIE = 1e-9
# From a day, a step and the (positions, actions, queues) values of actions, to the values of states.
Decide = Callable[[int, int, Array], Array]
_ENVS = ("CourierAllocation-v0",)


class Greedy:
    """The busier zone, ties to the first."""

    stateless = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._zones = len(env.get_wrapper_attr("travel"))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(obs[: self._zones].argmax())


class WorthTheTrip:
    """The zone whose waiting and forecast orders are worth most for each step that it takes to serve one."""

    stateless = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not env.get_wrapper_attr("has_clock"):
            raise NotAvailableError("worth-the-trip needs a scenario with travel; without it, it is greedy.")
        from courier_gym.toolkit import worth_of_trips  # it loads Numba, which a list of agents does not need

        self._env, self._worth = env.unwrapped, worth_of_trips

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(self._worth(self._env, obs).argmax())


class Optimal:
    """The policy with the highest expected return. Where no clock is observed, it counts the steps."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._scenario = scenario = _solvable(env)
        self._context = scenario.context()
        _check_days_are_told_apart(scenario, self._context)
        self._queue_shape = (scenario.rules.most_waiting + 1,) * scenario.zone_count
        self._plans: dict[int, Array] = {}  # a day is solved when it is first met
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._step = 0

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        zones = self._scenario.zone_count
        if self._scenario.has_clock:
            seen = ZoneObservation.of(obs)
            position, step = int(seen.position), int(seen.step)
            day = int((self._context[:, step] == obs[zones + 1 :]).all(axis=1).argmax())
        else:
            day, position, step = 0, 0, self._step % self._scenario.steps
            self._step += 1
        return int(self._plan(day)[step, position, np.ravel_multi_index(obs[:zones], self._queue_shape)])

    def expected_return(self) -> float:
        return _mean_over_days(self._scenario, lambda day, step, values: values.max(axis=1))

    def _plan(self, day: int) -> Array:
        """(steps, positions, queues) the best zone."""
        if day not in self._plans:
            shape = self._scenario.steps, self._scenario.zone_count, math.prod(self._queue_shape)
            plan = np.zeros(shape, np.int8)

            def choose(day: int, step: int, values: Array) -> Array:
                best: Array = values.max(axis=1)
                plan[step] = (values >= best[:, None] - _TIE).argmax(axis=1)
                return best

            _day_return(self._scenario, day, choose)
            self._plans[day] = plan
        return self._plans[day]


def exact_return(env: gym.Env[Any, Any], agent: Agent) -> float:
    """The expected return of an agent whose choice depends on the observation alone.

    Args:
        env: A `CourierAllocation-v0` whose days are generated.
        agent: The agent, built for that env. One that draws its choice must have `probabilities(obs, info)`.
    """
    if isinstance(agent, Optimal):
        return agent.expected_return()
    scenario = _solvable(env)
    context, one_hot = scenario.context(), np.eye(scenario.zone_count)
    policy = getattr(agent, "probabilities", lambda obs, info: one_hot[agent.act(obs, info)])

    def observations(day: int, step: int) -> Iterator[Array]:
        for position in range(scenario.zone_count):
            seen = [position, *context[day, step]] if scenario.has_clock else []
            yield from np.array([[*queues, *seen] for queues in _all_queues(scenario).T.tolist()])

    def follow(day: int, step: int, values: Array) -> Array:
        chances = np.array([policy(obs, {}) for obs in observations(day, step)])
        expected: Array = np.einsum("pqa,paq->pq", chances.reshape(len(values), -1, len(values)), values)
        return expected

    return _mean_over_days(scenario, follow)


def _quick_exact_return(env: gym.Env[Any, Any], agent: Agent) -> float:
    """For the league table, which asks about every agent and must not wait."""
    scenario = _solvable(env)
    states = scenario.chances.size * (scenario.rules.most_waiting + 1) ** scenario.zone_count
    if states > MOST_QUICK_STATES or scenario.test_days:
        raise NotAvailableError("there are too many states, or the splits have days of their own.")
    if not (isinstance(agent, Optimal) or getattr(agent, "stateless", False)):
        raise NotAvailableError("the agent's choice may depend on more than the observation.")
    return exact_return(env, agent)


def _mean_over_days(scenario: ZoneScenario, decide: Decide) -> float:
    return float(np.mean([_day_return(scenario, day, decide) for day in range(len(scenario.chances))]))


def _day_return(scenario: ZoneScenario, day: int, decide: Decide) -> float:
    """Backward induction. `ahead[k, zone]` is the value of each set of queues k steps short of `zone`."""
    rules, zones, queues = scenario.rules, np.arange(scenario.zone_count), _all_queues(scenario)
    waiting_cost = scenario.waiting_costs @ queues
    serves = queues > 0
    after_serving = np.arange(queues.shape[1]) - serves * (rules.most_waiting + 1) ** zones[::-1, None]
    serving_reward = np.where(serves, rules.serve_reward, -rules.idle_cost)
    values = np.zeros(queues.shape)
    ahead = np.zeros((scenario.travel.max() + 1, *queues.shape))
    for step in reversed(range(scenario.steps)):
        ahead = np.concatenate([values[None], ahead[:-1]])
        ahead = _before_arrivals(ahead, scenario.chances[day, step], rules.most_waiting + 1) - waiting_cost
        ahead[0] = serving_reward + np.take_along_axis(ahead[0], after_serving, axis=1)
        ahead[1:] -= rules.idle_cost
        values = decide(day, step, ahead[scenario.travel, zones])
    return float(values[0].mean() if rules.backlog else values[0, 0])


def _before_arrivals(values: Array, chances: Array, lengths: int) -> Array:
    """Expected values just before each zone may gain an order. Zones are independent, so one at a time."""
    expected = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)  # long rows are quick
    for zone, chance in enumerate(chances):
        by_length = expected.reshape(lengths**zone, lengths, -1)
        by_length[:, :-1] += chance * (by_length[:, 1:] - by_length[:, :-1])
    return expected.T.reshape(values.shape)


def _all_queues(scenario: ZoneScenario) -> Array:
    """(zones, queues) every combination of waiting orders."""
    zones = scenario.zone_count
    return np.indices((scenario.rules.most_waiting + 1,) * zones).reshape(zones, -1)


def _solvable(env: gym.Env[Any, Any]) -> ZoneScenario:
    scenario: ZoneScenario | None = env.get_wrapper_attr("scenario")
    if scenario is None:
        raise NotAvailableError("exact values need the chances of orders, which logged days do not have.")
    days, steps, zones = scenario.chances.shape
    in_a_step = zones * (scenario.rules.most_waiting + 1) ** zones
    widest = max(zones, int(scenario.travel.max()) + 1)
    if days * steps * in_a_step > MOST_STATES or widest * in_a_step > MOST_IN_A_STEP:
        raise NotAvailableError(
            f"{scenario.name} has about 10^{math.log10(days * steps * in_a_step):.0f} states, "
            "too many to solve exactly: use fewer zones, longer steps or a lower most_waiting."
        )
    return scenario


def _check_days_are_told_apart(scenario: ZoneScenario, context: Array) -> None:
    """Otherwise the best policy would have to guess the day from the orders so far."""
    for day, chances in enumerate(scenario.chances):
        look_alike = (context[:day, :-1] == context[day, :-1]).all(axis=2)
        differ = (scenario.chances[:day] != chances).any(axis=2)
        differ_later = np.logical_or.accumulate(differ[:, ::-1], axis=1)[:, ::-1]
        if (look_alike & differ_later).any():
            raise NotAvailableError("optimal must know the kind of day, and here the observation hides it.")


AGENTS = (
    AgentSpec("greedy", _ENVS, Greedy, summary="the busiest zone"),
    AgentSpec(
        "worth-the-trip", _ENVS, WorthTheTrip, summary="the zone with most to gain for each step of travel"
    ),
    AgentSpec(
        "optimal",
        _ENVS,
        Optimal,
        summary="dynamic programming, where the states fit in memory",
        exact_return=_quick_exact_return,
    ),
)
