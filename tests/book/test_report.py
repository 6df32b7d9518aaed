import shlex

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from chapter_checks import CUT_OFF
from tiny_book import HOSTILE, edit, tiny_book

from sdtlib.base.errors import InputError, SdtError
from sdtlib.base.output import output_folder
from sdtlib.book.chapters import find
from sdtlib.book.execute import Run
from sdtlib.book.report import _record, draft_report, write_report
from sdtlib.cli import main, parser
from sdtlib.cli.options import given_values

CHANGES = {
    "seed": 5,
    "label": HOSTILE,
    "ropes": [0.2],
    "item_correlation": {"dprime/criterion": 0.3},
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A report, written over an earlier one and beside a user's file."""
    with tiny_book(tmp_path_factory.mktemp("report")) as root:
        out = root / "résultats {1}"
        with output_folder(out, "run") as draft:
            (draft / "tables").mkdir()
            for name in ("tables/earlier.csv", "report.html"):
                (draft / name).write_text("old")
        (out / "tables/mine.csv").write_text("mine")
        write_report("rich", CHANGES, out)
    return out


@pytest.fixture(scope="module")
def page(out):
    return BeautifulSoup((out / "report.html").read_bytes(), "html.parser")


def test_tables_replace_the_earlier_ones_only(out):
    assert {file.name for file in (out / "tables").iterdir()} == {"mine.csv", "wide.csv"}
    assert pd.read_csv(out / "tables/wide.csv")["column_1"][0] == pytest.approx(1 / 3, abs=1e-15)


def test_each_figure_is_saved_in_three_formats(out):
    files = {file.name: file.read_bytes() for file in (out / "figures").iterdir()}
    assert set(files) == {"line.png", "line.pdf", "line.svg"}
    assert files["line.pdf"].startswith(b"%PDF") and b"<svg" in files["line.svg"]
    assert '"pdf"' not in (out / "report.ipynb").read_text("utf-8")


def test_users_text_stays_literal(page):
    assert f"{HOSTILE} gives 46." in [p.text for p in page.select("p")]
    assert page.img["alt"] == HOSTILE
    for place in ("figcaption .caption-text", "caption .caption-text", "th", "td"):
        assert page.select_one(place).text == HOSTILE
    assert not page.select("script")


def test_references_are_resolved(page):
    text = " ".join(page.main.text.split())
    assert "As Ames (2001) says" in text
    assert "see Figure 1, Table 1 and “Plain chapter”." in text
    assert ["Cited" in entry.text for entry in page.select(".citation")] == [True]
    assert len(page.select("math")) == 2


def test_code_is_shown_folded_or_left_out(page):
    def folds(name):
        return [bool(pre.find_parent("details")) for pre in page.select("pre") if name in pre.text]

    assert (folds("shown_code"), folds("folded_code"), folds("hidden_code")) == (
        [False],
        [True],
        [],
    )
    (solution,) = page.select("details.sdt-solution")
    assert "answer = 2" in solution.text
    assert "The answer is 2." in solution.text


def test_recorded_command_gives_the_same_parameters(page, book):
    arguments = parser().parse_args(shlex.split(page.select("pre")[-1].text)[1:])
    chapter = find(arguments.chapter)
    assert chapter.check(given_values(arguments, chapter.parameters)) == CHANGES


def test_notebook_is_valid_and_names_no_path(out):
    notebook = nbformat.read(out / "report.ipynb", 4)
    nbformat.validate(notebook)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert not any(o.output_type == "stream" for c in notebook.cells for o in c.get("outputs", []))
    assert out.parent.parent.name not in nbformat.writes(notebook)


def test_a_report_of_saved_results_lists_no_default(book):
    edit(book / "notebooks/start/plain.py", "seed = 1", 'seed = 1\n# A folder.\nresults = ""')
    run = Run(find("plain"), {"results": ".", "notes": "x"}, nbformat.v4.new_notebook(), 0)
    record = _record(run, ["sdt"])
    assert "`notes`" in record and "`seed`" not in record


def test_other_chapters_are_linked_or_not_recommended(page, book):
    assert "Read more" not in page.text
    (mention,) = page.select('a[href="#other-pages"]')
    (entry,) = page.select("#other-pages li")
    assert entry.text == f"{mention.text}: sdt run plain --out DIR"
    assert mention.text == "“Plain chapter”"
    edit(book / "_config.yml", 'baseurl: ""', "baseurl: https://example.org/book/")
    linked = BeautifulSoup(write_report("rich", {}, book / "out").read_bytes(), "html.parser")
    assert not linked.select("#other-pages")
    assert {link.text: link["href"] for link in linked.select("a[href^=http]")} == dict.fromkeys(
        ["“Plain chapter”", "more"], "https://example.org/book/notebooks/start/plain.html#plain"
    )


@pytest.mark.parametrize("paper_mm", [210, 216], ids=["A4", "Letter"])
def test_a_wide_table_prints_whole_and_copies_as_rows(out, phone, paper_mm):
    page = phone(out, "report.html")
    page.set_viewport_size({"width": round((paper_mm - 2 * 15) / 25.4 * 96), "height": 900})
    copied = page.evaluate("""() => {
        getSelection().selectAllChildren(document.querySelector("tbody"));
        return getSelection().toString();
    }""")
    assert copied.strip().split("\t")[1:4] == ["0.00", "0.33", "0.67"]
    page.emulate_media(media="print")
    assert not page.evaluate(CUT_OFF)


def test_report_opens_alone_on_a_phone(out, page, phone):
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert all(tag["href"].startswith(("#", "data:")) for tag in page.select("[href]"))
    assert phone(out, "report.html").evaluate("document.images[0].naturalWidth") > 0


def test_a_users_file_is_never_overwritten_or_removed(book):
    (book / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not from an earlier run"):
        write_report("plain", {}, book)
    assert (book / "report.html").read_text() == "mine"


def test_an_unconverged_fit_is_one_line_that_names_the_chapter(book):
    failure = (
        "from sdtlib.base.errors import ConvergenceError\nraise ConvergenceError('R-hat is 2.')"
    )
    edit(book / "notebooks/start/plain.py", "from pathlib import Path", failure)
    with pytest.raises(SdtError, match=r"^plain: R-hat is 2\.$"):
        write_report("plain", {}, book / "out")
    assert not (book / "out").exists()


def test_out_that_is_a_file_is_refused(book, capsys):
    assert main(["run", "plain", "--out", "_toc.yml"]) == 2
    assert "_toc.yml" in capsys.readouterr().err


def test_a_report_reads_results_from_its_own_draft_and_does_not_name_it(book):
    chapter = book / "notebooks/start/plain.py"
    edit(chapter, 'notes = ""', 'results = ""')
    edit(
        chapter, 'Path(notes).read_text("utf-8") if notes else ""', 'Path(results, "a").read_text()'
    )
    with output_folder(book / "out", "analyze") as draft:
        (draft / "a").write_text("freshly saved")
        draft_report("plain", {}, draft, results=draft)
    for name in ("report.html", "report.ipynb"):
        text = (book / "out" / name).read_text("utf-8")
        assert "freshly saved" in text
        assert ".sdt/" not in text
