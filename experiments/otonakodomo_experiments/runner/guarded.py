"""Adds to the agent at the table a time limit, and turns its faults into forfeits.

Built-in agents and language models play in this process. Any other plays in a process of its own,
where a hang or a crash can do no harm, unless there is no time limit.
"""

import sys
import warnings
from collections import deque

import numpy as np

from otonakodomo_agents.internal import START_UP, Exchange
from otonakodomo_env import BatchEnv, Game, Rules, States
from otonakodomo_env.engine import Array

from .answers import Answer, ReplyLog
from .entrants import Entrant
from .plan import Plan
from .remote import Remote, RemoteDiedError
from .seated import Attempt, SeatedAgent, trial_position


def ready_to_guard(entrant: Entrant, plan: Plan) -> Entrant:
    """The entrant, packed if it is to play in a process of its own and is not packed yet."""
    if _plays_apart(entrant, plan) and not (entrant.parcel or entrant.is_sent):
        return entrant.packed(must_go=False)
    return entrant


def _plays_apart(entrant: Entrant, plan: Plan) -> bool:
    return plan.time_limit is not None and not (entrant.is_trusted or entrant.stays_here)


class GuardedAgent:
    """Acts for an entrant. Where that fails it gives an illegal id, which forfeits the game.

    Work resumes from a call of `begin`. No answer is ever given back in an agent's place, since
    its later ones may follow from what it drew or remembered meanwhile. A language model is asked
    again too, and itself finds the calls that it has made in the `log`.

    Attributes:
        batched: it may meet several games at once.
        cpu_seconds: that it has taken since `begin`.
        causes: gets the reason for each illegal id.
        exchanges: gets those of a language model, for each position.
        log: keeps a language model's calls.
    """

    def __init__(self, entrant: Entrant, plan: Plan) -> None:
        self._entrant = entrant = ready_to_guard(entrant, plan)
        self._plan = plan
        self._is_apart = _plays_apart(entrant, plan)
        self._remote: Remote | None = None
        self._is_warm = False
        self._has_warned = False
        self.batched = False
        self.cpu_seconds = 0.0
        self.causes: deque[str] = deque()
        self.exchanges: deque[list[Exchange]] = deque()
        self.log: ReplyLog | None = None

    def begin(self, seed: int) -> None:
        """Make the agent afresh. A failure here is an error, and no forfeit."""
        self._seed = seed
        self.cpu_seconds = 0.0
        self._start()

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        answer = self._answer(states)
        self.cpu_seconds += answer.cpu_seconds
        self.causes += answer.causes
        self.exchanges += answer.exchanges
        return np.array(answer.ids)

    def close(self) -> None:
        if self._remote:
            self._remote.close()
            self._remote = None
            self._is_warm = False

    def _start(self) -> None:
        try:
            self._make()
            if not self._is_warm:
                was_asked = self._warm_up()
                self._is_warm = True
                if was_asked:  # so that the trial leaves no trace in its play
                    self._make()
        except (TimeoutError, RemoteDiedError) as error:
            raise ValueError(f"{self._entrant.name} failed while starting: {error}") from None

    def _make(self) -> None:
        arguments = self._entrant, self._seed, self._plan.rules, self._plan.trust_pickle
        if self._is_apart:
            self._remote = self._remote or Remote()
            self.batched = self._remote.call(_seat, *arguments, timeout=START_UP)
        else:
            self._local = SeatedAgent(*arguments)
            self.batched = self._local.batched

    def _warm_up(self) -> bool:
        if self._remote:
            return self._remote.call(_warm_up, self._plan.rules, timeout=START_UP)
        return self._local.try_out()

    def _answer(self, states: States) -> Answer:
        if not self._is_apart and self._local.chats:
            memory = self.log.of(self._entrant.identity.digest) if self.log else None
            return self._local.converse(states, memory)
        attempt = self._attempt(states)
        if attempt.ids is not None:
            return Answer(attempt.ids.tolist(), [], attempt.cpu_seconds, [])
        if len(states) > 1:
            return self._game_by_game(states, attempt)
        illegal_ids = states.action_mask().argmin(1).tolist()
        return Answer(illegal_ids, [attempt.cause], attempt.cpu_seconds, [])

    def _game_by_game(self, states: States, failed: Attempt) -> Answer:
        """So that only the games are lost in which the agent fails, or is slow, by itself."""
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{self._entrant.name} failed on a batch, and is asked game by game: "
                f"{failed.cause!r}",
                stacklevel=1,
            )
        answers = [self._answer(states[row]) for row in range(len(states))]
        return Answer(
            ids=[answer.ids[0] for answer in answers],
            causes=[cause for answer in answers for cause in answer.causes],
            cpu_seconds=failed.cpu_seconds + sum(answer.cpu_seconds for answer in answers),
            exchanges=[],
        )

    def _attempt(self, states: States) -> Attempt:
        if not self._is_apart:
            return self._local.attempt(states)
        if not self._remote:  # it was ended for its last fault
            self._start()
        assert self._remote
        try:
            return self._remote.call(_attempt, states, timeout=self._plan.time_limit)
        except (TimeoutError, RemoteDiedError) as error:
            self.close()
            return Attempt(None, f"{type(error).__name__}: {error}", 0.0)


# The rest runs in an agent's own process.

_agent: SeatedAgent


def _seat(entrant: Entrant, seed: int, rules: Rules, trust_pickle: bool) -> bool:
    """Returns whether it is batched."""
    global _agent
    _agent = SeatedAgent(entrant, seed, rules, trust_pickle)
    if "torch" in sys.modules:  # here a GPU's generator is the agent's alone too
        sys.modules["torch"].manual_seed(seed)
    return _agent.batched


def _warm_up(rules: Rules) -> bool:
    """Load the compiled code that an agent is likely to call, before its clock starts."""
    states = trial_position(rules)
    states.action_mask()
    states.game(0).options()
    states.game(0).observe()
    if _agent.batched:
        states.options().after.observe()
        BatchEnv(1, rules, threads=1, starts=states).reset()
    return _agent.try_out()


def _attempt(states: States) -> Attempt:
    return _agent.attempt(states)
