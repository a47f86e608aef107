import pandas as pd
import pytest

from courier_gym import CourierGymError
from courier_gym.fitting.log import read_log


def shifts_of(orders, *files):
    return read_log(orders[:20], couriers=[pd.DataFrame(file) for file in files])


def spans(log):
    return log.shifts[["day", "on", "off"]].values.tolist()


@pytest.mark.parametrize(
    "file",
    [
        {"Shift start": ["2024-03-10 20:00"], "Shift end": ["2024-03-11 02:00"]},
        {"date": ["10 March 2024"], "start_time": ["8:00 PM"], "end_time": ["2:00 AM"]},
        {"date": ["2024-03-10"], "from": ["20:00"], "to": ["26:00"]},
    ],
)
def test_a_night_shift_serves_both_days(orders, file):
    assert spans(shifts_of(orders, file)) == [[0, 1200, 1560], [1, 0, 120]]


def test_files_without_dates(orders):
    lunch, dinner = {"on": ["11:00"], "off": ["14:00"]}, {"on": ["17:00"], "off": ["24:00"]}
    assert spans(shifts_of(orders, lunch)) == [[0, 660, 840], [1, 660, 840]]
    assert spans(shifts_of(orders, lunch, dinner)) == [[0, 660, 840], [1, 1020, 1440]]
    with pytest.raises(CourierGymError, match="3 shift files without dates don't pair up with 2 days"):
        shifts_of(orders, lunch, dinner, lunch)


def test_unusable_shifts_are_counted(orders):
    log = shifts_of(
        orders[:10],
        {
            "on_time": "12:00",
            "off_time": ["15:00", "16:00", "17:00", "12:00", "11:50"],
            "lat": [60.17, 0, 63, 60.17, 60.17],
            "lng": [24.94, 0, 24.94, 24.94, 24.94],
            "vehicle": "Bicycle",
        },
    )
    assert log.skipped_shift_counts == {"an end at or before the start": 2, "a start far from the city": 1}
    assert log.shifts["x"].isna().tolist() == [False, True]
    assert set(log.shifts["vehicle"]) == {"bicycle"}


def test_shifts_of_other_days_are_an_error(orders):
    with pytest.raises(CourierGymError, match="no shift falls on a day of the order log"):
        shifts_of(orders, {"start": ["2023-03-10 20:00"], "end": ["2023-03-10 22:00"]})
