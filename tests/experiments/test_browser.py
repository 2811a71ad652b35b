"""The table in a real browser."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from folkzoo.agents.learning import Trainer
from folkzoo.experiments import read_records
from tests.experiments import serving
from tests.experiments.serving import (
    DESKTOP,
    PHONE,
    opened,
    play_to_the_end,
    press,
    served,
    sit_down,
)
from tests.support import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("chromium") or os.environ.get("CI")), reason="no Chromium"
    ),
]
HOSTILE = "<img src=x onerror=alert(1)>"
AMONG_HEURISTICS = ["You", *["Heuristic"] * 3]


@pytest.fixture(scope="module")
def chromium():
    with serving.browser() as launched:
        yield launched


@pytest.fixture
def address(tmp_path):
    with served(tmp_path, "--seed", 3) as address:
        yield address


@pytest.mark.parametrize(
    ("game", "seats", "options", "viewport"),
    [
        ("grasobern", ["Heuristic", "You"], {"deals": 2}, PHONE),
        ("bauernfangen", ["You"], {"players": 5, "deals_per_leg": 1}, DESKTOP),
        ("senet", ["You", "Heuristic"], {"pieces": 3}, PHONE),
    ],
)
def test_a_game_is_played_to_its_end_and_reviewed(
    chromium, address, tmp_path, game, seats, options, viewport
):
    with opened(chromium, address, viewport) as page:
        sit_down(page, game, seats, **options)
        play_to_the_end(page)
        (record,) = read_records(tmp_path / "runs/table")
        assert record.is_finished and options.items() <= record.game.identity["options"].items()
        result = f"{record.returns[seats.index('You')]:+g}".replace("-", "−")
        assert result.lstrip("+") in page.inner_text("#status")

        press(page, "#show-review")
        losses = [
            float(text.replace("−", "-")) for text in page.locator(".mistakes b").all_inner_texts()
        ]
        assert losses and losses == sorted(losses)
        expect(page.locator("#status")).to_contain_text("was better by")
        press(page, "#step")
        expect(page.locator(".mistakes li:first-child [aria-current]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


def test_a_mord_with_its_exchange_an_undo_and_a_hint(chromium, address, tmp_path):
    with opened(chromium, address) as page:
        sit_down(page, "grasobern", AMONG_HEURISTICS, knocking=False)
        press(page, "[data-name=mord]")
        press(page, ".choices [data-card=E7]")
        page.wait_for_selector(".hand .legal")
        press(page, "#undo")
        press(page, ".choices [data-card=HA]")
        press(page, ".hand [data-card=S7].legal")
        page.wait_for_selector(".hand [data-card=HA].legal")
        expect(page.locator(".hand [data-card=S7]")).to_have_count(0)
        expect(page.locator("#facts")).to_contain_text("Mord by you")
        page.click("#hint")
        page.wait_for_selector(".advised")
        holders = page.locator("#opinion details tbody tr")
        expect(holders).to_have_count(24)
        expect(holders.filter(has=page.get_by_label("7 of bells"))).to_contain_text("100%")
        play_to_the_end(page)
        expect(page.locator("#status")).to_contain_text("The contract is lost by you")
    (record,) = read_records(tmp_path / "runs/table")
    assert (record.undos, record.hints) == ((5,), (8,))


def test_the_keyboard_a_reason_a_reload_and_a_restart_in_mid_deal(chromium, tmp_path):
    with ExitStack() as pages:
        with served(tmp_path, "--seed", 3) as address:
            page = pages.enter_context(opened(chromium, address))
            sit_down(page, "grasobern", AMONG_HEURISTICS, knocking=False, contracts=False)
            (barred := page.wait_for_selector(".barred")).click()
            expect(page.locator("#refusal")).to_contain_text("must follow suit")
            for key in ("ArrowRight", "Enter"):
                page.keyboard.press(key)
            page.wait_for_function("element => !element.isConnected", arg=barred)
            page.wait_for_selector(".legal")
            before = page.inner_text("#game")
            page.reload()
            page.wait_for_selector(".legal")
            assert page.inner_text("#game") == before
        page.locator(".legal").first.click()
        expect(page.locator("#trouble")).to_contain_text("does not answer")
        with served(tmp_path, "--port", address.strip("/").rpartition(":")[2]):
            page.wait_for_selector("#trouble", state="hidden")
            assert page.inner_text("#game") == before
            play_to_the_end(page)


def test_a_users_game_and_a_trained_run_are_watched_and_names_stay_text(chromium, tmp_path):
    source = (ROOT / "envs/kuhn_poker/game.py").read_text()
    (tmp_path / "mine.py").write_text(source.replace('"kuhn_poker"', '"mine"'))
    Trainer(f"{tmp_path}/mine.py:KuhnPoker").save(tmp_path / "runs" / HOSTILE / "model.safetensors")
    with (
        served(tmp_path, "--game", "mine.py:KuhnPoker") as address,
        opened(chromium, address) as page,
    ):
        sit_down(page, "mine.py:KuhnPoker", ["You", f"runs/{HOSTILE}"])
        expect(page.locator("#picture")).to_contain_text("?")
        play_to_the_end(page)
        page.click("text=New game")
        sit_down(page, "mine.py:KuhnPoker", [f"runs/{HOSTILE}", "Random"])
        expect(page.locator("#opinion")).to_contain_text(f"By runs/{HOSTILE}", timeout=120_000)
        press(page, "#step")
        expect(page.locator("#log li")).to_have_count(1)
        page.click("#run")
        page.wait_for_selector("#show-review")
        expect(page.locator("img")).to_have_count(0)
