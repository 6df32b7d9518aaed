"""Each participant's counts of ratings in each condition, and the ROC fitted to each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.design.coding import code, responses
from sdtlib.reading.scale import MAX_POINTS
from sdtlib.theory.roc import a_z, d_a, maximise


@dataclass(frozen=True)
class RatingCounts:
    """What `count_ratings` returns. Ratings that nobody used are left out.

    Attributes
    ----------
    rows
        A ``participant`` and a ``condition``, both categorical, for each row of ``counts``.
    counts
        Row × (signal, noise) × rating. Shared noise trials recur in each of a person's rows.
    ratings, noes
        The ratings from "sure no" to "sure yes", and how many of them mean "no".
    """

    rows: pd.DataFrame
    counts: np.ndarray
    ratings: tuple[object, ...]
    noes: int
    shared_noise: bool

    @property
    def pooled(self) -> dict[str, np.ndarray]:
        """Each condition's signal and noise counts, summed over participants."""
        condition = self.rows["condition"]
        return {name: self.counts[condition == name].sum(0) for name in condition.cat.categories}

    @cached_property
    def own_fits(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's d′, log σ and thresholds, and their covariance.

        As in the log-linear correction, one trial of each kind is first spread over the scale.
        """
        return maximise(self.counts + 1 / len(self.ratings))

    def own_measures(self) -> pd.DataFrame:
        """d′, σ, d_a and A_z from each row alone; NaN without signal or without noise trials."""
        dprime, sigma = self.own_fits[0][:, 0], np.exp(self.own_fits[0][:, 1])
        table = pd.DataFrame(measures_of(dprime, sigma))
        return self.rows.join(table[self.counts.any(axis=2).all(axis=1)])


def measures_of(dprime: np.ndarray, sigma: np.ndarray) -> dict[str, np.ndarray]:
    """The measures by which an unequal-variance observer is reported."""
    return {"dprime": dprime, "sigma": sigma, "d_a": d_a(dprime, sigma), "a_z": a_z(dprime, sigma)}


def count_ratings(trials: pd.DataFrame) -> RatingCounts:
    """Count a trial table's ``rating`` column: numbers or ordered categories, rising to "yes".

    Examples
    --------
    >>> import sdtlib
    >>> count_ratings(sdtlib.simulate_ratings(sdtlib.Design(), seed=1)).counts.shape
    (48, 2, 6)
    """
    if "rating" not in trials or trials["rating"].isna().any():
        raise InputError("The trial table needs a 'rating' on every trial.")
    column = trials["rating"]
    if not (pd.api.types.is_numeric_dtype(column) or getattr(column.dtype, "ordered", False)):
        raise InputError("'rating' must be numbers or ordered categories, rising towards yes.")
    number, ratings = pd.factorize(column, sort=True)
    if not 3 <= len(ratings) <= MAX_POINTS:
        raise InputError(
            f"{len(ratings):,} different ratings are in use, and an ROC takes 3 to {MAX_POINTS}."
        )
    yes = responses(trials) == 1
    noes = len(np.unique(number[~yes]))
    if (yes != (number >= noes)).any() or not 0 < noes < len(ratings):
        raise InputError("'response' must be 0 for the lower ratings and 1 for the higher ones.")

    coding = code(trials)
    people = coding.factors["participant"]
    tallies = np.stack([coding.tally(people, number == k) for k in range(len(ratings))], axis=-1)
    counts = tallies.reshape(len(tallies), -1, 2, len(ratings))[:, :, ::-1].astype(np.int64)
    person, condition = np.nonzero(counts.any(axis=(2, 3)))
    if coding.shared_noise:
        person, condition = np.nonzero(counts[:, :, 0].any(axis=2))
        counts[:, :, 1] = counts[:, :1, 1]
    rows = pd.DataFrame(
        {
            "participant": pd.Categorical.from_codes(person, people.categories),
            "condition": pd.Categorical.from_codes(condition, coding.conditions),
        }
    )
    rows["participant"] = rows["participant"].cat.remove_unused_categories()
    return RatingCounts(rows, counts[person, condition], tuple(ratings), noes, coding.shared_noise)
