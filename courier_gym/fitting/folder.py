"""The scenario folder that `fit` writes."""

from pathlib import Path

from courier_gym import storage
from courier_gym.fitting.fitted_city import FittedCity
from courier_gym.operations.monitor import MONITOR_FILE, monitor_of
from courier_gym.scenarios.loading import CITY_FILE
from courier_gym.tables import write_csv

REPORT_FILE = "report.html"
SKIPPED_FILE = "skipped-rows.csv"
_FOLDER = storage.FolderKind(
    "a folder from `fit`",
    always={CITY_FILE: storage.stored_kind("City"), MONITOR_FILE: storage.stored_kind("Monitor")},
    sometimes={REPORT_FILE: storage.FIT_REPORT, SKIPPED_FILE: storage.SKIPPED_ROWS},
)


def check_writable(folder: str | Path) -> None:
    """`folder` must be new, empty, or just as `fit` left it."""
    storage.check_outputs((folder, _FOLDER))


def write_folder(fitted: FittedCity, folder: str | Path) -> None:
    from courier_gym.reports.fit_report import write_fit_report

    with storage.whole_folder(folder, _FOLDER) as scratch:
        storage.save(fitted.city, scratch / CITY_FILE)
        storage.save(monitor_of(fitted), scratch / MONITOR_FILE)
        write_fit_report(fitted, scratch / REPORT_FILE)
        if len(skipped := fitted.history.log.skipped):
            write_csv(skipped, scratch / SKIPPED_FILE)
