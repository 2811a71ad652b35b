"""Any torch module as a network: building it, storing its weights, and running it in play."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from folkzoo.envs import InputError, View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.specs.grammar import parse_spec
from folkzoo.envs.specs.objects import code_of
from folkzoo.envs.specs.source_files import FAILURES, describe_failure
from folkzoo.envs.system.stored_formats import Tensors

from .afterstates import afterstates
from .inputs import Inputs
from .mlp import MLP, ClampedMLP
from .model import Model
from .suits.module import Suits
from .suits.shapes import size_of

# A matrix product rounds by its shape and its threads. With both fixed, a move does not depend on
# the batch that it came in, so workers change no result.
_ROWS_AT_ONCE = 128


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Users' modules draw from torch's global generator. It is put back as it was."""
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)  # type: ignore[no-untyped-call]
    with torch.random.fork_rng(devices):
        torch.default_generator.manual_seed(seed % 2**63)
        for device in devices:
            torch.cuda.default_generators[device].manual_seed(seed % 2**63)
        yield


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def build_network(spec: str, game: AnyGame, inputs: int, seed: int) -> nn.Module:
    """A user's network, tried once. An object that was given is copied, weights and all."""
    code, settings = code_of(spec), parse_spec(spec)[1]
    try:
        with seeded_torch(seed):
            is_built = isinstance(code, nn.Module)
            network = copy.deepcopy(code) if is_built else code(game, inputs, **settings)
            if not isinstance(network, nn.Module):
                raise InputError(f"it is a {type(network).__name__}, and not a torch.nn.Module")
            with torch.no_grad():
                outputs = network.cpu().eval()(torch.zeros(3, inputs))
    except FAILURES as error:
        raise InputError(f"the network {spec} failed: {describe_failure(error)}") from error
    wanted = [[3, game.num_actions], [3, game.players]]
    parts = outputs if isinstance(outputs, tuple | list) else [outputs]
    if (found := [list(getattr(part, "shape", ())) for part in parts]) != wanted:
        raise InputError(
            f"the network {spec} must return [rows, actions] and [rows, seats]: for 3 rows "
            f"{wanted[0]} and {wanted[1]}, not {' and '.join(map(str, found))}"
        )
    return network


def weights_of(network: nn.Module) -> Tensors:
    try:
        return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"a network's state must be tensors that numpy can hold: {error}"
        ) from None


def load_weights(network: nn.Module, tensors: Tensors) -> None:
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    except RuntimeError as error:
        cause = str(error).splitlines()[1:2] or [str(error)]
        name = type(network).__name__
        raise InputError(f"the stored weights do not fit {name}: {cause[0].strip()}") from None


def module_of(model: Model, game: AnyGame, inputs: int) -> nn.Module:
    """The model as a torch module on the CPU, ready to play."""
    network: nn.Module
    if model.architecture == "suits":
        with seeded_torch(0):
            network = Suits(game, *size_of(model.tensors))
    elif model.network is None:
        rng, activation = np.random.default_rng(0), model.activation
        kind = ClampedMLP if "input_range" in model.tensors else MLP
        network = kind(game, inputs, model.hidden, activation=activation, rng=rng)
    else:
        network = build_network(model.network, game, inputs, 0)
    load_weights(network, model.tensors)
    return network.eval()


class ModuleScorer:
    """Scores moves with a model that needs torch: a user's network, or the MLP with an encoder."""

    def __init__(self, model: Model, game: AnyGame) -> None:
        self.kind, self.inputs = model.kind, Inputs(game, model.encoder)
        self.network = module_of(model, game, self.inputs.size)

    def scores(self, view: View) -> NDArray[np.float32]:
        if self.kind != "afterstate_values":
            return self.outputs(view)[0]
        rows, actions = np.nonzero(view.action_mask)
        after = afterstates(view.game, view[rows].states, actions)
        scores = np.zeros(view.action_mask.shape, np.float32)
        scores[rows, actions] = after.worth(self.outputs(after.view)[1])[:, 0]
        return scores

    def outputs(self, view: View) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        padded = torch.zeros(
            -(-max(len(view), 1) // _ROWS_AT_ONCE) * _ROWS_AT_ONCE, self.inputs.size
        )
        if len(view):
            padded[: len(view)] = torch.from_numpy(self.inputs(view))
        with torch_threads(1), torch.no_grad():
            parts: list[Tensor] = torch.split(padded, _ROWS_AT_ONCE)  # type: ignore[assignment]
            scores, values = zip(*(self.network(part) for part in parts))
        return torch.cat(scores)[: len(view)].float().numpy(), torch.cat(values)[
            : len(view)
        ].float().numpy()
