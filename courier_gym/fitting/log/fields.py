"""The fields of a log, and which column holds each. To add one, list it here and read it in values.py.

A pattern must match a whole name, without its spaces, case and punctuation. So a column such as "actual
minus estimated minutes", which gives the outcome away, matches nothing.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from courier_gym.errors import CourierGymError, unknown
from courier_gym.tables import match_column, words_of

NO_COLUMN = "none"  # as in --column rain=none

_ZONE = "(utc|gmt|local)?"
_WHEN = f"({_ZONE}(at|on|time|timestamp|datetime|dateandtime|ts|dt){_ZONE}(ms|s|epoch|unix)?)"
_UNIT = "(minutes?|mins?|seconds?|secs?|s|ms|milliseconds|hours?|hrs?|h|days|mmss|hhmm(ss)?)"
_SPAN = f"((time|duration)?(in)?{_UNIT}|time|duration)"
_ID = "(id|uuid|number|no|code|key|ref)"
_LATITUDE = "(latitude|lat)"
_LONGITUDE = "(longitude|long|lng|lon)"
_SELLER = "restaurant|venue|store|merchant|vendor|shop|kitchen|outlet"
_BUYER = "customer|user|client|consumer|eater|diner"
_CARRIER = "courier|rider|driver|dasher|deliveryperson"
_FORESEEN = "(promised|quoted|estimated?|expected|predicted|est|target)"
_PREPARATION = "(food|meal|kitchen|order)?(prep|preparation|cooking)"


def _event(stems: str, endings: tuple[str, ...] = (f"({_WHEN}|{_SPAN})", "", f"date{_ZONE}")) -> list[str]:
    """A bare "delivered" may be a flag, and "delivery_date" may lack the time, so those come last."""
    start = "(actual)?(order|food)?(time)?(of)?(order)?"
    return [start + stem + ending for ending in endings for stem in stems.split()]


def _coordinate(places: str, axis: str) -> list[str]:
    spot = "(location|loc|address|point|position)?"
    return [f"({place}{spot}{axis}|{axis}(of)?{place}{spot})(deg|degrees)?" for place in places.split("|")]


def _named(stems: str, suffix: str) -> list[str]:
    return [stem + suffix for stem in stems.split("|")]


_PICKUP = f"{_SELLER}|pickup|pick|origin|sender|source|from|start"
_DROPOFF = f"dropoff|drop|delivery|destination|dest|{_BUYER}|recipient|to|end"
_PLACED = "placed placement ordere?d created creation received requested request purchase"
_DATE = [
    *_event(_PLACED, (f"date{_ZONE}",)),
    f"(order|start|business|service)?date{_ZONE}|dateoforder|dateordered",
    "(order|placement|placed|created)?day(number|no|index|of(the)?(month|year))?",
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
        "quoted_prep": [f"{_FORESEEN}{_PREPARATION}{_SPAN}?", *_event(f"{_FORESEEN}(food|meal)?ready")],
        "assigned": _event(f"({_CARRIER})?(assigned|assignment)", (f"({_WHEN}|{_SPAN})",)),
        "accepted": _event(f"({_CARRIER})accept(ed)?", (_WHEN,)),
        "picked_up": _event("pickedup pickup picked collected collection"),
        "delivered": _event(
            "delivered delivery dropoff droppedoff clicktodoor completed completion taken "
            "arrivalatdestination"
        ),
        "estimate": [
            *_event(f"{_FORESEEN}(delivery|dropoff|arrival)? (delivery)?(promise|estimate|eta)"),
            f"deliverby{_WHEN}?",
        ],
        "cancelled": [
            f"(is|was)?(order)?cancel(l?ed|l?ation)?(flag|reason|{_WHEN})?",
            "(order|delivery|final)?status|(order|delivery)state",
        ],
        "offer_accepted": [f"(is|was)(offer|{_CARRIER})?accepted|offeraccepted"],
        "preorder": [],
        "released": [],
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
        "wave": _named("wave|batch|bundle", _ID),
        "vehicle": _VEHICLE,
    },
    ("placed", "restaurant_lat", "restaurant_lon", "dropoff_lat", "dropoff_lon"),
)

# Meituan's public waybills. Elsewhere, a name such as `arrive_time` or `dt` may mean something else.
_WAYBILLS = {
    "placed": "platform_order_time",
    "date": "dt",
    "quoted_prep": "estimate_meal_prepare_time",
    "assigned": "dispatch_time",
    "accepted": "grab_time",
    "picked_up": "fetch_time",
    "delivered": "arrive_time",
    "estimate": "estimate_arrived_time",
    "offer_accepted": "is_courier_grabbed",
    "preorder": "is_prebook",
    "released": "order_push_time",
    "restaurant": "poi_id",
}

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


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    """Turn the command line's `--column` values into the `columns` of `read_log`.

    Args:
        pairs: Texts such as `"placed=created_at"`.
    """
    return parse_pairs(pairs, "--column takes FIELD=NAME, such as placed=created_at")


def parse_pairs(pairs: Iterable[str], usage: str) -> dict[str, str]:
    found = {}
    for pair in pairs:
        field, _, value = map(str.strip, pair.partition("="))
        if not value:
            raise CourierGymError(f"{usage}, not {pair!r}.")
        found[field.lower()] = value
    return found


def check_fields(named: Iterable[str]) -> None:
    known = [*ORDER_FIELDS.patterns, *SHIFT_FIELDS.patterns]
    for field in named:
        if field not in known:
            raise unknown("field", field, known)


def match_fields(
    fields: Fields, headers: list[str], named: Mapping[str, str], remembered: Mapping[str, str]
) -> dict[str, str]:
    """Each field's header: the one `named`, else the one `remembered` if it is there, else a usual one."""
    layout = _WAYBILLS if match_column(headers, [_WAYBILLS["placed"]]) else {}
    matched: dict[str, str] = {}
    unwanted = set()
    for given in (named, remembered, layout):
        for field, name in given.items():
            if field not in fields.patterns or field in matched or field in unwanted:
                continue
            header = match_column(headers, [name])
            if header is None and name.lower() == NO_COLUMN:
                unwanted.add(field)
            elif header is not None and header not in matched.values():
                matched[field] = header
            elif given is named and header is None:
                raise unknown("column", name, headers)
            elif given is named:
                raise CourierGymError(f"the column {header!r} is named for two fields.")
    keys = {header: _key(header) for header in headers if header not in matched.values()}
    for field, patterns in fields.patterns.items():
        if field not in matched and field not in unwanted and (header := _usual(field, patterns, keys)):
            matched[field] = header
            del keys[header]
    if "placed" not in matched and "date" in matched:
        matched["placed"] = matched.pop("date")
    if missing := [field for field in fields.required if field not in matched]:
        raise CourierGymError(
            f"no column for {', '.join(missing)}. Name one with --column {missing[0]}=NAME. "
            f"The columns are: {', '.join(headers):.400}."
        )
    return {field: matched[field] for field in fields.patterns if field in matched}


def _usual(field: str, patterns: list[str], keys: dict[str, str]) -> str | None:
    for pattern in patterns:
        found = [header for header, key in keys.items() if re.fullmatch(pattern, key)]
        found.sort(key=lambda header: ("local" not in keys[header], keys[header]))  # local time beats UTC
        if len(found) > 1 and keys[found[0]] == keys[found[1]]:
            raise CourierGymError(
                f"{field} may be {found[0]!r} or {found[1]!r}. Choose with --column {field}=NAME."
            )
        if found:
            return found[0]
    return None


def _key(header: str) -> str:
    return "".join(words_of(re.sub(r"\(\d+\)$", "", header))).removeprefix("shift")
