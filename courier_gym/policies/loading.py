"""From whatever names an agent to the agent."""

import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from courier_gym.errors import CourierGymError, NotAvailableError
from courier_gym.policies.agent import Agent, AgentSpec
from courier_gym.policies.importing import describe, import_attribute, missing_file
from courier_gym.policies.registry import find_spec, registered_agents
from courier_gym.policies.sb3_agent import Sb3Agent, is_sb3_model, load_policy
from courier_gym.policies.training import train_command
from courier_gym.policies.weights import Weights


class FunctionAgent:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        return self.function(obs)


def make_agent(source: Any, env: gym.Env[Any, Any], seed: int = 0) -> Agent:
    """Build an agent for `env`, and reset it with `seed`.

    `source` is a built-in name, "module:attr", "file.py:attr", a file written by `train`, an SB3 `.zip`,
    or an object: an agent, `Weights`, an SB3 model, a class (built with the env) or a function (called with
    the observation).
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
        if found.env_id != env_id_of(env):
            raise CourierGymError(f"it was trained on {found.env_id}, not {env_id_of(env)}.")
        return find_spec(found.agent, found.env_id).build(env, found)
    if isinstance(found, Path):
        found = load_policy(found)
    elif isinstance(found, type):
        found = found() if found.__init__ is object.__init__ else found(env)  # type: ignore[misc]
    if hasattr(found, "act"):
        return found
    if is_sb3_model(found):
        return Sb3Agent(found, env)
    if callable(found):
        return FunctionAgent(found)
    raise CourierGymError(f"an agent needs a method act(obs, info), and {type(found).__name__} has none.")


def _how_to_train(found: Any, env: gym.Env[Any, Any]) -> str:
    if not isinstance(found, AgentSpec) or found.train is None or env.unwrapped.spec is None:
        return ""
    made_with = env.unwrapped.spec.kwargs
    kwargs = {key: value for key, value in made_with.items() if key not in ("split", "render_mode")}
    return f" Train it: {train_command(found.name, env_id_of(env), kwargs)} --out {found.name}.npz"
