"""The website: run the chapters, stage every page in ``_build/source``, and render it."""

import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib
import nbformat
from filelock import FileLock
from jupyter_book.config import get_final_config

from sdtlib.book import myst
from sdtlib.book.chapters import Chapter, listed
from sdtlib.book.execute import Run, contents, execute_once, prepare, surroundings
from sdtlib.book.render import STATIC, render, settings, software
from sdtlib.book.sources import source_files
from sdtlib.errors import InputError, SdtError
from sdtlib.markup import markdown_table
from sdtlib.paths import BUNDLED, book_root

INSTALL = (
    "This notebook is a chapter of an executable book, and needs the book's library, `sdtlib`. "
    'In a copy of the book\'s repository, `pip install ".[lab]"` (Python 3.12 or later) installs '
    "it, with JupyterLab. Then change anything in the first code cell and run all cells."
)


def build_site(changes: Mapping[str, Mapping[str, Any]]) -> Path:
    """Build ``_build/html``, and return its first page. A failed build leaves the last good one.

    Parameters
    ----------
    changes
        The checked parameter values that differ from the defaults, by chapter.
    """
    root = book_root().resolve()
    if root == BUNDLED:
        raise InputError("This folder holds no copy of the book. Make one with `sdt new DIR`.")
    build = root / "_build"
    source, draft, site = build / "source", build / "draft", build / "html"
    build.mkdir(exist_ok=True)
    with FileLock(build / "lock"):
        shared = surroundings()
        runs = _run_all(changes, shared)
        for folder in (source, draft):
            shutil.rmtree(folder, ignore_errors=True)
        _stage(root, runs, source)
        digest, stamp = joblib.hash([contents(source), shared]), site / ".digest"
        if not (stamp.exists() and stamp.read_text(encoding="utf-8") == digest):
            _tell("Rendering the pages")
            # Always every page: Sphinx's incremental build misses a reference that an edit to
            # another page has broken, and forgets the warnings of pages that it skips.
            if warnings := render(source, draft, _config(source)):
                raise SdtError("\n".join([f"The pages staged in {source} have faults:", *warnings]))
            (draft / stamp.name).write_text(digest, encoding="utf-8")
            shutil.rmtree(site, ignore_errors=True)
            draft.rename(site)
    return site / "index.html"


def _tell(message: str) -> None:
    sys.stdout.write(f"{message}\n")
    sys.stdout.flush()


def _run_all(changes: Mapping[str, Mapping[str, Any]], shared: str) -> list[Run]:
    book, done = [Chapter(path) for path in listed()], []

    def run(chapter: Chapter) -> Run:
        started = []

        def announce() -> None:
            started.append(chapter)
            _tell(f"        {chapter.name}: running")

        result = execute_once(chapter, changes.get(chapter.name, {}), shared, announce)
        done.append(chapter)
        outcome = f"{result.seconds:.0f} s" if started else "unchanged"
        _tell(f"{f'[{len(done)}/{len(book)}]':>7} {chapter.name}: {outcome}")
        return result

    # Two at a time, because imports and compilation use one core. Each has a kernel of its own.
    pool = joblib.Parallel(min(2, joblib.cpu_count()), backend="threading", batch_size=1)
    return pool(map(joblib.delayed(run), book))


def _stage(root: Path, runs: list[Run], source: Path) -> None:
    """Lay out the pages. Those of ``book/`` go at the top, so that the site opens on its index."""
    for file in source_files(root / "book", ["."]):
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / "book" / file, source / file)
    (source / "_static").mkdir(exist_ok=True)
    shutil.copyfile(STATIC / "page.css", source / "_static/page.css")
    shutil.copyfile(root / "_config.yml", source / "_config.yml")
    toc = (root / "_toc.yml").read_text(encoding="utf-8")
    (source / "_toc.yml").write_text(re.sub(r"(: *[\"']?)book/", r"\1", toc), encoding="utf-8")
    for run in runs:
        page = source / run.chapter.path.relative_to(book_root()).with_suffix(".md")
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(myst.page(run, page.parent, _setup(run)), encoding="utf-8")
        notebook = prepare(run.chapter, run.changes)
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(INSTALL, id="install"))
        nbformat.write(notebook, page.with_suffix(".ipynb"))
    (source / "record.md").write_text(_record(runs), encoding="utf-8")


def _setup(run: Run) -> str:
    name = run.chapter.name
    change = f"Change them with `sdt run {name} -p NAME VALUE --out DIR`."
    if run.changes:
        change = f"Values in bold were set for this build. {change}"
    table = myst.fold("Parameters of this run", [myst.parameter_table(run), change], "parameters")
    return f"{{download}}`Download this chapter as a notebook <{name}.ipynb>`\n\n{table}"


def _record(runs: list[Run]) -> str:
    chapters = [
        [
            f"{{doc}}`/notebooks/{run.chapter.path.parent.name}/{run.chapter.name}`",
            str(run.chapter.values(run.changes).get("seed", "")),
            ", ".join(f"`{name}`" for name in run.changes) or "none",
            f"{run.seconds:.0f}",
        ]
        for run in runs
    ]
    header = ["Chapter", "Seed", "Parameters changed", "Seconds"]
    blocks = [
        "(record)=\n# How this book was built",
        "## Seeds and run times",
        "Each time is that of the chapter's latest run, in which it may have shared the machine "
        "with another chapter, or found some of its fits already in the cache.",
        markdown_table(header, chapters, right=[False, True, False, True]) if runs else "",
        "## Versions",
        markdown_table(["Software", "Version"], software().items()),
    ]
    return "\n\n".join(blocks) + "\n"


def _config(source: Path) -> dict[str, Any]:
    config, _ = get_final_config(
        user_yaml=source / "_config.yml",
        cli_config={"latex_individualpages": False, "external_toc_path": str(source / "_toc.yml")},
        sourcedir=source,
    )
    # These two load scripts from other sites, for features that the book does not use.
    unused = ("sphinx_thebe", "sphinx_comments")
    extensions = [name for name in config["extensions"] if name not in unused]
    config.pop("comments_config", None)
    config["exclude_patterns"] = [*config["exclude_patterns"], "**.ipynb"]
    return config | settings() | {"extensions": [*extensions, "sdtlib.book.extension"]}
