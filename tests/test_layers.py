"""The source's structure: layers, no import circle, one class to a name, and only public names of others."""

import ast
import graphlib
import importlib
import inspect
import re
import subprocess
import sys
from collections import defaultdict

import pytest
from sources import TREES, imports, is_ours

import courier_gym

LAYERS = [
    {"arrays", "errors", "formatting", "jit", "draws", "parameters", "progress", "storage"},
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
    {"cli", "couriers_v0", "toolkit"},
]
RANK = {f"courier_gym.{name}": rank for rank, names in enumerate(LAYERS) for name in names}
MAY_IMPORT_UPWARD = ("render",)  # an env loads its picture only when it is asked for one
NAMED_TUPLE_METHODS = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}
GYMNASIUM_INFO_KEYS = {"_final_obs", "_final_info"}  # the documented masks of a vector env's info
# What Stable-Baselines3's manual tells a subclass to define or to call.
SB3_HOOKS = {"_build_mlp_extractor", "_on_rollout_end", "_on_step", "_on_training_end", "_predict"}
# The only trace of VecNormalize in a saved model. Without them, it would be judged on unscaled observations.
SB3_SAVED_OBSERVATIONS = {"_last_obs", "_last_original_obs"}


def layer(dotted_name):
    return ".".join(dotted_name.split(".")[:2])


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def test_each_layer_imports_only_from_those_before_it():
    upward = [
        (module, name)
        for module in TREES
        if module.startswith("courier_gym.")
        for name in imports(module, but_not_in=MAY_IMPORT_UPWARD)
        if is_ours(name) and RANK.get(layer(name), len(LAYERS)) > RANK[layer(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count, and so do those for type checking."""
    graph = {
        module: {name if name in TREES else name.rpartition(".")[0] for name in imports(module)}
        for module in TREES
    }
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])), pytrace=False)


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def private_names_defined(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                yield name


def private_names_used(tree):
    for node in ast.walk(tree):
        match node:
            case (
                ast.Attribute(attr=name)
                | ast.keyword(arg=str(name))
                | ast.Call(
                    func=ast.Name(id="getattr" | "hasattr" | "setattr"), args=[_, ast.Constant(str(name)), *_]
                )
            ) if is_private(name):
                yield name
            case (
                ast.Subscript(slice=ast.Constant(str(name)))
                | ast.Call(func=ast.Attribute(attr="get" | "pop"), args=[ast.Constant(str(name)), *_])
            ) if re.fullmatch(r"_[a-z]\w*[a-z]", name):  # as in vars(thing)["_name"]
                yield name


def test_no_private_name_of_another_library_is_used():
    found = []
    for module, tree in TREES.items():
        if module != "courier_gym.jit":
            allowed = {*private_names_defined(tree), *NAMED_TUPLE_METHODS, *GYMNASIUM_INFO_KEYS}
            for name in filter(is_ours, imports(module)):
                allowed.update(private_names_defined(TREES.get(name) or TREES[name.rpartition(".")[0]]))
            found += [(module, name) for name in private_names_used(tree) if name not in allowed]
            found += [(module, name) for name in imports(module) if "._" in f".{name}".replace(".__", "")]
    assert set(found) == {("courier_gym.policies.sb3_agent", name) for name in SB3_SAVED_OBSERVATIONS}


@pytest.mark.torch
def test_no_subclass_touches_a_private_name_of_another_librarys_class():
    found = []
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and node.bases:
                bases = getattr(importlib.import_module(module), node.name).__mro__
                libraries = [
                    base
                    for base in bases
                    if not is_ours(base.__module__)
                    and base.__module__.partition(".")[0] not in sys.stdlib_module_names
                ]
                theirs = re.findall(r"(?:self\.|def )(\w+)", "".join(map(inspect.getsource, libraries)))
                ours = {*filter(is_private, private_names_defined(node)), *private_names_used(node)}
                found += [(module, node.name, name) for name in ours.intersection(theirs) - SB3_HOOKS]
    assert found == []


def test_the_rules_use_no_learning_or_plotting_library():
    sim = [module for module in TREES if layer(module) == "courier_gym.sim"]
    used = {name.partition(".")[0] for module in sim for name in imports(module)}
    assert "numpy" in used
    assert not used & {"gymnasium", "pettingzoo", "stable_baselines3", "torch", "matplotlib", "PIL"}


@pytest.mark.parametrize("package", ["courier_agents", "courier_baselines"])
def test_agents_use_only_public_names(package):
    public = {f"courier_gym.{name}" for name in courier_gym.__all__}
    for module in (courier_gym.models, courier_gym.toolkit):
        public.update(f"{module.__name__}.{name}" for name in module.__all__)
    private = [
        (module, name)
        for module in TREES
        if module.startswith(package)
        for name in imports(module)
        if (name.startswith("courier_gym.") and name not in public)
        or (package == "courier_baselines" and name.startswith("courier_agents"))
    ]
    assert private == []


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, courier_gym; print(*{'numba', 'torch', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_listing_the_names_does_not_load_numba():
    code = (
        "import sys; from courier_gym.cli.main import main; main(['list']); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
