"""An agent of your own. Judge it with: courier-gym bench CourierAllocation-v0 --agent my_agent.py:Agent"""

import courier_gym


class Agent:
    def __init__(self, env):
        self.zones = env.action_space.n

    def act(self, obs, info):
        waiting = obs[: self.zones]
        return self.zones - 1 - waiting[::-1].argmax()  # the busiest zone; of equals, the last


if __name__ == "__main__":
    print(courier_gym.evaluate("CourierAllocation-v0", [Agent, "random"]))
