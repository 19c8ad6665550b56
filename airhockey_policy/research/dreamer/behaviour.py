"""The actor and critic, trained on rollouts that the world model imagines."""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from airhockey_policy.policy.contract import ACTION_SIZE
from airhockey_policy.research.dreamer.layers import mlp
from airhockey_policy.research.dreamer.world_model import WorldModel, sample
from airhockey_policy.research.recipes import TeacherRecipe

LAMBDA = 0.95
_MIN_DEVIATION = 0.1
_MAX_DEVIATION = 1.0
_SLOW_CRITIC_RATE = 0.02
_RETURN_RANGE_RATE = 0.01


class Behaviour(nn.Module):
    return_range: Tensor

    def __init__(self, features: int, recipe: TeacherRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.actor = mlp(features, recipe.agent_width, recipe.layers, 2 * ACTION_SIZE, 0.01)
        self.critic = mlp(features, recipe.agent_width, recipe.layers, recipe.bins, 0)
        self.slow_critic = copy.deepcopy(self.critic).requires_grad_(False)
        self.register_buffer("return_range", torch.zeros(()))

    def policy(self, features: Tensor) -> Normal:
        output = self.actor(features)
        mean, spread = output[..., :ACTION_SIZE], output[..., ACTION_SIZE:]
        deviation = _MIN_DEVIATION + (_MAX_DEVIATION - _MIN_DEVIATION) * spread.sigmoid()
        return Normal(mean.tanh(), deviation, validate_args=False)

    def loss(self, world: WorldModel, starts: Tensor) -> Tensor:
        """Return the actor's and critic's loss on rollouts from the features `starts`."""
        two_hot = world.two_hot
        with torch.no_grad():
            features, actions = self._imagine(world, starts)
            rewards = two_hot.mean(world.reward(features[1:]))
            discounts = self.recipe.discount * world.continuation(features[1:])[..., 0].sigmoid()
            values = two_hot.mean(self.slow_critic(features))
            returns = lambda_returns(rewards, discounts, values[1:])
            weights = torch.cat([torch.ones_like(discounts[:1]), discounts[:-1]]).cumprod(0)
            low, high = returns.quantile(returns.new_tensor([0.05, 0.95]))
            self.return_range.lerp_(high - low, _RETURN_RANGE_RATE)
            advantages = (returns - values[:-1]) / self.return_range.clamp(min=1.0)
        policy = self.policy(features[:-1])
        gain = policy.log_prob(actions).sum(-1) * advantages
        actor = -gain - self.recipe.entropy * policy.entropy().sum(-1)
        critic = two_hot.loss(self.critic(features[:-1]), returns)
        loss: Tensor = (weights * (actor + critic)).mean()
        return loss

    @torch.no_grad()
    def update_slow_critic(self) -> None:
        for slow, fast in zip(self.slow_critic.parameters(), self.critic.parameters(), strict=True):
            slow.lerp_(fast, _SLOW_CRITIC_RATE)

    def _imagine(self, world: WorldModel, starts: Tensor) -> tuple[Tensor, Tensor]:
        h, z = world.split(starts)
        features, actions = [starts], []
        for _ in range(self.recipe.horizon):
            actions.append(self.policy(features[-1]).rsample())
            h = world.advance(h, z, actions[-1].clamp(-1, 1))
            z = sample(world.predict(h))
            features.append(torch.cat([h, z], -1))
        return torch.stack(features), torch.stack(actions)


def lambda_returns(rewards: Tensor, discounts: Tensor, next_values: Tensor) -> Tensor:
    """Return R_t = r_t + discount_t ((1 - lambda) V_{t+1} + lambda R_{t+1}), time first."""
    returns = [next_values[-1]]
    immediate = rewards + discounts * (1 - LAMBDA) * next_values
    for now, discount in zip(immediate.unbind()[::-1], discounts.unbind()[::-1], strict=True):
        returns.append(now + discount * LAMBDA * returns[-1])
    return torch.stack(returns[:0:-1])
