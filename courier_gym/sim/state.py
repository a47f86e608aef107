"""The state of a day in three parts: what a dispatcher knows, what is still hidden, and indexes.

Times are minutes of the day, and positions metres. A function that is given only `Known` and `Indexes` cannot
see the future. Plans, offers and observations take those two, and only `minute` takes the whole `World`.
"""

from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.jit import by_reference, pasted
from courier_gym.scenarios.day import HOURS, QUARTERS
from courier_gym.scenarios.distances import Distances
from courier_gym.scenarios.travel import MOST_VEHICLES

NONE = -1
NEVER = 1 << 30
WORST_MINUTES = 120  # the most avoidable minutes that an order counts, and what a lost order counts
SHELF_MINUTES = 90  # an order that is uncollected this long after it was ready is lost

OUTCOMES = ("waiting", "assigned", "collected", "delivered", "cancelled", "lost")
WAITING, ASSIGNED, COLLECTED, DELIVERED, CANCELLED, LOST = range(len(OUTCOMES))
STAGES = ("idle", "moving", "fetching", "collecting", "delivering", "resting", "off")
IDLE, MOVING, FETCHING, COLLECTING, DELIVERING, RESTING, OFF = range(len(STAGES))

# What a keyed draw is for. Those that sample a day are above 10.
LATENESS, DELAY, PATIENCE, LOADED_NOISE, FETCH_NOISE, MOVE_NOISE, DECLINE, KITCHEN = range(8)
ROW_BITS = 20  # of an order's or a courier's id, where a draw or a rank needs two numbers in one

i8, f8 = np.int64, np.float64
i4 = np.int32  # in the records of which a day has many: a vector env spends most of its time on memory

# A city's parameters as kernels read them: a switch that is off leaves a number with no effect.
RULES = np.dtype(
    [
        ("before_pickup", i8),  # the halves of the service times; an odd one has its longer half first
        ("after_pickup", i8),
        ("before_dropoff", i8),
        ("after_dropoff", i8),
        ("stacking", i8),
        ("travel_noise", f8),
        ("rain_slowdown", f8),
        ("late_share", f8),
        ("late_minutes", f8),
        ("patience_minutes", f8),
        ("decline_share", f8),
        ("decline_per_metre", f8),
        ("break_after", i8),
        ("break_minutes", i8),
        ("max_pickup_metres", f8),
        ("broken_promise_cost", f8),
        ("lost_order_cost", f8),
        ("empty_metre_cost", f8),
        ("checksum", i8),
        ("zone_count", i8),
        ("first_restaurant", i8),  # where the city's rows begin, in arrays that hold several cities
        ("first_trip", i8),
        ("first_place", i8),
        ("place_count", i8),
        ("vehicle_count", i8),
        ("reach", f8),  # as in Distances
        ("detour", f8),
        ("least_detour", f8),
        ("slowdown", f8, HOURS),
        ("trend", f8, QUARTERS),
    ]
)

RESTAURANT = np.dtype([("x", f8), ("y", f8), ("place", i8), ("zone", i8)])

CLOCK = np.dtype(
    [
        ("minute", i8),
        ("city", i8),  # row of the rules
        ("pace", f8),  # multiplies travel times now
        ("rain", f8),
        ("forecast", f8),  # the city's orders in this quarter-hour
        ("trend", f8),  # the next hour's usual demand over this quarter-hour's
        ("placed", i8),  # orders so far
        ("waiting", i8),  # orders without a courier
        ("shifts", i8),  # in the day's roster
        ("started", i8),  # of those
        ("on_duty", i8),  # couriers
        ("spare", i8),  # of those, the ones that are idle or moving
        ("legs", i8),  # finished trips
        ("weighted_minutes", f8),  # the running estimates of the cost's parts
        ("broken", i8),
        ("lost", i8),
        ("empty_metres", f8),
        ("declines", i8),
        ("invalid", i8),
        ("weekday", i8),
        ("began", i8),  # the minute of the snapshot from which the day was resumed, or 0
        ("top_speeds", f8, MOST_VEHICLES),  # in the roster; 0 for a vehicle that nobody has
        ("rain_so_far", f8, HOURS),
    ]
)

ORDER_STATE = np.dtype(
    [
        ("status", i4),
        ("placed", i4),
        ("quoted", i4),  # the ready time that the kitchen gave
        ("ready", i4),  # as far as is known: it rises a minute at a time while a kitchen is late
        ("earliest", i4),  # the first minute for a pickup: ready, and half a service after placement
        ("trip", i4),  # minutes from pickup to drop-off, on a direct trip by the fastest courier
        ("metres", f8),  # of that trip
        ("speed", f8),  # of that courier
        ("promise", f8),  # minutes from placement
        ("segment", i4),
        ("weight", f8),  # its segment's
        ("minutes", i4),  # avoidable minutes: an estimate until it ends
        ("broken", i4),  # whether the promise is, likewise
        ("courier", i4),
        ("bundle", i4),  # one of the orders collected with it; without stacking, the first delivered
        ("assigned", i4),
        ("pickup", i4),
        ("dropoff", i4),
        ("earlier", i4),  # whether it ended before the snapshot from which the day was resumed
    ],
    align=True,
)

# Order n has two stops: its pickup 2n, and its drop-off 2n + 1. A route is a list of stops, linked by `next`.
STOP = np.dtype(
    [
        ("x", f8),
        ("y", f8),
        ("place", i4),
        ("zone", i4),
        ("restaurant", i4),  # NONE at a door
        ("pace", f8),  # of the leg to a door; fixed at placement, so that the order has one floor
        ("next", i4),
        ("drive", i4),  # the plan: minutes from the stop before, and then the fields of a routes.Progress
        ("time", i4),
        ("leave", i4),
        ("load", i4),
        ("break_due", i4),
    ],
    align=True,
)

COURIER_STATE = np.dtype(
    [
        # Its plan, which `routes.plan` works out from the rest, and its shift. Offers read these.
        ("free_x", f8),  # where and when the route is expected to end
        ("free_y", f8),
        ("speed", f8),
        ("free_at", i4),
        ("free_place", i4),
        ("free_zone", i4),
        ("stop_count", i4),
        ("has_room", i4),  # whether an order may be added at the end of the route
        ("open_stop", i4),  # without stacking: the last pickup of the bundle that an order may join, or NONE
        ("off", i4),
        ("vehicle", i4),
        ("declined", i4),  # the last order that it declined
        ("stage", i4),
        ("on", i4),
        ("capacity", i4),
        ("last_dropoff", i4),  # minute
        ("spare", i4),  # whether it is counted as idle or moving
        ("planned_metres", f8),  # to be driven empty, after the leg under way
        ("plan_pace", f8),
        # What it is doing.
        ("x", f8),  # where it is, or is heading
        ("y", f8),
        ("from_x", f8),
        ("from_y", f8),
        ("leg_metres", f8),
        ("leg_pace", f8),
        ("place", i4),
        ("zone", i4),
        ("destination", i4),  # a restaurant or, when delivering, an order
        ("since", i4),  # when the stage began
        ("due", i4),  # when it is expected to end
        ("route", i4),  # its first stop
        ("committed", i4),  # whether it is at that stop, or on its way there
        ("load", i4),  # orders on board
        ("break_due", i4),
        ("row", i4),  # its place among those on duty
        ("column", i4),  # and on the board
        # Its day so far.
        ("deliveries", i4),
        ("busy_minutes", i4),
        ("empty_metres", f8),
    ],
    align=True,
)

ZONE_STATE = np.dtype(
    [
        ("x", f8),  # of the hub
        ("y", f8),
        ("place", i4),
        ("hub", i4),
        ("restaurants", i4),
        ("segment", i4),  # NONE where zones have no segments
        ("weight", f8),  # its segment's
        ("forecast", f8),  # orders in this quarter-hour
        ("orders", i4),  # uncollected
        ("orders_today", i4),
        ("couriers", i4),  # on duty, whose plans end here
        ("spare", i4),  # of those, the ones that are idle or moving
    ],
    align=True,
)

LEG = np.dtype([(name, np.int32) for name in ("courier", "departed", "arrived", "stage", "destination")])


class Known(NamedTuple):
    """What a dispatcher knows. Rows past the clock's counts are unused."""

    clock: Record  # of CLOCK
    rules: Record  # of RULES
    distances: Distances
    restaurants: Array  # of RESTAURANT
    orders: Array  # of ORDER_STATE, by placement
    stops: Array  # of STOP
    couriers: Array  # of COURIER_STATE: the whole roster, by start of shift
    zones: Array  # of ZONE_STATE
    counts: Array  # (QUARTERS, zones) the orders placed so far
    legs: Array  # of LEG: the finished trips


HIDDEN_DAY = np.dtype([("key", i8), ("orders", i8), ("rain", f8, HOURS)])

HIDDEN_ORDER = np.dtype(
    [
        ("placed", i4),  # these are known once it is placed
        ("quoted", i4),
        ("restaurant", i4),
        ("x", f8),
        ("y", f8),
        ("segment", i4),
        ("weight", f8),
        ("promise", f8),
        ("ready", i4),  # and these only as they come to pass
        ("limit", i4),  # the last minute at which it can be collected
        ("cancels", i4),  # whether that limit is the customer's
        ("noise", f8),  # multiplies the leg to its door
    ],
    align=True,
)

HIDDEN_COURIER = np.dtype(
    [
        ("end", i4),  # of its stage
        ("change", i4),  # when one of its uncollected orders is next ready early, late or lost
        ("wake", i4),  # the next minute in which anything happens to it
    ],
    align=True,
)


class Hidden(NamedTuple):
    """What is yet to come, or to come to light."""

    day: Record  # of HIDDEN_DAY
    orders: Array  # of HIDDEN_ORDER: the whole day's
    couriers: Array  # of HIDDEN_COURIER
    forecasts: Array  # (QUARTERS, zones): a later one has seen later orders


INDEX_HEADER = np.dtype(
    [
        ("listed", i8),  # the used part of `waiting`
        ("oldest_open", i8),  # every order before this one has ended
        ("columns", i8),  # the used part of the board
        ("blanks", i8),  # of those, the ones whose couriers have left
        ("changes", i8),  # to the board, since it was built
        ("has_blocks", i8),
    ]
)


class Indexes(NamedTuple):
    """What makes searches quick. All of it follows from `Known`, as resuming from a snapshot shows."""

    header: Record  # of INDEX_HEADER
    waiting: Array  # the orders that had no courier when this minute began, oldest first
    on_duty: Array  # the couriers on duty, by row
    board: Array  # (lines, columns) and
    blocks: Array  # (lines, blocks): see `candidates`
    trips: Array  # (2, columns) metres, and
    scratch: Array  # (SCRATCH_LINES, any) whole numbers, which hold nothing from one call to the next


class World(NamedTuple):
    """Days in play. Each array has a leading axis for them, but those of their cities, and the scratch."""

    known: Known
    hidden: Hidden
    indexes: Indexes


@pasted
def world_at(worlds: World, day: int) -> World:
    """One of the days. Write to its arrays in a subkernel: where it is pasted, Numba drops such writes."""
    known, hidden, index = worlds.known, worlds.hidden, worlds.indexes
    rules = known.rules[known.clock[day]["city"]]
    places = known.distances.by_east[rules["first_place"] : rules["first_place"] + rules["place_count"]]
    table = known.distances.table[rules["first_trip"] :]
    world = World(
        Known(
            known.clock[day],
            rules,
            Distances(table, places, rules["reach"], rules["detour"], rules["least_detour"]),
            known.restaurants[rules["first_restaurant"] :],
            known.orders[day],
            known.stops[day],
            known.couriers[day],
            known.zones[day][: rules["zone_count"]],
            known.counts[day],
            known.legs[day],
        ),
        Hidden(hidden.day[day], hidden.orders[day], hidden.couriers[day], hidden.forecasts[day]),
        Indexes(
            index.header[day],
            index.waiting[day],
            index.on_duty[day],
            index.board[day],
            index.blocks[day],
            index.trips,
            index.scratch,
        ),
    )
    return by_reference(world)
