"""The parts that the built-in agents are made of, for those who write a compiled agent of their own.

An ordinary agent needs none of them. Importing this module loads Numba.
"""

from courier_gym.envs.catalog import built_in_id
from courier_gym.jit import fixed_kernel, handle, inlined, kernel, subkernel
from courier_gym.scenarios.distances import Distances, locate, metres_between, travel_minutes, trip_metres
from courier_gym.sim.zones import worth_of_trips

__all__ = [
    "Distances",
    "built_in_id",
    "fixed_kernel",
    "handle",
    "inlined",
    "kernel",
    "locate",
    "metres_between",
    "subkernel",
    "travel_minutes",
    "trip_metres",
    "worth_of_trips",
]
