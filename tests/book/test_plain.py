import pytest
from tiny_book import HOSTILE

from sdtlib.base.markup import escape
from sdtlib.book.plain import Plain


@pytest.mark.parametrize(
    ("myst", "plain"),
    [
        ("(rich)=\n# Title\n\n% A comment\nText.", "# Title\n\nText."),
        (
            "{cite:t}`ames2001` {cite:p}`ames2001,\nbell2002`",
            "Ames (2001) (Ames, 2001; Bell, 2002)",
        ),
        ("{cite:t}`two` {cite:p}`three`", "Bürkner and van Dam (2003) (Ash et al., 2004)"),
        ("{ref}`plain`, {ref}`this\none <plain>`", "“Plain chapter”, this one"),
        ("{numref}`tab-b`, {numref}`fig-b`, {numref}`fig-new`", "Table 1, Figure 2, Figure 3"),
        ("$$\nP = a\n+ b\n- c\n$$\n\nSo.", "$$P = a + b - c$$\n\nSo."),
        ("Then\n\n$$P = a\n  + b.$$", "Then\n\n$$P = a + b.$$"),
        (":::{seealso}\nx\n:::\nAfter.", "> **See also**\n>\n> x\n\nAfter."),
        (":::{admonition} Aim\n:class: tip\n- a\n- b\n:::", "> **Aim**\n>\n> - a\n> - b"),
        ("::::{note}\n:::{tip}\nx\n:::\n::::", "> **Note**\n>\n> > **Tip**\n> >\n> > x"),
        ("```{note}\n$$\na\n$$ (eq)\n```", "> **Note**\n>\n> $$a$$"),
        ("`x`\n: One\n  line.\n\ny\n: Two.", "- **`x`**: One\n  line.\n\n- **y**: Two."),
        (r"\$5 or \$6", r"<span>\$</span>5 or <span>\$</span>6"),
    ],
)
def test_myst_becomes_plain_markdown(book, myst, plain):
    (book / "book/references/c.bib").write_text(
        r"@misc{two, author={B{\"u}rkner, P. and van Dam, A.}, year={2003}}"
        "@misc{three, author={Ash, A. and Birch, B. and Cedar, C.}, year={2004}}"
    )
    assert Plain(["fig-a", "tab-b", "fig-b"]).text(myst) == plain


@pytest.mark.parametrize(
    "text",
    [
        "```text\n{ref}`plain`\n:::{note}\n(x)=\n```",
        "``{ref}`plain` `` and $\\hat{a}$ `b`",
        "| a | b |\n|:--|--:|\n| 1 | 2 |",
        escape(HOSTILE.replace("$", "")),
    ],
)
def test_code_maths_tables_and_users_text_are_left_alone(text):
    assert Plain().text(text) == text
