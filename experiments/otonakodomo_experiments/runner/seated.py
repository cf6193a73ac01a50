"""The agent at the table: a copy made for some games, whose errors are put in one line."""

import sysconfig
import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import otonakodomo_agents
from otonakodomo_agents.internal import Memory
from otonakodomo_env import Game, Rules, States, act_many
from otonakodomo_env._util.methods import is_batched
from otonakodomo_env.engine import Array

from .answers import Answer
from .entrants import Entrant
from .generators import OwnGenerators
from .luck import judged

_MAX_CAUSE = 2000  # characters of an agent's error


class Attempt(NamedTuple):
    """What came of asking an agent about some positions."""

    ids: Array | None  # all legal; None if anything went wrong
    cause: str  # of that
    cpu_seconds: float


def trial_position(rules: Rules) -> States:
    """A first decision, on dice that no seed was asked for."""
    return States.start(1, rules).roll([[1, 2, 3, 4, 5]])


class SeatedAgent:
    """A new copy of an entrant, in this process.

    Attributes:
        batched: it may meet several games at once.
        chats: it is a language model, and can `converse`.
    """

    def __init__(self, entrant: Entrant, seed: int, rules: Rules, trust_pickle: bool) -> None:
        self._name = entrant.name
        self._is_built_in = bool(entrant.identity.built_in)
        self._rules = rules
        with self._blamed("while starting"), _generators(entrant, seed):
            self._agent: Any = entrant.new_agent(seed, trust_pickle)
        # Seeded again, since only the first making in a process imports, and draws on import.
        self._generators = _generators(entrant, seed)
        self.batched = is_batched(self._agent)
        self.chats = hasattr(self._agent, "converse")

    def try_out(self) -> bool:
        """Let an agent of our own kinds act once: it compiles, or shows that it cannot play.

        Returns:
            Whether it was asked. A user's agent may remember the step, and a model's costs money.
        """
        is_ours = type(self._agent).__module__.startswith(otonakodomo_agents.__name__)
        if not (is_ours and self.batched) or self.chats:
            return False
        with self._blamed("while starting"):
            self._ask(trial_position(self._rules))
        return True

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        """Legal ids. Whatever goes wrong is raised."""
        with self._blamed("in a game"):
            return self._ask(states)

    def attempt(self, states: States) -> Attempt:
        """As `act_many`, but the agent's own faults are returned. An outage is not one of them."""
        start = time.process_time()
        try:
            ids = self._ask(states)
        except KeyboardInterrupt:
            raise
        except ConnectionError as error:
            raise ConnectionError(f"{self._name} lost its server: {_described(error)}") from error
        except BaseException as error:
            return Attempt(None, _described(error), time.process_time() - start)
        return Attempt(ids, "", time.process_time() - start)

    def judge(self, states: States) -> Array:
        """As a `luck.Judge`."""
        with self._blamed("as the judge of luck"), self._generators:
            return judged(self._name, self._agent, states)

    def converse(self, states: States, memory: Memory | None = None) -> Answer:
        """Of a language model, whose errors are outages, and so are raised."""
        start = time.process_time()
        with self._blamed("in a game"):
            turns = self._agent.converse(states, memory)
        legal = states.action_mask()
        return Answer(
            ids=[turn.action for turn in turns],
            causes=[
                turn.exchanges[-1]["refusal"]
                for row, turn in enumerate(turns)
                if not legal[row, turn.action]
            ],
            cpu_seconds=time.process_time() - start,
            exchanges=[turn.exchanges for turn in turns],
        )

    def _ask(self, states: States) -> Array:
        with self._generators:
            actions = act_many(self._agent, states)
        if not self._is_built_in:
            # Compared, and not used as an index, since an id may be out of range.
            chosen = np.arange(states.rules.num_actions) == actions[:, None]
            is_legal = (states.action_mask() & chosen).any(1)
            for row in np.flatnonzero(~is_legal).tolist():
                states.game(row).apply(actions[row])  # raises, saying what was legal
        return actions

    @contextmanager
    def _blamed(self, when: str) -> Iterator[None]:
        """Our own refusals already name their cause, and pass as they are."""
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if isinstance(error, ValueError | OSError | ImportError) and not _place(error):
                raise
            raise ValueError(f"{self._name} failed {when}: {_described(error)}") from error


def _generators(entrant: Entrant, seed: int) -> AbstractContextManager[None]:
    """Our own agents draw from no global generator."""
    return nullcontext() if entrant.is_trusted else OwnGenerators(seed)


def _described(error: BaseException) -> str:
    message = " ".join(str(error)[:_MAX_CAUSE].split())
    return f"{type(error).__name__}: {message}{_place(error)}"


def _place(error: BaseException) -> str:
    """The innermost line of the user's code that an error came through."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        is_pythons = file.startswith((sysconfig.get_path("stdlib"), "<frozen"))
        is_ours = frame.f_globals.get("__name__", "").startswith("otonakodomo_")
        if not (is_pythons or is_ours or "site-packages" in file):
            place = f" (at {Path(file).name}:{line})"
    return place
