"""The keywords that change a city that is played order by order. One that would do nothing is refused."""

from typing import Any

from courier_gym.errors import CourierGymError, unknown
from courier_gym.parameters import parameters_of, with_settings
from courier_gym.scenarios.city import City

_SWITCH_OF = {
    **dict.fromkeys(("travel_noise", "rain_slowdown", "rain"), "traffic"),
    **dict.fromkeys(("late_share", "late_minutes"), "late_kitchens"),
    "patience_minutes": "cancellations",
    **dict.fromkeys(("decline_share", "decline_per_km"), "declines"),
    **dict.fromkeys(("break_after_minutes", "break_minutes"), "breaks"),
    "max_pickup_km": "pickup_limit",
}


def city_parameters(city: City) -> dict[str, Any]:
    unread = {*parameters_of(city.one_courier), *_unread_by_replay(city)}
    return {name: value for name, value in parameters_of(city).items() if name not in unread}


def changed_city(city: City, settings: dict[str, Any], others: tuple[str, ...] = ()) -> City:
    """`others` are the caller's own keywords, to suggest."""
    before = parameters_of(city)
    for name in settings:
        if name in parameters_of(city.one_courier):
            raise CourierGymError(f"{name} is an argument of CourierAllocation-v0 alone.")
        if name not in before:
            raise unknown("argument", name, [*others, *city_parameters(city)])
    changed = with_settings(city, settings)
    for name in settings:
        if name in _unread_by_replay(changed):
            raise CourierGymError(f"{name} shapes generated days, and these are logged: set replay=false.")
        # A switch that is given, even as false, may be swept with its numbers held.
        switch = _SWITCH_OF.get(name)
        if switch and not (switch in settings or before[switch] or settings[name] == before[name]):
            raise CourierGymError(f"{name} needs {switch}=true as well: {city.name!r} has that rule off.")
    return changed


def _unread_by_replay(city: City) -> dict[str, Any]:
    return parameters_of(city.demand) if city.what_if.replay and city.demand else {}
