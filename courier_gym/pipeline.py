"""`fit`, from end to end: read a log, fit a city, and write its folder with the monitor and the report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Unpack

from courier_gym import storage
from courier_gym.fitting.city import FittedCity, fit_city
from courier_gym.fitting.history import MOST_ZONES
from courier_gym.fitting.log import LogOptions, read_log
from courier_gym.fitting.log.rows import listed
from courier_gym.operations.monitoring import MONITOR_FILE, save_monitor
from courier_gym.parameters import check_number
from courier_gym.reports.fit_report import write_fit_report
from courier_gym.scenarios.city import CITY_FILE
from courier_gym.scenarios.osm import read_streets
from courier_gym.tables import write_csv

REPORT_FILE = "report.html"
SKIPPED_FILE = "skipped-rows.csv"
_FOLDER = storage.FolderKind(
    "a folder from `fit`",
    always={CITY_FILE: storage.stored_kind("City"), MONITOR_FILE: storage.stored_kind("Monitor")},
    sometimes={REPORT_FILE: storage.FIT_REPORT, SKIPPED_FILE: storage.SKIPPED_ROWS},
)
_MOST_SHIFTS = 200_000


def fit(
    logs: Any,
    *,
    out: str | Path | None = None,
    roads: str | Path | None = None,
    zones: int | None = None,
    fleet: int | None = None,
    promise: float | None = None,
    weights: Mapping[str, float] | None = None,
    progress: Callable[[float], None] = lambda share_done: None,
    **log_options: Unpack[LogOptions],
) -> FittedCity:
    """Fit a city to an order log, and test it on the last fifth of the days, which are held out.

    Args:
        logs: A file, a DataFrame, or a list of them. Each order needs its placement time, its restaurant's
            position and its drop-off position.
        out: A folder in which to write the scenario, what `check` needs, and a report. It must be new, empty
            or written by `fit`, and hold none of the inputs.
        roads: An OpenStreetMap extract, such as `city.osm.pbf`, along whose streets couriers travel. It needs
            the extra `[roads]`. By default, they travel in straight lines.
        zones: How many zones to draw, up to 200. By default it grows with the daily orders, from 2 to 60.
        fleet: How many four-hour shifts to plan for each day, for a log without shifts.
        promise: The minutes within which every order is on time. By default, the log's own promises count,
            or where it has none, our model's.
        weights: How much each segment's waiting counts, such as `{"B": 2}`. By default, 1.
        progress: Is called now and then with the share of the work that is done.
        **log_options: Any keyword of `courier_gym.fitting.log.read_log`, such as `couriers` (the shifts),
            `columns`, `timezone`, `utc`, `near` and `dates`.

    Returns:
        The fit. It prints what was understood, and its `city` is a scenario.

    Raises:
        CourierGymError: An input cannot be read or is ambiguous, or `out` may not be replaced.
    """
    logs, shifts = listed(logs), listed(log_options.get("couriers"))
    log_options["couriers"] = shifts  # an iterator can be read only once
    storage.check_outputs((out, _FOLDER), inputs=[*logs, *shifts, roads])
    zones = None if zones is None else check_number("zones", zones, 1, MOST_ZONES, whole=True)
    fleet = None if fleet is None else check_number("fleet", fleet, 1, _MOST_SHIFTS, whole=True)
    promise = None if promise is None else check_number("promise", promise, 1, 600)
    log = read_log(logs, progress=lambda share_done: progress(0.3 * share_done), **log_options)
    fitted = fit_city(
        log,
        "fitted city" if out is None else Path(out).resolve().name,
        streets=None if roads is None else read_streets(roads, log.reading.origin),
        zones=zones,
        fleet=fleet,
        promise=promise,
        weights=weights or {},
        progress=lambda share_done: progress(0.3 + 0.6 * share_done),
    )
    if out is not None:
        _write_folder(fitted, out)
    progress(1)
    return fitted


def _write_folder(fitted: FittedCity, folder: str | Path) -> None:
    with storage.whole_folder(folder, _FOLDER) as scratch:
        storage.save(fitted.city, scratch / CITY_FILE)
        save_monitor(fitted, scratch)
        write_fit_report(fitted, scratch / REPORT_FILE)
        if len(skipped := fitted.history.log.skipped):
            write_csv(skipped, scratch / SKIPPED_FILE)
