# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (aggregation_bias)=
# # Does averaging over items shrink d′?
#
# Some words feel familiar whether you studied them or not, and others never do. Surely that washes
# out when you count a participant's hits over a hundred words? {cite:t}`rouder2005` showed that it
# does not: d′ comes out too low. {cite:t}`mech2022` cites the warning, but her own simulation could
# not show it, because her true d′ was 0 and a shrunken 0 is still 0. Here we supply a real d′. The
# simulations are this book's work, not hers.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - derive how much pooling over items lowers d′;
# - see which analyses escape the bias;
# - recognise when it can invent a difference between conditions.
#
# **Before you start:** {ref}`point_estimates` and {ref}`bayesian_glmm`. **Time:** about 30 minutes.
# :::

# %% tags=["parameters"]
seed = 1
replications = 60
# Simulated experiments per design for point estimates and the GLM. [20, 100000]
quick_replications = 500
# The population's d′. [0.5, 3]
true_dprime = 1.5
# SDs of the criterion across items. [0, 1.5]
item_sds = [0.0, 0.25, 0.5, 0.75, 1.0]

# %%
import numpy as np
import pandas as pd
from scipy.stats import norm, t

import sdtlib
from sdtlib.base.markup import METHOD_LABELS
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.mech import open_plots as draw
from sdtlib.papers.mech.aggregation import added_variance, expected_point_dprime, pooled_dprime
from sdtlib.papers.mech.maps import MIXED, QUICK, percent
from sdtlib.study.summary import wilson

begin()

# %% [markdown]
# ## Two words are enough
#
# A participant has the same d′ for two words. One word pulls towards "yes" (c = −1), and the other
# just as hard towards "no" (c = +1). Average their rates, as any count of hits does, and convert.

# %%
criteria = np.array([-1, 1])
hit_rate = norm.cdf(true_dprime / 2 - criteria).mean()
false_alarm_rate = norm.cdf(-true_dprime / 2 - criteria).mean()
two_words = norm.ppf(hit_rate) - norm.ppf(false_alarm_rate)

# %%
say(f"""
Each word has a d′ of {number(true_dprime)}, and together they have {number(two_words)}. The biases
cancel on the z scale, but we averaged *rates*. A hit rate that is already high has more room to
fall than to rise, so the average slides towards one half. The false-alarm rate slides up to meet
it.
""")

# %% [markdown]
# ## The closed form
#
# With normally distributed items there is an exact answer. A trial's evidence has variance 1. An
# analysis that ignores which item was shown sees the item's deviation as more noise, with variance
# $v$. An item's criterion enters a trial in full, and its d′ by half, so
# $v = \sigma_c^2 + \sigma_{d'}^2/4$. Since d′ is a distance in SDs of the noise,
#
# $$d'_\text{pooled} = \frac{d'}{\sqrt{1 + v}}.$$
#
# The sample size appears nowhere: more data only home in on the wrong value. Point estimates pool
# over items. The GLM pools over participants as well, so their variance joins $v$.
#
# Point estimates also have a small bias of their own, from converting a limited count to a z-score.
# `expected_point_dprime` includes it exactly, by summing over every possible count.
#
# ## The simulation
#
# We take 24 participants and 96 items, and vary the SD of the items' criteria. The other SDs keep
# their realistic defaults, which come from a large memory study {cite:p}`pratte2010`.

# %%
design = sdtlib.Design(participants=24, items=96, conditions=1, dprime=true_dprime)


def study(design, effect, **options):
    """All four methods' performance, with more replications of the quick ones."""
    summaries = [
        sdtlib.power(design, n, methods, seed, cached=True, **options).summary()
        for methods, n in [(QUICK, quick_replications), (MIXED, replications)]
    ]
    return pd.concat(summaries, ignore_index=True).query("effect == @effect")


def closed_form(sd):
    one = design.replace(item_sd_criterion=sd)
    return {"point": expected_point_dprime(one), "glm": pooled_dprime(one, "participant", "item")}


results = study(design, "dprime", grid={"item_sd_criterion": item_sds})

# %%
margin = t.ppf(0.975, results["replications"] - results["failed"] - 1) * results["bias_mcse"]
results = results.assign(
    sd=results["item_sd_criterion"],
    estimate=results["mean_estimate"],
    estimate_low=results["mean_estimate"] - margin,
    estimate_high=results["mean_estimate"] + margin,
)
theory = pd.DataFrame({sd: closed_form(sd) for sd in np.linspace(0, max(*item_sds, 0.1), 25)}).T
figure(
    draw.attenuation(results, theory, true_dprime),
    "open-attenuation",
    f"""Mean estimates of d′ with 95% Monte Carlo intervals, from {quick_replications:,} experiments
    for point estimates and the GLM and {replications:,} for the mixed models. The curves are the
    closed forms, not fits. The SDs share their random numbers, so a method's points err
    together.""",
    """Mean estimated d′ against the SD of items' criteria, for four methods, with a dashed line at
    the truth. The closed forms for point estimates and the GLM curve downwards as the SD grows.""",
)

# %%
worst = results[results["sd"] == max(item_sds)].set_index("method")
mildest = results[results["sd"] == min(item_sds)].set_index("method").loc["glmm"]
quick = results[results["method"].isin(QUICK)]
gaps = quick["estimate"] - [closed_form(row.sd)[row.method] for row in quick.itertuples()]
typical = {
    name: 1 - one / true_dprime for name, one in closed_form(design.item_sd_criterion).items()
}


def judged(method):
    row = worst.loc[method]
    low, high = row["estimate_low"], row["estimate_high"]
    off = f"{abs(row['bias']) / true_dprime:.0%} too {'low' if row['bias'] < 0 else 'high'}"
    verdict = "consistent with the truth" if low <= true_dprime <= high else off
    return f"{number(row['estimate'])} {interval(low, high)}, {verdict}"


say(f"""
The closed forms and the simulated means differ by at most {number(gaps.abs().max(), 3)}, where a
mean's Monte Carlo standard error is about {number(quick["bias_mcse"].mean(), 3)}
({{numref}}`fig-open-attenuation`). At an SD of {max(item_sds):g}, the true d′ of
{number(true_dprime)} is estimated as follows.

- Point estimates: {judged("point")}.
- GLM: {judged("glm")}.
- GLMM with intercepts only: {judged("glmm_intercepts")}.
- GLMM with slopes: {judged("glmm")}.

For comparison, the GLMM with slopes gives {number(mildest["estimate"])} at an SD of
{min(item_sds):g}; whatever error it has at both ends is not due to the items' criteria. The
intercepts-only model absorbs the variation in c too, but treats that in d′ as noise, which here
should cost about
{1 - (1 + (design.item_sd_dprime**2 + design.participant_sd_dprime**2) / 4) ** -0.5:.0%}.

How bad is it in practice? The words of that memory study had an SD of
{number(design.item_sd_criterion)}. At that value the closed forms put point estimates
{abs(typical["point"]):.0%} too {"low" if typical["point"] > 0 else "high"} and the GLM
{typical["glm"]:.0%} too low. {{numref}}`tab-open-coverage` shows what becomes of the intervals.
Coverage suffers twice over, from bias and from the narrow intervals of {{ref}}`glm_failure`.
""")

# %%
fits = results["replications"] - results["failed"]
ends = wilson(results["coverage"] * fits, fits)
coverage = results.assign(shown=list(map(percent, results["coverage"], *ends)))
coverage = coverage.pivot(index="sd", columns="method", values="shown")[list(METHOD_LABELS)]
table(
    coverage.rename(columns=METHOD_LABELS).rename_axis("SD of c"),
    "open-coverage",
    f"""How often each method's 95% interval contains the true d′, with Monte Carlo intervals.
    Failed fits: {results["failed"].sum()}.""",
    data=results,
)

# %% [markdown]
# ## A difference out of nothing
#
# If every condition shrank alike, a comparison would keep its sign and a null would stay null. But
# suppose that one condition uses a uniform set of items (c has an SD of 0.25) and the other a
# motley set (0.75), with exactly the same true d′. An SD of 0.5 for c and for its difference,
# perfectly correlated, builds that world.

# %%
unequal = design.replace(
    conditions=2,
    condition_items="between",
    item_sd_criterion=0.5,
    item_sd_criterion_diff=0.5,
    item_correlation={"criterion/criterion_diff": 1},
)
invented = study(unequal, "dprime_diff").set_index("method")

# %%
half = t.ppf(0.975, invented["replications"] - invented["failed"] - 1) * invented["bias_mcse"]
low, high = invented["bias"] - half, invented["bias"] + half
table(
    pd.DataFrame(
        {
            "Mean difference in d′": invented["bias"].map(number)
            + " "
            + low.combine(high, interval),
            "False positives": [
                percent(*row) for row in invented[["rate", "rate_low", "rate_high"]].to_numpy()
            ],
            "Failed fits": invented["failed"],
        }
    )
    .rename(METHOD_LABELS)
    .rename_axis("Method"),
    "open-invented",
    "Motley items minus uniform items, when the true difference is 0, with Monte Carlo intervals.",
    data=invented.reset_index(),
)

# %%
fooled = [f"*{METHOD_LABELS[name].replace(', ', ' with ')}*" for name in invented.index[high < 0]]
point, glmm = invented.loc["point"], invented.loc["glmm"]
say(f"""
In {{numref}}`tab-open-invented` the motley items look harder, beyond Monte Carlo error, to
{listing(fooled, "no method")}. Point estimates put the difference at {number(point["bias"])} and
declare it real in {point["rate"]:.0%} of experiments. (Some of those false positives would arise
anyway, since a t-test ignores the luck of the items.) The GLMM with slopes puts it at
{number(glmm["bias"])} {interval(low["glmm"], high["glmm"])}. Even this model has no guarantee. It
estimates each item's own criterion, but assumes one SD for both sets, so we should expect some of
the shrinkage to remain.
""")

# %% [markdown]
# ## What to do
#
# - Keep the item's identity in your data file, and fit item effects whenever the *size* of d′
#   matters.
# - Be most careful when conditions use different items, such as words against faces. Compare the
#   sets' spread as well as their means before you believe a difference in d′. If the spreads
#   differ, consider a model with an item SD for each condition.
# - Expect a mixed model's d′ to exceed the published point estimates for the same task. The pooled
#   d′ fairly describes performance on a mixed bag of items; the model's describes a typical single
#   item. Say which you report, and do not mix them in a meta-analysis.
#
# ## Summary
#
# - Pooling turns differences among items into noise, and divides d′ by $\sqrt{1 + v}$.
# - More data do not help. Modelling the items does.
# - Conditions whose items differ in variability shrink by different amounts, which can pass for an
#   effect.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: undo the shrinkage
#
# A paper reports a d′ of 1.2 from long sessions, pooled over items whose c has an SD of 0.6 and
# whose d′ has an SD of 0.4. What is the d′ of a typical item? Store it in `restored`.

# %% tags=["solution"]
# Hint: v is 0.6² + 0.4²/4, and you need to multiply by √(1 + v).
restored = 1.2 * np.sqrt(1 + 0.6**2 + 0.4**2 / 4)

# %% tags=["solution"]
say(f"""It is {number(restored)}. The correction is only as good as your knowledge of the SDs.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: one huge experiment
#
# Simulate `design` with 200 participants, 1,000 items and `item_sd_criterion=1`, using `seed`.
# Compute `sdtlib.point_estimates`. Do 200,000 trials find the truth? Store the estimate of d′ in
# `huge`.

# %% tags=["solution"]
# Hint: d′ is the first row of the table that point_estimates returns.
large = design.replace(participants=200, items=1000, item_sd_criterion=1)
huge = sdtlib.point_estimates(sdtlib.simulate(large, seed))["estimate"].iloc[0]

# %% tags=["solution"]
say(f"""
The estimate is {number(huge)} and the truth is {number(true_dprime)}. With $v$ =
{number(added_variance(large, "item"))}, the closed form predicts
{number(pooled_dprime(large, "item"))}.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: short sessions
#
# Switch off both item SDs in `design`, so that pooling is harmless. Use `expected_point_dprime` to
# find the mean point estimate with 8, 32 and 128 items. Where does the remaining bias come from?
# Store the three means in `short`.

# %% tags=["solution"]
# Hint: set item_sd_criterion=0 and item_sd_dprime=0 with design.replace, and then change items.
identical = design.replace(item_sd_criterion=0, item_sd_dprime=0)
short = [expected_point_dprime(identical.replace(items=count)) for count in (8, 32, 128)]

# %% tags=["solution"]
say(f"""
The means are {listing(map(number, short))}, against a true {number(true_dprime)}. The log-linear
correction pulls rates towards one half, and most strongly when the counts are small. Unlike
aggregation bias, this one fades as the session grows.
""")
