"""A scale of confidence ratings, and how people differ in using it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import check_fields, declare


@dataclass(frozen=True, kw_only=True)
class RatingScale:
    """Ratings from 1 ("sure no") upwards, with a criterion between every two neighbours.

    Examples
    --------
    >>> RatingScale(points=4, gap={2: 0.4, 3: 0.7}).gaps.tolist()
    [0.4, 0.7]
    """

    points: int = declare(6, "Ratings on the scale.", 2, 20)
    noes: int = declare(0, "How many of them mean no; 0 stands for half.", 0, 19)
    gap: Any = declare(
        0.5, "Typical distance between neighbouring criteria, or each inner rating's.", 0.001, 5,
        keyed=True,
    )  # fmt: skip
    sd_log_gap: float = declare(0.3, "SD of the log of each gap across participants.", 0, 2)
    sd_log_sigma: float = declare(0.0, "SD of the log of signal_sd across participants.", 0, 2)

    def __post_init__(self) -> None:
        for name, value in check_fields(RatingScale, vars(self)).items():
            object.__setattr__(self, name, value)
        if self.points % 2 and not self.noes:
            raise InputError(
                f"points must be even, so that half mean yes, not {self.points}. Or say how many "
                "ratings mean no, with noes."
            )
        if self.noes >= self.points:
            raise InputError(f"noes must be below points, which is {self.points}.")
        if isinstance(self.gap, Mapping):
            inner = [str(rating) for rating in range(2, self.points)]
            given = {str(rating): gap for rating, gap in self.gap.items()}
            if set(given) != set(inner):
                raise InputError(f"gap needs a value for each of the ratings {', '.join(inner)}.")
            object.__setattr__(self, "gap", {rating: given[rating] for rating in inner})

    @property
    def gaps(self) -> np.ndarray:
        """The typical width of each rating but the first and the last."""
        if isinstance(self.gap, Mapping):
            return np.array(list(self.gap.values()))
        return np.full(self.points - 2, self.gap)

    @property
    def last_no(self) -> int:
        """The highest rating that means no."""
        return self.noes or self.points // 2

    def criteria(self, gaps: np.ndarray) -> np.ndarray:
        """Each criterion's distance from the one between no and yes, for each row of gaps.

        >>> RatingScale(points=4).criteria(np.array([[0.5, 0.75]])).tolist()
        [[-0.5, 0.0, 0.75]]
        """
        places = np.column_stack([np.zeros(len(gaps)), gaps.cumsum(axis=1)])
        return places - places[:, [self.last_no - 1]]


def check_ratings(given: Any) -> dict[str, Any]:
    """A scale as it is written, checked. A bare number is its points; 0 or nothing is no scale."""
    if isinstance(given, RatingScale):
        return asdict(given)
    if given in (0, {}):
        return {}
    options = given if isinstance(given, Mapping) else {"points": given}
    return asdict(RatingScale(**check_fields(RatingScale, options)))
