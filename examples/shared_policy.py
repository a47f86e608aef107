"""One policy shared by all couriers of Couriers-v0: python shared_policy.py [STEPS]

A courier scores each hub by a weighted sum of its features. The team shares one reward, so the weights are
learnt from whole days: play a day with a small change and with its opposite, and move toward the better one.
"""

import sys

import numpy as np

from courier_gym import couriers_v0

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
env, test_env = couriers_v0.parallel_env(), couriers_v0.parallel_env(split="test")
features = env.unwrapped.features


def play(env, weights, seed):
    """A day's avoidable minutes per order, and its steps."""
    (observations, _), steps = env.reset(seed=seed), 0
    while env.agents:
        rows = np.array(list(observations.values()))[:, len(features.shared) :]
        rows = rows.reshape(len(rows), features.actions, -1)
        scores = np.where(rows[..., 0] > 0, rows @ weights, -np.inf)  # a row's first feature is its mask
        observations, *_ = env.step(dict(zip(observations, scores.argmax(axis=1).tolist(), strict=True)))
        steps += 1
    return env.unwrapped.metrics()["avoidable_minutes"], steps


rng = np.random.default_rng(0)
weights = staying = np.array([float(name == "passes") for name in features.per_action])
done = day = 0
while done < STEPS:
    change = rng.normal(size=len(weights))
    (plus, steps), (minus, more_steps) = (play(env, weights + sign * change, day) for sign in (1, -1))
    weights = weights + change * np.clip(np.log(minus / plus), -0.3, 0.3)
    done, day = done + steps + more_steps, day + 1

print(dict(zip(features.per_action, weights.round(1).tolist(), strict=True)))
for name, policy in (("staying", staying), ("learnt", weights)):
    minutes = [play(test_env, policy, seed)[0] for seed in range(min(day, 10))]
    print(f"{name}: {np.mean(minutes):.2f} avoidable minutes an order, on {len(minutes)} test days")
