"""The seeds of an evaluation. An episode's result depends on them alone, wherever it is played."""

import contextlib
import functools
import hashlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

MOST_EPISODES = 1_000_000


def episode_seeds(seed: int, count: int) -> range:
    """No two values of `seed` share an episode's seed."""
    return range(seed * MOST_EPISODES, seed * MOST_EPISODES + count)


def agent_seed(episode_seed: int, copy: int) -> int:
    """A seed for the agent's own choices, unrelated to the day's."""
    return (
        int.from_bytes(hashlib.blake2b(f"agent {episode_seed} {copy}".encode(), digest_size=4).digest()) >> 1
    )


def seed_shared_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (users' agents draw from it)
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(seed)


def seed_own_generators(agent: Any, seed: int) -> None:
    """For an agent without `reset`, whose generators would otherwise carry on from the episode before."""
    for index, value in enumerate(getattr(agent, "__dict__", {}).values()):
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)([seed, index]).state
        elif isinstance(value, random.Random | np.random.RandomState):
            value.seed(seed + index + 1)


@functools.cache
def keep_dask_off_the_shared_generator() -> None:
    """A worker's network thread draws from `random` too, which would shift an agent's draws."""
    own = random.Random()
    for name, module in list(sys.modules.items()):
        if name.startswith(("dask.sizeof", "distributed.", "tornado.")):
            for key, value in list(vars(module).items()):
                if value is random or value is random.randint:
                    setattr(module, key, own if value is random else own.randint)


@contextlib.contextmanager
def shared_generators_restored() -> Iterator[None]:
    """An evaluation in the middle of a user's training must not reseed that training."""
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        if torch:
            torch.set_rng_state(states[2])
