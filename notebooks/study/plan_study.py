# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (plan_study)=
# # Planning a study: how many participants and items?

# %% tags=["parameters"]
preset = "default"
dprime = 1.15
dprime_diff = 0.3
effect = "auto"
target_power = 0.8
participant_cost = 10.0
trial_cost = 0.05
min_participants = 8
max_participants = 200
min_items = 16
max_items = 400
replications = 500
seed = 1
# The folder in which `sdt plan` saves its simulations. If empty, they go to the book's cache.
results = ""

# %%
import sdtlib
from sdtlib.base import cache
from sdtlib.base.markup import METHOD_LABELS
from sdtlib.base.standards import ALPHA
from sdtlib.design.coding import code
from sdtlib.design.simulation import lay_out
from sdtlib.models import probit as models
from sdtlib.page import begin, figure, listing, number, say, table
from sdtlib.report import plan_plots, plan_wording
from sdtlib.report import study_plots as draw
from sdtlib.report import study_wording as wording
from sdtlib.study import goal
from sdtlib.study.planning import PESSIMISM
from sdtlib.study.variance import variance_components

begin()
design = sdtlib.Design.from_parameters(globals())
wanted = sdtlib.Goal(**{name: globals()[name] for name in goal.PARAMETERS})

# %%
target = wanted.target(design)
expectation = f"{wording.NAMES[target]} to be {number(getattr(design, target))}"
if target.endswith("_diff"):
    name = target.removesuffix("_diff")
    first, second = (getattr(design, name) + side * getattr(design, target) / 2 for side in (-1, 1))
    expectation = f"{wording.NAMES[name]} to be {number(first)} in one condition"
    expectation += f" and {number(second)} in the other"
example = """
This page is the report that `sdt plan` writes, with an example's numbers in it.
{ref}`studies` shows how to get one with yours."""
say(f"""
You expect {expectation}. How many participants and items give you {target_power:.0%} power
to detect that, and will the analysis keep its false positives to {ALPHA:.0%}?
{"" if results else example}
""")

# %% [markdown]
# ## The answer
#
# A formula can only approximate the power of a mixed model, so we simulate whole experiments and
# analyse each one as the real data will be {cite:p}`debruine2021`.

# %%
plan = sdtlib.plan(design, wanted, replications, seed, out=results or None, cached=True)

# %%
chosen, search = plan.expected.design, plan.expected
basis = f"""
That is the cheapest balanced design of which the simulations are confident, at
{participant_cost:g} a participant plus {trial_cost:g} a trial, among {min_participants} to
{max_participants} participants and {min_items} to {max_items} items."""
say(f"""
:::{{admonition}} {"Recommendation" if plan.design else "The target is out of reach"}
:class: {"tip" if plan.design else "warning"}
{plan_wording.verdict(plan)}
:::
{basis if plan.design else "The rest of this report describes that design."}
""")

# %% [markdown]
# ## What it assumes

# %%
source = """The SDs are the library's defaults. Those of d′ and c come from a large study of word
recognition {cite:p}`pratte2010`; those of the differences are a guess, half as large. Your task
may differ, and a pilot analysed with `sdt analyze` can replace them."""
say(f"""
{wording.layout(design)} {{numref}}`tab-plan_assumptions` has the true effects, and how much each
varies. {wording.fine_print(design)} {source if wording.default_sds(design) else ""}
""")
table(wording.assumptions(design), "plan_assumptions", "The population that was simulated.")

# %% [markdown]
# ## Participants or items?
#
# An estimate is uncertain for three reasons: other participants might have been drawn, other items
# might have been drawn, and each response is a little random. More participants shrink the first
# and the third, but never the second. That is why the curves of {numref}`fig-plan_curves` can level
# off short of certainty.

# %%
figure(
    plan_plots.power_curves(plan),
    "plan_curves",
    f"""Power to detect {wording.NAMES[plan.effect]}. Curves are fitted to all the simulations;
    points are simulated designs, with 95% Monte Carlo intervals. The dashed line is the target.""",
    f"""Power rises with participants, and faster with more items. With {chosen.items} items it is
    {search.measured["power"]:.0%} at {chosen.participants} participants.""",
)

# %%
shares = variance_components(chosen).loc[plan.effect]
shares /= shares.sum()
options = plan.alternatives()
capped = options.loc[options["ceiling"] < target_power, "items"]
warning = f"""With {capped.max()} items or fewer, **no number of participants reaches the
target**: the items limit it."""
say(f"""
With {chosen.participants} participants and {chosen.items} items, about
{shares["participant"]:.0%} of the estimate's variance is due to participants,
{shares["item"]:.0%} to items and {shares["trial"]:.0%} to single responses.
{{numref}}`tab-plan_alternatives` trades one for the other.
{warning if len(capped) else "With enough participants, each of these would reach the target."}
""")
table(
    options.assign(power=100 * options["power"], ceiling=100 * options["ceiling"]).set_axis(
        ["Items", "Participants needed", "Cost", "Power (%)", "With endless participants (%)"],
        axis=1,
    ),
    "plan_alternatives",
    f"""Other designs, read from the fitted curves. A blank means that {max_participants}
    participants are not enough.""",
    digits=0,
    data=options,
)

# %% [markdown]
# ## If people and items vary more than assumed
#
# The SDs are the least certain part of any plan, and one taken from a small pilot can easily be
# off by half. So we ran the search again with all of them half as large again
# ({numref}`fig-plan_map`).

# %%
figure(
    plan_plots.power_map(plan),
    "plan_map",
    f"""Power over participants and items. Designs above and to the right of a solid line reach
    {target_power:.0%}. A line that is missing lies outside the sizes shown.""",
    f"""A contour map in which power grows towards many participants and many items. The boundary
    for SDs {PESSIMISM:g} times as large lies further out than the one for the SDs as given.""",
)

# %%
say(f"""
Under those SDs the design above has a power of {plan_wording.measured(plan.pessimistic, chosen)}.
The search ends as follows.

> {plan_wording.verdict(plan, plan.pessimistic)}
""")

# %% [markdown]
# ## Will the analysis hold α?
#
# Power is worth having only from a test that stays quiet when there is nothing to find. We
# simulated the same design with the effect set to zero, and tried all four analyses on it
# ({numref}`fig-plan_alpha`).

# %%
null = plan.false_positives()
ax = draw.rates_by_method(null)
ax.set_xlabel("False positives")
rates = [f"{METHOD_LABELS[row.method]} {row.rate:.1%}" for row in null.itertuples()]
figure(
    ax,
    "plan_alpha",
    f"""False-positive rates in {null["replications"].max():,} experiments without the effect, with
    95% Monte Carlo intervals. The dashed line is α = {ALPHA:g}.""",
    f"False-positive rates: {'; '.join(rates)}.",
)

# %%
planned = null.set_index("method").loc["glmm"]
inflated = null[(null["rate_low"] > ALPHA) & (null["method"] != "glmm")]
holds = "is consistent with holding α"
if planned["rate_low"] > ALPHA:
    holds = "is above α, so treat its detections with care"
elif planned["rate_high"] > 2 * ALPHA:
    holds = "is too rough to judge: ask for more replications"
named = [f"{METHOD_LABELS[row.method]} ({row.rate:.1%})" for row in inflated.itertuples()]
others = "None of the other analyses is clearly above α in this design."
others = f"Other analyses exceed α here: {listing(named)}." if named else others
say(f"""
The planned analysis, the GLMM with slopes, gave {planned["rate"]:.1%} false positives
({planned["rate_low"]:.1%} to {planned["rate_high"]:.1%}), which {holds}. {others} Of these
{null["replications"].sum():,} fits, {null["failed"].sum()} failed.
""")

# %% [markdown]
# ## For your methods section

# %%
formula = models.formula(code(lay_out(chosen)))
say("> " + plan_wording.methods_paragraph(plan, formula, cache.versions()["sdtlib"]))
