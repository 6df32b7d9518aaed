"""The quantitative claims of each document, with computed verdicts."""

REPRODUCED, PARTLY = "reproduced", "partly"
NOT_REPRODUCED, UNCHECKABLE = "not reproduced", "cannot be checked"
VERDICTS = (REPRODUCED, PARTLY, NOT_REPRODUCED, UNCHECKABLE)

#: The columns of every table of claims.
COLUMNS = ["source", "claim", "published", "ours", "verdict", "basis"]


def verdict(holds: object, partly: object = False) -> str:
    """The verdict on a claim that could be checked.

    >>> verdict(False, partly=True)
    'partly'
    """
    return REPRODUCED if holds else PARTLY if partly else NOT_REPRODUCED
