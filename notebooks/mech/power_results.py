# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (power_results)=
# # Which analysis cries wolf?
#
# A test at α = 0.05 makes a promise: if there is no effect, it will find one in only one experiment
# out of twenty. {cite:t}`mech2022` held three analyses to that promise, in 100 simulated
# experiments that took over nine hours. She wished for many more. Do her conclusions survive them?
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - estimate a false-positive rate by simulation, with its Monte Carlo error;
# - judge whether two simulations agree;
# - trace an inflated rate to the variability that an analysis leaves out.
#
# **Before you start:** {ref}`bayesian_glmm`. **Time:** about 35 minutes.
# :::

# %% tags=["parameters"]
preset = "mech"
seed = 1
replications = 1000
participants = 40
items = 100
dprime = 0.0
dprime_diff = 0.0

# %%
import numpy as np
import pandas as pd
from scipy.stats import binom, norm

import sdtlib
from sdtlib.base.markup import METHOD_LABELS
from sdtlib.design.design import GROUPS
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.mech import plots as draw
from sdtlib.papers.mech.claims import (
    HELD,
    INFLATED,
    TOLERABLE,
    beside_table1,
    printed_rates,
    table1,
)
from sdtlib.papers.published import published
from sdtlib.study.summary import wilson
from sdtlib.study.variance import variance_components

begin()
design = sdtlib.Design.from_parameters(globals())
as_published = design == sdtlib.Design.mech()

# %% [markdown]
# ## The study
#
# One **replication** draws new participants and items, simulates their responses, and analyses them
# in every way. An effect is detected if its 95% interval excludes zero. The share of replications
# with a detection is the **false-positive rate** when the effect is absent, and the **power** when
# it is present. To the paper's three analyses we add a fourth, the GLMM with intercepts only.

# %%
methods = ["point", "glm", "glmm_intercepts", "glmm"]
study = sdtlib.power(design, replications, methods, seed, cached=True)
few = min(100, replications)
pilot = sdtlib.power(design, few, methods, seed, cached=True)  # The study's first replications.

# %% tags=["hide-input"]
early, rates = table1(pilot), table1(study)
theirs = published("mech_table1") if as_published else published("mech_table1")[:0]
rates["null"] = early["null"] = [getattr(design, effect) == 0 for effect in rates["effect"]]

# %%
present = [
    f"`{name}` = {number(getattr(design, name))}"
    for name in design.effects
    if getattr(design, name)
]
setting = (
    "These are the paper's settings, so every effect is zero and every detection is a false "
    "positive."
    if as_published
    else "These are not the paper's settings, so nothing below is a reproduction of it. "
    + (
        f"With {listing(present)}, detecting such an effect counts as power."
        if present
        else "Every effect is zero, so every detection is a false positive."
    )
)
failed = study.replications.groupby(["replication", "method"])["failed"].any().sum()
say(f"""
We ran {replications:,} replications, each with {design.participants:,} participants and
{design.items:,} items. {setting}
{f"{failed:,} analyses failed, and are left out." if failed else "No analysis failed."}
""")

# %% [markdown]
# ## At the paper's scale
#
# The paper's Figure 1 shows the d′ that each method found in each experiment.
# {numref}`fig-mech-figure1` follows its caption and adds the intervals, which turn out to be the
# whole story.

# %%
dprimes = pilot.replications.query("effect == 'dprime'")
figure(
    draw.replications(dprimes, design.truth("dprime")),
    "mech-figure1",
    f"""d′ and its 95% interval in {few} simulated experiments, by each method (after Mech's Figure
    1). Intervals that exclude zero are in colour.""",
    """Four rows of dots with vertical intervals. The dots rise and fall together from row to row,
    while the lengths of the intervals, and the number in colour, depend on the method.""",
)

# %%
alike = (
    dprimes.pivot(index="replication", columns="method", values="estimate").corr().min(axis=None)
)
width = early.query("effect == 'dprime'").set_index("method")["width"]
say(f"""
From one experiment to the next, any two methods' estimates correlate at {number(alike, 3)} or more.
Yet the average interval is {number(width["glm"])} wide for the GLM and {number(width["glmm"])} for
the GLMM with slopes. {{numref}}`tab-mech-table1-first` counts the detections, under the paper's
names: Correctness is d′, Interaction is the difference in d′, and Knowledge is minus the difference
in c.
""")


# %%
def show(rows, name, caption):
    hers = rows[["method", "term"]].merge(theirs, how="left")
    columns = {
        "Effect": rows["term"],
        "Method": rows["method"].map(METHOD_LABELS),
        "Mean": rows["mean_estimate"],
        "Mech's mean": hers["mean_estimate"],
        "Rate [95% interval]": printed_rates(rows),
        "Mech's rate": hers["rate"],
        "The rate is": rows["null"].map({True: "false positives", False: "power"}),
    }
    unused = ["The rate is"] if as_published else ["Mech's mean", "Mech's rate"]
    shown = pd.DataFrame(columns).drop(columns=unused)
    caption += (
        " Mech's columns are her Table 1, and are blank where she ran no test." * as_published
    )
    table(shown, name, caption, digits={"Mean": 4, "Mech's mean": 4}, data=rows)


show(early, "mech-table1-first", f"Mean estimates and detection rates in {few} replications.")

# %% [markdown]
# ## How far can you trust a rate?
#
# A simulation is itself an experiment, and its results have sampling error, known as **Monte Carlo
# error** {cite:p}`morris2019`. A rate $r$ from $n$ replications has a standard error of
# $\sqrt{r(1-r)/n}$. The tables give Wilson's interval, a refinement that behaves well near zero.
# Try it on the paper's rate for point estimates.

# %%
her_point = published("mech_table1").query("method == 'point'").iloc[0]
her_n = her_point["replications"]
her_count = round(her_point["rate"] * her_n)
her_low, her_high = wilson(her_count, her_n)

# %%
say(f"""
Her {her_count} false positives in {her_n} experiments are compatible with any true rate from
{her_low:.1%} to {her_high:.1%}. That takes in a test that keeps its promise, and one that breaks it
twice over. The only cure is more replications, so {{numref}}`fig-mech-rates` and
{{numref}}`tab-mech-table1` use all {replications:,}.
""")

# %% [markdown]
# ## With every replication

# %%
figure(
    draw.rates(rates, theirs),
    "mech-rates",
    f"""Detection rates in {replications:,} replications, with 95% Monte Carlo intervals. The dotted
    line is α = 0.05."""
    + " Diamonds are the published rates, with the intervals of their 100 replications."
    * as_published,
    """A panel for each effect, with a dot and interval for each of four methods. The further a dot
    lies to the right of the dotted line, the more often that method reports the effect.""",
)

# %%
show(rates, "mech-table1", f"Mean estimates and detection rates in {replications:,} replications.")

# %%
nulls, real = rates[rates["null"]], rates[~rates["null"]]
statuses = {
    method: INFLATED if INFLATED in set(rows) else HELD if set(rows) == {HELD} else "undecided"
    for method, rows in nulls.groupby("method")["status"]
}
phrases = {
    HELD: "holds α",
    INFLATED: "gives too many false positives",
    "undecided": "needs more replications for a verdict",
}
bullets = []
for method in methods:
    own, parts = nulls[nulls["method"] == method], []
    if len(own):
        found = listing(f"{row.rate:.1%} for {row.term}" for row in own.itertuples())
        parts.append(f"{phrases[statuses[method]]} ({found})")
    if len(own := real[real["method"] == method]):
        parts.append(
            "has power of " + listing(f"{row.rate:.0%} for {row.term}" for row in own.itertuples())
        )
    name = (
        "The *t*-test on point estimates" if method == "point" else f"The {METHOD_LABELS[method]}"
    )
    bullets.append(f"- {name.replace(', intercepts', ' with intercepts')} {', and '.join(parts)}.")
bullets = "\n".join(bullets)

if as_published:
    both = beside_table1(study)
    agreed = both["rate_agrees"].sum(), both["mean_agrees"].sum()
    standing = "reproduced" if min(agreed) == len(both) else "not fully reproduced by this run"
    standing = f"Mech's Table 1 is {standing}."
    comparison = (
        f"Allowing for the Monte Carlo error of both studies, {agreed[0]} of her {len(both)} "
        "rates agree with ours "
        f"(by Fisher's exact test), and so do {agreed[1]} of her {len(both)} means. **{standing}**"
    )
elif len(real):
    comparison = "Power is worth having only from a method that holds α."
else:
    comparison = ""
say(f"""
We say that a method holds α if its intervals neither lie above 0.05 nor reach past {TOLERABLE:g}, a
customary limit {{cite:p}}`bradley1978`.

{bullets}

{comparison}
""")

# %% [markdown]
# ## A test is as good as its standard error
#
# Each method claims, through the width of its interval, to know how much its estimate would vary
# from one experiment to the next. We have run those experiments, so {numref}`tab-mech-errors` can
# check the claim.

# %%
errors = rates.query("effect == 'dprime'").set_index("method")
honesty = errors["reported_se"] / errors["sd_estimate"]

# %%
shown = pd.DataFrame(
    {
        "Claimed SE": errors["reported_se"],
        "Actual SD": errors["sd_estimate"],
        "Claimed ÷ actual": honesty,
        "False positives implied": 2 * norm.sf(1.96 * honesty),
    }
)
table(
    shown.rename(index=METHOD_LABELS).rename_axis("Method"),
    "mech-errors",
    """The standard error of d′ that each method's intervals claim, and the SD that its estimates
    really have. The last column is the chance that a normal estimate with that SD lands more than
    1.96 claimed errors from its mean.""",
    digits=3,
)

# %% [markdown]
# The actual variation has three sources: which people were drawn, which items were drawn, and the
# luck of each trial. Theory says roughly how much each contributes.

# %%
parts = variance_components(design).loc["dprime"]
shares = parts / parts.sum()

# %%
say(f"""
In this design, participants account for {shares["participant"]:.0%} of the variance of d′, items
for {shares["item"]:.0%} and trials for {shares["trial"]:.0%}. The GLM counts only the last of
these, and claims {honesty["glm"]:.0%} of its actual error. Mech suspected as much: the first cause
that she proposed for the GLM's failure was the variance behind its test. The same reasoning
explains two things that her study could not show.
""")

# %% [markdown]
# ## Do point estimates hold α?
#
# The paper concludes that they do. But the *t*-test sees only how people differ from each other. If
# this sample of items happens to have a d′ above zero, everybody shares it, and it passes for a
# real effect. Two predictions follow. Making the items alike in d′ should cure the problem. And
# adding participants should make it *worse*, because the test grows surer while the items' accident
# stays the same size. We try both, with a true d′ of zero.

# %%
null = design.replace(dprime=0.0)
sizes = {max(design.participants // 4, design.fewest_participants), design.participants}
grid = {"participants": sorted(sizes | {4 * design.participants})}
curves = {
    label: sdtlib.power(one, replications, ["point"], seed, grid=grid, cached=True)
    .summary()
    .query("effect == 'dprime'")
    for label, one in {
        "Items as designed": null,
        "Items alike in d′": null.replace(item_sd_dprime=0),
    }.items()
}

# %%
figure(
    draw.by_participants(curves),
    "mech-more-participants",
    f"""False positives of the t-test on d′ as participants are added, with {design.items:,} items
    throughout. Bands are 95% Monte Carlo intervals, and the dotted line is α.""",
    """Two lines against the number of participants: one for the design's own items, and one for
    items that are alike in d′. The gap between them is the cost of ignoring items.""",
)

# %%
varied, same = (rows.set_index("participants") for rows in curves.values())
now, cured, most = varied.loc[design.participants], same.loc[design.participants], varied.iloc[-1]
point_fails = now["rate_low"] > 0.05
lead = "**They do not.** The" if point_fails else "This run shows no clear excess. The"
trend = "rises to" if most["rate_low"] > now["rate_high"] else "is"
missable = (
    f" Mech's count was no blunder. If our rate is the true one, {her_n} replications give "
    f"{her_count} or fewer false "
    f"positives {binom.cdf(her_count, her_n, now['rate']):.0%} of the time."
)
say(f"""
{lead} false-positive rate for d′ is {now["rate"]:.1%}, with an interval from {now["rate_low"]:.1%}
to {now["rate_high"]:.1%}. With items that are alike in d′ it is {cured["rate"]:.1%}. With the
original items and {varied.index[-1]:,} participants it {trend} {most["rate"]:.1%}
({{numref}}`fig-mech-more-participants`). {missable * bool(as_published and point_fails)}
""")

# %% [markdown]
# ## Are random intercepts enough?
#
# It is tempting to think that `(1 | participant) + (1 | item)` "accounts for" participants and
# items. It accounts for their *biases*. But when a person sees both signal and noise, their bias
# cancels out of d′ anyway. What disturbs d′ is that people and items differ in d′ itself, and the
# model has no term for that. If this is the right diagnosis, the same model should behave well in a
# world where only the intercepts vary.

# %%
slopes = [
    f"{factor}_sd_{effect}"
    for factor in GROUPS
    for effect in design.effects
    if effect != "criterion"
]
worlds = {
    "as designed": (null, replications),
    "no slopes": (null.replace(**dict.fromkeys(slopes, 0)), min(replications, 400)),
}
with_slopes, without = (
    sdtlib.power(one, n, ["glmm_intercepts"], seed, cached=True).summary().iloc[0]
    for one, n in worlds.values()
)

# %%
intercepts_fail = with_slopes["rate_low"] > 0.05
lead = "**They are not.**" if intercepts_fail else "This run shows no clear excess."
borne_out = " The diagnosis holds." * bool(intercepts_fail and without["rate_low"] <= 0.05)
worse = (
    f" That is no better than the {errors['rate']['glm']:.1%} of the GLM, which has no random "
    "effects at all."
    * bool(intercepts_fail and design.dprime == 0 and with_slopes["rate"] >= errors["rate"]["glm"])
)
say(f"""
{lead} With a true d′ of zero, the intercepts-only model detects it in {with_slopes["rate"]:.1%} of
replications.{worse} With every slope's SD set to zero, the rate is {without["rate"]:.1%} (from
{without["rate_low"]:.1%} to {without["rate_high"]:.1%}, in {without["replications"]:,}
replications).{borne_out} {{cite:t}}`barr2013` make the same case for linear models.
""")

# %% [markdown]
# ## What to take away, and what not to
#
# Mech's advice was to account for both participants and items. That means their slopes, and it
# applies to a *t*-test as much as to a regression. The *sizes* of the rates are another matter.
# They belong to this design and these SDs, and a study whose items are more alike will suffer less.
# To learn about your own design, run this chapter with its numbers:
#
# ```bash
# sdt run power_results -p participants 24 -p items 60 -p item_sd_dprime 0.5 --out my-design
# ```
#
# ## Summary

# %%
say(f"""
{f"- {standing}" if as_published else ""}
{bullets}
- A rate from 100 replications is too rough to tell 5% from 10%. Always report its Monte Carlo
  interval.
""")

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: how many replications?
#
# You want to estimate a rate near 0.05 with a standard error of 0.005. How many replications do you
# need? Store the number in `needed`.

# %% tags=["solution"]
# Hint: solve the formula for the standard error of a rate for n.
needed = round(0.05 * 0.95 / 0.005**2)

# %% tags=["solution"]
say(f"""You need {needed:,}. Halving the error takes four times as many.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: predict the *t*-test's rate
#
# `shares` holds the shares of the variance of d′. Suppose that the *t*-test sees all but the items'
# share. Its claimed standard error is then the actual one times the square root of what it sees.
# What false-positive rate follows? Store it in `predicted`.

# %% tags=["solution"]
# Hint: find the two-tailed normal probability beyond 1.96 times that square root.
predicted = 2 * norm.sf(1.96 * np.sqrt(1 - shares["item"]))

# %% tags=["solution"]
say(f"""
Theory predicts {predicted:.1%}, without simulating a single trial. The simulation gave a rate in
{interval(now["rate_low"], now["rate_high"], 3)}.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: buy items instead
#
# More participants do not help the *t*-test. Do more items? Run `sdtlib.power` on `null` with four
# times the items, for 300 replications of `["point"]` with this chapter's `seed`. Store the
# false-positive rate for d′ in `rate_more_items`.

# %% tags=["solution"]
# Hint: change the design with null.replace(items=...), and read the first row of .summary().
# Tolerance: 0.04
longer = null.replace(items=4 * design.items)
rate_more_items = sdtlib.power(longer, 300, ["point"], seed).summary()["rate"].iloc[0]

# %% tags=["solution"]
say(f"""
The rate is {rate_more_items:.1%}, against {now["rate"]:.1%} before. More items shrink the very part
of the error that the test cannot see, though they never remove it.
""")
