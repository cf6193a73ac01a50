"""Tells a user, once, that the result alone is giving a learner nothing to learn from."""

import warnings

GAMES_WITHOUT_A_WIN = 20


class RewardHint:
    """Counts the games in a row in which no learner was paid for a win.

    Args:
        games_at_once: games that run side by side reach the round limit together, so the run must
            be at least that long.
    """

    def __init__(self, games_at_once: int = 1) -> None:
        self._patience = max(GAMES_WITHOUT_A_WIN, games_at_once)
        self._run = 0
        self._warned = False

    def note(self, ended: int, any_won: bool, stacklevel: int) -> None:
        """Count games that have ended. Leave out forfeits, which have a warning of their own."""
        self._run = 0 if any_won else self._run + ended
        if self._run < self._patience or self._warned:
            return
        self._warned = True
        warnings.warn(
            f'The last {self._run} games paid no win, and reward="win" pays only the result. An '
            "untrained learner hardly ever wins, so it has nothing to learn from. To train one, "
            'pass reward="progress" and, for a stock network, encoding="flat", as '
            "OtonakodomoDense-v0 does. This environment will not say so again.",
            stacklevel=stacklevel + 1,
        )
