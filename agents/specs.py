"""From a spec to an agent: a built-in name, a model or run folder, or a user's class."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.specs.grammar import parse_spec
from folkzoo.envs.system.paths import user_path
from folkzoo.envs.validation import SettingError, normal_name, unknown

from .adapters.openspiel_bots import OpenSpielIsmcts, OpenSpielMcts
from .base import Agent
from .heuristics.baselines import HeuristicAgent, RandomAgent
from .networks.agent import ChampionAgent, NetworkAgent
from .networks.model_file import load_model
from .search.expectimax import ExpectimaxAgent
from .search.ismcts import IsmctsAgent
from .search.pimc import OracleAgent, PimcAgent
from .solvers.cfr import CfrAgent
from .solvers.senet.perfect import PerfectAgent

BUILT_IN: dict[str, type[Agent]] = {
    "random": RandomAgent,
    "heuristic": HeuristicAgent,
    "pimc": PimcAgent,
    "ismcts": IsmctsAgent,
    "mcts": IsmctsAgent,
    "expectimax": ExpectimaxAgent,
    "perfect": PerfectAgent,
    "oracle": OracleAgent,
    "cfr": CfrAgent,
    "champion": ChampionAgent,
    "openspiel_mcts": OpenSpielMcts,
    "openspiel_ismcts": OpenSpielIsmcts,
}


def make_agent(spec: str, game: AnyGame) -> Agent:
    """Build the agent for a spec such as `heuristic`, `runs/first` or `my_bots:Greedy:risk=2`."""
    if not isinstance(spec, str):
        raise InputError(f"an agent spec is text, not {spec!r}")
    name, settings = parse_spec(spec)
    try:
        if normal_name(name) in BUILT_IN:
            return BUILT_IN[normal_name(name)](game, **settings)
        if _is_path(name):
            return NetworkAgent(game, load_model(user_path(name), game), **settings)
        return _user_class(name)(game, **settings)
    except SettingError as error:
        raise InputError(f"agent {spec}: {error}") from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"agent {spec} could not be built: {error!r}") from error


def as_agent(agent: str | Agent, game: AnyGame) -> Agent:
    """Build the agent for a spec, or check that a given one plays by these rules."""
    if not isinstance(agent, Agent):
        return make_agent(agent, game)
    if difference := game.difference_from(agent.game.identity):
        raise InputError(f"this agent was made for {difference}")
    return agent


def runs_no_user_code(spec: str) -> bool:
    """Whether the spec is safe to take from a file of unknown origin."""
    name = parse_spec(spec)[0]
    return normal_name(name) in BUILT_IN or _is_path(name)


def _is_path(name: str) -> bool:
    if ".py:" in name or not name:
        return False
    try:
        return "/" in name or name.endswith(".safetensors") or Path(name).exists()
    except (OSError, ValueError):
        return False


def _user_class(name: str) -> type[Agent]:
    source, _, attribute = name.rpartition(":" if ":" in name else ".")
    is_module = all(part.isidentifier() for part in source.split("."))
    if not (is_module or source.endswith(".py")) or not attribute.isidentifier():
        others = "a run folder, a model file, or module:Class"
        raise InputError(f"{unknown('agent', name, BUILT_IN)}, {others}")
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    except Exception as error:
        raise InputError(f"agent {name}: cannot import {source}: {error!r}") from error
    found = getattr(module, attribute, None)
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"agent {name}: {source} has no subclass of Agent named {attribute}")
    if found.__abstractmethods__:
        raise InputError(f"agent {name} must define {', '.join(found.__abstractmethods__)}()")
    return found


def _import_module(name: str) -> ModuleType:
    # A console script does not look in the working folder. Last, so that it shadows nothing.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    name = f"folkzoo_agent:{path.resolve()}".replace(".", "_")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
