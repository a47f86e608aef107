"""A finished city day in a few hundred numbers: who was served how well, and what couriers earned."""

from typing import Any

import numpy as np

from courier_gym.scenarios.day import HOURS

LONGEST_MINUTES = 120  # the last bin of click-to-door also holds the longer ones
EARNING_QUANTILES = np.linspace(0.025, 0.975, 20)


def minute_of(env: Any) -> int | None:
    """The clock of a city env, and None for the others."""
    simulation = getattr(env.core, "simulation", None)
    return None if simulation is None else int(simulation.worlds.clock["minute"][0])


def service_counts(env: Any) -> dict[str, Any]:
    """For each zone, hour and segment, [orders, their avoidable minutes]; and two distributions."""
    from courier_gym.sim.records import courier_table, order_table

    orders, couriers = order_table(env.core.simulation), courier_table(env.core.simulation)
    groups = {
        "zone": (orders["zone"], env.map.zone_count),
        "hour": (orders["placed"] // 60, HOURS),
        "segment": (orders["segment"], len(env.segments.names)),
    }
    counts: dict[str, Any] = {
        name: [
            np.bincount(members, weights, size).tolist() for weights in (None, orders["avoidable_minutes"])
        ]
        for name, (members, size) in groups.items()
    }
    minutes = orders["click_to_door"][~np.isnan(orders["click_to_door"])].astype(np.int64)
    counts["click_to_door"] = np.bincount(
        np.minimum(minutes, LONGEST_MINUTES), None, LONGEST_MINUTES + 1
    ).tolist()
    worked = couriers["shift_minutes"] > 0
    hourly = 60 * couriers["pay"][worked] / couriers["shift_minutes"][worked]
    counts["hourly_pay"] = np.quantile(hourly, EARNING_QUANTILES).round(2).tolist() if len(hourly) else []
    return counts
