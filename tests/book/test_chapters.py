import ast
from collections import Counter

import pytest
from tiny_book import edit

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import Parameter
from sdtlib.book.chapters import chapters, find, listed


def test_comments_describe_parameters(book):
    parameters = find("rich").parameters
    assert parameters["ropes"] == Parameter(float, "Half-widths, in d′ units.", 0.01, 1, many=True)
    assert parameters["rounding"] == Parameter(str, "How to round.", choices=("even", "up"))
    assert "participants" in parameters
    assert "participants" not in find("plain").parameters


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("extra = 1", "extra needs a comment"),
        ("# Extra.\nextra = 1 + seed", "extra must be a literal"),
        ("# Extra. [0, 1]\nextra = 2", "from 0 to 1, not 2"),
        ("# Extra.\nextra = None", "extra must be a number, text"),
        ("import os", "is not `name = literal`"),
    ],
)
def test_faulty_parameters_cell_is_named(book, line, message):
    edit(book / "notebooks/start/plain.py", "seed = 1\n", f"seed = 1\n{line}\n")
    with pytest.raises(InputError, match=f"cell of plain.*{message}"):
        find("plain").check({})


@pytest.mark.parametrize("chapter", chapters().values(), ids=lambda chapter: chapter.name)
def test_real_chapter_is_listed_labelled_and_has_parameters(chapter):
    assert chapter.path in listed()
    assert f"# ({chapter.name})=\n# # " in chapter.source
    assert chapter.values({})


def test_real_figures_and_tables_have_unique_names():
    names = Counter()
    for chapter in chapters().values():
        own = set()  # The branches of an `if` may share a name.
        for node in ast.walk(ast.parse(chapter.source)):
            match node:
                case ast.Call(
                    func=ast.Name(id="figure" | "table" as kind),
                    args=[_, ast.Constant(value=name), *_],
                ):
                    own.add((kind, name))
        names.update(own)
    assert not [name for name, count in names.items() if count > 1]
