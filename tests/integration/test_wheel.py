"""The built wheel, installed as users do it: into a clean environment, with no torch."""

import re
import sys
import zipfile

import pytest
from installing import environment, run

from helpers import ROOT

pytestmark = pytest.mark.smoke


def test_the_wheel_is_whole_and_runs_the_readmes_first_program(tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    wheel = next(tmp_path.glob("*.whl"))
    names = zipfile.ZipFile(wheel).namelist()
    packages = {"otonakodomo_env", "otonakodomo_agents", "otonakodomo_experiments"}
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == packages
    assert {f"{package}/py.typed" for package in packages} <= set(names)

    scripts = environment(sys.executable, tmp_path, "--no-compile", wheel)
    readme = (ROOT / "README.md").read_text("utf-8")
    (tmp_path / "first.py").write_text(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1])
    assert "won" in run(scripts / "python", "first.py", cwd=tmp_path)
    run(scripts / "python", "play.py", cwd=tmp_path)
    match = ["match", "greedy", "random", "--games", 2, "--out", "match"]
    assert "greedy" in run(scripts / "otonakodomo", *match, cwd=tmp_path)
    assert "greedy" in (tmp_path / "match" / "report.html").read_text("utf-8")
