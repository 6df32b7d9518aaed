"""Davis's (2015) feedback experiment: its conditions, and counts recovered from its rates."""

import numpy as np
import pandas as pd

from sdtlib.errors import unknown
from sdtlib.published import published

#: Signal trials per listener and condition; there were as many noise trials.
TRIALS = 250

#: The outcomes that received feedback in each condition, in the order of Table 1.
FEEDBACK = {
    "none": (),
    "H": ("H",),
    "M": ("M",),
    "FA": ("FA",),
    "CR": ("CR",),
    "H+M": ("H", "M"),
    "H+FA": ("H", "FA"),
    "H+CR": ("H", "CR"),
    "H+M+FA": ("H", "M", "FA"),
    "all": ("H", "M", "FA", "CR"),
}
INCOMPLETE = [name for name, outcomes in FEEDBACK.items() if 0 < len(outcomes) < 4]
SINGLE = [name for name, outcomes in FEEDBACK.items() if len(outcomes) == 1]
PAIRS = [name for name, outcomes in FEEDBACK.items() if len(outcomes) == 2]

ROUNDINGS = {"even": np.rint, "up": np.ceil, "down": np.floor}


def counts(rounding: str = "even") -> pd.DataFrame:
    """The four counts of each listener in each condition, as 250 × the published rate.

    Parameters
    ----------
    rounding
        Where a half goes: to the ``"even"`` neighbour, ``"up"`` or ``"down"``.

    Examples
    --------
    >>> counts().iloc[0].tolist()[:2], int(counts()["hits"][0]), int(counts("up")["hits"][0])
    (['none', 's1'], 172, 173)
    """
    if rounding not in ROUNDINGS:
        raise unknown("rounding", rounding, ROUNDINGS)
    table = published("davis_table1")
    # Through whole hundredths, so that a half is exactly a half in floating point.
    hundredths = (100 * table[["hit_rate", "false_alarm_rate"]]).round()
    yes = ROUNDINGS[rounding](hundredths * TRIALS / 100).astype(int)
    return table[["condition", "participant"]].assign(
        hits=yes["hit_rate"],
        misses=TRIALS - yes["hit_rate"],
        false_alarms=yes["false_alarm_rate"],
        correct_rejections=TRIALS - yes["false_alarm_rate"],
    )
