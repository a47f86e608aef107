"""Playing episodes with one agent. An episode depends on its seed alone, wherever it is played."""

import contextlib
import functools
import hashlib
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from time import perf_counter, sleep
from typing import Any

import numpy as np
from numba.core import event

from courier_gym.envs.catalog import make_env
from courier_gym.errors import CourierGymError
from courier_gym.evaluation.own_envs import OwnEnv, Scorekeeper, layers, load_wrapper, wrapped
from courier_gym.policies.guard import Guard
from courier_gym.policies.loading import FunctionAgent, describe, is_built_in, make_agent, name_of
from courier_gym.scenarios.day import HOURS

MOST_EPISODES = 1_000_000
_MOST_COLD_EPISODES = 5
LONGEST_MINUTES = 120  # the last bin of click-to-door also holds the longer ones
EARNING_QUANTILES = np.linspace(0.025, 0.975, 20)


@dataclass(frozen=True)
class Episode:
    seed: int
    total: float  # the return
    decisions: int
    seconds: float = field(compare=False)  # spent in the agent's `act`, compilation apart
    metrics: dict[str, float]
    details: dict[str, Any] = field(default_factory=dict, repr=False)  # counts for the report or a shadow run


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time that Numba spends compiling, or loading compiled code."""

    def __init__(self) -> None:
        self.seconds, self.depth, self._since = 0.0, 0, 0.0

    def on_start(self, _: Any) -> None:
        self._since = self._since if self.depth else perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.seconds += perf_counter() - self._since if self.depth == 1 else 0
        self.depth = max(self.depth - 1, 0)


_COMPILING = _CompileTimer()


@contextlib.contextmanager
def compilation_timed() -> Iterator[None]:
    """Within it, a `Player` leaves Numba's compilation out of an agent's time."""
    with event.install_listener("numba:compiler_lock", _COMPILING):
        try:
            yield
        finally:
            _COMPILING.depth = 0  # an interrupt may leave a guarded agent compiling


class Player:
    """An env and an agent. The agent is built on a spare env: unplayed, and of the training split.

    `wrappers` go around those that a user's id is registered with. With None, the agent plays without either.
    """

    def __init__(
        self,
        env_id: str | OwnEnv,
        env_kwargs: dict[str, Any],
        source: Any,
        label: str | None = None,
        copy: int = 0,
        guard: dict[str, Any] | None = None,
        loaded: Any = None,
        wrappers: Sequence[Any] | None = None,
    ) -> None:
        self.label, self._copy = label or name_of(source), copy
        kwargs = with_loaded(env_kwargs, loaded)
        make = env_id.make if isinstance(env_id, OwnEnv) else functools.partial(make_env, env_id)
        self._make = functools.partial(make, **{"split": "test", **kwargs})
        self.env: Any = self._make().unwrapped
        spare = make(**{**kwargs, "split": "train"})
        self._has_own_layers = isinstance(env_id, OwnEnv) and wrappers is not None and bool(layers(spare))
        self._wrappers = list(map(load_wrapper, wrappers or ()))
        self.is_wrapped = self._has_own_layers or bool(wrappers)
        self.agent_env: Any = wrapped(spare if self._has_own_layers else spare.unwrapped, self._wrappers)
        self.keeper: Any = None
        spec: Any = self.agent_env.unwrapped.spec
        spec.kwargs.update(env_kwargs, split="train")  # in messages, a folder goes by its path
        self._is_outside_code = not is_built_in(source) or isinstance(env_id, OwnEnv) or self.is_wrapped
        seed_shared_generators(copy)
        self.agent: Any = make_agent(source, self.agent_env, copy)
        self._unguarded, self._is_cold = self.agent, True
        if guard is not None:
            fallback = _FallbackBeneath(self) if self.is_wrapped else "greedy"
            self.agent = Guard(self.agent, self.agent_env, fallback, **guard)

    def play(
        self,
        seed: int,
        after_step: Callable[[Any], None] | None = None,
        before_step: Callable[[Any, dict[str, Any], Any], None] | None = None,
    ) -> Episode:
        """`after_step` gets the env, also after the reset. `before_step` gets the obs, info and action."""
        for _ in range(_MOST_COLD_EPISODES):
            before = _COMPILING.seconds
            episode = self._play(seed, after_step, before_step)
            compiled = _COMPILING.depth or _COMPILING.seconds > before
            if not (compiled and episode.metrics.get("guard_overruns")) or after_step or before_step:
                break
            while _COMPILING.depth:  # compiling is no overrun: let it end, and play again
                sleep(0.05)
        return episode

    def _play(self, seed: int, after_step: Any, before_step: Any) -> Episode:
        self.start(seed)
        untimed, self._is_cold = int(self._is_cold), False
        act, compiling = self.agent.act, _COMPILING
        counted = dict(self.agent.counts) if isinstance(self.agent, Guard) else {}
        env = self._wrapped_anew(seed) if self.is_wrapped else self.env
        # Only a user's wrappers can fail in other ways than by refusing an action.
        faults = Exception if self.is_wrapped else CourierGymError
        try:
            obs, info = env.reset(seed=seed)
        except faults as error:
            raise self.failure(error, seed, 0) from error
        total, seconds, step, terminated, truncated = 0.0, 0.0, 0, False, False
        while True:
            if after_step:
                after_step(self.env)
            if terminated or truncated:
                break
            step += 1
            compiled, started = compiling.seconds, perf_counter()
            try:  # as `ask`, whose call would cost a simple agent as much as its decision
                action = act(obs, info)
            except (Exception, SystemExit) as error:
                raise self.failure(error, seed, step) from error
            if step > untimed and compiling.seconds == compiled:
                seconds += perf_counter() - started
            elif step > untimed:
                seconds += max(perf_counter() - started - (compiling.seconds - compiled), 0)
            if before_step:
                before_step(obs, info, action)
            try:
                obs, reward, terminated, truncated, info = env.step(action)
            except faults as error:
                raise self.failure(error, seed, step) from error
            total += reward
        if self.is_wrapped:
            total = self.keeper.total
            if not self.keeper.is_over:
                early = CourierGymError(
                    "a wrapper ended the episode early, and agents compare on whole ones."
                )
                raise self.failure(early, seed, step)
        metrics = {name: float(value) for name, value in self.env.metrics().items()}
        for name, count in counted.items():
            metrics[f"guard_{name}"] = float(self.agent.counts[name] - count)
        return Episode(seed, float(total), step, seconds * step / max(step - untimed, 1), metrics)

    def _wrapped_anew(self, seed: int) -> Any:
        """New wrappers for each episode, so that none carries anything over from the one before."""
        if not self._has_own_layers:
            self.keeper = Scorekeeper(self.env, seed)
            return wrapped(self.keeper, self._wrappers)
        env = self._make()
        self.env = env.unwrapped
        layers(env)[-1].env = self.keeper = Scorekeeper(self.env, seed)
        return wrapped(env, self._wrappers)

    def start(self, seed: int) -> None:
        own_seed = agent_seed(seed, self._copy)
        if self._is_outside_code:
            seed_shared_generators(own_seed)
            if self.is_wrapped or not isinstance(self._unguarded, FunctionAgent):  # which has no spare env
                space = self.agent_env.action_space
                space.seed(own_seed)
                self.agent_env.unwrapped.np_random = space.np_random  # for a reset without a seed
            if not hasattr(self._unguarded, "reset"):
                seed_own_generators(self._unguarded, own_seed)
        if hasattr(self.agent, "reset"):
            try:
                self.agent.reset(own_seed)
            except (Exception, SystemExit) as error:
                raise self.failure(error, seed, 0) from error

    def ask(self, obs: Any, info: dict[str, Any], seed: int, step: int) -> tuple[Any, float]:
        """The action and its seconds. The first of all counts as none: any library may compile in it."""
        compiled, started = _COMPILING.seconds, perf_counter()
        try:
            action = self.agent.act(obs, info)
        except (Exception, SystemExit) as error:
            raise self.failure(error, seed, step) from error
        seconds = perf_counter() - started - (_COMPILING.seconds - compiled)
        if self._is_cold or seconds < 0:
            self._is_cold, seconds = False, 0.0
        return action, seconds

    def checked(self, action: Any, seed: int, step: int) -> Any:
        """The action in the env's own form, for one that is not going to be played."""
        try:
            return self.env.core.check_action(action)
        except CourierGymError as error:
            raise self.failure(error, seed, step) from None

    def failure(self, error: BaseException, seed: int, step: int) -> CourierGymError:
        when = f"at step {step}" if step else "in its reset before step 1"
        return CourierGymError(
            f"the agent {self.label!r} failed {when} of the episode with seed {seed}: {describe(error)}"
        )


class _FallbackBeneath:
    """A guard's "greedy" for a wrapped agent. It sees the env itself, and acts on that."""

    def __init__(self, player: Player) -> None:
        self._player, self._greedy = player, make_agent("greedy", player.agent_env.unwrapped)

    def reset(self, seed: int) -> None:
        if hasattr(self._greedy, "reset"):
            self._greedy.reset(seed)

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        keeper, space = self._player.keeper, self._player.agent_env.action_space
        keeper.next_action = self._greedy.act(*keeper.latest)
        return keeper.next_action if space == keeper.action_space else space.sample()


def with_loaded(env_kwargs: dict[str, Any], loaded: Any) -> dict[str, Any]:
    return env_kwargs if loaded is None else {**env_kwargs, "scenario": loaded}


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


def minute_of(env: Any) -> int | None:
    """The clock of a city env, and None for the others."""
    simulation = getattr(env.core, "simulation", None)
    return None if simulation is None else int(simulation.minute())


def service_counts(env: Any) -> dict[str, Any]:
    """For each zone, hour and segment, [orders, their avoidable minutes]; and two distributions."""
    from courier_gym.sim.records import courier_table, order_table

    orders, couriers = order_table(env.core.simulation), courier_table(env.core.simulation)
    groups = {
        "zone": (orders["zone"], env.map.zone_count),
        "hour": (orders["placed"] // 60, HOURS),
        "segment": (orders["segment"], len(env.segments.names)),
    }
    counts: dict[str, Any] = {
        name: [
            np.bincount(members, weights, size).tolist() for weights in (None, orders["avoidable_minutes"])
        ]
        for name, (members, size) in groups.items()
    }
    minutes = orders["click_to_door"][~np.isnan(orders["click_to_door"])].astype(np.int64)
    counts["click_to_door"] = np.bincount(
        np.minimum(minutes, LONGEST_MINUTES), None, LONGEST_MINUTES + 1
    ).tolist()
    worked = couriers["shift_minutes"] > 0
    hourly = np.sort(60 * couriers["pay"][worked] / couriers["shift_minutes"][worked])
    ranks = EARNING_QUANTILES * (len(hourly) - 1)  # `np.quantile` would take a tenth of a small day's time
    counts["hourly_pay"] = (
        np.interp(ranks, range(len(hourly)), hourly).round(2).tolist() if len(hourly) else []
    )
    return counts
