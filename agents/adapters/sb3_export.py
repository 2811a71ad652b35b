"""A Stable-Baselines3 policy as one of our model files."""

import warnings
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from folkzoo.envs import InputError, make_game
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike
from folkzoo.envs.system.paths import user_path
from folkzoo.envs.system.stored_formats import Tensors

from ..networks.model import Activation, Model
from ..networks.model_file import save_model

_ACTIVATIONS: dict[type, Activation] = {nn.ReLU: "relu", nn.Tanh: "tanh"}
_CHANGING_NOTHING = vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder


def save_policy(trained: Any, game: GameLike, path: str | Path) -> None:
    """Store the policy of a PPO, MaskablePPO or A2C with an `MlpPolicy` as a folkzoo model file.

    SB3's own files are pickles, which folkzoo never opens. The value network is left out. A
    `VecNormalize` in the model's environment is folded in; other changes to the observation are
    refused.
    """
    game, path = make_game(game), user_path(path)
    if path.exists():
        raise InputError(f"{path} already exists")
    tensors = _layers_of(trained, game)
    model = Model("policy", tensors, activation=_ACTIVATIONS[trained.policy.activation_fn])
    scaling = _normaliser_of(trained, game)
    if not model.fits(game):
        raise InputError(f"this policy is not for {game}, or has more than 8 layers of 1,024")
    if scaling is not None:
        tensors |= _folded_in(scaling, tensors)
    path.parent.mkdir(parents=True, exist_ok=True)
    about = {"library": "stable-baselines3", "steps": int(trained.num_timesteps)}
    save_model(model, path, game, about)


def _layers_of(trained: Any, game: AnyGame) -> Tensors:
    policy = getattr(trained, "policy", None)
    if not hasattr(policy, "mlp_extractor") or hasattr(policy, "lstm_actor"):
        raise InputError(
            f"a {type(trained).__name__} cannot be stored: only the MlpPolicy of a PPO, "
            "MaskablePPO or A2C can. Wrap it in an Agent of your own instead"
        )
    assert policy is not None
    hidden: list[Any] = list(getattr(policy.mlp_extractor, "policy_net", nn.Identity()).modules())[
        1:
    ]
    expected = [nn.Linear, policy.activation_fn] * (len(hidden) // 2)
    odd = [part for part, kind in zip(hidden, [*expected, None]) if type(part) is not kind]
    odd += [policy.pi_features_extractor] * (
        type(policy.pi_features_extractor) is not FlattenExtractor
    )
    if odd or policy.activation_fn not in _ACTIVATIONS:
        name = (type(odd[0]) if odd else policy.activation_fn).__name__
        raise InputError(f"only an MlpPolicy with Tanh or ReLU layers can be stored, not {name}")
    tensors = {"input_scale": np.ones(game.observation_size, np.float32)}
    for index, layer in enumerate([*hidden[::2], policy.action_net]):
        spare = game.players if layer is policy.action_net else 0
        weight, bias = (part.detach().cpu().numpy() for part in (layer.weight, layer.bias))
        tensors[f"layers.{index}.weight"] = np.pad(weight, ((0, spare), (0, 0)))
        tensors[f"layers.{index}.bias"] = np.pad(bias, (0, spare))
    return tensors


def _normaliser_of(trained: Any, game: AnyGame) -> vec_env.VecNormalize | None:
    """It also refuses an environment whose observations are not the game's own."""
    envs, found = trained.get_env(), list[vec_env.VecNormalize]()
    if envs is None and trained._last_original_obs is not None:
        raise InputError(
            "this model was trained under VecNormalize, and loaded without it: load it with "
            "env=VecNormalize.load(...)"
        )
    while isinstance(envs, vec_env.VecEnvWrapper):
        if type(envs) is vec_env.VecNormalize and not found:
            found += [envs] * envs.norm_obs
        elif type(envs).__module__.startswith("stable_baselines3"):
            if not isinstance(envs, _CHANGING_NOTHING):
                raise _refusal(type(envs))
        else:
            warnings.warn(f"{type(envs).__name__} is not stored with the policy", stacklevel=3)
        envs = envs.venv
    if envs is not None:
        if any(envs.env_is_wrapped(gymnasium.ObservationWrapper)):
            raise _refusal(gymnasium.ObservationWrapper)
        own = getattr(getattr(envs, "games", None), "game", None)
        if own is None and envs.has_attr("aec"):
            own = envs.get_attr("aec", 0)[0].game
        if own is not None and (own.name, own.version) != (game.name, game.version):
            raise InputError(f"this policy is not for {game}: it was trained on {own}")
    return found[0] if found else None


def _refusal(wrapper: type) -> InputError:
    return InputError(
        f"its environment has a {wrapper.__name__}, which changes the observations and cannot be "
        "stored with the policy; only VecNormalize can"
    )


def _folded_in(scaling: Any, tensors: Tensors) -> Tensors:
    """Clipping a normalised entry is keeping the raw one within a range."""
    mean, spread = scaling.obs_rms.mean, np.sqrt(scaling.obs_rms.var + scaling.epsilon)
    reach = np.minimum(scaling.clip_obs * spread, 256)  # which is wider than any entry goes
    limits = np.array([mean - reach, mean + reach], np.float32)
    at_zero = (np.clip(0, *limits) - mean) / spread
    bias = tensors["layers.0.bias"] + tensors["layers.0.weight"] @ at_zero
    folded = {"input_range": limits, "input_scale": 1 / spread, "layers.0.bias": bias}
    return {name: array.astype(np.float32) for name, array in folded.items()}
