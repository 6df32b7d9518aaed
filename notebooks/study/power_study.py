# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (power_study)=
# # Testing a design: power, false positives and coverage
#
# Before an experiment is run, its analysis can be rehearsed. Simulate the experiment many times
# with the truth known, analyse every copy, and count how often each method gets it right
# {cite:p}`morris2019`.

# %% tags=["parameters"]
preset = "default"
participants = 24
items = 60
dprime = 1.15
dprime_diff = 0.3
methods = ["point", "glm", "glmm_intercepts", "glmm"]
replications = 300
seed = 1
# The folder of a study that `sdt power` has run. If empty, the design above is simulated.
results = ""

# %%
import pandas as pd

import sdtlib
from sdtlib.base.markup import EFFECT_LABELS, METHOD_LABELS
from sdtlib.base.standards import ALPHA
from sdtlib.page import begin, escape, figure, listing, number, say, table
from sdtlib.report import study_plots as draw
from sdtlib.report import study_wording as wording
from sdtlib.study.summary import wilson

begin()

# %% tags=["hide-input"]
if results:
    study = sdtlib.load_study(results, replications)
else:
    design = sdtlib.Design.from_parameters(globals())
    study = sdtlib.power(design, replications, methods, seed, cached=True)
summary = study.summary()

# %% [markdown]
# ## The design

# %%
first, grid = study.designs[0], list(study.grid)
varied = [f"`{name}` ({escape(listing(values))})" for name, values in study.grid.items()]
opening = f"The study varies {listing(varied)}. Its first design has" if grid else "The design has"
example = """This page is the report that `sdt power` writes; {ref}`studies` shows how to get one
for your own design."""
say(f"""
{opening} {first.participants} participants and {first.items} items, which makes
{first.trials_per_participant} trials a participant. {wording.layout(first)}
{{numref}}`tab-study_assumptions` has the true effects. {wording.fine_print(first)}
{"" if results else example}
""")
table(wording.assumptions(first), "study_assumptions", "The population that was simulated.")

# %% [markdown]
# ## How often is an effect detected?
#
# An effect is detected when its 95% interval excludes zero. Where the effect exists, the rate of
# detection is power. Where it does not, it is the rate of false positives, which should not exceed
# α. Look at those first: a method that cries wolf also looks powerful.

# %%
# One figure runs along the grid's first parameter, at each combination of the others.
panels = list(summary.groupby(grid[1:], sort=False)) if grid[1:] else [((), summary)]
for count, (values, some) in enumerate(panels[:12], start=1):
    where = listing((f"{name} = {value}" for name, value in zip(grid[1:], values, strict=True)), "")
    where = where and f" at {escape(where)}"
    figure(
        draw.rate_panels(some, grid[0] if grid else None),
        f"study_rates_{count}",
        f"""Detection rates in {replications:,} simulated experiments{where},
        with 95% Monte Carlo intervals. The dashed line is α = {ALPHA:g}.""",
        f"""A panel for each effect shows how often each method detects it. Rates run from
        {some["rate"].min():.0%} to {some["rate"].max():.0%}; the table below has them all.""",
    )

# %%
# The intervals allow for the number of null results, so that chance alone condemns no method.
null = summary[summary["truth"] == 0]
findings = []
for method, rows in null.groupby("method", sort=False):
    fits = rows["replications"] - rows["failed"]
    lowest = wilson(rows["rate"] * fits, fits, ALPHA / len(null))[0]
    span = " to ".join(
        dict.fromkeys(f"{rate:.1%}" for rate in (rows["rate"].min(), rows["rate"].max()))
    )
    judged = "**exceeds α**" if (lowest > ALPHA).any() else "no clear excess over α"
    findings.append(f"- {METHOD_LABELS[method]}: {span}; {judged}.")
lead = (
    "Across the study ({numref}`fig-study_rates_1`), effects that are truly zero give:\n\n"
    + "\n".join(findings)
)
say(f"""
{"Only the first twelve combinations are drawn." if len(panels) > 12 else ""}
{lead if findings else "No effect is zero ({numref}`fig-study_rates_1`), so α is untested."}
""")

# %% [markdown]
# ## How good are the estimates?
#
# **Bias** is the mean error of the estimates and **RMSE** their typical error. **Coverage** is how
# often the interval contains the truth, which should be 95% of the time, and **width** is its
# price. {numref}`tab-study_summary` gives each with its Monte Carlo standard error.

# %%
rows = summary.sort_values([*grid, "effect"], key=lambda one: one.factorize()[0], kind="stable")
shown = rows[grid].assign(
    Effect=rows["effect"].map(EFFECT_LABELS), Method=rows["method"].map(METHOD_LABELS)
)
columns = {
    "rate": "Detected",
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "Coverage",
    "width": "Width",
}
for name, heading in columns.items():
    shown[heading] = [
        "" if pd.isna(value) else f"{number(value)} ({number(error, 3)})"
        for value, error in zip(rows[name], rows[f"{name}_mcse"], strict=True)
    ]
table(shown, "study_summary", "Performance, with Monte Carlo standard errors.", data=summary)

# %%
fits = summary[summary["effect"] == "dprime"]
failed, total = fits["failed"].sum(), fits["replications"].sum()
logit = """Bias, RMSE and coverage are blank for effects that were generated as logits, which have
no exact value on the probit scale."""
failures = f"""Of {total:,} fits, {failed:,} failed. They are left out of every rate, not counted
as finding nothing."""
say(f"""
{failures if failed else f"All {total:,} fits converged."}
{logit if summary["truth"].isna().any() else ""}
""")
