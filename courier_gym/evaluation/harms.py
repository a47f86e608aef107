"""What a win in the mean can hide."""

import math
from collections.abc import Callable

from courier_gym.evaluation.intervals import Sample
from courier_gym.evaluation.playing import Episode

# For each metric: what it stands for, its unit, and the factor that gives that unit.
_WATCHED = {
    "click_to_door_p90": ("the late tail (90th-percentile click-to-door)", "minutes", 1),
    "undelivered": ("the share of lost orders", "points", 100),
    "turned_away_share": ("the share of orders turned away", "points", 100),
}


def harms(challenger: Sample, incumbent: Sample, comparisons: int, by_zone: bool) -> tuple[str, ...]:
    """Each measure whose paired interval lies wholly on the bad side. Zones share one error rate."""
    first = challenger.episodes[0][0]
    found = []
    for metric, (meaning, unit, factor) in _WATCHED.items():
        if (
            metric in first.metrics
            and (rise := challenger.estimate(metric, incumbent, comparisons)).sign() == 1
        ):
            found.append(f"{meaning} rises by {factor * rise.mean:.2f} {unit}")
    zone_count = len(first.details["zone"][0]) if by_zone and "zone" in first.details else 0
    for zone in range(zone_count):
        rise = challenger.estimate(group_minutes("zone", zone), incumbent, comparisons * zone_count)
        if rise.sign() == 1:
            found.append(f"zone {zone} gets {rise.mean:.2f} more avoidable minutes an order")
    return tuple(found)


def group_minutes(kind: str, member: int) -> Callable[[Episode], float]:
    """The measure "avoidable minutes in this zone, hour or segment"."""

    def measure(episode: Episode) -> float:
        orders, minutes = episode.details[kind]
        return float(minutes[member] / orders[member]) if orders[member] else math.nan

    return measure
