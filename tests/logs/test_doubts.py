"""Logs that are easy to misread. Each gives the right value, or an error whose option then does."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from courier_gym import CourierGymError
from courier_gym.cli.main import main
from courier_gym.fitting.log import read_log

FILES = Path(__file__).parent / "files"


def refused(source, message, **options):
    with pytest.raises(CourierGymError, match=message):
        read_log(source, **options)


def minutes_of(orders):
    return (orders["delivered_at"] - orders["placed_at"]).dt.seconds // 60


def with_lengths(orders, header, spell):
    return orders.drop(columns="delivered_at").assign(**{header: spell(minutes_of(orders))})


def on_the_clock(orders, spelling="%H:%M"):
    return orders.assign(
        **{name: orders[name].dt.strftime(spelling) for name in ("placed_at", "delivered_at")}
    )


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=name, index=False, header=name != "headless")
    return path


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("reference.csv", None, {}),
        ("two-sheets.xlsx", None, {}),
        ("falsch.csv", None, {}),
        ("day-fraction.csv", r"'delivery_time' holds '0.015278'.*delivered=days", {"delivered": "days"}),
        ("duration-mmss.csv", r"'delivery_time' holds '22:00'.*delivered=mm:ss", {"delivered": "mm:ss"}),
    ],
)
def test_copies_of_one_log(name, question, answer):
    if question:
        refused(FILES / name, question)
    log = read_log(FILES / name, units=answer)
    assert (len(log.orders), log.orders["cancelled"].sum()) == (66, 0)
    assert log.orders["delivered"].mean(skipna=False) == pytest.approx(32.1, abs=0.05)
    assert read_log(FILES / name, like=log.reading).orders.equals(log.orders)


def test_the_options_on_the_command_line(tmp_path, capsys):
    command = ["fit", str(FILES / "storniert.csv"), "--out", str(tmp_path / "city")]
    for options, message in [
        ([], "'status' holds 'geliefert' (52), 'storniert' (14)"),
        (["--cancelled", "stornirt"], "Did you mean 'storniert'"),
        (["--cancelled", "storniert", "--unit", "delivered=secs"], "Did you mean 'seconds'"),
        (["--encoding", "latin-99"], "unknown encoding"),
    ]:
        assert main(command + options) == 2
        assert message in capsys.readouterr().err


# Sheets and encodings


def test_every_sheet_of_orders_is_read_and_named(orders, tmp_path, assert_same):
    renamed = orders[30:].rename(columns={"placed_at": "Created at", "customer_lat": "dropoff_lat"})
    menu = pd.DataFrame({"dish": range(900), "price": 9})
    path = workbook(
        tmp_path / "a.xlsx", menu=menu, May=orders[:30], June=renamed.iloc[:, ::-1].assign(note="-")
    )
    log = read_log(path)
    assert_same(log, read_log(orders))
    assert log.sheets == ("May", "June")
    assert {"Sheets read in a.xlsx: May, June.", "Sheets not used: menu."} <= set(log.summary())


@pytest.mark.parametrize("name", ["typo", "translated", "headless"])
def test_a_sheet_that_may_hold_orders_is_not_dropped(orders, tmp_path, name):
    rest = orders[40:].rename(columns={"placed_at": "plcaed"} if name == "typo" else lambda text: text[::-1])
    path = workbook(tmp_path / "a.xlsx", first=orders[:40], **{name: rest})
    refused(path, f"the sheet '{name}' seems to hold more rows.*--sheet")
    assert len(read_log(path, sheets=["First"]).orders) == 40


def test_sheets_without_dates_are_days_and_may_stand_beside_the_shifts(orders, tmp_path):
    clocks, shifts = on_the_clock(orders), pd.DataFrame({"start": ["11:00"], "end": ["23:00"]})
    path = workbook(tmp_path / "a.xlsx", Mon=clocks[:10], Tue=clocks[10:15], shifts=shifts)
    log = read_log(path, couriers=path)
    assert np.bincount(log.orders["day"]).tolist() == [10, 5]
    assert log.shifts["on"].tolist() == [660, 660]


@pytest.mark.parametrize("name", ["windows-1252.csv", "utf-16.txt"])
def test_what_excel_saves(name):
    log = read_log(FILES / name)
    assert (len(log.orders), set(log.restaurant_names)) == (20, {"Café Olé"})


def test_another_encoding_is_named(orders, saved):
    path = saved(orders.assign(restaurant="北京烤鸭店"), encoding="gbk")
    assert set(read_log(path, encoding="gbk").restaurant_names) == {"北京烤鸭店"}


# Flags and statuses


def test_an_unknown_status_is_asked_about_once():
    refused(FILES / "storniert.csv", r"'geliefert' \(52\), 'storniert' \(14\).*--cancelled storniert")
    log = read_log(FILES / "storniert.csv", cancelled=["Storniert"])
    assert log.orders["cancelled"].sum() == 14
    assert read_log(FILES / "storniert.csv", like=log.reading).orders["cancelled"].sum() == 14
    newer = pd.read_csv(FILES / "storniert.csv").replace("storniert", "abgebrochen")
    refused(newer, "--cancelled abgebrochen", like=log.reading)


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("cancelled", "VRAI", "FAUX"),
        ("cancelled", "sí", "no"),
        ("is_cancelled", "是", "否"),
        ("cancelled", "ja", None),
        ("cancelled", -1, 0),
        ("cancelled", 2, 1),
        ("cancelled", 0, 1),
        ("status", "failed", "delivered"),
        ("status", "cancelado", "no cancelado"),
        ("status", "cancelled", "cancellation rejected"),
        ("order_status", 9, 4),
        ("status", "0", "1"),
        ("cancellation_reason", "zu langsam", "keine"),
    ],
)
def test_words_that_are_not_certain(orders, header, yes, no):
    orders[header] = [yes] * 3 + [no] * 57
    refused(orders, f"'{header}' holds .*'{str(yes).lower()}' .3.*--cancelled")
    assert read_log(orders, cancelled=[yes]).orders["cancelled"].tolist() == [True] * 3 + [False] * 57
    assert not read_log(orders, cancelled=["none"]).orders["cancelled"].any()


@pytest.mark.parametrize("never", [0, "0000-00-00 00:00:00", "1970-01-01 00:00:00", "31/12/9999", "NULL"])
def test_a_placeholder_is_no_time_of_cancellation(orders, never):
    log = read_log(orders.assign(cancelled_at=["2024-03-10 12:00"] * 3 + [never] * 57))
    assert log.orders["cancelled"].sum() == 3


def test_any_word_may_mean_cancelled(orders):
    orders["Grund"] = ["zu spät", "kalt", "falsch"] + [None] * 57
    log = read_log(orders, columns={"cancelled": "Grund"}, cancelled=["any"])
    assert log.orders["cancelled"].sum() == 3


def test_rain_in_unknown_words_or_codes_is_not_dry(orders):
    refused(orders.assign(rain=["sí", "no"] * 30), "'rain' holds 'sí'.*--column rain=none")
    assert "rain" in read_log(orders.assign(rain=["sí", "no"] * 30), columns={"rain": "none"}).ignored
    assert "weather" in read_log(orders.assign(weather=[800, 500] * 30)).ignored


# Lengths of time


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("delivery_hours", lambda minutes: minutes / 60),
        ("Delivery time (hrs)", lambda minutes: minutes / 60),
        ("delivery_duration_ms", lambda minutes: minutes * 60_000),
        ("delivery_days", lambda minutes: minutes / 1440),
        ("Delivery time (mm:ss)", lambda minutes: minutes.map("{}:00".format)),
        ("delivery_time", lambda minutes: minutes.map("00:{}".format)),
        ("delivery_time", lambda minutes: minutes.map("PT{}M".format)),
        ("delivery_time", lambda minutes: minutes.map("0h {}m".format)),
        ("delivery_time", lambda minutes: (minutes * 60).map("{} secs".format)),
        ("Time_taken(min)", lambda minutes: minutes.map("(min) {}".format)),
    ],
)
def test_a_stated_unit_is_read(orders, assert_same, header, spell):
    assert_same(read_log(with_lengths(orders, header, spell)), read_log(orders))


@pytest.mark.parametrize(
    ("header", "spell", "unit"),
    [
        ("delivery_time", lambda minutes: minutes / 60, "hours"),
        ("delivery_time", lambda minutes: minutes / 1440, "days"),
        ("delivery_time", lambda minutes: minutes * 60_000, "milliseconds"),
        ("delivery_minutes", lambda minutes: minutes * 60, "seconds"),
        ("delivery_seconds", lambda minutes: minutes, "minutes"),
        ("delivery_time", lambda minutes: minutes.map("{}:00.0".format), "mm:ss"),
        ("delivery_time", lambda minutes: minutes.map("{} Minuten".format), "minutes"),
        # A spreadsheet takes a typed 25:00 for 25 hours.
        ("delivery_time", lambda minutes: minutes.map("{}:00:00".format), "mm:ss"),
        ("delivery_time", lambda minutes: pd.to_timedelta(minutes, "h"), "mm:ss"),
    ],
)
def test_an_implausible_unit_is_asked_about(orders, assert_same, header, spell, unit):
    lengths = with_lengths(orders, header, spell)
    refused(lengths, f"'{header}' holds .*--unit delivered=.*{unit}")
    assert_same(read_log(lengths, units={"delivered": unit}), read_log(orders))


def test_each_file_has_its_own_form(orders, assert_same):
    lengths = with_lengths(orders[30:], "delivery_time", lambda minutes: minutes)
    assert_same(read_log([orders[:30], lengths]), read_log(orders))


def test_clock_times_with_points_are_not_minutes(orders, assert_same):
    assert_same(
        read_log(on_the_clock(orders, "%H.%M").assign(date=orders["placed_at"].dt.date)), read_log(orders)
    )


def test_two_units_in_one_column(orders):
    mixed = with_lengths(
        orders, "delivery_time", lambda minutes: minutes.where(orders.index % 5 > 0, minutes * 60)
    )
    refused(mixed, "'delivery_time' holds .* in two units")


def test_a_spreadsheets_own_durations(orders, tmp_path, assert_same):
    lengths = with_lengths(orders, "delivery_time", lambda minutes: pd.to_timedelta(minutes, "min"))
    book = openpyxl.Workbook()
    for row in (lengths.columns, *lengths.replace("=1+1", "'=1+1").itertuples(index=False)):
        book.active.append(list(row))
    book.save(tmp_path / "a.xlsx")
    assert_same(read_log(tmp_path / "a.xlsx"), read_log(orders))


def test_each_file_has_its_own_unit(orders, assert_same):
    minutes = with_lengths(orders[:30], "delivery_minutes", lambda minutes: minutes)
    seconds = with_lengths(orders[30:], "delivery_seconds", lambda minutes: minutes * 60)
    assert_same(read_log([minutes, seconds]), read_log(orders))


@pytest.mark.parametrize("hour", [1, 60, 100])
def test_times_of_day_as_numbers_are_not_lengths(orders, hour):
    at = orders["delivered_at"].dt
    orders["delivered_at"] = at.hour * hour + at.minute / (60 if hour == 1 else 1)
    refused(orders, "'delivered_at' holds .* times of day")


@pytest.mark.parametrize(("hours", "message"), [(-2, "before placement"), (2, "even the soonest")])
def test_a_column_on_another_clock(orders, hours, message):
    refused(orders.assign(delivered_at=orders["delivered_at"] + pd.Timedelta(hours=hours)), message)


def test_events_out_of_order(orders):
    refused(orders.assign(prep_time=90), "'prep_time' holds '90', which for 60 orders is after the delivery")
    assert set(read_log(orders.assign(prep_time=90), units={"prep": "seconds"}).orders["ready"]) == {1.5}


def test_a_flag_or_an_address_is_no_time(orders):
    log = read_log(
        orders.drop(columns="delivered_at").assign(delivered=[1, 1, 0] * 20, pickup="12 Main Street")
    )
    assert log.ignored == ("delivered", "pickup")


def test_the_quoted_and_the_actual_ready_time(orders):
    quote = orders["placed_at"] + pd.Timedelta(minutes=15)
    for columns in ({"estimated_ready_at": quote}, {"quoted_prep_minutes": 15}):
        assert "ready" not in read_log(orders.assign(**columns)).orders
        log = read_log(orders.assign(prep_time=18, **columns))
        assert log.orders[["quoted_prep", "ready"]].drop_duplicates().values.tolist() == [[15, 18]]


# Days and hours


def test_lost_hours_are_an_error(orders):
    refused(FILES / "timestamps-mmss.csv", "'placed' holds '00:00.0'.* the dates and hours are gone")
    refused(on_the_clock(orders, "%M:%S"), "the dates and hours are gone")
    refused(on_the_clock(orders, "%Y-%m-%d %I:%M"), "AM and PM seem to be missing")
    unix = orders["placed_at"].dt.as_unit("s").astype("int64")
    refused(orders.assign(placed_at=unix.map("{:.5E}".format)), "lost their last digits")


def test_days_of_the_month():
    log = read_log(FILES / "day-of-month.csv")
    assert np.bincount(log.orders["day"]).tolist() == [2, 2, 2]
    assert log.orders["delivered"].tolist() == [40, 30] * 3


@pytest.mark.parametrize(
    "spelling",
    [
        "%d",
        "%d/%m",
        "%d.%m.",
        "%b %d",
        "%d. März",
        "%A",
        "D%d",
        "%d de marzo de %Y",
        "%y%m%d",
        "%Y年%m月%d日",
    ],
)
def test_days_under_an_unknown_name(orders, spelling):
    days = orders["placed_at"].map(lambda time: time.to_pydatetime().strftime(spelling))
    shuffled = on_the_clock(orders).assign(Tag=days).sample(frac=1, random_state=0)
    refused(shuffled, "'Tag' seems to hold days.*--column date=Tag")
    if spelling in ("%d", "%Y年%m月%d日"):
        assert len(read_log(shuffled, columns={"date": "Tag"}).days) == 6


def test_several_days_without_any_dates(orders):
    clocks = on_the_clock(orders)
    for rows in (clocks, clocks[::-1], clocks[:20]):
        refused(rows, "start over again.*--column date=none")
    refused(clocks.assign(delivered_at=orders["delivered_at"]), "'delivered_at' seems to hold days")
    one_day = read_log(clocks, columns={"date": "none"})
    assert len(one_day.days) == 1
    refused(clocks, "start over again", like=one_day.reading)


def test_one_day_may_run_past_midnight_or_be_listed_by_restaurant(orders):
    evening = orders.assign(placed_at=pd.date_range("2024-03-10 18:00", periods=60, freq="8min"))
    evening = on_the_clock(evening).drop(columns="delivered_at")
    for rows in (evening, on_the_clock(orders).sort_values(["restaurant", "placed_at"])):
        rows = rows.assign(zone=rows["restaurant_lat"].rank().astype(int), paid=["cash", "card"] * 30)
        assert len(read_log(rows).orders) == 60


def test_day_numbers_that_come_round_again(orders):
    clocks, day = on_the_clock(orders), orders["placed_at"].dt.day
    refused(clocks.assign(day=day % 3 + 1), "'day' holds .* stand for several days.*--unit date=days")
    refused(clocks.assign(day=day % 3 + 1, weekday=day).sample(frac=1, random_state=0), "several days")
    refused(clocks.assign(date="2024-03-01"), "'date' holds '2024-03-01', .* several days")
    assert len(read_log(clocks.assign(day=day % 3 + 1), units={"date": "days"}).days) == 3


def test_a_month_of_shifts_is_not_one_day(orders):
    shifts = pd.DataFrame(
        {"Tag": np.repeat(range(10, 16), 2), "start": ["11:00", "17:00"] * 6, "end": "23:00"}
    )
    refused(orders, "--column shift_date=Tag", couriers=shifts)


def test_clock_times_from_a_spreadsheet(orders, tmp_path, assert_same):
    log = read_log(FILES / "excel-clock-times.csv")
    assert log.orders["placed"].tolist() == [720, 725, 790, 1100, 1435, 0]  # "1" is the midnight that follows
    assert log.orders["picked_up"].tolist() == [10, 10, 20, 10, 10, 10]
    times, date = ("placed_at", "delivered_at"), orders["placed_at"].dt.date
    parts = {name: (orders[name] - orders[name].dt.normalize()) / datetime.timedelta(1) for name in times}
    assert_same(read_log(orders.assign(date=date, **parts)), read_log(orders))


# Ids and offers


def test_long_ids_stay_apart_or_are_refused(orders, tmp_path, saved):
    ids = [2**60 + row % 20 for row in range(59)] + [None]
    table = pa.Table.from_pandas(orders).replace_schema_metadata().append_column("courier_id", pa.array(ids))
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert set(read_log(tmp_path / "a.parquet").orders["courier"]) == {"", *map(str, ids[:20])}
    rounded = orders.assign(courier_id=np.array(ids, float))
    spreadsheet = workbook(tmp_path / "a.xlsx", one=orders[:59].assign(courier_id=ids[:59]))
    for source in (rounded, saved(rounded), spreadsheet, orders.assign(courier_id="1.15292E+18")):
        refused(source, "'courier_id' holds .* lost their last digits.*--column courier=none")


def test_a_name_typed_in_several_ways_is_one_and_ids_keep_their_case(orders):
    log = read_log(
        orders.assign(courier=["Ann Lee"] * 54 + ["ANN LEE", "ann lee.", "aB3", "Ab3", "xYz", "XyZ"])
    )
    assert set(log.orders["courier"]) == {"Ann Lee", "aB3", "Ab3", "xYz", "XyZ"}


def test_waybills():
    log = read_log(FILES / "waybills.csv", timezone="Asia/Shanghai")
    orders, rows = log.orders, pd.read_csv(FILES / "waybills.csv")
    assert (len(orders), len(log.days), log.declined_offers, log.skipped_counts) == (240, 4, 30, {})
    assert orders[["delivered", "estimate"]].mean(skipna=False).round(1).tolist() == [25.6, 38]
    assert "ready" not in orders
    assert not any("Left out" in note for note in log.notes)
    # Order 4 was placed at 1665981476, declined by courier 5, and then taken by courier 4.
    order = orders[orders["order_id"] == "4"].iloc[0]
    assert (order["courier"], order["declines"], order["placed"] // 60) == ("4", 1, 12)
    events = order[["assigned", "accepted", "picked_up", "quoted_prep", "delivered"]]
    assert (events * 60).astype(float).round().tolist() == [90, 120, 754, 775, 1396]
    overlapping = read_log([rows[:200], rows[100:].sample(frac=1, random_state=0)], timezone="Asia/Shanghai")
    pd.testing.assert_frame_equal(overlapping.orders, orders)


def test_waybills_with_waves_a_pre_order_and_an_order_that_nobody_took():
    rows = pd.read_csv(FILES / "waybills.csv").assign(wave_id=7)
    rows = rows[(rows["order_id"] != 4) | (rows["is_courier_grabbed"] == 0)]
    rows.loc[0, ["is_prebook", "platform_order_time"]] = 1, 1665975752 - 86_400
    log = read_log(rows, timezone="Asia/Shanghai")
    orders = log.orders.set_index("order_id")
    assert (len(orders), len(log.days), log.declined_offers) == (240, 4, 30)
    assert orders.loc["4", ["courier", "wave"]].tolist() == ["", ""]
    assert orders.loc["4", ["assigned", "delivered"]].isna().all()
    assert orders.loc["84", ["wave", "delivered"]].tolist() == ["7", (1665976933 - 1665975757) / 60]


@pytest.mark.parametrize("places", [5, 6, 7])
def test_positions_in_whole_numbers(orders, assert_same, places):
    positions = [name for name in orders if name.endswith(("_lat", "_lon"))]
    orders[positions] = (orders[positions] - [54, 21] * 2).round(3)  # so that every unit is on the globe
    whole = orders.assign(**{name: (orders[name] * 10**places).round().astype(int) for name in positions})
    if places != 6:
        refused(whole, "--unit positions=e5, e6 or e7")
    assert_same(read_log(whole, units=None if places == 6 else {"positions": f"e{places}"}), read_log(orders))
