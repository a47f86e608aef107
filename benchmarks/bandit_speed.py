"""Steps per second of `BanditClassification-v0`, beside Gymnasium's own envs."""

from allocation_speed import compare, single, vector
from common import publish

ENV = "BanditClassification-v0"
DATASETS = ("three-groups", "digits")

if __name__ == "__main__":
    singles = {f"gym.make, {name}": single(ENV, dataset=name) for name in DATASETS}
    vectors = {f"4,096 envs, {name}": vector(ENV, dataset=name) for name in DATASETS}
    rows = compare("Taxi-v4", single("Taxi-v4"), singles)
    publish("bandit-speed", rows + compare("native vector CartPole", vector("CartPole-v1"), vectors))
