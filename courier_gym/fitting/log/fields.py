"""The fields of a log, and the column names that usually hold them.

A pattern must match a whole name, without its spaces, case and punctuation. So a column such as "actual
minus estimated minutes", which gives the outcome away, matches nothing.
"""

from dataclasses import dataclass

_ZONE = "(utc|gmt|local)?"
_WHEN = f"({_ZONE}(at|on|time|timestamp|datetime|dateandtime|ts|dt){_ZONE}(ms|s|epoch|unix)?)"
_SPAN = "((time|duration)?(in)?(minutes?|mins?|seconds?|secs?|s|hours?|h)|time|duration)"
_ID = "(id|uuid|number|no|code|key|ref)"
_LATITUDE = "(latitude|lat)"
_LONGITUDE = "(longitude|long|lng|lon)"
_SELLER = "restaurant|venue|store|merchant|vendor|shop|kitchen|outlet"
_BUYER = "customer|user|client|consumer|eater|diner"
_CARRIER = "courier|rider|driver|dasher|deliveryperson"
_FORESEEN = "(promised|quoted|estimated|expected|predicted|est|target)"
_PREPARATION = "(food|kitchen|order)?(prep|preparation|cooking)"


def _event(stems: str, endings: tuple[str, ...] = (f"({_WHEN}|{_SPAN})", "", f"date{_ZONE}")) -> list[str]:
    """A bare "delivered" may be a flag, and "delivery_date" may lack the time, so those come last."""
    return [
        f"(actual)?(order|food)?(time)?(of)?{stem}{ending}" for ending in endings for stem in stems.split()
    ]


def _coordinate(places: str, axis: str) -> list[str]:
    spot = "(location|loc|address|point|position)?"
    return [f"({place}{spot}{axis}|{axis}(of)?{place}{spot})(deg|degrees)?" for place in places.split("|")]


def _named(stems: str, suffix: str) -> list[str]:
    return [stem + suffix for stem in stems.split("|")]


_PICKUP = f"{_SELLER}|pickup|pick|origin|sender|source|from|start"
_DROPOFF = f"dropoff|drop|delivery|destination|dest|{_BUYER}|recipient|to|end"
_PLACED = "placed placement ordered created creation received requested request purchase"
_DATE = [
    *_event(_PLACED, (f"date{_ZONE}",)),
    f"(order|start|business|service)?date{_ZONE}|dateoforder|dateordered",
    "(order)?day(number|no|index|ofmonth)?",
]
_COURIER = [*_named(_CARRIER, _ID), *_named(_CARRIER, "(name)?")]
_VEHICLE = [f"({_CARRIER})?(typeof)?(vehicle|transport)(type|mode)?"]


@dataclass(frozen=True)
class Fields:
    kind: str
    patterns: dict[str, list[str]]  # the likeliest first
    required: tuple[str, ...]


ORDER_FIELDS = Fields(
    "log",
    {
        "placed": [
            *_event(_PLACED, (_WHEN, "")),
            f"order{_WHEN}|timeof(order|day)",
            _WHEN,
        ],
        "date": _DATE,
        "month": ["(order)?month"],
        "year": ["(order)?year"],
        "restaurant_lat": _coordinate(_PICKUP, _LATITUDE),
        "restaurant_lon": _coordinate(_PICKUP, _LONGITUDE),
        "dropoff_lat": [*_coordinate(_DROPOFF, _LATITUDE), _LATITUDE],
        "dropoff_lon": [*_coordinate(_DROPOFF, _LONGITUDE), _LONGITUDE],
        "ready": _event("ready readyforpickup prepared"),
        "prep": [f"(actual)?{_PREPARATION}{_SPAN}?"],
        "quoted_prep": [f"{_FORESEEN}{_PREPARATION}{_SPAN}?"],
        "quoted_ready": _event(f"{_FORESEEN}ready"),
        "assigned": _event("assigned assignment dispatched dispatch"),
        "picked_up": _event("pickedup pickup picked collected collection"),
        "delivered": _event("delivered delivery dropoff droppedoff clicktodoor completed completion taken"),
        "estimate": [
            *_event(f"{_FORESEEN}(delivery|dropoff|arrival)? (delivery)?(promise|estimate|eta)"),
            f"deliverby{_WHEN}?",
        ],
        "cancelled": [
            f"(is|was)?(order)?cancel(l?ed|l?ation)?(flag|reason|{_WHEN})?",
            "(order|delivery|final)?status",
        ],
        "value": [
            f"(order|basket|cart)?{stem}(value|amount|price)?(eur|usd|gbp)?"
            for stem in ("value", "total", "subtotal", "amount", "price")
        ],
        "items": ["(total|num|n|numberof)?items", "items?(count|quantity)|basketsize"],
        "precipitation": ["(precipitation|precip|rainfall)(mm|mmh)?|rain(mm|mmh)"],
        "rain": ["(is)?rain(ing|y)?", "weather(conditions?|description|type)?"],
        "temperature": ["(air)?temp(erature)?(c|f|celsius)?"],
        "wind": ["wind(speed)?(ms|kmh|mph)?"],
        "cloud": ["clouds?(cover|coverage|iness)?"],
        "order_id": [f"order{_ID}?", f"delivery{_ID}", "id"],
        "restaurant": [*_named(_SELLER, "(name)?"), *_named(_SELLER, _ID)],
        "customer": [*_named(_BUYER, _ID), *_named(_BUYER, "(name)?")],
        "courier": _COURIER,
        "vehicle": _VEHICLE,
    },
    ("placed", "restaurant_lat", "restaurant_lon", "dropoff_lat", "dropoff_lon"),
)

_STARTING_POINT = f"on|start|login|home|{_CARRIER}|"
SHIFT_FIELDS = Fields(
    "shift file",
    {
        "shift_start": _named("start|started|on|online|login|clockin|begin|from", f"{_WHEN}?"),
        "shift_end": _named("end|ended|off|offline|logout|clockout|finish|to|until", f"{_WHEN}?"),
        "shift_date": _DATE,
        "shift_lat": _coordinate(_STARTING_POINT, _LATITUDE),
        "shift_lon": _coordinate(_STARTING_POINT, _LONGITUDE),
        "shift_courier": [*_COURIER, "id"],
        "shift_vehicle": _VEHICLE,
    },
    ("shift_start", "shift_end"),
)
