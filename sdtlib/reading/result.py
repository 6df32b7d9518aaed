"""What a reader returns."""

from dataclasses import dataclass

import pandas as pd

USED, NO_RESPONSE, NEITHER = "used", "no response", "response is neither yes nor no"


@dataclass(frozen=True)
class Reading:
    """A lab's data as the trial table, and what became of every row.

    Attributes
    ----------
    trials
        ``participant``, ``item`` (if named), ``signal`` (±0.5), the predictors, ``response`` (1
        is "yes") and ``rating`` (if named; ordered from sure no to sure yes). The predictors are
        listed in ``trials.attrs["factors"]`` and ``trials.attrs["covariates"]``. Each has a column
        of its name, but a lone factor is in ``condition``. One that applies only to signal
        trials, or only to noise trials, is missing on the others.
    rows
        ``source``, ``outcome`` ("used", or why not), ``rows`` and ``first_row``; and ``trials``,
        if the rows have frequencies.
    coding
        How the columns were understood, in sentences.
    notes
        Whatever deserves a second look, in sentences.
    from_counts
        Whether the trials were rebuilt from counts.
    exclusions
        The real trials and people that were left out, as phrases for a paper.
    warnings
        Sentences to show beside the headline, since the results may depend on them.
    """

    trials: pd.DataFrame
    rows: pd.DataFrame
    coding: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    from_counts: bool = False
    exclusions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def outcomes(self) -> pd.Series:
        """How many rows had each outcome, over all files, with the used ones first."""
        return self.rows.groupby("outcome", sort=False)["rows"].sum()

    @property
    def unanswered(self) -> int:
        """How many trials were dropped for want of a yes or a no."""
        lost = self.rows[self.rows["outcome"].isin([NO_RESPONSE, NEITHER])]
        return int(lost["trials" if "trials" in lost else "rows"].sum())

    @property
    def used(self) -> int:
        """How many rows were used."""
        return int(self.outcomes[USED])
