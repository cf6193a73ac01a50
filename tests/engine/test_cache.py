"""The compile cache: never stale, and never in the way."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from otonakodomo_env.engine import compiled, kernel
from otonakodomo_env.engine.jit import cache

CELL = """
import numba, numpy as np
from typing import NamedTuple
from otonakodomo_env.engine import compiled, kernel

CONSTANT, TABLE = 1, np.array([10])
class Pair(NamedTuple):
    left: int
    right: int

@numba.njit
def plain():
    return 100

def enclosing(value):
    return compiled(lambda: value)
enclosed = enclosing(1000)

@compiled
def helper(x, default=10_000):
    return x + CONSTANT + TABLE[0] + plain() + enclosed() + default

@kernel
def total(pair):
    return helper(pair.left) + 100_000
"""
EDITS = {
    "CONSTANT, TABLE = 1": ("CONSTANT, TABLE = 2", 1),
    "[10]": ("[20]", 10),
    "return 100\n": ("return 200\n", 100),
    "(1000)": ("(2000)", 1000),
    "=10_000": ("=20_000", 10_000),
    "+ 100_000": ("+ 200_000", 100_000),
    "left: int\n    right: int": ("right: int\n    left: int", 5),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    cache._warn.cache_clear()
    yield tmp_path / "cache" / "otonakodomo"
    monkeypatch.undo()
    numba.config.reload_config()


def run_cell(source=CELL):
    """As a notebook would. Returns the result, and whether the code came from the disk."""
    exec(compile(source, "<cell>", "exec"), names := {"__name__": "__main__"})
    return names["total"](names["Pair"](0, 5)), bool(names["total"].stats.cache_hits)


def test_any_edit_is_noticed_and_nothing_else_is():
    assert run_cell() == (111_111, False)
    assert run_cell("# a comment\nUNUSED = 3\n" + CELL) == (111_111, True)
    for old, (new, gain) in EDITS.items():
        assert run_cell(CELL.replace(old, new)) == (111_111 + gain, False), old
    assert run_cell() == (111_111, True)


def test_a_constant_that_changes_after_compiling_does_not_poison_the_cache():
    source = CELL.replace("plain() + ", "100 + ")
    exec(source, names := {"__name__": "__main__"})
    assert names["total"](names["Pair"](0, 5)) == 111_111
    names["CONSTANT"] = 2
    assert kernel(names["total"].py_func)(names["Pair"](0, 5)) == 111_112
    assert run_cell(source.replace("TABLE = 1", "TABLE = 2")) == (111_112, True)


TYPED = """
from numba import types
from numba.extending import intrinsic
from otonakodomo_env.engine import kernel

class Small(types.Type):
    def __init__(self):
        super().__init__("Small")

def amount():
    return 1

@intrinsic
def constant(typing):
    value = amount() + len(Small().name)
    return types.int64(), lambda context, *_: context.get_constant(types.int64, value)

@kernel
def total():
    return constant()
"""


def test_an_edit_to_a_type_or_to_an_intrinsics_helper_is_noticed():
    def run(source):
        exec(source, names := {"__name__": "__main__"})
        return names["total"](), bool(names["total"].stats.cache_hits)

    assert [run(TYPED), run(TYPED)] == [(6, False), (6, True)]
    assert run(TYPED.replace("return 1", "return 2")) == (7, False)
    assert run(TYPED.replace('"Small"', '"Smaller"')) == (8, False)


def test_what_cannot_be_read_is_not_cached(folder, caplog):
    helper = numba.extending.register_jitable(lambda: 1)
    assert kernel(lambda: helper())() == 1
    assert "on every run" in caplog.text and not folder.exists()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_damaged_file_is_made_anew(damage, folder, caplog):
    run_cell()
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert run_cell() == (111_111, False) and "damaged" in caplog.text
    assert run_cell() == (111_111, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs ulimit")
@pytest.mark.slow
def test_a_script_goes_on_with_a_full_disk_and_never_runs_old_code(tmp_path):
    (tmp_path / "main.py").write_text(
        "import other\nfrom otonakodomo_env import engine\n"
        "print(engine.kernel(lambda: other.VALUE)())"
    )

    def run(value, limit="unlimited"):
        (tmp_path / "other.py").write_text(f"VALUE = {value}")
        command = f'ulimit -f {limit}; exec "$0" -B main.py', sys.executable
        variables = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "home")}
        done = subprocess.run(
            ["sh", "-c", *command], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        return done.stdout.strip(), "compiling" in done.stderr, "cannot be kept" in done.stderr

    assert run(1) == ("1", True, False)
    assert run(2, limit=0) == ("2", True, True)
    assert run(2) == ("2", True, False)
    assert run(1) == ("1", False, False)
    assert len(list((tmp_path / "__pycache__").iterdir())) == 2


def test_mixing_signs_gets_a_warning():
    @compiled
    def mixed(numbers):
        if numbers[0]:
            return numbers[0] + numbers[1]
        return -1

    with pytest.warns(RuntimeWarning, match="mixed mixes signed and unsigned"):
        assert kernel(lambda numbers: mixed(numbers))(np.ones(2, np.uint8)) == 2


def test_compiled_functions_take_keywords_and_serve_plain_numba():
    scaled = compiled(lambda value, factor=3: value * factor)
    assert numba.njit(lambda x: scaled(x) + scaled(factor=x, value=x))(np.uint8(200)) == 40_600
