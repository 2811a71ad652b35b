"""The model that `train.init` names, checked against the network that is to be trained."""

from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.specs import Spec

from ..networks.model import Model
from ..networks.model_file import CHAMPION, champion_files, champion_version, find_model
from .settings import TrainSettings

_KINDS = {
    "policy": "a policy",
    "action_values": "action values",
    "afterstate_values": "afterstate values",
}


def first_model(config: TrainSettings, game: AnyGame, loader: Loader) -> Model:
    """Its code is the config's own, so it needs no `trust`."""
    assert config.init is not None
    init = _with_fitting_version(config.init, config, game, champion_version(loader))
    model = find_model(init, game, loader, network=config.users_network, encoder=config.encoder)
    algorithm = config.algorithm_class
    takes_any = algorithm.starts_from_any_kind or config.warm_start_steps
    if model.kind != algorithm.kind and not takes_any:
        raise InputError(
            f"train.init holds {_KINDS[model.kind]}, and {config.algorithm.name} learns "
            f"{_KINDS[algorithm.kind]}: start from another, or make this one the teacher"
        )
    if difference := _network_difference(model, config):
        raise InputError(f"train.init {difference}")
    return model


def _with_fitting_version(init: Spec, config: TrainSettings, game: AnyGame, newest: int) -> Spec:
    """A plain `champion` means the newest one that has the config's network."""
    if init.keyword != CHAMPION or "version" in init.settings:
        return init
    for version in sorted((each for each in champion_files(game) if each <= newest), reverse=True):
        # A loader of its own keeps those that do not fit out of the run's files.
        model = find_model(Spec.of(CHAMPION), game, Loader(), version=version, transfer=True)
        if not _network_difference(model, config):
            return init.with_settings({"version": version})
    return init


def _network_difference(model: Model, config: TrainSettings) -> str | None:
    if "suits" in (model.architecture, config.architecture):
        wanted = model.suits.spec.text if model.suits else "mlp"
        if wanted != config.network.text:
            return f"is another network; set train.network={wanted}"
    elif "input_range" in model.tensors:
        return "normalises its inputs, and the learners do not"
    elif model.network is None and model.activation != "relu":
        return f"has {model.activation} layers, and the learners use relu"
    elif model.network is None and model.hidden != list(config.mlp_hidden):
        return f"has the hidden layers {model.hidden}; set train.hidden to match"
    return None
