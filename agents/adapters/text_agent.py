"""A base for agents that read the game as text and answer in text, such as language models."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import IllegalActionError, View
from folkzoo.envs.registry import GameLike
from folkzoo.envs.validation import Count, Settings, Whole
from folkzoo.errors import InputError

from ..base import Agent, Decision

_THINKING = r"(?:think|thinking|thought|thoughts|reasoning|analysis|scratchpad)"
_KEY = r"(?:(?:my|the)\s+)?(?:(?:final|best|chosen)[\s_]+)?(?:answer|move|action|choice|card|play)"
_LABEL = (
    rf"(?:{_KEY}(?:\s+is\s*:?|\s*[:=])"
    r"|I(?:'ll|\s+will)?\s+(?:play|choose|pick|select|bid)"
    r"(?:\s+(?:to|the(?:\s+move|\s+card)?)\b)?\s*:?)"
)
_MARKED = re.compile(
    rf"""["']{_KEY}["']\s*:\s*("[^"]*"|'[^']*'|[^,}}\n]*)"""
    r"|\\boxed\{\s*(?:\\[a-z]+\{)?([^{}]*)\}"
    r"|<(?:final_)?(?:answer|move|action)>([^<>]*)</",
    re.IGNORECASE,
)
# A label starts a sentence, or follows a comma in one that has no condition or denial.
_LABELLED = re.compile(rf"(?:^|[.;!]\s+|(?P<comma>,\s+)){_LABEL}(?P<name>[^,;!?]*?)[.!]?$", re.I)
_HEDGE = re.compile(
    r"\b(?:if|unless|when|were|not|never|no|avoid|reject|bad|wors[te]|alternative)(?:e?d|s)?\b|n't",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(r"^\W*(?:but|no)\b|\b(?:instead|wait|actually)\b", re.IGNORECASE)
_JSON_KEY = re.compile(r"""["']\w+["']\s*:""")
_DECORATION = " \t\r\n.,;!$'\"()[]<>“”"


def explicit_answers(text: str) -> list[str]:
    """The texts that may name the move, in the order in which to try them.

    After any thinking, these are a last line that is bare or labelled, such as `Final answer: X`;
    and then the last JSON key, `\\boxed{X}` or `<answer>X</answer>`.
    """
    text = re.split(rf"</{_THINKING}>", text, flags=re.IGNORECASE)[-1]
    if re.search(rf"<{_THINKING}>", text, re.IGNORECASE):  # it was cut off while thinking
        return []
    plain = re.sub(r"```\w*|[*`#]", "", text)
    *_, before, last = ["", "", *filter(None, map(str.strip, plain.splitlines()))]
    marked, labelled = _last_marked(text), _LABELLED.search(last)
    if labelled is None:
        found = [last] * (not _continues(before)) + marked
    elif labelled["comma"] and _HEDGE.search(last):
        found = []
    else:  # the last word counts, so no mark from before it does
        found = marked if _MARKED.search(labelled["name"]) else [labelled["name"]]
    return [each.strip(_DECORATION) for each in found]


def _last_marked(text: str) -> list[str]:
    """What the last mark holds, unless the words around it reject that."""
    for mark in reversed(list(_MARKED.finditer(text))):
        before, after = text[: mark.start()], text[mark.end() :]
        if mark[1] is not None:  # a JSON key: its object's own texts may say anything
            before, after = before.rpartition("{")[0], after.partition("}")[2]
        sentence = re.split(r"[.!?]\s|\n(?!\s*$)|\b(?:so|thus|therefore)\b", before)[-1]
        if keys := _JSON_KEY.findall(sentence):
            if _HEDGE.search(keys[-1].replace("_", " ")):
                continue
        elif _HEDGE.search(sentence):
            return []
        return [] if _SECOND_THOUGHT.search(after) else [mark[mark.lastindex or 0]]
    return []


def _continues(line_before: str) -> bool:
    """A bare name is no answer after `Cards to avoid:`, `I do not want`, or another short line."""
    if re.search(rf"\b{_LABEL}$", line_before, re.IGNORECASE):
        return False
    is_open_denial = _HEDGE.search(re.split(r"[.!?]", line_before)[-1]) is not None
    return (
        is_open_denial
        or line_before.endswith(":")
        or bool(re.fullmatch(r"\w+( \w+)?,?", line_before))
    )


_QUOTED_LENGTH = 200


class AnswerCounts(NamedTuple):
    answers: int = 0
    unreadable: int = 0
    """The answers in which no legal move could be read."""
    random_moves: int = 0
    """The decisions in which no try gave one."""


class TextSettings(Settings):
    """The settings of every `TextAgent`. Subclass it to add your own."""

    retries: Annotated[Whole, Field(ge=0, le=100)] = 2
    """How often to ask again after an answer that cannot be read. After that it moves at random."""
    batch_size: Count = 32
    """The most prompts in one call of `complete`."""


class TextAgent(Agent):
    """An agent that is asked in text and answers in text. Subclasses define `complete`."""

    settings_class = TextSettings

    def __init__(self, game: GameLike, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if not isinstance(self.settings, TextSettings):
            raise InputError("a TextAgent's settings_class must be a subclass of TextSettings")
        self.counts = AnswerCounts()

    @abstractmethod
    def complete(self, prompts: list[str]) -> Sequence[str]:
        """One answer for each prompt."""

    def prompt(self, decision: Decision) -> str:
        """The rules, the legend, the seat's view and its legal moves by name."""
        moves = ", ".join(self.game.name_in(decision.state, a) for a in decision.legal_actions)
        parts = (
            self.game.rules_text(),
            self.game.legend(),
            f"You are player_{decision.player}.\n{decision.text}",
            f"Your legal moves: {moves}\nAnswer with the name of one move, and nothing else.",
        )
        return "\n\n".join(filter(None, parts))

    def read(self, answer: str, decision: Decision) -> int | None:
        """The action that an answer explicitly names, legal or not, or else `None`.

        After any thinking, it takes a last line that is a name or reads like `Move: NAME`, JSON
        with a `move`, `\\boxed{NAME}` or `<answer>NAME</answer>`.
        """
        actions = (self.game.action_in(decision.state, name) for name in explicit_answers(answer))
        return next((action for action in actions if action is not None), None)

    def act(self, view: View) -> NDArray[np.int64]:
        decisions = [Decision(view, row) for row in range(len(view))]
        actions = np.array([each.rng.choice(each.legal_actions) for each in decisions], np.int64)
        prompts = {each.row: self.prompt(each) for each in decisions if len(each.legal_actions) > 1}
        answers = unreadable = 0
        for _ in range(1 + self.settings.retries):
            for row, answer in zip(list(prompts), self._answers(list(prompts.values()))):
                answers += 1
                try:
                    actions[row] = self._legal_action(answer, decisions[row])
                    del prompts[row]
                except InputError as error:
                    unreadable += 1
                    prompts[row] += (
                        f"\n\nYou answered {answer[:_QUOTED_LENGTH]!r}, but {error}. Try again."
                    )
        self.counts = AnswerCounts(
            *np.add(self.counts, (answers, unreadable, len(prompts))).tolist()
        )
        return actions

    def _answers(self, prompts: list[str]) -> list[str]:
        answers, size = [], self.settings.batch_size
        for first in range(0, len(prompts), size):
            batch = prompts[first : first + size]
            found = self.complete(batch)
            found = [] if isinstance(found, str) else [each or "" for each in found]
            if len(found) != len(batch) or not all(isinstance(each, str) for each in found):
                raise TypeError(
                    f"complete() must return a list with a text for each of {len(batch)} prompts"
                )
            answers += found
        return answers

    def _legal_action(self, answer: str, decision: Decision) -> int:
        action = self.read(answer, decision)
        if action is None:
            raise IllegalActionError("that gives no move: end with a line that is only its name")
        if action not in decision.legal_actions:
            reason = self.game.why_illegal(decision.state, action)
            name = self.game.name_in(decision.state, action)
            raise IllegalActionError(reason or f"{name} is not legal now")
        return action
