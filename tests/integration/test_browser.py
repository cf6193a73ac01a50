"""The pages in headless Chromium. SCREENSHOTS names a folder to keep pictures of them in."""

import functools
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import record_of
from otonakodomo_env import Game, Record, Rules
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
def tabs(browser):
    """Opens tabs, none of which may meet an error or ask for anything from outside."""
    context, errors, requests = browser.new_context(viewport=LAPTOP), [], []
    context.set_default_timeout(120_000)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))
    yield context.new_page
    context.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")) for url in requests)


@pytest.fixture
def page(tabs):
    return tabs()


fixed_game = functools.cache(record_of)


@contextmanager
def serving():
    command = "-m otonakodomo_experiments play human greedy --no-browser --seed 1"
    with subprocess.Popen([sys.executable, *command.split()], stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().split()[2]
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url():
    with serving() as address:
        yield address


def check_layout(page, name, then=lambda: None):
    for label, size in (("phone", PHONE), ("laptop", LAPTOP)):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        then()
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{label}.png")


def settle(page):
    """Wait until a person is to act, or the game is over."""
    page.locator("body:not([data-busy]):has(#pause:disabled) #board svg").wait_for()


def click(page, name):
    page.click(f'button[data-name="{name}"]')
    settle(page)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()
    settle(page)


def shown(page):
    return Game.from_text(page.evaluate("state.position"))


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return Record.load(download.value.path())


def offer_file(page, text):
    page.set_input_files("#file", {"name": "g", "mimeType": "text/plain", "buffer": text.encode()})


def load(page, text):
    asks = page.evaluate("state.can_undo && !state.over")
    with page.expect_response("**/api/load"):
        offer_file(page, text)
        if asks:
            page.click("#load-dialog .main")
    page.locator("body:not([data-busy])").wait_for()


def open_game(page, url, players=("human", "human"), rounds=3):
    """The page, at the start of a round of a fixed game."""
    page.goto(url)
    page.locator("#board svg").wait_for()
    record = fixed_game(noise=0)
    games = enumerate(record.positions())
    cut = next(n for n, game in games if game.rounds == rounds and game.phase == "act")
    load(page, Record(record.rules, record.steps[:cut], players).to_text())


def test_a_newcomer_sets_up_wins_with_hints_and_reviews_the_game(page, url):
    page.add_init_script(
        "const wait = setTimeout; setTimeout = (f, t, ...a) => wait(f, t / 5, ...a)"
    )
    page.goto(url)
    settle(page)
    expect(page.locator("#goal")).to_contain_text("To win")
    expect(page.locator("#prompt")).to_contain_text(
        re.compile(r"You play .* for \w\d, which is ringed")
    )
    check_layout(page, "setup")
    press(page, "Quick set-up")
    while not (game := shown(page)).is_over:
        page.click("#hint")
        expect(page.locator("#advice")).to_contain_text(re.compile("expert (suggests|would)"))
        if game.rounds == 3:
            check_layout(
                page, "hint", lambda: expect(page.locator("#play-hint")).to_be_in_viewport()
            )
        press(page, "Play it")
        if game.rounds == 3 != shown(page).rounds:
            check_layout(page, "play")
    expect(page.locator("#prompt")).to_contain_text(re.compile("You win in .* reached the centre"))
    check_layout(page, "end")
    assert saved(page).game == game

    page.click("text=Review this game")
    expect(page.locator("#note")).to_contain_text("Judged by expert")
    expect(page.locator("#graph polyline")).to_have_count(2)
    page.click("#leave")
    press(page, "Undo")
    expect(page.locator("#prompt")).not_to_contain_text("You win")


def test_the_whole_lesson_leaves_the_game_alone(page, url):
    open_game(page, url)
    before = shown(page)
    press(page, "Learn")
    click(page, "take1")
    press(page, "Try again")
    click(page, "d4")
    check_layout(page, "lesson")
    click(page, "d7")
    check_layout(page, "arrive")
    page.locator(".pose").first.click()
    for number in range(2, 11):
        press(page, "Next lesson")
        expect(page.locator("#lesson-title")).to_contain_text(f"{number} of 10")
        while not page.evaluate("state.lesson.outcome"):
            page.click("#hint")
            press(page, "Play it")
        if number in (3, 6):
            check_layout(page, f"lesson{number}")
    page.click("text=Play a game")
    expect(page.locator("#new-dialog select").nth(1)).to_have_value("greedy")
    check_layout(page, "new")
    press(page, "Keep this game")
    assert shown(page) == before


def test_every_phase_can_be_played_by_mouse(page, url):
    open_game(page, url)
    seen = set()
    for record in (record_of(Rules(), seed) for seed in range(3)):
        for cut, game in enumerate(record.positions()):
            if game.legal_actions() and game.phase not in seen:
                seen.add(game.phase)
                load(page, Record(game.rules, record.steps[:cut], ["human"] * 2).to_text())
                if game.phase in ("lead", "swap_pose"):
                    check_layout(page, game.phase)
                click(page, game.action_name(record.steps[cut]))
                game.apply(record.steps[cut])
                assert shown(page).dice == game.dice
                assert game.dice_to_roll or shown(page) == game
    assert len(seen) == 13


def test_two_tabs_play_only_what_was_chosen_in_them(tabs, url):
    first, second = tabs(), tabs()
    open_game(first, url)
    second.goto(url)
    settle(second)
    second.route("**/api/status", lambda route: None)  # it stays stale
    one, other = (b.get_attribute("data-name") for b in first.locator(".mover, .setter").all()[:2])
    before = saved(first)
    click(first, one)
    click(second, other)
    first.locator(".pose").first.click()
    settle(first)
    after = saved(first)
    assert before.game.action_name(after.steps[len(before.steps)]) == one

    second.locator(".pose").first.click()
    expect(second.locator("#notice")).to_contain_text("another tab")
    settle(second)
    assert saved(first) == after and shown(second) == after.game


def test_tabs_follow_an_agents_turn_and_its_pause(tabs, url):
    first, second = tabs(), tabs()
    open_game(first, url, ("greedy", "greedy"))
    second.goto(url)
    first.click("#pause")
    expect(second.locator("#prompt")).to_contain_text("is paused")
    expect(first.locator("#prompt")).to_contain_text("is paused")
    open_game(first, url, ("human", "greedy"))
    for tab in (first, second):
        expect(tab.locator("#headline")).to_contain_text("You to play")
        expect(tab.locator("#recent li", has_text="greedy takes")).to_have_count(4)
        expect(tab.locator("#error")).to_be_hidden()


def test_a_double_click_plays_once_and_controls_keep_their_places(page, url):
    open_game(page, url)

    def places():
        where = "parts => parts.map(part => [part.offsetLeft, part.offsetTop])"
        return page.locator("#tools button, #tray, #passes").evaluate_all(where)

    for size in (PHONE, LAPTOP):
        page.set_viewport_size(size)
        before, where = len(saved(page).steps), places()
        page.locator(".setter").first.click()
        settle(page)
        assert places() == where
        page.locator(".pose").first.dblclick(delay=60)
        settle(page)
        assert len(saved(page).steps) == before + 2 and places() == where
        press(page, "Undo")
    page.locator(".pass").first.dblclick(delay=60)
    settle(page)
    assert len(saved(page).steps) == before + 1


def test_the_keyboard_and_explanations(page, url):
    open_game(page, url)
    start = shown(page)
    page.locator(".remark").first.click()
    expect(page.locator("#prompt")).to_contain_text("is played by Person")
    page.locator(".mover").first.press("Enter")
    expect(page.locator(":is(.target, .goal):focus")).to_have_count(1)
    check_layout(page, "die")
    page.keyboard.press("Escape")
    expect(page.locator(".mover:focus")).to_have_count(1)
    assert shown(page) == start
    for _ in range(3):
        page.keyboard.press("Enter")
        settle(page)
    expect(page.locator("#recent")).to_contain_text("moves")
    focused = page.locator("#squares :focus").get_attribute("data-name")
    page.keyboard.press("ArrowLeft" if focused[0] > "e" else "ArrowRight")
    assert page.locator("#squares :focus").get_attribute("data-name") != focused

    page.set_viewport_size(PHONE)
    facing = page.locator('#board text[fill="#ffffff"]').first
    pixels = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    assert facing.evaluate(pixels) >= 10
    page.click("#analysis summary")
    expect(page.locator("#options li")).to_have_count(5)
    page.locator("#options button").nth(1).click()
    expect(page.locator("#play-hint")).to_be_in_viewport()
    check_layout(page, "analysis", page.locator("#note").scroll_into_view_if_needed)


def test_nothing_replaces_a_game_unasked_or_for_good(page, url):
    open_game(page, url)
    before = saved(page)
    offer_file(page, record_of().to_text())
    page.locator("#load-dialog[open]").press("Escape")
    load(page, "not a record")
    expect(page.locator("#error")).to_contain_text("line 1")
    assert saved(page) == before

    page.click("#new")
    expect(page.locator("#new-warning")).to_contain_text("replaces the game in progress")
    for menu in page.locator("#new-dialog select").all():
        menu.select_option("human")
    page.click("#new-dialog .main")
    expect(page.locator(".card")).to_have_count(4)
    check_layout(page, "four")
    page.click("#new")
    page.click("#restore")
    expect(page.locator(".card")).to_have_count(2)
    assert saved(page) == before

    load(page, Record(before.rules, before.steps, ["<img src=x>", "human"]).to_text())
    expect(page.locator("#notice")).to_contain_text("You play for '<img src=x>' by hand")
    assert page.locator("img").count() == 0


def test_slow_work_and_a_stopped_server_are_explained(page):
    with serving() as address:
        page.goto(address)
        settle(page)
        page.route("**/api/analysis", lambda route: None)  # it never answers
        page.click("#hint")
        expect(page.locator("#working")).to_contain_text("Thinking")
        placed = len(shown(page).dice)
        page.locator(".pose").first.click()
        settle(page)
        assert len(shown(page).dice) == placed + 1
    expect(page.locator("#error")).to_contain_text("server has stopped")


def test_the_replay_page(page, tmp_path):
    record = record_of(noise=0.1)
    Record(record.rules, record.steps, ["mine", "greedy"]).save(tmp_path / "000007.txt")
    main(["replay", str(tmp_path / "000007.txt")])
    page.goto((tmp_path / "000007.html").as_uri())
    expect(page.locator("header")).to_contain_text(re.compile("mine against greedy.*Game 7", re.S))
    page.click("#next")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#line")).to_contain_text("mine places a red")
    page.click("#skip")
    page.click("#next")
    expect(page.locator("#line")).to_contain_text("mine rolls the purple dice")

    page.locator("#moments .mistake").first.click()
    expect(page.locator("#line")).to_contain_text("Better: Take the purple")
    assert page.locator('#board rect[stroke="#7a4fb0"]').count()
    check_layout(page, "replay")
    page.locator("#at").fill("50")
    board = page.inner_html("#board")
    page.wait_for_url("**#50")
    page.goto("data:text/html,elsewhere")
    page.go_back()
    expect(page.locator("#at")).to_have_value("50")
    assert page.inner_html("#board") == board
    page.locator("#at").press("End")
    expect(page.locator("#line")).to_contain_text("reached the centre")


def test_the_report(page, tmp_path):
    run = "runs/2026-ppo-selfplay-lr{}-width64-entropy0.05-seed1/model.safetensors".format
    japanese = "とても長い名前のエージェント・自己対戦で学習した第三版"
    agents = {"<img src=x>": "random", japanese: "greedy", run(0.001): "td", run(0.003): "ppo"}
    tournament(agents, games=20, out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert sorted(page.locator(".intervals .name").all_inner_texts()) == sorted(agents)
    assert page.locator("img").count() == 0

    def all_is_in_view_and_legible():
        assert page.evaluate("""[...document.querySelectorAll(".wide, .name")]
            .every(box => box.scrollWidth <= box.clientWidth + 1)""")
        assert page.evaluate("""[...document.body.querySelectorAll("*")]
            .every(box => parseFloat(getComputedStyle(box).fontSize) >= 13)""")

    check_layout(page, "report", all_is_in_view_and_legible)

    button, replay = page.locator("[data-game]").last, page.frame_locator("iframe")
    for close in (page.go_back, page.locator("dialog button").click, None):
        button.click()
        expect(replay.locator("#about")).to_contain_text(
            f"Game {button.get_attribute('data-game')} "
        )
        replay.locator("#at").press("End")
        expect(replay.locator("#line")).to_contain_text("reached the centre")
        expect(replay.locator("#title")).to_contain_text("<img src=x>")
        close() if close else page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_be_hidden()
        page.wait_for_url("**/report.html")
