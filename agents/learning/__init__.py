"""Learning by self-play: the trainer, its algorithms, and the base for your own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .algorithms.base import Algorithm, Minibatch
    from .algorithms.branching import Branching
    from .algorithms.distillation import Distillation
    from .algorithms.dmc import DMC
    from .algorithms.expected_td import ExpectedTD
    from .algorithms.imitation import Imitation
    from .algorithms.ppo import PPO
    from .algorithms.td import TD
    from .experience import Experience
    from .settings import TrainSettings
    from .trainer import Trainer

__all__ = [
    "DMC",
    "PPO",
    "TD",
    "Algorithm",
    "Branching",
    "Distillation",
    "ExpectedTD",
    "Experience",
    "Imitation",
    "Minibatch",
    "TrainSettings",
    "Trainer",
]

# Imported on first use, so that only training waits for torch.
_MODULES = {
    "Algorithm": ".algorithms.base",
    "Branching": ".algorithms.branching",
    "DMC": ".algorithms.dmc",
    "Distillation": ".algorithms.distillation",
    "ExpectedTD": ".algorithms.expected_td",
    "Experience": ".experience",
    "Imitation": ".algorithms.imitation",
    "Minibatch": ".algorithms.base",
    "PPO": ".algorithms.ppo",
    "TD": ".algorithms.td",
    "TrainSettings": ".settings",
    "Trainer": ".trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
