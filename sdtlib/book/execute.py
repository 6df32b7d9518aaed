"""Run a chapter through papermill, on the interpreter that is running this code."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import joblib
import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from sdtlib.base import cache, errors
from sdtlib.base.errors import SdtError
from sdtlib.base.paths import book_root, cache_root
from sdtlib.book.chapters import Chapter
from sdtlib.book.exercises import exercises

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


@dataclass(frozen=True)
class Run:
    """A chapter, the parameters that were changed, and the notebook with its outputs.

    ``answers`` holds what the solution of each exercise computed, in order.
    """

    chapter: Chapter
    changes: Mapping[str, Any]
    notebook: NotebookNode
    seconds: float
    answers: list[Any] = field(default_factory=list)


class _OwnKernel(AsyncKernelManager):
    """A kernel on this interpreter, whichever ``python3`` kernel is registered."""

    @property
    def kernel_spec(self) -> KernelSpec:
        # -P and ignore_cwd: a stray `random.py` beside the user's data must not be imported.
        launch = ["-P", "-m", "ipykernel_launcher", "--InteractiveShellApp.ignore_cwd=True"]
        return KernelSpec(
            argv=[sys.executable, *launch, "-f", "{connection_file}"], language="python"
        )

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        places = {"SDT_BOOK": book_root(), "SDT_CACHE": cache_root()}
        env = os.environ | {name: str(place.resolve()) for name, place in places.items()}
        # What a cell writes reaches the notebook; the kernel's own streams only repeat it.
        await super().start_kernel(**options | {"env": env, "stdout": DEVNULL, "stderr": DEVNULL})


def prepare(chapter: Chapter, changes: Mapping[str, Any]) -> NotebookNode:
    """The chapter as a notebook without outputs, with the changed parameters in a cell."""
    notebook = jupytext.reads(chapter.source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL})
    if changes:
        notebook = parameterize_notebook(load_notebook_node(notebook), dict(changes))
    return _tidy(notebook)


def execute(
    chapter: Chapter, changes: Mapping[str, Any], progress: bool = False, folder: Path | None = None
) -> Run:
    """Run a chapter afresh, in a folder or here, or raise an ``SdtError`` that names it."""
    start = time.perf_counter()
    try:
        notebook = papermill.execute_notebook(
            _with_probes(prepare(chapter, changes)),
            None,
            progress_bar={"desc": chapter.name, "leave": False, "disable": None}
            if progress
            else False,
            kernel_manager_class=_OwnKernel,
            record_timing=False,
            resources={"metadata": {"path": str(folder or Path.cwd())}},
        )
    except papermill.PapermillExecutionError as error:
        if hasattr(errors, error.ename):
            raise SdtError(f"{chapter.name}: {error.evalue}") from None
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback)).strip()
        raise SdtError(f"{trace}\n\nChapter {chapter.name} failed in the cell above.") from None
    except DeadKernelError:
        raise SdtError(f"{chapter.name}: Python died, perhaps for want of memory.") from None
    for cell in _code(notebook):
        for output in [one for one in cell.outputs if one.get("name") == "stderr"]:
            # Warnings name files on this machine, so they go to the terminal and not the page.
            print(f"{chapter.name}: {output.text.strip()}", file=sys.stderr)
            cell.outputs.remove(output)
    answers = _take_probes(notebook)
    return Run(chapter, changes, _tidy(notebook), time.perf_counter() - start, answers)


def execute_once(
    chapter: Chapter, changes: Mapping[str, Any], shared: str, announce: Callable[[], None]
) -> Run:
    """Like `execute`, but with the outputs of an earlier run of the same code, if there is one.

    Parameters
    ----------
    shared
        The result of `surroundings`.
    announce
        Called if the chapter has to run.
    """

    def outputs() -> tuple[list[NotebookNode], float, list[Any]]:
        announce()
        run = execute(chapter, changes)
        return _code(run.notebook), run.seconds, run.answers

    notebook = prepare(chapter, changes)
    # A text parameter may name a file or folder that the chapter reads.
    inputs = [
        contents(Path(text))
        for name, value in chapter.values(changes).items()
        if chapter.parameters[name].kind is str and not chapter.parameters[name].choices
        for text in (value if isinstance(value, list) else [value])
        if os.path.exists(text)  # noqa: PTH110 (Path("") exists, and a long text makes Path raise)
    ]
    code = [cell.source for cell in _code(notebook)]
    asked = [one.name for one in exercises(notebook)]
    digest = cache.key("chapter", code, asked, inputs, shared, source=())
    executed, seconds, answers = cache.remember(digest, outputs)
    for cell, done in zip(_code(notebook), executed, strict=True):
        cell.update(outputs=done.outputs, execution_count=done.execution_count)
    return Run(chapter, changes, notebook, seconds, answers)


def surroundings() -> str:
    """A digest of what any chapter may depend on: the library, ``data/`` and every package."""
    # Importing setuptools puts its private packages on the path, which changes no result.
    installed = (one for one in distributions() if Path(str(one.locate_file(""))).name != "_vendor")
    packages = sorted({f"{one.name} {one.version}" for one in installed})
    return cache.key(contents(book_root() / "data"), packages, sys.version)


def contents(path: Path) -> list[tuple[str, str]]:
    """The name and digest of a file, or of every file below a folder."""
    files = [file for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    return [(file.relative_to(path).as_posix(), joblib.hash(file.read_bytes())) for file in files]


def _with_probes(notebook: NotebookNode) -> NotebookNode:
    """Follow each answer with a cell that prints it, before a later cell can reuse its name."""
    for one in reversed(exercises(notebook)):
        code = f"__import__('sdtlib.book.exercises').book.exercises.record({one.name or None})"
        probe = nbformat.v4.new_code_cell(code, metadata={"tags": ["probe"]})
        notebook.cells.insert(one.task + 2, probe)
    return notebook


def _take_probes(notebook: NotebookNode) -> list[Any]:
    """Remove those cells, and return what they printed."""
    probes = [cell for cell in notebook.cells if "probe" in cell.metadata.tags]
    notebook.cells = [cell for cell in notebook.cells if "probe" not in cell.metadata.tags]
    for count, cell in enumerate(_code(notebook), 1):
        cell.execution_count = count
    return [json.loads("".join(output.text for output in cell.outputs)) for cell in probes]


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _tidy(notebook: NotebookNode) -> NotebookNode:
    """Drop paths, times and random ids, so that the same run gives the same file."""
    notebook.metadata.pop("papermill", None)
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.get("tags", [])})
    return notebook
