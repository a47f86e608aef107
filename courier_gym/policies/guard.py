"""A wrapper that keeps dispatch going when an agent does not."""

import contextlib
import copy
import queue
import threading
import weakref
from collections.abc import Callable
from time import perf_counter
from typing import Any

import gymnasium as gym

from courier_gym.parameters import check_number
from courier_gym.policies.loading import describe, make_agent

FAULTS = ("exceptions", "invalid", "masked", "overruns")


class Guard:
    """Acts as `agent` does, but as `fallback` does after an exception, a bad action or an overrun budget.

    Args:
        agent: The agent to guard: anything that `make_agent` takes.
        env: The env that both agents are built for, and whose action space tells a bad action.
        fallback: The agent that acts after a fault. It is not guarded.
        budget_ms: The milliseconds that a decision may take. With a budget the agent runs in a thread, so an
            answer comes in time even if the agent hangs. A late answer is dropped.

    Attributes:
        counts: The number of "decisions", and of each fault: "exceptions", "invalid", "masked" and
            "overruns".
        last_error: The latest exception in one line, or None.
    """

    def __init__(
        self, agent: Any, env: gym.Env[Any, Any], fallback: Any = "greedy", budget_ms: float | None = None
    ) -> None:
        self.agent, self.fallback = make_agent(agent, env), make_agent(fallback, env)
        self.budget_ms = None if budget_ms is None else check_number("budget_ms", budget_ms, 0.001, 3.6e6)
        self.counts = dict.fromkeys(("decisions", *FAULTS), 0)
        self.last_error: str | None = None
        self._env: Any = env.unwrapped
        self._own_space = None if env.action_space == self._env.action_space else env.action_space
        self._thread: _AgentThread | None = None
        self._late_seed: int | None = None  # of a reset that came while the agent was still thinking

    def reset(self, seed: int) -> None:
        """Reset both agents before an episode. The counts go on.

        Args:
            seed: For the agents' own choices.
        """
        if hasattr(self.fallback, "reset"):
            self.fallback.reset(seed)
        self._late_seed = seed
        if self._thread is None or not self._thread.is_busy():
            try:
                self._reset_agent()
            except (Exception, SystemExit) as error:
                self._count_exception(error)

    def act(self, obs: Any, info: dict[str, Any]) -> Any:
        """The agent's action or, after a fault, the fallback's.

        Args:
            obs: The env's observation.
            info: The `info` that came with it. Its `action_mask` tells a masked action.
        """
        self.counts["decisions"] += 1
        seen = copy.deepcopy((obs, info))  # the fallback must not get what a failing agent has altered
        try:
            in_time, action = self._answer(lambda: self._ask_agent(*seen))
        except (Exception, SystemExit) as error:
            self._count_exception(error)
        else:
            fault = self._fault_of(action, info) if in_time else "overruns"
            if fault is None:
                return action
            self.counts[fault] += 1
        return self.fallback.act(obs, info)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_thread": None}

    def _answer(self, question: Callable[[], Any]) -> tuple[bool, Any]:
        if self.budget_ms is None:
            return True, question()
        self._thread = self._thread or _AgentThread()
        return self._thread.answer(question, self.budget_ms / 1000)

    def _ask_agent(self, obs: Any, info: dict[str, Any]) -> Any:
        self._reset_agent()
        return self.agent.act(obs, info)

    def _reset_agent(self) -> None:
        seed, self._late_seed = self._late_seed, None
        if seed is not None and hasattr(self.agent, "reset"):
            self.agent.reset(seed)

    def _fault_of(self, action: Any, info: dict[str, Any]) -> str | None:
        if self._own_space is not None:  # a wrapper's, of which the env's mask says nothing
            return None if self._own_space.contains(action) else "invalid"
        try:
            checked = self._env.core.check_action(action)
        except ValueError:
            return "invalid"
        return "masked" if "action_mask" in info and not info["action_mask"][checked] else None

    def _count_exception(self, error: BaseException) -> None:
        self.counts["exceptions"] += 1
        self.last_error = describe(error)


class _AgentThread:
    """One question at a time. It is a daemon, so an agent that hangs does not keep the program alive."""

    def __init__(self) -> None:
        self._questions: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        self._is_overdue = False
        threading.Thread(target=_serve, args=(self._questions, self._answers), daemon=True).start()
        weakref.finalize(self, self._questions.put, None)

    def is_busy(self, wait: float = 0.0) -> bool:
        """Whether an overdue answer is still to come. Once it has come, it is thrown away."""
        if self._is_overdue:
            with contextlib.suppress(queue.Empty):
                self._answers.get(timeout=wait)
                self._is_overdue = False
        return self._is_overdue

    def answer(self, question: Callable[[], Any], seconds: float) -> tuple[bool, Any]:
        """Whether the answer came in time, and the answer."""
        deadline = perf_counter() + seconds
        if self.is_busy(seconds):
            return False, None
        self._questions.put(question)
        try:
            answer, error = self._answers.get(timeout=max(deadline - perf_counter(), 0))
        except queue.Empty:
            self._is_overdue = True
            return False, None
        if error is not None:
            raise error
        return perf_counter() <= deadline, answer


def _serve(questions: Any, answers: Any) -> None:
    for question in iter(questions.get, None):
        try:
            answers.put((question(), None))
        except (Exception, SystemExit) as error:
            answers.put((None, error))
        del question  # it refers to the guard, whose end is what ends this thread
