"""The pages in headless Chromium. SCREENSHOTS names a folder to keep pictures of them in."""

import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import record_of
from otonakodomo_agents import make
from otonakodomo_env import Record, Rules
from otonakodomo_experiments import tournament
from otonakodomo_experiments.cli import main

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 375, "height": 740}
expect.set_options(timeout=120_000)  # the first request may wait for the compiler


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page, errors, requests = browser.new_page(viewport=LAPTOP), [], []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")) for url in requests)


@pytest.fixture
def url():
    command = "-m otonakodomo_experiments play human greedy --no-browser --seed 1"
    with subprocess.Popen([sys.executable, *command.split()], stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().split()[2]
        server.kill()


def check_layout(page, name):
    for label, size in (("phone", PHONE), ("laptop", LAPTOP)):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{label}.png", full_page=True)


def settle(page):
    """Wait until a person is to act, or the game is over."""
    page.locator("body:not([data-busy]):has(#pause[hidden]) #board svg").wait_for()


def click(page, name):
    page.click(f'button[data-name="{name}"]')
    settle(page)


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return Record.load(download.value.path())


def load(page, text):
    with page.expect_response("**/api/load"):
        page.set_input_files(
            "#file", {"name": "g", "mimeType": "text/plain", "buffer": text.encode()}
        )
    settle(page)


def test_a_whole_game_by_mouse(page, url):
    page.goto(url)
    settle(page)
    expect(page.locator("#opening")).to_contain_text("deals first")
    helper, pictured = make("td"), False
    game = saved(page).game
    while not game.is_over:
        if game.phase == "die" and game.rounds >= 3 and not pictured:
            page.check("#analyse")
            expect(page.locator("#options li")).to_have_count(5)
            expect(page.locator("#advice")).to_contain_text("search would play")
            check_layout(page, "play")
            page.uncheck("#analyse")
            pictured = True
        click(page, game.action_name(helper.act(game)))
        game = game.from_text(page.evaluate("state.position"))
    expect(page.locator("#prompt")).to_contain_text(f"Player {game.winner} wins")
    assert saved(page).game == game and pictured
    page.click("#undo")
    expect(page.locator("#prompt")).not_to_contain_text("wins")


def test_every_phase_can_be_played_by_mouse(page, url):
    page.goto(url)
    settle(page)
    seen = set()
    for record in (record_of(Rules(), seed) for seed in range(3)):
        for cut, game in enumerate(record.positions()):
            if game.legal_actions() and game.phase not in seen:
                seen.add(game.phase)
                load(page, Record(game.rules, record.steps[:cut]).to_text())
                click(page, game.action_name(record.steps[cut]))
                assert saved(page).steps[: cut + 1] == record.steps[: cut + 1]
    assert len(seen) == 13
    before = saved(page)
    load(page, "not a record")
    expect(page.locator("#error")).to_contain_text("line 1")
    assert saved(page) == before


def test_a_new_game_of_four_and_changing_ones_mind(page, url):
    page.goto(url)
    settle(page)
    page.click("text=New game")
    for menu in page.locator("#new select").all():
        menu.select_option("human")
    page.click("text=Start >> visible=true >> nth=-1")
    expect(page.locator("#seats li")).to_have_count(4)
    settle(page)
    check_layout(page, "setup")
    for _ in range(20):
        click(page, page.locator("#poses button").first.get_attribute("data-name"))
    click(page, "c1")
    click(page, "a3")
    assert "phase=die" in (now := page.evaluate("state.position")) and "die=a3" in now


def test_the_replay_page(page, tmp_path):
    record = record_of()
    record.save(tmp_path / "game.txt")
    main(["replay", str(tmp_path / "game.txt")])
    page.goto((tmp_path / "game.html").as_uri())
    page.click("#next")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#line")).to_contain_text(list(record._lines())[1][0])
    page.locator("#at").press("End")
    expect(page.locator("svg")).to_contain_text(f"Player {record.game.winner} wins")
    check_layout(page, "replay")


def test_the_report(page, tmp_path):
    agents = {"<img src=x>": "random", "greedy": "greedy", "td": "td", "ppo": "ppo"}
    tournament(agents, games=60, out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("td", has_text="<img src=x>")).to_have_count(1)
    assert page.locator("img").count() == 0
    check_layout(page, "report")
