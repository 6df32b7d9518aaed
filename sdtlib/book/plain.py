"""MyST as the plain Markdown that JupyterLab renders, for notebooks that leave the website."""

import re
from collections.abc import Iterable, MutableMapping
from functools import cached_property
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin
from pybtex.database import Entry, parse_file
from pybtex.richtext import Text

from sdtlib.base.markup import listing, one_line
from sdtlib.base.paths import book_root
from sdtlib.book.chapters import chapters, heading

BLOCKS = MarkdownIt().use(colon_fence_plugin).use(deflist_plugin).use(myst_block_plugin)
# Escapes and code are matched too, so that a role inside them is passed over.
INLINE = re.compile(
    r"\\.|\$\$(?P<maths>.+?)\$\$(?: *\([\w-]+\)$)?"
    r"|(?:\{(?P<role>[\w:-]+)\})?(?P<ticks>`+)(?P<content>.+?)(?P=ticks)",
    re.S | re.M,
)
KINDS = {"fig": "Figure", "tab": "Table"}


class Plain:
    """Converts the text of one chapter.

    Parameters
    ----------
    labels
        Its figures and tables in order. One that it meets later takes the next number.

    Examples
    --------
    >>> print(Plain(["fig-a", "fig-b"]).text(":::{tip}\\nSee {numref}`fig-b`.\\n:::"))
    > **Tip**
    >
    > See Figure 2.
    """

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self.labels = list(labels)
        #: The works that the text has cited so far.
        self.cited: dict[str, Entry] = {}

    def text(self, myst: str) -> str:
        """The text without roles, directives, labels or definition lists."""
        lines, blocks = myst.split("\n"), []
        for token in BLOCKS.parse(myst):
            if token.level == 0 and token.map:
                blocks.append(self._block(token, "\n".join(lines[slice(*token.map)]).rstrip()))
        return "\n\n".join(filter(None, blocks))

    def output(self, output: MutableMapping[str, Any]) -> None:
        """Convert, in place, what `sdtlib.page` displayed. Any other output is left as it is."""
        mark, data = output.get("metadata", {}).get("sdt"), output.get("data", {})
        if mark and "text/markdown" in data:
            number = f"**{self._number(mark['label'])}.** " if mark.get("label") else ""
            data["text/markdown"] = number + self.text(data["text/markdown"])

    def _block(self, token: Token, source: str) -> str:
        if token.type.startswith("myst_"):
            return ""
        if directive := re.match(r"\{([\w:-]+)\}(.*)", token.info.strip()):
            return self._directive(directive[1], directive[2].strip(), token.content)
        if token.type in ("fence", "code_block"):
            return source
        if token.type == "dl_open":
            source = re.sub(r"^(\S.*)\n+: ", r"- **\1**: ", source, flags=re.M)
        return INLINE.sub(self._inline, source)

    def _directive(self, name: str, title: str, content: str) -> str:
        body = re.sub(r"\A(:[\w-]+:.*\n)+", "", content).strip("\n")
        if name in ("code", "code-block"):
            return f"```{title}\n{body}\n```"
        if name == "math":
            return self.text(f"$${title}{body}$$")
        if name == "raw":
            return body
        inner = self.text(f"**{title or name.capitalize()}**\n\n{body}")
        return "\n".join(f"> {line}".rstrip() for line in inner.split("\n"))

    def _inline(self, found: re.Match[str]) -> str:
        if found[0] == r"\$":
            # MathJax pairs dollar signs after Markdown has removed their escapes.
            return r"<span>\$</span>"
        if found["maths"]:
            # On one line, because JupyterLab would read a quotation's `>` as part of the maths.
            maths = one_line(found["maths"])
            broken = "\\\\" in maths and "\\begin" not in maths
            return rf"$$\begin{{aligned}}{maths}\end{{aligned}}$$" if broken else f"$${maths}$$"
        return self._role(found["role"], one_line(found["content"])) if found["role"] else found[0]

    def _role(self, role: str, content: str) -> str:
        if role.startswith("cite"):
            return self._citation(role, content)
        if role == "math":
            return f"${content}$"
        if worded := re.fullmatch(r"(.+?) *<[^<>]+>", content):
            return worded[1]
        if role == "numref":
            return self._number(content)
        if role in ("ref", "doc"):
            return f"“{heading(Path(content).name) or content.replace('_', ' ')}”"
        return content

    def _number(self, label: str) -> str:
        prefix, _, name = label.partition("-")
        kind = KINDS.get(prefix, "Part")
        if label not in self.labels:
            homes = [one.title for one in chapters().values() if f'"{name}"' in one.source]
            if homes:
                return f"a {kind.lower()} in “{homes[0]}”"
            self.labels.append(label)
        return f"{kind} {[one for one in self.labels if one.startswith(prefix)].index(label) + 1}"

    def _citation(self, role: str, keys: str) -> str:
        textual, works = role.startswith("cite:t"), []
        for key in re.split(r" *, *", keys):
            if key not in self._entries:
                works.append(key)
                continue
            entry = self.cited[key] = self._entries[key]
            people = entry.persons.get("author") or entry.persons.get("editor", [])
            surnames = [_decode(" ".join(one.prelast_names + one.last_names)) for one in people]
            who = f"{surnames[0]} et al." if len(surnames) > 2 else listing(surnames, key)
            year = entry.fields.get("year", "n.d.")
            works.append(f"{who} ({year})" if textual else f"{who}, {year}")
        return listing(works) if textual else f"({'; '.join(works)})"

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        files = book_root().glob("book/references/*.bib")
        read = (parse_file(str(file), encoding="utf-8").entries for file in files)
        return {key: entry for entries in read for key, entry in entries.items()}


_hooks: list[Any] = []


def show_plain(labels: Iterable[str] = ()) -> None:
    """From now on, convert what `sdtlib.page` displays in this kernel. See `Plain`."""
    plain, publisher = Plain(labels), getattr(get_ipython(), "display_pub", None)

    def hook(message: dict[str, Any]) -> dict[str, Any]:
        plain.output(message["content"])
        return message

    if publisher is not None and hasattr(publisher, "register_hook"):
        while _hooks:
            publisher.unregister_hook(_hooks.pop())
        _hooks.append(hook)
        publisher.register_hook(hook)


def _decode(latex: str) -> str:
    return str(Text.from_latex(latex))
