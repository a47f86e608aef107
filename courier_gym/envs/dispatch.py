"""`CourierDispatch-v0`: which of a few candidates takes one order, or whether it waits a minute."""

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.envs.choices import (
    CITY_COUNT,
    CITY_FEATURES,
    FLAG,
    RESTART,
    ChoiceCore,
    ChoiceEnv,
    ChoiceVectorEnv,
    FirstRow,
    Outputs,
    clear,
    first_row,
    put,
    put_city,
    report,
    squash,
)
from courier_gym.jit import fixed_kernel, subkernel
from courier_gym.scenarios.distances import trip_metres
from courier_gym.sim.candidates import candidate_offer, find_candidates
from courier_gym.sim.futures import Tables, check_extra
from courier_gym.sim.minute import assign, is_over, tick
from courier_gym.sim.routes import CHEAPEST, request_of, spot
from courier_gym.sim.snapshots import Snapshot
from courier_gym.sim.state import IDLE, NONE, WAITING, Indexes, Known, World, world_at

ORDER_FEATURES = {
    "age": 20.0,
    "ready_in": 15.0,
    "trip_minutes": 15.0,
    "promise_slack": 15.0,
    "weight": 1.0,
    "door_to_hub_km": 1.0,
    "door_forecast_per_courier": 0.5,
}
SHARED = CITY_FEATURES | ORDER_FEATURES
PER_ACTION = {
    "valid": FLAG,
    "passes": FLAG,
    "idle": FLAG,
    "joins": FLAG,
    "delay": 15.0,
    "km": 2.0,
    "free_in": 15.0,
    "work_minutes": 30.0,
    "shift_left": 30.0,
    "zone_forecast_per_courier": 0.5,
}
_FIRST_ROW = len(SHARED)


class DispatchCore(ChoiceCore):
    shared, per_action = SHARED, PER_ACTION

    def advance(self, actions: Array, chosen: Array) -> FirstRow:
        return _step(self.simulation.handle, actions, chosen, self.out_handle)

    def snapshot(self, index: int) -> Snapshot:
        return super().snapshot(index) | {"asked_order": np.array([self.out.turns["subject"][index]], float)}

    def check_snapshot(self, snapshot: Snapshot, tables: Tables) -> None:
        check_extra(snapshot, "asked_order", 1)

    def set_turn(self, index: int, snapshot: Snapshot) -> None:
        if "asked_order" in snapshot:
            own = self.simulation.world(index).indexes
            self.out.turns["cursor"][index] = (
                own.waiting[: own.header["listed"]] < snapshot["asked_order"]
            ).sum()


class DispatchEnv(ChoiceEnv):
    """One step offers one waiting order to one of its candidates, or lets it wait a minute.

    Args:
        render_mode: "rgb_array" or "ansi".
        **kwargs: `scenario`, `split`, `candidates`, and any parameter of the city.
    """

    core_type = DispatchCore


class DispatchVectorEnv(ChoiceVectorEnv):
    """Many days of `CourierDispatch-v0`, stepped in one compiled call.

    Args:
        num_envs: The number of days that are played side by side.
        max_episode_steps: A limit after which a day is truncated.
        autoreset_mode: When a sub-env whose day has ended starts the next.
        render_mode: "rgb_array" or "ansi".
        disable_env_checker: Taken as `gym.make` takes it. No checker runs either way.
        **kwargs: As for the single env. `scenario` may be a list, which the sub-envs go through in turn.
    """

    core_type = DispatchCore


@fixed_kernel
def _step(worlds: World, actions: Array, chosen: Array, out: Outputs) -> FirstRow:
    for day in range(len(chosen)):
        if chosen[day]:
            world, action, choices, turn = (
                world_at(worlds, day),
                actions[day],
                out.choices[day],
                out.turns[day],
            )
            known, began = world.known, world.known.clock.minute
            if action > 0 and choices[action] != NONE:
                # The cursor stays, so an order that is declined is asked about again.
                assign(world, choices[action], turn.subject, (CHEAPEST, CHEAPEST))
            elif action != RESTART:
                known.clock.invalid += action > 0
                turn.cursor += 1
            _next_order(world, turn, choices[1:])
            _observe(known, world.indexes, turn.subject, choices, out.observations[day], out.masks[day])
            squash(out.observations[day], out.scales)
            report(known, out, day, action, began)
    return first_row(out)


@subkernel
def _next_order(world: World, turn: Record, candidates: Array) -> None:
    """Run on to the next waiting order that some courier can take."""
    known, index = world.known, world.indexes
    while True:
        while known.clock.waiting and turn.cursor < index.header.listed:
            order = turn.subject = index.waiting[turn.cursor]
            if known.orders[order].status == WAITING and find_candidates(known, index, order, candidates):
                return
            turn.cursor += 1
        if is_over(known.clock):
            break
        tick(world)
        turn.cursor = 0
    turn.subject = NONE
    for place in range(len(candidates)):
        candidates[place] = NONE


@subkernel
def _observe(known: Known, index: Indexes, order: int, choices: Array, obs: Array, mask: Array) -> None:
    clear(obs, mask, choices, _FIRST_ROW)
    put_city(obs, known.clock)
    if order == NONE:
        return
    _put_order(obs, known, order)
    now, request = known.clock.minute, request_of(known, order)
    for action in range(1, len(choices)):
        if choices[action] == NONE:
            break
        courier = known.couriers[choices[action]]
        offer = candidate_offer(known, index, request, choices[1:], action - 1)
        free_at, zone = max(courier.free_at, now), known.zones[courier.free_zone]
        values = (
            1.0,
            0.0,
            1.0 * (courier.stage == IDLE),
            1.0 * (offer.pickup_after < courier.stop_count),
            float(offer.delay),
            offer.metres * 0.001,
            float(free_at - now),
            float(offer.finish - free_at),
            float(courier.off - offer.finish),
            zone.forecast / zone.couriers,
        )
        put(obs, _FIRST_ROW + action * len(values), values)


@subkernel
def _put_order(obs: Array, known: Known, number: int) -> None:
    order, door, now = known.orders[number], known.stops[2 * number + 1], known.clock.minute
    zone = known.zones[door.zone]
    values = (
        float(now - order.placed),
        float(order.earliest - now),
        float(order.trip),
        order.placed + order.promise - max(order.earliest, now) - order.trip,
        order.weight,
        trip_metres(known.distances, 0, spot(door), spot(zone)) * 0.001,
        zone.forecast / (zone.couriers + 1),
    )
    put(obs, CITY_COUNT, values)
