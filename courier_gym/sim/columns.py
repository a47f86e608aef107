"""The columns of a snapshot's tables, which `CourierFleet-v0` observes.

Times are minutes of the day, and positions metres.
"""

from enum import IntEnum, auto


class _Columns(IntEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class ClockColumn(_Columns):
    """The present minute."""

    MINUTE = auto()
    RAIN = auto()  # from 0, dry, to 1, a downpour
    PACE = auto()  # multiplies travel times
    TREND = auto()  # the next hour's usual demand over this quarter-hour's


class OrderColumn(_Columns):
    """The orders that have no courier, oldest first."""

    ID = auto()
    RESTAURANT = auto()
    PICKUP_X = auto()
    PICKUP_Y = auto()
    PICKUP_ZONE = auto()
    X = auto()  # the door
    Y = auto()
    ZONE = auto()
    PLACED = auto()
    READY = auto()  # the first minute for a pickup, as far as is known
    LAST_PICKUP = auto()  # after this it is lost
    PROMISED = auto()
    TRIP = auto()  # minutes from pickup to drop-off, on a direct trip at the top speed
    SEGMENT = auto()
    WEIGHT = auto()


class CourierColumn(_Columns):
    """The couriers on duty."""

    ID = auto()
    IDLE = auto()
    CAN_QUEUE = auto()  # whether an order may be added at the end of its route
    FREE_AT = auto()  # when and where its plan is expected to end
    X = auto()
    Y = auto()
    ZONE = auto()
    OFF = auto()  # its last minute for a pickup
    SPEED = auto()
    CAPACITY = auto()
    NEXT_PICKUP = auto()  # when it collects the bundle that an order could join; -1 if none, or with stacking
    DECLINED = auto()  # the last order that it declined, or -1
    IDLE_MINUTES = auto()  # since it became idle; 0 for one who is not


class PairColumn(_Columns):
    """Each order's valid candidates, best first."""

    COURIER = auto()
    ORDER = auto()
    COURIER_ROW = auto()  # in this observation's tables
    ORDER_ROW = auto()
    JOINS = auto()  # whether the order would go inside the route, and not after its end
    METRES = auto()  # to the restaurant, from the stop before
    DRIVE = auto()  # the same, in minutes
    PICKUP = auto()
    DELAY = auto()  # avoidable minutes added, to the order and to the rest of the route
    FINISH = auto()  # when the courier would be free
    LAST_STOP = auto()  # whether that would be at this order's door


class ZoneColumn(_Columns):
    """Every zone; its row is its id."""

    X = auto()  # the hub
    Y = auto()
    RESTAURANTS = auto()
    SEGMENT = auto()  # -1 where zones have no segments
    WEIGHT = auto()
    FORECAST = auto()  # orders in this quarter-hour
    ORDERS = auto()  # uncollected
    ORDERS_TODAY = auto()
    COURIERS = auto()  # whose plans end here
    SPARE = auto()  # of those, the ones that are idle or moving


class InsertionColumn(_Columns):
    """Where in its courier's route each pair would put the order: a row for each row of `pairs`."""

    PICKUP_AFTER = auto()  # how many of the route's stops would come before the pickup
    DROPOFF_AFTER = auto()  # and before the drop-off
    DECIDE_BY = auto()  # when the courier passes that place or, at the route's end, has to set out


class ActivityColumn(_Columns):
    """What each courier is doing: a row for each row of `couriers`."""

    STAGE = auto()  # 0 idle, 1 moving to a hub, 2 fetching, 3 collecting, 4 delivering, 5 resting
    SINCE = auto()
    DUE = auto()  # when the stage is expected to end
    FROM_X = auto()  # where its leg began
    FROM_Y = auto()
    X = auto()  # where it is, or is heading
    Y = auto()
    DESTINATION = auto()  # that restaurant or, when delivering, that order
    ZONE = auto()
    PACE = auto()  # of its leg
    COMMITTED = (
        auto()
    )  # whether the leg leads to its route's first stop, before which nothing may be inserted
    PLAN_PACE = auto()  # with which its route was last timed
    VEHICLE = auto()
    ON = auto()  # the start of its shift
    BREAK_DUE = auto()


class StopColumn(_Columns):
    """The stops that couriers have yet to make, by courier and in sequence."""

    COURIER = auto()
    ORDER = auto()
    IS_PICKUP = auto()
    X = auto()
    Y = auto()
    TIME = auto()  # expected, of the hand-over
    LOAD = auto()  # orders on board after it


class PlacedColumn(_Columns):
    """Every order that has not ended, with or without a courier, and the day's latest orders in any case."""

    ID = auto()
    STATUS = auto()  # 0 waiting, 1 assigned, 2 collected, 3 delivered, 4 cancelled, 5 lost
    RESTAURANT = auto()
    X = auto()  # the door
    Y = auto()
    SEGMENT = auto()
    PLACED = auto()
    QUOTED = auto()  # the ready time that the kitchen gave
    READY = auto()  # the same, as far as is known now
    PROMISE = auto()  # minutes from placement
    PACE = auto()  # of the leg to its door
    COURIER = auto()  # this and the next three are -1 until they happen
    ASSIGNED = auto()
    PICKUP = auto()
    BUNDLE = auto()


class ShiftColumn(_Columns):
    """The shifts of the roster that have not begun, in the order in which they get their ids."""

    ON = auto()
    OFF = auto()
    X = auto()
    Y = auto()
    SPEED = auto()
    CAPACITY = auto()
    VEHICLE = auto()


class DayColumn(_Columns):
    """The day so far."""

    WEEKDAY = auto()  # Monday is 0
    ORDERS = auto()  # placed
    SHIFTS = auto()  # begun
    CITY = auto()  # a checksum of its name and parameters, which tells the cities of a list apart


FLEET_COLUMNS: dict[str, type[IntEnum]] = {
    "clock": ClockColumn,
    "couriers": CourierColumn,
    "orders": OrderColumn,
    "pairs": PairColumn,
    "zones": ZoneColumn,
    "insertions": InsertionColumn,
    "activities": ActivityColumn,
    "routes": StopColumn,
    "placed": PlacedColumn,
    "shifts": ShiftColumn,
    "day": DayColumn,
}
"""The columns of each table of `CourierFleet-v0`'s observation, by its key."""
