"""A chapter's exercises: a cell tagged ``exercise``, and the cells tagged ``solution`` after it."""

import ast
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from nbformat import NotebookNode

from sdtlib.base.markup import one_line

#: Names that show a value to come from a sampler or from a simulation study.
SIMULATED = {"draws", "replications", "fit", "fit_nuts", "sample", "power", "plan"}


@dataclass(frozen=True)
class Exercise:
    """An exercise, as its cells describe it.

    Attributes
    ----------
    task, solution
        Positions in the notebook. The first cell of the solution computes the answer.
    name
        The variable to fill: the last that the task names and that cell assigns. Empty if none.
    hint, tolerance
        From that cell's comments ``# Hint: …`` and ``# Tolerance: 0.05``.
    simulated
        Whether the answer has Monte Carlo error.
    """

    title: str
    task: int
    solution: range
    name: str
    hint: str
    tolerance: float | None
    simulated: bool


def exercises(notebook: NotebookNode) -> list[Exercise]:
    """The exercises of a notebook, in order."""
    cells, found = notebook.cells, []
    for task, cell in enumerate(cells):
        if "exercise" not in cell.metadata.tags:
            continue
        solution = list(takewhile(lambda one: "solution" in one.metadata.tags, cells[task + 1 :]))
        code = solution[0].source if solution else ""
        assigned = [name for one in statements(solution[:1]) for name in names(one, ast.Store)]
        name = next((name for name in reversed(assigned) if f"`{name}`" in cell.source), "")
        hint = re.search(r"^# Hint: (.+(?:\n# (?!Tolerance:).+)*)", code, re.M)
        tolerance = re.search(r"^# Tolerance: (\d*\.?\d+)", code, re.M)
        found.append(
            Exercise(
                title=cell.source.partition("\n")[0].lstrip("# "),
                task=task,
                solution=range(task + 1, task + 1 + len(solution)),
                name=name,
                hint=one_line(hint[1].replace("\n#", "")) if hint else "",
                tolerance=float(tolerance[1]) if tolerance else None,
                simulated=name in _simulated(cells[: task + 2]),
            )
        )
    return found


def record(answer: Any) -> None:
    """Print an answer as JSON. `sdtlib.book.execute` has the kernel call this after a solution."""
    print(json.dumps(answer, default=_as_json))


def statements(cells: Iterable[NotebookNode]) -> list[ast.stmt]:
    """The statements of the cells that hold plain Python."""
    found: list[ast.stmt] = []
    for cell in cells:
        try:
            found += ast.parse(cell.source).body if cell.cell_type == "code" else []
        except SyntaxError:  # IPython's magics
            continue
    return found


def names(statement: ast.stmt, use: type[ast.expr_context]) -> list[str]:
    """The variables that a statement reads (``ast.Load``) or assigns (``ast.Store``)."""
    nodes = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [node.id for node in nodes if isinstance(node.ctx, use)]


def _as_json(value: Any) -> Any:
    return np.asarray(value).tolist() if hasattr(value, "__array__") else str(value)


def _simulated(cells: Iterable[NotebookNode]) -> set[str]:
    """The variables that descend from one of `SIMULATED`, or from the seed within a solution."""
    descended: set[str] = set()
    for cell in cells:
        sources = SIMULATED | {"seed"} if "solution" in cell.metadata.tags else SIMULATED
        for statement in statements([cell]):
            nodes = list(ast.walk(statement))
            called = {
                getattr(node.func, "attr", "") for node in nodes if isinstance(node, ast.Call)
            }
            assigned = set(names(statement, ast.Store))
            if isinstance(statement, ast.FunctionDef):
                assigned = {statement.name}
            read = set(names(statement, ast.Load))
            if read & (descended | sources) or called & SIMULATED:
                descended |= assigned
            elif isinstance(statement, ast.Assign):
                descended -= assigned
    return descended
