"""Users' own code, named as `file.py:attr` or `module:attr`."""

import functools
import hashlib
import importlib
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from courier_gym.errors import CourierGymError, unknown

_PACKAGE = Path(__file__).parent.parent


def import_attribute(source: str) -> Any:
    home, _, name = source.rpartition(":")
    try:
        module = _run_file(Path(home)) if home.endswith(".py") else _import_module(home)
    except CourierGymError:
        raise
    except (Exception, SystemExit) as error:
        raise CourierGymError(f"cannot load the agent {source!r}: {describe(error)}") from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [key for key, value in vars(module).items() if key[0] != "_" and _could_act(value)]
        raise unknown(f"name in {home}:", name, public) from None


def describe(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's code that it passed through."""
    text = " ".join(str(error).split())
    if isinstance(error, CourierGymError):
        return text
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(_PACKAGE) and not frame.filename.startswith("<")
    ]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {text:.300}{place}"


def missing_file(path: Path) -> CourierGymError:
    return unknown("agent file", str(path), sorted(map(str, path.parent.glob(f"*{path.suffix}"))))


def _run_file(path: Path) -> types.ModuleType:
    """Run a file once for each content that it has had, so that an edit counts at once."""
    if not path.is_file():
        raise missing_file(path)
    path, code = path.resolve(), path.read_bytes()
    name = f"agent_file_{hashlib.blake2b(bytes(path) + code, digest_size=8).hexdigest()}"
    if name not in sys.modules:
        _allow_imports_from(path.parent)
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_module(name: str) -> types.ModuleType:
    _allow_imports_from(Path.cwd())
    return importlib.import_module(name)


def _allow_imports_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _could_act(value: Any) -> bool:
    return callable(value) or hasattr(value, "act") or hasattr(value, "predict")
