# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (simulation_design)=
# # An experiment in which we know the truth
#
# Your analysis says that an effect is there. How often would it say so if the effect were not? Real
# data cannot tell you, because nobody knows what is really in them. So {cite:t}`mech2022` invented
# data with nothing in them, and watched which analyses were fooled. This chapter rebuilds her data.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - turn an experimental design into an equation that generates responses;
# - give participants and items quirks of their own;
# - check that a simulation delivers the variability that you asked for.
#
# **Before you start:** {ref}`sdt_primer`. **Time:** about 25 minutes.
# :::

# %% tags=["parameters"]
preset = "mech"
seed = 1
participants = 40
items = 100
dprime = 0.0
criterion = 0.0
dprime_diff = 0.0
criterion_diff = 0.0
participant_sd_dprime = 1.0
participant_sd_criterion = 1.0
participant_sd_dprime_diff = 1.0
participant_sd_criterion_diff = 1.0
participant_correlation = 0.0
item_sd_dprime = 1.0
item_sd_criterion = 1.0
item_sd_dprime_diff = 0.0
item_sd_criterion_diff = 0.0
item_correlation = 0.0
link = "logit"

# %%
import numpy as np
import pandas as pd
from scipy.stats import chi2

import sdtlib
from sdtlib.base.markup import EFFECT_LABELS
from sdtlib.design.design import GROUPS
from sdtlib.design.simulation import draw_deviations, lay_out, stream, yes_probability
from sdtlib.page import begin, figure, interval, number, say, table
from sdtlib.papers.mech import plots as draw

begin()
design = sdtlib.Design.from_parameters(globals())

# %% [markdown]
# ## The experiment she planned
#
# Two people fill in a survey about their tastes, then meet and discuss some of their answers.
# Afterwards each reads statements such as "Sam's favourite fruit is mango" and says whether they
# are correct. Some statements concern things that came up in the conversation, and some do not.
# That makes a 2 × 2 design, and it maps straight on to signal detection:
#
# | In the experiment | In this book | Coded −½ | Coded +½ |
# |---|---|---|---|
# | Is the statement correct? | `signal` | incorrect (noise) | correct (signal) |
# | Was the preference known? | `condition` | unknown | known |
#
# Answering "correct" is a "yes". There are then four things to ask of the data. The paper names
# three of them, and calls each a d′, although the last is a shift in bias.
#
# | Question | In this book | In the paper |
# |---|---|---|
# | Can people tell correct from incorrect? | `dprime` | Correctness |
# | Do they lean towards "no"? | `criterion` | minus the intercept |
# | Does knowing help them to tell? | `dprime_diff` | Interaction |
# | Does knowing make them more cautious? | `criterion_diff` | minus Knowledge |
#
# ## Step 1: who sees what
#
# We begin with an empty table, a row for each trial. Nothing is random yet.

# %%
trials = lay_out(design)

# %%
table(
    trials.groupby(["condition", "signal"]).agg(
        participants=("participant", "nunique"), items=("item", "nunique"), trials=("item", "size")
    ),
    "mech-layout",
    "The cells of the design, with the participants, items and trials in each.",
    digits=1,
)

# %%
whose = (
    "This is the paper's design. Each item is either known or unknown, and everybody meets it "
    "twice: "
    "once as a correct statement and once as an incorrect one."
    if design == sdtlib.Design.mech()
    else "This run changes the paper's settings, so what follows describes your design, not hers."
)
say(f"""
With {design.participants:,} participants and {design.items:,} items there are {len(trials):,}
trials ({{numref}}`tab-mech-layout`), {design.trials_per_participant:,} for each person. {whose}
""")

# %% [markdown]
# ## Step 2: the average person and the average item
#
# Write $s$ for a trial's `signal` code and $k$ for its `condition`. The pull towards "yes" is
#
# $$\eta = s\,(d' + k\,\Delta d') - (c + k\,\Delta c).$$
#
# Sensitivity pulls signal and noise trials apart, the criterion drags both down, and each $\Delta$
# is a difference between the conditions. A **link** function then squeezes $\eta$ into a
# probability. Signal detection theory uses the normal curve, $\Phi(\eta)$, known as the *probit*
# link. The paper generates with the *logit* link, $1/(1 + e^{-\eta})$. The two have nearly the same
# shape, but a logit effect must be about 1.7 times as large to do the same work.

# %%
alike = {
    "participant": np.zeros((design.participants, len(design.effects))),
    "item": np.zeros((design.items, len(design.effects))),
}
p_alike = yes_probability(design, trials, alike["participant"], alike["item"])

# %%
effects = ", ".join(f"`{name}` = {number(getattr(design, name))}" for name in design.effects)
chance = (
    f"is {p_alike[0]:.0%} on every trial"
    if np.ptp(p_alike) == 0
    else f"runs from {p_alike.min():.0%} to {p_alike.max():.0%} across the cells"
)
say(f"""Here the link is the {design.link}, and {effects}. The chance of a "yes" {chance}.""")

# %% [markdown]
# ## Step 3: nobody is average
#
# Some people say "yes" to anything, and some statements sound more plausible than others. So each
# participant $p$ and each item $i$ gets a deviation from every effect, drawn from a normal
# distribution with a mean of zero:
#
# $$d'_{pi} = d' + u_p + w_i, \qquad u_p \sim \mathcal N(0, \sigma_\text{participant}), \quad
# w_i \sim \mathcal N(0, \sigma_\text{item}),$$
#
# and likewise for $c$ and the two differences. Deviations in $c$ are called **random intercepts**.
# The others change the *effect* of something, and are called **random slopes**. Keep an eye on the
# slopes: they cause most of the trouble in the chapters ahead.

# %%
rng = stream(seed)
deviations = {factor: draw_deviations(design, factor, rng) for factor in GROUPS}
p_people = yes_probability(design, trials, deviations["participant"], alike["item"])
p_both = yes_probability(design, trials, deviations["participant"], deviations["item"])

# %%
steps = {
    "The effects alone": p_alike,
    "Add the participants' deviations": p_people,
    "Add the items' deviations": p_both,
}
figure(
    draw.probabilities(trials, steps),
    "mech-steps",
    """The chance of a "yes" for each participant and item, averaged over the item's showings, as
    the generator is built up. Differences between people make rows; differences between items,
    columns.""",
    """Three grids of participants by items, coloured by probability. The second adds horizontal
    stripes to the first, and the third crosses them with vertical stripes, like a tartan.""",
)

# %%
low, high = np.quantile(p_both, [0.05, 0.95])
say(f"""
{{numref}}`fig-mech-steps` shows the result. The average chance of a "yes" is {p_both.mean():.0%},
but the middle nine tenths of the trials run from {low:.0%} to {high:.0%}. Wherever there is a
stripe, the trials along it have something in common, and are not independent pieces of evidence.
""")

# %% [markdown]
# ## Did we get what we ordered?
#
# A simulation is a program, and programs have bugs. Before trusting one, compare the variability
# that you requested with the variability that it realised {cite:p}`debruine2021`. They will not
# match exactly, because a sample is not its population, so we also work out how far apart chance
# could put them.

# %%
rows = []
for factor, drawn in deviations.items():
    df = len(drawn) - 1
    for effect, sd, values in zip(design.effects, design.sds(factor), drawn.T, strict=True):
        ends = sd * np.sqrt(chi2.ppf([0.025, 0.975], df) / df)
        rows.append((factor, effect, sd, values.std(ddof=1), *ends, values.mean()))
names = ["factor", "effect", "requested", "realised", "low", "high", "mean"]
realised = pd.DataFrame(rows, columns=names)

# %%
shown = pd.DataFrame(
    {
        "Across": realised["factor"] + "s",
        "Effect": realised["effect"].map(EFFECT_LABELS),
        "Requested SD": realised["requested"],
        "Realised SD": realised["realised"],
        "95% of samples": list(map(interval, realised["low"], realised["high"])),
        "Realised mean": realised["mean"],
    }
)
table(
    shown, "mech-realised", "Requested and realised variability of the deviations.", data=realised
)

# %%
varying = realised[realised["requested"] > 0]
inside = varying["realised"].between(varying["low"], varying["high"]).sum()
gaps = []
for factor, drawn in deviations.items():
    keep = np.flatnonzero(design.sds(factor))
    if len(keep) > 1:
        gap = np.corrcoef(drawn[:, keep].T) - design.correlations(factor)[np.ix_(keep, keep)]
        gaps.append(f"By {factor}, the correlations miss theirs by at most {abs(gap).max():.2f}.")

# %%
say(f"""
In {{numref}}`tab-mech-realised`, {inside} of the {len(varying)} SDs that should be above zero lie
in the range that chance allows. {" ".join(gaps)}

Now look at the last column. In the population the deviations average zero, but in this sample their
means are off by up to {number(realised["mean"].abs().max())}. **A sample of people and items can
have an effect that the population lacks.** More trials would only measure that accident more
precisely. An analysis must allow for it, or it will report the accident as a discovery.
""")

# %% [markdown]
# ## Step 4: toss the coins
#
# Each response is one toss of a coin with that trial's probability. If the design loses trials,
# they go missing last of all.

# %%
trials["response"] = (rng.random(len(trials)) < p_both).astype(int)
trials = trials[rng.random(len(trials)) >= design.missing].reset_index(drop=True)

# %% [markdown]
# `sdtlib.simulate` wraps these four steps in one call. It gives the very same table, which is the
# experiment that the next three chapters analyse. {numref}`tab-mech-outcomes` sums it up.

# %%
assert trials.equals(sdtlib.simulate(design, seed=seed))

# %%
outcomes = pd.crosstab(trials["signal"], trials["response"]).reindex(
    index=[0.5, -0.5], columns=[1, 0], fill_value=0
)
labels = np.array([[" hits", " misses"], [" false alarms", " correct rejections"]])
outcomes = outcomes.map("{:,}".format) + labels
table(
    outcomes.set_axis(['Said "yes"', 'Said "no"'], axis=1).set_axis(
        pd.Index(["Correct (signal)", "Incorrect (noise)"], name="Statement")
    ),
    "mech-outcomes",
    "The outcomes of all the trials in one simulated experiment.",
)

# %% [markdown]
# :::{admonition} What we had to infer
# :class: note
# The paper gives the sizes, the link, and the rule that every SD is 1 and every effect and
# correlation 0. It does not print its generator, but says that it follows the extended binomial
# example of {cite:t}`debruine2021`. From that example we take the ±½ coding, the list of effects
# that vary, and the showing of each item in both its forms. {ref}`power_results` tests these
# guesses against her results.
# :::
#
# ## Summary
#
# - A simulation has four steps: lay out the trials, set the effects, draw the participants and
#   items, and draw the responses.
# - Random intercepts are differences in bias. Random slopes are differences in an effect, such as
#   d′.
# - A sample's deviations never average exactly zero, so a sample has effects even when its
#   population has none.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: one trial by hand
#
# For one participant and item together, d′ is 1.2 and c is −0.3, and the conditions do not differ.
# With the logit link, what is the chance of a "yes" on a signal trial? Store it in `p_yes`.

# %% tags=["solution"]
# Hint: a signal trial has s = +0.5, and the criterion is subtracted.
p_yes = 1 / (1 + np.exp(-(0.5 * 1.2 + 0.3)))

# %% tags=["solution"]
say(f"""The pull is 0.5 × 1.2 + 0.3 = 0.9, which the logit link turns into {p_yes:.1%}.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: more than coin tosses
#
# Find each participant's share of "yes" answers in `trials`. Store the standard deviation of those
# shares, as pandas computes it, in `sd_yes`.

# %% tags=["solution"]
# Hint: group by participant, average the response, and then call .std().
sd_yes = trials.groupby("participant")["response"].mean().std()

# %% tags=["solution"]
say(f"""
It is {number(sd_yes, 3)}. People who all tossed the same fair coin would differ by only about
{number(0.5 / np.sqrt(len(trials) / design.participants), 3)}.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: does a long session wash it out?
#
# Simulate replications 0 to 99 with `sdtlib.simulate(design, seed, replication)`, and find the
# overall share of "yes" answers in each. Repeat with `design.replace(items=4 * design.items)`.
# Divide the SD of the shares in the longer experiment by that in the shorter, and store the result
# in `ratio`.


# %% tags=["solution"]
# Hint: write a function from a design to the SD of its 100 shares, and call it twice.
def spread(one):
    return np.std([sdtlib.simulate(one, seed, k)["response"].mean() for k in range(100)])


ratio = spread(design.replace(items=4 * design.items)) / spread(design)

# %% tags=["solution"]
say(f"""
The ratio is {number(ratio)}. Four times as many independent trials would give 0.5. Extra items can
do nothing about the luck of which participants were drawn.
""")
