"""The real chapters as teaching material. Nothing here runs one: answers come from the build."""

import ast
import re

import nbformat
import numpy as np
import pytest

from sdtlib.base.paths import book_root
from sdtlib.book.chapters import Chapter, listed
from sdtlib.book.course import checks
from sdtlib.book.course.notebooks import key_notebook, student_notebook
from sdtlib.book.execute import execute_once, prepare, surroundings
from sdtlib.book.exercises import exercises, names, statements
from sdtlib.book.portable import download

NOT_LESSONS = ("introduction", "explorers", "what_reproduced")
BOOK = [Chapter(path) for path in listed()]
LESSONS = [one for one in BOOK if one.name not in NOT_LESSONS and one.path.parent.name != "study"]
MYST = re.compile(r"\{[a-z:]+\}`|:::|```\{|^\([\w-]+\)=|^: |^:\w+:", re.M)


def each(chapters):
    return pytest.mark.parametrize("chapter", chapters, ids=lambda one: one.name)


@pytest.fixture(scope="module")
def built():
    """A chapter's run in the latest build."""
    if not (book_root() / "_build/html").exists():
        pytest.skip("The book has not been built")
    shared = surroundings()

    def stale():
        pytest.fail("This chapter has changed since the last build. Run `sdt build`.")

    return lambda chapter: execute_once(chapter, {}, shared, stale)


@each(LESSONS)
def test_lesson_has_its_parts(chapter):
    notebook = prepare(chapter, {})
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for part in (
        r":class: objectives\nYou will learn to:\s+- ",
        r"\*\*Before you start:\*\*\s+\S",
        r"\*\*Time:\*\*\s+about\s+\d+\s+minutes",
        r"(?ms)^## Summary$.+^## Exercises$",
    ):
        assert re.search(part, text), part
    found = exercises(notebook)
    assert len(found) >= 3
    for number, one in enumerate(found, 1):
        assert one.title.startswith(f"Exercise {number}: ")
        assert one.name and one.hint and len(one.solution) >= 2, one.title
    solutions = [i for i, cell in enumerate(notebook.cells) if "solution" in cell.metadata.tags]
    assert solutions == [i for one in found for i in one.solution]


@each(LESSONS)
def test_students_cells_need_nothing_from_a_solution(chapter):
    from_solutions = set()
    for cell in prepare(chapter, {}).cells:
        for statement in statements([cell]):
            assigned = set(names(statement, ast.Store))
            if "solution" in cell.metadata.tags:
                from_solutions |= assigned
            else:
                from_solutions -= assigned
                assert not from_solutions & set(names(statement, ast.Load))


@pytest.mark.book
@each(LESSONS)
def test_every_solution_passes_its_check_and_every_blank_fails(chapter, built, monkeypatch):
    run, shown = built(chapter), []
    monkeypatch.setattr(checks, "display", lambda message: shown.append(message.data))
    cells = student_notebook(run).cells
    blanks, checkers = (
        [cell.source for cell in cells if tag in cell.metadata.get("tags", [])]
        for tag in ("blank", "check")
    )
    asked = exercises(run.notebook)
    for one, answer, blank, check in zip(asked, run.answers, blanks, checkers, strict=True):
        exec(f"{blank}\n{check}", {})
        assert "Not filled in" in shown.pop(), one.title
        exec(check, {one.name: answer})
        assert "Correct" in shown.pop(), one.title
        exec(check, {one.name: 2 * np.abs(answer) + 1})
        assert "Hint" in shown.pop(), one.title
    solutions = {run.notebook.cells[i].source for one in asked for i in one.solution}
    assert not solutions & {cell.source for cell in cells}
    assert not any(cell.get("outputs") for cell in cells)


@pytest.mark.book
@each(BOOK)
def test_no_myst_reaches_jupyterlab(chapter, built):
    run = built(chapter)
    nbformat.validate(download(run))
    for cell in key_notebook(run).cells:
        shown = [one.get("data", {}).get("text/markdown", "") for one in cell.get("outputs", [])]
        for text in [cell.source] if cell.cell_type == "markdown" else shown:
            assert not MYST.search(text), text
