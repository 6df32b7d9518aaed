"""An analysis as the starting point of a plan: the fields of a `Design`, with their origins."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, Any

from sdtlib.base.errors import InputError
from sdtlib.design.design import EFFECTS, FACTORS, PARAMETERS, Design

if TYPE_CHECKING:
    from sdtlib.analysis.results import Analysis

#: A value, and a remark on it.
type Fields = dict[str, tuple[Any, str]]

UNKNOWN = "NOT ESTIMATED"


def pilot_fields(analysis: Analysis) -> Fields | None:
    """The design that the data suggest, or None if no fit has estimated the variability."""
    fit = analysis.model
    if fit is None or (fit.method not in ("glmm", "hierarchical") and analysis.coding.slopes):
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
        remarks.append(f"Differences are {coding.conditions[1]!r} minus {coding.conditions[0]!r}.")
    if len(coding.conditions) > 2:
        remarks.append("A design has two conditions at most, so these are the first two.")
    if coding.shared_noise:
        remarks.append("The pilot's conditions shared noise trials; a design gives each its own.")
    if analysis.task == "2afc":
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
    trials, coding, layout = analysis.data.trials, analysis.coding, analysis.layout
    conditions = min(len(coding.conditions), 2)
    people = len(coding.factors["participant"].categories)
    rate = 0.5 if layout.get("item_roles") == "both" else (trials["signal"] > 0).mean()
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
    between = layout.get("condition_participants") == "between"
    lost = analysis.data.unanswered
    return {
        "participants": (max(people, 2 + 2 * between), ""),
        "items": (max(items, conditions * ceil(1 / min(rate, 1 - rate))), origin),
        "conditions": (conditions, ""),
        **{name: (value, "") for name, value in layout.items()},
        "signal_rate": (float(rate), ""),
        "missing": (float(lost / (lost + len(trials))), ""),
    }


def _effects(analysis: Analysis) -> Fields:
    from sdtlib.models.fit import summarise

    fit, count = analysis.model, len(analysis.coding.conditions)
    assert fit is not None
    draws = fit.draws(analysis.coding.by_condition).reshape(-1, 2, count)[:, :, :2]
    fields = {}
    for suffix, values in (("", draws.mean(axis=2)), ("_diff", draws[..., -1] - draws[..., 0])):
        for name, row in zip(EFFECTS, summarise(values).itertuples(), strict=False):
            fields[name + suffix] = row.estimate, _interval(row)
    return dict(list(fields.items())[: 2 * min(count, 2)])


def _sds(analysis: Analysis) -> Fields:
    fit = analysis.model
    assert fit is not None
    # The first row for an effect is that of the first two conditions.
    rows = {(row.factor, row.effect): row for row in reversed(list(fit.sds().itertuples()))}
    fields: Fields = {}
    for factor in FACTORS:
        for effect in EFFECTS[: 2 * min(len(analysis.coding.conditions), 2)]:
            name = f"{factor}_sd_{effect}"
            if row := rows.get((factor, effect)):
                fields[name] = row.estimate, _interval(row)
            elif effect == "criterion_diff" and analysis.coding.shared_noise and rows:
                fields[name] = 0.0, f"{UNKNOWN}: with shared noise trials c has no contrast"
            elif (factor, "criterion") in rows and (
                fit.method == "glmm" or analysis.layout["condition_participants"] == "between"
            ):
                fields[name] = 0.0, f"{UNKNOWN} on its own: the other SDs by {factor} include it"
            else:
                fields[name] = getattr(Design, name), f"{UNKNOWN}: the book's default"
    return fields


def _interval(row: Any) -> str:
    return f"95% interval {row.low:z.2f} to {row.high:z.2f}"
