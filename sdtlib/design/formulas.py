"""The formulas for d′ and for c. They are parsed, and never evaluated."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from sdtlib.base.errors import InputError

#: Six factors, fully crossed, have 63 terms, and a seventh would pass the limit on conditions.
MAX_ORDER = 6
MAX_LENGTH, MAX_PRODUCTS = 2000, 12
SYNTAX = (
    "A formula joins predictors by +, * and :, as in 'age * task + frequency'; 1 stands for none. "
    "Put a name that has spaces or signs between backticks."
)


def parse(formula: str) -> list[tuple[str, ...]]:
    """The predictors in each of a formula's terms.

    Examples
    --------
    >>> parse("age * task + `word length`")
    [('age',), ('task',), ('age', 'task'), ('word length',)]
    """
    from formulae import model_description
    from formulae.terms import Variable

    if not isinstance(formula, str) or len(formula) > MAX_LENGTH:
        raise InputError(f"A formula is text of at most {MAX_LENGTH:,} characters. {SYNTAX}")
    refusal = InputError(f"The formula '{formula}' cannot be used. {SYNTAX}")
    # Each * can double the number of terms.
    if formula.count("*") > MAX_PRODUCTS:
        raise InputError(f"The formula '{formula}' has more than {MAX_PRODUCTS} products.")
    try:
        model = model_description(formula.strip().removeprefix("~"))
    except Exception:  # The parser has errors of many kinds, and none that a user could act on.
        raise refusal from None
    names = [term.name for term in model.common_terms]
    if model.response or model.group_terms or "Intercept" not in names:
        raise refusal
    terms = [term.components for term in model.common_terms if term.name != "Intercept"]
    for parts in terms:
        if not all(isinstance(part, Variable) and isinstance(part.name, str) for part in parts):
            raise refusal
    return [tuple(dict.fromkeys(part.name for part in parts)) for parts in terms]


def complete(terms: Iterable[Sequence[str]], order: Sequence[str]) -> list[tuple[str, ...]]:
    """The terms and all that they contain, simplest first, with predictors in the given order.

    Without its main effects, an interaction would depend on how the predictors are coded.

    Examples
    --------
    >>> complete([("task", "age")], order=["age", "task"])
    [('age',), ('task',), ('age', 'task')]
    """
    found: set[tuple[int, ...]] = set()
    for term in terms:
        if len(term) > MAX_ORDER:
            raise InputError(f"An interaction of {len(term)} predictors; the limit is {MAX_ORDER}.")
        places = sorted(map(order.index, term))
        for size in range(1, len(term) + 1):
            found.update(combinations(places, size))
    ordered = sorted(found, key=lambda places: (len(places), places))
    return [tuple(order[place] for place in places) for places in ordered]
