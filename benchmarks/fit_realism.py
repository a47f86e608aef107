"""Cities fitted to the Wolt and Rappi logs, replayed through the public environments."""

import time

import gymnasium as gym
import numpy as np
import pandas as pd
from common import data_folder, publish

import courier_gym


def replay(env_id: str, agent_name: str, city: courier_gym.City, split: str) -> list[pd.DataFrame]:
    """The table of orders of each logged day in the split."""
    env = gym.make(env_id, scenario=city, split=split)
    agent = courier_gym.make_agent(agent_name, env)
    tables = []
    for seed in range(env.unwrapped.day_count):
        obs, info = env.reset(seed=seed)
        if hasattr(agent, "reset"):
            agent.reset(seed)
        over = False
        while not over:
            obs, _, over, _, info = env.step(agent.act(obs, info))
        tables.append(env.unwrapped.orders_table())
    return tables


def wolt() -> None:
    fitted = courier_gym.fit(data_folder() / "wolt/orders_autumn_2020.csv")
    logged = fitted.history.orders["delivered"].to_numpy()
    count = len(logged) - int(0.8 * len(logged))
    played = pd.concat(replay("CourierDispatch-v0", "earliest-pickup", fitted.city, "test"))
    assert len(played) >= count
    logged, simulated = logged[-count:], played["click_to_door"].to_numpy()[-count:]
    rows = [
        {
            "Delivery time": label,
            "Logged": f"{measure(logged):.1f}",
            "Simulated": f"{measure(simulated):.1f}",
            "Difference": f"{measure(simulated) / measure(logged) - 1:+.1%}",
        }
        for label, measure in (("mean", np.nanmean), ("90th percentile", lambda x: np.nanquantile(x, 0.9)))
    ]
    publish("fit-wolt", rows)


def rappi() -> None:
    rows = []
    courier_gym.evaluate("CourierFleet-v0", ["matching"], scenario="tiny", episodes=1)  # compiles
    for folder in sorted((data_folder() / "rappi").iterdir(), reverse=True):
        logs = sorted(folder.glob("*/orders.csv"))
        fitted = courier_gym.fit(logs, couriers=sorted(folder.glob("*/couriers.csv")))
        splits = ("train", "test") if fitted.city.test_days else ("test",)
        start = time.perf_counter()
        days = [day for split in splits for day in replay("CourierFleet-v0", "matching", fitted.city, split)]
        seconds = time.perf_counter() - start
        outcomes = pd.concat(days)["outcome"]
        ends = {
            "Skipped": fitted.as_json()["skipped"],
            "Delivered": (outcomes == "delivered").sum(),
            "Lost": outcomes.isin(["lost", "cancelled"]).sum(),
        }
        in_files = sum(len(pd.read_csv(log)) for log in logs)
        assert sum(ends.values()) == in_files
        counts = {
            label: f"{count:,}" for label, count in {"Days": len(days), "Rows": in_files, **ends}.items()
        }
        rows.append({"City": folder.name, **counts, "Seconds to play": f"{seconds:.1f}"})
    publish("fit-rappi", rows)


if __name__ == "__main__":
    wolt()
    rappi()
