"""Forecasts and groups, as small functions on plain tables. Fitted models are arrays and predict in NumPy."""

from courier_gym.models.cancellation import CancellationModel, fit_cancellation_risk
from courier_gym.models.choosing import Fitted, Score
from courier_gym.models.delivery_time import DeliveryTimeModel, fit_delivery_time
from courier_gym.models.demand import DemandModel
from courier_gym.models.demand_fitting import fit_demand, forecast_days
from courier_gym.models.profiles import demand_profile
from courier_gym.models.segments import Segmentation, find_segments
from courier_gym.models.zones import Zones, find_zones, nearest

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
