# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (bayesian_glmm)=
# # The GLMM: people and items differ
#
# The GLM went wrong because it did not know who had answered what. Telling it turns it into a
# **generalised linear mixed model** (GLMM), the third analysis of {cite:t}`mech2022`. But how much
# do we have to tell it? Is it enough that people differ in bias, or must they differ in d′ too?
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - write random intercepts and random slopes in a Bambi formula;
# - see what a model without slopes gets wrong, and what a check can miss;
# - explain shrinkage, and read a model's SDs and correlations.
#
# **Before you start:** {ref}`bayesian_glm`. **Time:** about 40 minutes.
# :::

# %% tags=["parameters"]
preset = "mech"
seed = 1
participants = 40
items = 100
dprime = 0.0
dprime_diff = 0.0
draws = 3000
chains = 4

# %%
import bambi as bmb
import numpy as np
import pandas as pd
from arviz_stats import mcse

import sdtlib
from sdtlib.analysis.checks import predictions
from sdtlib.base.markup import EFFECT_LABELS, METHOD_LABELS
from sdtlib.design.coding import code
from sdtlib.models.probit import formula
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.mech import plots as draw
from sdtlib.papers.mech.centring import nuts_priors
from sdtlib.report import analysis_plots as compare
from sdtlib.sampler.nuts import diagnostics

begin()
design = sdtlib.Design.from_parameters(globals())
trials = sdtlib.simulate(design, seed=seed)
coding = code(trials)
data = coding.table(trials["response"])

# %% [markdown]
# ## Two formulas
#
# A GLMM gives each participant $p$ and item $i$ their own deviations, just as our generator did
# {cite:p}`rouder2005`. For a single condition,
#
# $$P(\text{yes}) = \Phi\big[-(c + a_p + b_i) + (d' + u_p + w_i)\,s\big].$$
#
# Each kind of deviation comes from a normal distribution, whose SD the model estimates. The $a$ and
# $b$ are random intercepts, and the $u$ and $w$ are random slopes.

# %%
formulas = {method: formula(coding, method) for method in ("glmm_intercepts", "glmm")}

# %%
lines = {method: text.replace(" + (", "\n    + (") for method, text in formulas.items()}
say(f"""
In a formula, `(1 | participant)` gives each participant an intercept. Many published analyses stop
there:

```text
{lines["glmm_intercepts"]}
```

The paper's model has slopes as well. Whatever stands before the bar varies, and the intercept comes
free:

```text
{lines["glmm"]}
```

An effect can have a slope only if it can be measured *within* a participant or an item. An item
that is always in the same condition, for example, has no condition effect of its own.
""")

# %% [markdown]
# :::{admonition} A trap in Bambi 0.21
# :class: warning
# In brms or lme4 you would write `(signal * condition | participant)`. Bambi accepts that too, but
# when both predictors are numbers it builds the wrong likelihood, with no error message. Their
# product is stored as a one-column matrix, so it is multiplied by every trial's slope instead of
# its own trial's. Compute the product yourself, as a column of the data. Ours is
# `signal_condition`.
# :::
#
# ## Fitting them
#
# The call is the GLM's with one addition. Bambi can hand the deviations to its sampler as they are
# (*centred*), or in units of their SD (*non-centred*). The posterior is the same, but the speed is
# not: centring suits terms that the data pin down well {cite:p}`betancourt2015`. So we ask for it,
# and let `nuts_priors` make an exception of any term whose SD may be near zero.

# %%
models, fits = {}, {}
for method, text in formulas.items():
    chosen = nuts_priors(trials, method, design.priors, seed)
    models[method] = bmb.Model(
        text, data, family="bernoulli", link="probit", priors=chosen, noncentered=False
    )
    posterior = sdtlib.fit_nuts(models[method], seed=seed, draws=draws, chains=chains, tune=400)
    fits[method] = sdtlib.Fit(method, coding, posterior)

# %%
rows = []
for method, fit in fits.items():
    health, sizes = diagnostics(fit.posterior), fit.posterior["posterior"].sizes
    rows.append(
        {
            "Model": METHOD_LABELS[method],
            "Draws": f"{sizes['chain']} × {sizes['draw']:,}",
            "R-hat": health["r_hat"].max(),
            "Bulk ESS": health["ess_bulk"].min(),
            "Tail ESS": health["ess_tail"].min(),
            "Divergences": int(fit.posterior["sample_stats"]["diverging"].sum()),
        }
    )
table(
    pd.DataFrame(rows),
    "glmm-diagnostics",
    """The worst diagnostics over all of each model's parameters. A divergence is a step at which
    the sampler lost its footing; there should be none.""",
    digits={"R-hat": 3, "Bulk ESS": 0, "Tail ESS": 0},
)

# %% [markdown]
# Both have converged ({numref}`tab-glmm-diagnostics`). Compare the ESS with the number of draws,
# though. Raising the intercept and lowering every participant's deviation fits the data equally
# well, and the sampler moves along such ridges slowly.
#
# ## Four analyses of one experiment

# %%
point = sdtlib.point_estimates(trials, pool_conditions=design.pool_conditions)
glm = sdtlib.fit(trials, "glm", seed=seed, priors=design.priors)
estimates = [point, glm.estimates(), *(fit.estimates() for fit in fits.values())]

# %%
figure(
    draw.estimates(*estimates),
    "glmm-estimates",
    "Estimates and 95% intervals from the same data, by all four methods.",
    "A panel for each effect, with four intervals that have similar centres and different widths.",
)

# %%
flat, intercepts, slopes = (one.set_index("effect") for one in estimates[1:])


def false_positives(rows):
    found = rows.index[(rows["low"] > 0) | (rows["high"] < 0)]
    wrong = [f"`{name}`" for name in found if getattr(design, name) == 0]
    return f"wrongly detects {listing(wrong)}" if wrong else "gives no false positive"


widening = intercepts["se"] / flat["se"], slopes["se"] / flat["se"]
say(f"""
In {{numref}}`fig-glmm-estimates`, watch the widths. Random intercepts multiply the GLM's
uncertainty about c by {number(widening[0]["criterion"], 1)}, and its uncertainty about d′ by
{number(widening[0]["dprime"], 1)}. With slopes, the factor for d′ is
{number(widening[1]["dprime"], 1)}. An intercept is a *bias*: a model with intercepts alone knows
that some people say "yes" more than others, but still believes that everybody has the same d′.

In this experiment, the intercepts-only model {false_positives(intercepts)}. The
model with slopes {false_positives(slopes)}.
""")

# %% [markdown]
# ## Checking the models
#
# We repeat the last chapter's predictive check. The invented responses come from the same
# participants and items, each with the deviations that the model has estimated for them.

# %%
checks = predictions(trials, coding, [glm, *fits.values()], seed)

# %%
figure(
    compare.predictions(checks),
    "glmm-checks",
    "Features of the data (black lines), and their 95% range in data invented by each model "
    "(bars).",
    """Panels for the overall rates and for their SDs across participants and items, each with three
    bars and a vertical line. A bar that crosses the line reproduces that feature.""",
)

# %% [markdown]
# A check finds only what it looks for, and none of the features in {numref}`fig-glmm-checks` is
# aimed at slopes. So let us add one that is: how much people's own d′ scores differ.


# %%
def spread_of_dprime(response):
    pooled = trials[["participant", "signal"]].assign(response=response)
    return sdtlib.participant_measures(pooled)["dprime"].std()


rng = np.random.default_rng(seed)
observed = spread_of_dprime(trials["response"])
invented = {
    method: np.quantile([spread_of_dprime(fit.replicate(rng)) for _ in range(200)], [0.025, 0.975])
    for method, fit in fits.items()
}

# %%
passed = checks.groupby("method")["inside"].sum()
verdicts = {
    method: f"{interval(*ends)}, and so {'passes' if ends[0] <= observed <= ends[1] else 'fails'}"
    for method, ends in invented.items()
}
say(f"""
Of the figure's {checks["feature"].nunique()} features, the GLM reproduces {passed["glm"]}, the
intercepts-only model {passed["glmm_intercepts"]} and the model with slopes {passed["glmm"]}. As for
the new one, the SD of people's d′ is {number(observed)} in the data. The intercepts-only model
expects {verdicts["glmm_intercepts"]}. The model with slopes expects {verdicts["glmm"]}.
""")

# %% [markdown]
# ## Shrinkage
#
# The model estimates each person's d′ from two sources: their own trials, and what people in
# general are like. An extreme score is probably part luck, so it is pulled towards the mean. This
# is **shrinkage**, and it is stronger the less we know about the person. To see that, we also fit a
# short version of the experiment, with at most five of each person's trials from each cell.

# %%
shuffled = trials.sample(frac=1, random_state=seed)
short = shuffled.groupby(["participant", "signal", "condition"]).head(5)
short_fit = sdtlib.fit(short, seed=seed, priors=design.priors, group_effects=True)

# %%
pairs = {}
for name, some, fit in (("Whole", trials, fits["glmm"]), ("Short", short, short_fit)):
    own = sdtlib.participant_measures(some.drop(columns="condition")).set_index("participant")
    model = fit.by_level("participant").query("effect == 'dprime'").set_index("participant")
    title = f"{name} experiment: {len(some) / len(own):,.0f} trials each"
    pairs[title] = pd.DataFrame({"own": own["dprime"], "model": model["estimate"]})
figure(
    draw.shrinkage(pairs),
    "glmm-shrinkage",
    "Each participant's d′, from their own counts and from the GLMM with slopes.",
    """Two panels of lines, each joining a person's two estimates. Shrinkage shows as lines that
    converge from left to right.""",
)

# %%
whole, brief = (pair["model"].std() / pair["own"].std() for pair in pairs.values())
surprise = (
    "How can shrinkage leave the scores *more* spread out? Pooling over unlike items squeezes "
    "point estimates "
    "towards zero, as the last exercise of {ref}`point_estimates` shows. The GLMM undoes that "
    "squeeze, and "
    "with this many trials it has little luck to remove."
)
say(f"""
In the short experiment of {{numref}}`fig-glmm-shrinkage`, the model's estimates are {number(brief)}
times as spread out as the point estimates. In the whole experiment the ratio is {number(whole)}.
{surprise * bool(whole > 1)}
""")

# %% [markdown]
# ## The same posterior, faster
#
# One fit is a short wait. A thousand are not, and the next chapter needs that many. `sdtlib.sample`
# takes the very same Bambi model and draws from the same posterior, by a method that works only for
# probit models {cite:p}`albert1993`. It is no approximation, so the two should agree.
# {ref}`fast_sampler` explains how it works.

# %%
nuts = fits["glmm"].posterior
fast = sdtlib.sample(models["glmm"], draws=draws, chains=chains, seed=seed)
variables = list(fast["posterior"].data_vars)

# %%
figure(
    draw.overlay(nuts, fast, variables),
    "glmm-overlay",
    "The posterior of every coefficient and SD in the model with slopes, from both samplers.",
    "A grid of histograms, each closely traced by a black curve.",
)

# %%
first, second = (one["posterior"].to_dataset()[variables] for one in (nuts, fast))
gaps = abs(first.mean() - second.mean()).to_pandas()
errors = np.hypot(mcse(first).to_pandas(), mcse(second).to_pandas())

# %%
agreement = (
    "no more than chance would give" if (gaps / errors).max() < 3.5 else "more than chance explains"
)
say(f"""
Over the {len(variables)} parameters of {{numref}}`fig-glmm-overlay`, the posterior means differ by
at most {number(gaps.max(), 3)}. The largest gap in Monte Carlo standard errors is
{number((gaps / errors).max(), 1)}, which is {agreement}.
""")

# %% [markdown]
# ## The paper's exact model
#
# One difference from the paper remains. By default brms lets deviations **correlate**, so that
# cautious people might also be the more sensitive ones. It gives every possible correlation matrix
# the same prior weight {cite:p}`lewandowski2009`. Bambi cannot fit such a model, but the fast
# sampler can.

# %%
exact = sdtlib.fit(trials, "glmm", seed=seed, priors="brms", correlated=True, draws=draws)


# %%
def summary(fit):
    sds = fit.sds()
    rows = pd.concat([fit.estimates(), sds], ignore_index=True)
    names = rows["effect"].map(EFFECT_LABELS) + (", SD by " + rows["factor"]).fillna("")
    cells = [f"{number(row.estimate)} {interval(row.low, row.high)}" for row in rows.itertuples()]
    return pd.Series(cells, names.rename("Parameter"))


generated = [getattr(design, effect) for effect in design.effects]
generated += [getattr(design, f"{row.factor}_sd_{row.effect}") for row in exact.sds().itertuples()]
scale = 1.7 if design.link == "logit" else 1
shown = pd.DataFrame({"Independent (Bambi)": summary(fits["glmm"]), "Correlated": summary(exact)})
table(
    shown.assign(Generated=np.divide(generated, scale)),
    "glmm-exact",
    "Posterior means and 95% intervals, without and with correlations, beside the generating "
    "values."
    + " Those were logits, and are divided by 1.7 to put them roughly on the probit scale."
    * (scale > 1),
)

# %%
correlations = exact.correlations()
moved = (exact.estimates().set_index("effect")["estimate"] - slopes["estimate"]).abs().max()
about = "This design leaves no pair of deviations to correlate."
if len(correlations):
    clear = ((correlations["low"] > 0) | (correlations["high"] < 0)).sum()
    about = (
        "The correlations' own intervals are "
        f"{number((correlations['high'] - correlations['low']).mean())} "
        f"wide on average, and {clear or 'none'} of the {len(correlations)} "
        f"exclude{'s' * int(clear < 2)} zero."
    )
say(f"""
Allowing correlations moves no effect in {{numref}}`tab-glmm-exact` by more than {number(moved, 3)}.
{about}

One experiment cannot tell us which analysis to trust, since any of them can be lucky once.
{{ref}}`power_results` repeats it many times.
""")

# %% [markdown]
# ## Summary
#
# - Random intercepts let bias vary. To let d′ vary, a model needs random slopes on `signal`.
# - Give an effect a slope for every factor within which it is measured {cite:p}`barr2013`.
# - A predictive check reveals a missing slope best when it looks at the spread of that very effect.
# - A GLMM shrinks individuals towards the mean, most strongly when they have few trials.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: the next participant
#
# A GLMM finds a mean d′ of 0.8, with an SD of 0.5 across participants. Taking those values as
# exact, what share of people have a d′ below zero? Store it in `share_below`.

# %% tags=["solution"]
# Hint: people's d′ is normally distributed, so use scipy.stats.norm.cdf.
from scipy.stats import norm

share_below = norm.cdf(0, loc=0.8, scale=0.5)

# %% tags=["solution"]
say(f"""
About {share_below:.1%}. However narrow the interval for the *mean* becomes, it says nothing about
how many individuals show the effect. The SD does.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: a floor under the uncertainty
#
# Even with endless trials, the mean d′ of a sample has a standard error of
# $\sqrt{\sigma_p^2/P + \sigma_i^2/I}$, for $P$ participants and $I$ items. Compute it from the SDs
# of `dprime` in `exact.sds()`, and store it in `floor`.

# %% tags=["solution"]
# Hint: in the rows whose effect is "dprime", divide each squared estimate by its factor's size.
sds = exact.sds().query("effect == 'dprime'")
levels = sds["factor"].map({"participant": design.participants, "item": design.items})
floor = np.sqrt((sds["estimate"] ** 2 / levels).sum())

# %% tags=["solution"]
say(f"""
The floor is {number(floor, 3)}. The model with slopes reports a posterior SD of
{number(slopes["se"]["dprime"], 3)} for d′, and the intercepts-only model
{number(intercepts["se"]["dprime"], 3)}. An analysis that claims to be below the floor is claiming
the impossible.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: forget the items
#
# Drop the `item` column from `trials`, and fit what is left with `sdtlib.fit(..., seed=seed)`.
# Divide its posterior SD of d′ by that of `exact`, and store the result in `ratio`.

# %% tags=["solution"]
# Hint: d′ is the first row of .estimates(), and its posterior SD is in the "se" column.
no_items = sdtlib.fit(trials.drop(columns="item"), seed=seed)
ratio = no_items.estimates()["se"].iloc[0] / exact.estimates()["se"].iloc[0]

# %% tags=["solution"]
say(f"""
The ratio is {number(ratio)}. A model without items has the *t*-test's blind spot: it leaves out
their share of the uncertainty. Pooling over items also shrinks the scale of d′, and the interval
with it.
""")
