"""An analysis as the starting point of a plan: the fields of a `Design`, with their origins."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Any

import pandas as pd

from sdtlib.base.errors import InputError
from sdtlib.design.design import EFFECTS, GROUPS, PARAMETERS, Design
from sdtlib.models.summary import summarise

if TYPE_CHECKING:
    from sdtlib.analysis.results import Analysis

#: A value, and a remark on it.
type Fields = dict[str, tuple[Any, str]]

UNKNOWN = "NOT ESTIMATED"


def pilot_fields(analysis: Analysis) -> Fields | None:
    """The design that the data suggest, or None if no fit has estimated the variability."""
    fit = analysis.bayesian
    if fit is None or fit.model.method.definition or fit.coding.accuracy_alone:
        return None
    if fit.method not in ("glmm", "hierarchical", "ratings") and analysis.coding.varying:
        return None
    if len(fit.coding.predictors) > 1 or fit.coding.covariates:
        return None
    fields = _sizes(analysis) | _effects(analysis) | _sds(analysis)
    for name, (value, remark) in fields.items():
        if isinstance(value, float):
            limits = PARAMETERS[name]
            fields[name] = round(float(min(max(value, limits.low), limits.high)), 3) + 0.0, remark
    return fields


def pilot_text(analysis: Analysis) -> str | None:
    """The same as the YAML that ``sdt plan -f`` reads."""
    if (fields := pilot_fields(analysis)) is None:
        return None
    coding = analysis.coding
    remarks = [
        "A design estimated from pilot data. Plan from it with: sdt plan -f pilot.yml --out plan",
        "A pilot's effect is uncertain: put the smallest one that would matter in its place.",
    ]
    if len(coding.conditions) > 1:
        # repr: no label can end the comment.
        remarks.append(
            f"Differences are {coding.factors[0].levels[1]!r} minus {coding.factors[0].levels[0]!r}."
        )
    if len(coding.conditions) > 2:
        remarks.append("A design has two conditions at most, so these are the first two.")
    if _shared(analysis):
        remarks.append("The pilot's conditions shared noise trials; a design gives each its own.")
    if analysis.settings.task == "2afc":
        remarks.append("Forced choice: d′ here is z(H) − z(F), √2 times the one reported.")
    try:
        Design(**{name: value for name, (value, _) in fields.items()})
    except InputError as error:
        remarks.append(f"Edit before use: {error}")
    lines = [f"# {remark}" for remark in remarks]
    for name, (value, remark) in fields.items():
        lines.append(f"{name}: {value}" + f"  # {remark}" * bool(remark))
    return "\n".join(lines) + "\n"


def _sizes(analysis: Analysis) -> Fields:
    trials, coding = analysis.data.trials, analysis.coding
    found = layout(trials)
    conditions = min(len(coding.conditions), 2)
    people = len(coding.groups["participant"].categories)
    rate = 0.5 if found.get("item_roles") == "both" else (trials["signal"] > 0).mean()
    rate = min(max(round(rate, 2), 0.01), 0.99)
    if "item" in trials:
        items, origin = trials["item"].nunique(), ""
        cell = [name for name in ("participant", "item", "signal", "condition") if name in trials]
        if trials.duplicated(cell).mean() > 0.1:
            origin = (
                "the pilot repeated its items; a design shows each once in a role and condition"
            )
    else:
        items, origin = round(len(trials) / people), "no item column: one item for each trial"
    between = found.get("condition_participants") == "between"
    lost = analysis.data.unanswered
    return {
        "participants": (max(people, 2 + 2 * between), ""),
        "items": (max(items, conditions * ceil(1 / min(rate, 1 - rate))), origin),
        "conditions": (conditions, ""),
        **{name: (value, "") for name, value in found.items()},
        "signal_rate": (float(rate), ""),
        "missing": (float(lost / (lost + len(trials))), ""),
    }


def _effects(analysis: Analysis) -> Fields:
    fit, count = analysis.bayesian, len(analysis.coding.conditions)
    assert fit is not None
    draws = fit.draws(fit.model.grid.conditions(EFFECTS[:2])).reshape(-1, 2, count)[:, :, :2]
    fields = {}
    for suffix, values in (("", draws.mean(axis=2)), ("_diff", draws[..., -1] - draws[..., 0])):
        for name, row in zip(EFFECTS, summarise(values).itertuples(), strict=False):
            fields[name + suffix] = row.estimate, _interval(row)
    return dict(list(fields.items())[: 2 * min(count, 2)])


def _sds(analysis: Analysis) -> Fields:
    fit = analysis.bayesian
    assert fit is not None
    # The first row for an effect is that of the first two conditions.
    rows = {(row.factor, row.effect): row for row in reversed(list(fit.sds().itertuples()))}
    fields: Fields = {}
    for factor in GROUPS:
        for effect in EFFECTS[: 2 * min(len(analysis.coding.conditions), 2)]:
            name = f"{factor}_sd_{effect}"
            if row := rows.get((factor, effect)):
                fields[name] = row.estimate, _interval(row)
            elif effect == "criterion_diff" and _shared(analysis) and rows:
                fields[name] = 0.0, f"{UNKNOWN}: with shared noise trials c has no contrast"
            elif (factor, "criterion") in rows and (
                fit.method == "glmm"
                or layout(analysis.data.trials)["condition_participants"] == "between"
            ):
                fields[name] = 0.0, f"{UNKNOWN} on its own: the other SDs by {factor} include it"
            else:
                fields[name] = getattr(Design, name), f"{UNKNOWN}: the book's default"
    return fields


def _interval(row: Any) -> str:
    return f"95% interval {row.low:z.2f} to {row.high:z.2f}"


def _shared(analysis: Analysis) -> bool:
    return any(factor.applies != "both" for factor in analysis.coding.factors)


def layout(trials: pd.DataFrame) -> dict[str, str]:
    """``condition_participants``, ``condition_items`` and ``item_roles``, where they apply.

    Real data have gaps, so the majority decides.

    Examples
    --------
    >>> import sdtlib
    >>> layout(sdtlib.simulate(sdtlib.Design.mech(), seed=1))
    {'condition_participants': 'within', 'condition_items': 'between', 'item_roles': 'both'}
    """

    def varies(column: str, *within: str) -> bool:
        distinct = trials.groupby(list(within), observed=True)[column].nunique()
        return bool((distinct[distinct > 0] > 1).mean() > 0.5)

    found = {}
    compared = "condition" in trials and trials["condition"].nunique() > 1
    if compared:
        paired = varies("condition", "participant")
        found["condition_participants"] = "within" if paired else "between"
    if "item" not in trials:
        return found
    if compared and not varies("condition", "item"):
        found["condition_items"] = "between"
    elif compared:
        rotated = paired and not varies("condition", "participant", "item")
        found["condition_items"] = "counterbalanced" if rotated else "within"
    if varies("signal", "participant", "item"):
        return found | {"item_roles": "both"}
    return found | {"item_roles": "counterbalanced" if varies("signal", "item") else "fixed"}
