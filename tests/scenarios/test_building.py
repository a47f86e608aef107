"""`make_city` and `City.save`."""

import numpy as np
import pandas as pd
import pytest
from towns import COURIERS, ORDERS, RESTAURANTS, write_town

import courier_gym
from courier_gym import CourierGymError, make_city
from courier_gym.toolkit import travel_minutes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TOWN = {
    "restaurants": pd.DataFrame(RESTAURANTS, columns=["restaurant", "x", "y"]),
    "orders": pd.DataFrame(ORDERS, columns=["order", "x", "y", "placed", "restaurant", "ready"]),
    "couriers": pd.DataFrame(COURIERS, columns=["courier", "x", "y", "start", "end"]).assign(speed=100),
}
BY_PLACE = {
    "places": {"place": ["a", "b", "c"], "x": [0, 1000, 0], "y": [0, 0, 1000]},
    "restaurants": {"place": ["a"]},
    "orders": {"restaurant": 0, "place": ["b", "c"], "placed": 600, "prep": 5},
    "couriers": {"start": 600, "end": 700, "speed": [333.3, 100], "vehicle": ["car", "bike"]},
}
MATRIX = np.array([[0, 7, 3], [11, 0, 13], [5, 9, 0]])
LONG = pd.DataFrame(
    [("abc"[start], "abc"[end], MATRIX[start, end]) for start, end in np.argwhere(MATRIX)],
    columns=["from", "to", "minutes"],
)


def changed(table, **columns):
    return TOWN | {table: TOWN[table].assign(**columns)}


def played(scenario, seed=0):
    env = courier_gym.make_env("CourierDispatch-v0", scenario=scenario)
    agent, (obs, info), ended = courier_gym.make_agent("earliest-pickup", env), env.reset(seed=seed), False
    while not ended:
        obs, _, ended, _, info = env.step(agent.act(obs, info))
    return env.unwrapped.orders_table()


def test_tables_in_any_form_play_as_the_grubhub_instance_does(tmp_path):
    expected = played(write_town(tmp_path / "town"))[["pickup", "dropoff", "courier", "avoidable_minutes"]]
    for name, table in changed("orders", placed=["10:00", "10:02", "10:04:30"]).items():
        table[:: -1 if name == "orders" else 1].to_csv(tmp_path / f"{name}.csv")
    arrays = {
        "restaurants": np.array([[0, 0], [2000, 0]]),
        "orders": TOWN["orders"]
        .assign(restaurant=[0, 0, 1])[["restaurant", "x", "y", "placed", "ready"]]
        .values,
        "couriers": [(*row[1:], 100) for row in COURIERS],
    }
    files = {name: tmp_path / f"{name}.csv" for name in TOWN}
    for tables in (TOWN, files, arrays, {name: table.to_dict("records") for name, table in TOWN.items()}):
        assert played(make_city(**tables, target_minutes=30))[expected.columns].equals(expected)


def test_degrees_become_metres():
    city = make_city(
        {"lat": [60.0], "lon": [25.0]},
        {"restaurant": [0], "Latitude": 60.01, "Longitude": 25.01, "placed": 0, "prep": 3, "promise": 25},
        {"start": ["0:00"], "end": pd.Timedelta(hours=25.5), "speed_kmh": 15, "capacity": 2},
    )
    (day,) = city.days
    assert day.orders[["x", "y"]].item() == pytest.approx((556, 1112), abs=1)
    assert day.shifts.item() == (0, 1530, 0, 0, 250, 2, 0)
    assert (city.map.origin, city.rules.target_minutes) == ((60, 25), 25)


def test_days_are_sorted_and_no_forecast_sees_its_own():
    def city_with(last_day_orders):
        days = ["2024-03-06"] * last_day_orders + ["2024-03-05", "2024-03-04"] * 3
        orders = {"day": days, "restaurant": "r1", "x": 0, "y": 900, "placed": 700, "prep": 9}
        couriers = {"day": days[:1] + days[-3:], "start": 600, "end": 800, "speed": 200}
        return make_city(TOWN["restaurants"], orders, couriers)

    city, busier = city_with(2), city_with(40)
    assert [(day.name[-2:], day.weekday, len(day.orders), len(day.shifts)) for day in city.days] == [
        ("04", 0, 3, 2),
        ("05", 1, 3, 1),
        ("06", 2, 2, 1),
    ]
    assert city.test_days == 1
    assert np.array_equal(city.demand_model.profile, busier.demand_model.profile)
    assert city.days[2].forecast[46].any()
    assert np.array_equal(city.days[2].forecast[:47], busier.days[2].forecast[:47])


def test_demand_makes_new_days_at_its_rates():
    demand = {"restaurant": ["r1", "r2"], "start": ["10:00", "10:30"], "end": "11:00", "orders": [100, 300]}
    city = make_city(**TOWN | {"orders": None}, demand=demand, trip_metres=(500, 0), prep_minutes=(8, 2))
    assert city.demand.rates[0, 39:45].tolist() == [[0, 0], [25, 0], [25, 0], [25, 150], [25, 150], [0, 0]]
    one, other = played(city, 0), played(city, 1)
    assert len(one) != len(other) == pytest.approx(400, abs=80)
    assert (one["ready"] - one["placed"]).mean() == pytest.approx(8, abs=0.5)

    examples = TOWN["orders"].drop(columns="order")
    hourly = make_city(**TOWN | {"orders": examples}, demand=[0] * 10 + [30] + [0] * 13)
    assert hourly.demand.rates.sum(axis=(0, 1)) == pytest.approx([20, 10])
    assert hourly.demand.typical_orders["prep"].tolist() == [10, 10, 1]


def test_a_matrix_of_minutes_in_any_form_gives_exactly_those_minutes(tmp_path):
    square = pd.DataFrame(MATRIX, list("abc"), list("abc")).iloc[::-1, [1, 0, 2]]
    square.to_csv(tmp_path / "square.csv")
    for minutes in (
        MATRIX,
        MATRIX.tolist(),
        LONG,
        square,
        tmp_path / "square.csv",
        {"Car": LONG, "bike": MATRIX},
    ):
        travel = make_city(**BY_PLACE, minutes=minutes).map.travel
        for vehicle, speed in enumerate((333.3, 100)):
            metres = travel.metres(travel.places[:, None], travel.places, vehicle).ravel()
            assert [travel_minutes(trip, speed, 1) for trip in metres] == MATRIX.ravel().tolist()


def test_each_vehicle_has_its_own_metres():
    both = pd.concat(
        [LONG.assign(vehicle=name, metres=LONG["minutes"] * by) for name, by in (("bike", 100), ("car", 200))]
    )
    travel = make_city(**BY_PLACE, metres=both.drop(columns="minutes")).map.travel
    assert travel.vehicles == ("car", "bike")
    assert travel.metres([(0, 0), (1000, 0)], [(1000, 0), (0, 0)], [[0], [1]]).tolist() == [
        [1400, 2200],
        [700, 1100],
    ]


def test_an_unused_column_is_named():
    with pytest.warns(UserWarning, match="the couriers table: these columns were not used: capacty"):
        make_city(**changed("couriers", capacty=2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            changed("orders", restaurant=["r1", "r9", "r2"]),
            "orders table, line 2: 'restaurant' must be one .* 'r9'",
        ),
        (changed("orders", ready=[610, 612, 604]), "orders table, line 3: the order is ready before"),
        (changed("orders", x=[0, None, 0]), "orders table, line 2: 'x' is empty"),
        (
            changed("orders", placed=["10:00", "noon", "10:05"]),
            "line 2: 'placed' must be minutes .* not 'noon'",
        ),
        (changed("orders", placed=[0.41, 0.42, 0.43]), "no fraction of a day"),
        (changed("orders", placed=pd.Timestamp("2024-03-04 10:00")), "'placed' must be minutes"),
        (changed("orders", placed=[10, 10.5, 11]), "no number of hours"),
        (changed("couriers", start=10, end=14), "line 1: 'end' must be .* no number of hours, not '14'"),
        (TOWN | {"orders": TOWN["orders"].drop(columns="ready").assign(prep=0.007)}, "no fraction of a day"),
        (changed("orders", order="o1"), "line 2: this order was listed before"),
        (changed("orders", day="04/03/2024"), "a date such as 2024-03-31"),
        (changed("orders", day="4 Mar 2024"), "a date such as 2024-03-31"),
        (changed("orders", day=45355), "a date such as 2024-03-31, not '45355'"),
        (changed("orders", lateness=-5), "line 3: `lateness` is before"),
        (changed("orders", promise=35) | {"target_minutes": 30}, "`promise` and target_minutes differ"),
        (changed("restaurants", restaurant="r1"), "restaurants table, line 2: this restaurant was listed"),
        (changed("couriers", speed=15), "couriers table, line 1: .* name it speed_kmh"),
        (changed("couriers", end="01:00"), "ends before it starts"),
        (changed("couriers", capacity=2.5), "whole number"),
        (changed("couriers", day=1), "'day' must be one of the days"),
        (TOWN | {"couriers": TOWN["couriers"].drop(columns="speed")}, "has no column 'speed'"),
        (TOWN | {"orders": TOWN["orders"].rename(columns={"x": "x (km)"})}, "is in km"),
        (
            {name: table.assign(x=table.x / 1e5, y=table.y / 1e5) for name, table in TOWN.items()},
            "metres wide",
        ),
        (TOWN | {"restaurants": np.zeros((2, 3))}, "must have the columns x, y"),
        (TOWN | {"restaurants": 5}, "cannot read the restaurants"),
        (TOWN | {"orders": None}, "either orders or demand"),
        (TOWN | {"demand": [1, 2, 3]}, "24 hours"),
        (TOWN | {"staking": True}, "Did you mean 'stacking'"),
        (TOWN | {"roads": "town.osm"}, "lat and lon"),
        (TOWN | {"metres": MATRIX}, "give both"),
        (BY_PLACE | {"minutes": MATRIX[:2]}, "3 places need a square matrix"),
        (BY_PLACE | {"minutes": LONG[1:]}, "the minutes from 'a' to 'b' are missing"),
        (BY_PLACE | {"minutes": pd.concat([LONG, LONG])}, "line 7: this trip was listed before"),
        (BY_PLACE | {"metres": {"car": -MATRIX}}, "the metres from 'a' to 'b' by car are -7"),
        (BY_PLACE | {"metres": {"car": MATRIX}}, "needs a matrix: unknown vehicle 'bike'"),
        (BY_PLACE | {"minutes": MATRIX, "couriers": BY_PLACE["couriers"] | {"vehicle": "car"}}, "one speed"),
    ],
)
def test_an_error_names_the_table_the_row_and_the_cause(arguments, message):
    with pytest.raises(CourierGymError, match=message):
        make_city(**arguments)


def test_a_saved_city_plays_the_same_and_replaces_only_its_own_kind(tmp_path):
    city = courier_gym.random_city(9)
    make_city(**TOWN).save(tmp_path / "city")
    city.save(tmp_path / "city")
    assert played(tmp_path / "city").equals(played(city))
    (tmp_path / "city" / "orders.csv").write_text("mine")
    with pytest.raises(CourierGymError, match=r"orders\.csv"):
        city.save(tmp_path / "city")
    assert (tmp_path / "city" / "orders.csv").read_text() == "mine"
