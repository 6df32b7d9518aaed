# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (glm_failure)=
# # Why did the GLM fail?
#
# A test that promises 5% false positives delivered nearer 50%. {cite:t}`mech2022` named three
# suspects: the variance behind the test, the default priors, and too few iterations. She left
# the questioning for later. It matters which is guilty, because two of the three could be put right
# with a line of code. The simulations and the derivation here are this book's work, not hers.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - tell a fault of the model from a fault of its priors or its sampler;
# - predict the GLM's false-positive rate with pencil and paper;
# - explain why collecting more trials makes it worse.
#
# **Before you start:** {ref}`bayesian_glm` and {ref}`power_results`. **Time:** about 30 minutes.
# :::

# %% tags=["parameters"]
seed = 1
participants = 40
items = 100
# Simulated experiments per design for point estimates and the GLM. [20, 100000]
quick_replications = 500
# Every participant and item SD, in d′ units. [0.05, 1.5]
every_sd = 0.59

# %%
import numpy as np
import pandas as pd

import sdtlib
from sdtlib.page import begin, figure, listing, number, say, table
from sdtlib.papers.mech import open_plots as draw
from sdtlib.papers.mech.aggregation import added_variance, false_positive_rate, glm_errors
from sdtlib.papers.mech.maps import percent, scale_sds
from sdtlib.papers.mech.refits import refit_glm
from sdtlib.study.summary import wilson

begin()

# %% [markdown]
# ## The scene
#
# We keep Mech's layout and her true effects, all 0. We generate on the probit scale, so that every
# quantity is in d′ units; her SDs of 1 logit are about 0.59 there.

# %%
unit = sdtlib.Design.mech(link="probit", participants=participants, items=items)
design = scale_sds(unit, every_sd)

# %% [markdown]
# ## What theory expects
#
# Take $P$ participants and $I$ items, with $N$ trials in all. The GLM believes that these are $N$
# independent coin tosses. When "yes" and "no" are equally likely, the variance that it reports for
# d′ is then
#
# $$V_\text{reported} = \frac{2\pi}{N}.$$
#
# But the sample also brings its luck. If d′ varies across people with SD $\sigma_P$ and across
# items with SD $\sigma_I$, the true d′ *of this sample* misses the population's with variance
# $\sigma_P^2/P + \sigma_I^2/I$. More trials from the same people and items cannot remove that.
#
# Two small adjustments complete the sum. Let $v$ be the variance that participants and items add to
# a single trial's evidence. Pooling shrinks every effect by $\sqrt{1 + v}$, the sample's luck
# included (see {ref}`aggregation_bias`). And the GLM has already counted a little of the
# variability, $4v/N$, as if it were new on each trial. To first order,
#
# $$V_\text{actual} = \frac{2\pi}{N} + \frac{\sigma_P^2/P + \sigma_I^2/I - 4v/N}{1 + v}.$$
#
# Divide one by the other. With $n = N/P$ trials per participant and $m = N/I$ per item, the
# **inflation** is
#
# $$F = 1 + \frac{n\,\sigma_P^2 + m\,\sigma_I^2 - 4v}{2\pi\,(1 + v)}.$$
#
# Survey statisticians call this a design effect {cite:p}`kish1965`. The test's z-scores are
# $\sqrt F$ times too large, so its false-positive rate is $2\,\Phi(-1.96/\sqrt F)$.

# %%
n, m = design.trials_per_participant, 2 * participants
v = added_variance(design, "participant", "item")
shared = n * design.participant_sd_dprime**2 + m * design.item_sd_dprime**2
inflation = 1 + (shared - 4 * v) / (2 * np.pi * (1 + v))
reported_se = np.sqrt(2 * np.pi / (n * participants))

# %%
say(f"""
Here $n$ = {n}, $m$ = {m} and $v$ = {number(v)}, so $F$ = {number(inflation, 1)}. The
{n * participants:,} trials are worth {number(n * participants / inflation, 0)} independent ones,
and theory predicts {false_positive_rate(inflation):.0%} false positives. Neither priors nor
iterations appear in the formula. If it is right, they have an alibi.
""")

# %% [markdown]
# ## Three suspects, one at a time
#
# We analyse the *same* simulated experiments again and again, changing one thing each time.
#
# - **Iterations.** Mech ran four chains of 2,000, of which brms by default keeps 1,000 each. We
#   stop ours at 10, 100, 1,000 and 10,000 draws.
# - **Priors.** The default for slopes in brms is flat. We try normal priors, from mild to crushing.
#   A prior with SD $\tau$ raises the bar for the z-score by a factor of
#   $\sqrt{1 + V_\text{reported}/\tau^2}$, which gives theory something to predict.
# - **Variance.** We keep each estimate, and widen its interval by $\sqrt F$.


# %%
def refit(prior_sd=np.inf, lengths=(1000,)):
    fits = refit_glm(design, quick_replications, seed, prior_sd, lengths)
    return fits[fits["effect"] == "dprime"]


by_length = dict(iter(refit(lengths=[10, 100, 1000, 10_000]).groupby("draws")))
by_prior = {tau: refit(prior_sd=tau) for tau in (1, 0.1, 0.03, 0.01)}

original = by_length[1000]
half_width = (original["high"] - original["low"]) / 2
widened = original["estimate"].abs() > half_width * np.sqrt(inflation)

# %%
lineup = [("As in the paper", "flat prior, 1,000 draws", original["detected"], inflation)]
lineup += [
    ("Iterations", f"{draws:,} draws", fits["detected"], inflation)
    for draws, fits in by_length.items()
    if draws != 1000
]
lineup += [
    ("Priors", f"SD {tau:g}", fits["detected"], inflation / (1 + (reported_se / tau) ** 2))
    for tau, fits in by_prior.items()
]
lineup += [("Variance", "interval × √F", widened, 1)]
rates = pd.DataFrame(
    [
        (suspect, change, hit.mean(), *wilson(hit.sum(), len(hit)), float(false_positive_rate(f)))
        for suspect, change, hit, f in lineup
    ],
    columns=["suspect", "change", "rate", "low", "high", "theory"],
).astype({"low": float, "high": float})
figure(
    draw.suspects(rates),
    "open-suspects",
    f"""The GLM's false positives in the same {quick_replications:,} experiments, under each
    proposed cure, with 95% Monte Carlo intervals. The dashed line is the promised 5%.""",
    """Nine false-positive rates as dots with intervals, each with a tick for theory. They are
    grouped as the paper's analysis, three chain lengths, four priors and a widened interval.""",
)

# %%
found = rates.set_index("change")[["rate", "low", "high"]]
base, cured = found.iloc[0], found.iloc[-1]


def effect_of(fits):
    """A change's effect on the rate. The experiments are the same, so the comparison is paired."""
    change = fits["detected"].to_numpy(float) - original["detected"].to_numpy(float)
    if abs(change.mean()) <= 1.96 * pd.Series(change).sem():
        return "no change beyond Monte Carlo error"
    return f"a {'rise' if change.mean() > 0 else 'fall'} of {100 * abs(change.mean()):.1f} points"


def acquitted(change):
    return "not the cause" if found.loc[change, "low"] > 0.05 else "not ruled out"


failing = base["low"] > 0.05
flipped = (by_length[10_000]["detected"].to_numpy() != original["detected"].to_numpy()).sum()
guilty = "the cause" if failing and cured["high"] < base["low"] else "not shown to be at fault"
survives = 1 / (1 + (reported_se / 0.01) ** 2)
say(f"""
Analysed as in the paper, {percent(*base)} of experiments give a false positive
({{numref}}`fig-open-suspects`; brackets hold 95% Monte Carlo intervals).
{"" if failing else "That is not clearly above 5%, so these settings leave little to explain."}

**Iterations: {acquitted("10,000 draws")}.** Ten times as many draws alter {flipped} of the
{quick_replications:,} decisions and give {percent(*found.loc["10,000 draws"])}:
{effect_of(by_length[10_000])}. A longer chain describes the same posterior more exactly. Our
sampler is not Stan's, but any sampler that has converged arrives at that same posterior.

**Priors: {acquitted("SD 1")}.** A sensible prior, with an SD of 1, gives
{percent(*found.loc["SD 1"])}: {effect_of(by_prior[1])}. You *can* force the rate down, to
{percent(*found.loc["SD 0.01"])} with an SD of 0.01. But that prior is 95% sure that d′ is within
±0.02 of zero, and it shrinks any small real effect to about {survives:.0%} of its size. It silences
the alarm by taking out the battery.

**Variance: {guilty}.** The estimates scatter with an SD of {number(original["estimate"].std(), 3)},
where theory says {number(reported_se * inflation**0.5, 3)} and the GLM reports
{number(half_width.mean() / 1.96, 3)}. Widening the intervals gives {percent(*cured, 1)}, which is
{"consistent with" if cured["low"] <= 0.05 <= cured["high"] else "still measurably different from"}
5%. Mech put this explanation first on her list.
""")

# %% [markdown]
# ## Does the formula travel?
#
# One correct prediction could be luck. `glm_errors` applies the same reasoning to any effect, so we
# can test it on all three of Mech's terms while turning the variability up from nothing.

# %%
terms = {"dprime": "Correctness", "criterion_diff": "Knowledge", "dprime_diff": "Interaction"}


def predict(sd):
    return glm_errors(scale_sds(unit, sd))["inflation"].map(false_positive_rate)


def simulate_glm(sd):
    study = sdtlib.power(scale_sds(unit, sd), quick_replications, ["glm"], seed, cached=True)
    return study.summary().set_index("effect").assign(sd=sd, theory=predict(sd)).loc[list(terms)]


simulated = pd.concat(map(simulate_glm, every_sd * np.array([0, 0.25, 0.5, 1, 1.5])))

# %%
theory = pd.DataFrame({sd: predict(sd) for sd in np.linspace(0, 1.55 * every_sd, 30)}).T
figure(
    draw.inflation(simulated.reset_index(), theory, terms),
    "open-inflation",
    """The formula beside the simulation, with 95% Monte Carlo intervals. Nothing was fitted to the
    points.""",
    """Three panels, for Correctness, Knowledge and their interaction. In each, a curve of false
    positives starts at 5% when the SDs are 0 and rises with them, with five simulated points.""",
)

# %%
inside = simulated["theory"].between(simulated["rate_low"], simulated["rate_high"])
gap = (simulated["rate"] - simulated["theory"]).abs()
mild = simulated[simulated["sd"] == every_sd / 4].loc["dprime", ["rate", "rate_low", "rate_high"]]
say(f"""
The prediction lies inside {inside.sum()} of the {len(inside)} Monte Carlo intervals of
{{numref}}`fig-open-inflation`, and misses the simulated rate by {100 * gap.mean():.1f} points on
average. (A panel's points share their random numbers, so they tend to err together.) Look at the
left of each panel, too. With SDs of only {number(every_sd / 4)}, a quarter of those above, the rate
for d′ is {percent(*mild)}.
""")

# %% [markdown]
# ## More data, more trouble
#
# The trial counts $n$ and $m$ sit in the numerator of $F$. Adding items lengthens each
# participant's session, and adding participants shows each item more often. Either way the reported
# error shrinks faster than the real one ({numref}`tab-open-growth`).

# %%
growth = []
for people, things in [(10, 20), (40, 20), (10, 100), (40, 100), (200, 400)]:
    errors = glm_errors(design.replace(participants=people, items=things)).loc["dprime"]
    growth.append((people, things, *errors, float(false_positive_rate(errors["inflation"]))))
columns = ["Participants", "Items", "Reported SE", "Actual SE", "F", "False positives"]
table(
    pd.DataFrame(growth, columns=columns),
    "open-growth",
    "What the formula predicts for the GLM's test of d′ in smaller and larger studies.",
    digits={"Reported SE": 3, "Actual SE": 3, "F": 1},
)

# %% [markdown]
# ## What to do
#
# - If trials share participants or items, put that in the model: see {ref}`bayesian_glmm`. Widening
#   by $\sqrt F$ worked only because we knew the true SDs. A mixed model estimates them.
# - Do not take a good R-hat as evidence for a model. It says that the sampler found the posterior,
#   and a wrong model has a posterior too.
# - When you read a pooled analysis, work out $F$ from its trial counts and plausible SDs, and
#   multiply its standard errors by $\sqrt F$.
#
# ## Summary
#
# - The GLM treats shared luck as independent noise, so it reports too small a variance.
# - The inflation $F$ grows with the trials per participant and per item, and with the squared SDs.
# - Longer chains cannot change that, and a prior can only by overwhelming the data.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: from inflation to false positives
#
# A test's estimates have four times the variance that it assumes. What is its real false-positive
# rate, at a nominal 5%? Store it in `real_rate`.

# %% tags=["solution"]
# Hint: four times the variance is twice the SD, so the bar of 1.96 is really a bar of 0.98.
real_rate = float(false_positive_rate(4))

# %% tags=["solution"]
say(
    f"""It is {real_rate:.0%}. A standard error that is half what it should be is no small fault."""
)

# %% [markdown] tags=["exercise"]
# ### Exercise 2: measure the inflation
#
# The table `original` holds the GLM's estimate in each experiment. Estimate $F$ from their variance
# and `reported_se`, without using any of the true SDs. Store it in `measured`.

# %% tags=["solution"]
# Hint: F is a ratio of variances, so square the standard error.
measured = original["estimate"].var() / reported_se**2

# %% tags=["solution"]
say(f"""
The simulation gives {number(measured, 1)}, with a Monte Carlo standard error of about
{number(measured * (2 / (quick_replications - 1)) ** 0.5, 1)}. The formula gave
{number(inflation, 1)}.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: who is to blame, people or items?
#
# Use `design.replace` and `glm_errors` to find $F$ for `"criterion_diff"` (Knowledge) twice: with
# `participant_sd_criterion_diff=0`, and then with `item_sd_criterion=0` instead. Why should the
# items' *intercepts* matter to this effect? Store the two values in `without`.

# %% tags=["solution"]
# Hint: glm_errors returns a table; take .loc["criterion_diff", "inflation"].
names = ["participant_sd_criterion_diff", "item_sd_criterion"]
reduced = [glm_errors(design.replace(**{name: 0})) for name in names]
without = [errors.loc["criterion_diff", "inflation"] for errors in reduced]

# %% tags=["solution"]
whole = glm_errors(design).loc["criterion_diff", "inflation"]
say(f"""
From {number(whole, 1)}, $F$ goes to {listing(number(one, 1) for one in without)}. Known and unknown
items are different items, so if one set happens to attract more "yes" answers, that looks just like
an effect of Knowledge.
""")
