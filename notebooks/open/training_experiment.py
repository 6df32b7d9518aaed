# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (training_experiment)=
# # How many listeners would the training experiment need?
#
# {cite:t}`liu2020` ends with a proposal: train one group of listeners on the true odds and payoffs,
# leave another untrained, and see who is less biased when feedback is incomplete. She gives no
# sample size. Davis had ten listeners. Would ten in each group do? The plan that follows is this
# book's, with his data as its pilot.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - turn a verbal proposal into an outcome, an effect and a test;
# - carry a pilot's uncertainty into a sample size;
# - see which changes to a design save participants.
#
# **Before you start:** {ref}`davis_discussion` and {ref}`joint_model`. **Time:** about 30 minutes.
# :::

# %% tags=["parameters"]
seed = 1
draws = 2000
chains = 4
replications = 1000
# How half counts are rounded. {even, up, down}
rounding = "even"
# Shares of the mean bias that training might remove. [0.05, 1]
shares_removed = [0.25, 0.5, 1.0]
# Chance of detecting the effect of training that the plan must reach. [0.5, 0.95]
wanted_power = 0.8

# %%
import numpy as np
import pandas as pd

import sdtlib
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.liu import davis
from sdtlib.papers.liu import open_plots as draw
from sdtlib.papers.liu.joint import fit_joint
from sdtlib.papers.liu.quadrature import jointly
from sdtlib.papers.liu.training import MAX_GROUP, as_design, assurance, group_size, outcome, t_power
from sdtlib.papers.liu.wording import quoted

begin()

# %% [markdown]
# ## Which bias, and which test?
#
# The proposal leaves three things for us to settle.
#
# **The bias to be removed.** Liu would repeat Davis's conditions, and her question is about
# incomplete feedback. So our main outcome is each listener's c *averaged over the eight incomplete
# conditions*, 4,000 trials in all. We also plan a leaner study that tests *no feedback* only, for
# 500 trials, because that is where the bias was largest.
#
# **The effect.** Training lowers the group's mean criterion by some share of its untrained value,
# and leaves the differences between people as they were.
#
# **The test.** We compare the two groups' scores by Welch's t-test, two-sided at 5%. That is sound
# here because the experiment has **no items**: every trial is the same tone, or none, in noise.
# Listeners are the only sample from which we generalise.
#
# A score that averages $K$ conditions then has the variance
#
# $$\sigma^2_\text{listener} + \frac{\sigma^2_\text{run} + \sigma^2_\text{binomial}}{K},$$
#
# and the joint model supplies every term. Dividing the bias by the score's SD gives Cohen's *d* for
# a training that removes all of it.

# %%
counts = davis.counts(rounding)
fit = fit_joint(counts, seed=seed, draws=draws, chains=chains)


def full_effect(parts):
    return abs(parts["bias"]) / np.sqrt(parts["listener"] + parts["run"] + parts["binomial"])


tests = {"Incomplete feedback": davis.INCOMPLETE, "No feedback": ["none"]}
parts = {test: outcome(fit, conditions) for test, conditions in tests.items()}
effects = {test: full_effect(one) for test, one in parts.items()}

# %%
main, lean = tests
say(f"""
Under incomplete feedback the bias to be removed is {quoted(parts[main]["bias"])}, which makes *d* =
{quoted(effects[main])}. With no feedback it is {quoted(parts[lean]["bias"])}, and *d* =
{quoted(effects[lean])}.
""")

# %% [markdown]
# ## Power, and power that allows for doubt
#
# The usual plan takes the best guess at the effect, here its posterior median, and finds the group
# size at which the t-test has the wanted **power**. But the guess comes from ten people. Averaging
# the power over the whole posterior gives the chance that the study succeeds, given what we really
# know. This is called **assurance** {cite:p}`ohagan2005`. Both come from the noncentral t
# distribution, with no simulation.

# %%
shares = sorted(set(shares_removed))
cases = {(test, share): share * effects[test] for test in tests for share in shares}
plan = pd.DataFrame(
    {
        "power": [group_size(effect.median(), wanted_power) for effect in cases.values()],
        "assurance": [group_size(effect, wanted_power) for effect in cases.values()],
    },
    index=pd.MultiIndex.from_tuples(cases, names=["test", "share"]),
)

# %%
sizes = np.unique(np.geomspace(3, 3000, 40).round().astype(int))
curves = pd.DataFrame(
    [
        (test, share, n, t_power(n, effect.median()), assurance(n, effect))
        for (test, share), effect in cases.items()
        for n in sizes
    ],
    columns=["test", "share", "n", "power", "assurance"],
)
figure(
    draw.power_curves(curves, wanted_power),
    "training-power",
    f"""The chance of detecting the training, by the share of the bias that it removes. Dotted lines
    are power at the best guess and solid lines are assurance. The grey line is
    {wanted_power:.0%}.""",
    """Two panels of rising curves against group size on a log scale. The curves for a test without
    feedback rise at much smaller sizes. For incomplete feedback, assurance climbs more slowly than
    power and reaches the target later.""",
)


# %%
def people(n):
    return number(n, 0) if np.isfinite(n) else f"over {MAX_GROUP:,}"


def more_columns(effect):
    # Eight stretches of the chains give eight plans, whose scatter is the Monte Carlo error.
    batches = [group_size(one, wanted_power) for one in np.array_split(effect.to_numpy(), 8)]
    low, high = (group_size(effect.quantile(q), wanted_power) for q in (0.975, 0.025))
    error = pd.Series(batches).replace(np.inf, np.nan).sem(skipna=False)
    return {"low": low, "high": high, "assurance_mcse": error, "with_ten": assurance(10, effect)}


plan = plan.join(pd.DataFrame(map(more_columns, cases.values()), index=plan.index))
table(
    pd.DataFrame(
        {
            "Test": plan.index.get_level_values("test"),
            "Removed": plan.index.get_level_values("share").map("{:.0%}".format),
            "For power": plan["power"].map(people).array,
            "95% interval": (plan["low"].map(people) + " to " + plan["high"].map(people)).array,
            "For assurance": plan["assurance"].map(people).array,
            "MC error": plan["assurance_mcse"].array,
            "Chance with 10": plan["with_ten"].map("{:.0%}".format).array,
        }
    ),
    "training-plan",
    f"""Listeners **per group** for {wanted_power:.0%} power at the best guess, with the posterior
    interval of that number, and for {wanted_power:.0%} assurance, with its Monte Carlo error. The
    last column is the assurance of ten per group.""",
    digits=1,
    data=plan.reset_index(),
)

# %%
removing = listing(f"{share:.0%}" for share in plan.loc[main].index).replace(" and ", " or ")
middle = plan.loc[main].index[len(plan.loc[main]) // 2]


def needs(test, goal):
    return listing(plan.loc[test][goal].map(people)).replace(" and ", " or ")


say(f"""
If training removes {removing} of the bias under incomplete feedback, {wanted_power:.0%} power takes
**{needs(main, "power")} listeners per group**, and twice that in all
({{numref}}`fig-training-power`, {{numref}}`tab-training-plan`). Allowing for doubt makes it
{needs(main, "assurance")}, since the pilot leaves open that there is very little bias to remove.
Ten per group would detect even the largest of these effects only
{plan.loc[main]["with_ten"].iloc[-1]:.0%} of the time.

Testing without feedback takes **{needs(lean, "power")} per group** for power, and
{needs(lean, "assurance")} for assurance.
""")

# %% [markdown]
# ## Does the formula hold?
#
# The formula treats a measured c as normal, with a known binomial error. To check it we simulate
# the leaner study trial by trial, with no variation between items, and analyse each replication as
# planned. We let training remove half the bias, and try the planned group size and half of it.

# %%
half = 0.5 * full_effect(parts[lean].median())
planned = group_size(0.5 * effects[lean].median(), wanted_power)


def simulated(n):
    design = as_design(fit, "none", share=0.5, n=n, trials=500)
    study = sdtlib.power(design, replications, methods=["point"], seed=seed, cached=True)
    return study.summary().set_index("effect").loc["criterion_diff"]


checks = {n: simulated(n) for n in (planned, planned // 2)}

# %%
results = [
    f"With {n} per group the formula gives {number(t_power(n, half), 3)} and the simulation "
    f"{number(row['rate'], 3)} {interval(row['rate_low'], row['rate_high'], 3)}."
    for n, row in checks.items()
]
gaps = [abs(row["rate"] - t_power(n, half)) for n, row in checks.items()]
inside = sum(row["rate_low"] <= t_power(n, half) <= row["rate_high"] for n, row in checks.items())
say(f"""
{" ".join(results)} The brackets are 95% Monte Carlo intervals from {replications:,} replications,
and {["neither", "one", "each"][inside]} of them contains the formula's value. The larger gap is
{number(100 * max(gaps), 1)} percentage points.
""")

# %% [markdown]
# ## What would change the answer?
#
# {numref}`tab-training-options` changes one thing at a time. Three rows alter the design: fewer
# trials, more trials, and an untrained baseline like the test, with each listener scored by
# their change. One alters the theory, so that training shrinks *everyone's* criterion towards zero
# and makes the trained group more alike. The last refits the pilot without its most conservative
# listener, on whom so much rested in {ref}`robustness`.

# %%
outlier = davis.scores(rounding)["criterion"].mean(axis=1).idxmax()
nine = jointly(counts[counts["participant"] != outlier], seed=seed)


def options(conditions, share):
    def size(parts, ratio=1):
        effect = share * full_effect(parts).median() / np.sqrt((1 + ratio) / 2)
        return group_size(effect, wanted_power, ratio)

    usual = outcome(fit, conditions)
    change = usual.assign(listener=0, run=2 * usual["run"], binomial=2 * usual["binomial"])
    person, noise = (usual["listener"] + usual["run"]).median(), usual["binomial"].median()
    return {
        "As planned": size(usual),
        "100 trials a condition": size(outcome(fit, conditions, trials=100)),
        "2,000 trials a condition": size(outcome(fit, conditions, trials=2000)),
        "Change from a baseline": size(change),
        "Training shrinks everyone": size(
            usual, ratio=((1 - share) ** 2 * person + noise) / (person + noise)
        ),
        f"Pilot without {outlier}": size(outcome(nine, conditions)),
    }


choices = pd.DataFrame({test: options(conditions, middle) for test, conditions in tests.items()})

# %%
table(
    choices.rename_axis("Variant"),
    "training-options",
    f"Listeners per group for {wanted_power:.0%} power, if training removes {middle:.0%}.",
    digits=0,
)

# %%
sized = choices[main].map(people)
say(f"""
For the main outcome, a fifth of the trials takes the group from {sized["As planned"]} to
{sized["100 trials a condition"]}, and four times the trials takes it to
{sized["2,000 trials a condition"]}. Trials shrink only the binomial error, which is
{(parts[main]["binomial"] / parts[main].drop(columns="bias").sum(axis=1)).mean():.0%} of the
variance. A baseline removes listeners' habits, and takes the group to
{sized["Change from a baseline"]}. In the leaner study it takes it from
{people(choices[lean]["As planned"])} to {people(choices[lean]["Change from a baseline"])}, because
it also doubles the noise of a single run.
""")

# %% [markdown]
# The saving from a baseline comes from listeners' habits, which we know mostly through that one
# listener, so do not count on all of it.
#
# Every row assumes that new controls will be as biased as Davis's practised listeners, and there
# are reasons to expect less. His no-feedback condition came first, so its bias may not survive a
# baseline or a later place in the order. And Liu would show the winnings after each block of the
# test, which is itself a kind of feedback. If the controls' bias halves, the sample must grow about
# fourfold.
#
# ## Summary

# %%
say(f"""
- For {wanted_power:.0%} power to detect the removal of {removing} of the bias, Liu's experiment
  needs {needs(main, "power")} listeners per group under incomplete feedback. It needs
  {needs(lean, "power")} if the test has no feedback.
- A pilot of ten leaves those numbers uncertain. Assurance at that level takes
  {needs(main, "assurance")} in the first case, and {needs(lean, "assurance")} in the second.
- **If you run it,** name one outcome in advance. The cheapest is to test first without feedback:
  recruit {people(plan["assurance"][lean, middle])} per group to catch a training that removes
  {middle:.0%} of the bias. If incomplete feedback is the point, measure each listener before
  training as well as after. Spend your budget on people before trials.
""")

# %% [markdown]
# ## Exercises

# %%
affordable = int(np.random.default_rng(seed).integers(12, 41))

# %%
say(f"""Your grant pays for `affordable` = **{affordable}** listeners per group.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 1: your chances
#
# What is your assurance if you test without feedback and training removes a third of the bias?
# Store it in `chance`.

# %% tags=["solution"]
# Hint: assurance takes the group size and draws of the effect; start from effects["No feedback"].
chance = assurance(affordable, effects["No feedback"] / 3)

# %% tags=["solution"]
say(f"""It is {chance:.0%}, so {1 - chance:.0%} of such studies would miss a real effect.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: the smallest effect within reach
#
# Testing without feedback, what is the smallest share of the bias, among 0.01, 0.02, …, 1, whose
# removal you would detect with 80% power at the median effect? Store it in `smallest`.

# %% tags=["solution"]
# Hint: t_power takes the group size and an array of effects.
tried = np.linspace(0.01, 1, 100)
smallest = tried[t_power(affordable, tried * effects["No feedback"].median()) >= 0.8].min()

# %% tags=["solution"]
say(f"""It is {smallest:.0%}. A null result would say little about any weaker training.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: choose the conditions
#
# Plan a test that uses only M, FA and CR, the incomplete conditions with most bias. How many per
# group give 80% assurance if training removes half of it? Why might that number be optimistic?
# Store it in `targeted`.

# %% tags=["solution"]
# Hint: pass outcome(fit, ["M", "FA", "CR"]) through full_effect, halve it, and call group_size.
targeted = group_size(0.5 * full_effect(outcome(fit, ["M", "FA", "CR"])))

# %% tags=["solution"]
say(f"""
It takes {people(targeted)}. We picked those conditions because their estimates were the largest,
and the largest estimates tend to be overestimates.
""")
