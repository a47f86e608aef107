"""One way to play an episode in any env, such as the four views of a city."""

from typing import Any, NamedTuple

import gymnasium as gym

import courier_gym
from courier_gym import couriers_v0
from courier_gym.evaluation.playing import minute_of

DISPATCH, REPOSITION, FLEET, COURIERS = VIEWS = (
    "CourierDispatch-v0",
    "CourierReposition-v0",
    "CourierFleet-v0",
    "Couriers-v0",
)
# The agent under which a view plays the earliest-pickup rule and nothing else.
PLAIN = {DISPATCH: "earliest-pickup", REPOSITION: "stay", FLEET: "earliest-pickup", COURIERS: "stay"}


class Turn(NamedTuple):
    minute: int | None  # of a city
    obs: Any
    info: Any
    reward: float  # of the step that led here
    action: Any  # None at the end


class Game:
    def __init__(self, view, agent="random", seed=0, **kwargs):
        self.is_team = view == COURIERS
        self.env = couriers_v0.parallel_env(**kwargs) if self.is_team else gym.make(view, **kwargs).unwrapped
        self.agent = (couriers_v0.Team if self.is_team else courier_gym.make_agent)(agent, self.env, seed)
        self.obs, self.info = self.env.reset(seed=seed)
        self.reward, self.total, self.is_over = 0.0, 0.0, False

    @property
    def world(self):
        return self.env.core.simulation.world()

    @property
    def known(self):
        return self.world.known

    @property
    def minute(self):
        return minute_of(self.env)

    def turns(self):
        """Each turn is yielded before its action is played, and the end of the day comes last."""
        while not self.is_over:
            turn = Turn(self.minute, self.obs, self.info, self.reward, self.agent.act(self.obs, self.info))
            yield turn
            self.step(turn.action)
        yield Turn(self.minute, self.obs, self.info, self.reward, None)

    def step(self, action):
        self.obs, reward, terminated, truncated, self.info = self.env.step(action)
        if self.is_team:
            reward, terminated, truncated = (
                sum(reward.values()),
                all(terminated.values()),
                any(truncated.values()),
            )
        self.reward, self.total, self.is_over = reward, self.total + reward, terminated or truncated

    def until(self, minute):
        next(turn for turn in self.turns() if turn.action is None or turn.minute >= minute)
        return self

    def finish(self):
        while not self.is_over:
            self.step(self.agent.act(self.obs, self.info))
        return self
