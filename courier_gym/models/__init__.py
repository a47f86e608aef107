"""Forecasts and groups, as small functions on plain tables. Fitted models are arrays and predict in NumPy."""

from courier_gym.models.clustering import Segmentation, Zones, find_segments, find_zones, nearest
from courier_gym.models.demand import DemandModel, demand_profile, fit_demand, forecast_days
from courier_gym.models.outcomes import (
    CancellationModel,
    DeliveryTimeModel,
    fit_cancellation_risk,
    fit_delivery_time,
)
from courier_gym.models.selection import Fitted, Score

__all__ = [
    "CancellationModel",
    "DeliveryTimeModel",
    "DemandModel",
    "Fitted",
    "Score",
    "Segmentation",
    "Zones",
    "demand_profile",
    "find_segments",
    "find_zones",
    "fit_cancellation_risk",
    "fit_delivery_time",
    "fit_demand",
    "forecast_days",
    "nearest",
]
