"""Checks that a user's network computes the same wherever it is built, and in any batch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError
from folkzoo.user_code import FAILURES, describe_failure

from .inputs import Inputs, sample_view
from .model import Model
from .modules import evaluating, module_of, outputs_of
from .threads import torch_threads

_POSITIONS = 128
_MASKED = 1e4  # a larger output is a mask for an illegal move
# Tolerances, as shares of the largest output.
_ON_ONE_MACHINE, _IN_FLOAT32, _IN_HALF_PRECISION = 1e-5, 1e-4, 0.02


def sample_outputs(model: Model, game: AnyGame) -> NDArray[np.float32]:
    """The model's scores and values in some fixed positions, from all stages of a game."""
    return _outputs(*_network_and_sample(model, game)).numpy()


def require_outputs(model: Model, game: AnyGame, stored: NDArray[np.float32]) -> None:
    """Raise unless the model gives what `sample_outputs` gave when it was saved."""
    try:
        network, inputs = _network_and_sample(model, game)
        is_same = _gives(network, inputs, torch.tensor(stored), is_rounded=False)
    except FAILURES as error:
        raise InputError(describe_failure(error)) from error
    if not is_same:
        parts = " with ".join(str(code) for code in (model.network, model.encoder) if code)
        raise InputError(f"{parts} gives other outputs than when the model was saved")


def is_faithful(rebuilt: nn.Module, network: nn.Module, inputs: Tensor) -> bool:
    """Whether the copy gives the network's outputs, whatever a row's place and neighbours."""
    expected, is_rounded = _outputs(network, inputs), inputs.device.type != "cpu"  # as by TF32
    inputs, backwards = inputs.cpu(), torch.arange(len(inputs) - 1, -1, -2)
    if not _gives(rebuilt, inputs[backwards], expected[backwards], is_rounded=is_rounded):
        return False
    # In a batch of the same shape, a row is rounded alike in any precision.
    whole, is_odd = _outputs(rebuilt, inputs), torch.arange(len(inputs)) % 2 == 1
    return all(
        _agree(_outputs(rebuilt, inputs * rows[:, None])[rows], whole[rows], _ON_ONE_MACHINE)
        for rows in (is_odd, ~is_odd)
    )


def _network_and_sample(model: Model, game: AnyGame) -> tuple[nn.Module, Tensor]:
    view, inputs = sample_view(game, moves=None), Inputs(game, model.encoder)
    rows = np.linspace(0, len(view) - 1, min(_POSITIONS, len(view))).astype(np.intp)
    sample = torch.tensor(inputs(view[rows]), dtype=torch.float32)
    return module_of(model, game, inputs.size), sample


def _outputs(network: nn.Module, inputs: Tensor) -> Tensor:
    with torch_threads(1), evaluating(network):
        return torch.hstack(outputs_of(network, inputs)).cpu()


def _gives(network: nn.Module, inputs: Tensor, expected: Tensor, *, is_rounded: bool) -> bool:
    found = _outputs(network, inputs)
    if _agree(found, expected, _IN_FLOAT32):
        return True
    is_near = _agree(found, expected, _IN_HALF_PRECISION)
    return is_near and (is_rounded or _uses_half_precision(network, inputs))


def _agree(found: Tensor, expected: Tensor, tolerance: float) -> bool:
    if found.shape != expected.shape or not len(found):
        return found.shape == expected.shape
    largest = float(expected.abs().where(expected.abs() < _MASKED, 0).max())
    return torch.allclose(found, expected, rtol=0, atol=tolerance * largest, equal_nan=True)


def _uses_half_precision(network: nn.Module, inputs: Tensor) -> bool:
    with torch.compiler.set_stance("force_eager"), _NotingTypes() as seen:
        _outputs(network, inputs)
    return bool(seen.dtypes & {torch.bfloat16, torch.float16})


class _NotingTypes(TorchFunctionMode):
    """Collects the dtypes of the tensors that torch computes."""

    def __init__(self) -> None:
        self.dtypes: set[torch.dtype] = set()

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            self.dtypes.add(result.dtype)
        return result
