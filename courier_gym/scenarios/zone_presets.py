"""The zone scenarios that have a name."""

import numpy as np

from courier_gym.scenarios.zones import ZoneRules, ZoneScenario


def two_zones() -> ZoneScenario:
    return ZoneScenario(
        "two-zones", np.full((1, 10, 2), 1 / 3), rules=ZoneRules(backlog=True), has_clock=False
    )


def lunch_and_dinner() -> ZoneScenario:
    """Ten hours in three zones. Each rush falls on two of them, and the kind of day says which."""
    hours = 11 + np.arange(40)[:, None] / 4
    lunch, dinner = (np.exp(-(((hours - peak) / 1.3) ** 8)) for peak in (13, 19))
    # The chance of an order at the offices, the campus and the suburb: all day, and on top in each rush.
    working_day = [0.15, 0.02, 0.02] + lunch * [0.8, 0.5, 0] + dinner * [0, 0.5, 0.8]
    late_shift = [0.02, 0.15, 0.02] + lunch * [0, 0.8, 0.5] + dinner * [0.8, 0.5, 0]
    holiday = [0.02, 0.02, 0.15] + lunch * [0, 0.5, 0.8] + dinner * [0.5, 0.8, 0]
    return ZoneScenario(
        "lunch-and-dinner",
        np.array([working_day, late_shift, holiday]),
        travel=np.array([[0, 2, 4], [2, 0, 3], [4, 3, 0]]),
        segments=np.array([0, 1, 2]),
        segment_weights=np.array([2, 0.25, 1]),
        opens=11 * 60,
        zone_names=("offices", "campus", "suburb"),
        positions=np.array([[0, 0], [1.4, 1.45], [4, 0]]),
    )


ZONE_PRESETS = {"two-zones": two_zones, "lunch-and-dinner": lunch_and_dinner}
