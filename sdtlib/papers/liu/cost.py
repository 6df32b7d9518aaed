"""What a misplaced criterion costs, when signal and noise are equally likely."""

from typing import Any

import numpy as np

from sdtlib.theory.decision import ACCURACY, Payoffs, expected_value


def cost_of_bias(
    mu_d: Any, mu_c: Any, sd_d: Any = 0, sd_c: Any = 0, payoffs: Payoffs = ACCURACY
) -> np.ndarray:
    """The mean gain per trial if every listener moved to c = 0 and kept their d′.

    Listeners' d′ and c are independent and normal. With SDs of 0 it is one listener's gain.

    Examples
    --------
    >>> round(float(cost_of_bias(1, 0.5)), 3)
    0.021
    """
    # If X is Normal(m, s), the mean of Φ(X) is Φ(m / √(1 + s²)).
    unbiased = np.sqrt(1 + sd_d**2 / 4)
    biased = np.sqrt(1 + sd_d**2 / 4 + sd_c**2)
    possible = expected_value(mu_d / unbiased, 0, 0.5, payoffs)
    return possible - expected_value(mu_d / biased, mu_c / biased, 0.5, payoffs)
