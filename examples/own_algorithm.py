"""An actor-critic in one file of PyTorch, on the native vector env: python own_algorithm.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from torch import nn

import courier_gym

ENV, ENVS, ROLLOUT = "CourierDispatch-v0", 32, 128
DISCOUNT, TRACE = 0.97, 0.98  # for a minute, since most steps take no time
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000

torch.manual_seed(0)
torch.set_num_threads(1)
envs = gym.make_vec(ENV, ENVS, autoreset_mode="SameStep")
shared, per_action = len(envs.features.shared), len(envs.features.per_action)
actor = nn.Sequential(nn.Linear(shared + per_action, 32), nn.ReLU(), nn.Linear(32, 1))
critic = nn.Sequential(nn.Linear(envs.single_observation_space.shape[0], 64), nn.ReLU(), nn.Linear(64, 1))
optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=1e-2)


def policy(obs):
    """Every action's row is scored by the same weights. A row's first feature is its mask."""
    rows = obs[..., shared:].unflatten(-1, (-1, per_action))
    common = obs[..., None, :shared].expand(*rows.shape[:-1], shared)
    scores = actor(torch.cat([common, rows], dim=-1))[..., 0]
    # Waiting, action 0, is barred while there is a candidate: so small a learner puts orders off for ever.
    barred = rows[..., 0] == 0
    barred[..., 0] = ~barred[..., 1]
    return torch.distributions.Categorical(logits=scores.masked_fill(barred, -1e8))


@torch.no_grad()
def play(obs):
    """ROLLOUT steps of every env, as tensors of shape (ROLLOUT, ENVS, ...), and the next observation."""
    steps = []
    for _ in range(ROLLOUT):
        actions = policy(obs).sample()
        after, rewards, ended, _, infos = envs.step(actions.numpy())
        outcome = (torch.tensor(part).float() for part in (rewards / 100, ended, infos["minutes"]))
        steps.append((obs, actions, *outcome))
        obs = torch.from_numpy(after)
    return *map(torch.stack, zip(*steps, strict=True)), obs


@torch.no_grad()
def advantages(values, rewards, ended, minutes):
    discounts = DISCOUNT**minutes * (1 - ended)
    found = rewards + discounts * values[1:] - values[:-1]
    for step in reversed(range(ROLLOUT - 1)):
        found[step] += discounts[step] * TRACE ** minutes[step] * found[step + 1]
    return found


obs = torch.from_numpy(envs.reset(seed=0)[0])
for done in range(0, STEPS, ENVS * ROLLOUT):
    seen, actions, rewards, ended, minutes, obs = play(obs)
    values = critic(torch.cat([seen, obs[None]]))[..., 0]
    gains = advantages(values, rewards, ended, minutes)
    actor_loss = -(policy(seen).log_prob(actions) * (gains - gains.mean()) / gains.std()).mean()
    critic_loss = nn.functional.mse_loss(values[:-1], values[:-1].detach() + gains)
    optimiser.param_groups[0]["lr"] = 1e-2 * (1 - done / STEPS)
    optimiser.zero_grad()
    (actor_loss + critic_loss).backward()
    optimiser.step()


@torch.no_grad()
def learnt(obs):
    return int(policy(torch.from_numpy(obs)).logits.argmax())


days = min(2 + STEPS // 50_000, 10)
print(courier_gym.evaluate(ENV, [learnt, "earliest-pickup", "greedy"], episodes=days))
