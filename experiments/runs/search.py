"""Which settings a tuning tries: its search space, and Optuna's proposals within it."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from folkzoo.agents.learning.search_space import Range
from folkzoo.envs.streams import root_key
from folkzoo.envs.validation import Settings, kinds_in
from folkzoo.errors import InputError, SettingError, unknown
from folkzoo.loader import Code, Loader
from folkzoo.specs import Spec, plain

from ..config import Config
from ..config.overrides import key_path, with_value
from ..config.schema import without_idle_keys
from ..config.varying import as_json, checked_space
from ..results import Trial

_RANDOM_TRIALS = 5  # before the sampler has anything to go by
_DRAWS_FOR_EACH_TRIAL = 20  # so the last untried setting is missed once in 500 million times


class Search:
    """The algorithm's search space with the config's changes to it. A bad one is refused."""

    def __init__(self, config: Config, loader: Loader) -> None:
        assert config.train is not None and config.tune is not None
        self._config, self._loader, self._optuna = config, loader, _import_optuna()
        own = config.train.algorithm_class.search_space(config.game.make(loader), config.train)
        declared = checked_space({f"train.{key}": plain(each) for key, each in own.items()})
        changes = config.tune.space
        for key in changes:
            if changes[key] is None and key not in declared:
                raise InputError(f"tune.space: {unknown('searched key', key, declared)}")
        # Choices of whole specs have their own settings, in place of the declared ones.
        declared = {k: v for k, v in declared.items() if not changes.get(k.rpartition(".")[0])}
        self.space = {key: each for key, each in (declared | changes).items() if each is not None}
        if not self.space:
            raise InputError("tune.space leaves nothing to tune")
        self._distributions = {key: self._distribution(key) for key in self.space}
        self._try_the_ends()

    def config_with(self, settings: Mapping[str, Any]) -> Config:
        """One run with these values by dotted key, less those that have no effect there."""
        return self._built(settings)[0]

    def settings_of(self, draws: Mapping[str, float]) -> dict[str, Any]:
        """The values that the sampler's numbers stand for."""
        settings = {}
        for key, values in self.space.items():
            is_whole = isinstance(
                self._distributions[key], self._optuna.distributions.IntDistribution
            )
            number = int(draws[key]) if is_whole else draws[key]
            settings[key] = number if isinstance(values, Range) else values[int(number)]
        return settings

    def propose(self, trials: Sequence[Trial], lower_is_better: bool) -> Trial | None:
        """The next trial, or `None` if all settings have been tried. None is tried twice.

        It depends only on the seed and the trials so far, so a resumed search goes on alike.
        """
        tried, seen = [trial.settings for trial in trials], []
        for draws in self._candidates(trials, lower_is_better):
            if draws not in seen and (settings := self._in_effect(draws)) not in tried:
                return Trial(number=len(trials) + 1, settings=settings, draws=draws)
            seen.append(draws)
        return None

    def _candidates(
        self, trials: Sequence[Trial], lower_is_better: bool
    ) -> Iterator[dict[str, float]]:
        """The draws of the tree-structured Parzen estimator (TPE), and then random ones."""
        optuna, number = self._optuna, len(trials) + 1
        seed = root_key(self._config.seed, "tuning", number) % 2**32
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, multivariate=True, constant_liar=False, seed=seed
        )
        direction = "minimize" if lower_is_better else "maximize"
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces each study
        study = optuna.create_study(sampler=sampler, direction=direction)
        optuna.logging.set_verbosity(verbosity)
        study.add_trials([self._for_optuna(each) for each in trials if each.state != "running"])
        given, at_random = (
            self._own_draws() if number == 1 else {},
            optuna.samplers.RandomSampler(seed),
        )
        for _ in range(_DRAWS_FOR_EACH_TRIAL * number):
            asked = study.ask(self._distributions).params
            yield {key: self._rounded(key, asked[key]) for key in self.space} | given
            study.sampler = at_random

    def could_propose(self, trial: Trial) -> bool:
        """Whether its draws still mean its settings. An edit to an algorithm may change that."""
        assert self._config.train is not None
        # An earlier release searched the size even of a network that `train.init` fixed.
        idle = (
            {"train.hidden", "train.network.blocks"} - self.space.keys()
            if self._config.train.init
            else set()
        )
        fits = trial.draws.keys() - idle == self.space.keys() and all(
            each.low <= trial.draws[key] <= each.high
            if isinstance(each, Range)
            else trial.draws[key] < len(each)
            for key, each in self.space.items()
        )
        settings = {key: value for key, value in trial.settings.items() if key not in idle}
        return fits and self._in_effect(trial.draws) == settings

    def _in_effect(self, draws: Mapping[str, float]) -> dict[str, Any]:
        settings, idle = self.settings_of(draws), set[Any]()
        with suppress(InputError):  # values that do not go together make a failed trial
            idle = set(self._built(settings)[1])
        return {key: as_json(each) for key, each in settings.items() if key_path(key) not in idle}

    def _for_optuna(self, trial: Trial) -> Any:
        """A failed trial counts as pruned at once, which the sampler ranks last."""
        states, is_finished = self._optuna.trial.TrialState, trial.state == "finished"
        params = {
            key: each.to_external_repr(trial.draws[key])
            for key, each in self._distributions.items()
        }
        return self._optuna.trial.create_trial(
            state=states.COMPLETE if is_finished else states.PRUNED,
            value=trial.value if is_finished else None,
            params=params,
            distributions=self._distributions,
            intermediate_values={round(10 * share): value for share, value in trial.curve},
        )

    def _own_draws(self) -> dict[str, float]:
        """The config's own values, where they lie in the space."""
        draws: dict[str, float] = {}
        as_configured = as_json(self.config_with({}).train)
        for key, values in self.space.items():
            if isinstance(values, Range):
                own = _value_at(self._config, key)
                if isinstance(own, int | float) and values.low <= own <= values.high:
                    draws[key] = own
                continue
            for index, each in enumerate(values):
                with suppress(InputError):  # it may need other values than the config's
                    if as_json(self.config_with({key: each}).train) == as_configured:
                        draws.setdefault(key, index)
        return draws

    def _distribution(self, key: str) -> Any:
        kinds, values = self._optuna.distributions, self.space[key]
        if not isinstance(values, Range):
            return kinds.CategoricalDistribution(range(len(values)))
        if values.low.is_integer() and values.high.is_integer() and _is_whole(self._config, key):
            return kinds.IntDistribution(int(values.low), int(values.high), log=values.log)
        return kinds.FloatDistribution(values.low, values.high, log=values.log)

    def _rounded(self, key: str, draw: float) -> float:
        """To about two digits, so that a person can read and repeat the result."""
        if not isinstance(values := self.space[key], Range):
            return draw
        scale = min((values.high - values.low) / 2, draw if values.log else math.inf)
        rounded = round(draw, 1 - math.floor(math.log10(scale)))
        return float(min(max(rounded, values.low), values.high))

    def _built(self, settings: Mapping[str, Any]) -> tuple[Config, Mapping[Any, Any]]:
        data = {key: value for key, value in self._config.as_given().items() if key != "tune"}
        data["compute"] = {"workers": 1, "threads": self._config.compute.threads or 1}
        for key in sorted(settings, key=lambda key: key.count(".")):  # a spec, then its settings
            data = with_value(data, key_path(key), settings[key])
        return without_idle_keys(data, self._loader)

    def _try_the_ends(self) -> None:
        """Build a config with each bound and each choice. Each key must have an effect in one."""
        ends = {
            key: [each.low, each.high] if isinstance(each, Range) else range(len(each))
            for key, each in self.space.items()
        }
        idle, effective = {}, set()
        for turn in range(max(map(len, ends.values()))):
            settings = self.settings_of({key: each[turn % len(each)] for key, each in ends.items()})
            try:
                dropped = self._built(settings)[1]
            except SettingError as error:
                raise InputError(f"tune.space: {error}") from None
            for key, value in settings.items():
                if key_path(key) in dropped:
                    idle[key] = dropped[key_path(key)].error
                elif as_json(value) != _value_at(self._config, key):
                    effective.add(key)
        assert self._config.tune is not None
        if useless := (idle.keys() - effective) & self._config.tune.space.keys():
            raise InputError(f"tune.space: {idle[min(useless)]}")


def _value_at(config: Config, key: str) -> Any:
    return as_json(_at(config, key_path(key)))


def _is_whole(config: Config, key: str) -> bool:
    """Whether the key takes only whole numbers: by its annotation, or else by its value."""
    *parents, name = key_path(key)
    owner, annotation = _at(config, parents), None
    kind = getattr(owner.target, "settings_class", None) if isinstance(owner, Code) else type(owner)
    if kind and issubclass(kind, Settings) and name in kind.model_fields:
        annotation = kind.model_fields[name].annotation
    elif isinstance(owner, Code):
        argument = inspect.signature(owner.target).parameters.get(name)
        annotation = argument.annotation if argument else None
    if annotation in (None, inspect.Parameter.empty):
        return not isinstance(_value_at(config, key), float)
    return annotation == "int" or (
        int in kinds_in(annotation) and float not in kinds_in(annotation)
    )


def _at(value: Any, path: Sequence[str]) -> Any:
    for name in path:
        section = value.settings if isinstance(value, Spec) else value
        value = section.get(name) if isinstance(section, Mapping) else getattr(section, name, None)
    return value


def _import_optuna() -> ModuleType:
    try:
        import optuna
    except ImportError:
        raise InputError("tuning needs Optuna, which folkzoo's `tune` extra installs") from None
    return optuna
