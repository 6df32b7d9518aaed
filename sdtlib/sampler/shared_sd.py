"""One SD for several group-specific terms of a Bambi model (Rouder et al., 2012)."""

from dataclasses import dataclass
from typing import Any

#: The name of τ, which multiplies the scale of every SD's prior.
SD_SCALE = "sd_scale"


@dataclass(frozen=True)
class SharedSd:
    """The ``dist`` of a hyperprior that several terms share, as the one variable ``name``.

    It works under Bambi's own ``fit`` and under `sdtlib.sample`. ``distribution`` repeats the name
    of the hyperprior, which Bambi does not pass on.

    With ``pooling`` above 0, the hyperprior's ``sigma`` is multiplied by the variable ``sd_scale``,
    whose logarithm is Normal(0, ``pooling``). Give it to all of a model's SDs, shared or not.

    Examples
    --------
    >>> import bambi as bmb
    >>> shared = SharedSd("condition|participant_sigma", "HalfNormal")
    >>> prior = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=0.4, dist=shared))
    >>> priors = {"condition_1|participant": prior, "condition_2|participant": prior}
    """

    name: str
    distribution: str
    pooling: float = 0.0

    def __call__(self, label: str, dims: Any = None, **arguments: Any) -> Any:
        import pymc as pm

        model = pm.modelcontext(None)
        if self.pooling:
            if SD_SCALE not in model:
                pm.LogNormal(SD_SCALE, mu=0, sigma=self.pooling)
            arguments["sigma"] = arguments.get("sigma", 1) * model[SD_SCALE]
        if self.name not in model:
            getattr(pm, self.distribution)(self.name, **arguments)
        return model[self.name]
