"""DQN and PPO. They train through Stable-Baselines3, and play in NumPy."""

from functools import partial
from importlib.util import find_spec

from courier_gym import AgentSpec, CourierGymError, Training, Weights

from .agent import Scorer

__all__ = ["AGENTS", "Scorer"]


def _train(name: str, training: Training) -> Weights:
    if find_spec("stable_baselines3") is None:
        raise CourierGymError(f"training {name} needs Stable-Baselines3: install courier-gym's extra [sb3].")
    from .training import train

    return train(name, training)


def _spec(name: str, env_ids: tuple[str, ...], summary: str) -> AgentSpec:
    return AgentSpec(name, env_ids, partial(Scorer, name), partial(_train, name), summary)


_CITY_VIEWS = ("CourierDispatch-v0", "CourierReposition-v0")
AGENTS = (
    _spec("dqn", ("BanditClassification-v0", "CourierAllocation-v0", *_CITY_VIEWS), "a deep Q-network"),
    _spec("ppo", _CITY_VIEWS, "proximal policy optimisation"),
)
