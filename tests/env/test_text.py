"""The rules, prompts and replies of language models."""

import contextlib
import functools
import hashlib
import itertools
import json
import random
import re
import statistics
import sys

import numpy as np
import pytest

from helpers import BOARDS, DATA, after, damaged, decisions, position
from otonakodomo_env import Game, IllegalActionError, MalformedActionError, Rules, raw_env, text
from otonakodomo_env.text import replies
from otonakodomo_env.text.arena import register_with_textarena
from otonakodomo_env.text.notation import options_by_words
from readers import listed_choices, reader

VARIED = [
    Rules(max_rounds=25),
    Rules(players=3, entry="held", board="11x11", max_rounds=25),
    Rules(players=4, limit="nearest", board=BOARDS["7x7"], max_rounds=25),
]
BOARD = """
  c d e f
6 . . . .
5 . . . .
4 . B1n2 . .
3 R2n1 . . Y5n1
"""


def acting(**fields):
    """Red on c3 can go to c5, d2 and beyond."""
    return position(BOARD, **{"pool": "2246", "phase": "act"} | fields)


@functools.cache
def every_phase():
    """Some positions of each phase, in the midst of options too."""
    found = {}
    for rules in VARIED:
        for seed in range(4):
            for game in decisions(rules, seed):
                state = dict(field.split("=") for field in game.to_text().split()[1:])
                found.setdefault((rules, game.phase, state.get("flags")), game)
    assert len({phase for _, phase, _ in found}) == 13
    return list(found.values())


@pytest.mark.slow
def test_every_option_is_listed_and_parses_to_itself():
    rng = random.Random(0)
    for game in every_phase():
        options, prompt = game.options(), text.prompt(game)
        spelt = {text.spell(game, option): option for option in options}
        assert sorted(f"[{choice}]" for choice in listed_choices(prompt)) == sorted(spelt)
        for reply in [*re.findall(r"\[.*?\]", prompt), *rng.sample([*spelt], min(8, len(spelt)))]:
            assert text.parse(game, reply) == spelt[reply]


@pytest.mark.slow
def test_no_option_parses_to_another(monkeypatch):
    for game in every_phase():
        # A position can have thousands of options, so they are listed once and not for each reply.
        listing = options_by_words(game)
        monkeypatch.setattr(replies, "options_by_words", lambda _, listing=listing: listing)
        for option in game.options():
            assert text.parse(game, text.spell(game, option)).steps == option.steps


def read_back(rules, prompt):
    """The position that a prompt tells of, between two options."""
    fields = {
        colour: dice.replace(", ", ",").replace(" ", ":")
        for colour, dice in re.findall(r"^(red|yellow|blue|green): (.*)", prompt, re.M)
    }
    patterns = {
        "player": r"You are player (\d)",
        "dealer": r"Player (\d) is the dealer",
        "pool": r"(?:dice|Tops) left: ([\d ]+)",
        "cube": r"The cube .*(centre|spent|\d)\.",
        "qualified": r"Qualified: (?!no)(.*)\.",
        "actions_left": r"in your turn: (\d)",
        "may_act": r"(?:Now act with|Put a) (.*?)(?:\.| die)",
    }
    for key, pattern in patterns.items():
        if found := re.search(pattern, prompt):
            fields[key] = re.sub(" and | or ", ",", found[1]).replace(" ", "")
    flags = {"swapped": "have swapped", "warp": "may warp", "extra": "One more purple die was"}
    phases = {"setup": "Set-up", "lead": "Roll as", "discard": "die away, unused", "act": "Pass:"}
    fields["flags"] = ",".join(flag for flag, words in flags.items() if words in prompt)
    fields["phase"] = next(phase for phase, words in phases.items() if words in prompt)
    fields["rounds"] = str(int([*re.findall(r"Round (\d+)", prompt), 1][0]) - 1)
    given = " ".join(f"{key}={value}" for key, value in fields.items() if value)
    return Game.from_text(f"dicemond/1 {rules.to_text()} {given}")


def test_a_prompt_without_its_choices_holds_the_whole_position():
    for game in [*every_phase(), *decisions(seed=5)[::5]]:
        if not game.mid_option:
            prompt = text.prompt(game, choices=False)
            assert read_back(game.rules, prompt) == game
            assert not listed_choices(prompt)


def test_the_median_prompt_is_short():
    games = [game for game in decisions(seed=1, noise=0) if game.phase == "act"]
    assert statistics.median(len(text.prompt(game)) for game in games) < 2500


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_rules_follow_the_options_and_the_board(language):
    options = [{}, {"players": 3}, {"players": 4}, {"entry": "held"}, {"limit": "nearest"}]
    options += [{"max_rounds": 7}, {"board": "11x11"}]
    texts = [text.rules(Rules(**given), language) for given in options]
    assert len(set(texts)) == len(texts)
    assert all(squares in texts[0] for squares in ("c1 c2 a3 b3 c3", "i9 h9 i8 h8", "i4 d9"))
    assert "green" not in texts[1] and "f6" in texts[-1] and "k11" in texts[-1]
    assert language == "ja" or all(550 < len(rules.split()) < 700 for rules in texts)


def test_the_wording_is_frozen():
    """If this fails, results are no longer comparable: put the wording back."""
    lines = (DATA / "text-positions.txt").read_text("utf-8").splitlines()
    texts = [text.rules(rules, language) for rules in VARIED for language in ("en", "ja")]
    for game in map(Game.from_text, lines):
        texts += [text.prompt(game), text.prompt(game, choices=False)]
    texts += [refusal(make(), reply) for make, reply, _ in BROKEN]
    unreadable = ["", "[pass]", "[c3 c4 c5]", "[take2] or [take4]", " " * 200_001, None]
    texts += [refusal(acting(), reply) for reply in unreadable]
    digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
    assert (text.VERSION, digest) == (1, "f3d8b4579ea1682f")


def wide(reply):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in reply).replace(
        " ", "\u3000"
    )


HABITS = [
    "{}",
    "[{}]",
    "[[{}]]",
    "[ {} ].",
    "I play {}.",
    "I play **[{}]** since it is safe, and it leaves 3 for later.",
    "First I thought of [take6], which is bad.\n\nFinal answer: {}",
    "Maybe take6, or else c1 4n1.\nNo: [{}]",
    "[{}]\nThreats: none\nConfidence: 5",
    "<think>[take6] or [take4]?</think>{}",
    "<answer>{}</answer>",
    "$\\boxed{{{}}}$",
    "\\[ \\boxed{{\\text{{{}}}}} \\]",
    '```json\n{{"move": "{}", "reason": "better than [take6]", "confidence": 5}}\n```',
    '{{"reasoning": "take6 is slow.\\nSo I go on.", "action": "[{}]"}}',
    "Here it is:\r\n```\r\n{}\r\n```",
    "**Answer:**\n`{}`",
    "私の手は[{}]です。",
    "\ufeff【{}】\u200b",
]


@pytest.mark.parametrize("habit", HABITS)
def test_what_models_write_is_read(habit):
    examples = {o.kind: (g, o) for g in every_phase() if not g.mid_option for o in g.options()}
    assert len(examples) == 8
    for game, option in examples.values():
        reply = habit.format(option.name)
        for written in (reply, reply.upper(), wide(reply)):
            assert text.parse(game, written).name == option.name, written


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("c3->c5 5n6", "c3 c5 5n6"),
        ("C3 → C5 (5N6)", "c3 c5 5n6"),
        ("**c3** ➡️ **c5**", "c3 c5 5n6"),
        ("[c3c5]", "c3 c5 5n6"),
        ("[move from c3 to c5, top 5, north 6]", "c3 c5 5n6"),
        ("\\boxed{\\text{c3} \\rightarrow \\text{c5}\\ 5n6}", "c3 c5 5n6"),
        (json.dumps({"from": "c3", "to": "c5", "pose": "5n6"}, indent=4), "c3 c5 5n6"),
        (json.dumps(["c3", "c5", "5n6"]), "c3 c5 5n6"),
        ("c3からc5へ", "c3 c5 5n6"),
        ("Move c3 to c5, landing as 5n6.", "c3 c5 5n6"),
        ("Set c3, landing as 4n6.", "c3 4n6"),
        ("[c3 c5 5n6]\nPath: c3 -> c4 -> c5. Blue may answer d4 d5.", "c3 c5 5n6"),
        ("[take6]\n[take4]", "take4"),
        ("[pass 4]", "take4"),
        ("[set c3 to 4]", "c3 4n1"),
        ("[c3 4n6]\nThat is **c3 4**.", "c3 4n6"),
    ],
)
def test_other_spellings_and_what_is_left_out(reply, name):
    assert text.parse(acting(), reply).name == name


def test_what_says_nothing_in_a_position_may_be_there():
    assert {text.parse(placing(), r).name for r in ("3", "[c1 3n1]", "place 3n1 on c1")} == {"3n1"}
    winning = beside_centre(cube="spent", qualified="red")
    assert text.parse(winning, "[d5 e5 4n2]").game.winner == 0
    assert text.parse(acting(pool="2222", flags="warp"), "[pass]").name == "take2"


def refusal(game, reply, kind=ValueError):
    before = game.copy()
    with pytest.raises(kind) as caught:
        text.parse(game, reply)
    assert game == before
    return str(caught.value)


UNREADABLE = [
    "",
    "I will pass on that and roll with c3.",
    "[c3]",
    "[pass]",
    "[take2] or [take4]",
    "[take2], [take4]",
    "[take2] and then [take4]",
    "[take2|take4]",
    "[c3 c5 5n6 c1 4n1]",
    "[c3 c5 5n6; take4]",
    "[c3 4n1|4n2]",
    "[c3 4n1/2]",
    "c3 to c5 or d2",
    "[take2] is poor, so c3 c5.",
    "[c3 c4 c5]",
    "[swap c3]",
    "<think>I could play [take2]",
    "take6 looks weak and c3 c5 is far better than waiting",
    "I would never play **c3 c5 5n6**.",
    "Move c3 to c5 and turn it to 5n3.",
    # The last statement has a slip, and the one before it was rejected.
    "[take2] is poor. [c3 cc5 5n6]",
    "[take2] is poor. [c3 c5 5m6]",
    "[take2] is poor. [tkae 4]",
    "[take2] is poor. [c3]",
    "[take2] is poor. []",
    "[take2] is poor. [c3 c5",
    "[take2] is poor. c3 c5 5n6]",
    "[take2] is poor. \\boxed{c3 c",
    '[take2] is poor. {"move": null}',
    "[take2] is poor. Answer: the other one",
    # Part of the statement is not understood, or stands outside it.
    "[not take2]",
    "[c3 facing 4]",
    "[c3 c5 with 2]",
    "[c3 4] facing 6",
    "[c3 4], landing as 4n6",
    '{"move": "c3 4", "orientation": "4n6"}',
    '{"move": "c3 c5", "action": "take 2"}',
    # It goes on to another move, legal or not.
    "[c3 c5 5n6]\nNote: could also 'take 2'.",
    "[take2]\nNo, c3 to c8 is better.",
    "[c3 c5]. Hm, then again I pass.",
    "[take2]. Wait, that loses.",
    # The last statement is one that it rejects.
    "I play [c3 c5] rather than [take2].",
    "[c3 c5]\nNote: could also [take2].",
    "I won't play **[take2]**",
    "[take2] would be bad.",
    "[take2]" + " " * text.MAX_REPLY,
    None,
]


@pytest.mark.parametrize("reply", UNREADABLE, ids=lambda reply: str(reply)[:30])
def test_no_move_is_guessed(reply):
    assert len(refusal(acting(), reply, MalformedActionError)) < 200


def test_a_pose_alone_is_refused_after_the_set_up():
    assert "names no die" in refusal(acting(), "[c3 4]\n[4n6]", IllegalActionError)


def test_whatever_surrounds_the_last_statement_no_other_move_is_played():
    rng = random.Random(0)
    rejections = ["[{}] is poor.", "Not **{}**.", "Answer: {}", '{{"move": "{}"}}', "`{}`"]
    afterthoughts = ["", "Note: could also '{}'.", "\n{}", "**{}** is worse.", "```\n{}\n```"]
    outcomes = []
    for game in every_phase():
        options = game.options()
        for _ in range(4):
            before, stated, later = (text.spell(game, o)[1:-1] for o in rng.choices(options, k=3))
            slip = rng.randrange(len(stated))
            written = rng.choice([stated, stated, f"{stated[:slip]}x{stated[slip:]}"])
            reply = f"{rng.choice(rejections).format(before)}\n[{written}] "
            reply += rng.choice(afterthoughts).format(later)
            try:
                played = text.spell(game, text.parse(game, reply))
            except (IllegalActionError, MalformedActionError):
                played = None
            assert played in (None, f"[{written}]"), reply
            outcomes.append(played is None)
    assert 0.1 < statistics.mean(outcomes) < 0.9


def on_side(**fields):
    return position("d\n9 R2n1", **{"pool": "2246", "phase": "act"} | fields)


def leading():
    return position(BOARD, phase="lead", cube=0)


def placing():
    game = Game()
    game.roll([1, 1, 2, 2, 3])
    return game


def beside_centre(**fields):
    return position("d\n5 R1n2", pool="1246", phase="act", **fields)


BROKEN = [
    (acting, "c3 j3", "off the board"),
    (acting, "c3 2n5", "is no pose"),
    (acting, "c3 7", "is no pose"),
    (acting, "take3", "no purple die left shows 3"),
    (acting, "c3 3n1", "none left shows 3"),
    (acting, "e2 e4", "no die on e2"),
    (acting, "d4 d5", "blue, which is not your colour"),
    (acting, "f3 f8", "a purple die like the top, 5"),
    (acting, "c3 d4", "d4 is not empty"),
    (acting, "c3 a9", "area of another player"),
    (acting, "c3 c4", "exactly 2 tumbles, and then any jumps, ends on c4"),
    (acting, "c3 c5 1n2", "ends in that pose on c5"),
    (acting, "[roll]", "only the cube's holder"),
    (acting, "cube c3 c4", "only the cube's holder"),
    (acting, "swap c3 c1", "starts from a side square"),
    (lambda: acting(pool="4444", flags="warp"), "c3 h8", "a warp puts"),
    (lambda: after(acting(), "c3 4n1"), "c1 2n1", "red has had its action"),
    (lambda: after(acting(), "c3"), "take2", "must begin with c3"),
    (on_side, "swap d9 a7", "with another red die"),
    (on_side, "swap d9 c1 2n1 6n2", "so d9 gets 6 and c1 2"),
    (lambda: after(on_side(), "swap d9 c1"), "swap d9 c1 2n1", "exchanged already"),
    (lambda: after(on_side(), "swap d9 c1 ? ?"), "swap d9 c1", "only one swap"),
    (lambda: after(on_side(), "swap d9 c1 ? ?"), "a7 2n1", "the colour that swapped"),
    (beside_centre, "d5 e5", "while the cube is on it"),
    (lambda: beside_centre(cube=1), "d5 e5", "has not qualified"),
    (lambda: beside_centre(cube=1, qualified="red", entry="held"), "d5 e5", "the other four"),
    (leading, "c3 c5", "must first choose"),
    (leading, "cube c3 e5", "cannot go to the centre"),
    (leading, "cube c3 c4 3n1", "keeps the top"),
    (placing, "4n1", "no die left to place has 4"),
    (placing, "c3 1n2", "the die for c1"),
]


@pytest.mark.parametrize(("make", "reply", "rule"), BROKEN)
def test_an_illegal_move_is_told_the_rule_that_it_breaks(make, reply, rule):
    assert rule in refusal(make(), reply, IllegalActionError)


def test_a_damaged_reply_gives_a_legal_option_or_a_sentence():
    rng, outcomes = random.Random(0), set()
    names = [rng.choice(game.options()).name for game in every_phase()]
    for game in every_phase():
        for name in rng.sample(names, 10):
            reply = rng.choice(HABITS).format(name)
            try:
                game.copy().apply(text.parse(game, rng.choice([reply, damaged(reply, rng)])))
                outcomes.add(None)
            except (IllegalActionError, MalformedActionError) as error:
                outcomes.add(type(error))
    assert len(outcomes) == 3


PIECES = [" ", "[", "{", "c3 ", "c3c3", ",\n", "2 ", '"', "\u0301", "\\", "*", "```", "swap "]
PIECES += ["\\boxed{", "<answer>", "answer:", '{"move":', "top "]


@pytest.mark.parametrize("piece", PIECES)
def test_the_longest_reply_is_read(piece):
    """In quadratic time this would not end."""
    filling = piece * ((text.MAX_REPLY - 20) // len(piece))
    assert text.parse(acting(), f"c3{filling}.\n[take2]").name == "take2"
    for reply in (filling, f"[c3 4] {filling}"):
        with contextlib.suppress(IllegalActionError, MalformedActionError):
            assert text.parse(acting(), reply).name == "c3 4n1"


#: For each part of the game: words that only a game with that part needs.
TERMS = {
    "jump": "jump|ジャンプ",
    "tumble": "tumbl|転が",
    "swap": "swap|交換",
    "warp": "warp|ワープ",
    "cube": "cube|framed|キューブ|枠付き",
    "entry": "entry|qualif|進入|達成",
}


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_rules_speak_of_a_part_just_when_the_game_has_it(language):
    for count in range(len(TERMS) + 1):
        for without in itertools.combinations(TERMS, count):
            entry = "held" if count % 2 else "latched"
            rules = text.rules(Rules(without=without, limit="nearest", entry=entry), language)
            named = {part for part, words in TERMS.items() if re.search(words, rules, re.I)}
            assert named == TERMS.keys() - without, rules
            assert "\n\n\n" not in rules and "  " not in rules


def test_prompts_speak_of_no_part_that_is_left_out_and_list_every_option():
    for game in decisions(Rules(without=list(TERMS), max_rounds=3), 0)[15::3]:
        prompt = text.prompt(game)
        assert not re.search("|".join(TERMS.values()), prompt + text.prompt(game, False), re.I)
        spelt = [text.spell(game, option)[1:-1] for option in game.options()]
        assert sorted(listed_choices(prompt)) == sorted(spelt)


@pytest.mark.parametrize(
    ("without", "reply", "rule"),
    [
        ("jump", "c3 c4", "no path of exactly 2 tumbles ends on c4"),
        ("tumble", "c3 c5 5n6", "a die slides and keeps its pose, 2n1"),
        ("swap", "swap c3 c1", "this game has no swaps"),
        ("cube", "cube c3 c4", "this game has no cube"),
        ("cube", "roll+1", "this game has no cube"),
        ("cube,entry", "c3 e5", "no path of exactly 2 tumbles, and then any jumps, ends on e5."),
    ],
)
def test_a_refusal_gives_the_rule_of_the_game_that_is_played(without, reply, rule):
    assert rule in refusal(acting(without=without), reply, IllegalActionError)


def test_apply_takes_an_option_of_its_own_position_only():
    game, other = acting(), acting(pool="2245")
    option = next(option for option in game.options() if option.name == "c3 c5 5n6")
    for wrong in (other, Game()):
        before = wrong.copy()
        with pytest.raises(IllegalActionError, match="not an option of this position"):
            wrong.apply(option)
        assert wrong == before
    game.apply(option)
    assert game == option.game
    game.apply(game.options()[0])
    assert game != option.game


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: text.rules(language="fr"), "language must be"),
        (lambda: text.prompt(Game()), "must first roll"),
        (lambda: text.prompt(acting(), choices="no"), "True or False"),
        (lambda: text.parse("c3", "c3"), "expected a Game"),
        (lambda: text.spell(acting(), "take2"), "one of game.options"),
        (lambda: text.spell(placing(), acting().options()[0]), "not an option"),
        (lambda: text.TextEnv(retries=-1), "retries"),
        (lambda: text.TextEnv(illegal="raise"), "illegal"),
        (lambda: text.TextEnv(seat=1), "need an opponent"),
        (lambda: text.TextEnv(players=3).reset(2), "for 3 players"),
        (lambda: text.TextEnv().reset(1), "from 2 to 4"),
        (lambda: text.TextEnv(opponent="random").reset(2), "num_players is 1"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def play(arena, answer):
    done = False
    while not done:
        _, observation = arena.get_observation()
        done, _ = arena.step(answer([{"content": observation}]))
    return arena.close()


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_reader_of_the_text_alone_wins_games_with_no_illegal_reply(players):
    arena = text.TextEnv(retries=0)
    arena.reset(players, seed=players)
    rewards, info = play(arena, reader)
    assert arena.game.outcome.reason == "centre"
    assert list(rewards.values()) == arena.game.rewards()
    assert [counts["illegal_replies"] for counts in info.values()] == [0] * players


def test_the_dice_and_the_progress_reward_are_those_of_the_other_environments():
    arena, aec = (
        text.TextEnv(reward="progress", max_rounds=5),
        raw_env(reward="progress", max_rounds=5),
    )
    arena.reset(seed=3), aec.reset(seed=3)
    paid = np.zeros(2)

    def answer(messages):
        for step in text.parse(aec.game, reply := reader(messages)).steps:
            aec.step(step)
            paid[:] += list(aec.rewards.values())
        return reply

    rewards, _ = play(arena, answer)
    assert arena.game == aec.game and paid.min() > 0.5
    assert list(rewards.values()) == pytest.approx(paid)


def test_against_an_opponent_the_model_is_player_0_in_any_seat():
    arena = text.TextEnv(opponent="random", seat=1)
    arena.reset(1, seed=0)
    player, observation = arena.get_observation()
    assert type(observation) is str
    with pytest.raises(ValueError, match="must be text"):
        arena.step(None)
    assert player == 0 and "You are player 1" in observation and arena.close()[0] is None
    assert play(arena, reader)[0] == {0: 1.0}
    with pytest.raises(RuntimeError, match="reset"):
        arena.step("[take1]")


@pytest.mark.parametrize("illegal", ["forfeit", "random"])
def test_a_refused_reply_is_retried_and_then_forfeits_or_is_replaced(illegal):
    arena = text.TextEnv(retries=1, illegal=illegal)
    arena.reset(seed=0)
    for placed in (0, 1):  # a legal reply gives the retry back
        done, info = arena.step("[a1 a2]")
        assert not done and len(arena.game.dice) == placed
        assert arena.get_observation()[1].endswith(f"{info['refusal']} Tries left: 1.")
        done, info = arena.step("no" if placed else text.spell(arena.game, arena.game.options()[0]))
    assert ("replacement" in info) == (illegal == "random")
    rewards, info = arena.close()
    assert info[0]["illegal_replies"] == 3
    assert done == info[0]["invalid_move"] == (illegal == "forfeit")
    assert (rewards, len(arena.game.dice)) == (({0: -1, 1: 1}, 1) if done else (None, 2))


@pytest.mark.parametrize("source", ["__version__ = '0.1'", "raise RuntimeError('no display')"])
def test_an_old_or_broken_textarena_only_warns(source, tmp_path, monkeypatch):
    (tmp_path / "textarena.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "textarena", None)  # so that the real one is put back
    del sys.modules["textarena"]
    with pytest.warns(UserWarning, match="could not be registered with TextArena"):
        register_with_textarena()
