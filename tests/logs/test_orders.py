import numpy as np
import pandas as pd
import pytest

from courier_gym import CourierGymError, storage
from courier_gym.fitting.log import Reading, parse_columns, parse_near, read_log
from courier_gym.tables import write_csv


def test_one_order_by_hand(orders):
    one = orders[:1].assign(restaurant_lat=60.0, restaurant_lon=25.0, customer_lat=60.01, customer_lon=25.02)
    log = read_log(one.assign(ready_time="11:52", eta=35, weather="Heavy rain", status="Delivered"))
    order = log.orders.iloc[0]
    # A hundredth of a degree is 1,112 m northwards, and half as much eastwards at 60 degrees.
    assert (order["x"], order["y"]) == (1111.95, 1111.95)
    assert order[["placed", "ready", "estimate", "rain", "cancelled"]].tolist() == [700, 12, 35, 1, False]
    assert (log.reading.origin, log.days[0].name) == ((60, 25), "2024-03-10")


def test_files_as_people_save_them(orders, saved, tmp_path, assert_same):
    european = saved(orders.rename(columns=str.upper).sample(frac=1, random_state=0), sep=";", decimal=",")
    european.write_bytes(b"Orders in March\n\n" + european.read_bytes().replace(b"\n", b"\n;;\n", 5))
    orders.to_parquet(tmp_path / "a.parquet")
    orders.replace("=1+1", "'=1+1").to_excel(tmp_path / "a.xlsx", startrow=2)
    orders[25:].to_parquet(tmp_path / "rest.parquet")
    overlapping = [tmp_path / "rest.parquet", saved(orders[:40], "start.tsv", sep="\t")]
    for source in (european, tmp_path / "a.parquet", tmp_path / "a.xlsx", overlapping):
        log = read_log(source)
        assert_same(log, read_log(orders))
        assert log.restaurant_names.tolist() == ["=1+1", "<script>", "Café", "Grill, Bar"]


def test_orders_of_one_minute_come_in_one_sequence(orders, assert_same):
    orders["delivered_at"] -= orders["placed_at"] - orders["placed_at"][0]
    orders = orders.assign(placed_at=orders["placed_at"][0], customer_lat=60.17, customer_lon=24.95)
    assert_same(read_log(orders), read_log(orders[::-1]))


def test_without_ids_only_a_repeat_in_another_file_is_dropped(orders):
    twice = pd.concat([orders, orders[:1]]).drop(columns="order_id")
    assert len(read_log(twice).orders) == 61
    assert read_log([twice, twice[:5]]).skipped_counts == {"a repeat of another row": 5}


def test_unusable_rows_are_counted_and_do_not_stretch_the_map(orders, saved, tmp_path):
    orders = orders.astype(object).assign(order_id="=1+1")
    orders.loc[0, ["customer_lat", "customer_lon"]] = 0
    orders.loc[1, ["restaurant_lat", "restaurant_lon"]] = 24.9, 60.1
    orders.loc[2, "customer_lat"] = 61.5
    orders.loc[3:4, "placed_at"] = ["soon", "2004-03-10 12:00"]
    orders.loc[5, "delivered_at"] = "2024-03-09 12:00"
    log = read_log(saved(orders))
    assert dict(zip(log.skipped["line"], log.skipped["reason"], strict=True)) == {
        2: "no drop-off position",
        3: "a restaurant far from the city",
        4: "a drop-off over 50 km away",
        5: "no readable placement time",
        6: "a date over a year from the others",
    }
    assert (len(log.orders), sum(log.skipped_counts.values())) == (55, 5)
    assert log.orders[["x", "y"]].abs().max().max() < 5000
    assert log.orders["delivered"].isna().sum() == 1
    assert "line 7: 'delivered_at'" in log.notes[0]
    write_csv(log.skipped, tmp_path / "skipped.csv")
    assert ",=1+1" not in (tmp_path / "skipped.csv").read_text()


def test_mostly_unusable_is_refused(orders):
    orders.loc[:30, "customer_lat"] = np.nan
    with pytest.raises(
        CourierGymError, match=r"31 with no drop-off position.*line 1: 'customer_lat' is empty"
    ):
        read_log(orders)


def test_several_cities(orders):
    orders.loc[:9, ["restaurant_lat", "customer_lat"]] -= 0.73
    with pytest.raises(
        CourierGymError, match=r"2 cities: 50 orders near 60\.1.*10 orders near 59\.4.*--near"
    ):
        read_log(orders)
    log = read_log(orders, near=parse_near("59.4, 24.7"))
    assert (len(log.orders), log.skipped_counts) == (10, {"a restaurant in another city": 50})
    with pytest.raises(CourierGymError, match="no orders are near"):
        read_log(orders, near=(48.1, 11.6))


def test_newer_orders_are_read_like_the_fitted_ones(orders, tmp_path):
    orders = orders.rename(columns={"placed_at": "aika"})
    whole = read_log(orders, columns=parse_columns(["placed=AIKA"]))
    storage.save(whole.reading, tmp_path / "reading.npz")
    newer = read_log(orders[-1:], like=storage.load(Reading, tmp_path / "reading.npz"))
    assert (
        newer.orders[["placed", "x", "y"]].values.tolist()
        == whole.orders[["placed", "x", "y"]].values[-1:].tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no column for placed. Name one with --column placed=NAME"),
        ({"columns": {"plaecd": "aika"}}, "Did you mean 'placed'"),
        ({"columns": {"placed": "aiak"}}, "Did you mean 'aika'"),
        ({"columns": {"placed": "aika", "ready": "aika"}}, "named for two fields"),
        ({"utc": True}, "needs the city's --timezone"),
        ({"timezone": "Europe/Helsinky"}, "Did you mean 'Europe/Helsinki'"),
        ({"dates": "dayfirst"}, "Did you mean 'day-first'"),
    ],
)
def test_errors_name_the_nearest_choice(orders, options, message):
    with pytest.raises(CourierGymError, match=message):
        read_log(orders.rename(columns={"placed_at": "aika"}), **options)


def test_an_estimate_that_is_the_outcome_is_not_used(orders):
    log = read_log(orders.assign(eta=orders["delivered_at"]))
    assert "estimate" not in log.orders
    assert "eta" in log.ignored


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("status", "CANCELLED_BY_USER", "delivered"),
        ("is_cancelled", True, False),
        ("Canceled", "Yes", "No"),
        ("cancelled", 1.0, 0.0),
        ("cancelled_at", "2024-03-10 12:00", None),
        ("cancellation_reason", "too slow", "n/a"),
    ],
)
def test_cancellations(orders, header, yes, no):
    log = read_log(orders.assign(**{header: [yes] * 3 + [no] * 57}))
    assert (
        log.orders["cancelled"].tolist()
        == log.orders["delivered"].isna().tolist()
        == [True] * 3 + [False] * 57
    )


def test_preparation_is_a_length_of_time_or_nothing(orders):
    assert set(read_log(orders.assign(prep_time=12)).orders["ready"]) == {12}
    began = (orders["placed_at"] + pd.Timedelta(minutes=1)).dt.strftime("%H:%M:%S")
    assert "ready" not in read_log(orders.assign(prep_time=began)).orders


def test_wolt(data):
    log = read_log(data / "wolt" / "orders_autumn_2020.csv", timezone="Europe/Helsinki", utc=True)
    assert (len(log.orders), len(log.days), log.skipped_counts) == (18_706, 61, {})
    assert log.ignored == ("ACTUAL_DELIVERY_MINUTES - ESTIMATED_DELIVERY_MINUTES",)
    assert log.orders.loc[0, ["placed", "estimate", "delivered"]].tolist() == [9 * 60 + 7, 29, 10]


@pytest.mark.parametrize(("city", "count"), [("bogota", 31_199), ("cali", 23_629), ("pereira", 2_656)])
def test_rappi(data, city, count):
    folder = data / "rappi" / city
    log = read_log(folder.glob("*/orders.csv"), couriers=folder.glob("*/couriers.csv"))
    assert (len(log.orders), log.skipped_counts, log.ignored) == (count, {}, ("preparation_time",))
    assert "delivered" not in log.orders
    assert log.orders["ready"].between(1, 360).all()
    assert log.shifts["day"].nunique() == len(log.days)
