"""An agent as it is made for some games, with its errors put in one line."""

import copy
import sysconfig
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

import otonakodomo_agents
from otonakodomo_env import Game, Rules, States, act_many
from otonakodomo_env._util.methods import is_batched
from otonakodomo_env.engine import Array

from .answers import Answer
from .luck import judged
from .plan import Entrant


def trial_position(rules: Rules) -> States:
    """A first decision, on dice that no seed was asked for."""
    return States.start(1, rules).roll([[1, 2, 3, 4, 5]])


class SeatedAgent:
    """An agent of its own: one that was given as an object is copied, if it can be."""

    def __init__(self, entrant: Entrant, seed: int, rules: Rules, trust_pickle: bool) -> None:
        self._name, self._built_in, agent = entrant.name, entrant.identity.built_in, entrant.spec
        with self._blamed("while starting"):
            if isinstance(agent, str):
                agent = otonakodomo_agents.make(agent, seed, trust_pickle=trust_pickle)
            if not hasattr(agent, "converse") and (agent is entrant.spec or not self._built_in):
                with suppress(Exception):
                    agent = copy.deepcopy(agent)
        self._agent, self._rules = agent, rules
        self.batched, self.chats = is_batched(agent), hasattr(agent, "converse")

    def try_out(self) -> bool:
        """Let an agent of our own kinds act once: it compiles, or shows that it cannot play."""
        ours = self.batched and type(self._agent).__module__.startswith(otonakodomo_agents.__name__)
        if ours := ours and not self.chats:
            with self._blamed("while starting"):
                self._ask(trial_position(self._rules))
        return ours

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        with self._blamed("in a game"):
            return self._ask(states)

    def judge(self, states: States) -> Array:
        with self._blamed("as the judge of luck"):
            return judged(self._name, self._agent, states)

    def converse(self, states: States) -> Answer:
        """Of a language model, whose errors are outages, and so no forfeits."""
        start, legal = time.process_time(), states.action_mask()
        with self._blamed("in a game"):
            ids, said = zip(*self._agent.converse(states), strict=True)
        causes = [said[row][-1]["refusal"] for row, id_ in enumerate(ids) if not legal[row, id_]]
        return Answer(list(ids), causes, time.process_time() - start, list(said))

    def answer(self, states: States) -> tuple[Array | str, float]:
        """Legal ids, or what went wrong; and the CPU time that it took."""
        start = time.process_time()
        try:
            return self._ask(states), time.process_time() - start
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return _described(error), time.process_time() - start

    def _ask(self, states: States) -> Array:
        actions = act_many(self._agent, states)
        if not self._built_in:
            ids = np.arange(states.rules.num_actions)
            legal = (states.action_mask() & (ids == actions[:, None])).any(1)
            for row in np.flatnonzero(~legal).tolist():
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


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error)[:2000].split())}{_place(error)}"


def _place(error: BaseException) -> str:
    """The innermost line of the user's code that an error came through."""
    libraries = sysconfig.get_path("stdlib"), "<frozen"
    lines = [
        f" (at {Path(file).name}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not (file := frame.f_code.co_filename).startswith(libraries)
        and "site-packages" not in file
        and not frame.f_globals.get("__name__", "").startswith("otonakodomo_")
    ]
    return lines[-1] if lines else ""
