"""The layout of an experiment, as found in its trials and in the terms of a `Design`."""

import pandas as pd


def layout(trials: pd.DataFrame) -> dict[str, str]:
    """``condition_participants``, ``condition_items`` and ``item_roles``, where they apply.

    Real data have gaps, so the majority decides.

    Examples
    --------
    >>> import sdtlib
    >>> layout(sdtlib.simulate(sdtlib.Design.mech(), seed=1))
    {'condition_participants': 'within', 'condition_items': 'between', 'item_roles': 'both'}
    """

    def varies(column: str, *within: str) -> bool:
        distinct = trials.groupby(list(within), observed=True)[column].nunique()
        return bool((distinct[distinct > 0] > 1).mean() > 0.5)

    found = {}
    compared = "condition" in trials and trials["condition"].nunique() > 1
    if compared:
        paired = varies("condition", "participant")
        found["condition_participants"] = "within" if paired else "between"
    if "item" not in trials:
        return found
    if compared and not varies("condition", "item"):
        found["condition_items"] = "between"
    elif compared:
        rotated = paired and not varies("condition", "participant", "item")
        found["condition_items"] = "counterbalanced" if rotated else "within"
    if varies("signal", "participant", "item"):
        return found | {"item_roles": "both"}
    return found | {"item_roles": "counterbalanced" if varies("signal", "item") else "fixed"}
