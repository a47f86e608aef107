"""Logs and models. The floor is pandas and scikit-learn, given every setting."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import courier_gym
from speed.judging import charts, plain_loop
from speed.row import Row, Work
from speed.stepping import DISPATCH

_FEATURES = ["restaurant_lat", "restaurant_lon", "dropoff_lat", "dropoff_lon", "rain", "prep"]
_DAYS = 4


def read_orders(path: Path) -> pd.DataFrame:
    orders = pd.read_csv(path, parse_dates=["placed", "ready", "picked_up", "delivered"])
    minutes, prep = (
        (orders[end] - orders["placed"]).dt.total_seconds() / 60 for end in ("delivered", "ready")
    )
    return orders.assign(minutes=minutes, prep=prep)


def boost(orders: pd.DataFrame) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    orders = orders.dropna()
    return HistGradientBoostingRegressor(random_state=0).fit(orders[_FEATURES], orders["minutes"])


def boost_cancellations(orders: pd.DataFrame) -> None:
    from sklearn.ensemble import HistGradientBoostingClassifier

    HistGradientBoostingClassifier(random_state=0).fit(orders[_FEATURES], orders["cancelled"])


def boost_demand(counts: Any) -> None:
    from sklearn.ensemble import HistGradientBoostingRegressor

    HistGradientBoostingRegressor(random_state=0).fit(
        np.indices(counts.shape).reshape(3, -1).T, counts.ravel()
    )


def fit(inputs: Path):
    def floor(fitted: Any) -> Work:
        def read_boost_and_draw() -> None:
            orders = read_orders(inputs / "orders.csv")
            boost(orders)
            boost_cancellations(orders)
            boost_demand(fitted.history.counts)
            charts(4)

        return read_boost_and_draw

    files = {"couriers": inputs / "shifts.csv", "out": inputs / "refitted"}
    return lambda: courier_gym.fit(inputs / "orders.csv", **files), floor


def check(inputs: Path):
    def floor(_: Any) -> Work:
        model = boost(read_orders(inputs / "newer.csv"))
        return lambda: model.predict(read_orders(inputs / "newer.csv")[_FEATURES])

    return lambda: courier_gym.check(inputs / "city", inputs / "newer.csv"), floor


def simulate_log(inputs: Path):
    loop = functools.partial(plain_loop, DISPATCH, ["earliest-pickup"], _DAYS, scenario=inputs / "city")
    return lambda: courier_gym.simulate_log(inputs / "city", _DAYS), lambda _: loop


def delivery_time(inputs: Path):
    orders = read_orders(inputs / "newer.csv").dropna()
    work = functools.partial(courier_gym.models.fit_delivery_time, orders, "minutes", _FEATURES)
    return work, lambda _: lambda: boost(orders)


def cancellation(inputs: Path):
    orders = read_orders(inputs / "newer.csv").dropna(subset=_FEATURES)
    orders["cancelled"] = orders["minutes"].fillna(np.inf) > orders["minutes"].quantile(0.8)
    work = functools.partial(courier_gym.models.fit_cancellation_risk, orders, "cancelled", _FEATURES)
    return work, lambda _: lambda: boost_cancellations(orders)


def demand(inputs: Path):
    rng, zones = np.random.default_rng(0), round(10 * float((inputs / "scale").read_text()))
    counts = rng.poisson(rng.gamma(2, 1, (96, zones)), (20, 96, zones))
    return lambda: courier_gym.models.fit_demand(counts), lambda _: lambda: boost_demand(counts)


def segments(inputs: Path):
    points = pd.read_csv(inputs / "points.csv").drop(columns="label")

    def as_many_fits() -> None:
        from sklearn.cluster import KMeans

        for k in [*range(2, 9), *[5] * 20]:
            KMeans(k, n_init=10, random_state=0).fit(points[:2000].to_numpy())

    return lambda: courier_gym.models.find_segments(points), lambda _: as_many_fits


def zones(inputs: Path):
    doors = pd.read_csv(inputs / "newer.csv")[["dropoff_lat", "dropoff_lon"]].to_numpy() * 1e5

    def k_means() -> None:
        from sklearn.cluster import KMeans

        KMeans(30, random_state=0).fit(doors)

    return lambda: courier_gym.models.find_zones(doors, 30), lambda _: k_means


_BOOSTING, _NOTHING = "scikit-learn's boosting", "nothing"
ROWS = {
    "fit": Row(fit, "`fit`, with its report", "`read_csv`, three boosted models, four charts", "cli-fit"),
    "check": Row(check, "`check`", "`read_csv`, and one model's `predict`", _NOTHING),
    "simulate-log": Row(simulate_log, f"`simulate_log`, {_DAYS} days", "a plain loop", "cli-fit"),
    "delivery-time": Row(delivery_time, "`fit_delivery_time`", _BOOSTING, _NOTHING),
    "cancellation": Row(cancellation, "`fit_cancellation_risk`", _BOOSTING, _NOTHING),
    "demand": Row(demand, "`fit_demand`", _BOOSTING, _NOTHING),
    "segments": Row(segments, "`find_segments`", "as many `KMeans` fits", _NOTHING),
    "zones": Row(zones, "`find_zones`", "`KMeans`", _NOTHING),
}
