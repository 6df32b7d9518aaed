# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (robustness)=
# # How much rests on the priors, the rounding and one listener?
#
# Any analysis contains choices that could have gone another way. {cite:t}`liu2020` used a
# customary prior that can misbehave {cite:p}`gelman2006`, recovered her counts from rounded rates,
# and had only ten people. Which of the three should worry us? We change each in turn, in her model
# and in our joint one, and then ask whether either model could have produced the data. These
# checks are this book's work, not hers.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - measure how far a conclusion depends on a prior, or on one person;
# - choose statistics for a predictive check that a model could fail;
# - report what is fragile along with what is not.
#
# **Before you start:** {ref}`davis_model` and {ref}`joint_model`. **Time:** about 30 minutes.
# :::

# %% tags=["parameters"]
seed = 1
draws = 2000
chains = 4
replications = 1000
# How half counts are rounded. {even, up, down}
rounding = "even"

# %%
import numpy as np
import pandas as pd

from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.liu import davis
from sdtlib.papers.liu import open_plots as draw
from sdtlib.papers.liu.contrasts import WITH_HITS, WITHOUT_HITS, amount_slope, describe
from sdtlib.papers.liu.joint import fit_joint
from sdtlib.papers.liu.quadrature import PRIORS, SIZE, gamma_precision, jointly, separately
from sdtlib.papers.liu.replicas import features, replicas
from sdtlib.papers.liu.wording import named, quoted
from sdtlib.papers.published import published

begin()

# %% [markdown]
# ## A quick way to refit
#
# We need dozens of fits, and some will differ by less than the noise between two runs of a sampler.
# So we take a short cut. With 500 trials, the error in a listener's measured c or d′ is very nearly
# normal. The means can then be integrated out by algebra and the SDs on a grid
# {cite:p}`gelman2013`. Every refit uses the same random numbers, which leaves their differences
# almost free of noise. `separately` fits Liu's model in this way, and `jointly` fits ours.
#
# A short cut must first be checked against the long way round.

# %%
counts = davis.counts(rounding)
liu, joint = separately(counts, seed=seed), jointly(counts, seed=seed)
exact = fit_joint(counts, seed=seed, draws=draws, chains=chains)


# %% tags=["hide-input"]
def summary(fit):
    return pd.concat({name: describe(one) for name, one in fit.items()})


ENDS = ["low", "high"]
table2 = published("liu_table2").set_index(["parameter", "condition"])
original = summary(liu).rename_axis(table2.index.names)
liu_gap = (original[table2.columns] - table2).abs().max()
joint_gap = (describe(joint.mu_c)[table2.columns] - describe(exact.mu_c)[table2.columns]).abs()

# %%
say(f"""
The short cut is within {number(liu_gap["mean"], 3)} of all 40 means in Liu's Table 2, and within
{number(liu_gap[ENDS].max(), 3)} of their interval ends. For the joint model's mean criteria it is
within {number(joint_gap["mean"].max(), 3)} of the exact sampler, and
{number(joint_gap[ENDS].max(axis=None), 3)} at the ends. Each fit has {SIZE:,} independent draws, so
a mean criterion has a Monte Carlo error of at most
{number(liu["mu_c"].sem().max(), 4)}, and the ends of its interval about three times that.
""")

# %% [markdown]
# ## Three kinds of change
#
# **The prior on the spreads.** Liu gave each precision, $1/\sigma^2$, a Gamma(.001, .001) prior. We
# make those small numbers a hundred times smaller and a hundred times larger. We also put priors on
# σ itself: a uniform, a half-t, and a half-normal that expects people to be much alike.
#
# **The counts.** We round every half up, and then down. The rates were themselves printed to two
# decimals, so we also try the worst cases, with every count as low or as high as its rate allows.
#
# **The listeners.** We leave out each in turn.

# %%
lowest, highest = davis.extreme_counts()
tables = {"up": davis.counts("up"), "down": davis.counts("down"), "low": lowest, "high": highest}
people = counts["participant"]


def refit(model):
    fits = {("Prior", name): model(counts, prior, seed=seed) for name, prior in PRIORS.items()}
    fits |= {("Counts", name): model(other, seed=seed) for name, other in tables.items()}
    for one in people.unique():
        fits["Listener left out", one] = model(counts[people != one], seed=seed)
    return fits


variants = pd.concat({change: summary(fit) for change, fit in refit(separately).items()})

# %%
variants = variants.rename_axis(["change", "refit", "parameter", "condition"])
criteria = variants.xs("mu_c", level="parameter")
figure(
    draw.refits(describe(liu["mu_c"]), criteria, "Mean criterion, μ_c"),
    "robust-refits",
    """Liu's mean criteria. Under each coloured 95% interval, a grey line shows the same interval
    after one change.""",
    """Three panels of ten intervals, each above a bundle of refits. The bundles for priors vary a
    little in width, those for counts barely vary, and those for listeners are ragged.""",
)

# %% tags=["hide-input"]
unchanged = original.loc[variants.index.droplevel(["change", "refit"])].set_axis(variants.index)
shifts = (variants[table2.columns] - unchanged[table2.columns]).abs()
shifts["end"] = shifts[ENDS].max(axis=1)
largest = shifts.groupby(["change", "parameter"])[["mean", "end"]].max()
before = describe(liu["mu_c"])["excludes"]
flipped = criteria[(variants["excludes"] != unchanged["excludes"]).xs("mu_c", level="parameter")]
kinds = list(variants.index.unique("change"))
cells = largest["mean"].map("{:.3f}".format) + largest["end"].map(" ({:.3f})".format)
table(
    cells.unstack()
    .loc[kinds, ["mu_c", "mu_d", "sigma_c", "sigma_d"]]
    .set_axis(["μ_c", "μ_d", "σ_c", "σ_d"], axis=1)
    .rename_axis("Change"),
    "robust-shifts",
    """The furthest that any refit moves a posterior mean of Liu's model, in any condition. In
    brackets, the furthest that it moves the end of an interval.""",
    data=largest.reset_index(),
)

# %%
moved = largest["mean"]
worst = moved.xs("mu_c", level="parameter").idxmax()
culprit = {
    "Prior": "the prior",
    "Counts": "the rounding",
    "Listener left out": "who was in the sample",
}[worst]
halves = shifts.query("change == 'Counts' and refit in ['up', 'down']")["mean"].max()
flips = [
    f"{condition} {'excludes' if row['excludes'] else 'includes'} zero "
    f"{'without' if change == kinds[2] else 'under'} {name} {interval(*row[ENDS], 3)}"
    for (change, name, condition), row in flipped.iterrows()
]
say(f"""
For the mean criterion, **what matters most is {culprit}** ({{numref}}`fig-robust-refits`,
{{numref}}`tab-robust-shifts`). No prior moves it by more than {number(moved["Prior", "mu_c"], 3)},
and no set of counts by more than {number(moved["Counts", "mu_c"], 3)}. The rule for halves moves
none of the 40 means by more than {number(halves, 3)}. One listener can move a mean criterion by
{number(moved[kinds[2], "mu_c"], 3)}.

The prior has its say on the spreads, moving σ_c by up to {number(moved["Prior", "sigma_c"])} and
σ_d by up to {number(moved["Prior", "sigma_d"])}, and through them on the *width* of the other
intervals. The Gamma prior does its real damage when an SD might be near zero. Liu's data protect
her, for no SD's interval reaches below {number(original["low"][["sigma_c", "sigma_d"]].min())}.

Her intervals for μ_c exclude zero for {named(before.index[before])}. Across all refits that
verdict changes in {len(flips)} of {len(criteria)} cases: {listing(flips)}.
""")

# %% [markdown]
# ## And the joint model?
#
# Now the same changes, applied to the main contrasts of {ref}`joint_model`.


# %%
def findings(fit):
    c = fit.mu_c
    return {
        "none − all": c["none"] - c["all"],
        "CR − H": c["CR"] - c["H"],
        "Per outcome": amount_slope(c, davis.INCOMPLETE),
        "No hits − hits": c[WITHOUT_HITS].mean(axis=1) - c[WITH_HITS].mean(axis=1),
    }


joint_fits = refit(jointly)
contrasts = pd.concat({change: describe(findings(fit)) for change, fit in joint_fits.items()})
habits = {name: fit.sd["listener_c"] for (_, name), fit in joint_fits.items()}

# %%
figure(
    draw.refits(describe(findings(joint)), contrasts, "Difference in c"),
    "robust-contrasts",
    "Four contrasts of the joint model, each above its 95% intervals after one change.",
    """Three panels of four intervals with their refits. None minus all stays far from zero
    throughout. CR minus H ends close to zero, and crosses it when some listeners are left out.""",
)

# %%
kept = contrasts["excludes"].groupby(level=2, sort=False).sum()
tally = listing(f"{n} for *{name}*" for name, n in kept.items())
fragile = listing((f"*{name}*" for name in kept.index[kept < len(joint_fits)]), "none of them")
without = pd.DataFrame({one: habits[one] for one in people.unique()})
key = without.mean().idxmin()
rest = without.mean().drop(key)
by_prior = pd.Series({name: habits[name].mean() for name in PRIORS})
own = davis.scores(rounding)["criterion"].mean(axis=1)
say(f"""
Of the {len(joint_fits)} refits in {{numref}}`fig-robust-contrasts`, the number whose interval
excludes zero is {tally}. So a single change can undo {fragile}.

One person matters far more to another part of the model. The SD of listeners' habits in c is
{quoted(joint.sd["listener_c"])}. The priors put it between {number(by_prior.min())} and
{number(by_prior.max())}, and leaving out any of nine listeners puts it between
{number(rest.min())} and {number(rest.max())}. **Without {key} it is {quoted(without[key])}.** That
listener's criterion averages {number(own[key])}, while the others' averages run from
{number(own.drop(key).min())} to {number(own.drop(key).max())}. This is no reason to discard anyone.
It does mean that we know little about how often such people turn up.
""")

# %% [markdown]
# ## Could the models have produced these data?
#
# A result can survive every refit and still come from the wrong model. In a **posterior predictive
# check** we let the model run the experiment many times, and see whether the real data stand out.
#
# Simulating the *same* listeners again would be no test, for both models have a c and a d′ to spend
# on every pair of counts. So each replica recruits ten *new* listeners. We then look at features
# that at least one of the models was never told to match.

# %%
scores = davis.scores(rounding)
observed = features(*(scores[name].to_numpy()[None] for name in ("dprime", "criterion"))).iloc[0]

models = {"Liu's model": liu, "Joint model": exact}
predicted = {name: features(*replicas(fit, 10, replications, seed)) for name, fit in models.items()}
above = pd.DataFrame({name: (one >= observed).mean() for name, one in predicted.items()})

# %%
figure(
    draw.checks(observed, predicted),
    "robust-checks",
    f"""Six features of the real data, against {replications:,} replicas from each model. Means and
    SDs are taken across listeners; the most extreme listener is judged on their average c.""",
    """Six pairs of histograms. The real correlations across conditions fall within the joint
    model's replicas and far above those of Liu's model. The real most extreme listener lies in the
    upper tail of both.""",
)

# %%
error = np.sqrt(above * (1 - above) / replications)
table(
    pd.concat([observed.rename("Observed"), above], axis=1).rename_axis("Feature"),
    "robust-checks",
    f"""The share of each model's replicas at or above the observed value. A share near 0 or 1 is a
    misfit. Monte Carlo errors are at most {number(error.max(axis=None), 3)}, and smaller towards
    the extremes.""",
    digits=dict.fromkeys(models, 3),
)

# %%
tail = np.minimum(above, 1 - above)


def misfits(model):
    names = tail.index[tail[model] < 0.025]
    which = "; ".join(name[0].lower() + name[1:] for name in names)
    return f"{len(names)} of the {len(tail)} features" + (f" ({which})" if which else "")


lone = (
    f"A normal population seldom yields anyone as far out as {key}. The listeners may be a mixture "
    "of types, as Liu suspected of the wider population, or the tails may be heavy."
    if tail["Joint model"].iloc[-1] < 0.025
    else ""
)
ratio = "Largest ÷ smallest SD of c"
shared = "is consistent with" if tail["Joint model"][ratio] >= 0.025 else "is at odds with"
say(f"""
Call it a misfit when under 2.5% of replicas are as extreme ({{numref}}`fig-robust-checks`,
{{numref}}`tab-robust-checks`). Liu's model misfits {misfits("Liu's model")}. It treats each
condition as a fresh group of people, so it expects no correlation across conditions, where the real
criteria correlate at {number(observed.iloc[0])}. That spoils comparisons between conditions, and
does not in itself harm her estimate for any one.

The joint model misfits {misfits("Joint model")}. {lone}

Its assumption of one spread for all conditions {shared} the data: the largest SD of c is
{number(observed[ratio], 1)} times the smallest, and
{above["Joint model"][ratio]:.0%} of its replicas are at least as uneven. Liu's remark that
listeners were most alike under full feedback should be read in that light.
""")

# %% [markdown]
# Two things cannot be checked at all. The block-by-block counts are not published, so we cannot see
# whether a criterion drifted within a run. And one pair of rates per run says nothing about equal
# variance, for which see {ref}`unequal_variance`.
#
# ## Summary

# %%
say(f"""
- Liu's mean criteria move by at most {number(moved["Prior", "mu_c"], 3)} with the prior,
  {number(moved["Counts", "mu_c"], 3)} with the counts and {number(moved[kinds[2], "mu_c"], 3)} with
  one listener. Her spreads are less secure than her means.
- The drop from no feedback to full feedback excludes zero in {kept["none − all"]} of
  {len(joint_fits)} refits, and CR − H in {kept["CR − H"]}.
- With new listeners, the joint model misfits {misfits("Joint model")}.
- **In your own study,** publish counts, not rates. Put priors on SDs in units that you can reason
  about. With a small sample, always refit without each person, and report the range.
""")

# %% [markdown]
# ## Exercises

# %%
pair = np.random.default_rng(seed).choice(people.unique(), 2, replace=False)

# %%
say(f"""Your two listeners, in `pair`, are **{listing(pair)}**.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 1: two stay at home
#
# Refit Liu's model without both of your listeners, passing `seed=seed`. Store the posterior mean of
# μ_c without feedback in `eight`.

# %% tags=["solution"]
# Hint: counts[~people.isin(pair)] keeps the other eight.
eight = separately(counts[~people.isin(pair)], seed=seed)["mu_c"]["none"].mean()

# %% tags=["solution"]
say(f"""It is {number(eight)}, against {number(liu["mu_c"]["none"].mean())} with all ten.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: a prior that only looks vague
#
# Refit Liu's model under `gamma_precision(1)`, a Gamma(1, 1) prior on each precision. Store the
# posterior mean of σ_c under full feedback in `inflated`.

# %% tags=["solution"]
# Hint: the prior is the second argument of separately, and the parameter is "sigma_c".
inflated = separately(counts, gamma_precision(1), seed=seed)["sigma_c"]["all"].mean()

# %% tags=["solution"]
say(f"""
It is {number(inflated)}, against {number(liu["sigma_c"]["all"].mean())}. A Gamma(ε, ε) prior all
but forbids SDs well below √ε, so whether it is vague depends on the scale of your measure.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: a check of your own
#
# Count the runs, out of 100, whose measured criterion is below zero. In what share of the joint
# model's replicas, from `replicas(exact, 10, 2000, seed)`, is that count at least as large? Store
# the share in `p_liberal`.

# %% tags=["solution"]
# Hint: replicas returns d′ and then c, each shaped (replica, listener, condition).
liberal = (scores["criterion"] < 0).sum().sum()
p_liberal = ((replicas(exact, 10, 2000, seed)[1] < 0).sum(axis=(1, 2)) >= liberal).mean()

# %% tags=["solution"]
say(f"""
There are {liberal} liberal runs, and {p_liberal:.0%} of replicas have as many. A model that fits
the means and the spreads can hardly fail this check, so passing it proves little.
""")
