"""`CourierFleet-v0`: one minute's assignments, bundles and moves, as tables. It observes a whole snapshot."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.envs.city import CityCore, CityRecords
from courier_gym.envs.core import Step
from courier_gym.envs.single import BaseEnv
from courier_gym.errors import CourierGymError, unknown
from courier_gym.jit import fixed_kernel, inlined
from courier_gym.scenarios.day import HOURS, MOST_ROWS, QUARTERS
from courier_gym.sim.columns import FLEET_COLUMNS
from courier_gym.sim.cost import day_cost
from courier_gym.sim.minute import assign, is_over, move, tick
from courier_gym.sim.routes import CHEAPEST
from courier_gym.sim.snapshots import Sizes, table_sizes, take_snapshot
from courier_gym.sim.state import IDLE, World, world_at

# The parts of an action, in the order in which they take effect, and the columns of their rows.
_PARTS = {
    "insert": ("courier", "order", "pickup_after", "dropoff_after"),
    "assign": ("courier", "order"),
    "move": ("courier", "zone"),
}
_NO_ROWS = {name: np.zeros((0, len(columns)), np.int64) for name, columns in _PARTS.items()}
_BOUND = 1e12
_OUT_OF_RANGE = -1  # in place of a step's minutes


class FleetCore(CityCore):
    def __init__(self, count: int, candidates: int = 12, **kwargs: Any) -> None:
        super().__init__(count, candidates=candidates, **kwargs)
        widths, zones = {name: len(columns) for name, columns in FLEET_COLUMNS.items()}, self.map.zone_count
        shapes = {
            "clock": (widths["clock"],),
            "day": (widths["day"],),
            "zones": (zones, widths["zones"]),
            "top_speeds": (len(self.map.travel.vehicles),),
            "rain": (HOURS,),
            "counts": (QUARTERS, zones),
        }
        tables: dict[str, spaces.Space[Any]] = {
            name: spaces.Sequence(_numbers(width), stack=True) for name, width in widths.items()
        }
        self.observation_space = spaces.Dict(
            tables | {name: _numbers(*shape) for name, shape in shapes.items()}
        )
        self._parts = {name for name in _PARTS if name != "insert" or self.rules.stacking}
        self.action_space = spaces.Dict(
            {
                name: spaces.Sequence(
                    spaces.Box(0, MOST_ROWS - 1, (len(_PARTS[name]),), np.int64), stack=True
                )
                for name in sorted(self._parts)
            }
        )
        self._found, self._rewarded = np.empty(self.candidates, np.int64), 0.0

    def restart_one(self, snapshot: Any = None) -> tuple[Any, dict[str, Any]]:
        self.start_days([0], snapshot)
        obs = self.step_one({})[0] if snapshot is None else self.snapshot(0)
        self._rewarded = 0.0
        return obs, {"minutes": 0}

    def step_one(self, action: Any) -> Step:
        parts = self._parts_of(action)
        minutes, cost, is_over, sizes = _step(self.simulation.handle, *parts.values())
        if minutes == _OUT_OF_RANGE:
            _check_range(parts)
        reward, self._rewarded = self._rewarded - cost, cost
        return (
            take_snapshot(self.simulation, 0, self._found, sizes),
            reward,
            is_over,
            False,
            {"minutes": minutes},
        )

    def check_action(self, action: Any) -> dict[str, Array]:
        parts = self._parts_of(action)
        _check_range(parts)
        return {name: rows for name, rows in parts.items() if name in self._parts}

    def _parts_of(self, action: Any) -> dict[str, Array]:
        if type(action) is not dict and not isinstance(action, Mapping):
            raise CourierGymError(
                f"the action must be a dict of 'assign' and 'move' rows, not a {type(action).__name__}."
            )
        parts = _NO_ROWS.copy()
        for name, given in action.items():
            if name not in self._parts:
                if name in _PARTS:
                    raise CourierGymError("'insert' needs stacking=true: without it, use 'assign'.")
                raise unknown("part of an action", name, sorted(self._parts))
            parts[name] = _rows(given, name)
        return parts


class FleetEnv(BaseEnv, CityRecords):
    """One step takes all of a minute's assignments and moves, and observes all that is known, as tables.

    Args:
        render_mode: "rgb_array" or "ansi".
        **kwargs: `scenario`, `split`, `candidates`, and any parameter of the city.
    """

    core_type = FleetCore


@fixed_kernel
def _step(
    worlds: World, insertions: Array, assignments: Array, moves: Array
) -> tuple[int, float, bool, Sizes]:
    """Returns the minutes that passed, the day's cost so far, whether it is over, and the tables' sizes."""
    world = world_at(worlds, 0)
    known, clock, began = world.known, world.known.clock, world.known.clock.minute
    if not (_in_range(insertions) and _in_range(assignments) and _in_range(moves)):
        return _OUT_OF_RANGE, 0.0, False, table_sizes(known, world.indexes)
    for row in insertions:
        if row[2] <= row[3]:
            assign(world, row[0], row[1], (row[2], row[3]))
        else:
            clock.invalid += 1
    for row in assignments:
        assign(world, row[0], row[1], (CHEAPEST, CHEAPEST))
    for row in moves:
        move(world, row[0], row[1])
    while not is_over(clock):
        tick(world)
        if _has_decision(world):
            break
    return (
        clock.minute - began,
        day_cost(clock, known.rules),
        is_over(clock),
        table_sizes(known, world.indexes),
    )


@inlined
def _in_range(rows: Array) -> bool:
    fits = True
    for value in rows.flat:
        fits &= 0 <= value < MOST_ROWS
    return fits


@inlined
def _has_decision(world: World) -> bool:
    for number in world.indexes.on_duty[: world.known.clock.on_duty]:
        if world.known.clock.waiting or world.known.couriers[number].stage == IDLE:
            return True
    return False


def _numbers(*shape: int) -> spaces.Box:
    return spaces.Box(-_BOUND, _BOUND, shape, np.float64)


def _rows(given: Any, name: str) -> Array:
    """Whole numbers of any type will do, since ids come from tables of floats."""
    empty = _NO_ROWS[name]
    if type(given) is np.ndarray and given.dtype == empty.dtype and given.shape[1:] == empty.shape[1:]:
        return given if given.flags.carray else given.copy()
    width = "four" if name == "insert" else "two"
    problem = f"{name!r} must be rows of {width} whole numbers, ({', '.join(_PARTS[name])})"
    try:
        rows = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise CourierGymError(f"{problem}.") from error
    if rows.shape != (0,) and rows.shape[1:] != empty.shape[1:]:
        raise CourierGymError(f"{problem}, not of shape {rows.shape}.")
    if (odd := rows[~np.isfinite(rows) | (rows != np.floor(rows)) | (np.abs(rows) > _BOUND)]).size:
        raise CourierGymError(f"{problem}, and {odd[0]:g} is not one.")
    return rows.reshape(-1, empty.shape[1]).astype(np.int64, order="C")


def _check_range(parts: dict[str, Array]) -> None:
    for name, rows in parts.items():
        if (outside := rows[(rows < 0) | (rows >= MOST_ROWS)]).size:
            raise CourierGymError(f"ids in {name!r} must be from 0 to {MOST_ROWS - 1:,}, not {outside[0]}.")
