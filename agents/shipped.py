"""The weights that an agent is built with: the user's or those that ship, if they fit the env."""

from pathlib import Path
from typing import Any

from courier_gym import CourierGymError, NotAvailableError, Weights


def weights_that_fit(given: Weights | None, shipped: Path, shape: Any) -> Weights:
    """`shape` describes the env's observations and actions, as training stored it in `details["shape"]`."""
    if given is not None:
        if given.details["shape"] != shape:
            trained_on = given.details["scenario"] or given.env_id
            raise CourierGymError(
                f"these {given.agent} weights were trained on {trained_on}, whose spaces differ."
            )
        return given
    if shipped.is_file() and (weights := Weights.load(shipped)).details["shape"] == shape:
        return weights
    raise NotAvailableError("no weights that fit this scenario ship with the package.")


def scenario_name(env: Any) -> str:
    return str(getattr(env.unwrapped, "scenario_name", ""))
