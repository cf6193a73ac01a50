"""The page's requests, answered for the one game that the server holds."""

import functools
import random
import secrets
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from otonakodomo_env import Game, Record, Rules, States, render
from otonakodomo_env._util.checks import brief, check_id, check_name

from ..pages.frames import Json
from ..pages.replay import Replay, page_data
from .analyst import Analyst
from .hints import analysis
from .lessons import LESSONS, lesson_view
from .players import HUMAN, Roster, fits, is_person, training_command
from .review import review
from .session import Session
from .view import view

OPPONENT = "td"  # if none is named
MAX_STEPS = 20  # in one request


class StaleError(ValueError):
    """A request was meant for a position that the game has left."""


class Api:
    """A request may carry the `version` that it was meant for, and is refused if that has passed.

    No lock is held while an agent thinks or compiles, so the page stays alive meanwhile.
    """

    def __init__(self, who: Sequence[str], rules: Rules, seed: int | None, trust: bool) -> None:
        self._rules = rules
        self._rng = random.Random(seed)
        self._lock = threading.Lock()
        self._agents = Roster(who, seed, trust)
        self._analyst = functools.cache(Analyst)  # by rules
        rival = OPPONENT if fits(OPPONENT, rules) else Analyst.name
        self._session = self._start(list(who) or [HUMAN, rival])
        if not who and rival != OPPONENT:
            command = training_command(self._session.start.rules)
            notice = (
                f"{OPPONENT} does not fit this board, so you play against {rival}, which learned "
                f"on another. To train one for this board: {command}"
            )
            self._session = replace(self._session, notice=notice)
        self._earlier = deque[Session](maxlen=20)  # what "new" and "load" replaced, the latest last
        self._warming = False
        self._run = secrets.token_hex(8)  # tells this run of the server from earlier ones

    def warm_up(self) -> None:
        """Compile the analyst in the background."""
        lesson_view(0, [], with_hint=False)  # first what clicks need: Numba does one job at a time
        view(self._session)

        def work(game: Game) -> None:
            try:
                analyst = self._analyst(game.rules)
                analyst.choose(game)
                analyst.best(game, 1)
                analyst.chances(States.of([game]))
            finally:
                self._warming = False

        self._warming = True
        threading.Thread(target=work, args=(self._session.game,), daemon=True).start()

    def answer(self, request: str, body: Json) -> Json:
        routes: dict[str, Callable[[Session, Json], Json]] = {
            "state": lambda now, _: self._view(now),
            "status": lambda now, _: {"version": now.version, "warming": self._warming},
            "record": lambda now, _: {"text": now.text},
            "analysis": self._analysis,
            "review": self._review,
            "lesson": self._lesson,
            "step": self._step,
            "choose": self._choose,
            "quick_setup": self._quick_setup,
            "advance": self._advance,
            "undo": lambda now, _: self._commit(now, now.undo()),
            "redo": lambda now, _: self._commit(now, now.redo()),
            "pause": self._pause,
            "new": lambda _, body: self._replace(self._start(body.get("seats"))),
            "load": self._load,
            "restore": self._restore,
        }
        route = routes[check_name("a request", request, routes)]
        now = self._session
        _check_version(body.get("version", now.version), now)
        return route(now, body)

    def _view(self, session: Session) -> Json:
        names = self._agents.names
        rules = session.start.rules
        return view(session) | {
            "version": session.version,
            "game": session.identity,
            "agents": names,
            "advisers": [name for name in names if fits(name, rules)],
            "judge": Analyst.name,
            "menu": self._agents.menu(self._rules),
            "can_restore": bool(self._earlier),
            "copy": self._copy(session),
        }

    def _copy(self, session: Session) -> Json:
        """What the browser keeps, in case this run of the server ends."""
        return {
            "run": self._run,
            "text": session.text,
            "begun": session.undo_to is not None,
            "over": session.game.is_over,
            "players": " against ".join(session.names),
            "state": render.describe(session.game, session.names),
        }

    def _commit(self, old: Session, new: Session) -> Json:
        with self._lock:
            _check_version(old.version, self._session)
            self._session = new
        return self._view(new)

    # Playing

    def _step(self, now: Session, body: Json) -> Json:
        """One id, which every tab then sees."""
        start = _for_person(now).cancel() if body.get("afresh") is True else _for_person(now)
        return self._commit(now, start.play([body.get("action")]))

    def _choose(self, now: Session, body: Json) -> Json:
        """An option's steps from its first. Until they complete it, they are one tab's own."""
        steps = _steps(body)
        chosen = _for_person(now).cancel()
        for step in steps:
            if len(chosen.events) > len(now.events):
                raise ValueError(f"the steps {brief(steps)} are more than one option")
            chosen = chosen.play([step])
        if len(chosen.events) > len(now.events):
            return self._commit(now, chosen)
        return self._view(chosen) | {"version": now.version, "copy": self._copy(now)}

    def _quick_setup(self, now: Session, body: Json) -> Json:
        if _for_person(now).game.phase != "setup":
            raise ValueError("the set-up is over")
        return self._commit(now, now.place_at_random())

    def _advance(self, now: Session, body: Json) -> Json:
        """Let an agent play one whole option.

        As in a match, a fault is a forfeit, but the loss of its server only stops the game.
        """
        if not now.agent_to_act:
            raise ValueError("no agent is to act")
        try:
            steps, exchanges = self._agents.choose(now.seats[now.game.player], now.game)
        except ConnectionError as error:
            cause = str(error)[:300] or type(error).__name__
            return self._commit(now, replace(now, paused=True, outage=cause))
        except (Exception, SystemExit) as error:  # a user's agent may raise anything
            return self._commit(now, now.forfeit(f"{type(error).__name__}: {str(error)[:300]}"))
        asked = now.with_exchanges(exchanges)
        if not steps:
            return self._commit(now, asked.forfeit(exchanges[-1]["refusal"]))
        return self._commit(now, asked.play(steps))

    def _pause(self, now: Session, body: Json) -> Json:
        with self._lock:  # whatever an agent has played meanwhile
            paused = body.get("paused") is True and self._session.agent_to_act
            self._session = replace(self._session, paused=paused, outage="")
        return self._view(self._session)

    # Changing games

    def _start(self, who: object) -> Session:
        if not isinstance(who, list) or not 2 <= len(who) <= 4:
            raise ValueError(f"seats must be a list of 2 to 4 players, not {brief(who)}")
        for name in who:
            check_name("a player", name, [HUMAN, *self._agents.names])
        return self._checked(Session.new(who, self._rules, self._rng))

    def _checked(self, session: Session) -> Session:
        for name in set(session.seats) - {HUMAN}:
            self._agents.check(name, session.start.rules)
        return session

    def _replace(self, session: Session) -> Json:
        with self._lock:
            self._earlier.append(self._session)
            self._session = session
        return self._view(session)

    def _load(self, now: Session, body: Json) -> Json:
        record = Record.from_text(body.get("text"))  # type: ignore[arg-type]
        seats = []
        by_hand = defaultdict[str, list[str]](list)  # the agents that cannot be seated, by cause
        for name in record.players:
            try:
                if not is_person(name):
                    self._agents.load(name)
                seats.append(HUMAN if is_person(name) else name)
            except ValueError as error:
                cause = str(error) if self._agents.offers(name) else "no such agent is on offer"
                by_hand[cause].append(brief(name))
                seats.append(HUMAN)
        notices = [f"You play for {', '.join(who)} by hand: {why}." for why, who in by_hand.items()]
        if notices:
            notices.append("To seat an agent of your own, name it after `otonakodomo play`.")
        loaded = self._checked(Session.load(record, seats, self._rng))
        return self._replace(replace(loaded, notice=" ".join(notices)))

    def _restore(self, now: Session, body: Json) -> Json:
        """Go back one game. The one that is left goes to the end of the line, and is not lost."""
        with self._lock:
            if not self._earlier:
                raise ValueError("no game has been replaced")
            left = self._session
            self._session = self._earlier.pop()
            self._earlier.appendleft(left)
        return self._view(self._session)

    # Teaching

    def _analysis(self, now: Session, body: Json) -> Json:
        analyst = self._analyst(now.start.rules)
        name = body.get("agent", analyst.name)
        self._agents.load(name)
        if now.game.is_over:
            return {"chances": [], "options": [], "advice": ""}
        if name == analyst.name:
            return analysis(now, name, analyst.choose(now.game), analyst)
        steps, exchanges = self._agents.choose(name, now.game)
        if exchanges and (refusal := exchanges[-1]["refusal"]):
            raise ValueError(f"{name} gave no legal reply: {refusal}")
        return analysis(now, name, steps, analyst)

    def _review(self, now: Session, body: Json) -> Json:
        rules = now.start.rules
        record = Record(rules, now.steps, now.names)
        replay = Replay(record, cause=now.fault, replies=now.replies)
        replay.check_length()
        return page_data(replace(replay, review=review(replay.events, self._analyst(rules))))

    def _lesson(self, now: Session, body: Json) -> Json:
        number = check_id("a lesson's number", body.get("number"), 0, len(LESSONS) - 1)
        shown = lesson_view(number, _steps(body), body.get("hint") is True)
        if without := now.start.rules.without:
            left_out = ", ".join(without)
            shown["notice"] = f"The lessons teach the whole game. Yours is without {left_out}."
        return shown | {"copy": self._copy(now)}


def _check_version(version: object, session: Session) -> None:
    if version != session.version:
        raise StaleError("the game has moved on since this request was made")


def _for_person(session: Session) -> Session:
    if not session.person_to_act:
        raise ValueError("the game is over" if session.game.is_over else "it is an agent's turn")
    return session


def _steps(body: Json) -> list[Any]:
    steps = body.get("steps", [])
    if not isinstance(steps, list) or len(steps) > MAX_STEPS:
        raise ValueError(f"steps must be a list of up to {MAX_STEPS} ids, not {brief(steps)}")
    return steps
