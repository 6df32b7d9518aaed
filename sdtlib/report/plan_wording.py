"""Plans, in words."""

import numpy as np

from sdtlib.base.markup import listing, number
from sdtlib.base.standards import ALPHA
from sdtlib.design.design import GROUPS, PARAMETERS, Design
from sdtlib.report.study_wording import NAMES, fine_print, layout
from sdtlib.study.planning import PESSIMISM, Plan, Search

MAX_ITEMS = int(PARAMETERS["items"].high)


def measured(search: Search, design: Design | None = None) -> str:
    """The power simulated at a search's own sizes or a design's, with its Monte Carlo interval."""
    row = search.at(design or search.design)
    failed = f", of which {row['failed']:.0f} failed to converge" if row["failed"] else ""
    return (
        f"{row['power']:.1%} (95% Monte Carlo interval {row['power_low']:.1%} to "
        f"{row['power_high']:.1%}; {row['replications']:,.0f} simulated experiments{failed})"
    )


def verdict(plan: Plan, search: Search | None = None) -> str:
    """The answer of a plan's main search, or of the one given."""
    search, target = search or plan.expected, plan.goal.target_power
    design = search.design
    sizes = f"{design.participants} participants and {design.items} items"
    if search.reached:
        cost = plan.goal.cost(design, design.participants, design.items)
        return (
            f"Run {sizes} ({design.trials_per_participant} trials a participant), at a cost of "
            f"{cost:,.0f}. Power for {NAMES[plan.effect]} is {measured(search)}."
        )
    text = f"No design on offer is sure to reach {target:.0%} power. "
    text += f"With {sizes} it is {measured(search)}."
    if search.ceiling < target:
        items = np.arange(design.items, MAX_ITEMS)
        fewest = items[search.surface.power(np.inf, items) >= target]
        advice = f"It takes more than {fewest[0]:,} items." if fewest.size else "Allow more items."
        return text + (
            f" The items are the limit: with {design.items}, no number of participants gives more "
            f"than about {search.ceiling:.0%}. {advice}"
        )
    if (most := search.surface.power(design.participants, float("inf"))) < target:
        return text + (
            f" The participants are the limit: with {design.participants}, no number of items "
            f"gives more than about {most:.0%}. Allow more participants."
        )
    return text + " Allow more participants or more items."


def methods_paragraph(plan: Plan, formula: str, version: str) -> str:
    """A paragraph for a preregistration."""
    search, effect = plan.expected, plan.effect
    design, null = search.design, plan.false_positives().set_index("method").loc["glmm"]
    values = [
        f"{number(getattr(design, name))} for {NAMES[name]} (SD {number(by_participant)} across "
        f"participants and {number(by_item)} across items)"
        for name, by_participant, by_item in zip(
            design.effects, *map(design.sds, GROUPS), strict=True
        )
    ]
    priors = (
        "weakly informative priors" if design.priors == "wide" else "the default priors of brms"
    )
    outcome = "we will test" if search.reached else "the largest design considered had"
    return (
        f"We chose the sample size by simulation (sdtlib {version}, seed {plan.seed}). "
        f"{layout(design)} We assumed population values of {listing(values)}. {fine_print(design)} "
        f"Each simulated experiment was analysed with a Bayesian probit mixed model, `{formula}`, "
        f"with {priors} and {'correlated' if design.correlated else 'independent'} group effects. "
        f"An effect counted as detected when its {1 - ALPHA:.0%} equal-tailed credible interval "
        f"excluded zero. For a target power of {plan.goal.target_power:.0%}, {outcome} "
        f"{design.participants} participants on {design.items} items "
        f"({design.trials_per_participant} trials each). Power to detect {NAMES[effect]} was "
        f"{measured(search)}. With that effect set to zero, the false-positive rate was "
        f"{null['rate']:.1%} ({null['rate_low']:.1%} to {null['rate_high']:.1%}). With SDs "
        f"{PESSIMISM:g} times as large, power was {measured(plan.pessimistic, design)}."
    )
