# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (unequal_variance)=
# # Can a shift in bias pass for a change in sensitivity?
#
# You tell people to be cautious in one block of a memory test and bold in another. Their memory is
# the same in both, yet d′ comes out higher when they are cautious. Have you discovered something?
#
# Every analysis in {cite:t}`mech2022` assumes that evidence varies as much on signal trials as on
# noise trials, and she closes by suggesting that her simulations be extended to the case where it
# does not. That case is the usual one in recognition memory, where the evidence for old items has
# an SD about 1.25 times that for new ones {cite:p}`ratcliff1992`. The simulations and conclusions
# here are this book's, not hers.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - work out how much a change of criterion moves equal-variance d′;
# - predict the false positives that follow, and why more data make them worse;
# - choose a measure that is not fooled.
#
# **Before you start:** {ref}`sdt_primer`. **Time:** about 25 minutes.
# :::

# %% tags=["parameters"]
seed = 1
replications = 200
participants = 24
items = 60
dprime = 1.0
signal_sd = 1.25
# The largest difference in c between the two conditions. [0.1, 3]
largest_shift = 1.0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm, ttest_rel

import sdtlib
from sdtlib.base.markup import METHOD_LABELS
from sdtlib.base.standards import ALPHA
from sdtlib.design.rating_simulation import pooled_sds
from sdtlib.models.rating_counts import count_ratings
from sdtlib.page import begin, figure, listing, number, say, table
from sdtlib.report import roc_plots as draw
from sdtlib.report.style import GREY, METHOD_COLOURS, WIDTH
from sdtlib.study.summary import wilson

begin()

# %% [markdown]
# ## One observer, two values of d′
#
# Let evidence have SD 1 on noise trials and SD $\sigma$ on signal trials. The two means lie $d$
# apart, and the criterion $c$ is measured from halfway between them. Then
#
# $$z(H) = \frac{d/2 - c}{\sigma}, \qquad z(F) = -\frac{d}{2} - c,$$
#
# and the usual formula returns
#
# $$d' = z(H) - z(F) = \frac{d}{2}\left(1 + \frac{1}{\sigma}\right)
#   + c\left(1 - \frac{1}{\sigma}\right).$$
#
# The last term is the trouble. It vanishes if $\sigma = 1$. Otherwise the measure that was meant to
# be free of bias has the criterion in it, and two conditions that differ only by $\Delta c$ seem to
# differ in sensitivity by
#
# $$\Delta d' = \Delta c \left(1 - \frac{1}{\sigma}\right).$$
#
# {numref}`fig-two-criteria` shows why. Both conditions lie on one lopsided ROC curve. The formula
# knows only symmetrical curves, so it needs a different one to pass through each point.

# %%
figure(
    draw.two_criteria(dprime, signal_sd, largest_shift),
    "two-criteria",
    """One observer (solid curve) at two criteria. The dashed curves are the equal-variance ROCs
    that the two points imply.""",
    """A solid ROC curve with two points on it. A different dashed, symmetrical curve crosses it at
    each point, and the legend gives each dashed curve its own value of d′.""",
)

# %% [markdown]
# ## How often is the artefact significant?
#
# We simulate experiments in which the conditions differ in criterion and in nothing else, so that
# every significant difference in d′ is a false positive. People and items vary as much as in a real
# recognition experiment. Each data set is analysed by a paired t-test on point estimates, and by
# the GLMM with all its slopes.

# %%
design = sdtlib.Design(participants=participants, items=items, dprime=dprime, signal_sd=signal_sd)


def dprime_tests(methods, **grid):
    study = sdtlib.power(design, replications, methods, seed, grid=grid, cached=True)
    return study.summary().query("effect == 'dprime_diff'").reset_index(drop=True)


methods, shifts = ["point", "glmm"], [0.0, largest_shift / 2, largest_shift]
unequal = dprime_tests(methods, criterion_diff=shifts)
equal = dprime_tests(methods, criterion_diff=[largest_shift], signal_sd=[1.0])

# %% [markdown]
# The formula should predict these results. It applies to the GLMM as it stands. Point estimates
# pool over items, which adds the items' variance to both distributions, so for them we put the two
# pooled SDs in place of 1 and $\sigma$.
#
# An estimate is significant when it lies further from zero than $h$, half the width of its
# interval. If estimates have mean $\Delta d'$ and standard deviation $s$, that happens with
# probability
#
# $$\Phi\left(\frac{\Delta d' - h}{s}\right) + \Phi\left(\frac{-\Delta d' - h}{s}\right).$$
#
# We take $h$ and $s$ from the experiments with no shift, and predict the rest.

# %%
sds = {"glmm": (signal_sd, 1), "point": pooled_sds(design, over=("item",))}
leak = {method: 1 / noise - 1 / signal for method, (signal, noise) in sds.items()}


def chance_significant(artefact, null):
    h, s = null["width"] / 2, null["sd_estimate"]
    return norm.cdf((artefact - h) / s) + norm.cdf((-artefact - h) / s)


artefact = unequal["criterion_diff"] * unequal["method"].map(leak)
no_shift = unequal.groupby("method")[["width", "sd_estimate"]].transform("first")
unequal["mean_estimate_theory"] = artefact
unequal["rate_theory"] = chance_significant(artefact, no_shift)

# %%
pair = plt.subplots(1, 2, figsize=(WIDTH, 3.3))[1]
for ax, y in zip(pair, ("mean_estimate", "rate"), strict=True):
    for side, method in zip((-1, 1), methods, strict=True):
        rows = unequal[unequal["method"] == method]
        rows = rows.assign(x=rows["criterion_diff"] + side * largest_shift / 80)
        draw.beside_theory(rows, "x", y, METHOD_COLOURS[method], METHOD_LABELS[method], ax)
    ax.set(xlabel="True difference in c", xticks=shifts)
pair[0].set_ylabel("Estimated difference in d′")
pair[0].legend(loc="upper left")
pair[1].set_ylim(bottom=0)
figure(
    pair,
    "criterion-leak",
    f"""What a pure shift of criterion does to the test of d′, with σ = {signal_sd:g}. Dots are
    {replications:,} simulated experiments each, with 95% Monte Carlo intervals. Solid lines are the
    formulas, and dotted lines what a valid analysis would give.""",
    """Two panels with the difference in criterion along the bottom. The left plots the estimated
    difference in d′ for two methods and the right their false-positive rates, each as simulated
    dots beside a predicted line.""",
)

# %%
worst = unequal[unequal["criterion_diff"] == largest_shift].set_index("method")
control = equal.set_index("method")
fooled = [method for method in methods if worst.loc[method, "rate_low"] > ALPHA]


def percent(row):
    return f"{row['rate']:.0%} [{row['rate_low']:.0%}, {row['rate_high']:.0%}]"


if len(fooled) == 2:
    verdict = """**Both analyses are fooled.** Random effects protect against having sampled odd
    people or items. They are no protection against a model with the wrong shape."""
elif fooled:
    verdict = f"**One analysis is clearly fooled: {METHOD_LABELS[fooled[0]]}.**"
else:
    verdict = "**At these settings neither rate is clearly above 5%.**"
verdict = " ".join(verdict.split())
failed = unequal["failed"].sum() + equal["failed"].sum()
say(f"""
{{numref}}`fig-criterion-leak` has the answer. With {participants} people, {items} items and a shift
of {largest_shift:g}, the GLMM finds a difference in d′ of
{number(worst.loc["glmm", "mean_estimate"])} on average, where the formula gives
{number(worst.loc["glmm", "mean_estimate_theory"])} and the truth is 0. Point estimates find
{number(worst.loc["point", "mean_estimate"])}, against a predicted
{number(worst.loc["point", "mean_estimate_theory"])}.

The t-test calls that difference significant in {percent(worst.loc["point"])} of experiments, and
the GLMM in {percent(worst.loc["glmm"])}; brackets hold 95% Monte Carlo intervals. With the same
shift and equal variances, the rates are {percent(control.loc["point"])} and
{percent(control.loc["glmm"])}.
{f"The {failed} fits that did not converge are left out." if failed else ""}

{verdict}
""")

# %% [markdown]
# ## Does a larger study help?
#
# More data shrink $h$ and $s$, but they leave $\Delta d'$ where it is. So a larger study should be
# *more* likely to report the artefact. We try it with the t-test, at the more modest of the two
# shifts.

# %%
sizes = [participants * times for times in (1, 2, 4, 8)]
grown = {"participants": sizes, "criterion_diff": [shifts[1]]}
larger = dprime_tests(["point"], **grown)
larger_equal = dprime_tests(["point"], **grown, signal_sd=[1.0])
larger["rate_theory"] = chance_significant(shifts[1] * leak["point"], larger_equal)

# %%
ax = draw.beside_theory(
    larger, "participants", "rate", METHOD_COLOURS["point"], f"σ = {signal_sd:g}"
)
draw.beside_theory(larger_equal, "participants", "rate", GREY, "σ = 1", ax)
ax.set(xlabel="Participants", xticks=sizes, ylim=(0, None))
ax.legend(loc="upper left")
figure(
    ax,
    "leak-by-size",
    f"""False positives of the t-test on d′ when the criterion shifts by {shifts[1]:g}, with 95%
    Monte Carlo intervals. The solid line is the formula, with h and s from the equal-variance
    studies. It can run high, since it ignores the correction that shrinks point estimates.""",
    """False-positive rate against the number of participants, for unequal and for equal variances,
    with a dotted line at 5%.""",
)

# %%
first, last = larger.iloc[0], larger.iloc[-1]
grows = last["rate_low"] > first["rate_high"]
creeps = larger_equal.iloc[-1]["rate_low"] > ALPHA
say(f"""
In {{numref}}`fig-leak-by-size` the rate goes from {percent(first)} with {sizes[0]} people to
{percent(last)} with {sizes[-1]}.
{"**The larger study is wrong more often.**" if grows else "This run shows no clear rise."}
{"A replication will tend to confirm the artefact, not expose it." if grows else ""}
With equal variances the largest study has {percent(larger_equal.iloc[-1])}.
{"That too is above 5%: a t-test ignores the sampling of items." if creeps else ""}
{{cite:t}}`rotello2008` give the same warning about other measures that rest on one hit rate and one
false-alarm rate.
""")

# %% [markdown]
# ## What works instead?
#
# If we knew $\sigma$, we could weight the two z-scores so that $c$ cancels. That gives
#
# $$d_a = \sqrt{\frac{2}{1 + \sigma^2}}\,\bigl(\sigma\,z(H) - z(F)\bigr),$$
#
# which is d′ when $\sigma = 1$ {cite:p}`macmillan2005`. But one pair of rates cannot tell us
# $\sigma$. We must assume a value, or ask for confidence ratings and estimate it
# ({ref}`rating_roc`). Here are both remedies, on the same experiments as before with a six-point
# rating added to every answer.


# %%
def d_a(z_hit, z_false, sigma):
    return np.sqrt(2 / (1 + sigma**2)) * (sigma * z_hit - z_false)


def sensitivities(trials):
    """Each measure of each person in each condition."""
    rates = sdtlib.participant_measures(trials)
    z_hit, z_false = (side * rates["dprime"] / 2 - rates["criterion"] for side in (1, -1))
    return {
        "d′": rates["dprime"],
        "dₐ, assuming the true σ": d_a(z_hit, z_false, signal_sd),
        "dₐ, assuming a σ 20% too large": d_a(z_hit, z_false, 1.2 * signal_sd),
        "dₐ, from each person's ratings": count_ratings(trials).own_measures()["d_a"],
    }


# %%
shifted, tests = design.replace(criterion_diff=largest_shift), []
for replication in range(replications):
    trials = sdtlib.simulate_ratings(shifted, seed=seed, replication=replication)
    measured = pd.DataFrame(sensitivities(trials))
    liberal, conservative = measured[::2].to_numpy(), measured[1::2].to_numpy()
    tests.append([(conservative - liberal).mean(axis=0), ttest_rel(conservative, liberal).pvalue])
difference, p = (pd.DataFrame(one, columns=measured.columns) for one in np.swapaxes(tests, 0, 1))

# %%
low, high = wilson((p < ALPHA).sum(), replications)
remedies = pd.DataFrame(
    {"difference": difference.mean(), "mcse": difference.sem(), "rate": (p < ALPHA).mean()}
).assign(rate_low=low, rate_high=high)
remedies.index.name = "Measure"
table(
    remedies[["difference", "mcse"]]
    .set_axis(["Mean difference", "Monte Carlo SE"], axis=1)
    .assign(**{"False positives": remedies.apply(percent, axis=1)}),
    "leak-remedies",
    f"""Paired t-tests on four measures of sensitivity, when only the criterion differs, by
    {largest_shift:g}. Brackets hold 95% Monte Carlo intervals.""",
    digits=3,
    data=remedies,
)

# %%
plain, right, wrong, rated = (row for _, row in remedies.iterrows())
inflated = [f"*{name}*" for name in remedies.index[remedies["rate_low"] > ALPHA]]
reversed_sign = plain["difference"] * wrong["difference"] < 0 and wrong["rate_low"] > ALPHA
say(f"""
In {{numref}}`tab-leak-remedies`, the measures whose false positives are clearly above 5% are:
{listing(inflated)}. Assuming σ leaves a difference of {number(right["difference"])} when the
assumption is right, and {number(wrong["difference"])} when it is 20% too large.
{"A poor guess just replaces the artefact with its mirror image." if reversed_sign else ""}
Ratings need no guess. They leave a difference of {number(rated["difference"])} and
{percent(rated)} false positives, from only about {items // 4} signal and {items // 4} noise trials
for each curve.
""")

# %% [markdown]
# ## Summary

# %%
say(f"""
- Equal-variance d′ moves by 1 − 1/σ for each unit that the criterion moves:
  {number(leak["glmm"])} when σ is {signal_sd:g}. If σ > 1, the more conservative condition looks
  the more sensitive.
- A shift of {largest_shift:g} gave {worst.loc["point", "rate"]:.0%} false positives with the t-test
  and {worst.loc["glmm", "rate"]:.0%} with the GLMM. At half that shift, the t-test gave
  {first["rate"]:.0%} with {sizes[0]} people and {last["rate"]:.0%} with {sizes[-1]}.
- Estimating σ from confidence ratings gave {rated["rate"]:.0%}.
""")

# %% [markdown]
# :::{admonition} What to do
# :class: tip
# - **Before the study:** if your manipulation might move the criterion, collect confidence ratings
#   and compare $d_a$. `sdt analyze --rating` does so.
# - **With yes/no data in hand:** report the difference in $c$ beside that in d′. In recognition
#   memory, suspect any difference in d′ that has the same sign as the difference in $c$ and is
#   about a fifth of its size. Recompute it as $d_a$ over a range of plausible $\sigma$, and say
#   where the conclusion changes.
# - **When planning:** give `sdt power` your design with `-p signal_sd 1.25` and the
#   `criterion_diff` you fear, and read the rate for `dprime_diff`.
# :::
#
# ## Exercises
#
# A colleague has run a yes/no study, and sends you each condition's rates.

# %%
rng = np.random.default_rng(seed)
their_c = np.array([-1, 1]) * rng.uniform(0.3, 0.6, 2)
hit = norm.cdf((0.6 - their_c) / rng.uniform(1.15, 1.45)).round(2)
false_alarm = norm.cdf(-0.6 - their_c).round(2)

# %%
say(f"""
In the first condition the hit rate is {hit[0]:.2f} and the false-alarm rate {false_alarm[0]:.2f}.
In the second they are {hit[1]:.2f} and {false_alarm[1]:.2f}. The arrays `hit` and `false_alarm`
hold them.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 1: the apparent effect
#
# How much higher is equal-variance d′ in the second condition? Store the difference in `apparent`.

# %% tags=["solution"]
# Hint: norm.ppf turns a rate into a z-score.
apparent = np.diff(norm.ppf(hit) - norm.ppf(false_alarm))[0]

# %% tags=["solution"]
say(
    f"""It is higher by {number(apparent)}, which your colleague would like to call better
    memory."""
)

# %% [markdown] tags=["exercise"]
# ### Exercise 2: the σ that explains it away
#
# Find the $\sigma$ for which both conditions lie on the same ROC curve. Store it in `break_even`.

# %% tags=["solution"]
# Hint: σ z(H) − z(F) must be the same in both conditions; solve for σ.
break_even = (np.diff(norm.ppf(false_alarm)) / np.diff(norm.ppf(hit)))[0]

# %% tags=["solution"]
say(f"""
With σ = {number(break_even)} there is no difference in sensitivity at all. Your colleague's claim
needs evidence that σ is smaller than that.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: hiding a real effect
#
# The artefact can also cancel a true difference. Using `sdtlib.power` with the `"point"` method,
# 200 replications and this chapter's `design` and `seed`, find the power to detect a `dprime_diff`
# of 0.3 when `criterion_diff` is −1, 0 and 1. Store the three rates in `powers`.

# %% tags=["solution"]
# Hint: use design.replace for the true effect, and a grid for the three shifts.
# Tolerance: 0.1
real = design.replace(dprime_diff=0.3)
study = sdtlib.power(real, 200, ["point"], seed, grid={"criterion_diff": [-1.0, 0.0, 1.0]})
powers = study.summary().query("effect == 'dprime_diff'")["rate"].to_numpy()

# %% tags=["solution"]
say(f"""
Power is {listing(f"{one:.0%}" for one in powers)}, each give or take up to 7 points. The true
effect is the same in all three. All that changes is whether the better condition is also the more
cautious.
""")
