"""Show a library function in a chapter, so that the reader sees the code that really runs."""

import inspect
import re
from collections.abc import Callable
from typing import Any


def source(function: Callable[..., Any]) -> str:
    """The function's source without its docstring, as a Markdown code block for `page.say`."""
    code = re.sub(r'(?ms)^ +""".*?"""\n', "", inspect.getsource(function), count=1)
    return f"```python\n{code}```"
