"""What determines the posterior of a Bambi or PyMC model, as values that can be fingerprinted."""

import sys
from collections.abc import Sequence
from typing import Any


def model_parts(value: Any) -> list[Any]:
    """The parts of a model, or none if the value is something else. Imports neither package."""
    if "bambi" in sys.modules and isinstance(value, sys.modules["bambi"].Model):
        return _bambi_parts(value)
    if "pymc" in sys.modules and isinstance(value, sys.modules["pymc"].Model):
        return _pymc_parts(value)
    if "pytensor" in sys.modules and isinstance(value, sys.modules["pytensor"].graph.Variable):
        return _graph([value])
    return []


def _bambi_parts(model: Any) -> list[Any]:
    """Bambi's graph holds only centred predictors. It corrects the intercept after sampling."""
    if not model.built:
        model.build()
    components = model.backend.distributional_components.values()
    return [
        model.backend.model,
        [component.design_matrix_without_intercept for component in components],
        model.center_predictors,
        model.formula.get_all_formulas(),
        model.family.name,
        model.data,
    ]


def _pymc_parts(model: Any) -> list[Any]:
    """The density, everything that is recorded with each draw, the starts and the labels."""
    starts = [model.rvs_to_initial_values[variable] for variable in model.free_RVs]
    symbolic = [start for start in starts if hasattr(start, "owner")]
    return [
        _graph([model.logp(), *model.unobserved_value_vars, *model.data_vars, *symbolic]),
        ["symbolic" if hasattr(start, "owner") else start for start in starts],
        list(model.named_vars),
        [variable.name for variable in model.unobserved_value_vars],
        dict(model.coords),
        dict(model.named_vars_to_dims),
    ]


def _graph(outputs: Sequence[Any]) -> list[Any]:
    """Each variable of a graph, with what computes it and the places of its inputs."""
    from pytensor.graph.traversal import ancestors

    places = {variable: place for place, variable in enumerate(ancestors(outputs))}
    parts: list[Any] = [[places[output] for output in outputs]]
    for variable in places:
        origin: list[Any]
        if node := variable.owner:
            origin = [_operation(node.op), variable.index, [*map(places.get, node.inputs)]]
        elif hasattr(variable, "get_value"):
            value = variable.get_value()
            origin = [None if hasattr(value, "bit_generator") else value]
        else:
            origin = [variable.name, getattr(variable, "data", None)]
        parts.append([str(variable.type), origin])
    return parts


def _operation(operation: Any) -> list[Any]:
    kind = type(operation)
    if hasattr(operation, "inner_outputs"):  # A loop, or a graph within the graph.
        inner = _graph([*operation.inner_inputs, *operation.inner_outputs])
        return [kind, inner, repr(getattr(operation, "info", None))]
    if not kind.__module__.startswith(("pytensor.", "pymc.")) or kind.__name__ == "FromFunctionOp":
        return [kind, vars(operation)]  # It runs a user's own code.
    properties = [getattr(operation, name) for name in getattr(operation, "__props__", ())]
    return [
        kind,
        [_operation(part) if hasattr(part, "make_node") else repr(part) for part in properties],
        str(operation),
    ]
