"""One courier in the city that `fit` makes of the Wolt log, on generated days and on the held-out ones."""

from common import data_folder, publish

import courier_gym

ENV = "CourierAllocation-v0"

if __name__ == "__main__":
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

    rows = [
        {
            "Agent": name,
            "Generated days": cell(generated[name]),
            "Orders served": f"{generated[name].metrics['served_share']:.0%}",
            "Held-out logged days": cell(logged[name]),
        }
        for name in agents
    ]
    publish("allocation-helsinki", rows)
