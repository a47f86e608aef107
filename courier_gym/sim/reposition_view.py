"""Idle couriers choose among the nearest hubs, one at a time or all at once. Orders go by earliest pickup."""

from courier_gym.arrays import Array
from courier_gym.jit import fixed_kernel, inlined, kernel
from courier_gym.sim.decisions import assign_earliest_pickup, move, move_minutes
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
from courier_gym.sim.ranking import UNRANKED, least_rows, rank_key
from courier_gym.sim.state import IDLE, NONE, Record, World, world_at
from courier_gym.sim.travel import metres_between

COURIER_FEATURES = {"shift_left": 60.0, "idle_minutes": 15.0, "km_to_hub": 1.0}
SHARED = CITY_FEATURES | COURIER_FEATURES
PER_ACTION = {
    "valid": FLAG,
    "passes": FLAG,
    "drive_minutes": 8.0,
    "orders": 3.0,
    "forecast": 2.0,
    "spare_couriers": 2.0,
    "couriers": 5.0,
    "weight": 1.0,
}
_FIRST_ROW = len(SHARED)


@fixed_kernel
def step_reposition(worlds: World, actions: Array, chosen: Array, out: Outputs, stay_minutes: int) -> None:
    for index in range(len(chosen)):
        if chosen[index]:
            world, action, choices = world_at(worlds, index), actions[index], out.choices[index]
            clock, began = world.clock, world.clock.minute
            if action != RESTART:
                _act(world, clock.subject, choices, action)
                if clock.subject != NONE:
                    world.couriers[clock.subject].ask_at = began + stay_minutes
            _next_courier(world, choices[1:])
            _observe(world, clock.subject, choices, out.observations[index], out.masks[index])
            squash(out.observations[index], out.scales)
            report(clock, world.rules, out, index, action, began)


@kernel
def step_couriers(worlds: World, actions: Array, restart: bool, out: Outputs) -> None:
    """One day, with a row for each courier. Row 0 takes the minutes, the day's reward and its end."""
    world = world_at(worlds, 0)
    clock, began = world.clock, world.clock.minute
    for index in range(0 if restart else len(actions)):
        _act(world, index, out.choices[index], actions[index])
    clock.subject = NONE
    while clock.subject == NONE and not is_over(clock):
        tick(world)
        assign_earliest_pickup(world, out.choices[0][1:])
        for index in world.on_duty[: clock.duty_count]:
            if clock.subject == NONE and _find_hubs(world, world.couriers[index], out.choices[0][1:]):
                clock.subject = index
    for index in range(len(actions)):
        choices = out.choices[index]
        asked = index < clock.started and _find_hubs(world, world.couriers[index], choices[1:]) > 0
        _observe(world, index if asked else NONE, choices, out.observations[index], out.masks[index])
        squash(out.observations[index], out.scales)
    report(clock, world.rules, out, 0, RESTART if restart else 0, began)


@inlined
def _act(world: World, index: int, choices: Array, action: int) -> None:
    if action > 0:
        move(world, index, choices[action])


@inlined
def _next_courier(world: World, hubs: Array) -> None:
    """Run on to the next idle courier that is due to be asked and has somewhere to go."""
    clock = world.clock
    while True:
        while clock.cursor < clock.duty_count:
            clock.subject = world.on_duty[clock.cursor]
            clock.cursor += 1
            courier = world.couriers[clock.subject]
            if courier.ask_at <= clock.minute and _find_hubs(world, courier, hubs):
                return
        if is_over(clock):
            clock.subject = NONE
            return
        tick(world)
        assign_earliest_pickup(world, hubs)
        clock.cursor = 0


@inlined
def _find_hubs(world: World, courier: Record, hubs: Array) -> int:
    """Fill `hubs` with the nearest zones to which the courier may move, and return how many there are."""
    if courier.stage != IDLE:
        return 0
    for index in range(len(world.zones)):
        zone = world.zones[index]
        key = rank_key(0, metres_between(courier.x, courier.y, zone.x, zone.y), index)
        world.keys[index] = key if move_minutes(world.clock, courier, zone) else UNRANKED
    return least_rows(world.keys, len(world.zones), hubs)


@inlined
def _observe(world: World, index: int, choices: Array, obs: Array, mask: Array) -> None:
    clock = world.clock
    for action in range(len(choices) if index == NONE else 0):
        choices[action] = NONE
    clear(obs, mask, choices, _FIRST_ROW)
    put_city(obs, clock)
    if index == NONE:
        return
    courier = world.couriers[index]
    home = world.zones[courier.zone]
    to_hub = metres_between(courier.x, courier.y, home.x, home.y) * 0.001
    own = (float(courier.off - clock.minute), float(clock.minute - courier.since), to_hub)
    put(obs, CITY_COUNT, own)
    for action in range(len(choices)):
        if mask[action]:
            zone_index = choices[action] if action else courier.zone
            zone, itself = world.zones[zone_index], zone_index == courier.zone
            values = (
                1.0,
                1.0 * (action == 0),
                float(move_minutes(clock, courier, zone) if action else 0),
                float(zone.orders),
                zone.forecast,
                float(zone.spare - itself),
                float(zone.couriers - itself),
                zone.weight,
            )
            put(obs, _FIRST_ROW + action * len(values), values)
