"""`CourierAllocation-v0`: send one courier to a zone."""

from typing import Any

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.envs.core import DiscreteCore, Step
from courier_gym.envs.single import DiscreteEnv
from courier_gym.envs.vector import VectorEnv
from courier_gym.scenarios.loading import load_scenario
from courier_gym.scenarios.zones import ZoneScenario, zone_scenario
from courier_gym.sim import zones as shift


class AllocationCore(DiscreteCore):
    public = ("scenario", "rules", "travel", "waiting_costs", "has_clock", "day_count")

    def __init__(
        self, count: int, scenario: Any = "two-zones", split: str = "train", **settings: Any
    ) -> None:
        played, self._parameters = zone_scenario(load_scenario(scenario), settings)
        self.day_count = len(played.chances[played.days_of(split)]) if played.logged else None
        super().__init__(count, split)
        self._played = played
        self.scenario_name = played.name
        self.scenario = None if played.logged else played  # logged days would give the future away
        self.rules, self.has_clock = played.rules, played.has_clock
        self.travel, self.waiting_costs = played.travel, played.waiting_costs
        self.observation_space = spaces.MultiDiscrete(played.observation_sizes())
        self.action_space = spaces.Discrete(played.zone_count)
        self.observations = np.zeros((count, len(played.observation_sizes())), np.int64)
        self._shifts = np.zeros(count, shift.SHIFT)
        self._world = _tables(played, split)
        self._all = np.ones(count, np.bool_)

    def seed(self, index: int, seed: int) -> None:
        super().seed(index, seed)
        if self.day_count:  # as in the city envs, seed s plays logged day s % day_count
            self.keys[index] += (seed - 1 - int(self.keys[index])) % self.day_count

    def restart(self, chosen: Array) -> None:
        rules, _, _, costs, context = self._world
        shift.start_chosen(rules, context, len(costs), self.keys, self._shifts, self.observations, chosen)

    def step(self, actions: Array, chosen: Array) -> None:
        over = self.terminated if self.has_clock else self.truncated
        shift.send_chosen(self._world, self._shifts, self.observations, actions, chosen, self.rewards, over)

    def restart_one(self, **options: Any) -> tuple[Array, dict[str, Any]]:
        self.restart(self._all)
        return self.observations[0].copy(), {}

    def step_one(self, action: int) -> Step:
        obs = self.observations[0]
        reward, over = shift.send_one(*self._world, self._shifts, obs, action)
        return obs.copy(), reward, over and self.has_clock, over and not self.has_clock, {}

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
        from courier_gym.render import zones

        record, waiting = self._shifts[index], self.observations[index, : len(self.travel)]
        day, step = divmod(int(record["row"]), self._played.steps + 1)
        day = range(len(self._played.chances))[self._played.days_of(self.split)][day]
        moment = zones.ZoneScene(day, step, int(record["position"]), int(record["served"]), waiting)
        return (zones.text if mode == "ansi" else zones.picture)(self._played, moment)


def _tables(scenario: ZoneScenario, split: str) -> tuple[Array, Array, Array, Array, Array]:
    """The scenario as the kernel takes it: contiguous, and of the same types whatever the user gave."""
    rules, days = scenario.rules, scenario.days_of(split)
    chances = np.pad(scenario.chances[days] * shift.CERTAIN, ((0, 0), (0, 1), (0, 0))).astype(np.int64)
    queues = rules.most_waiting, rules.most_waiting * rules.backlog
    calendar = len(chances), scenario.steps, scenario.logged
    record = np.array([(rules.serve_reward, rules.idle_cost, *queues, *calendar)], shift.RULES)
    whole = np.concatenate(chances), scenario.travel, np.concatenate(scenario.context()[days])
    chances, travel, context = (np.array(table, np.int64, order="C") for table in whole)
    return record, chances, travel, np.array(scenario.waiting_costs, np.float64), context


class AllocationEnv(DiscreteEnv):
    """`CourierAllocation-v0`: orders wait in zones, and each step sends one courier to a zone.

    An agent may read `travel`, `waiting_costs`, `rules`, `has_clock` and `scenario` on it.

    Args:
        render_mode: "ansi" for text, "rgb_array" for an image, or None.
        **kwargs: `scenario` is "two-zones" (the default), "lunch-and-dinner", a city or a `ZoneScenario`.
            `split` is "train" or "test". `serve_reward`, `idle_cost` and `waiting_cost` are the parts of
            the reward. `most_waiting` is the number of orders that a zone holds, `backlog` starts zones
            with some, and `hide_forecast` shows a forecast of zero. For a city, `step_minutes` and
            `demand_share` scale it down to one courier, and `replay` plays its logged days.
    """

    core_type = AllocationCore


class AllocationVectorEnv(VectorEnv):
    """Many episodes of `CourierAllocation-v0` in one compiled call, as `gym.make_vec` makes it.

    Args:
        num_envs: How many episodes run side by side.
        max_episode_steps: Truncate an episode after this many steps. None or -1 for no limit.
        autoreset_mode: When an episode that has ended starts again, as in Gymnasium.
        render_mode: "ansi" for text, "rgb_array" for images, or None.
        disable_env_checker: Taken as `gym.make` takes it. No checker runs either way.
        **kwargs: The arguments of `AllocationEnv`.
    """

    core_type = AllocationCore
