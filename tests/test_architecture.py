import ast
import re
from pathlib import Path

import sdtlib

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "book/manual" / name).read_text(encoding="utf-8")


def test_a_package_imports_only_from_those_listed_above_it():
    rows = re.findall(r"^\| (`[^|]+)\|", page("architecture.md"), re.M)
    place = {name: k for k, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    forbidden = []
    for path in (ROOT / "sdtlib").rglob("*.py"):
        own = path.relative_to(ROOT / "sdtlib").parts[0].removesuffix(".py")
        if own == "__init__":
            continue
        assert own in place, f"architecture.md does not list {own}"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sdtlib"):
                names = node.module.split(".")[1:2] or [one.name for one in node.names]
                for name in set(names) & set(place) - {own}:
                    if place[name] > place[own] or name == "papers":
                        forbidden.append((path.name, name))
    assert not forbidden


def test_every_public_name_is_in_the_manual_and_every_function_has_an_example():
    for name in sdtlib.__all__:
        assert re.search(rf"`(sdtlib\.)?{name}`", page("library.md")), name
        if name.islower():
            assert ">>>" in getattr(sdtlib, name).__doc__, name
