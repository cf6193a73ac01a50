"""Warns where Numba makes a float of integers.

It does so when a value is signed on one path and unsigned on another, as `uint8 + uint8` is. Which
paths there are depends on the bytecode, and so on the version of Python.
"""

import warnings
from collections import defaultdict
from typing import Any

from numba.core import ir, types

RETURNED = "what it returns"


def warn_of_mixed_signs(state: Any) -> None:
    """`state` is a compiler's, once it has typed a function."""
    kinds = {**state.typemap, RETURNED: state.return_type}
    sources = defaultdict[str, set[Any]](set)
    for block in state.func_ir.blocks.values():
        for step in block.find_insts(ir.Assign):
            name = step.target.name
            value = step.value
            if isinstance(value, ir.Expr) and value.op == "cast":  # to the type returned
                sources[RETURNED].add(kinds[value.value.name])
            else:
                sources[name].add(kinds[value.name if isinstance(value, ir.Var) else name])
    for name, found in sources.items():
        if isinstance(kinds[name], types.Float) and all(
            isinstance(k, types.Integer) for k in found
        ):
            place = state.func_ir.loc
            warnings.warn_explicit(
                f"{state.func_id.func_name} mixes signed and unsigned integers, so Numba makes a "
                f"float of {name.partition('.')[0]}; wrap the unsigned one in numpy.int64",
                RuntimeWarning,
                place.filename,
                place.line,
            )
