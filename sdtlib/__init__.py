"""Signal detection theory: measures, simulation, exact Bayesian fits and power studies."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi, so that `import sdtlib` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
