"""The pages that are files, replays and reports, in headless Chromium and Firefox."""

import itertools
import re
import zlib

import pytest
from browsing import LAPTOP, SIDEWAYS, check_layout, photograph
from firefox import eventually, firefox

from helpers import record_of
from otonakodomo_agents import from_chat
from otonakodomo_env import Record, render
from otonakodomo_experiments import audit, match, tournament
from otonakodomo_experiments.cli import main

RUN = "runs/2026-ppo-selfplay-lr{}-width64-entropy0.05-seed1/model.safetensors".format
JAPANESE = "とても長い名前のエージェント・自己対戦で学習した第三版"
AGENTS = {"<img src=x>": "random", JAPANESE: "greedy", RUN(0.001): "td", RUN(0.003): "td"}
FRAME = "document.querySelector('iframe')?.contentDocument"
smoke_in_chromium = pytest.mark.parametrize(
    "tab", [pytest.param("chromium", marks=pytest.mark.smoke), "firefox"], indirect=True
)


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    if request.param == "chromium":
        yield request.getfixturevalue("page")
    else:
        with firefox(tmp_path_factory.mktemp("profile")) as opened:
            yield opened


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    tournament(AGENTS, games=20, out=(folder := tmp_path_factory.mktemp("report")))
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    record, path = record_of(noise=0.1), tmp_path_factory.mktemp("replay") / "000007.txt"
    Record(record.rules, record.steps, ["mine", "greedy"]).save(path)
    main(["replay", str(path)])
    return path.with_suffix(".html").as_uri()


def until(tab, expression):
    return eventually(lambda: tab.evaluate(expression), expression)


def read(tab, selector, what="innerText", within="document"):
    return tab.evaluate(f"{within}?.querySelector({selector!r})?.{what}")


def says(tab, selector, pattern, within="document"):
    eventually(lambda: re.search(pattern, read(tab, selector, within=within) or "", re.S), pattern)


def in_view(tab, selector, within="document"):
    bottom = read(tab, selector, "getBoundingClientRect().bottom", within)
    return 0 < bottom <= tab.evaluate(f"{within}.defaultView.innerHeight")


def test_the_replay_page(tab, replay):
    tab.goto(replay)
    says(tab, "header", "mine against greedy.*Game 7")
    tab.click("#next")
    tab.keyboard.press("ArrowRight")
    says(tab, "#line", "mine places a red")
    tab.click("#skip")
    tab.click("#next")
    says(tab, "#line", "mine rolls the purple dice")
    tab.set_viewport_size(SIDEWAYS)
    tab.evaluate("scrollTo(0, 0)")
    assert in_view(tab, "#next") and in_view(tab, "#board")

    tab.click("#moments .mistake")
    says(tab, "#line", "Better: Take the purple")
    played = read(tab, "#line").split(" Played: ")[1].split(" The chance")[0]
    assert read(tab, '#board rect[stroke="#7a4fb0"]', "tagName")
    check_layout(tab, f"replay-{type(tab).__name__}")
    tab.click("#next")
    assert read(tab, "#line") == played

    read(tab, "#at", "stepUp(50 - document.querySelector('#at').value)")
    read(tab, "#at", "dispatchEvent(new Event('input'))")
    board = read(tab, "#board", "innerHTML")
    until(tab, "location.hash == '#50'")
    tab.goto(replay.replace(".html", ".txt"))
    tab.go_back()
    until(tab, "document.querySelector('#at')?.value == 50")
    assert read(tab, "#board", "innerHTML") == board
    tab.keyboard.press("End")
    says(tab, "#line", "reached the centre")
    tab.keyboard.press("Home")
    says(tab, "#line", "The empty board")


def test_the_graph_has_a_gap_where_the_judge_cannot_tell(tab, tmp_path):
    match(["td", "blocker"], games=20, max_rounds=30, records=True, out=tmp_path)
    records = sorted(tmp_path.glob("records/*"))
    drawn = next(path for path in records if Record.load(path).game.winner is None)
    main(["replay", str(drawn), "--skip-setup"])
    tab.goto(drawn.with_suffix(".html").as_uri())
    says(tab, "#legend", r"blocker \d")
    tab.click("#graph .unknown + text")
    says(tab, "#legend", "cannot tell")
    assert "NaN" not in read(tab, "#graph", "innerHTML")
    check_layout(tab, f"walled-{type(tab).__name__}")

    def boxes(selector):
        found = f"[...document.querySelectorAll({selector!r})]"
        return tab.evaluate(f"{found}.map(part => part.getBBox()).map(b => [b.x, b.y, b.width])")

    assert 0 < sum(width for *_, width in boxes("#graph .unknown")) < 440 / 5
    marks = boxes("#graph .mark")
    assert len(marks) >= 5
    for (x, y, _), (u, v, _) in itertools.combinations(marks, 2):
        assert max(abs(x - u), abs(y - v)) >= 11


@pytest.mark.smoke
def test_a_mistake_is_shown_with_the_dice_and_the_cards_of_its_position(page, replay):
    record = record_of(noise=0.1)
    events = render.list_events(record.positions(), record.steps)
    page.goto(replay)
    mistakes = page.locator("#moments .mistake").all()
    for mistake in mistakes:
        mistake.click()
        position = events[int(page.input_value("#at"))].before
        assert page.locator("#pool .purple").all_inner_texts() == list(map(str, position.pool))
        tasks = [f"{goal.colour} {goal.task}" for goal in render.list_goals(position)]
        assert page.locator(".card p").all_inner_texts() == tasks
        assert (
            page.locator("#cards .card").nth(position.player).get_attribute("class") == "card lit"
        )
        before, after = map(float, re.findall(r"([\d.]+)%", page.inner_text("#change")))
        size = int(re.search(r"(\d+) points", mistake.inner_text())[1])
        assert before - after == pytest.approx(size, abs=0.61)  # all three are rounded
        assert f"{before}%" in page.inner_text("#legend")
    assert len(mistakes) == 5

    line = page.inner_text("#line")
    page.wait_for_function(f"location.hash == '#event-{page.input_value('#at')}'")
    page.reload()
    says(page, "#line", re.escape(line))


@pytest.mark.smoke
def test_a_language_models_prompts_and_replies_can_be_read(page, tmp_path):
    model = from_chat(lambda messages: "Let me think.\n" * 80, retries=1, illegal="random")
    match({"model": model, "greedy": "greedy"}, games=2, max_rounds=1, out=tmp_path)
    main(["replay", str(tmp_path), "--game", "0", "--no-review"])
    page.goto((tmp_path / "game-0.html").as_uri() + "#2")
    says(page, "#line", "^Chosen at random")
    says(page, "#said", "The system prompt.*The prompt.*The reply.*Refused.*The reply, try 2")
    for title in ("The system prompt", "The prompt"):
        page.get_by_text(title, exact=True).click()
    page.click("#next")
    boxes = page.locator("#said details[open] pre")
    assert boxes.count() == 2 and "Dicemond" in boxes.first.inner_text()
    assert boxes.evaluate_all("boxes => boxes.every(b => b.scrollHeight <= b.clientHeight)")
    page.get_by_text("The system prompt").click()
    check_layout(page, "replies")

    reply = page.locator(".reply").first
    reply.click()
    page.keyboard.press("End")
    until(page, "document.querySelector('.reply').scrollTop > 0")
    assert page.input_value("#at") == "3"


@pytest.mark.smoke
def test_an_audit_on_a_phone_and_the_replay_of_its_worst_decision(page, tmp_path):
    model = from_chat(lambda messages: "No idea.", retries=0, illegal="random")
    audit(model, games=2, out=tmp_path)
    page.goto((tmp_path / "audit.html").as_uri())
    check_layout(page, "audit")
    page.set_viewport_size({"width": 390, "height": 720})
    worst = page.locator(".decision").first
    worst.evaluate("part => part.scrollIntoView()")
    photograph(page, "audit-390")
    assert "Chosen at random" in worst.inner_text()
    for board in worst.locator("svg").all():
        side_face = board.locator('text[font-size="17"]').first
        assert side_face.evaluate("text => 17 * text.getScreenCTM().a") >= 10

    points = float(worst.locator("h3 b").inner_text().split()[0])
    worst.locator("[data-game]").click()
    says(page, "#line", "^Better: .* Played: Chosen at random", FRAME)
    photograph(page, "audit-replay-390")
    before, after = map(float, re.findall(r"([\d.]+)%", read(page, "#change", within=FRAME)))
    assert before - after == pytest.approx(points, abs=0.16)  # all three are rounded


def test_long_names_push_no_rate_out_of_sight_and_yellow_is_explained(page, tmp_path):
    agents = {RUN(0.001): "greedy", RUN(0.003): "greedy:epsilon=0.3", "r": "random", "b": "blocker"}
    results = tournament(agents, players=3, games=6, max_rounds=14)
    (tmp_path / "report.html").write_text(results.to_html(), "utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    by_table = page.locator("h2:text('By table') ~ .wide").first
    for width in (390, 900, LAPTOP["width"]):
        page.set_viewport_size({"width": width, "height": 720})
        by_table.scroll_into_view_if_needed()
        photograph(page, f"by-table-{width}")
        assert by_table.evaluate("box => box.scrollWidth <= box.clientWidth")
    tables = page.locator(".wide:has(mark)")
    assert tables.count() == page.get_by_text("Yellow marks").filter(visible=True).count() > 2


@smoke_in_chromium
def test_the_report(tab, report):
    tab.goto(report)
    names = "[...document.querySelectorAll('.intervals .name')].map(name => name.innerText)"
    assert sorted(tab.evaluate(names)) == sorted(AGENTS)
    assert tab.evaluate("document.images.length") == 0

    def all_is_in_view_and_legible():
        assert tab.evaluate("""[...document.querySelectorAll(".wide, .name")]
            .filter(box => getComputedStyle(box).display != "inline")  // which has no width
            .every(box => box.scrollWidth <= box.clientWidth + 1)""")
        assert tab.evaluate("""[...document.body.querySelectorAll("*")]
            .every(box => parseFloat(getComputedStyle(box).fontSize) >= 13)""")

    check_layout(tab, f"report-{type(tab).__name__}", all_is_in_view_and_legible)

    number = tab.evaluate("[...document.querySelectorAll('[data-game]')].at(-1).dataset.game")
    button = f"[data-game='{number}']"
    tab.set_viewport_size(SIDEWAYS)
    for close in (tab.go_back, lambda: tab.click("dialog button"), None):
        if close:
            tab.click(button)
        else:  # a double click, whose second half comes before the game has opened
            tab.evaluate(f"[1, 2].forEach(() => document.querySelector({button!r}).click())")
        says(tab, "#about", f"Game {number} ", FRAME)
        assert in_view(tab, "#next", FRAME)
        tab.keyboard.press("End")
        says(tab, "#line", "reached the centre", FRAME)
        says(tab, "#title", "<img src=x>", FRAME)
        says(tab, "#note", f"mistakes, run: otonakodomo replay FOLDER --game {number}", FRAME)
        close() if close else tab.keyboard.press("Escape")
        until(tab, "!document.querySelector('dialog').open && !location.hash")


@pytest.mark.parametrize("name", ["report", "replay"])
def test_printing_keeps_the_charts(page, name, request):
    def drawing(backgrounds):
        pdf = page.pdf(print_background=backgrounds)
        streams = re.findall(rb"FlateDecode[^>]*>> stream\n(.*?)\nendstream", pdf, re.S)
        return b"".join(map(zlib.decompress, streams))

    page.goto(request.getfixturevalue(name))
    assert drawing(False).count(b" rg") == drawing(True).count(b" rg") > 50
