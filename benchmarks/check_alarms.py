"""How often `check` reports drift on generated logs, with and without a change. Takes some minutes."""

import tempfile
from collections import Counter

from common import publish

import courier_gym

CITIES, LOGS_EACH = 10, 10
FITTED_DAYS = 21
CASES = {  # the days of the newer log, its settings, and the cause that should be named
    "none, 7 days": (7, {}, None),
    "none, 1 day": (1, {}, None),
    "kitchens 5 minutes slower, 7 days": (7, {"extra_prep_minutes": 5}, "preparation time"),
    "kitchens 5 minutes slower, 1 day": (1, {"extra_prep_minutes": 5}, "preparation time"),
    "15% fewer shifts, 7 days": (7, {"fleet_scale": 0.85}, "supply"),
    "30% more orders, 7 days": (7, {"demand_scale": 1.3}, "demand"),
}


def main(first_seed: int = 10_000) -> None:
    alarms, named = Counter(), Counter()
    for city in range(CITIES):
        seed = first_seed + 100 * city
        with tempfile.TemporaryDirectory() as folder:
            orders, shifts = courier_gym.simulate_log("dinner-rush", FITTED_DAYS, seed=seed)
            courier_gym.fit(orders, couriers=shifts, out=folder)
            for log in range(1, LOGS_EACH + 1):
                for case, (days, settings, cause) in CASES.items():
                    orders, shifts = courier_gym.simulate_log(
                        "dinner-rush", days, seed=seed + log, **settings
                    )
                    checked = courier_gym.check(folder, orders, couriers=shifts)
                    alarms[case] += bool(checked.drifted)
                    named[case] += cause in checked.drifted
    rows = [
        {
            "Change": case,
            "Logs": CITIES * LOGS_EACH,
            "Alarms": alarms[case],
            "Cause named": named[case] if cause else "",
        }
        for case, (_, _, cause) in CASES.items()
    ]
    publish("check-alarms", rows)


if __name__ == "__main__":
    main()
