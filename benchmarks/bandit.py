"""The bandit's agents on held-out points. It also makes the weights that ship, which are those of seed 0."""

import numpy as np
from common import ROOT, publish

import courier_gym

ENV = "BanditClassification-v0"
SEEDS = {"q-learning": 10, "linucb": 10, "dqn": 3}
SHIPPED = {
    "q-learning": "agents/tabular/weights/{}.npz",
    "linucb": "agents/linucb_weights/{}.npz",
    "dqn": "agents/deep/weights/dqn-{}.npz",
}


def accuracy(agent, **settings) -> float:
    episodes = 1_000 if agent == "random" else 1
    return courier_gym.evaluate(ENV, {"it": agent}, episodes=episodes, **settings)["it"].metrics["accuracy"]


def rule_row(agent: str, dataset: str) -> dict[str, str]:
    share = f"{accuracy(agent, dataset=dataset):.1%}"
    return {
        "Dataset": dataset,
        "Agent": agent,
        "Test accuracy": share,
        "Range": "",
        "Wrong while learning": "",
    }


def learner_row(agent: str, dataset: str) -> dict[str, str]:
    settings = {"dataset": dataset} | ({"grid": 5} if agent == "q-learning" else {})
    runs = [courier_gym.train(agent, ENV, seed=seed, **settings) for seed in range(SEEDS[agent])]
    runs[0].save(ROOT / SHIPPED[agent].format(dataset))
    shares = [accuracy(weights, **settings) for weights in runs]
    mistakes = np.mean([weights.details["mistakes"] for weights in runs])
    return {
        "Dataset": dataset,
        "Agent": agent,
        "Test accuracy": f"{np.mean(shares):.1%}",
        "Range": f"{min(shares):.1%} to {max(shares):.1%}",
        "Wrong while learning": f"{mistakes:,.0f} of {runs[0].details['steps']:,}",
    }


if __name__ == "__main__":
    rows = []
    for name in ("three-groups", "iris", "wine", "digits"):
        rows += [rule_row(agent, name) for agent in ("random", "greedy")]
        rows += [learner_row(agent, name) for agent in SEEDS if agent != "q-learning" or name != "digits"]
    publish("bandit", rows)
