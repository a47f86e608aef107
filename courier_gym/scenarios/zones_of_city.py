"""A city, scaled down to what one courier can serve."""

from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.parameters import parameters_of, with_settings
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import DAY_MINUTES, QUARTERS, Day
from courier_gym.scenarios.zones import FORECAST_STEPS, ZoneScenario

CITY_SETTINGS = ("step_minutes", "demand_share", "replay")
_QUARTER_MINUTES = DAY_MINUTES // QUARTERS
_USUAL_SPEED = 250.0  # metres a minute, for a city without couriers
_SHARE_WHILE_SHUT = 0.005  # of the usual orders, at each end of the day


def zone_scenario(
    source: City | ZoneScenario, settings: dict[str, Any]
) -> tuple[ZoneScenario, dict[str, Any]]:
    """What an env's keywords ask for, and all of its parameters."""
    of_city: dict[str, Any] = {}
    if isinstance(source, City):
        city = with_settings(source, {name: settings[name] for name in CITY_SETTINGS if name in settings})
        of_city = {name: parameters_of(city)[name] for name in CITY_SETTINGS}
        source = zones_of(city)
    own = {name: value for name, value in settings.items() if name not in of_city}
    scenario = with_settings(source, own, others=("scenario", "split", "render_mode", *of_city))
    return scenario, of_city | parameters_of(scenario)


def zones_of(city: City) -> ZoneScenario:
    """Days drawn from the demand model's weekdays or, to replay, the logged days with fewer orders."""
    step, share = city.one_courier.step_minutes, city.one_courier.demand_share
    profile, segments = city.demand_model.profile, city.segments
    if not (profile.any() or city.what_if.replay) and city.demand is not None:
        profile = city.demand.rates  # one logged day leaves the model without a profile
    edges = _step_edges(profile, step)
    logged = city.what_if.replay or not profile.any()
    if logged and not city.days:
        raise CourierGymError(f"{city.name} has no logged days to replay.")
    if logged:
        orders = np.array([_logged_orders(city, day, edges) for day in city.days])
        # A later quarter's forecast has seen orders that are still to come, so the present one is held.
        quarters = (edges[:-1] // _QUARTER_MINUTES).astype(int)
        rates = np.array([day.forecast[quarters] for day in city.days]) * step / _QUARTER_MINUTES
    else:
        orders = _expected_orders(profile, edges)
    return ZoneScenario(
        city.name,
        np.minimum(share * orders, 1),
        travel=np.ceil(trip_minutes(city) / step - 1e-9),
        segments=segments.of_zones,  # type: ignore[arg-type]
        segment_weights=np.ones(1) if segments.of_zones is None else segments.weights,
        forecast=share * rates * FORECAST_STEPS if logged else None,  # type: ignore[arg-type]
        weekdays=np.array([day.weekday for day in city.days]) if logged else np.arange(len(profile)),
        logged=logged,
        test_days=city.test_days if logged and city.test_days < len(city.days) else 0,
        opens=float(edges[0]),
        step_minutes=step,
        positions=city.map.restaurants[city.map.hubs],
    )


def trip_minutes(city: City) -> Array:
    """(zones, zones) from hub to hub, at the median courier's speed."""
    shifts = city.rosters[0] if city.rosters else city.days[0].shifts if city.days else ()
    speed = np.median(shifts["speed"]) if len(shifts) else _USUAL_SPEED  # type: ignore[call-overload]
    hubs = city.map.restaurants[city.map.hubs]
    minutes: Array = city.map.travel.metres(hubs[:, None], hubs) / speed
    return minutes


def _step_edges(profile: Array, step: float) -> Array:
    """The minutes at which steps start and end, over the hours that usually have orders."""
    first, last = 0, QUARTERS - 1
    if profile.any():
        so_far = profile.sum(axis=(0, 2)).cumsum() / profile.sum()
        first, last = np.searchsorted(so_far, [_SHARE_WHILE_SHUT, 1 - _SHARE_WHILE_SHUT])
    steps = int(np.ceil((last + 1 - first) * _QUARTER_MINUTES / step))
    return first * _QUARTER_MINUTES + step * np.arange(steps + 1)


def _expected_orders(profile: Array, edges: Array) -> Array:
    """(weekdays, steps, zones) each quarter-hour's orders, spread evenly over it."""
    starts = _QUARTER_MINUTES * np.arange(QUARTERS)
    passed = np.clip((edges[:, None] - starts) / _QUARTER_MINUTES, 0, 1)
    orders: Array = np.diff(passed, axis=0) @ profile
    return orders


def _logged_orders(city: City, day: Day, edges: Array) -> Array:
    """(steps, zones) counts."""
    zones = city.map.restaurant_zones[day.orders["restaurant"]]
    bins = edges - 1e-9, np.arange(city.map.zone_count + 1)  # the last edge belongs to no step
    counts: Array = np.histogram2d(day.orders["placed"], zones, bins)[0]
    return counts
