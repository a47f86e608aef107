"""Typed parameters: dataclass fields that know their range, and that a flat keyword can change."""

import dataclasses
import math
import numbers
from typing import Any, TypeVar

import numpy as np

from courier_gym.errors import CourierGymError, unknown

Holder = TypeVar("Holder")


def number(default: float | None, low: float, high: float, meaning: str, *, whole: bool = False) -> Any:
    """A numeric field. None is allowed only where it is the default."""
    metadata = {"meaning": meaning, "range": (low, high), "whole": whole}
    return dataclasses.field(default=default, metadata=metadata)


def switch(default: bool, meaning: str) -> Any:
    return dataclasses.field(default=default, metadata={"meaning": meaning})


def check_number(name: str, value: Any, low: float, high: float, *, whole: bool = False) -> Any:
    """`value` as a plain int or float, or an error that gives the range and the nearest valid value."""
    kind = "a whole number" if whole else "a number"
    problem = f"{name} must be {kind} from {low:,.10g} to {high:,.10g}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
        raise CourierGymError(f"{problem}.")
    nearest = min(max(float(value), low), high)
    nearest = round(nearest) if whole else nearest
    if nearest != value:
        raise CourierGymError(f"{problem}; the nearest valid value is {nearest:,.10g}.")
    return int(nearest) if whole else float(nearest)


def check_parameters(holder: Any) -> None:
    """For `__post_init__`: check each parameter, and store it as a plain Python value."""
    for field in _parameter_fields(holder):
        value = getattr(holder, field.name)
        if "range" not in field.metadata:
            if not isinstance(value, int | np.bool_) or value not in (True, False):
                raise CourierGymError(f"{field.name} must be true or false, not {value!r}.")
            value = bool(value)
        elif value is not None or field.default is not None:
            value = check_number(field.name, value, *field.metadata["range"], whole=field.metadata["whole"])
        object.__setattr__(holder, field.name, value)


def parameters_of(holder: Any) -> dict[str, Any]:
    """The parameters of a dataclass and of the dataclasses in its fields, by their flat names."""
    found = {field.name: getattr(holder, field.name) for field in _parameter_fields(holder)}
    for part in _parts(holder).values():
        found.update(parameters_of(part))
    return found


def with_settings(holder: Holder, settings: dict[str, Any], others: tuple[str, ...] = ()) -> Holder:
    """A copy with parameters changed by flat name. `others` are the caller's own keywords, to suggest."""
    known = parameters_of(holder)
    for name in settings:
        if name not in known:
            raise unknown("argument", name, [*others, *known])
    return _changed(holder, settings)  # type: ignore[no-any-return]


def _changed(holder: Any, settings: dict[str, Any]) -> Any:
    changes = {
        field.name: settings[field.name] for field in _parameter_fields(holder) if field.name in settings
    }
    for name, part in _parts(holder).items():
        if settings.keys() & parameters_of(part).keys():
            changes[name] = _changed(part, settings)
    return dataclasses.replace(holder, **changes) if changes else holder


def _parameter_fields(holder: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(holder) if "meaning" in field.metadata]


def _parts(holder: Any) -> dict[str, Any]:
    values = {field.name: getattr(holder, field.name) for field in dataclasses.fields(holder)}
    return {name: value for name, value in values.items() if dataclasses.is_dataclass(value)}
