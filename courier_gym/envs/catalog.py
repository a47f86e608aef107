"""The registered environments. This file loads with the package, so it imports nothing heavy."""

from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from courier_gym.errors import CourierGymError, unknown

if TYPE_CHECKING:
    from courier_gym.envs.sb3 import Sb3VecEnv


class Listing(NamedTuple):
    decides: str
    env_class: str
    is_city: bool = False
    has_vector: bool = True


ENVS = {
    "BanditClassification-v0": Listing("the class of one point", "bandit:Bandit"),
    "CourierAllocation-v0": Listing("the zone for one courier", "allocation:Allocation"),
    "CourierDispatch-v0": Listing("which courier takes one order", "dispatch:Dispatch", is_city=True),
    "CourierReposition-v0": Listing("where one idle courier waits", "reposition:Reposition", is_city=True),
    "CourierFleet-v0": Listing(
        "one minute's assignments, bundles and moves", "fleet:Fleet", is_city=True, has_vector=False
    ),
}


def register_envs() -> None:
    for env_id, listing in ENVS.items():
        path = f"courier_gym.envs.{listing.env_class}"
        # The envs check order and time limits themselves: a wrapper costs as much as a step.
        gym.register(
            env_id,
            entry_point=f"{path}Env",
            vector_entry_point=f"{path}VectorEnv" if listing.has_vector else None,
            order_enforce=False,
            disable_env_checker=True,
        )


def check_env_id(env_id: str) -> str:
    if not isinstance(env_id, str):
        raise CourierGymError(
            f"name the environment by its id, as in 'CourierDispatch-v0', not {env_id!s:.60}."
        )
    env_id = env_id.removeprefix("courier_gym:")
    if env_id == "Couriers-v0":
        raise CourierGymError(
            "Couriers-v0 is PettingZoo's, from courier_gym.couriers_v0. "
            "Its agents are those of CourierReposition-v0: name that."
        )
    if env_id not in ENVS:
        raise unknown("environment", env_id, ENVS)
    return env_id


def built_in_id(env: gym.Env[Any, Any]) -> str | None:
    """The id of the env of this package that `env` is, wraps or subclasses. None for any other env.

    Args:
        env: An env, under any id or none.
    """
    inner = getattr(env, "unwrapped", None)
    if (spec := getattr(inner, "spec", None)) is not None and spec.id in ENVS:
        return str(spec.id)
    ids = {f"courier_gym.envs.{listing.env_class}Env": env_id for env_id, listing in ENVS.items()}
    classes = (f"{kind.__module__}:{kind.__name__}" for kind in type(inner).__mro__)
    return next((ids[name] for name in classes if name in ids), None)


def make_env(env_id: str, **kwargs: Any) -> gym.Env[Any, Any]:
    """`gym.make`, with an error that names the nearest of this package's ids.

    Args:
        env_id: An id such as "CourierDispatch-v0".
        **kwargs: The env's arguments, and those of `gym.make`.
    """
    return gym.make(check_env_id(env_id), **kwargs)


def make_sb3_vec(env_id: str, num_envs: int = 1, **kwargs: Any) -> "Sb3VecEnv":
    """The native vector env as a Stable-Baselines3 `VecEnv`. It plays what a `DummyVecEnv` would play.

    Args:
        env_id: The id of an env with a Discrete action.
        num_envs: How many episodes run side by side.
        **kwargs: The env's arguments, `render_mode` and `max_episode_steps`.
    """
    if not ENVS[check_env_id(env_id)].has_vector:
        raise CourierGymError(f"{env_id} is not for SB3: use CourierDispatch-v0 or CourierReposition-v0.")
    try:
        from courier_gym.envs.sb3 import Sb3VecEnv
    except ModuleNotFoundError as error:
        raise CourierGymError("this needs Stable-Baselines3: install courier-gym's extra [sb3].") from error
    return Sb3VecEnv(gym.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **kwargs))
