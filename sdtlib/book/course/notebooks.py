"""From one run of a chapter: the student's notebook, and the worked one."""

import textwrap

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from sdtlib.book.cells import tags
from sdtlib.book.course.checks import Answer
from sdtlib.book.course.exercises import exercises
from sdtlib.book.execute import Run
from sdtlib.book.portable import portable

ADVICE = (
    "Run the cells in order as you read, with Shift+Enter. In each exercise, replace the `...` "
    "with your own code, then run the check below it. The checks expect the parameters as they "
    "stand, so put back any that you change. Running a cell twice can draw new random data: if a "
    "check rejects an answer that you trust, choose *Restart Kernel and Run All Cells*."
)


def student_notebook(run: Run) -> NotebookNode:
    """The chapter without outputs, and with a blank and a check in place of each solution."""
    answers = {exercise.task.id: exercise.answer() for exercise in exercises(run.notebook)}
    cells = []
    for cell in run.notebook.cells:
        if "solution" not in tags(cell):
            cells.append(cell)
        if cell.id in answers:
            cells += _blank_and_check(answers[cell.id], cell.id)
    return portable(run, cells, f"`README.md`, in this folder, says how to start. {ADVICE}")


def key_notebook(run: Run) -> NotebookNode:
    """The chapter with its solutions and every output."""
    note = "This is the instructor's copy, with the solutions worked."
    return portable(run, run.notebook.cells, note, outputs=True)


def _blank_and_check(answer: Answer, task: str) -> list[NotebookNode]:
    seal = "\n".join(f'    "{line}"' for line in textwrap.wrap(answer.seal(), 80))
    check = (
        f"# Run this cell to check `{answer.name}`.\n"
        "from sdtlib.book.course.checks import check\n\n"
        f"check(\n    {answer.name},\n{seal},\n)"
    )
    folded = {"tags": ["check"], "jupyter": {"source_hidden": True}}
    blank = f"# Your code here.\n{answer.name} = ..."
    return [
        new_code_cell(blank, id=f"{task}-blank", metadata={"tags": ["blank"]}),
        new_code_cell(check, id=f"{task}-check", metadata=folded),
    ]
