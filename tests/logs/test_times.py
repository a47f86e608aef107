import pandas as pd
import pytest

from courier_gym import CourierGymError
from courier_gym.fitting.log import read_log

HELSINKI = "Europe/Helsinki"


def respelled(orders, spell):
    return orders.assign(**{name: spell(orders[name]) for name in ("placed_at", "delivered_at")})


def in_utc(times):
    return times.dt.tz_localize(HELSINKI).dt.tz_convert("UTC")


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S+02:00",
        "%Y-%m-%d %H:%M EET",
        "%Y/%m/%d %H:%M",
        "%Y%m%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%d.%m.%Y %H.%M",
        "%d.%m.%Y %H.%M.%S",
        "%m/%d/%Y, %I:%M:%S %p",
        "%H:%M %d-%m-%Y",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%A, %B %d, %Y at %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%a %b %d %Y %H:%M:%S GMT+0200 (Eastern European Time)",
    ],
)
def test_date_spellings(orders, assert_same, spelling):
    assert_same(read_log(respelled(orders, lambda times: times.dt.strftime(spelling))), read_log(orders))


@pytest.mark.parametrize(
    "spell",
    [
        in_utc,
        lambda times: in_utc(times).dt.strftime("%Y-%m-%dT%H:%MZ"),
        lambda times: in_utc(times).dt.tz_convert("America/St_Johns").astype(str),
        lambda times: in_utc(times).dt.as_unit("s").astype("int64"),
        lambda times: in_utc(times).dt.as_unit("ms").astype("int64").astype(str),
        lambda times: times,
        lambda times: (times - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
    ],
)
def test_time_zones_and_numbers(orders, assert_same, spell):
    assert_same(read_log(respelled(orders, spell), timezone=HELSINKI), read_log(orders))


def test_times_without_an_offset_are_local_unless_said_to_be_utc(orders, assert_same):
    bare = respelled(orders, lambda times: in_utc(times).dt.tz_localize(None))
    assert_same(read_log(bare, timezone=HELSINKI), read_log(bare))
    converted = read_log(bare, timezone=HELSINKI, utc=True)
    assert_same(converted, read_log(orders))
    assert_same(read_log(bare, like=converted.reading), converted)


def test_a_delivery_across_the_change_to_summer_time_keeps_its_length(orders):
    orders = orders[:1].assign(placed_at="2024-03-31 02:50+02:00", delivered_at="2024-03-31 04:20+03:00")
    for timezone in (None, HELSINKI):
        assert read_log(orders, timezone=timezone).orders[["placed", "delivered"]].values.tolist() == [
            [170, 30]
        ]


def test_date_and_clock_in_two_columns_with_a_wrap_past_midnight(orders, assert_same):
    split = respelled(orders, lambda times: times.dt.strftime("%H:%M")).assign(
        date=orders["placed_at"].dt.date
    )
    assert (split["delivered_at"] < split["placed_at"]).any()
    assert_same(read_log(split), read_log(orders))


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("Delivery time (min)", lambda span: span.dt.seconds // 60),
        ("delivery_seconds", lambda span: span.dt.seconds),
        ("delivery_duration", lambda span: span.dt.seconds),
        ("delivery time", lambda span: (span.dt.seconds // 60).astype(str) + " min"),
        ("delivery_duration", lambda span: span),
        ("delivery_duration", lambda span: span.astype(str).str[-8:]),
    ],
)
def test_durations(orders, assert_same, header, spell):
    spans = spell(orders["delivered_at"] - orders["placed_at"])
    assert_same(read_log(orders.drop(columns="delivered_at").assign(**{header: spans})), read_log(orders))


def test_day_and_month_are_never_guessed(orders, assert_same):
    early = orders[:30]
    ambiguous = respelled(early, lambda times: times.dt.strftime("%m/%d/%Y %H:%M"))
    with pytest.raises(
        CourierGymError, match=r"line 1: .*03/10/2024.* --dates day-first or --dates month-first"
    ):
        read_log(ambiguous)
    fitted = read_log(ambiguous, dates="month-first")
    assert_same(fitted, read_log(early))
    assert_same(read_log(ambiguous, like=fitted.reading), fitted)


def test_one_typo_does_not_settle_the_order(orders):
    many = respelled(pd.concat([orders[:30]] * 5), lambda times: times.dt.strftime("%m/%d/%Y %H:%M"))
    many.iloc[0, 1] = "13/10/2024 12:00"
    with pytest.raises(CourierGymError, match="ambiguous"):
        read_log(many)


def test_a_later_file_settles_the_order(orders, saved, assert_same):
    spelled = respelled(orders, lambda times: times.dt.strftime("%d/%m/%Y %H:%M"))
    assert_same(read_log([saved(spelled[:20], "a.csv"), saved(spelled[20:], "b.csv")]), read_log(orders))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "some dates put the day first"),
        ("%y/%m/%d %H:%M", "%y/%m/%d %H:%M", "--dates day-first or --dates year-first"),
        ("%Y-%m-%d %H:%MZ", "%Y-%m-%d %H:%M+02:00", "several time zones"),
        ("%Y-%m-%d", "%Y-%m-%d", "no time of day"),
        ("%d %b %H:%M", "%d %b %H:%M", "no readable placement time"),
        ("%H", "%H", "no readable placement time"),
    ],
)
def test_what_is_unclear_is_named(orders, first, second, message):
    placed = orders["placed_at"]
    orders["placed_at"] = placed.dt.strftime(first).where(orders.index % 2 == 0, placed.dt.strftime(second))
    with pytest.raises(CourierGymError, match=message):
        read_log(orders)


def test_days_without_dates(orders, saved):
    clocks = respelled(orders, lambda times: times.dt.strftime("%H:%M"))
    log = read_log([saved(clocks[:10], "day10.csv"), saved(clocks[10:15], "day2.csv")])
    assert log.orders["day"].value_counts(sort=False).tolist() == [5, 10]
    numbered = read_log(clocks.assign(day=orders["placed_at"].dt.day))
    assert [day.name for day in numbered.days] == [f"day {number}" for number in range(10, 16)]


def test_many_days_are_not_read_as_one(orders, assert_same):
    placed, clocks = orders["placed_at"].dt, respelled(orders, lambda times: times.dt.strftime("%H:%M"))
    with pytest.raises(CourierGymError, match="Add --column date=fecha"):
        read_log(clocks.assign(fecha=placed.date))
    assert_same(read_log(clocks.assign(year=2024, month=placed.month, day=placed.day)), read_log(orders))


def test_a_flag_or_a_date_does_not_displace_the_delivery_time(orders, assert_same):
    cluttered = orders.assign(delivered="yes", delivered_date=orders["delivered_at"].dt.date, blob=b"\xff")
    assert_same(read_log(cluttered.rename(columns={"delivered_at": "dropoff_time"})), read_log(orders))
