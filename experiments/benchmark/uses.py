"""What an agent or its training drew on, beside playing the game."""

from collections.abc import Iterator, Mapping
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
    """`None` for an agent of the user's own, of which nothing is known."""
    config = run.about.config if run else training_config(spec)
    if not config and spec.keyword not in BUILT_IN:
        return None
    found = {*_in_training(config.get("train", {})), *([] if run else _in_agent(spec))}
    if run and isinstance(run.results, TrainingResults) and run.results.tried_moves:
        found.add("simulator")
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


def _in_training(train: Mapping[str, Any]) -> Iterator[str]:
    if normal_name(str(train.get("algorithm"))) in _TRYING_MOVES:
        yield "simulator"
    for word, specs in _helpers(train).items():
        yield word
        for spec in map(Spec.of, specs):
            yield from _in_agent(spec)


def _in_agent(spec: Spec) -> Iterator[str]:
    if spec.keyword in BUILT_IN:
        yield from _BY_AGENT.get(spec.keyword, ["simulator"])
    for key in spec.settings.keys() & {"network", "against"}:
        yield from uses_of(Spec.of(spec.settings[key])) or ()
