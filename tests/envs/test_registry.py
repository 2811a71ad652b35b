"""Games from other packages."""

import json
import subprocess

import pytest

from folkzoo.envs import contract, register_game
from folkzoo.envs.kuhn_poker import KuhnPoker
from tests.support import FOLKZOO, ROOT


@pytest.mark.slow
def test_an_installed_packages_game_reaches_the_command_line(tmp_path):
    source = (ROOT / "envs/kuhn_poker/game.py").read_text()
    richer = source.replace('"kuhn_poker"', '"my_poker"').replace(
        "= chips, -chips", "= 6 * chips, -6 * chips"
    )
    (tmp_path / "my_poker.py").write_text(richer.replace("= 2.0", "= 12.0"))
    (about := tmp_path / "my_poker-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: my_poker\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[folkzoo.games]\nmy_poker = my_poker:KuhnPoker\n")
    command = [*FOLKZOO, "exploit", "my_poker", "random", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["nash_conv"] == pytest.approx(6 * 11 / 12)


def test_a_game_with_missing_rules_or_a_taken_name_is_refused():
    class State(contract.GameState):
        pass

    class Unfinished(KuhnPoker):
        state_class = State

    with pytest.raises(ValueError, match="registers no rule for: legal_actions, apply_action"):
        register_game(Unfinished, "unfinished")
    with pytest.raises(ValueError, match="already registered"):
        register_game(Unfinished)
