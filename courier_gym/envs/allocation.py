"""`CourierAllocation-v0`: send one courier to a zone."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces

from courier_gym.envs.core import Core, Step
from courier_gym.envs.single import DiscreteEnv
from courier_gym.envs.vector import VectorEnv
from courier_gym.parameters import parameters_of, with_settings
from courier_gym.scenarios.loading import load_scenario
from courier_gym.scenarios.zones import ZoneScenario
from courier_gym.sim.zones import shift
from courier_gym.storage import Array


class Allocation(Core):
    public = ("scenario", "travel", "waiting_costs")

    def __init__(
        self, count: int, scenario: Any = "two-zones", split: str = "train", **settings: Any
    ) -> None:
        super().__init__(count, split)
        played = with_settings(load_scenario(scenario), settings)
        self._played, self._parameters = played, parameters_of(played)
        self.scenario_name = played.name
        self.scenario = None if played.logged else played
        self.travel, self.waiting_costs = played.travel, played.waiting_costs
        self.observation_space = spaces.MultiDiscrete(played.observation_sizes())
        self.action_space = spaces.Discrete(played.zone_count)
        self.observations = np.zeros((count, len(played.observation_sizes())), np.int64)
        self._shifts = np.zeros(count, shift.SHIFT)
        self._world = _tables(played, split)
        self._has_clock = played.has_clock
        self._all = np.ones(count, np.bool_)

    def restart(self, chosen: Array) -> None:
        rules, _, _, costs, context = self._world
        shift.start_chosen(rules, context, len(costs), self.keys, self._shifts, self.observations, chosen)

    def step(self, actions: Array, chosen: Array) -> None:
        over = self.terminated if self._has_clock else self.truncated
        shift.send_chosen(self._world, self._shifts, self.observations, actions, chosen, self.rewards, over)

    def restart_one(self) -> tuple[Array, dict[str, Any]]:
        self.restart(self._all)
        return self.observations[0].copy(), {}

    def step_one(self, action: int) -> Step:
        obs = self.observations[0]
        reward, over = shift.send_one(*self._world, self._shifts, obs, action)
        return obs.copy(), reward, over and self._has_clock, over and not self._has_clock, {}

    def parameters(self) -> dict[str, Any]:
        return self._parameters

    def metrics(self, index: int) -> dict[str, float]:
        served, placed, waited = self._shifts[["served", "placed", "waited"]][index].item()
        waiting = int(self.observations[index, : len(self.travel)].sum())
        return {
            "orders": float(placed),
            "served_share": served / placed if placed else 1.0,
            "turned_away_share": (placed - served - waiting) / max(placed, 1),
            "wait_steps": waited / max(served + waiting, 1),
        }

    def render(self, index: int, mode: str) -> Any:
        raise NotImplementedError


def _tables(scenario: ZoneScenario, split: str) -> tuple[Array, ...]:
    """The scenario as the kernel takes it."""
    rules, days = scenario.rules, scenario.days_of(split)
    values = rules.serve_reward, rules.idle_cost, rules.most_waiting, rules.most_waiting * rules.backlog
    chances = (scenario.chances[days] * shift.CERTAIN).astype(np.int64)
    context = scenario.context()[days].copy()
    return np.array([values], shift.RULES), chances, scenario.travel.copy(), scenario.waiting_costs, context


class AllocationEnv(DiscreteEnv):
    core_type = Allocation


class AllocationVectorEnv(VectorEnv):
    core_type = Allocation
