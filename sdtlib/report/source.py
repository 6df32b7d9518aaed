"""The analysis that a report is about: a saved one, or one that a settings file describes."""

from typing import Any

from sdtlib.analysis.results import Analysis
from sdtlib.analysis.running import analyze
from sdtlib.analysis.saving import load
from sdtlib.analysis.settings import read_settings
from sdtlib.base.errors import InputError

#: The chapter's defaults, which are `analyze`'s. Any other value was asked for.
DEFAULTS = {"correction": "loglinear", "seed": 1, "draws": 1000}


def find_analysis(results: str, settings: str, **options: Any) -> Analysis:
    """Load the folder ``results``; or analyse ``settings``, overridden by the changed options."""
    changed = {name: value for name, value in options.items() if value != DEFAULTS[name]}
    if not results:
        data, given = read_settings(settings)
        return analyze(data, **given | changed)
    if unused := ["settings", *changed] if settings else list(changed):
        raise InputError(
            f"{results} holds a finished analysis, which {unused[0]} cannot change. To analyse "
            "again, leave out results, and give that folder's settings.yml as settings."
        )
    analysis = load(results)
    if not isinstance(analysis, Analysis):
        raise InputError(f"{results} is one fit. A report needs the folder of an analysis.")
    return analysis
