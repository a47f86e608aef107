"""The package's layers import only downwards, and the agents come in through the public door."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import courier_gym

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"arrays", "errors", "formatting", "jit", "draws", "parameters", "storage"},
    {"tables"},
    {"models"},
    {"scenarios"},
    {"sim"},
    {"envs"},
    {"policies"},
    {"evaluation"},
    {"fitting"},
    {"operations"},
    {"render"},
    {"reports"},
    {"feedback", "pipeline"},
    {"cli", "couriers_v0", "toolkit", "__init__", "__main__"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def imports(path, but_not_in=()):
    """Each dotted name that a file imports, except inside the named functions."""
    todo = [ast.parse(path.read_text())]
    while todo:
        node = todo.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.FunctionDef) and node.name in but_not_in):
            todo.extend(ast.iter_child_nodes(node))


def test_each_layer_imports_only_from_those_below():
    upward = []
    for path in (ROOT / "courier_gym").rglob("*.py"):
        own = RANK[path.relative_to(ROOT / "courier_gym").parts[0].removesuffix(".py")]
        # A picture or a page is loaded only when it is asked for.
        for name in imports(path, but_not_in=("render",)):
            package, _, rest = name.partition(".")
            if package in ("courier_agents", "courier_baselines") or (
                package == "courier_gym" and RANK.get(rest.partition(".")[0], len(LAYERS)) > own
            ):
                upward.append((str(path.relative_to(ROOT)), name))
    assert upward == []


def test_the_rules_use_no_learning_or_plotting_library():
    used = {
        name.partition(".")[0] for path in (ROOT / "courier_gym/sim").rglob("*.py") for name in imports(path)
    }
    assert not used & {"gymnasium", "pettingzoo", "stable_baselines3", "torch", "matplotlib", "PIL"}


@pytest.mark.parametrize("folder", ["agents", "baselines"])
def test_agents_use_only_public_names(folder):
    private = [
        (path.name, name)
        for path in (ROOT / folder).rglob("*.py")
        for name in imports(path)
        if (name.startswith("courier_gym.") and name.split(".")[1] not in courier_gym.__all__)
        or (folder == "baselines" and name.startswith("courier_agents"))
    ]
    assert private == []


def test_every_public_name_loads():
    assert all(getattr(courier_gym, name) is not None for name in courier_gym.__all__)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, courier_gym; print(*{'numba', 'torch', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
