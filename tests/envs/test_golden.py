"""Whole games as text. After a change that is meant, `pytest --rewrite` writes them again."""

import hashlib

import pytest

from folkzoo.envs import game_names
from tests.support import ROOT, legal_names, positions

SHORT = {"bauernfangen": "bauernfangen:deals_per_leg=1", "senet": "senet:pieces=2"}


@pytest.mark.parametrize("name", game_names())
def test_a_playthrough_is_unchanged(name, rewrite):
    pages = []
    for env in positions(SHORT.get(name, name), games=1, seed=3):
        digest = hashlib.sha256(env.state().astype("i1").tobytes()).hexdigest()[:12]
        pages.append(f"{env.text()}\nLegal: {legal_names(env) or '-'}\nObservations: {digest}\n")
    path, text = ROOT / "tests" / "golden" / f"{name}.txt", "\n".join(pages)
    if rewrite:
        path.write_text(text)
    assert text == path.read_text()
