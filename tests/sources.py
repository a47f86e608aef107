"""The project's source, parsed, for the tests that hold its structure."""

import ast
import importlib.util
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = {"courier_gym": "courier_gym", "baselines": "courier_baselines", "agents": "courier_agents"}
PATHS = {
    ".".join([package, *file.with_suffix("").parts]).removesuffix(".__init__"): ROOT / folder / file
    for folder, package in PACKAGES.items()
    for file in sorted(path.relative_to(ROOT / folder) for path in (ROOT / folder).rglob("*.py"))
}
TREES = {module: ast.parse(path.read_bytes()) for module, path in PATHS.items()}


def is_ours(dotted_name):
    return dotted_name.partition(".")[0] in PACKAGES.values()


def imports(module, but_not_in=()):
    """Each dotted name that a module imports, anywhere but inside the named functions."""
    package = module if PATHS[module].name == "__init__.py" else module.rpartition(".")[0]
    todo = [TREES[module]]
    while todo:
        node = todo.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.FunctionDef) and node.name in but_not_in):
            todo.extend(ast.iter_child_nodes(node))
