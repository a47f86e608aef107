"""Play the built-in agents on suite v0, and rewrite the episodes that ship with it."""

import contextlib

from common import publish

import courier_gym
from courier_gym import storage
from courier_gym.evaluation.cells import league_cells
from courier_gym.evaluation.league import leagues
from courier_gym.evaluation.suites import HOME_VIEW, SUITES, Shipped, ShippedRow, shipped_path, suite_agents

NAME = "v0"


def play_built_in_agents() -> Shipped:
    scenarios, episodes, seed = SUITES[NAME]
    rows = []
    for scenario in scenarios:
        for agent in suite_agents():
            with contextlib.suppress(courier_gym.NotAvailableError):
                (row,) = courier_gym.evaluate(
                    HOME_VIEW, [agent], scenario=scenario, episodes=episodes, seed=seed, against=None
                ).results
                rows.append(ShippedRow(scenario, agent, tuple(row.sample.episodes[0])))
    return Shipped(tuple(rows))


def main() -> None:
    storage.save(play_built_in_agents(), shipped_path(NAME))
    evaluation = courier_gym.evaluate(HOME_VIEW, suite=NAME)
    lines = {
        cells["agent"]: {"agent": cells["agent"], **dict.fromkeys(SUITES[NAME].scenarios, "")}
        for league in leagues(evaluation.pooled) + leagues(evaluation.results)
        for cells in league_cells(league, evaluation.measure, HOME_VIEW)
    }
    for league in leagues(evaluation.results):
        for cells in league_cells(league, evaluation.measure, HOME_VIEW):
            lines[cells["agent"]][league[0].scenario] = cells["avoidable min"]
    pooled = {
        cells["agent"]: cells for cells in league_cells(evaluation.pooled, evaluation.measure, HOME_VIEW)
    }
    columns = {
        "all three": "avoidable min",
        "vs greedy": "vs greedy",
        "verdict": "verdict",
        "decision": "decision",
    }
    rows = [
        line | {heading: pooled.get(agent, {}).get(key, "") for heading, key in columns.items()}
        for agent, line in lines.items()
    ]
    publish("suite", rows)


if __name__ == "__main__":
    main()
