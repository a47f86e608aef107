"""One courier and a few zones: `CourierAllocation-v0`."""

import itertools
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
from common import ROOT, Rows, data_folder, destination, table

import courier_gym
from courier_baselines.allocation import exact_return

ENV = "CourierAllocation-v0"
SHIPPED = {"q-learning": "agents/tabular/weights/{}.npz", "dqn": "agents/deep/weights/dqn-{}.npz"}


def exact(agent, **settings) -> float:
    env = gym.make(ENV, **settings)
    return exact_return(env, courier_gym.make_agent(agent, env))


def learnt(agent: str, seed: int, **settings) -> float:
    weights = courier_gym.train(agent, ENV, seed=seed, **settings)
    if seed == 0 and list(settings) == ["scenario"]:
        weights.save(destination(ROOT / SHIPPED[agent].format(settings["scenario"])))
    return exact(weights, **settings)


def best_tuned_rule(**settings) -> float:
    """The best of 72 short rules, picked on the very scenario that it is scored on."""
    env = gym.make(ENV, **settings).unwrapped

    def rule(queue_power, weight, rush_power, travel_power, base):
        def act(obs, info):
            seen = courier_gym.ZoneObservation.of(obs)
            orders = seen.waiting**queue_power + weight * seen.forecast**rush_power + 1e-6
            return (
                orders * (base + env.waiting_costs) / (1 + env.travel[seen.position]) ** travel_power
            ).argmax()

        return SimpleNamespace(act=act)

    grid = itertools.product((0.5, 1), (0.05, 0.1, 0.3), (1, 2), (1, 1.4, 2), (0, 5))
    return max(exact_return(env, rule(*choice)) for choice in grid)


@table
def two_zones() -> Rows:
    """Exact returns on the two-zone shift. The learners' seed 0 becomes the weights that ship."""
    rows = [
        {"Agent": agent, "Exact return": f"{exact(agent):.3f}"}
        for agent in ("constant", "random", "greedy", "optimal")
    ]
    for agent in SHIPPED:
        returns = [learnt(agent, seed, scenario="two-zones") for seed in range(5)]
        rows.append(
            {"Agent": f"{agent}, seeds 0 to 4", "Exact return": ", ".join(f"{r:.3f}" for r in returns)}
        )
    return rows


@table
def lunch_and_dinner() -> Rows:
    """Exact returns on `lunch-and-dinner`. The learners' seed 0 becomes the weights that ship."""
    seen, hidden = {"scenario": "lunch-and-dinner"}, {"scenario": "lunch-and-dinner", "hide_forecast": True}
    returns = {
        agent: (exact(agent, **seen), exact(agent, **hidden))
        for agent in ("random", "greedy", "worth-the-trip")
    }
    returns["best of 72 short rules"] = best_tuned_rule(**seen), best_tuned_rule(**hidden)
    returns |= {agent: (learnt(agent, 0, **seen), learnt(agent, 0, **hidden)) for agent in SHIPPED}
    returns["optimal"] = exact("optimal", **seen), np.nan
    rule, best = returns["best of 72 short rules"][0], returns["optimal"][0]
    return [
        {
            "Agent": agent,
            "Exact return": f"{value:.2f}",
            "Gap closed, from the best rule to optimal": f"{(value - rule) / (best - rule):.0%}"
            * (value >= rule),
            "With the forecast hidden": "" if np.isnan(blind) else f"{blind:.2f}",
        }
        for agent, (value, blind) in returns.items()
    ]


@table
def allocation_helsinki() -> Rows:
    """One courier in the city fitted to the Wolt log, on generated and on held-out days."""
    city = courier_gym.fit(data_folder() / "wolt" / "orders_autumn_2020.csv").city
    agents = {name: name for name in ("random", "greedy", "worth-the-trip")}
    agents |= {
        name: courier_gym.train(name, ENV, scenario=city, replay=False) for name in ("q-learning", "dqn")
    }
    generated, logged = (
        courier_gym.evaluate(
            ENV, agents, scenario=city, replay=replay, episodes=300, against="worth-the-trip"
        )
        for replay in (False, True)
    )

    def cell(result) -> str:
        return f"{result.mean_return:.1f} ± {(result.ci95[1] - result.ci95[0]) / 2:.1f}"

    return [
        {
            "Agent": name,
            "Generated days": cell(generated[name]),
            "Orders served": f"{generated[name].metrics['served_share']:.0%}",
            "Held-out logged days": cell(logged[name]),
        }
        for name in agents
    ]
