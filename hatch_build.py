"""Put the book's sources into the wheel, as ``sdtlib/_book``."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BookHook(BuildHookInterface):
    """An editable install reads the checkout, so it gets no copy that could go stale."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            root = Path(self.root)
            for file in runpy.run_path(str(root / "sdtlib/book/sources.py"))["source_files"](root):
                build_data["force_include"][str(root / file)] = f"sdtlib/_book/{file.as_posix()}"
