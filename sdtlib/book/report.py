"""One chapter as a report: a self-contained HTML file, the executed notebook and its tables."""

import base64
import json
import mimetypes
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from bs4 import BeautifulSoup

from sdtlib.base.errors import InputError
from sdtlib.base.markup import escape
from sdtlib.base.values import spell
from sdtlib.book import myst
from sdtlib.book.chapters import find
from sdtlib.book.execute import Run, execute
from sdtlib.book.render import STATIC, render, settings, software
from sdtlib.explorers.script import MARK, script

#: Lists the files in a folder that a report wrote, and that the next may replace or remove.
MANIFEST = ".sdt-report.json"


def write_report(
    chapter: str, parameters: Mapping[str, Any], out: Path, command: Sequence[str] | None = None
) -> Path:
    """Run a chapter afresh, and write ``report.html``, ``report.ipynb`` and ``tables/*.csv``.

    Parameters
    ----------
    chapter
        Its name.
    parameters
        The values that differ from its defaults.
    out
        The folder to write in. An earlier report there is replaced; nothing else is touched.
    command
        The words of the command that repeats the report, if that is not ``sdt run``.

    Returns
    -------
    Path
        The HTML file.
    """
    found, out = find(chapter), Path(out)
    changes = found.check(parameters)
    out.mkdir(parents=True, exist_ok=True)
    _ours(out, ["report.html", "report.ipynb"])
    run = execute(found, changes, progress=True)
    if command is None:
        pairs = [word for name, value in changes.items() for word in ("-p", name, spell(value))]
        command = ["sdt", "run", found.name, *pairs, "--out", "report"]
    files = {f"tables/{table.name}.csv": table.csv for table in myst.marks(run.notebook, "table")}
    files |= {"report.ipynb": nbformat.writes(run.notebook), "report.html": _html(run, command)}

    _write(out / MANIFEST, json.dumps(sorted(_ours(out, files) | set(files))))
    for name, text in files.items():
        _write(out / name, text)
    remove_report(out, keep=files)
    return out / "report.html"


def remove_report(out: Path, keep: Collection[str] = ()) -> None:
    """Remove what earlier reports wrote in a folder, and nothing else."""
    stale = _ours(out, ()) - set(keep)
    for file in (*out.glob("report.*"), *out.glob("tables/*.csv")):
        if file.relative_to(out).as_posix() in stale:
            file.unlink()
    if stale:
        _write(out / MANIFEST, json.dumps(sorted(keep)))


def _ours(out: Path, wanted: Collection[str]) -> set[str]:
    """The files that earlier reports wrote; an error if another has one of the wanted names."""
    manifest = out / MANIFEST
    ours = set(json.loads(manifest.read_bytes()) if manifest.exists() else [])
    for name in wanted:
        if name not in ours and (out / name).exists():
            raise InputError(
                f"{out / name} exists and is not from an earlier report. "
                "Move it, or choose another folder."
            )
    return ours


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    aside = path.with_name(f".{path.name}.part")
    aside.write_text(text, encoding="utf-8")
    aside.replace(path)


def _html(run: Run, command: Sequence[str]) -> str:
    with TemporaryDirectory() as temporary:
        source, out = Path(temporary, "source"), Path(temporary, "html")
        source.mkdir()
        text = myst.page(run, source)
        if "{cite" in text:
            text += "\n## References\n\n```{bibliography}\n```\n"
        (source / f"{run.chapter.name}.md").write_text(text + _record(run, command), "utf-8")
        config = settings() | {
            "extensions": [
                "myst_parser",
                "sphinx_design",
                "sdtlib.book.extension",
                "sdtlib.book.standalone",
            ],
            "root_doc": run.chapter.name,
            "html_theme": "basic",
            "html_permalinks": False,
            "html_scaled_image_link": False,
            "html_use_index": False,
            "pygments_style": "a11y-high-contrast-light",
            "templates_path": [str(STATIC / "report")],
        }
        for warning in render(source, out, config):
            print(warning, file=sys.stderr)
        page = BeautifulSoup((out / f"{run.chapter.name}.html").read_bytes(), "html.parser")
        for image in page.select('img[src^="_images/"]'):
            file = out / str(image["src"])
            data = base64.b64encode(file.read_bytes()).decode()
            image["src"] = f"data:{mimetypes.guess_type(file)[0]};base64,{data}"
        for table in page.select("table"):
            table.wrap(page.new_tag("div", attrs={"class": "sdt-scroll", "tabindex": "0"}))
        sheets = [out / "_static/pygments.css", STATIC / "report.css", STATIC / "page.css"]
        page.select("style")[0].string = "\n".join(one.read_text("utf-8") for one in sheets)
        if MARK in text:
            page.select("body")[0].append(page.new_tag("script", string=script()))
        return str(page)


def _record(run: Run, command: Sequence[str]) -> str:
    versions = escape(", ".join(f"{name} {number}" for name, number in software().items()))
    blocks = [
        "\n## How this report was made",
        f"It ran on {date.today().isoformat()}, with {versions}. This command repeats it:",
        myst.fence("text", shlex.join(command)),
    ]
    if run.chapter.parameters:
        blocks += ["Values in bold were set for this run.", myst.parameter_table(run)]
    return "\n\n".join(blocks) + "\n"
