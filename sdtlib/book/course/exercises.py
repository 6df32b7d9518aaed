"""A chapter's exercises: a cell tagged ``exercise``, and the cells tagged ``solution`` after it."""

import json
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from nbformat import NotebookNode

from sdtlib.base.errors import InputError
from sdtlib.book.cells import marks, tags
from sdtlib.book.course.checks import Answer


@dataclass(frozen=True)
class Exercise:
    """The cell that sets a task, and those that solve it."""

    task: NotebookNode
    solution: list[NotebookNode]

    @property
    def title(self) -> str:
        """Its heading."""
        return self.task.source.partition("\n")[0].lstrip("# ")

    def answer(self) -> Answer:
        """What the solution, once it has run, declared through `sdtlib.page.self_check`."""
        declared = marks(self.solution, "answer")
        if len(declared) != 1:
            raise InputError(f"The solution of “{self.title}” must call self_check once.")
        answer = Answer(**json.loads(declared[0].answer))
        if not answer.values or not np.isfinite([*answer.values, *answer.tolerances]).all():
            raise InputError(f"The answer to “{self.title}” must be one or more finite numbers.")
        return answer


def exercises(notebook: NotebookNode) -> list[Exercise]:
    """The exercises of a notebook, in order."""
    found = []
    for position, cell in enumerate(notebook.cells):
        if "exercise" in tags(cell):
            after = notebook.cells[position + 1 :]
            solution = takewhile(lambda later: "solution" in tags(later), after)
            found.append(Exercise(cell, list(solution)))
    return found
