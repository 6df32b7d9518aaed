"""One SD for several group-specific terms of a Bambi model (Rouder et al., 2012)."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SharedSd:
    """The ``dist`` of a hyperprior that several terms share, as the one variable ``name``.

    It works under Bambi's own ``fit`` and under `sdtlib.sample`. ``distribution`` repeats the name
    of the hyperprior, which Bambi does not pass on.

    Examples
    --------
    >>> import bambi as bmb
    >>> shared = SharedSd("condition|participant_sigma", "HalfNormal")
    >>> prior = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=0.4, dist=shared))
    >>> priors = {"condition_1|participant": prior, "condition_2|participant": prior}
    """

    name: str
    distribution: str

    def __call__(self, label: str, dims: Any = None, **arguments: Any) -> Any:
        import pymc as pm

        model = pm.modelcontext(None)
        if self.name not in model:
            getattr(pm, self.distribution)(self.name, **arguments)
        return model[self.name]
