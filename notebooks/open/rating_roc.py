# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (rating_roc)=
# # Can you trust the shape of a group's ROC?
#
# Theories of memory have been accepted and rejected on the slope and the curvature of one line, the
# zROC. That line is usually drawn from ratings pooled over people and items. Does it describe any
# of them?
#
# {cite:t}`mech2022` raises this worry, citing {cite:t}`morey2008`, but her study has yes/no answers
# only. This chapter adds the ratings. Its simulations and its model are this book's, not hers.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - turn confidence ratings into an ROC and a zROC, and fit the unequal-variance model;
# - predict how pooling tilts and bends a zROC;
# - fit a hierarchical model of ratings, and check that it recovers known values.
#
# **Before you start:** {ref}`unequal_variance`. **Time:** about 35 minutes.
# :::

# %% tags=["parameters"]
seed = 1
replications = 200
draws = 1000
chains = 4
# People in each simulated group. [10, 200]
group_size = 30
# Trials that each of them rates. [40, 2000]
rated_trials = 200
# The typical σ of each group in the recovery check. [0.5, 2.5]
group_sigmas = [1.0, 1.25, 1.5]

# %%
import numpy as np
import pandas as pd
from scipy.stats import chi2

import sdtlib
from sdtlib.base.standards import ALPHA
from sdtlib.design.design import PARAMETERS
from sdtlib.design.rating_simulation import pooled_observer, true_observers
from sdtlib.models.rating_counts import count_ratings
from sdtlib.models.ratings import rating_model, rating_probabilities
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.published import published
from sdtlib.papers.source import source
from sdtlib.report import roc_plots as draw

begin()

# %% [markdown]
# ## From ratings to a curve
#
# A yes/no answer tells us on which side of one criterion the evidence fell. A six-point rating does
# the same for five criteria at once. {numref}`tab-decarlo-counts` holds the ratings that
# {cite:t}`decarlo2003` uses as his example.

# %%
ratings = published("decarlo_ratings").set_index("rating")
table(
    ratings.T.set_axis(["Old (signal)", "New (noise)"]).rename_axis("Item").rename(columns=str),
    "decarlo-counts",
    "Published counts of each rating, from 1 (sure that the item is new) to 6 (sure it is old).",
)

# %% [markdown]
# Count only a 6 as "yes", and you have the hit and false-alarm rates of a very cautious observer.
# Count 5 and 6, and you have a slightly bolder one. Carrying on gives five points of the ROC.
#
# Suppose that evidence is Normal(0, 1) for noise and Normal($d'$, $\sigma$) for signals. At every
# criterion,
#
# $$z(H) = \frac{d'}{\sigma} + \frac{1}{\sigma}\,z(F).$$
#
# So on z-scores the ROC is a straight line, the **zROC**, and its slope is $1/\sigma$. It is
# tempting to fit that line by regression, but both coordinates are noisy and the points share their
# trials. `fit_roc` maximises the likelihood of the counts themselves {cite:p}`dorfman1969`.

# %%
equal = sdtlib.fit_roc(ratings["signal"], ratings["noise"], variance="equal")
unequal = sdtlib.fit_roc(ratings["signal"], ratings["noise"], variance="unequal")
improvement = equal.g_squared - unequal.g_squared

# %%
both = {"Unequal variance": unequal, "Equal variance": equal}
figure(
    draw.fitted(unequal.observed, {name: (one.dprime, one.sigma) for name, one in both.items()}),
    "decarlo-roc",
    "DeCarlo's ratings as an ROC and a zROC, with both fitted models.",
    """Five points on a bowed ROC curve, and the same five on a straight line in z-scores. The
    unequal-variance line passes through them. The equal-variance line is too steep.""",
)

# %%
symbols = {"dprime": "d′", "sigma": "σ", "d_a": "dₐ", "a_z": "Area, Az"}


def with_error(one, name):
    error = getattr(one, f"{name}_se")
    return number(getattr(one, name), 3) + (f" ({number(error, 3)})" if error else ", fixed")


table(
    pd.DataFrame(
        {"Model": model}
        | {symbol: with_error(one, name) for name, symbol in symbols.items()}
        | {"G²": one.g_squared, "df": one.df}
        for model, one in both.items()
    ),
    "decarlo-fits",
    "Maximum-likelihood estimates (standard errors) and goodness of fit.",
)

# %%
say(f"""
The zROC in {{numref}}`fig-decarlo-roc` has a slope of {number(unequal.slope)}. In
{{numref}}`tab-decarlo-fits`, G² measures how far the counts lie from the model's predictions, and
should be about as large as its degrees of freedom. Freeing σ lowers it by {number(improvement, 1)},
where chance would seldom give more than {number(chi2.isf(ALPHA, 1), 1)}. What is left has
*p* = {number(unequal.p_value)}.
""")

# %% [markdown]
# Once the SDs differ, d′ depends on which of them is the ruler; ours is the noise SD. Two measures
# treat them evenly: $d_a = d'\sqrt{2/(1 + \sigma^2)}$, and the area under the curve,
# $A_z = \Phi(d_a/\sqrt{2})$. The area is the chance that a random signal feels stronger than a
# random noise trial.
#
# ## What pooling does
#
# Pooled counts cannot tell variation within a person from variation between people or items. If
# those differences are normal, they add a variance $v_s$ to the signal distribution and $v_n$ to
# the noise distribution. The zROC stays straight, but it now shows
#
# $$\sigma_\text{pooled} = \sqrt{\frac{\sigma^2 + v_s}{1 + v_n}}.$$
#
# We build three worlds, each with one kind of difference, made large enough to see.
#
# 1. **People differ in bias.** That adds the same variance to both distributions, and should pull
#    $\sigma$ towards 1.
# 2. **Items differ in how much they gain from study.** That adds to $v_s$ alone, and should raise
#    $\sigma$ although every item has equal variances.
# 3. **A third of the people guess.** Their differences from the rest are far from normal, so the
#    formula does not apply and the line need not stay straight.

# %%
alike = sdtlib.Design(participants=group_size, items=rated_trials, conditions=1, dprime=1.5)
alike = alike.replace(**{name: 0.0 for name in PARAMETERS if "_sd_" in name})
# Lowering c by half of any gain in d′ raises hits and leaves false alarms alone.
gains = {"item_sd_dprime": 1.0, "item_sd_criterion": 0.5, "item_correlation": -1.0}
guessers = alike.replace(participants=group_size // 3, dprime=0.0, criterion=1.0)
others = alike.replace(participants=group_size - group_size // 3, dprime=2.5, criterion=-0.25)
worlds = {
    "People differ in bias": [alike.replace(signal_sd=1.5, participant_sd_criterion=0.8)],
    "Items differ in gain": [alike.replace(**gains)],
    "A third guess": [guessers, others],
}


def pooled_counts(groups, scale, replication):
    total = np.zeros((2, scale.points))
    for k, group in enumerate(groups):
        trials = sdtlib.simulate_ratings(group, scale, seed, len(groups) * replication + k)
        np.add.at(total, ((trials["signal"] < 0).astype(int), trials["rating"] - 1), 1)
    return total


# %%
fine = sdtlib.RatingScale(points=16, gap=0.3, sd_log_gap=0)
cases = {}
for name, groups in worlds.items():
    crowd = [group.replace(participants=40 * group.participants, items=400) for group in groups]
    cases[name] = pooled_counts(crowd, fine, 0), [(one.dprime, one.signal_sd) for one in groups]
figure(
    draw.pooling(cases),
    "pooled-zroc",
    """The zROC before pooling (of a typical person or item, or of each kind of person) and after.
    The samples are very large and the scale has 16 points, so the gaps are not sampling error.""",
    """Three zROC panels. In the first the pooled line is steeper than the individual one. In the
    second it is shallower. In the third it bends, between two straight, parallel lines.""",
)

# %% [markdown]
# {numref}`fig-pooled-zroc` shows all three distortions. Would they mislead in a study of ordinary
# size? We simulate many such studies with a six-point scale, and fit each one's pooled counts.

# %%
six = sdtlib.RatingScale(sd_log_gap=0)
pooled_fits = {
    name: [sdtlib.fit_roc(*pooled_counts(groups, six, k)) for k in range(replications)]
    for name, groups in worlds.items()
}

# %%
rows = []
for name, groups in worlds.items():
    fits, truth = pd.DataFrame(map(vars, pooled_fits[name])), groups[0].signal_sd
    covers = (fits["log_sigma"] - np.log(truth)).abs() < 1.96 * fits["log_sigma_se"]
    rows.append(
        {
            "World": name,
            "True σ": truth,
            "Formula": pooled_observer(groups[0])[1] if len(groups) == 1 else np.nan,
            "Pooled σ": fits["sigma"].mean(),
            "Monte Carlo SE": fits["sigma"].sem(),
            "Covers (%)": 100 * covers.mean(),
            "Rejected (%)": 100 * (fits["p_value"] < ALPHA).mean(),
        }
    )
pooled = pd.DataFrame(rows)
table(
    pooled,
    "pooled-sigma",
    f"""Pooled fits to {replications:,} studies of {group_size} people × {rated_trials} trials. The
    last columns say how often the 95% interval covers the true σ, and how often G² rejects the
    model. Their Monte Carlo standard errors are at most {number(50 / replications**0.5, 1)}
    points.""",
    digits={"Monte Carlo SE": 3, "Covers (%)": 0, "Rejected (%)": 0},
)

# %%
bias, gain, guess = pooled.to_dict("records")
unwarned = max(bias["Rejected (%)"], gain["Rejected (%)"]) < 20
say(f"""
In {{numref}}`tab-pooled-sigma`, differences in bias turn a σ of {number(bias["True σ"])} into
{number(bias["Pooled σ"])}, and differences between items turn {number(gain["True σ"])} into
{number(gain["Pooled σ"])}. The formula gives {number(bias["Formula"])} and
{number(gain["Formula"])}. The test of fit objects in {bias["Rejected (%)"]:.0f}% and
{gain["Rejected (%)"]:.0f}% of those studies.
{"**A pooled zROC can fit well and still have the wrong slope.**" if unwarned else ""}

With guessers in the sample, σ comes out as {number(guess["Pooled σ"])} and the Gaussian model is
rejected in {guess["Rejected (%)"]:.0f}% of studies, although it is exactly true, with equal
variances, of every person. A bend like this one could easily be read as the mark of a second memory
process.
""")

# %% [markdown]
# ## A model that does not pool people
#
# The remedy is to give each person $i$ a curve of their own, and to let the curves inform one
# another. Their counts of ratings are multinomial, with
#
# $$P(\text{rating} \le k \mid \text{noise}) = \Phi(t_{ik}), \qquad
#   P(\text{rating} \le k \mid \text{signal}) = \Phi\left(\frac{t_{ik} - d'_i}{\sigma_i}\right).$$
#
# The threshold between "no" and "yes" lies at $d'_i/2 + c_i$. The others are reached from it by
# positive gaps, which keeps them in order and lets one person favour the ends of the scale while
# another hugs the middle. Each of $d'_i$, $\log\sigma_i$, $c_i$ and the log gaps is drawn from its
# own normal population, whose mean may depend on the condition. The means have wide normal priors,
# such as Normal(0, 4) for d′ and Normal(0, 1) for $\log\sigma$, and the SDs have half-normal ones.

# %%
say(
    ":::{admonition} The model in PyMC\n:class: dropdown\n"
    f"{source(rating_probabilities)}\n\n{source(rating_model)}\n:::"
)

# %% [markdown]
# Before trusting a model with real data, give it data whose answer you know. We simulate groups
# that differ in $\sigma$. Within each, people vary in everything, and especially in bias.

# %%
scale = sdtlib.RatingScale(sd_log_gap=0.4, sd_log_sigma=0.15)
varied = alike.replace(participant_sd_dprime=0.44, participant_sd_criterion=0.6)
groups, truths = [], []
for k, sigma in enumerate(group_sigmas):
    design = varied.replace(signal_sd=sigma)
    group = sdtlib.simulate_ratings(design, scale, seed, replication=k)
    group["participant"] += k * group_size
    groups.append(group.assign(condition=f"Group {k + 1}"))
    truths.append(true_observers(design, scale, seed, replication=k))

trials, truth = pd.concat(groups), pd.concat(truths, ignore_index=True)
fit = sdtlib.fit_ratings(trials, seed=seed, draws=draws, chains=chains, cached=True)

# %%
means, spreads = (
    fit.conditions().set_index(["effect", "condition"]),
    fit.sds().set_index("parameter"),
)
rows = []
for name in ("sigma", "dprime"):
    for (label, counts), sigma in zip(fit.data.pooled.items(), group_sigmas, strict=True):
        true, naive = sigma if name == "sigma" else varied.dprime, sdtlib.fit_roc(*counts)
        rows.append(
            (f"{symbols[name]}, {label}", true, getattr(naive, name), means.loc[name, label])
        )
for name, label, true in (
    ("dprime", "d′", varied.participant_sd_dprime),
    ("log_sigma", "log σ", scale.sd_log_sigma),
    ("criterion", "c", varied.participant_sd_criterion),
):
    rows.append((f"SD of {label}", true, np.nan, spreads.loc[name]))
recovered = pd.DataFrame({"Parameter": a, "True": b, "Pooled fit": c, **d} for a, b, c, d in rows)
table(
    recovered.iloc[:, :4]
    .rename(columns={"estimate": "Hierarchical"})
    .assign(**{"95% interval": list(map(interval, recovered["low"], recovered["high"]))}),
    "rating-recovery",
    "The population's true values, beside a fit to pooled counts and the hierarchical model.",
    data=recovered,
)

# %%
people = fit.participants()
together = pd.DataFrame(
    {name: rows["estimate"].to_numpy() for name, rows in people.groupby("effect")}
)
alone = fit.data.own_measures()
figure(
    draw.recovery(truth, alone, together),
    "rating-recovery",
    "Each person's estimated d′ and σ against the truth. The dotted line is perfect recovery.",
    """Two scatter plots of estimates against true values. Estimates from each person's data alone
    scatter more widely around the diagonal than the hierarchical ones, especially for σ.""",
)

# %%
inside = recovered["True"].between(recovered["low"], recovered["high"])
missed = recovered[["Pooled fit", "estimate"]].sub(recovered["True"], axis=0).dropna().abs().mean()
own = people[people["effect"] == "sigma"].reset_index()
covered = truth["sigma"].between(own["low"], own["high"]).mean()
error = [((one["sigma"] - truth["sigma"]) ** 2).mean() ** 0.5 for one in (alone, together)]
say(f"""
In {{numref}}`tab-rating-recovery`, {inside.sum()} of the {len(inside)} intervals contain the true
value; a calibrated model misses about one in twenty. The model's estimates of σ and d′ are off by
{number(missed["estimate"])} on average, and the pooled fit's by {number(missed["Pooled fit"])}.

{{numref}}`fig-rating-recovery` turns to individuals. The root mean square error of a person's σ is
{number(error[0])} when they are fitted alone and {number(error[1])} in the hierarchical model,
whose 95% intervals cover {covered:.0%} of the {len(truth)} true values (give or take
{1.96 * (0.95 * 0.05 / len(truth)) ** 0.5:.0%} by chance). This is one simulated study; change
`seed` for another.
""")

# %% [markdown]
# :::{admonition} What the model leaves out
# :class: warning
# It works on each person's counts, so it still pools over **items**. In our second world it would
# report the pooled σ, and its intervals do not allow for a different sample of items. Separating
# the two takes item effects as well, as in {cite:t}`morey2008` and {cite:t}`pratte2010`. It also
# takes people to come from one normal population, with uncorrelated parameters. It gives guessers
# their own curves, but its "typical person" may then be nobody.
# :::
#
# ## Summary

# %%
say(f"""
- Ratings trace the ROC. The slope of the zROC is 1/σ, and dₐ or the area measures sensitivity
  whatever σ is.
- Pooling can move σ either way: here from {number(bias["True σ"])} to {number(bias["Pooled σ"])},
  and from {number(gain["True σ"])} to {number(gain["Pooled σ"])}. Mixing unlike people bends the
  line.
- The hierarchical model missed the groups' σ and d′ by {number(missed["estimate"])} on average,
  against {number(missed["Pooled fit"])} for pooled counts.
""")

# %% [markdown]
# :::{admonition} What to do
# :class: tip
# - Draw the pooled ROC, but do not test theories on it, and do not use its standard errors.
# - Estimate σ with each person's own criteria: `sdt analyze --rating` fits this chapter's model.
# - Before interpreting a bend, look for people near chance, and see whether it survives without
#   them.
# - Report σ > 1 as a fact about your items taken together, unless your model has item effects.
# :::
#
# ## Exercises
#
# `mine` holds the ratings of one simulated person: signal counts in its first row, and noise counts
# in its second.

# %%
data = count_ratings(trials)
complete = data.counts[
    (data.counts > 0).sum(axis=(1, 2)) == (data.counts > 0).sum(axis=(1, 2)).max()
]
mine = np.random.default_rng(seed).choice(complete)

# %% [markdown] tags=["exercise"]
# ### Exercise 1: one point by hand
#
# Count ratings of 5 and 6 as "yes". Store this person's hit rate and false-alarm rate, in that
# order, in `point`.

# %% tags=["solution"]
# Hint: add the last two columns, and divide each row by its own total.
point = mine[:, 4:].sum(axis=1) / mine.sum(axis=1)

# %% tags=["solution"]
say(
    f"""The rates are {listing(map(number, point))}: the second point from the left on their ROC."""
)

# %% [markdown] tags=["exercise"]
# ### Exercise 2: what one person can tell you
#
# Fit the unequal-variance model to `mine`. Make a 95% interval for log σ from its standard error,
# convert the ends back to σ, and store them in `sigma_interval`.

# %% tags=["solution"]
# Hint: the fit has log_sigma and log_sigma_se; go 1.96 standard errors each way, then exponentiate.
roc = sdtlib.fit_roc(*mine)
sigma_interval = np.exp(roc.log_sigma + np.array([-1.96, 1.96]) * roc.log_sigma_se)

# %% tags=["solution"]
say(f"""
From {rated_trials} trials the interval is {interval(*sigma_interval)}, which
{"includes" if sigma_interval[0] < 1 < sigma_interval[1] else "excludes"} equal variance. Its width
is the reason that people are tempted to pool.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: an effect on σ that is not there
#
# Two groups both have σ = 1.25, and differ only in how much their members' criteria vary: the SD is
# 0.2 among students and 0.8 among patients. Use the formula to find the σ that each group's pooled
# zROC would show. Store both in `apparent_sigmas`.

# %% tags=["solution"]
# Hint: the variance of the criterion is both v_s and v_n.
v = np.array([0.2, 0.8]) ** 2
apparent_sigmas = np.sqrt((1.25**2 + v) / (1 + v))

# %% tags=["solution"]
say(f"""
They would show {listing(map(number, apparent_sigmas))}. With enough trials that gap is significant,
and invites a theory of the patients' memory. Yet their memory is the same.
""")
