"""A user's network gives a position the same outputs, whatever batch that comes in."""

import numpy as np
import pytest
from torch import nn

from folkzoo.agents.learning import Trainer
from folkzoo.agents.networks.inputs import sample_view


class Noting(nn.Module):
    """It adds nothing up, so no block rounds otherwise, unless it is smaller than `steady_from`."""

    def __init__(self, game, inputs):
        super().__init__()
        self.sizes, self.blocks = [game.num_actions, game.players], []
        self.steady_from = self.fewest = 1
        self.factor = nn.Parameter(nn.Linear(1, 1).weight[0].detach())

    def forward(self, inputs):
        self.blocks.append(len(inputs))
        assert len(inputs) >= self.fewest
        outputs = inputs[:, : sum(self.sizes)] * self.factor
        return (outputs * (1 + 2e-7 * (len(inputs) < self.steady_from))).split(self.sizes, 1)


@pytest.mark.parametrize(("steady_from", "block"), [(1, 1), (5, 8), (100, 128)])
def test_the_smallest_block_that_rounds_alike_is_used(steady_from, block):
    agent = Trainer("bauernfangen", {"network": Noting}).agent()
    network, view = agent.scorer.network, sample_view(agent.game)[:300]
    network.steady_from = steady_from
    together = agent.outputs(view)[0]
    alone = [agent.outputs(view[row : row + 1])[0][0] for row in range(len(view))]
    assert np.array_equal(together, alone) and network.blocks[-1] == block


def test_a_block_that_the_network_fails_on_is_not_used():
    agent = Trainer("bauernfangen", {"network": Noting}).agent()
    agent.scorer.network.fewest, view = 2, sample_view(agent.game)[:1]
    for _ in range(40):
        agent.act(view)
    assert agent.scorer.network.blocks[-1] == 2
