"""Stands between an agent and the games, and turns the agent's faults into forfeits.

Built-in agents and language models play in this process. Any other plays in a process of its own,
where a hang or a crash can do no harm, unless there is no time limit.
"""

import random
import sys
import warnings
from collections import deque
from typing import Any

import numpy as np

from otonakodomo_env import BatchEnv, Game, Rules, States
from otonakodomo_env.engine import Array

from .answers import Answer, AnswerLog
from .plan import Entrant, Plan
from .remote import Remote, RemoteDiedError
from .seated import SeatedAgent, trial_position

START_UP = 600.0  # seconds to import and make an agent

_agent: SeatedAgent  # in an agent's own process


def _load_agent(entrant: Entrant, seed: int, rules: Rules, trust_pickle: bool) -> bool:
    global _agent
    _seed_libraries(seed)
    _agent = SeatedAgent(entrant, seed, rules, trust_pickle)
    _seed_libraries(seed)
    return _agent.batched


def _seed_libraries(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _warm_up(states: States) -> bool:
    """Load the compiled code that an agent is likely to call, before its clock starts."""
    game = states.game(0)
    game.options(), game.observe(), states.action_mask()
    if _agent.batched:
        states.options().after.observe()
        BatchEnv(1, states.rules, threads=1, starts=states).reset()
    return _agent.try_out()


def _ask_agent(states: States) -> tuple[Array | str, float]:
    return _agent.answer(states)


class GuardedAgent:
    """Acts for an entrant. For each illegal id that it gives, `causes` gets the reason."""

    def __init__(self, entrant: Entrant, plan: Plan) -> None:
        self._entrant, self._plan = entrant, plan
        trusted = entrant.identity.built_in or entrant.chats
        self._apart = plan.time_limit is not None and not trusted
        self._remote: Remote | None = None
        self._warm = self._warned = False
        self.log: AnswerLog | None = None
        self.causes: deque[str] = deque()
        self.exchanges: deque[list[dict[str, Any]]] = deque()  # of a language model, by position

    def begin(self, seed: int) -> None:
        """Make the agent afresh. A failure here is an error, and no forfeit."""
        self._seed, self.cpu_seconds = seed, 0.0
        self._start()

    def _start(self) -> None:
        try:
            self._make()
        except (TimeoutError, RemoteDiedError) as error:
            raise ValueError(f"{self._entrant.name} failed while starting: {error}") from None

    def _make(self) -> None:
        rules = self._plan.rules
        self._entrant.check_unchanged(modules=self._apart and not self._remote)
        arguments: Any = self._entrant, self._seed, rules, self._plan.trust_pickle
        if self._apart:
            self._remote = self._remote or Remote()
            self.batched = self._remote.call(_load_agent, *arguments, timeout=START_UP)
            tried = self._warm or self._remote.call(
                _warm_up, trial_position(rules), timeout=START_UP
            )
        else:
            self._local = SeatedAgent(*arguments)
            self.batched, tried = self._local.batched, self._warm or self._local.try_out()
        again, self._warm = tried and not self._warm, True
        if again:  # so that the trial leaves no trace in its play
            self._make()

    def _ask(self, states: States) -> tuple[Array | str, float]:
        if not self._apart:
            return self._local.answer(states)
        if not self._remote:
            self._start()
        assert self._remote
        try:  # a batch that takes longer than one step may is asked again, game by game
            return self._remote.call(_ask_agent, states, timeout=self._plan.time_limit)
        except (TimeoutError, RemoteDiedError) as error:
            self.close()
            return f"{type(error).__name__}: {error}", 0.0

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        answer = self.log.answer(states, self._answer) if self.log else self._answer(states)
        self.cpu_seconds += answer.cpu_seconds
        self.causes += answer.causes
        self.exchanges += answer.exchanges
        return np.array(answer.ids)

    def _answer(self, states: States) -> Answer:
        if not self._apart and self._local.chats:
            return self._local.converse(states)
        ids, seconds = self._ask(states)
        if not isinstance(ids, str):
            return Answer(ids.tolist(), [], seconds, [])
        if len(states) == 1:
            return Answer(states.action_mask().argmin(1).tolist(), [ids], seconds, [])
        if not self._warned:
            self._warned, name = True, self._entrant.name
            warnings.warn(
                f"{name} failed on a batch, and is asked game by game: {ids!r}", stacklevel=1
            )
        each = [self._answer(states[row]) for row in range(len(states))]
        causes, seconds = [c for a in each for c in a.causes], seconds + sum(a[2] for a in each)
        return Answer([answer.ids[0] for answer in each], causes, seconds, [])

    def close(self) -> None:
        if self._remote:
            self._remote.close()
            self._remote, self._warm = None, False
