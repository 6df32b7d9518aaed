"""How a design's effects go together across participants, or across items."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from sdtlib.base.errors import InputError, unknown
from sdtlib.design.effects import Effect


def correlation_matrix(
    field: str, given: float | Mapping[str, float], effects: Mapping[str, Effect], sds: np.ndarray
) -> np.ndarray:
    """From one value for all the effects that vary, or from values for named pairs.

    An effect with several values, such as that of a factor of three levels, correlates with none.
    """
    names = list(effects)
    single = [place for place, effect in enumerate(effects.values()) if effect.width == 1]
    pairs = {f"{names[a]}/{names[b]}": (a, b) for a, b in combinations(single, 2)}
    either_order = pairs | {f"{names[b]}/{names[a]}": (a, b) for a, b in pairs.values()}
    if isinstance(given, Mapping):
        by_pair = given
    else:
        by_pair = {pair: given for pair, (a, b) in pairs.items() if sds[a] and sds[b]}
    matrix = np.eye(len(names))
    for pair, value in by_pair.items():
        if pair not in either_order:
            raise unknown(f"pair in {field}", pair, pairs)
        matrix[either_order[pair]] = matrix.T[either_order[pair]] = value
    if np.linalg.eigvalsh(matrix)[0] < -1e-12:
        varying = int(np.count_nonzero(sds[single]))
        raise InputError(
            f"{field}={given} forms no valid correlation matrix. Move the values towards 0: one "
            f"shared by {varying} effects cannot be below {-1 / max(varying - 1, 1):.2f}."
        )
    return matrix
