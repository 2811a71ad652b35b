"""What an agent or its training drew on, beside playing the game."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from folkzoo.agents.networks.model_file import training_config
from folkzoo.agents.registry import BUILT_IN
from folkzoo.specs import Spec, normal_name

from ..results import TrainingResults
from ..runs.stored import StoredRun

_WORDS = ("simulator", "weights", "teacher", "opponents", "champion", "table")
_BY_AGENT = {"random": [], "heuristic": [], "champion": ["champion"], "perfect": ["table"]}
"""Every other built-in agent searches or solves."""
_TRYING_MOVES = {"alphazero", "branching", "deep_cfr", "distil", "expected_td", "td"}
"""For a model that comes without a count of its tried moves."""


def uses_of(spec: Spec, run: StoredRun | None = None) -> list[str] | None:
    """`None` for the user's own code, unless its run has counted the moves that it tried."""
    config = run.about.config if run else training_config(spec)
    tried = run.results.tried_moves if run and isinstance(run.results, TrainingResults) else None
    algorithm = str(config.get("train", {}).get("algorithm"))
    is_ours = algorithm.isidentifier() if config else spec.keyword in BUILT_IN
    if not is_ours and tried is None:
        return None
    found = {*_drawn_on(spec, config, set()), *(["simulator"] if tried else [])}
    return [word for word in _WORDS if word in found]


def help_notes(name: str, config: Mapping[str, Any]) -> list[str]:
    """Whose help a model had. The references start from nothing, and play only themselves."""
    sentences = {
        "weights": "began from the weights of",
        "teacher": "learned from the teacher",
        "opponents": "trained against",
    }
    helpers = _helpers(config.get("train", {}))
    return [f"{name} {sentences[word]} {', '.join(specs)}." for word, specs in helpers.items()]


def _helpers(train: Mapping[str, Any]) -> dict[str, list[str]]:
    helpers = {
        "weights": [train.get("init")],
        "teacher": [train.get("teacher")],
        "opponents": [*train.get("opponents", {}).get("baselines", ())],
    }
    return {word: [*map(str, specs)] for word, specs in helpers.items() if any(specs)}


def _drawn_on(spec: Spec, config: Mapping[str, Any], seen: set[str]) -> Iterator[str]:
    """Also through each model that it names, as far as those are still there."""
    train, settings = config.get("train", {}), spec.settings
    if spec.keyword in BUILT_IN:
        yield from _BY_AGENT.get(spec.keyword, ["simulator"])
    if spec.keyword == "endgame" and "against" not in settings:
        yield "champion"
    if settings.get("table"):
        yield "table"
    if normal_name(str(train.get("algorithm"))) in _TRYING_MOVES:
        yield "simulator"
    yield from (helpers := _helpers(train))
    named = [settings.get("network"), settings.get("against"), *chain(*helpers.values())]
    for each in map(Spec.of, filter(None, named)):
        if each.text not in seen:
            yield from _drawn_on(each, training_config(each), seen | {each.text})
