"""The play page, in headless Chromium."""

import functools
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from browsing import LAPTOP, PHONE, check_layout, photograph
from playwright.sync_api import expect

from helpers import record_of
from otonakodomo_env import Game, Record, Rules

expect.set_options(timeout=120_000)  # the first request may wait for the compiler
fixed_game = functools.cache(record_of)


@contextmanager
def serving(port=0):
    command = f"-m otonakodomo_experiments play human greedy --no-browser --seed 1 --port {port}"
    with subprocess.Popen([sys.executable, *command.split()], stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().split()[2]
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url():
    with serving() as address:
        yield address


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
    asks = page.evaluate("state.copy.begun && !state.copy.over")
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


@pytest.mark.smoke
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


def click_the_star(page):
    """In the middle of what is drawn."""
    page.mouse.click(
        *page.locator(".star").evaluate("""star => {
        const [box, drawn] = [star.getBoundingClientRect(), getComputedStyle(star, "::after")];
        const middle = (start, size) => parseFloat(drawn[start]) + parseFloat(drawn[size]) / 2;
        return [box.x + middle("left", "width"), box.y + middle("top", "height")];
    }""")
    )
    settle(page)


def test_the_whole_lesson_leaves_the_game_alone(page, url):
    open_game(page, url)
    before = shown(page)
    press(page, "Learn")
    click(page, "take1")
    expect(page.locator("#prompt")).to_contain_text("That was a pass")
    press(page, "Try again")
    check_layout(page, "star")
    click_the_star(page)
    expect(page.locator("#prompt")).to_contain_text("Not yet. Click the red 3")
    click(page, "d4")
    check_layout(page, "lesson")
    click_the_star(page)
    assert shown(page).phase == "land"
    check_layout(page, "arrive")
    page.locator(".pose").first.click()
    for number in range(2, 13):
        press(page, "Next lesson")
        expect(page.locator("#lesson-title")).to_contain_text(f"{number} of 12")
        if number == 4:
            page.reload()
            expect(page.locator("#lesson-title")).to_contain_text("4 of 12")
            check_layout(page, "lesson4-star")
            click_the_star(page)
            assert shown(page).phase == "die"
        while not page.evaluate("state.lesson.outcome"):
            page.click("#hint")
            press(page, "Play it")
        if number in (3, 8):
            check_layout(page, f"lesson{number}")
    page.click("text=Play a game")
    expect(page.locator("#new-dialog select").nth(1)).to_have_value("greedy")
    check_layout(page, "new")
    press(page, "Keep this game")
    assert shown(page) == before and "#" not in page.url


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


def click_repeatedly(page, selector, times, apart):
    """One run of clicks on one spot, stamped `apart` seconds apart however slow the machine is."""
    page.locator(selector).first.scroll_into_view_if_needed()
    box, start = page.locator(selector).first.bounding_box(), time.time()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
    mouse = page.context.new_cdp_session(page)
    for count in range(times):
        for kind in ("mousePressed", "mouseReleased"):
            when = {"type": kind, "clickCount": count + 1, "timestamp": start + count * apart}
            mouse.send("Input.dispatchMouseEvent", spot | when)
        settle(page)


@pytest.mark.smoke
def test_a_slow_double_click_acts_once(page, url):
    open_game(page, url)
    before = saved(page)
    press(page, "Undo")
    once = saved(page)
    press(page, "Redo")
    assert saved(page) == before != once
    click_repeatedly(page, "#undo", 2, 0.35)
    assert saved(page) == once
    press(page, "Redo")
    click_repeatedly(page, ".pass", 3, 0.35)
    assert len(saved(page).steps) == len(before.steps) + 1

    load(page, Record(Rules(), [], ["human"] * 2).to_text())
    click_repeatedly(page, "#words .main", 2, 0.35)
    assert len(shown(page).dice) == 10
    press(page, "Undo")
    assert not shown(page).dice


@pytest.mark.smoke
def test_a_pass_that_appears_under_a_double_click_is_not_pressed(page, url):
    open_game(page, url)
    record = fixed_game(noise=0)
    cut = next(n for n, game in enumerate(record.positions()) if game.phase == "lead")
    load(page, Record(record.rules, record.steps[:cut], ["human"] * 2).to_text())
    press(page, "Roll as usual")
    rolled, box = saved(page), page.locator(".pass").first.bounding_box()
    press(page, "Undo")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    for count, under in ((1, "word"), (2, "pass")):
        assert page.evaluate(f"document.elementFromPoint({x}, {y}).className") == under
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settle(page)
    assert saved(page) == rolled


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
        click_repeatedly(page, ".pose", 2, 0.15)
        assert len(saved(page).steps) == before + 2 and places() == where
        press(page, "Undo")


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


def test_the_arrows_reach_every_square_and_tab_soon_reaches_the_pictures(page, url):
    open_game(page, url)
    page.locator(".mover").first.press("Enter")
    expect(page.locator(":is(.target, .goal):focus")).to_have_count(1)
    reached, choices = set(), page.locator("#squares [data-name]").count()
    for _ in range(choices):
        page.keyboard.press("ArrowRight")
        reached.add(page.locator(":focus").get_attribute("data-name"))
    assert len(reached) == choices > 10
    expect(page.locator(":focus")).to_have_css("outline-style", "dotted")
    check_layout(page, "focus")
    for _ in range(4):
        page.keyboard.press("Tab")
    expect(page.locator(".pose:focus")).to_have_count(1)


def test_pass_and_the_latest_action_are_in_view_and_long_names_fit(page, url):
    open_game(page, url)
    record = fixed_game(Rules(4), 0)
    games = list(record.positions())
    cut = next(n for n, g in enumerate(games) if (g.rounds, g.player, g.phase) == (5, 0, "act"))
    load(page, Record(record.rules, record.steps[:cut], ["human", *["greedy"] * 3]).to_text())
    check_layout(page, "others")
    lines = page.locator("#recent li")
    assert lines.count() > 6
    assert lines.first.inner_text() == page.evaluate("state.recent.at(-1).text")
    expect(lines.last).to_be_in_viewport(ratio=1, timeout=5000)
    page.set_viewport_size({"width": 390, "height": 720})
    for part in (page.locator(".pass").last, lines.first):
        expect(part).to_be_in_viewport(ratio=1, timeout=5000)

    names = [f"runs/2026-ppo-selfplay-lr0.001-width64-seed{n}/model.safetensors" for n in range(4)]
    load(page, Record(record.rules, record.steps[:cut], names).to_text())
    page.click("#analysis summary")
    expect(page.locator("#chances li")).to_have_count(4)
    page.evaluate("scrollTo(0, 0)")
    check_layout(page, "names")


@pytest.mark.smoke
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


@pytest.mark.smoke
def test_slow_work_is_explained_and_the_game_outlives_the_server_and_the_tab(tabs):
    page = tabs()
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
    game = saved(page).game
    assert game == shown(page)

    port = address.split(":")[2].strip("/")
    expect(page.locator("#error")).to_contain_text(f"--port {port}")
    with serving(port):
        expect(page.locator("#kept")).to_be_visible()
        page.close()
        page = tabs()
        page.goto(address)
        settle(page)
        expect(page.locator("#kept")).to_contain_text("Set-up: You to play")
        check_layout(page, "restarted")

        press(page, "Quick set-up")
        in_progress = shown(page)
        page.click("#kept-load")
        press(page, "Keep this game")
        assert shown(page) == in_progress != game
        page.click("#kept-load")
        press(page, "Replace it")
        expect(page.locator("#kept")).to_be_hidden()
        assert shown(page) == game


@pytest.mark.smoke
def test_learn_goes_on_where_it_was_left_and_the_address_opens_a_lesson(tabs, url):
    page = tabs()
    open_game(page, url)
    title = page.locator("#lesson-title")
    page.goto(f"{url}#lesson-7")
    expect(title).to_contain_text("7 of 12")
    page.click("#lesson-skip")
    expect(title).to_contain_text("8 of 12")
    press(page, "Leave")
    page.close()
    page = tabs()
    page.goto(url)
    press(page, "Learn")
    expect(page.locator("#lesson-title")).to_contain_text("8 of 12")
    page.evaluate("location.hash = ''")
    expect(page.locator("#lesson")).to_be_hidden()


@pytest.mark.parametrize("lessons", [pytest.param([10], marks=pytest.mark.smoke), range(1, 13)])
def test_on_a_phone_a_lessons_task_and_buttons_are_in_view(page, url, lessons):
    page.set_viewport_size({"width": 390, "height": 720})
    for number in lessons:
        page.goto(f"{url}#lesson-{number}")
        expect(page.locator("#lesson-title")).to_contain_text(f"{number} of 12")
        photograph(page, f"lesson{number}-390")
        for part in page.locator("#lesson-task, #tray button, #swap, .star").all():
            expect(part).to_be_in_viewport(ratio=1, timeout=5000)


def test_a_message_goes_with_what_it_is_about(tabs, url):
    page, other = tabs(), tabs()
    open_game(page, url, ("gone", "human"))
    other.goto(url)
    for tab in (page, other):
        expect(tab.locator("#notice")).to_contain_text("You play for 'gone'")
    for tab in (page, other):  # so that no message can just run out of time
        tab.evaluate("Object.values(timers).forEach(clearTimeout)")
    load(page, Record(Rules(), [], ["human"] * 2).to_text())
    for tab in (page, other):
        expect(tab.locator("#notice")).to_be_hidden(timeout=30_000)
        expect(tab.locator("#opening")).not_to_contain_text("gone")

    load(page, "not a record")
    expect(page.locator("#error")).to_be_visible()
    press(page, "Learn")
    assert page.locator("#error").is_hidden()
    press(page, "Leave")

    page.route("**/api/analysis", lambda route: None)  # it never answers
    page.click("#hint")
    expect(page.locator("#working")).to_contain_text("Thinking")
    press(page, "Quick set-up")
    assert "Thinking" not in page.locator("#working").text_content()


def test_a_small_game_with_parts_left_out(page, url):
    open_game(page, url)
    record = fixed_game(Rules(board="7x7", without="swap,tumble,cube"), noise=0)
    games = enumerate(record.positions())
    cut = next(n for n, game in games if game.rounds == 2 and game.phase == "act")
    load(page, Record(record.rules, record.steps[:cut], ["human"] * 2).to_text())
    expect(page.locator("#goal")).not_to_contain_text("cube")
    expect(page.locator("#swap")).to_be_hidden()
    page.locator(".mover").first.click()
    expect(page.locator("#prompt")).to_contain_text("It slides")
    check_layout(page, "small-board")
    target = page.locator(".target").first
    square = target.get_attribute("data-name")
    target.click()
    settle(page)
    page.locator(".pose").click()
    expect(page.locator("#recent")).to_contain_text(re.compile(f"slides .* to {square}"))
