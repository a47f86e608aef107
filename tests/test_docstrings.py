"""Every public name explains itself and each of its arguments. The reference is generated from that."""

import ast
import dataclasses
import enum
import functools
import importlib
import inspect
import itertools
import pkgutil
import re

import gymnasium as gym
import pytest
from sources import TREES, is_ours

from courier_gym.envs.catalog import ENVS

PUBLIC_MODULES = [
    "courier_gym",
    "courier_gym.couriers_v0",
    "courier_gym.fitting.log",
    "courier_gym.models",
    "courier_gym.toolkit",
]
ENV_CLASSES = [
    entry_point
    for spec in map(gym.spec, ENVS)
    for entry_point in (spec.entry_point, spec.vector_entry_point)
    if entry_point
]
PUBLIC_NAMES = [
    *(f"{module}:{name}" for module in PUBLIC_MODULES for name in importlib.import_module(module).__all__),
    *ENV_CLASSES,
    "courier_gym.couriers_v0:CouriersEnv",
    "courier_baselines.allocation:exact_return",
    pytest.param("courier_gym.envs.sb3:Sb3VecEnv", marks=pytest.mark.torch),
]
ENTRY = re.compile(r"^ +\*{0,2}(\w+)(?: \(.*\))?:(?=\s+\S)", re.MULTILINE)  # of `Args:` or `Attributes:`


def arguments(thing):
    names = inspect.signature(thing).parameters
    return [name for name in names if name not in ("self", "cls") and not name.startswith("_")]


def gaps(label, docstring, names=()):
    if not docstring:
        return [f"{label} has no docstring" + f", for {', '.join(names)}" * bool(names)]
    missing = [name for name in names if name not in ENTRY.findall(docstring)]
    return [f"{label} does not explain {', '.join(missing)}"] * bool(missing)


def class_gaps(cls):
    own = inspect.cleandoc(vars(cls).get("__doc__") or "")
    if own.startswith(f"{cls.__name__}("):  # what dataclasses and named tuples write where there is none
        own = ""
    ancestors = [base for base in cls.__mro__ if is_ours(base.__module__)]
    constructor = next((base.__init__ for base in ancestors if "__init__" in vars(base)), None)
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")]
    elif issubclass(cls, tuple | dict):
        names = list(cls.__annotations__)
    else:
        has_arguments = constructor and constructor.__name__ == "__init__" and not issubclass(cls, enum.Enum)
        names = arguments(constructor) if has_arguments else []
    texts = [own, inspect.cleandoc(constructor.__doc__ or "") if constructor else ""]
    found = gaps(f"{cls.__module__}.{cls.__name__}", own and "\n".join(texts), names)
    for name in {name for base in ancestors for name in vars(base) if not name.startswith("_")}:
        home = next(base for base in cls.__mro__ if name in vars(base))
        member, label = getattr(cls, name, None), f"{home.__module__}.{home.__name__}.{name}"
        if home not in ancestors or name in names:
            continue
        if isinstance(member, property | functools.cached_property):
            found += gaps(label, member.__doc__)
        elif inspect.isfunction(member) or inspect.ismethod(member):
            found += gaps(label, member.__doc__, arguments(member))
    return found


def constant_docstring(name):
    for tree in TREES.values():
        for pair in itertools.pairwise(tree.body):
            match pair:
                case (
                    ast.Assign(targets=[ast.Name(id=assigned)]) | ast.AnnAssign(target=ast.Name(id=assigned)),
                    ast.Expr(ast.Constant(str(text))),
                ) if assigned == name:
                    return text
    return None


def docstring_gaps(name):
    thing = pkgutil.resolve_name(name)
    if inspect.isclass(thing):
        return class_gaps(thing)
    if inspect.ismodule(thing):
        return gaps(name, thing.__doc__)
    if inspect.isfunction(inspect.unwrap(thing)):
        return gaps(f"{thing.__module__}.{thing.__name__}", inspect.getdoc(thing), arguments(thing))
    return gaps(name, constant_docstring(name.partition(":")[2]))


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_a_public_name_explains_each_argument(name):
    assert docstring_gaps(name) == []
