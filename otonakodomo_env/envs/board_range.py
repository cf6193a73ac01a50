"""A range of boards, such as `board="random:train"`, from which an environment draws."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from ..core.rules import RuleOptions, Rules
from ..formats.random_boards import seeds_of

NO_STARTS = "start positions are all on one board: give either starts or a range of boards"


class BoardRange(NamedTuple):
    """The same rules on each of some random boards, all of one size."""

    first: Rules
    seeds: range

    @property
    def name(self) -> str:
        return f"random:{self.seeds[0]}-{self.seeds[-1]}"

    def draw(self, seed: int, number: int) -> Rules:
        """The rules of a seed's draw of that number. Every board is as likely."""
        index = np.random.default_rng([seed, number, len(self.seeds)]).integers(len(self.seeds))
        return _on_board(self.first, self.seeds[index])

    def fits(self, rules: Rules) -> bool:
        """Whether `rules` are these, on any board of the same size."""
        on_first_board = dataclasses.replace(rules, board=self.first.board)
        return rules.size == self.first.size and on_first_board == self.first


def rules_and_range(rules: Rules | None, options: RuleOptions) -> tuple[Rules, BoardRange | None]:
    """From an environment's arguments. With a range, the rules are those of its first board."""
    seeds = seeds_of(options.get("board"))
    if seeds is None:
        return Rules.of(rules, **options), None
    first = Rules.of(rules, **(options | {"board": f"random:{seeds[0]}"}))
    return first, BoardRange(first, seeds) if len(seeds) > 1 else None


# Making a board's tables takes about as long as a game on it, so keep those of a usual range.
@functools.lru_cache(maxsize=256)
def _on_board(rules: Rules, board_seed: int) -> Rules:
    return dataclasses.replace(rules, board=f"random:{board_seed}")
