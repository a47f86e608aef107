"""One courier's shift. An episode is a record of SHIFT and its observation, which starts with the queues."""

from typing import Any

import numpy as np

from courier_gym.draws import mix, uniform
from courier_gym.jit import kernel
from courier_gym.storage import Array

RULES = np.dtype(
    [
        ("serve_reward", np.float64),
        ("idle_cost", np.float64),
        ("most_waiting", np.int64),
        ("most_at_start", np.int64),
    ]
)
SHIFT = np.dtype(
    [
        ("stream", np.uint64),  # with the step and the zone, it decides each arrival
        ("day", np.uint32),  # row of `chances` and `context`
        ("clock", np.uint32),  # steps played
        ("position", np.uint32),  # zone
        ("served", np.uint32),  # orders
        ("placed", np.uint32),  # orders, with those turned away
        ("waited", np.uint32),  # steps, summed over orders
    ]
)
CERTAIN = 1 << 53  # chances are whole numbers out of this, which saves a conversion in each draw
_DAY, _BACKLOG = range(2)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def start(rules: Any, context: Array, zones: int, key: int, shift: Any, obs: Array) -> None:
    shift.stream = mix(np.uint64(key))
    shift.day = int(uniform(key, _DAY, 0) * len(context))
    shift.clock = shift.position = shift.served = shift.placed = shift.waited = 0
    for zone in range(zones):
        obs[zone] = int(uniform(key, _BACKLOG, zone) * (rules.most_at_start + 1))
        shift.placed += obs[zone]
    observe(context, zones, shift, obs)


@kernel
def send(rules: Any, chances: Array, travel: Array, costs: Array, shift: Any, obs: Array, zone: int) -> float:
    """Travel to `zone` and serve an order there, as far as the day lasts. Returns the reward."""
    reward = 0.0
    for _ in range(travel[shift.position, zone]):
        reward -= rules.idle_cost + wait(rules, chances, costs, shift, obs)
        if shift.clock == chances.shape[1]:
            return reward
    served = min(obs[zone], 1)  # arithmetic, since a branch here cannot be predicted
    obs[zone] -= served
    shift.served += served
    shift.position = zone
    reward += served * rules.serve_reward - (1 - served) * rules.idle_cost
    return float(reward - wait(rules, chances, costs, shift, obs))


@kernel
def wait(rules: Any, chances: Array, costs: Array, shift: Any, obs: Array) -> float:
    """One step passes: waiting orders cost, then new ones come. Returns the cost."""
    day, clock, most = shift.day, shift.clock, rules.most_waiting
    bits = shift.stream + np.uint64(clock * len(costs)) * _GOLDEN
    cost, waited, placed = 0.0, 0, 0
    for zone in range(len(costs)):
        bits += _GOLDEN
        arrives = np.int64(mix(bits) >> np.uint64(11)) < chances[day, clock, zone]
        cost += costs[zone] * obs[zone]
        waited += obs[zone]
        placed += int(arrives)
        obs[zone] = min(obs[zone] + arrives, most)
    shift.waited += waited
    shift.placed += placed
    shift.clock += 1
    return cost


@kernel
def observe(context: Array, zones: int, shift: Any, obs: Array) -> None:
    if context.shape[2]:
        obs[zones] = shift.position
        for column in range(context.shape[2]):
            obs[zones + 1 + column] = context[shift.day, shift.clock, column]


@kernel
def start_chosen(
    rules: Array, context: Array, zones: int, keys: Array, shifts: Array, obs: Array, chosen: Array
) -> None:
    for index in range(len(shifts)):
        if chosen[index]:
            keys[index] += 1
            start(rules[0], context, zones, keys[index], shifts[index], obs[index])


@kernel
def send_chosen(
    world: tuple[Array, ...],
    shifts: Array,
    obs: Array,
    zones: Array,
    chosen: Array,
    rewards: Array,
    over: Array,
) -> None:
    rules, chances, travel, costs, context = world
    for index in range(len(shifts)):
        if chosen[index]:
            shift = shifts[index]
            rewards[index] = send(
                rules[0], chances, travel, costs, shift, obs[index], np.uint64(zones[index])
            )
            observe(context, len(costs), shift, obs[index])
            over[index] = shift.clock == chances.shape[1]


@kernel
def send_one(
    rules: Array,
    chances: Array,
    travel: Array,
    costs: Array,
    context: Array,
    shifts: Array,
    obs: Array,
    zone: int,
) -> tuple[float, bool]:
    reward = send(rules[0], chances, travel, costs, shifts[0], obs, np.uint64(zone))
    observe(context, len(costs), shifts[0], obs)
    return reward, shifts[0].clock == chances.shape[1]
