"""The arrays of one or more days in play, and the start of a day."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.draws import factor, uniform
from courier_gym.errors import CourierGymError
from courier_gym.jit import fixed_kernel, handle, inlined
from courier_gym.parameters import parameters_of
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import CLOSING, ORDER, QUARTERS, SHIFT, Day, by_start_of_shift
from courier_gym.scenarios.distances import Distances
from courier_gym.sim import state
from courier_gym.sim.candidates import BLOCK, BLOCK_LINES, BOARD_LINES, LANES, SCRATCH_LINES
from courier_gym.sim.minute import assign_earliest_pickup, is_over, tick
from courier_gym.sim.state import NEVER, NONE, Hidden, Indexes, Known, World, world_at

MOST_CANDIDATES = 256
MOST_ORDERS_IN_PLAY = 20_000_000  # over all sub-envs: about 7 GB
MOST_TRIPS_IN_PLAY = 1_000_000_000  # entries of travel tables, over all cities: 4 GB
_ROOM_TO_GROW = 1.25


class Simulation:
    """`count` days side by side, each in any of `cities`. Trips are recorded only where there is one day."""

    def __init__(self, cities: Sequence[City], count: int = 1) -> None:
        self.cities = cities
        self.days: dict[int, Day] = {}
        self._zones = [_empty_zones(city) for city in cities]
        self._segments = [_segment_table(city) for city in cities]
        self._room = -1, -1, -1  # orders, shifts and trips
        zones = max(map(len, self._zones))

        def rows(dtype: Any, *shape: int) -> Array:
            return np.zeros((count, *shape), dtype)

        self.worlds = World(
            Known(
                clock=rows(state.CLOCK),
                rules=_packed_rules(cities),
                distances=_joined_distances(cities),
                restaurants=np.concatenate([_restaurant_table(city) for city in cities]),
                orders=rows(state.ORDER_STATE, 0),
                stops=rows(state.STOP, 0),
                couriers=rows(state.COURIER_STATE, 0),
                zones=rows(state.ZONE_STATE, zones),
                counts=rows(np.int32, QUARTERS, zones),
                legs=rows(state.LEG, 0),
            ),
            Hidden(
                day=rows(state.HIDDEN_DAY),
                orders=rows(state.HIDDEN_ORDER, 0),
                couriers=rows(state.HIDDEN_COURIER, 0),
                forecasts=rows(float, QUARTERS, zones),
            ),
            Indexes(
                header=rows(state.INDEX_HEADER),
                waiting=rows(np.int64, 0),
                on_duty=rows(np.int64, 0),
                board=rows(float, BOARD_LINES, 0),
                blocks=rows(float, BLOCK_LINES, 0),
                trips=np.zeros((2, 0)),
                scratch=np.zeros((SCRATCH_LINES, zones + MOST_CANDIDATES + LANES), np.int64),
            ),
        )
        self.handle = self.worlds  # for kernels; made when there first is a day

    def start(self, index: int, day: Day, key: int, city: int = 0) -> None:
        """Set day `index` to just before its first minute. The day's shifts are sorted by their start."""
        self._make_room(day)
        self.days[index] = day
        (known, hidden, indexes), zones = self.worlds, self._zones[city]
        # As bytes, records are written many times faster.
        for records in (known.clock, known.couriers, known.counts, hidden.couriers, indexes.header):
            records[index : index + 1].view(np.uint8).fill(0)
        known.zones[index, : len(zones)].view(np.uint8)[:] = zones.view(np.uint8)
        hidden.day["rain"][index] = day.rain
        hidden.forecasts[index, :, : len(zones)] = day.forecast
        orders, shifts = np.ascontiguousarray(day.orders, ORDER), np.ascontiguousarray(day.shifts, SHIFT)
        _start(self.handle, (index, city, key, int(day.weekday)), orders, shifts, self._segments[city])

    def world(self, index: int = 0) -> World:
        return world_at(self.worlds, index)

    def minute(self, index: int = 0) -> int:
        return int(self.worlds.known.clock["minute"][index])

    def city(self, index: int = 0) -> City:
        return self.cities[int(self.worlds.known.clock["city"][index])]

    def segments(self, city: int) -> Array:
        """(segments, 2) each one's weight and patience."""
        return self._segments[city]

    def _make_room(self, day: Day) -> None:
        count, orders, shifts, legs = len(self.worlds.known.clock), len(day.orders), len(day.shifts), 0
        if (in_play := count * max(orders, shifts)) > MOST_ORDERS_IN_PLAY:
            raise CourierGymError(
                f"{in_play:,} orders at once pass the limit of {MOST_ORDERS_IN_PLAY:,}: use fewer envs."
            )
        if count == 1:  # two trips for each order, and at most one move for each minute of a shift
            on, off = day.shifts["on"], np.minimum(day.shifts["off"], CLOSING)
            legs = 2 * orders + shifts + int(np.maximum(off - np.maximum(on, 0), 0).sum())
        needs = list(zip((orders, shifts, legs), self._room, strict=True))
        if all(need <= room for need, room in needs):
            return
        orders, shifts, legs = (room if need <= room else int(need * _ROOM_TO_GROW) for need, room in needs)
        self._room = orders, shifts, legs
        known, hidden, index = self.worlds
        by_courier = dict.fromkeys(("on_duty", "board", "trips"), shifts)
        scratch = shifts + MOST_CANDIDATES + LANES
        self.worlds = World(
            _grown(known, orders=orders, stops=2 * orders, couriers=shifts, legs=legs),
            _grown(hidden, orders=orders, couriers=shifts),
            _grown(index, waiting=orders, blocks=shifts // BLOCK + 1, scratch=scratch, **by_courier),
        )
        self.handle = handle(self.worlds)


def play_day(city: City, day: Day, key: int) -> Simulation:
    """A whole day under the earliest-pickup rule, with no moves."""
    simulation = Simulation([city])
    simulation.start(0, by_start_of_shift(day), key)
    _play_to_the_end(simulation.handle, np.zeros(1, np.int64))
    return simulation


@fixed_kernel
def _play_to_the_end(worlds: World, scratch: Array) -> None:
    world = world_at(worlds, 0)
    while not is_over(world.known.clock):
        tick(world)
        assign_earliest_pickup(world, scratch)


@fixed_kernel
def _start(
    worlds: World, which: tuple[int, int, int, int], orders: Array, shifts: Array, segments: Array
) -> None:
    """The clock and the couriers come as zeros."""
    index, city, key, weekday = which
    clock, rules, day = worlds.known.clock[index], worlds.known.rules[city], worlds.hidden.day[index]
    clock.minute, clock.city, clock.weekday, clock.shifts = -1, city, weekday, len(shifts)
    day.key, day.orders = key, len(orders)
    for row in range(len(shifts)):
        shift, courier = shifts[row], worlds.known.couriers[index, row]
        courier.on, courier.off, courier.x, courier.y = shift.on, min(shift.off, NEVER), shift.x, shift.y
        courier.speed, courier.capacity, courier.vehicle = shift.speed, shift.capacity, shift.vehicle
        courier.break_due = shift.on + rules.break_after
        courier.route = courier.open_stop = courier.declined = NONE
        clock.top_speeds[shift.vehicle] = max(clock.top_speeds[shift.vehicle], shift.speed)
    for row in range(len(orders)):
        given, order = orders[row], worlds.hidden.orders[index, row]
        order.placed, order.quoted, order.promise = given.placed, given.ready, given.promise
        order.restaurant, order.x, order.y = given.restaurant, given.x, given.y
        order.segment, order.weight = given.segment, segments[given.segment, 0]
        order.noise = factor(key, state.LOADED_NOISE, row, rules.travel_noise)
        order.ready = draw_ready(rules, order, key, row, given.lateness)
        draw_limit(rules, order, key, row, segments[given.segment, 1], 0)


@inlined
def draw_ready(rules: Record, order: Record, key: int, subject: int, lateness: int) -> int:
    """When an order is really ready: `lateness` after its quote and, with `late_kitchens`, at times later."""
    ready: int = max(order.quoted + lateness, order.placed)
    if uniform(key, state.LATENESS, subject) < rules.late_share:
        ready += round(-rules.late_minutes * math.log(uniform(key, state.DELAY, subject)))
    return ready


@inlined
def draw_limit(rules: Record, order: Record, key: int, row: int, patience: float, waited_until: int) -> None:
    """How long an order can be collected. Patience is exponential, so a wait so far uses up none of it."""
    limit, start = (
        min(order.ready + state.SHELF_MINUTES, CLOSING),
        max(order.placed + order.promise, waited_until),
    )
    gives_up = start - rules.patience_minutes * patience * math.log(uniform(key, state.PATIENCE, row))
    order.cancels = gives_up < limit
    order.limit = max(int(gives_up), order.placed) if order.cancels else limit


def _grown(part: Any, **lengths: int) -> Any:
    """A part of the state, with the last axis of these arrays lengthened where it is too short."""
    for name, length in lengths.items():
        old = getattr(part, name)
        if length > old.shape[-1]:
            new = np.zeros((*old.shape[:-1], length), old.dtype)
            new[..., : old.shape[-1]].view(np.uint8)[:] = old.view(np.uint8)
            part = part._replace(**{name: new})
    return part


def _packed_rules(cities: Sequence[City]) -> Array:
    packed, restaurants, trips, places = np.zeros(len(cities), state.RULES), 0, 0, 0
    for row, city in zip(packed, cities, strict=True):
        rules, costs, distances = city.rules, city.costs, city.map.travel.distances
        values = {
            "before_pickup": rules.before_pickup,
            "after_pickup": rules.pickup_minutes // 2,
            "before_dropoff": (rules.dropoff_minutes + 1) // 2,
            "after_dropoff": rules.dropoff_minutes // 2,
            "stacking": rules.stacking,
            "travel_noise": rules.noise_in_force,
            "rain_slowdown": rules.rain_slowdown * rules.traffic,
            "late_share": rules.late_share * rules.late_kitchens,
            "late_minutes": rules.late_minutes,
            "patience_minutes": rules.patience_minutes if rules.cancellations else np.inf,
            "decline_share": rules.decline_share * rules.declines,
            "decline_per_metre": rules.decline_per_km / 1000 * rules.declines,
            "break_after": rules.break_after_minutes if rules.breaks else NEVER,
            "break_minutes": rules.break_minutes,
            "max_pickup_metres": rules.max_pickup_metres,
            "broken_promise_cost": costs.broken_promise_cost,
            "lost_order_cost": costs.lost_order_cost,
            "empty_metre_cost": costs.empty_km_cost / 1000,
            "checksum": zlib.crc32(repr((city.name, parameters_of(city))).encode()) % NEVER,
            "zone_count": city.map.zone_count,
            "first_restaurant": restaurants,
            "first_trip": trips,
            "first_place": places,
            "place_count": len(distances.by_east),
            "vehicle_count": len(city.map.travel.vehicles),
            "reach": distances.reach,
            "detour": distances.detour,
            "least_detour": distances.least_detour,
            "slowdown": city.map.slowdown_by_hour if rules.traffic else 1.0,
            "trend": _trend(city.demand_model.profile),
        }
        for name, value in values.items():
            row[name] = value
        restaurants += len(city.map.restaurants)
        trips, places = trips + len(distances.table), places + len(distances.by_east)
    return packed


def _trend(profile: Array) -> Array:
    """The next hour's mean demand over each quarter-hour's. Both gain an order, so no history gives 1."""
    usual = np.pad(profile.mean(axis=0).sum(axis=1), (0, 4)) + 1.0
    ahead: Array = np.convolve(usual[1:], np.full(4, 0.25), "valid")
    return np.asarray(ahead / usual[:QUARTERS])


def _joined_distances(cities: Sequence[City]) -> Distances:
    """The cities' tables, end to end. The rules say where each begins."""
    if (trips := sum(city.map.travel.table.size for city in cities)) > MOST_TRIPS_IN_PLAY:
        raise CourierGymError(
            f"{trips:,} entries of travel tables pass the limit of {MOST_TRIPS_IN_PLAY:,}: use fewer cities."
        )
    each = [city.map.travel.distances for city in cities]
    if len(each) == 1:
        return each[0]
    table, by_east = (np.concatenate(arrays) for arrays in zip(*(one[:2] for one in each), strict=True))
    return each[0]._replace(table=table, by_east=by_east)


def _restaurant_table(city: City) -> Array:
    table = np.zeros(len(city.map.restaurants), state.RESTAURANT)
    table["x"], table["y"] = city.map.restaurants.T
    table["place"], table["zone"] = city.map.travel.locate(city.map.restaurants), city.map.restaurant_zones
    return table


def _segment_table(city: City) -> Array:
    table = np.ones((len(city.segments.weights), 2))
    table[:, 0] = city.segments.weights
    if city.segments.patience is not None:
        table[:, 1] = city.segments.patience
    return table


def _empty_zones(city: City) -> Array:
    zones, hubs = np.zeros(city.map.zone_count, state.ZONE_STATE), city.map.restaurants[city.map.hubs]
    zones["hub"], zones["place"] = city.map.hubs, city.map.travel.locate(hubs)
    zones["x"], zones["y"] = hubs.T
    zones["restaurants"] = np.bincount(city.map.restaurant_zones, minlength=len(zones))
    of_zones = city.segments.of_zones
    zones["segment"] = NONE if of_zones is None else of_zones
    zones["weight"] = 1.0 if of_zones is None else city.segments.weights[of_zones]
    return zones
