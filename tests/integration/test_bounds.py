"""The rules, the batch and the agents once more, with Numba checking every index."""

import os
import subprocess
import sys

import numpy as np
import pytest

from helpers import ROOT
from otonakodomo_env.engine import compiled, kernel

TESTS = [f"env/test_{name}.py" for name in ("against_models", "batch", "flat", "nn", "rules")]
TESTS += [f"agents/test_{name}.py" for name in ("agents", "expert", "gumbel")]
TESTS += ["env/test_states.py", "engine/test_kernels.py"]


def with_checks(*arguments):
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(
        [sys.executable, *arguments],
        env=variables,
        cwd=ROOT / "tests",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_checks_reach_into_compiled_functions():
    with_checks(__file__)


def test_no_index_is_out_of_bounds():
    with_checks("-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not strength", *TESTS)


if __name__ == "__main__":
    beyond = compiled(lambda array: array[len(array)])
    with pytest.raises(IndexError):
        kernel(lambda array: beyond(array))(np.zeros(9)[:3])
