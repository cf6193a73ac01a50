"""An audit's page and a score card's, in a real browser."""

import re

import pytest
from browsing import PHONE, SIZES, photograph

from otonakodomo_agents import Settings, train
from otonakodomo_experiments import audit, evaluate

LONG = "greedy:seed=123456789,epsilon=0.25"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    result = audit(LONG, against="td", games=6, positions=14, out=folder)
    return result, (folder / "audit.html").as_uri()


def check_width(page, name):
    for label, size in SIZES.items():
        page.set_viewport_size(size)
        photograph(page, f"{name}-{label}")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), label


def test_a_worst_decision_opens_in_its_replay_where_the_graph_falls_by_its_cost(page, audited):
    result, address = audited
    page.goto(address)
    for number in (0, len(result.worst) - 1):
        decision = result.worst[number]
        page.locator("[data-game]").nth(number).click()
        replay = page.frame_locator("#viewer iframe")
        replay.locator("#about", has_text=f"Game {decision.game} ").wait_for()
        assert replay.locator("#at").input_value() == str(decision.number)
        shown = re.findall(r"([\d.]+)%", replay.locator("#change").inner_text())
        fall = [100 * decision.value, 100 * (decision.value - decision.cost)]
        assert list(map(float, shown)) == pytest.approx(fall, abs=0.51)
        photograph(page, f"audit-replay-{number}")
        page.locator("#viewer button").click()
        page.locator("#viewer").wait_for(state="hidden")


def test_on_a_phone_each_board_has_the_whole_width(page, audited):
    page.goto(audited[1])
    check_width(page, "audit")
    page.set_viewport_size(PHONE)
    board = page.locator(".decision svg").first
    assert board.bounding_box()["width"] > 0.9 * PHONE["width"]
    board.scroll_into_view_if_needed()
    photograph(page, "audit-board-phone")


def test_a_card_of_several_methods_fits_every_screen_and_shows_its_curves(page, tmp_path):
    settings = Settings(algo="td", games=30, intervals=2, eval_games=2, threads=1)
    train(settings, tmp_path / "run", progress=False)
    methods = {"<i>run</i>": [tmp_path / "run"], "noisy": [LONG, "greedy:epsilon=0.3"], "td": "td"}
    evaluate(methods, checkpoints=True, games=48, out=tmp_path / "card")
    page.goto((tmp_path / "card" / "card.html").as_uri())
    check_width(page, "card")
    assert "<i>run</i>" in page.locator("table").first.inner_text()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
