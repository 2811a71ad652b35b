"""Scoring moves with a model that runs in torch."""

import numpy as np
import torch
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.devices.arrays import device_of, moved
from folkzoo.envs.game import AnyGame

from .afterstates import afterstates
from .inputs import Inputs
from .model import Model, Placement
from .modules import computing_in, module_of, outputs_of
from .threads import torch_threads

# A matrix product rounds by its shape and its threads. With both fixed, a move does not depend on
# the batch that it came in, so workers change no result.
_ROWS_AT_ONCE = 128

Floats = NDArray[np.float32]


class ModuleScorer:
    """For a user's network, the MLP with an encoder, or any model that has a `placement`."""

    def __init__(self, model: Model, game: AnyGame) -> None:
        self.kind, self.placement = model.kind, model.placement
        self.inputs = Inputs(game, model.encoder, model.architecture, is_for_ours=not model.network)
        with torch_threads(1):
            self.network = module_of(model, game, self.inputs.size)
        if self.placement is not None:
            self.network.to(self.placement.device)

    def scores(self, view: View) -> Floats:
        if self.kind != "afterstate_values":
            return self.outputs(view)[0]
        rows, actions = np.nonzero(view.action_mask)
        after = afterstates(view.game, view[rows].states, actions)
        scores = np.zeros(view.action_mask.shape, np.float32)
        scores[rows, actions] = after.worth(self.outputs(after.view)[1])[:, 0]
        return scores

    def outputs(self, view: View) -> tuple[Floats, Floats]:
        """The scores and the values, wherever the view is."""
        if not len(view):
            game = view.game
            return np.zeros((0, game.num_actions), np.float32), np.zeros(
                (0, game.players), np.float32
            )
        if self.placement is not None:
            return self._in_one_batch(view, self.placement)
        rows = -(-len(view) // _ROWS_AT_ONCE) * _ROWS_AT_ONCE
        padded = np.zeros((rows, self.inputs.size), np.float32)
        with torch_threads(1), torch.no_grad():
            padded[: len(view)] = self.inputs(view)
            parts = torch.split(torch.from_numpy(padded), _ROWS_AT_ONCE)
            scores, values = zip(*(outputs_of(self.network, part) for part in parts))
            return torch.cat(scores)[: len(view)].numpy(), torch.cat(values)[: len(view)].numpy()

    def _in_one_batch(self, view: View, placement: Placement) -> tuple[Floats, Floats]:
        with torch.no_grad(), computing_in(placement.precision, placement.device):
            inputs = torch.as_tensor(self.inputs(view)).to(placement.device)
            scores, values = outputs_of(self.network, inputs)
        home = device_of(view.states)
        return moved(scores, home), moved(values, home)
