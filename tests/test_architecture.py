import ast
import re
from pathlib import Path

import sdtlib

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "book/manual" / name).read_text(encoding="utf-8")


def test_modules_import_only_from_earlier_stages():
    rows = re.findall(r"^\| (\d+)\. [^|]+\|([^|]+)\|", page("architecture.md"), re.M)
    stages = {name: int(stage) for stage, names in rows for name in re.findall(r"`(\w+)`", names)}
    backwards = []
    for path in (ROOT / "sdtlib").rglob("*.py"):
        own = path.relative_to(ROOT / "sdtlib").parts[0].removesuffix(".py")
        if own == "__init__":
            continue
        assert own in stages, f"architecture.md does not list {own}"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sdtlib"):
                names = node.module.split(".")[1:2] or [one.name for one in node.names]
                backwards += [(own, name) for name in names if stages.get(name, 0) > stages[own]]
    assert not backwards


def test_every_public_name_is_in_the_manual_and_every_function_has_an_example():
    for name in sdtlib.__all__:
        assert re.search(rf"`(sdtlib\.)?{name}`", page("library.md")), name
        if name.islower():
            assert ">>>" in getattr(sdtlib, name).__doc__, name
