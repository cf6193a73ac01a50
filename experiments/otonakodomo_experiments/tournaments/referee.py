"""Stands between an agent and the games, and turns the agent's faults into forfeits.

Built-in agents play in this process. Any other plays in a process of its own, where a hang or a
crash can do no harm, unless there is no time limit.
"""

import contextlib
import copy
import random
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import otonakodomo_agents
from otonakodomo_agents.base import BuiltInAgent
from otonakodomo_agents.registry import is_built_in
from otonakodomo_env import BatchEnv, Game, Rules, States, act_many
from otonakodomo_env.engine.state import Array

from ..remote import Remote, RemoteDiedError
from .plan import Entrant, Plan, identify

START_UP = 600.0  # seconds to import and make an agent


class Contestant:
    """An agent, made afresh for each chunk so that no chunk depends on another."""

    def __init__(self, spec: Any, seed: int, trust_pickle: bool) -> None:
        given = spec
        if isinstance(spec, str):
            given = otonakodomo_agents.make(spec, seed, trust_pickle=trust_pickle)
        self.agent = given
        if not isinstance(given, BuiltInAgent) or given is spec:
            with contextlib.suppress(Exception):  # it may hold what cannot be copied
                self.agent = copy.deepcopy(given)

    def answer(self, states: States) -> list[int] | str:
        """A legal id for each position, or what went wrong."""
        try:
            actions = act_many(self.agent, states)
            if not isinstance(self.agent, BuiltInAgent):
                states.apply(actions)
        except (Exception, SystemExit) as error:
            return f"{type(error).__name__}: {str(error)[:2000]}{_place(error)}"
        return np.asarray(actions).tolist()


def _place(error: BaseException) -> str:
    """The innermost line of the user's code that an error came through."""
    lines = [
        f" (at {Path(frame.f_code.co_filename).name}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("otonakodomo_")
    ]
    return lines[-1] if lines else ""


_resident: Contestant  # in an agent's own process


def _first_position(rules: Rules) -> Game:
    game = Game(rules)
    game._roll_seeded(0, 0)
    return game


def _warm_up(rules: Rules) -> None:
    """Load the compiled code that an agent is likely to call, before its clock starts."""
    game = _first_position(rules)
    game.options(), game.observe()
    if hasattr(_resident.agent, "act_batch"):
        BatchEnv(1, rules).reset()


def _move_in(spec: Any, seed: int, trust_pickle: bool) -> bool:
    global _resident
    _seed_libraries(seed)
    _resident = Contestant(spec, seed, trust_pickle)
    _seed_libraries(seed)
    return hasattr(_resident.agent, "act_batch")


def _seed_libraries(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _ask_resident(states: States) -> list[int] | str:
    return _resident.answer(states)


class Referee:
    """Acts for an entrant. `faults` has the position and cause of each forfeit, in order."""

    def __init__(self, entrant: Entrant, plan: Plan) -> None:
        self._entrant, self._plan = entrant, plan
        self._built_in = isinstance(entrant.spec, BuiltInAgent) or is_built_in(entrant.spec)
        self._apart = plan.time_limit is not None and not self._built_in
        self._remote: Remote | None = None
        self._warm = self._warned = False
        self.faults: list[tuple[str, str]] = []

    def begin(self, seed: int) -> None:
        """Make the agent. A failure here is an error, and no forfeit."""
        self._seed, (name, spec, identity) = seed, self._entrant
        if is_built_in(spec) and identify(spec) != identity:
            raise ValueError(f"the weights of {name} changed during the games; play a copy of them")
        self._make()
        if self._built_in and not self._warm:  # refuses weights that do not fit, and compiles
            self._local.agent.act(_first_position(self._plan.rules))
            self._warm = True
            self._make()

    def _make(self) -> None:
        arguments = self._entrant.spec, self._seed, self._plan.trust_pickle
        if self._apart:
            fresh = self._remote is None
            self._remote = self._remote or Remote()
            self.batched = self._remote.call(_move_in, *arguments, timeout=START_UP)
            if fresh:
                self._remote.call(_warm_up, self._plan.rules, timeout=START_UP)
        else:
            self._local = Contestant(*arguments)
            self.batched = hasattr(self._local.agent, "act_batch")

    def _ask(self, states: States) -> list[int] | str:
        if not self._apart:
            return self._local.answer(states)
        if not self._remote:
            self._make()
        assert self._remote and self._plan.time_limit
        limit = self._plan.time_limit  # a batch that takes longer is asked again, game by game
        try:
            return self._remote.call(_ask_resident, states, timeout=limit)
        except (TimeoutError, RemoteDiedError) as error:
            self._remote = None
            return f"{type(error).__name__}: {error}"

    def act_many(self, states: States) -> Array:
        together = self._ask(states) if len(states) > 1 else None
        if isinstance(together, list):
            return np.array(together)
        if together and not self._warned:
            self._warned, name = True, self._entrant.name
            warnings.warn(
                f"{name} failed on a batch, and is asked game by game: {together!r}", stacklevel=1
            )
        actions = np.empty(len(states), np.int64)
        for row in range(len(states)):
            answer = self._ask(states[row : row + 1])
            if isinstance(answer, str):
                self.faults.append((states.game(row).to_text(), answer))
                answer = [int(states[row].action_mask().argmin())]
            actions[row] = answer[0]
        return actions

    def close(self) -> None:
        if self._remote:
            self._remote.close()
