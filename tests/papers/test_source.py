from sdtlib.papers.source import source


def double(x):
    """Twice x.

    More words.
    """
    return 2 * x


def test_the_code_is_shown_without_its_docstring():
    assert source(double) == "```python\ndef double(x):\n    return 2 * x\n```"
