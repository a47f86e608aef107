"""Playing episodes with one agent."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from courier_gym.envs.catalog import make_env
from courier_gym.errors import CourierGymError
from courier_gym.evaluation.cases import with_loaded
from courier_gym.evaluation.seeding import agent_seed, seed_own_generators, seed_shared_generators
from courier_gym.policies.guard import Guard
from courier_gym.policies.importing import describe
from courier_gym.policies.loading import is_built_in, make_agent, name_of


@dataclass(frozen=True)
class Episode:
    seed: int
    total: float  # the return
    decisions: int
    seconds: float = field(compare=False)  # spent in the agent's `act`
    metrics: dict[str, float]
    details: dict[str, Any] = field(default_factory=dict, repr=False)  # counts for the report or a shadow run


class Player:
    """An env and an agent. The agent is built on a second env: unplayed, and of the training split."""

    def __init__(
        self,
        env_id: str,
        env_kwargs: dict[str, Any],
        source: Any,
        label: str | None = None,
        copy: int = 0,
        guard: dict[str, Any] | None = None,
        loaded: Any = None,
    ) -> None:
        self.label, self._copy = label or name_of(source), copy
        kwargs = with_loaded(env_kwargs, loaded)
        self.env: Any = make_env(env_id, **{"split": "test", **kwargs}).unwrapped
        self.agent_env: Any = make_env(env_id, **{**kwargs, "split": "train"})
        spec: Any = self.agent_env.unwrapped.spec
        spec.kwargs.update(env_kwargs, split="train")  # in messages, a folder goes by its path
        self._is_outside_code = not is_built_in(source)
        seed_shared_generators(copy)
        self.agent: Any = make_agent(source, self.agent_env, copy)
        self._unguarded = self.agent
        if guard is not None:
            self.agent = Guard(self.agent, self.agent_env, **guard)

    def play(
        self,
        seed: int,
        after_step: Callable[[Any], None] | None = None,
        before_step: Callable[[Any, dict[str, Any], Any], None] | None = None,
    ) -> Episode:
        """`after_step` gets the env, also after the reset. `before_step` gets the obs, info and action."""
        self.start(seed)
        counted = dict(self.agent.counts) if isinstance(self.agent, Guard) else {}
        obs, info = self.env.reset(seed=seed)
        total, seconds, step, terminated, truncated = 0.0, 0.0, 0, False, False
        while True:
            if after_step:
                after_step(self.env)
            if terminated or truncated:
                break
            step += 1
            started = perf_counter()
            action = self.ask(obs, info, seed, step)
            seconds += perf_counter() - started
            if before_step:
                before_step(obs, info, action)
            try:
                obs, reward, terminated, truncated, info = self.env.step(action)
            except CourierGymError as error:
                raise self.failure(error, seed, step) from None
            total += reward
        metrics = {name: float(value) for name, value in self.env.metrics().items()}
        metrics |= {
            f"guard_{name}": float(self.agent.counts[name] - count) for name, count in counted.items()
        }
        return Episode(seed, float(total), step, seconds, metrics)

    def start(self, seed: int) -> None:
        own_seed = agent_seed(seed, self._copy)
        if self._is_outside_code:
            seed_shared_generators(own_seed)
            self.agent_env.action_space.seed(own_seed)
            if not hasattr(self._unguarded, "reset"):
                seed_own_generators(self._unguarded, own_seed)
        if hasattr(self.agent, "reset"):
            try:
                self.agent.reset(own_seed)
            except (Exception, SystemExit) as error:
                raise self.failure(error, seed, 0) from error

    def ask(self, obs: Any, info: dict[str, Any], seed: int, step: int) -> Any:
        try:
            return self.agent.act(obs, info)
        except (Exception, SystemExit) as error:
            raise self.failure(error, seed, step) from error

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
