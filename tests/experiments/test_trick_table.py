"""Games on the kit for trick games, played in a real browser."""

import os
import shutil

import pytest

from folkzoo.experiments import read_records
from tests.trick_games import SOLO

from .serving import PHONE, browser, opened, press, served, sit_down

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("chromium") or os.environ.get("CI")), reason="no Chromium"
    ),
]
LAPTOP = {"width": 1366, "height": 657}


@pytest.mark.parametrize(
    ("game", "options", "prompt"),
    [
        ("hearts", {}, "Pass 3 cards to Seat 2."),
        ("oh_hell", {"num_tricks_fixed": 8, "players": 6}, "Bid the tricks that you will take."),
        ("oh_hell", {"players": 3, "num_tricks_fixed": 13}, "Bid the tricks that you will take."),
        ("solo", {"needed": 6}, "Make a call."),
    ],
)
def test_it_is_played_to_the_end_and_fits_the_window(game, options, prompt, tmp_path):
    seats = ["You", *["Heuristic"] * (options.get("players", 3 if game == "solo" else 4) - 1)]
    if game == "solo":  # the first to call declares, so that must be the person
        seats = ["Heuristic", "Heuristic", "You"]
    with served(tmp_path, "--seed", 5, "--game", SOLO) as address, browser() as chromium:
        for viewport in (LAPTOP, PHONE):
            with opened(chromium, address, viewport) as page:
                page.wait_for_selector("[name=game]", state="attached")
                offers = page.eval_on_selector_all("[name=game]", "all => all.map(e => e.value)")
                sit_down(page, next(each for each in offers if game in each), seats, **options)
                prompts, waiting = [], "#play [data-action], #show-review:visible"
                while page.wait_for_selector(waiting).get_attribute("id") != "show-review":
                    prompts.append(page.inner_text("#status b"))
                    box = page.locator("#status").bounding_box()
                    assert viewport is PHONE or box["y"] + box["height"] <= viewport["height"]
                    assert (
                        page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
                    )
                    press(page)
                assert viewport is PHONE or prompts[0] == prompt
    assert [record.is_finished for record in read_records(tmp_path / "runs/table", trust=True)] == [
        True
    ] * 2
