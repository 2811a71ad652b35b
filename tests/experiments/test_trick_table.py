"""Games on the kit for trick games, played in a real browser."""

import os
import shutil

import pytest

from tests.support import ROOT
from tests.trick_games import SOLO, WHIST

from .serving import DESKTOP, PHONE, browser, opened, play_to_the_end, press, served, sit_down


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("chromium") or os.environ.get("CI")), reason="no Chromium")
@pytest.mark.parametrize("spec", [WHIST, SOLO], ids=["whist", "solo"])
def test_it_is_played_to_the_end_and_fits_the_window(spec, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with served(tmp_path, "--game", spec, env=environment) as address, browser() as chromium:
        for viewport in (DESKTOP, PHONE):
            with opened(chromium, address, viewport) as page:
                page.wait_for_selector("[name=game]", state="attached")
                offers = page.eval_on_selector_all("[name=game]", "all => all.map(e => e.value)")
                sit_down(page, next(each for each in offers if ".py:" in each), [])
                for _ in range(3):
                    page.wait_for_selector("#play [data-action]")
                    assert (
                        page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
                    )
                    press(page)
                assert (
                    page.locator(".seat.s .card img").first.get_attribute("alt").count(" of ") == 1
                )
                play_to_the_end(page)
