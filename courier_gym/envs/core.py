"""An env's core holds its episodes. The Gymnasium, SB3 and PettingZoo adapters only translate it."""

import difflib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.draws import check_split, first_key
from courier_gym.errors import CourierGymError, unknown

Step = tuple[Any, float, bool, bool, dict[str, Any]]
Method = TypeVar("Method", bound=Callable[..., Any])

NEEDS_RESET = "call reset() first: no episode is running."
IN_USE = "another thread is using this env. Give each thread an env of its own."


class EnvCore(ABC):
    """`count` independent episodes side by side, each determined by its key."""

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    scenario_name: str
    public: tuple[str, ...] = ()  # what agents may read, as attributes of `env.unwrapped`
    reset_options: ClassVar[tuple[str, ...]] = ()  # passed on to `restart` and `restart_one` as keywords

    def __init__(self, count: int, split: str) -> None:
        self.count = count
        self.split = check_split(split)
        self.keys = np.full(count, first_key(0, split))  # `restart` adds 1 before it samples an episode
        self.seeds = [0] * count
        self.busy = False  # see `exclusive`

    def __getstate__(self) -> dict[str, Any]:
        if self.busy:
            raise CourierGymError(IN_USE)
        return vars(self).copy()

    def seed(self, index: int, seed: int) -> None:
        """Adapters call this at the first reset, and no sooner, so that copies of a new env differ."""
        self.seeds[index] = seed
        self.keys[index] = first_key(seed, self.split)

    def check_options(self, options: Mapping[str, Any] | None) -> dict[str, Any]:
        """Those of `reset`'s options that this core takes.

        Wrappers and PettingZoo's tests pass options of their own, so a name is refused only where
        the caller clearly expects it to change the episode.
        """
        if options is None:
            return {}
        if not isinstance(options, Mapping):
            raise CourierGymError(f"options must be a dict, not a {type(options).__name__}.")
        for name in options:
            if name not in self.reset_options:
                self._refuse_if_ours(str(name))
        return {name: options[name] for name in self.reset_options if name in options}

    def fixed_names(self) -> set[str]:
        """The arguments that cannot change once the env is made."""
        return {"scenario", "split", *self.parameters()}

    def _refuse_if_ours(self, name: str) -> None:
        ours = {"seed", "snapshot", "reset_mask", *self.reset_options, *self.fixed_names()}
        for meant in difflib.get_close_matches(name.casefold(), ours, n=1, cutoff=0.8):
            if meant in self.reset_options:
                raise unknown("reset option", name, self.reset_options)
            advice = {
                "seed": "Call reset(seed=...).",
                "snapshot": "Only the city envs start from a snapshot.",
                "reset_mask": "Only vector envs take 'reset_mask'.",
            }.get(meant, f"{meant} is fixed when the env is made: pass {meant}=... there.")
            raise CourierGymError(f"{name!r} is not an option of this env's reset(). {advice}")

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Every setting that shapes an episode, as JSON values."""

    @abstractmethod
    def metrics(self, index: int) -> dict[str, float]:
        """The measures of the episode so far."""

    @abstractmethod
    def render(self, index: int, mode: str) -> Any:
        """Text for "ansi", an image for "rgb_array"."""


class DiscreteCore(EnvCore):
    """Episodes with a Discrete action. `restart` and `step` write into the arrays below, a row an episode."""

    action_space: spaces.Discrete[Any]
    observations: Array

    def __init__(self, count: int, split: str) -> None:
        super().__init__(count, split)
        self.rewards = np.zeros(count)
        self.terminated = np.zeros(count, np.bool_)
        self.truncated = np.zeros(count, np.bool_)
        self.infos: dict[str, Array] = {}

    @abstractmethod
    def restart(self, chosen: Array) -> None:
        """Start the next episode where the mask is true. It writes observations and infos alone."""

    @abstractmethod
    def step(self, actions: Array, chosen: Array) -> None:
        """Take int64 actions, known to be in range, where the mask is true."""

    def restart_one(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        """`restart` for a single env. Override this and `step_one` where their overhead matters."""
        self.restart(np.ones(1, np.bool_), **options)
        return self.observations[0].copy(), self.info(0)

    def step_one(self, action: int) -> Step:
        self.step(np.array([action]), np.ones(1, np.bool_))
        flags = bool(self.terminated[0]), bool(self.truncated[0])
        return self.observations[0].copy(), float(self.rewards[0]), *flags, self.info(0)

    def info(self, index: int) -> dict[str, Any]:
        return {
            key: rows[index].copy() if rows.ndim > 1 else rows.item(index) for key, rows in self.infos.items()
        }

    def action_masks(self) -> Array:
        if "action_mask" in self.infos:
            return self.infos["action_mask"].astype(np.bool_)
        return np.ones((self.count, int(self.action_space.n)), np.bool_)

    def check_action(self, action: Any) -> int:
        return check_choice(action, int(self.action_space.n))


def check_choice(action: Any, count: int) -> int:
    """`action` as a plain int below `count`."""
    if isinstance(action, np.ndarray) and action.ndim == 0:
        action = action.item()
    is_whole = isinstance(action, int | np.integer)
    if is_whole and 0 <= action < count:
        return int(action)
    shown = " ".join(repr(action).split())
    nearest = f"; the nearest valid action is {0 if action < 0 else count - 1}" if is_whole else ""
    raise CourierGymError(
        f"the action must be a whole number from 0 to {count - 1}, not {shown:.60}{nearest}."
    )


def exclusive(method: Method) -> Method:
    """For an adapter's method: refuse it while another thread is in the env, and keep others out meanwhile.

    Kernels check no index, so a day that changed under one would corrupt memory.
    """

    @functools.wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        core = self.core
        if core.busy:  # Python switches threads only at calls and loops, so this needs no lock
            raise CourierGymError(IN_USE)
        core.busy = True
        try:
            return method(self, *args, **kwargs)
        finally:
            core.busy = False

    return cast(Method, guarded)


class EnvAdapter:
    """What every adapter shares: its core's public attributes, and the render modes."""

    core: Any
    metadata: dict[str, Any]

    def _adopt(self, core: EnvCore, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        self.core = core
        self.render_mode = render_mode
        self.scenario_name = core.scenario_name
        for name in core.public:
            setattr(self, name, getattr(core, name))

    def parameters(self) -> dict[str, Any]:
        """Every setting that shapes an episode, by name."""
        return dict(self.core.parameters())
