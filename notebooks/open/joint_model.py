# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (joint_model)=
# # Which kinds of feedback really differ?
#
# Feedback on hits left less bias than feedback on correct rejections. Is that a finding, or the
# luck of ten listeners? {cite:t}`liu2020` fitted each condition alone and ranked the estimates, so
# her thesis cannot say. Yet the same people served in every condition, and each can be compared
# with themselves. Here we fit all the data at once and put intervals on the differences. The
# analysis and its conclusions are this book's, not Liu's or Davis's.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - model people who serve in many conditions;
# - turn a verbal question into a posterior contrast;
# - tell "no bias" from "no evidence of bias".
#
# **Before you start:** {ref}`davis_experiment` and {ref}`davis_reanalysis`.
# **Time:** about 40 minutes.
# :::

# %% tags=["parameters"]
seed = 1
draws = 2000
chains = 4
# How half counts are rounded. {even, up, down}
rounding = "even"
# Half-width of the region of practical equivalence for c. [0.01, 1]
rope = 0.1

# %%
import numpy as np
import pandas as pd

from sdtlib.page import begin, figure, listing, number, say, table
from sdtlib.papers.liu import davis
from sdtlib.papers.liu import open_plots as draw
from sdtlib.papers.liu.contrasts import (
    WITH_HITS,
    WITHOUT_HITS,
    amount_slope,
    describe,
    jointly_nonzero,
    judge,
    pairwise,
)
from sdtlib.papers.liu.cost import cost_of_bias
from sdtlib.papers.liu.davis import IMPLICIT, INCOMPLETE, PAIRS, SINGLE
from sdtlib.papers.liu.joint import fit_joint, joint_model
from sdtlib.papers.liu.wording import named, quoted, verdicts
from sdtlib.papers.source import source

begin()

# %% [markdown]
# ## One model for all ten conditions
#
# Call one listener's 500 trials in one condition a **run**. The criterion of listener $i$ in
# condition $k$ has three parts, and so has their d′:
#
# $$c_{ik} = \mu_{c,k} + u_i + v_{ik}, \qquad u_i \sim N(0, \sigma_\text{listener}), \qquad
# v_{ik} \sim N(0, \sigma_\text{run}).$$
#
# The habit $u_i$ follows a listener everywhere, so it cancels when we compare conditions. The
# listener-by-condition term $v_{ik}$ does not. It holds both a personal reaction to that feedback
# and an ordinary off day, which one run per condition cannot separate. Leave it out, and the model
# will credit every such wobble to the feedback.
#
# In Bambi this is a probit regression on counts, with `signal` coded ±0.5:

# %%
say(source(joint_model))

# %% [markdown]
# The priors are weakly informative: Normal(0, 5) on each mean and half-t(3, 0, 1) on each SD.
# Unlike Liu's model, this one gives all conditions the same spread. {ref}`robustness` checks that.

# %%
fit = fit_joint(davis.counts(rounding), seed=seed, draws=draws, chains=chains)
c, d, sd = fit.mu_c, fit.mu_d, fit.sd  # a row for each draw; c and d have a column per condition

habit = sd["listener_c"] ** 2 / (sd["listener_c"] ** 2 + sd["run_c"] ** 2)

# %%
say(f"""
The SD of the criterion is {quoted(sd["listener_c"])} between listeners and {quoted(sd["run_c"])}
between a listener's runs. For d′ the two are {quoted(sd["listener_d"])} and {quoted(sd["run_d"])}.
So habit accounts for about {habit.mean():.0%} of the variance in c within a condition, and that is
the part which comparing people with themselves removes.
""")

# %% [markdown]
# ## What would count as unbiased?
#
# No criterion is exactly zero. We need a **region of practical equivalence**: the values too small
# to care about {cite:p}`kruschke2018`. A 95% interval can then earn one of four verdicts.
#
# | The interval | Verdict |
# |:--|:--|
# | lies inside the region | negligible |
# | lies outside the region | substantial |
# | overlaps the region, and excludes zero | not zero |
# | reaches beyond the region, and includes zero | undecided |

# %%
bias = judge(c, rope)
widths = [rope / 2, rope, 2 * rope, 3 * rope]
by_width = {width: judge(c, width) for width in widths}

# %%
figure(
    draw.forest(bias, "Mean criterion, μ_c", rope),
    "joint-bias",
    f"""The mean criterion in each condition under the joint model, with 95% intervals. The grey
    band is the region of practical equivalence, ±{rope:g}.""",
    """Ten horizontal intervals of similar width against a grey band around zero. The one for no
    feedback lies furthest right, followed by CR, M and FA. The other six cross zero.""",
)


# %%
def earned(found, verdict):
    return named(found.index[found["verdict"] == verdict])


negligible = (
    f"Bias is shown to be negligible for {earned(bias, 'negligible')}."
    if (bias["verdict"] == "negligible").any()
    else "No condition is shown to be unbiased."
)
reach = bias[["low", "high"]].abs().max(axis=1)
say(f"""
We take ±{rope:g}. A criterion at its edge costs a listener with d′ = 1 about
{number(100 * cost_of_bias(1, rope))} percentage points of accuracy. In {{numref}}`fig-joint-bias`
the bias is substantial for {earned(bias, "substantial")}, and not zero for
{earned(bias, "not zero")}. **{negligible}** Full feedback gives {quoted(c["all"])}: to call
that unbiased, you must be willing to overlook a c of {number(reach["all"])}.
{{numref}}`tab-joint-rope` shows how much the choice of region matters, and marks the close calls.
""")

# %%
table(
    pd.DataFrame(
        {
            f"±{width:g}": found["inside"].map(number) + ", " + verdicts(found, "")["Verdict"]
            for width, found in by_width.items()
        }
    ).rename_axis("Feedback"),
    "joint-rope",
    f"""The probability that the mean criterion lies in each region, and the verdict. Interval ends
    have Monte Carlo errors of up to {number(bias["mcse"].max(), 3)}. Here and below, † marks an end
    within two such errors of zero or of the region's edge, where another seed may change the
    verdict.""",
    data=pd.concat(by_width, names=["rope", "condition"]).reset_index(),
)

# %% [markdown]
# ## Davis's four questions
#
# {cite:t}`davis2015` answered his questions one listener at a time. For the population, each is a
# **contrast**: a subtraction, done in every posterior draw.

# %%
questions = {
    "Symmetry": pairwise(c, SINGLE),
    "Organisation": pairwise(c, PAIRS),
    "Implicitness": {f"{name} − all": c[name] - c["all"] for name in IMPLICIT},
    "Amount": {
        "Per outcome": amount_slope(c, INCOMPLETE),
        "Per outcome, given hits": amount_slope(c, WITH_HITS),
    },
}
answers = {name: judge(contrasts, rope) for name, contrasts in questions.items()}
hits_matter = c[WITHOUT_HITS].mean(axis=1) - c[WITH_HITS].mean(axis=1)

# %%
figure(
    draw.questions(answers, rope),
    "joint-questions",
    """Davis's four questions as contrasts in the mean criterion, with 95% intervals and the region
    of practical equivalence.""",
    """Fourteen intervals in four groups. Nearly all cross zero. CR minus H lies just to its right,
    and the change per outcome just to its left.""",
)


# %%
def detected(found):
    return listing(found.index[found["excludes"]], "none of them")


def same(found):
    alike = (found["verdict"] == "negligible").sum()
    return f"{alike or 'none'} of the differences can be called negligible"


symmetry, organisation, implicitness, amount = answers.values()
survivors = listing(jointly_nonzero(questions["Symmetry"]), "no pair")
slope, given_hits = questions["Amount"].values()
first_three = pd.concat([symmetry, organisation, implicitness])["verdict"]
undecided = f"{(first_three == 'undecided').sum()} of the {len(first_three)} contrasts"
falls = "Bias falls" if amount["high"].iloc[0] < 0 else "Bias does not clearly fall"
say(f"""
{{numref}}`fig-joint-questions` holds the answers. For the first three questions,
{undecided} are undecided: ten listeners show neither a difference nor its absence.

**Symmetry: are the four single outcomes alike?** Of the six differences, the interval excludes zero
for {detected(symmetry)}. CR exceeds H by {quoted(c["CR"] - c["H"])}. But six tries are six chances.
Widen the intervals until all six hold together with 95% probability, and they separate {survivors}.
Meanwhile {same(symmetry)}.

**Organisation: does it matter which two outcomes are paired?** Of three intervals,
{organisation["excludes"].sum() or "none"} exclude zero, and {same(organisation)}.

**Implicitness: can listeners use feedback that is only implied?** In {listing(IMPLICIT)} the mean
criteria are {listing(quoted(c[name]) for name in IMPLICIT)}. The probabilities that they are
negligible are {listing(f"{bias['inside'][name]:.0%}" for name in IMPLICIT)}, beside
{bias["inside"]["all"]:.0%} for full feedback. Set against full feedback directly,
{implicitness["excludes"].sum() or "none"} of the intervals exclude zero, and {same(implicitness)}.

**Amount: is more feedback better?** {falls} as feedback grows. Across the eight shuffled
conditions, each further outcome changes c by {quoted(slope)}.
""")

# %% [markdown]
# Davis found many differences within single listeners, and there is no contradiction. A listener's
# runs can differ reliably without differing in the same direction as anyone else's.
#
# The last answer has a catch ({numref}`fig-joint-amount`). Every condition with more than one
# outcome includes hits, so *more* feedback and feedback *on hits* travel together.

# %%
figure(
    draw.amount(bias.loc[INCOMPLETE]),
    "joint-amount",
    "The eight shuffled conditions by amount of feedback, with 95% intervals.",
    """Mean criterion against one, two or three outcomes. The five conditions with feedback on hits
    lie level, near 0.1. The three without it, all single outcomes, lie higher.""",
)

# %%
enough = describe({"hits": hits_matter, "more": given_hits})["excludes"]
reading = (
    "Feedback on hits could explain the whole trend."
    if enough["hits"] and not enough["more"]
    else "The two explanations are hard to tell apart."
)
say(f"""
The three conditions without feedback on hits are more conservative than the five with it by
{quoted(hits_matter)}. Among those five, a further outcome changes c by {quoted(given_hits)}.
{reading} We chose this contrast after seeing the data, so treat it as a hypothesis. A condition
such as M+FA+CR would test it.
""")

# %% [markdown]
# ## Liu's comparisons
#
# Liu's third and fourth chapters compare conditions by their posterior means. We write each
# comparison so that a positive difference agrees with her.

# %%
rivals = ["M", "FA", "CR"]
others = [name for name in INCOMPLETE if name != "H+M"]
claims = {
    "Full feedback reduces bias": {"none − all": c["none"] - c["all"]},
    "So does any feedback": {f"none − {name}": c["none"] - c[name] for name in INCOMPLETE},
    "H is the best single outcome": {f"{name} − H": c[name] - c["H"] for name in rivals},
    "H+M is better still": {
        f"{name} − H+M": c[name] - c["H+M"] for name in ("H", "H+FA", "H+CR", "H+M+FA")
    },
    "The rest fall short of full": {f"{name} − all": c[name] - c["all"] for name in others},
}
tested = {claim: judge(contrasts, rope) for claim, contrasts in claims.items()}
h_best = (c[SINGLE].abs().idxmin(axis=1) == "H").mean()

# %%
everything = pd.concat(tested, names=["claim", "contrast"])
rows = pd.concat({claim: verdicts(found, "Contrast") for claim, found in tested.items()})
rows = rows.rename_axis(["Claim", "Contrast"]).reset_index()
table(
    rows.assign(Claim=rows["Claim"].mask(rows["Claim"].duplicated(), "")),
    "joint-claims",
    f"""Liu's comparative claims as contrasts in the mean criterion: posterior mean, 95% interval,
    and the probability of lying within ±{rope:g}. Intervals are not widened for their number.""",
    data=everything.reset_index(),
)

# %%
held = [(found["low"] > 0).sum() for found in tested.values()]
match = judge({"H+M": c["H+M"] - c["all"]}, rope).iloc[0]
as_good = "is shown" if match["verdict"] == "negligible" else "is not established"
say(f"""
In {{numref}}`tab-joint-claims`, {(everything["mean"] > 0).sum()} of the {len(everything)} estimates
point her way, as they should, since her claims describe these same data. The test is the interval,
and {sum(held)} lie above zero. Her headline, the drop from no feedback to full feedback, is
{quoted(c["none"] - c["all"])}. Incomplete feedback clearly beats no feedback in
{held[1]} of 8 conditions.

The finer rankings ask more of ten listeners. H clearly beats {held[2]} of its 3 rivals, and the
probability that it is the least biased of the four is {h_best:.0%}. H+M clearly beats
{held[3] or "none"} of its 4. Of the other seven incomplete conditions, {held[4]} can be shown
to fall short of full feedback. She also finds H+M as good as full feedback. That difference is
{quoted(c["H+M"] - c["all"])}, negligible with probability {match["inside"]:.0%}, so the equivalence
{as_good}.
""")

# %% [markdown]
# ## What no model can untangle
#
# The no-feedback condition always came first, and full feedback last. Every contrast that involves
# either one therefore adds the effect of feedback to the effects of practice, fatigue, and whatever
# listeners carried over from earlier conditions. That includes the headline, the claim that any
# feedback helps, and every comparison with "all". Symmetry, organisation and our slope for amount
# use only shuffled conditions, so they are protected. (We follow the thesis's Figure 2, which
# shuffles eight. Its text says conditions 2 to 8, which would leave H+M+FA fixed as well.)
#
# Each listener's order is not published, so we cannot adjust for position. We can ask one thing. A
# *steady* drift over time would make the step from the first condition to the average of the
# middle eight as large as the step from there to the last.


# %%
def steps(means):
    middle = means[INCOMPLETE].mean(axis=1)
    early, late = means["none"] - middle, middle - means["all"]
    return pd.DataFrame({"early": early, "late": late, "gap": early - late})


c_steps, d_steps = steps(c), steps(d)


# %%
def drift(found):
    enough = "cannot" if describe(found)["excludes"]["gap"] else "could"
    return (
        f"falls by {quoted(found['early'])} and then by {quoted(found['late'])}. The steps differ "
        f"by {quoted(found['gap'])}, so a steady drift alone {enough} account for them"
    )


d_pairs = pairwise(d, INCOMPLETE)
say(f"""
The criterion {drift(c_steps)}. But people often learn fastest at the start, and that would look
just like an effect of feedback.

Sensitivity {drift(d_steps)}. Liu calls it stable across the middle eight. Of their 28 differences,
{describe(d_pairs)["excludes"].sum() or "none"} exclude zero, though the intervals leave room for
gaps as large as {number(describe(d_pairs)[["low", "high"]].abs().max(axis=None))}.
""")

# %% [markdown]
# ## Summary

# %%
say(f"""
- From no feedback to full feedback the criterion falls by {quoted(c["none"] - c["all"])}. The
  design cannot say how much of that is due to feedback and how much to time.
- We took "unbiased" to mean within ±{rope:g}. {negligible}
- On symmetry, organisation and implicitness, {undecided} are undecided.
- Among the shuffled conditions, c changes by {quoted(slope)} per outcome fed back. {reading}
- **In your own study,** fit one model with terms for people and for people in conditions. Name
  your contrasts and your region of equivalence beforehand, shuffle every condition, and publish the
  orders.
""")

# %% [markdown]
# ## Exercises
#
# Take two shuffled conditions as your own.

# %%
first, second = np.random.default_rng(seed).choice(INCOMPLETE, 2, replace=False)

# %%
say(f"""Yours are `first` = **{first}** and `second` = **{second}**.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 1: a contrast of your own
#
# What is the probability that the mean criteria of your two conditions lie within 0.2 of each
# other? Store it in `p_alike`.

# %% tags=["solution"]
# Hint: subtract the two columns of c, and count the draws whose absolute value is below 0.2.
p_alike = ((c[first] - c[second]).abs() < 0.2).mean()

# %% tags=["solution"]
say(f"""It is {p_alike:.0%}, and it would be lower for any stricter idea of "alike".""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: what did pairing buy?
#
# If different people had served in your two conditions, the posterior variances of the two means
# would add. Divide the posterior SD of their difference by the SD that it would then have. Store
# the result in `narrowing`.

# %% tags=["solution"]
# Hint: the denominator is the square root of c[first].var() + c[second].var().
narrowing = (c[first] - c[second]).std() / np.sqrt(c[first].var() + c[second].var())

# %% tags=["solution"]
say(f"""
The interval is {narrowing:.0%} as wide. Separate groups would each need about
{10 / narrowing**2:.0f} listeners to match these ten.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: enough people to show nothing
#
# Suppose that a condition's true mean criterion is 0. Its estimate from $n$ listeners has a
# standard error of about $s/\sqrt{n}$, where $s^2$ is the sum of the two squared SDs of c (use
# their posterior means). For an 80% chance that the 95% interval falls within ±0.1, that error must
# be at most 0.1 / (1.96 + 1.28). Store the smallest such $n$ in `needed`.

# %% tags=["solution"]
# Hint: solve s / √n = 0.1 / 3.24 for n, and round up.
s = np.hypot(sd["listener_c"].mean(), sd["run_c"].mean())
needed = np.ceil((3.24 * s / 0.1) ** 2)

# %% tags=["solution"]
say(f"""About {needed:.0f} listeners. Showing that a bias is absent takes a large study.""")
