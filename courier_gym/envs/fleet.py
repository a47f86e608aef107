"""`CourierFleet-v0`: one minute's assignments, bundles and moves, as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.envs.city import CityEpisodes, CityRecords
from courier_gym.envs.core import Step
from courier_gym.envs.single import BaseEnv
from courier_gym.errors import CourierGymError, unknown
from courier_gym.scenarios.day import MOST_ROWS
from courier_gym.sim.fleet_columns import FLEET_COLUMNS
from courier_gym.sim.fleet_view import OUT_OF_RANGE, fleet_tables, step_fleet

_ROWS = {"assign": "(courier, order)", "move": "(courier, zone)"}
_NO_ROWS = np.zeros((0, 2), np.int64)
_BOUND = 1e12


class FleetCore(CityEpisodes):
    def __init__(self, count: int, candidates: int = 12, **kwargs: Any) -> None:
        super().__init__(count, candidates=candidates, **kwargs)
        widths = {name: len(columns) for name, columns in FLEET_COLUMNS.items()}
        tables: dict[str, spaces.Space[Any]] = {
            name: spaces.Sequence(_numbers(width), stack=True) for name, width in widths.items()
        }
        tables["clock"] = _numbers(widths["clock"])
        tables["zones"] = _numbers(self.map.zone_count, widths["zones"])
        self.observation_space = spaces.Dict(tables)
        self.action_space = spaces.Dict(
            {
                name: spaces.Sequence(spaces.Box(0, MOST_ROWS - 1, (2,), np.int64), stack=True)
                for name in _ROWS
            }
        )
        self._scratch = np.empty(self.candidates, np.int64)

    def restart_one(self) -> tuple[Any, dict[str, Any]]:
        self.deal(0)
        return self._advance(_NO_ROWS, _NO_ROWS, restart=True)[0], {"minutes": 0}

    def step_one(self, action: Any) -> Step:
        return self._advance(*_tables_of(action), restart=False)

    def check_action(self, action: Any) -> dict[str, Array]:
        assignments, moves = _tables_of(action)
        _check_range(assignments, moves)
        return {"assign": assignments, "move": moves}

    def _advance(self, assignments: Array, moves: Array, restart: bool) -> Step:
        worlds = self.simulation.worlds
        minutes, reward, is_over, waiting, on_duty = step_fleet(worlds, assignments, moves, restart)
        if minutes == OUT_OF_RANGE:
            _check_range(assignments, moves)
        return (
            fleet_tables(worlds, waiting, on_duty, self._scratch),
            reward,
            is_over,
            False,
            {"minutes": minutes},
        )


class FleetEnv(BaseEnv, CityRecords):
    core_type = FleetCore


def _numbers(*shape: int) -> spaces.Box:
    return spaces.Box(-_BOUND, _BOUND, shape, np.float64)


def _tables_of(action: Any) -> tuple[Array, Array]:
    if type(action) is not dict and not isinstance(action, Mapping):
        raise CourierGymError(
            f"the action must be a dict of 'assign' and 'move' rows, not a {type(action).__name__}."
        )
    for name in action:
        if name not in _ROWS:
            raise unknown("part of an action", name, _ROWS)
    return _rows(action.get("assign", _NO_ROWS), "assign"), _rows(action.get("move", _NO_ROWS), "move")


def _rows(given: Any, name: str) -> Array:
    """Whole numbers of any type will do, since ids come from tables of floats."""
    if type(given) is np.ndarray and given.dtype == _NO_ROWS.dtype and given.shape[1:] == (2,):
        return given if given.flags.carray else given.copy()
    problem = f"{name!r} must be rows of two whole numbers, {_ROWS[name]}"
    try:
        rows = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise CourierGymError(f"{problem}.") from error
    if rows.shape != (0,) and rows.shape[1:] != (2,):
        raise CourierGymError(f"{problem}, not of shape {rows.shape}.")
    if (odd := rows[~np.isfinite(rows) | (rows != np.floor(rows)) | (np.abs(rows) > _BOUND)]).size:
        raise CourierGymError(f"{problem}, and {odd[0]:g} is not one.")
    return rows.reshape(-1, 2).astype(np.int64, order="C")


def _check_range(*tables: Array) -> None:
    for name, rows in zip(_ROWS, tables, strict=True):
        if (outside := rows[(rows < 0) | (rows >= MOST_ROWS)]).size:
            raise CourierGymError(f"ids in {name!r} must be from 0 to {MOST_ROWS - 1:,}, not {outside[0]}.")
