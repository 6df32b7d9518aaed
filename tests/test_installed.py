"""The wheel, used away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed") / "mes études"
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(home), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(home / "site")
    kernel = home / "jupyter/kernels/python3"
    kernel.mkdir(parents=True)
    spec = {"argv": ["no-such-python", "{connection_file}"], "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(spec), encoding="utf-8")
    return home


def start(home, *words):
    """`sdt`, from the wheel, with a broken `python3` kernel registered and an ASCII terminal."""
    env = {name: value for name, value in os.environ.items() if name != "SDT_BOOK"}
    env |= {"PYTHONPATH": str(home / "site"), "JUPYTER_PATH": str(home / "jupyter")}
    env |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONIOENCODING": "ascii"}
    code = "import sys, sdtlib.cli as c; assert 'site' in c.__file__; sys.exit(c.main())"
    return subprocess.Popen([sys.executable, "-c", code, *words], cwd=home, env=env)


def test_two_commands_run_at_once_and_leave_the_installation_alone(home):
    def files():
        return {path: path.stat().st_mtime_ns for path in (home / "site").rglob("*")}

    before = files()
    report = start(home, "run", "sdt_primer", "--out", "rapport é")
    study = start(home, "power", "--methods", "point", "--replications", "20", "--out", "étude 1")
    assert (report.wait(300), study.wait(300), start(home, "list").wait(60)) == (0, 0, 0)
    assert (home / "rapport é/report.html").exists() and (home / "étude 1/report.html").exists()
    assert len(pd.read_csv(home / "étude 1/summary.csv")) == 4
    assert files() == before


def test_a_new_book_has_every_source(home):
    assert start(home, "new", "mon livre").wait(60) == 0
    for pattern in ("notebooks/*/*.py", "book/**/*.md", "data/**/*.csv", "params/*", "_*.yml"):
        copied, ours = (
            {p.relative_to(root) for p in root.glob(pattern)} for root in (home / "mon livre", ROOT)
        )
        assert copied == ours != set()
