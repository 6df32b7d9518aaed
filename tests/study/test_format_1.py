"""The files in ``format_1`` were written by sdtlib 0.1, with the commands below."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import yaml

from sdtlib import Design, InputError, load_study, power
from sdtlib.cli import main
from sdtlib.study.store import FILE, FORMAT, Store

OLD = Path(__file__).with_name("format_1")
COMMANDS = {
    "power": "power -p participants 8 -p items 16 -p dprime_diff 0.3 -p missing 0.1 "
    "-p item_correlation 0.3 --methods point,glmm",
    "grid": "power --preset mech -p dprime 0,1 -p participants 6 -p items 8 -p conditions 1,2 "
    "--methods point,glm",
}
POWER = Design(participants=8, items=16, dprime_diff=0.3, missing=0.1, item_correlation=0.3)


def copy(name, folder):
    return Path(shutil.copy(OLD / name / FILE, folder))


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def assert_same_summary(summary, name):
    old = pd.read_csv(OLD / name / "summary.csv")
    pd.testing.assert_frame_equal(summary[list(old)], old, check_dtype=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_it_is_read_whole_and_left_unchanged(name, tmp_path):
    path = copy(name, tmp_path)
    before = path.read_bytes()
    assert_same_summary(load_study(tmp_path).summary(), name)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("name", "saved"), [("power", 6), ("grid", 3)])
def test_the_same_command_extends_it(name, saved, tmp_path):
    path = copy(name, tmp_path)
    command = [*COMMANDS[name].split(), "--no-report", "--out", str(tmp_path), "--replications"]
    assert main([*command, str(saved + 1)]) == main([*command, str(saved + 2)]) == 0
    assert query(path, "PRAGMA user_version") == [(FORMAT,)]
    assert query(path, "SELECT count(*) FROM designs") == [(len(load_study(tmp_path).designs),)]
    assert (load_study(tmp_path).summary()["replications"] == saved + 2).all()
    assert_same_summary(load_study(tmp_path, saved).summary(), name)


def test_an_unfinished_one_goes_on_with_the_same_data(tmp_path):
    path = copy("power", tmp_path)
    whole = load_study(tmp_path).replications.query("method == 'point'")
    query(path, "DELETE FROM results WHERE replication IN (1, 4)")
    assert (load_study(tmp_path).summary()["replications"] == 4).all()
    resumed = power(POWER.replace(priors="wide"), 6, ["point", "glmm"], out=tmp_path)
    pd.testing.assert_frame_equal(resumed.replications.query("method == 'point'"), whole)


def test_a_program_is_told_to_name_the_former_priors(tmp_path):
    path = copy("power", tmp_path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="add -p priors wide"):
        power(POWER, 6, ["point", "glmm"], out=tmp_path)
    assert path.read_bytes() == before


def test_every_row_of_a_plan_is_found(tmp_path):
    path = copy("plan", tmp_path)
    counts = "SELECT fields, count(*) FROM designs JOIN results ON design = id GROUP BY id"
    with Store.read(path) as store:
        for fields, count in query(path, counts):
            assert len(store.results(Design(**yaml.safe_load(fields)))) == count


@pytest.mark.parametrize("name", ["pilot.yml", "design.yml"])
def test_a_design_file_keeps_every_value(name, tmp_path):
    command = ["power", "-f", str(OLD / name), "--methods", "point", "--replications", "2"]
    assert main([*command, "--no-report", "--out", str(tmp_path)]) == 0
    written = yaml.safe_load((OLD / name).read_text("utf-8"))
    assert load_study(tmp_path).design.parameters().items() >= written.items()
