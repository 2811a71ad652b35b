"""A user's own network, algorithms, encoder and shaping. Tests copy this file, and name it."""

import numpy as np
import torch
from torch import nn

from folkzoo.agents.learning import PPO, Algorithm
from folkzoo.envs import Settings


class Net(nn.Module):
    """It has buffers and draws random numbers, which makes an exact resume harder."""

    def __init__(self, game, inputs, width=16):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Tanh(), nn.Dropout(0.05)
        )
        self.scores, self.values = (
            nn.Linear(width, game.num_actions),
            nn.Linear(width, game.players),
        )

    def forward(self, x):
        features = self.body(x)
        return self.scores(features), self.values(features)


class CalmSettings(Settings):
    calm: float = 0.01


class Calm(PPO):
    settings_class = CalmSettings

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.sizes = []

    def loss(self, batch):
        self.sizes.append(len(batch))
        penalty = batch.scores.square().mean()
        self.log(penalty=penalty, batches=len(self.sizes))
        return super().loss(batch) + self.settings.calm * penalty


class Reinforce(Algorithm):
    def loss(self, batch):
        taken = batch.log_policy[torch.arange(len(batch)), batch.actions]
        advantages = (batch.returns - batch.values)[:, 0]
        return (advantages.square() - taken * advantages.detach()).mean()


def encode(view, twice=False):
    return np.hstack([view.observation.clip(0, 1), *[view.action_mask] * (1 + twice)])


def shape(experience, bonus=0.1):
    return experience.rewards[:, 0] + bonus * (experience.actions == 1)
