"""Small sets as bits: of poses, of colours and of action ids."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64

from .jit import compiled, instruction
from .state import State

# To compiled code, `int` of a byte is still unsigned.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]

WORDS = 4  # in `State.legal`


@instruction
def lowest(context: Any, bits: Any) -> Any:
    """The smallest member of a set that is not empty.

    Examples:
        ```python
        while poses:
            pose, poses = lowest(poses), poses & poses - 1
        ```
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.cast(builder, arguments[0], bits, int64)
        return builder.ctpop(builder.and_(builder.not_(word), builder.sub(word, word.type(1))))

    return int64(bits), generate


@instruction
def count(context: Any, bits: Any) -> Any:
    """How many members a set has.

    Examples:
        ```python
        choices = count(option.poses)
        ```
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(context.cast(builder, arguments[0], bits, int64))

    return int64(bits), generate


@compiled
def has(bits: int, member: int) -> bool:
    """Whether a set, held as the bits of an integer, has a member.

    Examples:
        ```python
        has(option.poses, pose), has(state.qualified, colour)
        ```
    """
    return (bits >> member) & 1 != 0


@compiled
def top(pose: int) -> int:
    """The top face of a pose, 1 to 6.

    Examples:
        ```python
        face = top(state.pose[die])
        ```
    """
    return (pose >> 2) + 1


@compiled
def facings(face: int) -> int:
    """The set of the four poses with `face` on top.

    Examples:
        ```python
        poses &= ~facings(top(pose))
        ```
    """
    return 0xF << 4 * (face - 1)


@compiled
def allow(state: State, action: int) -> None:
    state.legal[action >> 6] |= np.uint64(1) << np.uint64(action & 63)


@compiled
def is_legal(state: State, action: int) -> bool:
    """Safe for any integer."""
    return 0 <= action < 64 * WORDS and has(state.legal[action >> 6], action & 63)


@compiled
def legal_count(state: State) -> int:
    legal = state.legal
    return count(legal[0]) + count(legal[1]) + count(legal[2]) + count(legal[3])


@compiled
def nth_legal(state: State, n: int) -> int:
    """The legal id with `n` smaller ones."""
    word = 0  # no step of this search branches, as none could be predicted
    for index in range(WORDS - 1):
        passed = (word == index) & (n >= count(state.legal[index]))
        word = word + passed
        n = n - passed * count(state.legal[index])
    bits = np.int64(state.legal[word])
    member = 0
    for width in (32, 16, 8, 4, 2, 1):
        below = count(bits >> member & (1 << width) - 1)
        member = member + width * (n >= below)
        n = n - below * (n >= below)
    return 64 * word + member
