"""A city's parameters. Each is a keyword of `gym.make` and a key of `--set`."""

import math
from dataclasses import dataclass

from courier_gym.parameters import check_parameters, number, switch
from courier_gym.scenarios.day import ANY_NUMBER


@dataclass(frozen=True)
class Parameters:
    def __post_init__(self) -> None:
        check_parameters(self)


@dataclass(frozen=True)
class Rules(Parameters):
    """How a city is played. With every switch off, as by default, these are the Grubhub rules.

    Attributes:
        pickup_minutes: Service time at a restaurant.
        dropoff_minutes: Service time at a door.
        target_minutes: Click-to-door target, and the promise where there is no model.
        pay_per_order: A courier's pay for one delivery.
        pay_per_hour: Guaranteed pay for an hour on shift.
        stacking: A route may mix restaurants, and gain orders while food is carried.
        traffic: Travel slows by hour and weather, with noise.
        travel_noise: Standard deviation of a trip's log duration.
        rain_slowdown: Share that a downpour adds to travel times.
        late_kitchens: Some orders are ready later than quoted.
        late_share: Share of orders that are late.
        late_minutes: Mean delay of a late order.
        cancellations: Customers cancel an uncollected order when kept waiting.
        patience_minutes: Mean wait past the promise before a customer cancels.
        declines: Couriers decline some offers, and far ones more often.
        decline_share: Chance of declining an offer at the door.
        decline_per_km: Added chance for each km to the restaurant.
        breaks: Couriers must rest.
        break_after_minutes: Minutes on duty after which a break is due.
        break_minutes: Length of a break.
        pickup_limit: Couriers take no order from a restaurant that is too far.
        max_pickup_km: The distance beyond which a restaurant is too far.
    """

    pickup_minutes: int = number(4, 0, 60, "service time at a restaurant", whole=True)
    dropoff_minutes: int = number(4, 0, 60, "service time at a door", whole=True)
    target_minutes: float = number(
        40, 1, 600, "click-to-door target, and the promise where there is no model"
    )
    pay_per_order: float = number(10, 0, 1e6, "a courier's pay for one delivery")
    pay_per_hour: float = number(15, 0, 1e6, "guaranteed pay for an hour on shift")

    stacking: bool = switch(False, "a route may mix restaurants, and gain orders while food is carried")

    traffic: bool = switch(False, "travel slows by hour and weather, with noise")
    travel_noise: float = number(0.12, 0, 1, "standard deviation of a trip's log duration")
    rain_slowdown: float = number(0.35, 0, 5, "share that a downpour adds to travel times")

    late_kitchens: bool = switch(False, "some orders are ready later than quoted")
    late_share: float = number(0.2, 0, 1, "share of orders that are late")
    late_minutes: float = number(5, 0, 120, "mean delay of a late order")

    cancellations: bool = switch(False, "customers cancel an uncollected order when kept waiting")
    patience_minutes: float = number(30, 1, 600, "mean wait past the promise before a customer cancels")

    declines: bool = switch(False, "couriers decline some offers, and far ones more often")
    decline_share: float = number(0.03, 0, 1, "chance of declining an offer at the door")
    decline_per_km: float = number(0.02, 0, 1, "added chance for each km to the restaurant")

    breaks: bool = switch(False, "couriers must rest")
    break_after_minutes: int = number(180, 10, 1440, "minutes on duty after which a break is due", whole=True)
    break_minutes: int = number(20, 1, 240, "length of a break", whole=True)

    pickup_limit: bool = switch(False, "couriers take no order from a restaurant that is too far")
    max_pickup_km: float = number(5, 0, 1000, "that distance")

    @property
    def before_pickup(self) -> int:
        """The service minutes before the hand-over; an odd time has its longer half first."""
        return (self.pickup_minutes + 1) // 2

    @property
    def noise_in_force(self) -> float:
        """`travel_noise`, or 0 without `traffic`."""
        return self.travel_noise * self.traffic

    @property
    def max_pickup_metres(self) -> float:
        """`max_pickup_km` in metres, or infinity without `pickup_limit`."""
        return self.max_pickup_km * 1000 if self.pickup_limit else math.inf


@dataclass(frozen=True)
class Costs(Parameters):
    """A day's cost is avoidable minutes, weighted by segment, plus these parts.

    Attributes:
        broken_promise_cost: Cost of a broken promise, in minutes.
        lost_order_cost: Cost of a lost order, on top of its 120 minutes.
        empty_km_cost: Cost of a km driven empty, in minutes.
    """

    broken_promise_cost: float = number(5, 0, 1000, "cost of a broken promise, in minutes")
    lost_order_cost: float = number(0, 0, 10_000, "cost of a lost order, on top of its 120 minutes")
    empty_km_cost: float = number(0.1, 0, 1000, "cost of a km driven empty, in minutes")


@dataclass(frozen=True)
class WhatIf(Parameters):
    """Changes to the days that a city plays. None leaves a day as it is.

    Attributes:
        replay: Play the logged days instead of generating new ones.
        demand_scale: Multiplies the number of orders.
        fleet_scale: Multiplies the number of shifts.
        fleet: Number of shifts a day, before fleet_scale.
        speed_scale: Multiplies every courier's speed.
        capacity: Orders in one bundle, for every courier.
        extra_prep_minutes: Added to every preparation time.
        rain: Rain all day, from 0, dry, to 1, a downpour.
        model_promise: In a fitted city, promise what our model would, in place of the user's promise.
    """

    replay: bool = switch(False, "play the logged days instead of generating new ones")
    demand_scale: float = number(1, 0, 20, "multiplies the number of orders")
    fleet_scale: float = number(1, 0, 20, "multiplies the number of shifts")
    fleet: int | None = number(None, 0, 200_000, "number of shifts a day, before fleet_scale", whole=True)
    speed_scale: float = number(1, 0.1, 10, "multiplies every courier's speed")
    capacity: int | None = number(None, 1, ANY_NUMBER, "orders in one bundle, for every courier", whole=True)
    extra_prep_minutes: int = number(0, -60, 120, "added to every preparation time", whole=True)
    rain: float | None = number(None, 0, 1, "rain all day, from 0, dry, to 1, a downpour")
    model_promise: bool = switch(False, "promise what our model would, in place of the user's promise")


@dataclass(frozen=True)
class OneCourier(Parameters):
    """How `CourierAllocation-v0` scales a city down to one courier.

    Attributes:
        step_minutes: Length of one step.
        demand_share: Share of the city's orders that come to the courier.
    """

    step_minutes: float = number(10, 1, 120, "length of one step")
    demand_share: float = number(0.1, 1e-7, 100, "share of the city's orders that come to the courier")
