"""The square of land that a city's picture covers, and the forecast spread over it."""

import functools

import numpy as np

from courier_gym.arrays import Array
from courier_gym.scenarios.city import CityMap

HEAT_STEPS = 2.0 ** np.arange(-1, 7)  # orders an hour on a square km; one scale for every city
_CELLS = 132
_MARGIN_METRES = 2200  # about one delivery
_BLUR_METRES = 450


class Ground:
    """It depends on the restaurants alone, so its extent tells nothing of the day's orders."""

    def __init__(self, city_map: CityMap) -> None:
        low, high = np.quantile(city_map.restaurants, [0.02, 0.98], axis=0)
        span = float((high - low).max())
        self.metres = span + 2 * max(_MARGIN_METRES, 0.15 * span)
        self._centre = (low + high) / 2
        self._zones = city_map.restaurant_zones
        self._shares = 1 / np.bincount(self._zones)[self._zones]
        columns, rows = self.cells(city_map.restaurants, _CELLS, _CELLS).T
        self._cells = rows * _CELLS + columns
        cell = self.metres / _CELLS
        spread = max(_BLUR_METRES, 1.5 * cell)
        gaps = np.subtract.outer(np.arange(_CELLS), np.arange(_CELLS)) * cell
        self._blur = np.exp(-0.5 * (gaps / spread) ** 2) / (np.sqrt(2 * np.pi) * spread / 1000)

    def unit(self, points: Array) -> Array:
        """From metres to a square of side 1, with y downwards."""
        return np.asarray(0.5 + (points - self._centre) / self.metres * (1, -1))

    def cells(self, points: Array, columns: int, rows: int) -> Array:
        """The column and row of each point. What lies outside is pinned to the edge."""
        return np.asarray(np.clip(self.unit(points), 0, 1 - 1e-9) * (columns, rows), np.int64)

    def heat(self, forecast: Array) -> Array:
        """A grid of orders an hour on a square km. A zone's forecast is shared among its restaurants."""
        hourly = np.bincount(self._cells, 4 * forecast[self._zones] * self._shares, _CELLS * _CELLS)
        return np.asarray(self._blur @ hourly.reshape(_CELLS, _CELLS) @ self._blur, np.float32)


@functools.lru_cache(4)
def ground_of(city_map: CityMap) -> Ground:
    return Ground(city_map)
