"""The columns of `CourierFleet-v0`'s tables. Times are minutes of the day, and positions metres."""

from enum import IntEnum, auto


class _Columns(IntEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class ClockColumn(_Columns):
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
    CAN_QUEUE = auto()  # whether it can take a new job
    FREE_AT = auto()  # when and where its plan is expected to end
    X = auto()
    Y = auto()
    ZONE = auto()
    OFF = auto()  # its last minute for a pickup
    SPEED = auto()
    CAPACITY = auto()
    NEXT_PICKUP = auto()  # when it collects the bundle that an order could join; -1 where there is none
    DECLINED = auto()  # the last order that it declined, or -1
    IDLE_MINUTES = auto()  # since it became idle; 0 for one who is not


class PairColumn(_Columns):
    """Each order's valid candidates, best first."""

    COURIER = auto()
    ORDER = auto()
    COURIER_ROW = auto()  # in this observation's tables
    ORDER_ROW = auto()
    JOINS = auto()  # whether the order would join a bundle that is yet to be collected
    METRES = auto()  # driven empty to the restaurant
    DRIVE = auto()  # the same, in minutes
    PICKUP = auto()
    DELAY = auto()  # avoidable minutes added, to the order and to the rest of its bundle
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


FLEET_COLUMNS: dict[str, type[IntEnum]] = {
    "clock": ClockColumn,
    "couriers": CourierColumn,
    "orders": OrderColumn,
    "pairs": PairColumn,
    "zones": ZoneColumn,
}
