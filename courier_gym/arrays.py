"""The types of arrays and of their rows."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one row of a record array
