"""From whatever names an agent to the agent."""

import functools
import hashlib
import importlib
import os
import sys
import traceback
import types
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from courier_gym.envs.catalog import built_in_id
from courier_gym.errors import CourierGymError, NotAvailableError, unknown
from courier_gym.policies.agent import Agent, AgentSpec, Weights
from courier_gym.policies.registry import find_spec, registered_agents
from courier_gym.policies.sb3_agent import from_model, is_sb3_model, load_zip
from courier_gym.policies.training import check_same_table, train_command

_PACKAGE = Path(__file__).parent.parent


class FunctionAgent:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        return self.function(obs)


def make_agent(source: Any, env: gym.Env[Any, Any], seed: int = 0) -> Agent:
    """Build an agent for an env, and reset it.

    Args:
        source: A built-in name, "module:attr", "file.py:attr", a file written by `train` or an SB3 `.zip`; or
            an object: an agent, `Weights`, an SB3 model, a class (built with the env) or a function (called
            with the observation).
        env: The env whose spaces and settings the agent may read.
        seed: Given to the agent's `reset`, if it has one.

    Returns:
        An object with `act(obs, info)`.

    Raises:
        NotAvailableError: If the agent cannot play this scenario, such as a learner without weights for it.
        CourierGymError: If the source is unknown, fails to build, or was trained on something else.
    """
    found = look_up(source, env_id_of(env))
    try:
        agent: Agent = _build(found, env)
        if hasattr(agent, "reset"):
            agent.reset(seed)
    except NotAvailableError as error:
        raise NotAvailableError(
            f"{name_of(source)!r} cannot play: {error}{_how_to_train(found, env)}"
        ) from None
    except (Exception, SystemExit) as error:
        raise CourierGymError(f"cannot build the agent {name_of(source)!r}: {describe(error)}") from error
    return agent


def name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    if isinstance(source, Weights):
        return f"{source.agent} (trained)"
    return str(getattr(source, "__name__", type(source).__name__))


def absolute(source: Any) -> Any:
    """A source with its file's whole path, since a worker may have started in another folder."""
    if not isinstance(source, str) or is_built_in(source):
        return source
    is_file = Path(source).is_file() or source.rpartition(":")[0].endswith(".py")
    return str(Path(source).absolute()) if is_file else source


def is_built_in(source: Any) -> bool:
    return isinstance(source, str) and any(spec.name == source for spec in registered_agents())


def trained_weights(source: Any) -> Weights | None:
    """The weights that `source` is, or that it names. `train` may have given its file any ending."""
    if isinstance(source, Weights):
        return source
    if not isinstance(source, str) or is_built_in(source) or not zipfile.is_zipfile(source):
        return None
    with zipfile.ZipFile(source) as archive:
        return None if "policy.pth" in archive.namelist() else Weights.load(source)


def env_id_of(env: gym.Env[Any, Any]) -> str:
    """The id whose agents play `env`."""
    return built_in_id(env) or _registered_id(env)


def _registered_id(env: gym.Env[Any, Any]) -> str:
    spec = getattr(getattr(env, "unwrapped", None), "spec", None)
    return "an env without an id" if spec is None else str(spec.id)


def look_up(source: Any, env_id: str) -> Any:
    """What a name or a path stands for, not yet built."""
    if not isinstance(source, str | os.PathLike):
        return source
    source, path = os.fspath(source), Path(source)
    if is_built_in(source):
        return find_spec(source, env_id)
    if path.suffix == ".py" and not zipfile.is_zipfile(path):
        raise CourierGymError(f"name the class or function in the file as well, as in {source}:Agent.")
    if path.is_file():
        return trained_weights(source) or (path if zipfile.is_zipfile(path) else Weights.load(path))
    if ":" in path.name:
        return import_attribute(source)
    if path.suffix or len(path.parts) > 1:
        raise missing_file(path)
    return find_spec(source, env_id)


def _build(found: Any, env: gym.Env[Any, Any]) -> Any:
    if isinstance(found, AgentSpec):
        return found.build(env, None) if found.train else found.build(env)
    if isinstance(found, Weights):
        if found.env_id not in (env_id_of(env), _registered_id(env)):
            raise CourierGymError(f"it was trained on {found.env_id}, not {env_id_of(env)}.")
        check_same_table(found, env)
        return find_spec(found.agent, found.env_id).build(env, found)
    if isinstance(found, Path):
        return load_zip(found, env)
    if isinstance(found, type):
        found = found() if found.__init__ is object.__init__ else found(env)  # type: ignore[misc]
    if hasattr(found, "act"):
        return found
    if is_sb3_model(found):
        return from_model(found, env)
    if callable(found):
        return FunctionAgent(found)
    raise CourierGymError(f"an agent needs a method act(obs, info), and {type(found).__name__} has none.")


def _how_to_train(found: Any, env: gym.Env[Any, Any]) -> str:
    if not isinstance(found, AgentSpec) or found.train is None or env.unwrapped.spec is None:
        return ""
    made_with = env.unwrapped.spec.kwargs
    kwargs = {key: value for key, value in made_with.items() if key not in ("split", "render_mode")}
    return f" Train it: {train_command(found.name, env_id_of(env), kwargs)} --out {found.name}.npz"


def import_home(source: str, kind: str) -> types.ModuleType:
    """The module of "module:name" or "file.py:name"."""
    home = source.rpartition(":")[0]
    if home.endswith(".py") and not Path(home).is_file():
        raise missing_file(Path(home), kind)
    try:
        return _run_file(Path(home)) if home.endswith(".py") else _import_module(home)
    except CourierGymError:
        raise
    except (Exception, SystemExit) as error:
        raise CourierGymError(f"cannot load the {kind} {source!r}: {describe(error)}") from error


def import_attribute(source: str, kind: str = "agent") -> Any:
    home, _, name = source.rpartition(":")
    module = import_home(source, kind)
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


def missing_file(path: Path, kind: str = "agent") -> CourierGymError:
    return unknown(f"{kind} file", str(path), sorted(map(str, path.parent.glob(f"*{path.suffix}"))))


def _run_file(path: Path) -> types.ModuleType:
    """Run a file once for each content that it has had, so that an edit counts at once."""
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
