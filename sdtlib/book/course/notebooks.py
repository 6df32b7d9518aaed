"""From one run of a chapter: its answers, the student's notebook, and the worked one."""

import textwrap

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from sdtlib.base.errors import InputError
from sdtlib.book.course.checks import Answer
from sdtlib.book.execute import Run
from sdtlib.book.exercises import Exercise, exercises
from sdtlib.book.portable import portable

ADVICE = (
    "Run the cells in order as you read, with Shift+Enter. In each exercise, replace the `...` "
    "with your own code, then run the check below it. The checks expect the parameters as they "
    "stand, so put back any that you change. Running a cell twice can draw new random data: if a "
    "check rejects an answer that you trust, choose *Restart Kernel and Run All Cells*."
)


def answers(run: Run) -> list[tuple[Exercise, Answer]]:
    """Each exercise with the answer that its solution gave in this run."""
    pairs = []
    for one, value in zip(exercises(run.notebook), run.answers, strict=True):
        try:
            if not one.name:
                raise InputError("The task must name a `variable` that the solution assigns.")
            pairs.append((one, Answer.of(one.name, value, one.hint, one.simulated, one.tolerance)))
        except InputError as error:
            raise InputError(f"{run.chapter.name}, {one.title}: {error}") from None
    return pairs


def student_notebook(run: Run) -> NotebookNode:
    """The chapter without outputs, and with a blank and a check in place of each solution."""
    asked, cells = {one.task: answer for one, answer in answers(run)}, []
    for position, cell in enumerate(run.notebook.cells):
        if "solution" not in cell.metadata.tags:
            cells.append(cell)
        if position in asked:
            cells += _blank_and_check(asked[position], position)
    return portable(run, cells, ADVICE)


def key_notebook(run: Run) -> NotebookNode:
    """The chapter with its solutions and every output."""
    advice = "This is the instructor's copy, with the solutions worked."
    return portable(run, run.notebook.cells, advice, outputs=True)


def _blank_and_check(answer: Answer, position: int) -> list[NotebookNode]:
    seal = "\n".join(f'    "{line}"' for line in textwrap.wrap(answer.seal(), 80))
    check = (
        f"# Run this cell to check `{answer.name}`.\nfrom sdtlib.book.course.checks import check\n\n"
        f"check(\n    {answer.name},\n{seal},\n)"
    )
    folded = {"tags": ["check"], "jupyter": {"source_hidden": True}}
    blank = f"# Your code here.\n{answer.name} = ..."
    return [
        new_code_cell(blank, id=f"blank-{position}", metadata={"tags": ["blank"]}),
        new_code_cell(check, id=f"check-{position}", metadata=folded),
    ]
