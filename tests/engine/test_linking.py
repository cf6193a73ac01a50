"""What Numba compiles works with the engine's functions, or gets an error that says why."""

import os
import subprocess
import sys

import cloudpickle
import numba
import numpy as np
import pytest

from otonakodomo_env import States
from otonakodomo_env.engine import colour_distance, compiled, has, kernel, player_distance

EXTRA = 0


@pytest.fixture(autouse=True)
def nothing_from_the_disk(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def python(source, *, given=b"", **variables):
    command, variables = [sys.executable, "-c", source], os.environ | variables
    done = subprocess.run(command, input=given, env=variables, capture_output=True)
    return (done.stdout or done.stderr.splitlines()[-1]).decode().strip()


def test_a_callee_is_linked_even_if_its_first_caller_is_dead_or_already_there():
    states = States.start(1)
    given = states.records, states.rules.tables
    colour = kernel(lambda r, t, which: colour_distance(r[0], t[0], which))
    player = kernel(lambda r, t: player_distance(r[0], t[0], 0))

    @kernel
    def far(r, t):
        total = 0.0
        for _ in range(EXTRA):
            total += player_distance(r[0], t[0], 1)
        return total + colour_distance(r[0], t[0], 0)

    inner = numba.njit(lambda r, t: colour_distance(r[0], t[0], 0) + colour_distance(r[0], t[0], 1))

    @numba.njit
    def outer(r, t):
        return inner(r, t) + colour_distance(r[0], t[0], 2) + player_distance(r[0], t[0], 0)

    assert far(*given) == colour(*given, 0)
    assert outer(*given) == sum(colour(*given, which) for which in range(3)) + player(*given)


def test_a_compiled_function_may_call_back_into_python(capfd):
    @compiled
    def doubled(number):
        with numba.objmode(twice="int64"):
            twice = int(str(number) * 2)
        return twice + 1

    @compiled
    def complain(number, array):
        print(array, has(number, 1))
        raise ValueError("too many", number)

    with pytest.raises(ValueError, match="'too many', 78"):
        kernel(allocates=True)(lambda array: complain(doubled(7), array))(np.arange(2))
    assert capfd.readouterr().out == "[0 1] True\n"


def test_a_compiled_function_takes_constants_and_any_number_of_arguments():
    records = States.start(1).records
    field, last = compiled(lambda record, name: record[name]), compiled(lambda *all: all[-1])
    assert kernel(lambda r: last(0.5, field(r[0], "cube")))(records) == records["cube"][0]


def test_a_compiled_function_may_be_entered_again_with_other_types():
    apply = compiled(lambda function, value: function(value))
    twice = compiled(lambda value: 2 * value)
    inner = compiled(lambda value: apply(twice, value) + 1)
    assert kernel(lambda value: apply(inner, value))(3) == 7


def test_an_array_that_is_handed_back_is_not_freed_twice():
    own, plain = kernel(lambda array: array), numba.njit(lambda array: (array, 1))
    assert kernel(lambda array: plain(array)[1])(np.ones(3)) == 1
    ones = numba.njit(lambda: (own(np.ones(50)), plain(np.ones(50))[0]))()
    zeros = numba.njit(lambda: (np.zeros(50), np.zeros(50)))()
    assert np.sum(ones) == 100 and np.sum(zeros) == 0


def test_a_compiled_function_can_be_sent_to_another_process():
    helper = compiled(lambda bits: has(bits, 1) + 40)
    sent = cloudpickle.dumps(kernel(lambda bits: helper(bits)))
    assert python("import pickle, sys; print(pickle.load(sys.stdin.buffer)(2))", given=sent) == "41"


def test_what_cannot_work_says_why():
    @compiled
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    with pytest.raises(TypeError, match=r"factorial is recursive.*make it a `kernel`"):
        kernel(lambda n: factorial(n))(3)
    with pytest.raises(TypeError, match="two decorators"):
        compiled(numba.njit(lambda: 1))
    zeros = compiled(lambda n: np.zeros(n))
    with pytest.raises(numba.TypingError, match=r"needs @kernel\(allocates=True\)"):
        kernel(lambda n: zeros(n)[0])(3)


def test_a_numba_that_cannot_serve_is_named():
    start = "import otonakodomo_env; otonakodomo_env.Game()"
    assert "NUMBA_DISABLE_JIT must be unset" in python(start, NUMBA_DISABLE_JIT="1")
    changed = "from numba.core.codegen import CPUCodeLibrary as c; del c._optimize_final_module; "
    assert f"cannot use Numba {numba.__version__}" in python(changed + start)
