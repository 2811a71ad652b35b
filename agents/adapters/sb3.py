"""Stable-Baselines3: a vector environment to train on, and the way back into the arena."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common import vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from folkzoo.envs import make_game
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike
from folkzoo.errors import InputError
from folkzoo.files import user_path
from folkzoo.formats import Tensors

from ..networks.model import Activation, Model
from ..networks.model_file import save_model
from .vector_env import SeatVectorEnv

__all__ = ["SeatVecEnv", "save_policy"]

_SETTABLE = ("opponent", "on_illegal", "max_episode_steps", "render_mode")


class SeatVecEnv(VecEnv):
    """`SeatVectorEnv` as an SB3 `VecEnv`, with the same arguments, and masks for MaskablePPO."""

    def __init__(self, game: GameLike, num_envs: int, **settings: Any) -> None:
        self.games = games = SeatVectorEnv(game, num_envs, **settings)
        if games.autoreset_mode != AutoresetMode.SAME_STEP:
            raise InputError("Stable-Baselines3 restarts a game in the same step, and no other way")
        super().__init__(num_envs, games.single_observation_space, games.single_action_space)
        self.metadata["render_fps"] = games.metadata["render_fps"]
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> Any:
        observations, _ = self.games.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def set_options(self, options: Any = None) -> None:
        if any(options if isinstance(options, list) else [options]):
            raise InputError("these games take no reset options; SeatEnv has start positions")

    def get_images(self) -> Any:
        return self.games.render()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.games.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        self._returns += rewards
        self._lengths += 1
        for row in np.flatnonzero(terminated | truncated):
            totals = {"r": float(self._returns[row]), "l": int(self._lengths[row])}
            infos[row]["episode"] = totals | {"t": time.time() - self._began}
            self._returns[row] = self._lengths[row] = 0
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = bool(truncated[row] and not terminated[row])
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.games.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.games, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError("the games share their attributes, so set one for all of them")
        if attr_name not in _SETTABLE:
            raise InputError(f"only {', '.join(_SETTABLE)} can be set, and not {attr_name}")
        setattr(self.games, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        """For `action_masks` and `render`, which return a row for each game."""
        if method_name not in ("action_masks", "render"):
            raise InputError(f"only action_masks and render can be called, and not {method_name}")
        rows: Sequence[Any] = getattr(self.games, method_name)(*args, **kwargs)
        return [rows[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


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
        elif type(envs) not in _CHANGING_NOTHING:
            raise _refusal(type(envs))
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
        f"its environment has a {wrapper.__name__}, which may change the observations and cannot "
        "be stored with the policy; only VecNormalize can. If it leaves them alone, take it off "
        "with set_env() first"
    )


def _folded_in(scaling: Any, tensors: Tensors) -> Tensors:
    """Clipping a normalised entry is keeping the raw one within a range."""
    mean, spread = scaling.obs_rms.mean, np.sqrt(scaling.obs_rms.var + scaling.epsilon)
    half_range = np.minimum(scaling.clip_obs * spread, 256)  # which is wider than any entry goes
    limits = np.array([mean - half_range, mean + half_range], np.float32)
    at_zero = (np.clip(0, *limits) - mean) / spread
    bias = tensors["layers.0.bias"] + tensors["layers.0.weight"] @ at_zero
    folded = {"input_range": limits, "input_scale": 1 / spread, "layers.0.bias": bias}
    return {name: array.astype(np.float32) for name, array in folded.items()}
