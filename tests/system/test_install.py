"""The package as users get it. Except for the README, dependencies come from this environment."""

import shutil
import site
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support import ROOT, SHARED, code_blocks

pytestmark = pytest.mark.system
SCRIPT = """
import coversweep as cs
import tasks

class Mine:
    def fit(self, X, y):
        self.w = (2 * y - 1) @ X * tasks.SCALE
        return self

    def decision_function(self, X):
        return X @ self.w

cube = cs.run({"trials": 40, "d": 3, "N": [4, 8], "observers": ["exact", Mine()]}, "s.zarr")
assert cube["status"].count() == 160 and cube["status"].max() == 0
print(cs.__file__)
"""


def copy_sources(target):
    shutil.copytree(
        ROOT, target, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "demo", "env")
    )


def installed(route, folder):
    source, python = folder / "source", folder / "venv" / "bin" / "python"
    copy_sources(source)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [python, "-m", "pip", "--quiet"]
    if route == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    else:
        commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm test"
        subprocess.run(commit, shell=True, cwd=source, check=True)
    subprocess.run([*pip, "install", "--no-deps", next(folder.glob("*.whl"), f"git+{source.as_uri()}")], check=True)
    shutil.rmtree(source)
    (next(folder.glob("venv/lib/*/site-packages")) / "dependencies.pth").write_text(site.getsitepackages()[0])
    return python


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_a_script_without_a_main_guard_runs_beside_its_own_tasks_module(route, processes, tmp_path_factory):
    python = installed(route, folder := tmp_path_factory.mktemp(route))
    Path("tasks.py").write_text("SCALE = 2\n")
    Path("script.py").write_text(SCRIPT)
    assert str(folder / "venv") in processes.run("script.py", command=[python])


def test_both_papers_reproduce_from_a_wheel_and_resume(processes, tmp_path_factory):
    command = [
        installed("wheel", tmp_path_factory.mktemp("wheel")).with_name("coversweep"),
        "reproduce",
        "--out",
        "papers",
    ]
    processes.run(command=command)
    assert "Wisconsin" in Path("papers/report.html").read_text()
    claims = pd.read_csv("papers/claims.csv").set_index("claim")["verdict"]
    for words, verdict in {
        "The counts": "reproduced",
        "d + 2": "differs",
        "levels off": "differs",
        "The perceptron comes near": "reproduced",
        "microarray": "not testable",
    }.items():
        assert set(claims.filter(like=words)) == {verdict}
    assert len(list(Path("papers/figures").glob("*.png"))) >= 19
    if not (hess := SHARED / "microarray" / "hess_mda133_1400probes_expression.tsv.gz").exists():
        pytest.skip("the Hess data are absent")
    assert processes.run("--microarray", hess, command=command).count("already holds") == 14
    verdicts = pd.read_csv("papers/claims.csv").set_index("claim")["verdict"].filter(like="microarray")
    assert verdicts.tolist() == ["differs", "differs", "differs", "reproduced"]


def test_the_readme_runs_as_written_in_a_fresh_copy(processes, monkeypatch, tmp_path):
    copy_sources("copy")
    monkeypatch.chdir("copy")
    Path("snippets.py").write_text("".join(code_blocks("README.md", "python")))
    script = "".join(code_blocks("README.md", "sh")) + "python snippets.py"
    inner = {"PYTEST_ADDOPTS": "tests/test_theory.py", "NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "MAKEFLAGS": ""}
    said = processes.run("-ec", script, command=["bash"], env=inner)
    assert "f(auc)" in said
    assert " passed" in said
    assert Path("demo/f.png").exists()
