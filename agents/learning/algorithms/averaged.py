"""A running average of a network's weights, which is less noisy than any one step's."""

import copy
from dataclasses import replace
from typing import Any

from torch import nn

from ...networks.agent import NetworkAgent
from ...networks.model import Model
from ...networks.modules import weights_of
from ..experience import Experience
from .base import Algorithm


class Averaged(Algorithm):
    """An algorithm whose saved model is the running average of its network's weights."""

    supports_tensors = True

    def newest_share(self) -> float:
        """Of this update's weights in the average, which so covers the last fifth of the run."""
        return 5 / (5 + self.updates)

    def other_networks(self) -> dict[str, nn.Module]:
        average = copy.deepcopy(self.network).requires_grad_(False)
        return super().other_networks() | {"average": average}

    def update(self, experience: Experience) -> None:
        super().update(experience)
        _blend(self.trained["average"], self.network, self.newest_share())

    def model(self) -> Model:
        network = self.trained["average"] if self.updates else self.network
        return replace(super().model(), tensors=weights_of(network))


class AveragedPolicy(Averaged):
    """A policy that saves its average, and plays its training games with the latest weights.

    In self-play a policy circles round the equilibrium, and the average is nearer the centre.
    """

    supports_tensors = True

    def agent(self, **settings: Any) -> NetworkAgent:
        return self._agent_of(Algorithm.model(self), **settings)


def _blend(average: nn.Module, network: nn.Module, share: float) -> None:
    """Move the average this share of the way to the network. A share of 1 copies it."""
    if share == 1:  # the network's state may have other entries, since `train.init` loaded it
        average.load_state_dict(network.state_dict())
        return
    for old, new in zip(average.state_dict().values(), network.state_dict().values()):
        old.copy_(old.lerp(new, share) if new.is_floating_point() else new)
