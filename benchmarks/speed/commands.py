"""Whole commands. The floor is a process that only loads the libraries which the command needs."""

from typing import NamedTuple

_TYPER = "import gymnasium, typer"
# Numba loads most of itself at the first call of a kernel, even a cached one.
_NUMBA = f"{_TYPER}, numba; numba.core.registry.cpu_target.target_context.refresh()"
_PANDAS = f"{_NUMBA}; import pandas"
_CHARTS = "; import matplotlib.figure"
_FIRST_STEP = """import gymnasium, courier_gym
env = gymnasium.make("CourierDispatch-v0")
env.reset(seed=0)
env.step(1)
"""


class Command(NamedTuple):
    words: str  # after `courier-gym`, or a line of Python. It runs in the folder of inputs
    floor: str
    compiles_as: str = ""


FIRST_RUNS = {
    "help": Command("--help", _TYPER, "nothing"),
    "list": Command("list", _TYPER, "nothing"),
    "first-table": Command("bench CourierAllocation-v0", _NUMBA),
    "first-step": Command(_FIRST_STEP, _NUMBA),
    "city-table": Command("bench CourierDispatch-v0", _NUMBA),
    "helsinki-table": Command("bench CourierAllocation-v0 --scenario helsinki", _NUMBA),
    "feedback": Command("feedback", _NUMBA),
}
_CITY = "CourierDispatch-v0 --scenario city"
SIZED = {
    "cli-bench": Command(
        f"bench {_CITY} --agent earliest-pickup --against none --report r.html",
        _NUMBA + _CHARTS,
        "first-step",
    ),
    "cli-watch": Command(
        f"watch {_CITY} --agent earliest-pickup --from 18:00 --to 19:00 --out day.gif",
        f"{_NUMBA}; import PIL.Image",
        "first-step",
    ),
    "cli-train": Command(
        "train linucb BanditClassification-v0 --scenario points.csv --out w.npz", _PANDAS, "bandit"
    ),
    "cli-fit": Command(
        "fit orders.csv --couriers shifts.csv --out refitted", f"{_PANDAS}, sklearn.ensemble{_CHARTS}"
    ),
    "cli-check": Command("check city newer.csv", f"{_TYPER}, pandas", "nothing"),
    "cli-record": Command(
        "record CourierAllocation-v0 --scenario city --episodes 100 --out d.csv", _PANDAS, "allocation"
    ),
    "cli-offline": Command(
        "offline decisions.csv --agent greedy --env CourierAllocation-v0", _PANDAS, "allocation"
    ),
}
