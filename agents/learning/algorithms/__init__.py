"""The learning algorithms, one to a file, and the names by which a config picks them."""

from typing import Any

from folkzoo.envs.validation import IdleKeys, validated
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.specs import plain

from ..settings import ALGORITHMS, config_class_for, find_algorithm
from ..settings import TrainSettings as TrainSettings
from .alphazero import AlphaZero
from .branching import Branching
from .deep_cfr import DeepCFR
from .distillation import Distillation
from .dmc import DMC
from .expected_td import ExpectedTD
from .imitation import Imitation
from .mmd import MMD
from .nfsp import NFSP
from .ppo import PPO
from .rnad import RNaD
from .td import TD

ALGORITHMS.update(
    ppo=PPO,
    mmd=MMD,
    rnad=RNaD,
    nfsp=NFSP,
    deep_cfr=DeepCFR,
    alphazero=AlphaZero,
    branching=Branching,
    dmc=DMC,
    td=TD,
    expected_td=ExpectedTD,
    imitate=Imitation,
    distil=Distillation,
)


def train_settings(section: Any, loader: Loader, idle: IdleKeys | None = None) -> TrainSettings:
    """Check a `train` section against the keys of the algorithm that it names."""
    if isinstance(section, TrainSettings):
        section = {key: getattr(section, key) for key in section.model_fields_set}
    section = plain(section)
    return validated(config_class_for(section, loader), section, loader, idle)


def built_in_ancestors(algorithm: Any, loader: Loader) -> list[str]:
    """The names of our algorithms that this spec is or extends, the nearest first."""
    try:
        kind = find_algorithm(algorithm, loader)
    except InputError:  # the check of the whole config says what is wrong, and where
        return []
    names = {each: name for name, each in ALGORITHMS.items()}
    return [names[base] for base in kind.__mro__ if base in names]
