"""The shipped `dqn` and `ppo` weights, which saw only dinner-rush, on test days of four cities."""

from common import publish

import courier_gym

RULES = {"CourierDispatch-v0": "earliest-pickup", "CourierReposition-v0": "stay"}
SCENARIOS = ("dinner-rush", "shortage", "storm", "tiny")
DAYS = 50

if __name__ == "__main__":
    rows = []
    for env_id, rule in RULES.items():
        others = ["follow-forecast"] if env_id == "CourierReposition-v0" else []
        for scenario in SCENARIOS:
            agents = ["greedy", rule, *others, "dqn", "ppo"]
            results = courier_gym.evaluate(env_id, agents, scenario=scenario, episodes=DAYS, against=rule)
            row = {"Scenario": scenario}
            for agent in agents:
                row[agent] = f"{results[agent].metrics['avoidable_minutes']:.2f}"
                if agent in ("dqn", "ppo"):
                    row[agent] += f" ({results[agent].difference.verdict})"
            rows.append(row)
        publish(f"deep-{env_id.removeprefix('Courier').removesuffix('-v0').lower()}", rows[-len(SCENARIOS) :])
