"""`BanditClassification-v0`, and the lesson on three kinds of feedback."""

import numpy as np
from common import ROOT, Rows, destination, table

import courier_gym
from courier_gym.feedback.lesson import Lesson, run_lesson
from courier_gym.feedback.pictures import write_gif
from courier_gym.scenarios.datasets import DEMOS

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
    runs[0].save(destination(ROOT / SHIPPED[agent].format(dataset)))
    shares = [accuracy(weights, **settings) for weights in runs]
    mistakes = np.mean([weights.details["mistakes"] for weights in runs])
    return {
        "Dataset": dataset,
        "Agent": agent,
        "Test accuracy": f"{np.mean(shares):.1%}",
        "Range": f"{min(shares):.1%} to {max(shares):.1%}",
        "Wrong while learning": f"{mistakes:,.0f} of {runs[0].details['steps']:,}",
    }


@table
def bandit() -> Rows:
    """Accuracy on held-out points. The learners' seed 0 becomes the weights that ship."""
    rows = []
    for name in ("three-groups", "iris", "wine", "digits"):
        rows += [rule_row(agent, name) for agent in ("random", "greedy")]
        rows += [learner_row(agent, name) for agent in SEEDS if agent != "q-learning" or name != "digits"]
    return rows


def lesson_row(lesson: Lesson) -> dict[str, str]:
    labels, clusters, rewards = lesson.lanes.values()
    spread = lesson.spread
    return {
        "Demo": f"`{lesson.data.name}`",
        "Labels": f"{labels.correct}/4 after {labels.used}",
        "k-means": f"{clusters.correct}/4 in {clusters.steps} steps",
        "Rewards, seed 0": f"{rewards.correct}/4 after {rewards.steps} tries, {rewards.wrong} wrong",
        f"Mean of {spread.seeds:,} seeds": f"{spread.mean_correct:.2f}/4, {spread.mean_wrong:.1f} wrong",
        "Runs that score 0, 1, 2, 3, 4": ", ".join(map(str, spread.runs_by_score)),
    }


@table
def feedback() -> Rows:
    """The four demos of `courier-gym feedback`. It also draws the manual's animation of the first."""
    lessons = [run_lesson(name) for name in DEMOS]
    write_gif(lessons[:1], destination(ROOT / "docs" / "images" / "feedback.gif"))
    return [lesson_row(lesson) for lesson in lessons]
