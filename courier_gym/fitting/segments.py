"""Segments of a log's customers or, failing that, of its zones."""

import string
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import unknown
from courier_gym.fitting.history import History
from courier_gym.formatting import decimal
from courier_gym.models import Segmentation, find_segments
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import Segments

OCCASIONAL = "occasional"  # customers with too few fitted orders to have a profile, and new ones
_FEWEST_ORDERS = 3
_FEWEST_CUSTOMERS = 50
_DAY_STARTS = 5  # so that one in the morning counts as late, not early


@dataclass(frozen=True, eq=False)
class SegmentFit:
    tries: dict[str, Segmentation]  # by what was grouped: "customers" or "zones"; the last one is used
    segments: Segments
    of_orders: Array
    profiles: list[dict[str, str]]  # a row for each segment; none without segments


def fit_segments(history: History, weights: Mapping[str, float]) -> SegmentFit:
    tries = {}
    labels, profiles = np.zeros(len(history.orders), np.int64), pd.DataFrame()
    for kind, field, describe in (("customers", "customer", _customers), ("zones", "zone", _zones)):
        if (described := describe(history)) is None:
            continue
        traits, features = described
        tries[kind] = found = find_segments(features)
        if found.found:
            groups = pd.Series(found.assign(features), index=traits.index)
            unknown_group = len(found.sizes) if kind == "customers" else 0
            labels = history.orders[field].map(groups).fillna(unknown_group).to_numpy().astype(np.int64)
            profiles = traits.groupby(groups).mean().map("{:,.2f}".format)
            profiles.insert(0, kind, [f"{size:,}" for size in found.sizes])
            break
    names = (
        (*string.ascii_uppercase[: len(profiles)], OCCASIONAL)[: labels.max() + 1]
        if len(profiles)
        else ("all",)
    )
    segments = Segments(
        names, _weights(names, weights), _commonest_by_zone(history, labels) if len(profiles) else None
    )
    return SegmentFit(tries, segments, labels, _profile_rows(segments, labels, profiles))


def _customers(history: History) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Each regular customer's traits, and the same as features to cluster."""
    if not history.has("customer"):
        return None
    orders = history.fitted[history.fitted["customer"] != ""]
    by_customer = orders.assign(hour=(orders["placed"] / 60 - _DAY_STARTS) % 24 + _DAY_STARTS).groupby(
        "customer"
    )
    traits = pd.DataFrame({"orders each": by_customer.size(), "usual hour": by_customer["hour"].mean()})
    if history.has("value", len(orders) // 2):
        traits["mean value"] = by_customer["value"].mean().fillna(orders["value"].median())
    traits = traits[traits["orders each"] >= _FEWEST_ORDERS]
    if len(traits) < _FEWEST_CUSTOMERS:
        return None
    # Whole counts lie in stripes, which k-means would take for groups.
    blur = np.random.default_rng(0).uniform(-0.5, 0.5, len(traits))
    features = traits.assign(**{"orders each": np.log(traits["orders each"] + blur)})
    if "mean value" in traits:
        features["mean value"] = np.log1p(traits["mean value"].clip(lower=0))
    return traits, features


def _zones(history: History) -> tuple[pd.DataFrame, pd.DataFrame]:
    orders = history.fitted.assign(ready=history.prep_minutes[: len(history.fitted)])
    by_zone = orders.assign(evening=orders["hour"] >= 17).groupby("zone")
    traits = pd.DataFrame(
        {
            "orders a day": by_zone.size() / history.fitted_days,
            "mean km": by_zone["distance_km"].mean(),
            "share after 17:00": by_zone["evening"].mean(),
        }
    )
    for field, trait in (("ready", "preparation minutes"), ("value", "mean value"), ("items", "items")):
        if field in orders and by_zone[field].count().all():
            traits[trait] = by_zone[field].mean()
    return traits, traits


def _weights(names: tuple[str, ...], given: Mapping[str, float]) -> Array:
    weights = {name.casefold(): 1.0 for name in names}
    for name, weight in given.items():
        if name.casefold() not in weights:
            raise unknown("segment", name, names)
        weights[name.casefold()] = check_number(f"the weight of segment {name}", weight, 0, 100)
    return np.array(list(weights.values()))


def _commonest_by_zone(history: History, labels: Array) -> Array:
    votes = np.zeros((history.counts.shape[2], labels.max() + 1))
    np.add.at(votes, (history.fitted["zone"], labels[: len(history.fitted)]), 1)
    return np.asarray(votes.argmax(axis=1))


def _profile_rows(segments: Segments, labels: Array, profiles: pd.DataFrame) -> list[dict[str, str]]:
    if profiles.empty:
        return []
    rows = profiles.reindex(range(len(segments.names)), fill_value="")
    rows.insert(0, "segment", segments.names)
    rows["share of orders"] = [f"{share:.0%}" for share in np.bincount(labels) / len(labels)]
    rows["weight"] = [decimal(weight) for weight in segments.weights]
    return [{str(name): cell for name, cell in row.items()} for row in rows.to_dict("records")]
