"""One step offers one waiting order to one of its candidates."""

from courier_gym.arrays import Array
from courier_gym.jit import fixed_kernel, inlined
from courier_gym.sim.decisions import assign
from courier_gym.sim.features import (
    CITY_COUNT,
    CITY_FEATURES,
    FLAG,
    RESTART,
    Outputs,
    clear,
    put,
    put_city,
    report,
    squash,
)
from courier_gym.sim.minute import is_over, tick
from courier_gym.sim.offers import find_candidates, make_offer
from courier_gym.sim.state import IDLE, NONE, WAITING, Record, World, world_at
from courier_gym.sim.travel import metres_between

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


@fixed_kernel
def step_dispatch(worlds: World, actions: Array, chosen: Array, out: Outputs) -> None:
    for index in range(len(chosen)):
        if chosen[index]:
            world, action, choices = world_at(worlds, index), actions[index], out.choices[index]
            began = world.clock.minute
            if action > 0 and choices[action] != NONE:
                # The cursor stays, so an order that is declined is asked about again.
                assign(world, choices[action], world.clock.subject)
            elif action != RESTART:
                world.clock.invalid += action > 0
                world.clock.cursor += 1
            _next_order(world, choices[1:])
            _observe(world, choices, out.observations[index], out.masks[index])
            squash(out.observations[index], out.scales)
            report(world.clock, world.rules, out, index, action, began)


@inlined
def _next_order(world: World, candidates: Array) -> None:
    """Run on to the next waiting order that some courier can take."""
    clock = world.clock
    while True:
        while clock.waiting and clock.cursor < clock.open_count:
            clock.subject = world.open_orders[clock.cursor]
            if world.orders[clock.subject].status == WAITING and find_candidates(
                world, clock.subject, candidates
            ):
                return
            clock.cursor += 1
        if is_over(clock):
            break
        tick(world)
        clock.cursor = 0
    clock.subject = NONE
    for place in range(len(candidates)):
        candidates[place] = NONE


@inlined
def _observe(world: World, choices: Array, obs: Array, mask: Array) -> None:
    clock, now = world.clock, world.clock.minute
    clear(obs, mask, choices, _FIRST_ROW)
    put_city(obs, clock)
    if clock.subject == NONE:
        return
    _put_order(obs, now, world.orders[clock.subject], world.zones)
    for action in range(1, len(choices)):
        if choices[action] == NONE:
            break
        courier = world.couriers[choices[action]]
        offer = make_offer(world, clock.subject, courier)
        free_at, zone = max(courier.free_at, now), world.zones[courier.free_zone]
        values = (
            1.0,
            0.0,
            1.0 * (courier.stage == IDLE),
            1.0 * offer.joins,
            float(offer.delay),
            offer.metres * 0.001,
            float(free_at - now),
            float(offer.finish - free_at),
            float(courier.off - offer.finish),
            zone.forecast / zone.couriers,
        )
        put(obs, _FIRST_ROW + action * len(values), values)


@inlined
def _put_order(obs: Array, now: int, order: Record, zones: Array) -> None:
    door = zones[order.zone]
    values = (
        float(now - order.placed),
        float(order.earliest - now),
        float(order.tail),
        order.promised - max(order.earliest, now) - order.tail,
        order.weight,
        metres_between(order.x, order.y, door.x, door.y) * 0.001,
        door.forecast / (door.couriers + 1),
    )
    put(obs, CITY_COUNT, values)
