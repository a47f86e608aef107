"""The rules of `CourierAllocation-v0`: one courier, and orders that wait in zones.

An episode is a record of SHIFT and an observation, which starts with the queues.
The tables `chances` and `context` have a row for each step of each day, and one for the day's end.
"""

from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.draws import mix
from courier_gym.jit import fixed_kernel, inlined, kernel
from courier_gym.scenarios.zones import ZoneObservation

RULES = np.dtype(
    [
        ("serve_reward", np.float64),
        ("idle_cost", np.float64),
        ("most_waiting", np.int64),
        ("most_at_start", np.int64),
        ("days", np.int64),
        ("steps", np.int64),
        ("days_in_turn", np.int64),  # 1 where days are played in turn, 0 where they are drawn
    ]
)
SHIFT = np.dtype(
    [
        ("stream", np.uint64),  # the state of the random numbers
        ("row", np.uint32),  # of the tables: now
        ("last_row", np.uint32),  # the day's end
        ("position", np.uint32),  # zone
        ("served", np.uint32),  # orders
        ("placed", np.uint32),  # orders, with those turned away
        ("waited", np.uint32),  # steps, summed over orders
    ]
)
CERTAIN = 1 << 32  # chances are whole numbers out of this, which saves a conversion in each draw
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@inlined
def draw(stream: np.uint64) -> tuple[np.uint64, np.int64]:
    """The next state of Knuth's 64-bit congruential generator, and its high half, uniform below CERTAIN.

    Hashing each draw would take a fifth of a step. Every step draws once for each zone, whatever the
    action, so the same key still gives the same day.
    """
    stream = stream * _MULTIPLIER + _INCREMENT
    return stream, np.int64(stream >> np.uint64(32))


@inlined
def start(rules: Any, zones: int, key: int, shift: Any, obs: Array) -> None:
    stream, number = draw(mix(np.uint64(key)))
    day = key % rules.days if rules.days_in_turn else number * rules.days >> 32
    shift.row = day * (rules.steps + 1)
    shift.last_row = shift.row + rules.steps
    shift.position = shift.served = shift.placed = shift.waited = 0
    for zone in range(zones):
        stream, number = draw(stream)
        obs[zone] = number * (rules.most_at_start + 1) >> 32
        shift.placed += obs[zone]
    shift.stream = stream


@inlined
def send(rules: Any, chances: Array, travel: Array, costs: Array, shift: Any, obs: Array, zone: Any) -> float:
    """Travel to `zone` and serve an order there, as far as the day lasts. Returns the reward."""
    reward = 0.0
    for _ in range(travel[shift.position, zone]):
        reward -= rules.idle_cost + wait(rules, chances, costs, shift, obs)
        if shift.row == shift.last_row:
            return float(reward)
    served = min(obs[zone], 1)  # arithmetic, since a branch here cannot be predicted
    obs[zone] -= served
    shift.served += served
    shift.position = zone
    reward += served * (rules.serve_reward + rules.idle_cost) - rules.idle_cost
    return float(reward - wait(rules, chances, costs, shift, obs))


@inlined
def wait(rules: Any, chances: Array, costs: Array, shift: Any, obs: Array) -> float:
    """One step passes: waiting orders cost, then new ones come. Returns the cost."""
    stream, now, most = shift.stream, chances[shift.row], rules.most_waiting
    cost, waited, placed = 0.0, 0, 0
    for zone in range(len(costs)):
        stream, number = draw(stream)
        waiting, arrives = obs[zone], int(number < now[zone])
        obs[zone] = min(waiting + arrives, most)
        cost += costs[zone] * waiting
        waited += waiting
        placed += arrives
    shift.waited += waited
    shift.placed += placed
    shift.row += 1
    shift.stream = stream
    return cost


@inlined
def observe(context: Array, zones: int, shift: Any, obs: Array) -> None:
    if context.shape[1]:
        obs[zones] = shift.position
        seen, rest = context[shift.row], obs[zones + 1 :]
        for column in range(len(seen)):
            rest[column] = seen[column]


@kernel
def start_chosen(
    rules: Array, context: Array, zones: int, keys: Array, shifts: Array, obs: Array, chosen: Array
) -> None:
    for index in range(len(shifts)):
        if chosen[index]:
            keys[index] += 1
            start(rules[0], zones, keys[index], shifts[index], obs[index])
            observe(context, zones, shifts[index], obs[index])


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
            shift, zone = shifts[index], np.uint64(zones[index])
            rewards[index] = send(rules[0], chances, travel, costs, shift, obs[index], zone)
            observe(context, len(costs), shift, obs[index])
            over[index] = shift.row == shift.last_row


@fixed_kernel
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
    """`send_chosen` for one episode, with fewer arguments, since passing them takes most of the time."""
    reward = send(rules[0], chances, travel, costs, shifts[0], obs, np.uint64(zone))
    observe(context, len(costs), shifts[0], obs)
    return reward, shifts[0].row == shifts[0].last_row


# From a grid search on training days of lunch-and-dinner, dinner-rush and the city of the Wolt log.
_RUSH_WEIGHT, _TRAVEL_POWER = 0.1, 1.4
_STAY = 1e-6  # with nothing to gain, the nearest zone wins


def worth_of_trips(env: Any, obs: Array) -> Array:
    """(..., zones) the waiting cost that each zone offers to relieve, against the steps that it takes.

    The forecast is squared, so that a coming rush is worth a trip and a trickle is not. This is the best
    short rule known for zones with travel: `fit` sizes demand by it, and a baseline plays it.

    Args:
        env: An unwrapped `CourierAllocation-v0`, single or vector.
        obs: Its observation, or a batch of them.
    """
    seen = ZoneObservation.of(obs)
    orders = np.sqrt(seen.waiting) + _RUSH_WEIGHT * seen.forecast**2 + _STAY
    worth: Array = orders * (env.waiting_costs + _STAY) / (1 + env.travel[seen.position]) ** _TRAVEL_POWER
    return worth
