"""Scores on a task of the benchmark, in the terminal."""

from folkzoo.files import printable

from ..benchmark.score import Score, Scores
from .printing import print_table
from .wording import interval_text


def print_scores(scores: Scores) -> None:
    def rows(listed: list[Score]) -> list[list[str]]:
        signed = not scores.lower_is_better
        return [[each.name, interval_text(each, signed=signed), str(each.runs)] for each in listed]

    title = f"{scores.task}, version {scores.version}: {scores.measure}, in {scores.unit}"
    title += f"; {'lower' if scores.lower_is_better else 'higher'} is better"
    print_table(title, ["agent", "score", "runs"], rows(scores.agents))
    print_table("Reference results", ["agent", "score", "runs"], rows(scores.references))
    print("± is a 95% interval: over runs, or for one agent over deals or positions.")
    for note in scores.notes:
        print(printable(note))
