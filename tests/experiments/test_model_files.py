"""A model is one file: wherever it is sent, it plays as it was trained, or is refused."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.envs import make_game
from folkzoo.errors import InputError
from folkzoo.experiments import play_arena, resume, run
from folkzoo.files import without_folders
from folkzoo.formats import load_header, save_tensors

GAME = make_game("kuhn_poker")
VIEW = sample_view(GAME)
QUICK = {"opponents": [], "curve_points": 0, "snapshot_deals": 0}
MINE = """
from torch import nn

import lab_helper


class Net(nn.Module):
    def __init__(self, game, inputs, slope=1.0):
        super().__init__()
        self.layer, self.slope = nn.Linear(inputs, 4), slope

    def forward(self, x):
        return (self.slope * self.layer(x) + lab_helper.SHIFT).split(2, dim=1)


def encode(view):
    from lab_parts.scales import SCALE

    return SCALE * view.observation
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    forget_modules()


def forget_modules():
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]


def write_project(folder, shift=0.0, scale=1.0):
    Path(folder, "lab_parts").mkdir(parents=True, exist_ok=True)
    Path(folder, "lab_mine.py").write_text(MINE)
    Path(folder, "lab_helper.py").write_text(f"SHIFT = {shift}")
    Path(folder, "lab_parts/scales.py").write_text(f"SCALE = {scale}")
    return Path(folder, "lab_mine.py").resolve()


def saved(file, **train):
    """The outputs of the model that it saves."""
    (trainer := Trainer(GAME, train)).save(file)
    return outputs(trainer.agent())


def outputs(agent):
    return np.hstack(agent.outputs(VIEW)).tolist()


@pytest.mark.parametrize("source", ["{}", "lab_mine"])
def test_it_plays_alike_after_its_source_is_gone_and_beside_other_code(source, monkeypatch):
    file = write_project("mine", shift=1.0, scale=2.0)
    with monkeypatch.context() as patch:
        patch.chdir("mine")
        name = source.format(file)
        own = saved("../sent.safetensors", network=f"{name}:Net:slope=3", encoder=f"{name}:encode")
    shutil.rmtree("mine"), forget_modules()
    write_project(".")
    others = saved("other.safetensors", network="lab_mine.py:Net", encoder="lab_mine.py:encode")
    both = [make_agent(f"{each}.safetensors:trust=true", GAME) for each in ("sent", "other")]
    assert [outputs(agent) for agent in both] == [own, others]


def test_it_holds_no_absolute_path(tmp_path):
    file = write_project("my project")
    saved(first := tmp_path / "first.safetensors", network=f"{file}:Net")
    train = {"network": f"{file}:Net", "init": str(first), "steps": 1}
    train["opponents"] = {"baselines": {f"{first}:trust=true": 1}}
    run({"game": "kuhn_poker", "train": train, "evaluation": QUICK}, tmp_path / "run")
    models = [first, *Path("run").glob("**/[m0-9]*.safetensors")]
    assert len(models) == 4
    assert not any(tmp_path.name.encode() in path.read_bytes() for path in models)


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("/home/a b/lr=0.1/mine.py:Net:table=/data/x.npy,k=1", "mine.py:Net:table=x.npy,k=1"),
        ("pimc:network=C:\\Users\\me\\run,worlds=2", "pimc:network=run,worlds=2"),
        ("efg_game(filename=/home/me/a.efg)", "efg_game(filename=a.efg)"),
        ("/home/me/run/:trust=true", "run/:trust=true"),
        ("runs/first/model.safetensors", "runs/first/model.safetensors"),
    ],
)
def test_only_absolute_paths_lose_their_folders(text, cut):
    assert without_folders({text: [text]}) == {cut: [cut]}


def test_its_copy_runs_only_with_trust():
    write_project(".").write_text(MINE + "\nopen('imported', 'w').close()\n")
    saved("model.safetensors", network="lab_mine.py:Net")
    Path("imported").unlink()
    with pytest.raises(InputError, match="trust=true"):
        make_agent("model.safetensors", GAME)
    assert not Path("imported").exists()
    make_agent("model.safetensors:trust=true", GAME)
    assert Path("imported").exists()


def test_other_code_in_its_place_must_give_the_same_outputs():
    write_project(".")
    own = saved("model.safetensors", network="lab_mine.py:Net")
    Path("commented.py").write_text("# a comment" + MINE)
    Path("edited.py").write_text(MINE.replace("self.slope *", "1.001 * self.slope *"))
    assert outputs(make_agent("model.safetensors:network=commented.py:Net", GAME)) == own
    with pytest.raises(InputError, match=r"edited\.py:Net.* gives other outputs"):
        make_agent("model.safetensors:network=edited.py:Net", GAME)


def test_an_object_is_never_rebuilt_from_its_name(monkeypatch):
    monkeypatch.syspath_prepend(write_project(".").parent)
    from lab_mine import Net

    own = saved("model.safetensors", network=Net(GAME, GAME.observation_size, slope=2.0))
    with pytest.raises(InputError, match="was passed in Python"):
        make_agent("model.safetensors:trust=true", GAME)
    with pytest.raises(InputError, match="other outputs"):
        make_agent("model.safetensors", GAME, network=Net)
    again = Net(GAME, GAME.observation_size, slope=2.0)
    assert outputs(make_agent("model.safetensors", GAME, network=again)) == own


def test_code_that_reads_a_file_beside_it_is_found_by_its_name_and_checked():
    Path("scale.txt").write_text("2")
    Path("reading.py").write_text(
        "from pathlib import Path\n"
        "def encode(view):\n"
        "    return view.observation * float(Path(__file__).with_name('scale.txt').read_text())\n"
    )
    own = saved("model.safetensors", encoder="reading.py:encode")
    assert outputs(make_agent("model.safetensors:trust=true", GAME)) == own
    Path("scale.txt").write_text("3")
    with pytest.raises(InputError, match="cannot play"):
        make_agent("model.safetensors:trust=true", GAME)


def test_installed_code_is_recorded_by_its_package_and_checked(monkeypatch):
    monkeypatch.syspath_prepend(write_project("site-packages").parent)
    Path(about := "site-packages/lab-1.2.dist-info").mkdir()
    Path(about, "METADATA").write_text("Name: lab\nVersion: 1.2\n")
    Path(about, "top_level.txt").write_text("lab_mine\n")
    own = saved("model.safetensors", network="lab_mine:Net")
    assert outputs(make_agent("model.safetensors:trust=true", GAME)) == own
    monkeypatch.setattr("lab_helper.SHIFT", 1.0)
    with pytest.raises(InputError, match=r"(?s)other outputs.*came from lab 1\.2"):
        make_agent("model.safetensors:trust=true", GAME)


class Rounding(torch.nn.Linear):
    def __init__(self, game, inputs, is_half):
        super().__init__(inputs, 4)
        self.is_half = is_half

    def forward(self, x):
        with torch.autocast("cpu", torch.bfloat16, enabled=self.is_half):
            return super().forward(x).float().split(2, dim=1)


@pytest.mark.parametrize("is_half", [False, True])
def test_only_half_precision_may_round_otherwise_on_another_machine(is_half):
    saved(path := Path("model.safetensors"), network={"name": Rounding, "is_half": is_half})
    tensors = load_file(path)
    tensors["check/outputs"] *= 1.005
    save_tensors(path, tensors, load_header(path, "model", 4))
    if is_half:
        assert make_agent(f"{path}:trust=true", GAME)
    else:
        with pytest.raises(InputError, match="other outputs"):
            make_agent(f"{path}:trust=true", GAME)


@pytest.mark.slow
def test_a_scripts_network_plays_without_the_script_running_again(tmp_path):
    write_project(".").write_text(
        MINE.replace("self.slope *", "SLOPE *")
        + "from folkzoo.agents.learning import Trainer\n"
        + "for SLOPE in (1, 2):\n    trainer = Trainer('kuhn_poker', dict(network=Net))\n"
        + f"    trainer.save(f'{tmp_path}/{{SLOPE}}.safetensors')\n"
    )
    subprocess.run([sys.executable, "lab_mine.py"], check=True)
    Path("lab_mine.py").unlink(), Path("lab_helper.py").unlink()
    one, two = (make_agent(f"{n}.safetensors:trust=true", GAME) for n in (1, 2))
    np.testing.assert_allclose(2 * np.array(outputs(one)), outputs(two))
    assert tmp_path.name.encode() not in Path("1.safetensors").read_bytes()
    alone, shared = (
        play_arena(GAME, [one, "2.safetensors:trust=true"], deals=600, workers=n) for n in (1, 2)
    )
    assert alone["agents"] == shared["agents"]


def rules(sign):
    """Kuhn poker, in which the lower card wins if the sign is negative."""
    return f"""
from folkzoo.envs import contract
from folkzoo.envs.kuhn_poker import game as kuhn

class State(kuhn.State):
    pass

@contract.apply_action.register
def apply_action(state: State, action: int) -> None:
    kuhn.apply_action(state, action)
    for seat in range(2 * kuhn.is_showdown(state)):
        state.score[seat] *= {sign}

class Mine(kuhn.KuhnPoker):
    name, state_class = "mine", State
"""


@pytest.mark.slow
def test_it_follows_a_comment_in_its_game_but_no_other_rule():
    Path("game.py").write_text(rules(1))
    (trainer := Trainer("game.py:Mine")).save("model.safetensors")
    Path("game.py").write_text(rules(1) + "# a comment")
    assert play_arena("game.py:Mine", ["model.safetensors", trainer.agent()], deals=5)["complete"]
    Path("game.py").write_text(rules(-1))
    for agent in ("model.safetensors", trainer.agent()):
        with pytest.raises(InputError, match="for other rules"):
            make_agent(agent, "game.py:Mine")
    assert make_agent("model.safetensors:transfer=true", "game.py:Mine").transferred_from


def write_pennies(folder, prize, title="pennies"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "pennies.efg").write_text(
        f'EFG 2 R "{title}" {{ "A" "B" }} ""\n'
        'p "" 1 1 "" { "heads" "tails" } 0\n'
        'p "" 2 1 "" { "heads" "tails" } 0\n'
        f't "" 1 "" {{ {prize} {-prize} }}\nt "" 2 "" {{ -1 1 }}\n'
        'p "" 2 1 "" { "heads" "tails" } 0\n'
        't "" 3 "" { -1 1 }\nt "" 4 "" { 1 -1 }\n'
    )
    return f"openspiel:game=efg_game(filename={Path(folder, 'pennies.efg').resolve()})"


def test_an_efg_game_is_known_by_its_rules_wherever_its_file_is(tmp_path):
    run({"game": write_pennies("mine", 1), "train": {"steps": 1}, "evaluation": QUICK}, "run")
    assert tmp_path.name.encode() not in Path("run/model.safetensors").read_bytes()
    assert make_agent("run", write_pennies("theirs", 1, "another title"))
    with pytest.raises(InputError, match="for other rules"):
        make_agent("run", write_pennies("mine", 9))
    with pytest.raises(InputError, match=r"pennies\.efg\) has changed since"):
        resume("run", overrides={"train.steps": 1000})
    write_pennies("mine", 1, "another title")
    assert resume("run", overrides={"train.steps": 1000})["steps"] >= 1000
