from docutils.core import publish_doctree

from sdtlib.book.typography import _finish


def test_subscripts_and_stops_are_mended_outside_code():
    tree = publish_doctree("See *Why?*. Then μ_c, ``σ_d`` and *this*.")
    _finish(None, tree, "page")
    assert tree.astext() == "See Why? Then μc, σ_d and this."
    assert "<subscript>c</subscript>" in str(tree)
