"""The forecasts, on public data."""

import numpy as np
import pandas as pd
from common import Rows, data_folder, table

import courier_gym
from courier_gym.models import Fitted, fit_demand


def name(fitted: Fitted, candidate: str) -> str:
    return f"**{candidate}** (chosen)" if candidate == fitted.chosen else candidate


@table
def demand_taiwan() -> Rows:
    """The demand models on the Taiwan data."""
    train, test = (pd.read_csv(data_folder() / f"taiwan/data_{part}_15min.csv") for part in ("train", "test"))
    table = pd.concat([train, test]).sort_values(["day", "hour", "per_15min", "vendor_geohash"])
    counts = table["order_count"].to_numpy().reshape(table["day"].nunique(), 96, -1)
    weekdays = table.groupby("day")["day_of_week"].first().to_numpy()
    fitted = fit_demand(counts, weekdays, test_days=test["day"].nunique())
    return [
        {"Model": name(fitted, score.candidate)}
        | {key.upper(): f"{value:.3f}" for key, value in score.measures.items()}
        for score in fitted.scores
    ]


@table
def delivery_time_wolt() -> Rows:
    """The delivery-time models on the last fifth of the Wolt log."""
    fitted = courier_gym.fit(data_folder() / "wolt/orders_autumn_2020.csv")
    orders, model = fitted.history.orders, fitted.forecasts.delivery_time
    last_fifth = slice(int(0.8 * len(orders)), None)
    assert len(fitted.history.fitted) <= last_fifth.start
    minutes, estimate = (orders[field].to_numpy()[last_fifth] for field in ("delivered", "estimate"))
    features = {feature: values[last_fifth] for feature, values in fitted.forecasts.features.items()}
    answers = {
        "the platform's own estimate": (estimate, estimate),
        "the mean": (
            model.model.simple.simple.predict(features),
            model.model.simple.simple.promise(features),
        ),
        "the simple model": (model.model.simple.predict(features), model.model.simple.promise(features)),
        name(model, model.chosen): (model.model.predict(features), model.model.promise(features)),
    }
    return [
        {
            "Model": label,
            "MAE, minutes": f"{np.nanmean(np.abs(minutes - predicted)):.2f}",
            "Promise kept": f"{(minutes <= promised).mean():.1%}",
        }
        for label, (predicted, promised) in answers.items()
    ]
