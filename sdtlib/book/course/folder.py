"""A course on disk: ``student/`` to hand out, and ``key/`` to keep."""

from collections.abc import Sequence
from pathlib import Path

import joblib
import nbformat
import pandas as pd

from sdtlib.base.tables import to_csv
from sdtlib.book.chapters import Chapter
from sdtlib.book.course.notebooks import ADVICE, answers, key_notebook, student_notebook
from sdtlib.book.execute import Run, execute_once, surroundings
from sdtlib.book.portable import installation


def write_course(chapters: Sequence[Chapter], out: Path, seed: int | None = None) -> None:
    """Run the chapters, unless their runs are cached, and write both folders, which must be new.

    Parameters
    ----------
    seed
        Replaces each chapter's own, in the students' notebooks and in the key alike.
    """
    shared = surroundings()

    def run(chapter: Chapter) -> Run:
        fresh = seed is not None and chapter.defaults.get("seed", seed) != seed
        changes = {"seed": seed} if fresh else {}
        return execute_once(
            chapter, changes, shared, lambda: print(f"{chapter.name}: running", flush=True)
        )

    pool = joblib.Parallel(min(2, joblib.cpu_count()), backend="threading", batch_size=1)
    runs = pool(map(joblib.delayed(run), chapters))
    files = {"student/README.md": _contents(chapters), "key/answers.csv": to_csv(_key(runs))}
    for one in runs:
        files[f"student/{one.chapter.name}.ipynb"] = nbformat.writes(student_notebook(one))
        files[f"key/{one.chapter.name}.ipynb"] = nbformat.writes(key_notebook(one))
    for folder in ("student", "key"):
        (out / folder).mkdir(parents=True)
    for name, text in files.items():
        (out / name).write_text(text, encoding="utf-8", newline="")


def _contents(chapters: Sequence[Chapter]) -> str:
    listed = "\n".join(f"1. [{one.title}]({one.name}.ipynb)" for one in chapters)
    return f"# Your notebooks\n\n{listed}\n\n{installation()}\n\n{ADVICE}\n"


def _key(runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each number in each answer."""
    return pd.DataFrame(
        {
            "chapter": run.chapter.name,
            "seed": run.chapter.values(run.changes).get("seed"),
            "exercise": exercise.title,
            "variable": answer.name,
            "position": position,
            "answer": value,
            "tolerance": tolerance,
        }
        for run in runs
        for exercise, answer in answers(run)
        for position, (value, tolerance) in enumerate(
            zip(answer.values, answer.tolerances, strict=True), 1
        )
    )
