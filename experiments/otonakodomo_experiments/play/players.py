"""Who can sit at the board: the agents on offer, and the names that the page gives to players."""

import re
import shlex
import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import otonakodomo_agents
from otonakodomo_env import Agent, Game, Rules, States
from otonakodomo_env._util.checks import check_name

from ..pages.frames import Json, told_apart

HUMAN = "human"
PEOPLE = tuple(f"Person {letter}" for letter in "ABCD")
#: The built-in agents, weakest first as docs/benchmarking.md rates them.
LEVELS = {
    "random": "Beginner",
    "greedy": "Easy",
    "mcts": "Easy",
    "ppo": "Medium",
    "ppo-flat": "Medium",
    "td": "Hard",
    "search": "Harder",
    "expert": "Hardest",
    "blocker": "Plays for a draw",
}
_ONE_SIZE = ("ppo", "ppo-flat", "td", "search")
_WITH_TORCH = ("ppo",)
# An agent with parameters that can name no file and no code, such as search:budget=5000.
_TUNED = re.compile(r"([\w-]+)(?:[:,](?!weights|network)\w+=[\w.]+)+")


def fits(name: str, rules: Rules) -> bool:
    """The shipped networks but `expert`'s fit no other size of board than the default."""
    return name not in _ONE_SIZE or rules.size == Rules().size


def training_command(rules: Rules) -> str:
    """What trains an `expert` for these rules; nothing if the shipped one learned under them."""
    default = Rules()
    flags = []
    if rules.entry != default.entry:
        flags += ["--entry", rules.entry]
    if rules.board != default.board:
        flags += ["--board", rules.board]
    if rules.without:
        flags += ["--without", ",".join(rules.without)]
    if not flags:
        return ""
    if rules.players != default.players:
        flags = ["--players", str(rules.players), *flags]
    return f"otonakodomo train --algo expert {shlex.join(flags)}"


def is_person(player: str) -> bool:
    """Of a name in a record that the play page saved."""
    return player == HUMAN or player in PEOPLE


def lettered(players: Sequence[str]) -> list[str]:
    """The names for a record: several people get letters, in this order."""
    letters = (name for name in PEOPLE if name not in players)
    several = sum(map(is_person, players)) > 1
    return [next(letters) if several and name == HUMAN else name for name in players]


def display_names(players: Sequence[str]) -> tuple[str, ...]:
    """For a record that the play page may have saved. A lone person is "You"."""
    return told_apart(["You" if name == HUMAN else name for name in lettered(players)])


class Choice(NamedTuple):
    """An agent's whole option."""

    steps: tuple[int, ...]  # none, if a language model forfeits
    exchanges: Sequence[Json] = ()  # with a language model


class _Seated(NamedTuple):
    agent: Agent
    lock: threading.Lock


class Roster:
    """Makes agents when they are first needed, and lets each serve one thread at a time.

    It offers the built-in agents and those `named` on the command line. No request, and no record,
    can make it import or open anything else.
    """

    def __init__(self, named: Sequence[str], seed: int | None, trust_pickle: bool) -> None:
        known = otonakodomo_agents.names()
        missing = () if find_spec("torch") else _WITH_TORCH
        built_in = [name for name in LEVELS if name in known and name not in missing]
        self.names = [name for name in dict.fromkeys([*built_in, *named]) if name != HUMAN]
        self._seed = seed
        self._trust_pickle = trust_pickle
        self._made: dict[str, _Seated] = {}

    def offers(self, name: object) -> bool:
        tuned = isinstance(name, str) and _TUNED.fullmatch(name)
        return name in self.names or bool(tuned and tuned[1] in LEVELS and tuned[1] in self.names)

    def menu(self, rules: Rules) -> list[Json]:
        return [
            {
                "name": name,
                "label": f"{LEVELS.get(name, 'Yours')}: {name}",
                "fits": fits(name, rules),
            }
            for name in self.names
        ]

    def load(self, name: str) -> _Seated:
        """Each agent is read once, whatever happens to its files afterwards."""
        if not self.offers(name):
            check_name("an agent", name, self.names)
        if name not in self._made:
            agent = otonakodomo_agents.make(name, self._seed, trust_pickle=self._trust_pickle)
            self._made.setdefault(name, _Seated(agent, threading.Lock()))
        return self._made[name]

    def choose(self, name: str, game: Game) -> Choice:
        agent, lock = self.load(name)
        with lock:
            if hasattr(agent, "converse"):
                return _conversed_option(agent.converse, game)
            return Choice(whole_option(agent, game))

    def check(self, name: str, rules: Rules) -> None:
        """Raise now what the agent would raise in a game: it may not fit the rules."""
        agent, lock = self.load(name)
        game = Game(rules)
        game.roll_seeded(0)
        with lock:
            agent.act(game)


def whole_option(agent: Agent, game: Game) -> tuple[int, ...]:
    """The steps that an agent takes until its option ends."""
    game = game.copy()
    steps: list[int] = []
    while not steps or game.mid_option:
        action = agent.act(game.copy())
        game.apply(action)
        steps.append(int(action))
    return tuple(steps)


def _conversed_option(converse: Callable[[States], Sequence[Any]], game: Game) -> Choice:
    """As `whole_option`, with what a language model was asked and said."""
    game = game.copy()
    steps: list[int] = []
    exchanges: list[Json] = []
    while not steps or game.mid_option:
        (turn,) = converse(States.of([game]))
        exchanges += turn.exchanges
        if turn.action not in game.legal_actions():
            return Choice((), exchanges)
        game.apply(turn.action)
        steps.append(turn.action)
    return Choice(tuple(steps), exchanges)
