"""The true state of a day. Times are minutes and positions metres.

No observation or reward reads a field named `true_`, or an order that is not yet placed.
"""

from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.jit import pasted
from courier_gym.scenarios.day import HOURS

Record = Any  # one row of a record array
NONE = -1
NEVER = 1 << 30
WORST_MINUTES = 120  # the most avoidable minutes that an order counts, and what a lost order counts
SHELF_MINUTES = 90  # an order that is uncollected this long after it was ready is lost

OUTCOMES = ("waiting", "assigned", "collected", "delivered", "cancelled", "lost")
WAITING, ASSIGNED, COLLECTED, DELIVERED, CANCELLED, LOST = range(len(OUTCOMES))
STAGES = ("idle", "moving", "fetching", "collecting", "delivering", "resting", "off")
IDLE, MOVING, FETCHING, COLLECTING, DELIVERING, RESTING, OFF = range(len(STAGES))

# What a keyed draw is for. Those of the day's generator are above 10.
LATENESS, DELAY, PATIENCE, LOADED_NOISE, FETCH_NOISE, MOVE_NOISE, DECLINE = range(7)

i8, f8 = np.int64, np.float64

ORDER_STATE = np.dtype(
    [
        ("status", i8),
        ("placed", i8),
        ("ready", i8),  # as quoted; it rises a minute at a time while a kitchen is late
        ("earliest", i8),  # the first minute for a pickup: ready, and half a service after placement
        ("tail", i8),  # expected minutes from pickup to drop-off, on a direct trip at the top speed
        ("true_ready", i8),
        ("true_limit", i8),  # the last minute at which it can be collected
        ("true_cancels", i8),  # whether that limit is the customer's
        ("promised", f8),  # minute of the day
        ("segment", i8),
        ("weight", f8),  # its segment's
        ("minutes", i8),  # avoidable minutes: an estimate until it ends
        ("broken", i8),  # whether the promise is, likewise
        ("restaurant", i8),
        ("pickup_x", f8),
        ("pickup_y", f8),
        ("pickup_zone", i8),
        ("x", f8),
        ("y", f8),
        ("zone", i8),
        ("metres", f8),  # from the restaurant to the door
        ("pace", f8),  # multiplies the time of the leg to its door; fixed at placement, so it has one floor
        ("true_pace", f8),
        ("courier", i8),
        ("next", i8),  # the next stop of its bundle
        ("bundle", i8),  # the first stop of its bundle, once collected
        ("assigned", i8),
        ("pickup", i8),
        ("dropoff", i8),
    ]
)

COURIER_STATE = np.dtype(
    [
        ("free_at", i8),  # when and where its plan is expected to end
        ("free_x", f8),
        ("free_y", f8),
        ("speed", f8),
        ("stage", i8),
        ("queued", i8),  # the first order of its next job
        ("open_restaurant", i8),  # where its last job is still to be collected and has room
        ("off", i8),
        ("declined", i8),  # the last order that it declined
        ("free_zone", i8),
        ("open_pickup", i8),  # when that job is expected to be collected
        ("open_size", i8),
        ("queued_metres", f8),  # the empty drive to its next job
        ("job", i8),  # the first undelivered order of its current job
        ("since", i8),  # when the stage began
        ("due", i8),  # when it is expected to end
        ("true_end", i8),
        ("true_change", i8),  # when one of its uncollected orders next runs late or is lost
        ("from_x", f8),
        ("from_y", f8),
        ("x", f8),  # where it is, or is heading
        ("y", f8),
        ("zone", i8),
        ("destination", i8),  # that place: a restaurant or, when delivering, an order
        ("spare", i8),  # whether it is counted as idle or moving
        ("break_due", i8),
        ("ask_at", i8),  # when the repositioning view next asks about it
        ("row", i8),  # its place among those on duty
        ("on", i8),
        ("capacity", i8),
        ("deliveries", i8),
        ("busy_minutes", i8),
        ("empty_metres", f8),
    ]
)

# The board repeats what every search and every minute reads of each courier on duty, side by side, so that
# the processor takes several at once. FREE_AT is NEVER for one with a queued job; WAKE is its next event.
BOARD_LINES = 9
FREE_AT, FREE_X, FREE_Y, SPEED, LAST_MINUTE, IS_IDLE, DECLINED, OPEN_RESTAURANT, WAKE = range(BOARD_LINES)

ZONE_STATE = np.dtype(
    [
        ("x", f8),  # of the hub
        ("y", f8),
        ("hub", i8),
        ("restaurants", i8),
        ("segment", i8),  # NONE where zones have no segments
        ("weight", f8),  # its segment's
        ("forecast", f8),  # orders in this quarter-hour
        ("orders", i8),  # uncollected
        ("orders_today", i8),
        ("couriers", i8),  # on duty, whose plans end here
        ("spare", i8),  # of those, the ones that are idle or moving
    ]
)

LEG = np.dtype([(name, np.int32) for name in ("courier", "departed", "arrived", "stage", "destination")])

CLOCK = np.dtype(
    [
        ("minute", i8),
        ("key", i8),
        ("pace", f8),  # multiplies travel times now
        ("rain", f8),
        ("forecast", f8),  # the city's orders in this quarter-hour
        ("trend", f8),  # the next hour's usual demand over this quarter-hour's
        ("top_speed", f8),
        ("true_orders", i8),  # in the whole day
        ("shifts", i8),
        ("placed", i8),
        ("started", i8),  # shifts
        ("open_count", i8),  # the used parts of `open_orders`, `on_duty` and `legs`
        ("duty_count", i8),
        ("leg_count", i8),
        ("waiting", i8),  # orders without a courier
        ("spare", i8),  # couriers who are idle or moving
        ("weighted_minutes", f8),  # the running estimates of the cost's parts
        ("broken", i8),
        ("lost", i8),
        ("empty_metres", f8),
        ("rewarded", f8),  # the cost that rewards have reported
        ("declines", i8),
        ("invalid", i8),
        ("cursor", i8),  # a Discrete view's place in this minute's decisions
        ("subject", i8),  # the order or courier that it asks about
        ("true_rain", f8, HOURS),
    ]
)


class World(NamedTuple):
    """One day in play. With a leading axis on all but `rules` and `keys`, it is several."""

    clock: Record  # of CLOCK
    rules: Record  # of rules.RULES
    orders: Array  # of ORDER_STATE, by placement
    couriers: Array  # of COURIER_STATE, by start of shift
    zones: Array  # of ZONE_STATE
    open_orders: Array  # those that had no courier when this minute began, oldest first
    on_duty: Array  # the couriers on duty
    board: Array  # (BOARD_LINES, couriers) a column for each of them
    keys: Array  # scratch for ranking couriers or zones
    forecasts: Array  # (QUARTERS, zones)
    legs: Array  # of LEG: the finished trips


@pasted
def world_at(worlds: World, index: int) -> World:
    return World(
        worlds.clock[index],
        worlds.rules[0],
        worlds.orders[index],
        worlds.couriers[index],
        worlds.zones[index],
        worlds.open_orders[index],
        worlds.on_duty[index],
        worlds.board[index],
        worlds.keys,
        worlds.forecasts[index],
        worlds.legs[index],
    )
