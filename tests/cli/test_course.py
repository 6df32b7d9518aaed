import re

import nbformat
import pandas as pd
import papermill
import pytest
from tiny_book import edit, tiny_book

from sdtlib.book.execute import _OwnKernel
from sdtlib.cli import main

LESSON = """\
# %% [markdown]
# (lesson)=
# # A lesson
#
# After {ref}`plain`, see {numref}`tab-second` {cite:p}`ames2001`.

# %% tags=["parameters"]
seed = 1
draws = 100

# %%
import matplotlib.pyplot as plt
import pandas as pd

from sdtlib.page import figure, say, table

share = seed / 16
figure(plt.subplots()[1], "empty", "Nothing, after {cite:t}`bell2002`.", "Empty axes.")
table(pd.DataFrame({"a": [1]}), "first", "One.")
table(pd.DataFrame({"a": [2]}), "second", "Two.")
say(":::{note}\\nSee {numref}`fig-empty` and {numref}`tab-second`.\\n:::")

# %% [markdown] tags=["exercise"]
# ### Exercise 1: halve it
#
# Store half of `share` in `half`.

# %% tags=["solution"]
# Hint: divide
# by two.
half = share * 0.5

# %% tags=["solution"]
say(f"The secret is {half}.")
half = "reused"

# %% [markdown] tags=["exercise"]
# ### Exercise 2: a pair
#
# Store both in `pair`.

# %% tags=["solution"]
noisy = 70 / draws
pair = pd.Series([noisy, 0.4])

# %% [markdown] tags=["exercise"]
# ### Exercise 3: a count
#
# Store it in `count`.

# %% tags=["solution"]
# Tolerance: 2
count = 987654
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    with tiny_book(tmp_path_factory.mktemp("course")) as root:
        (root / "notebooks/start/lesson.py").write_text(LESSON, encoding="utf-8")
        edit(root / "_toc.yml", "start/rich", "start/lesson")
        assert main(["course", "--out", "class", "--seed", "7"]) == 0
        yield root / "class"


def markdown(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [one.data["text/markdown"] for one in outputs if "text/markdown" in one.get("data", {})]


def test_key_matches_the_seed(course):
    key = pd.read_csv(course / "key/answers.csv")
    assert key[["seed", "variable", "answer", "tolerance"]].to_numpy().tolist() == [
        [7, "half", 7 / 32, pytest.approx(7 / 32 / 20)],
        [7, "pair", 0.7, 0.03],
        [7, "pair", 0.4, 0.03],
        [7, "count", 987654, 2],
    ]
    worked = nbformat.read(course / "key/lesson.ipynb", 4)
    nbformat.validate(worked)
    assert {"The secret is 0.21875.", "**Table 2.** Two."} <= set(markdown(worked))
    assert "record(" not in nbformat.writes(worked)


def test_students_get_no_answers_and_no_myst(course):
    files = {file.name: file.read_text("utf-8") for file in (course / "student").iterdir()}
    assert set(files) == {"README.md", "lesson.ipynb"}
    assert not re.search(r"secret|21875|987654|noisy|by two|\* 0\.5", "".join(files.values()))
    notebook = nbformat.reads(files["lesson.ipynb"], 4)
    nbformat.validate(notebook)
    assert notebook.cells[0].source == (
        "# A lesson\n\nAfter “Plain chapter”, see Table 2 (Ames, 2001)."
    )
    said = next(cell for cell in notebook.cells if "say(" in cell.source)
    assert said.metadata.jupyter.source_hidden
    assert "pip install" in notebook.cells[1].source
    assert re.search("References.*Ames.*Bell", notebook.cells[-1].source, re.S)


def test_a_student_works_through_the_notebook(course):
    notebook = nbformat.read(course / "student/lesson.ipynb", 4)
    blanks = [cell for cell in notebook.cells if "blank" in cell.metadata.get("tags", [])]
    at = notebook.cells.index(blanks[0])
    attempts = [nbformat.v4.new_code_cell(f"half = {one}") for one in ("50 * share", "share / 2")]
    for attempt in attempts:
        notebook.cells += [attempt, nbformat.v4.new_code_cell(notebook.cells[at + 1].source)]
    # Running the set-up twice must not number a caption twice.
    notebook.cells.insert(2, nbformat.v4.new_code_cell(notebook.cells[2].source))
    done = papermill.execute_notebook(
        notebook, None, progress_bar=False, kernel_manager_class=_OwnKernel
    )
    *shown, first, second, third, percentage, right = markdown(done)
    assert shown[0] == "**Figure 1.** Nothing, after Bell (2002)."
    assert shown[-1] == "> **Note**\n>\n> See Figure 1 and Table 2."
    assert all("Not filled in" in one for one in (first, second, third))
    assert re.search("percentage.*Hint.*divide by two", percentage, re.S)
    assert "Correct" in right


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["leson", "--out", "new"], "Did you mean 'lesson'"),
        (["lesson", "plain", "--out", "new"], "plain has no exercises"),
        (["--seed", "-1", "--out", "new"], "seed must be"),
    ],
)
def test_refusals_name_the_cause(course, capsys, arguments, cause):
    assert main(["course", *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert not (course.parent / "new").exists()


def test_the_same_seed_runs_nothing_again(course, capsys):
    assert main(["course", "lesson", "--seed", "7", "--out", "again"]) == 0
    assert "running" not in capsys.readouterr().out
    for name in ("student/lesson.ipynb", "key/answers.csv"):
        assert (course.parent / "again" / name).read_bytes() == (course / name).read_bytes()


def test_a_notebook_that_somebody_has_worked_in_is_not_replaced(course, capsys):
    assert main(["course", "lesson", "--seed", "7", "--out", "used"]) == 0
    notebook = course.parent / "used/student/lesson.ipynb"
    notebook.write_text("my answers")
    assert main(["course", "lesson", "--seed", "7", "--out", "used"]) == 2
    assert "lesson.ipynb has been edited" in capsys.readouterr().err
    assert notebook.read_text() == "my answers"
