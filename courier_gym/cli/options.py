"""The options that several commands share, and how they print."""

import contextlib
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from courier_gym.errors import CourierGymError
from courier_gym.formatting import json_text

EnvArgument = Annotated[str, typer.Argument(metavar="ENV", help="An environment's id: see `list`.")]
ScenarioOption = Annotated[
    str | None, typer.Option("--scenario", metavar="S", help="A preset, a fitted city or a Grubhub folder.")
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a scenario's parameter.")
]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same result.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False, "none": None}

# These would collide with the keywords of `evaluate` and `train`.
_OWN_OPTIONS = re.compile(
    "against|agents?|budget_ms|env_id|episodes|epsilon|guard|jobs|out|progress|render_mode|scenario|scheduler|seed"
    "|shadow|steps|suite|sweep|wrappers?"
)


def setting_lists(pairs: list[str] | None) -> dict[str, list[Any]]:
    """Each `--set KEY=A,B` as its key and its values."""
    lists: dict[str, list[Any]] = {}
    for pair in pairs or ():
        key, _, values = (part.strip() for part in pair.partition("="))
        if not key or not all(values.split(",")):
            raise CourierGymError(f"--set takes KEY=VALUE, not {pair!r}.")
        key = key.replace("-", "_")
        if key in lists:
            raise CourierGymError(f"--set names {key} twice.")
        if _OWN_OPTIONS.fullmatch(key):
            raise CourierGymError(
                f"{key} is not a scenario's parameter: see --help for the command's options."
            )
        lists[key] = [_typed(value.strip()) for value in values.split(",")]
    return lists


def env_kwargs(scenario: str | list[str] | None, pairs: list[str] | None) -> dict[str, Any]:
    """`--scenario` and `--set` as the keywords of one env."""
    kwargs = {} if scenario is None else {"scenario": scenario}
    for key, values in setting_lists(pairs).items():
        if len(values) > 1:
            raise CourierGymError(f"--set {key} has {len(values)} values, and only `bench` sweeps a list.")
        kwargs[key] = values[0]
    return kwargs


def check_ending(option: str, path: Path | None, *endings: str) -> None:
    if path is not None and path.suffix.casefold() not in endings:
        raise CourierGymError(
            f"{option} must end in {' or '.join(endings)}, as in {path.stem or 'out'}{endings[0]}."
        )


def print_json(value: Any) -> None:
    print(json_text(value))


def _typed(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.casefold(), text)
