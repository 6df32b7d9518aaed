"""The one script that every explorer on a page needs. It asks nothing of the network."""

import json
from pathlib import Path

from sdtlib.base.cache import cached

#: A page needs the script if its HTML contains this.
MARK = "<sdt-explorer"


def script() -> str:
    """Vega, Vega-Lite and the ``<sdt-explorer>`` element. Running it twice does no harm."""
    vega = _vega()
    element, style = (
        Path(__file__).with_name(f"explorer.{kind}").read_text("utf-8") for kind in ("js", "css")
    )
    body = f"{{{vega}}}\nconst STYLE = {json.dumps(style)};\n{element}"
    return (
        f'(() => {{\n"use strict";\nif (customElements.get("sdt-explorer")) return;\n{body}}})();'
    )


@cached
def _vega() -> str:
    import vl_convert  # Slow to load, and needed once.

    # Its type stub lacks the default that its documentation gives.
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]
