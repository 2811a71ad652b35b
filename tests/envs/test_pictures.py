import copy
from xml.etree import ElementTree

import numpy as np
import pytest

from folkzoo.envs import game_names, make_env
from folkzoo.envs.pictures import Scene
from folkzoo.envs.pictures.window import Window
from tests.envs.test_leaks import redealt
from tests.support import positions


@pytest.mark.parametrize("spec", [*game_names(), "bauernfangen:players=5"])
def test_both_renderings_show_every_shape(spec):
    for number, env in enumerate(positions(spec, games=1, render_mode="rgb_array")):
        if number % 20 == 0 or env.table.is_over:
            scene = env.scene()
            assert len(ElementTree.fromstring(env._repr_svg_())) == len(scene.shapes)
            assert env.render().shape == (scene.height, scene.width, 3)
            assert env.render().std() > 0


@pytest.mark.parametrize(("viewer", "shows_more"), [(2, False), ("spectator", True)])
def test_only_the_spectators_picture_shows_other_hands(viewer, shows_more):
    rng = np.random.default_rng(0)
    envs = positions("grasobern", games=4, viewer=viewer)
    assert any(env.scene() != redealt(env, 2, rng).scene() for env in envs) == shows_more


def test_french_suits_have_queens_and_jacks():
    def words(suits):
        env = make_env("bauernfangen", viewer="spectator", suits=suits)
        env.reset(seed=0)
        return {element.text for element in ElementTree.fromstring(env.scene().svg())}

    assert words("french") - words("german") == {"Q", "J"}


def test_words_stay_text():
    scene = Scene(10, 10)
    scene.text((0, 0), "<b>&", 9, "black")
    assert ElementTree.fromstring(scene.svg())[0].text == "<b>&"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_human_mode_uses_a_window_if_there_is_one_and_text_if_not(monkeypatch, capsys):
    monkeypatch.setattr(Window, "is_available", lambda: False)
    env = make_env("senet", render_mode="human")
    env.reset(seed=0)
    assert env.text() in capsys.readouterr().out

    monkeypatch.setattr(Window, "is_available", lambda: True)
    monkeypatch.setattr("matplotlib.pyplot.pause", lambda seconds: None)
    env.render()
    np.testing.assert_array_equal(env._window._picture.get_array(), env.scene().image())
    assert copy.deepcopy(env)._window._picture is None
    env.close()
