# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (bayesian_glm)=
# # The GLM: every trial counts
#
# Boiling each person down to one number feels wasteful when there are thousands of trials. Why not
# put them all into one regression? That is the second analysis of {cite:t}`mech2022`. It runs
# smoothly, passes its convergence checks and gives beautifully narrow intervals. Should you believe
# them?
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - write a signal detection model as a probit regression, and fit it with Bambi;
# - check that a sampler has converged;
# - use a posterior predictive check to find what a model has missed.
#
# **Before you start:** {ref}`point_estimates`. **Time:** about 30 minutes.
# :::

# %% tags=["parameters"]
preset = "mech"
seed = 1
participants = 40
items = 100
dprime = 0.0
dprime_diff = 0.0
draws = 1000
chains = 4

# %%
import bambi as bmb
import numpy as np

import sdtlib
from sdtlib.analysis.checks import REPLICATES, predictions
from sdtlib.base.standards import MAX_R_HAT, MIN_ESS
from sdtlib.design.coding import code
from sdtlib.models import probit as models
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.mech import plots as draw
from sdtlib.report import analysis_plots as compare
from sdtlib.sampler.nuts import diagnostics

begin()
design = sdtlib.Design.from_parameters(globals())
trials = sdtlib.simulate(design, seed=seed)

# %% [markdown]
# ## Signal detection is a regression
#
# With `signal` coded $s = \pm\frac12$, the equal-variance model says that
#
# $$P(\text{yes}) = \Phi(-c + d'\,s).$$
#
# That is a **generalised linear model** (GLM) with a probit link {cite:p}`decarlo1998`. Its slope
# is d′, and its intercept is the criterion with the sign reversed. Add a second predictor and the
# product of the two, and all four effects are coefficients:
#
# | Coefficient | Is | In the paper |
# |---|---|---|
# | `Intercept` | minus c | the criterion |
# | `signal` | d′ | Correctness |
# | `condition` | minus the difference in c | Knowledge |
# | `signal_condition` | the difference in d′ | Interaction |
#
# The ±½ coding matters. With 0 and 1, `signal` would be the d′ of one condition alone, and the
# intercept would be that condition's $z(F)$.

# %%
coding = code(trials)
data = coding.table(trials["response"])
glm_formula = models.formula(coding, "glm")

# %%
chosen = (
    "The paper fitted it in R with brms {cite:p}`burkner2017` and kept the default priors, so "
    "we use "
    "those: flat on the slopes, and a broad Student's *t* on the intercept."
    if design.priors == "brms"
    else "We use this book's wide priors: Normal(0, 5) on the slopes, and a broad Student's *t*"
    " on the "
    "intercept."
)
say(f"""
In the formula language of Bambi {{cite:p}}`capretto2022`, the model for our design is

```text
{glm_formula}
```

{chosen}
""")

# %% [markdown]
# ## Fitting it
#
# A Bayesian fit returns thousands of **draws**: sets of coefficients, each appearing in proportion
# to its posterior probability. `sdtlib.fit_nuts` calls Bambi's own `model.fit`, checks the result
# and remembers it.

# %%
model = bmb.Model(
    glm_formula, data, family="bernoulli", link="probit", priors=models.priors(design.priors)
)
posterior = sdtlib.fit_nuts(model, seed=seed, draws=draws, chains=chains, tune=400)
health = diagnostics(posterior)

# %% [markdown]
# ## Did the sampler work?
#
# The draws come from several **chains**, which start in different places and wander about the
# posterior. If all is well they soon become impossible to tell apart, as in
# {numref}`fig-glm-traces`. A chain that drifts, sticks or keeps to itself is a warning.

# %%
figure(
    draw.traces(posterior, ["Intercept", "signal"]),
    "glm-traces",
    "The first draws of two coefficients, with a colour for each chain.",
    "Two level, fuzzy bands in which the lines of all the chains overlap completely.",
)

# %%
names = {"r_hat": "R-hat", "ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS"}
table(
    health[list(names)].rename(columns=names).rename_axis("Coefficient"),
    "glm-diagnostics",
    "Convergence of the GLM.",
    digits={"R-hat": 3, "Bulk ESS": 0, "Tail ESS": 0},
)

# %%
say(f"""
{{numref}}`tab-glm-diagnostics` puts numbers on that impression {{cite:p}}`vehtari2021`. **R-hat**
compares the spread between chains with the spread within them, and should not exceed {MAX_R_HAT}.
The **effective sample size** (ESS) is the number of independent draws that ours are worth, for the
middle of the posterior and for its tails, and should reach {MIN_ESS}. The worst values here are
{number(health["r_hat"].max(), 3)} and {number(health[["ess_bulk", "ess_tail"]].min(axis=None), 0)}.
The sampler has done its job.
""")

# %% [markdown]
# ## What the model says
#
# `sdtlib.Fit` reads the coefficients as d′ and c. We count an effect as **detected** when its 95%
# interval excludes zero. That is the rule of brms's `hypothesis` function, which we infer the paper
# used.

# %%
glm = sdtlib.Fit("glm", coding, posterior)
estimates = glm.estimates()
point = sdtlib.point_estimates(trials, pool_conditions=design.pool_conditions)

# %%
figure(
    draw.estimates(point, estimates),
    "glm-estimates",
    "Estimates and 95% intervals from the same data, by point estimates and by the GLM.",
    "A panel for each effect, in which the GLM's interval lies below that of the point estimates.",
)

# %%
found = estimates.loc[(estimates["low"] > 0) | (estimates["high"] < 0), "effect"]
false = [f"`{name}`" for name in found if getattr(design, name) == 0]
ours, theirs = estimates.iloc[0], point.iloc[0]
narrower = (theirs["high"] - theirs["low"]) / (ours["high"] - ours["low"])
mistakes = (
    f"But we made these data, and we set {listing(false)} to exactly zero."
    if false
    else "None is a false positive, this time."
    if len(found)
    else "So there is no false positive, this time."
)
say(f"""
The GLM puts d′ at {number(ours["estimate"])} {interval(ours["low"], ours["high"])}. The *t*-test
gave {number(theirs["estimate"])} {interval(theirs["low"], theirs["high"])}, an interval
{number(narrower, 1)} times as wide ({{numref}}`fig-glm-estimates`). Of the {len(estimates)}
effects, the GLM detects {len(found) or "none"}. {mistakes}
""")

# %% [markdown]
# ## Could this model have produced these data?
#
# Convergence shows that we have found the model's posterior. It does not show that the model is any
# good. For that, use a **posterior predictive check**: let the fitted model invent new responses to
# the same trials, and see whether they look like the real ones. Choose features that the model was
# not fitted to match. Any regression gets the averages right, so we also ask how much people and
# items differ.

# %%
checks = predictions(trials, coding, [glm], seed)

# %%
figure(
    compare.predictions(checks),
    "glm-checks",
    f"""Features of the data (black lines), and their 95% range in {REPLICATES} data sets invented
    by the fitted GLM (bars).""",
    """Panels for the overall rates and for their SDs across participants and items. A black line
    far from its bar marks a feature that the model cannot reproduce.""",
)

# %%
missed = checks[~checks["inside"]]
worst = checks.loc[(checks["observed"] / checks["estimate"]).idxmax()]
reading = (
    f"The {worst['feature']} is {number(worst['observed'])}, where the model expects "
    f"{number(worst['estimate'])}. These people and items differ far more than coin tosses would."
    if worst["feature"].startswith("SD") and worst["observed"] > 1.5 * worst["high"]
    else "No feature is missed by a wide margin, so these data alone would not give the model away."
)
say(f"""
In {{numref}}`fig-glm-checks` the GLM misses {len(missed) or "none"} of the {len(checks)} features.
{reading}

Look again at the formula: `participant` and `item` are not in it. To the GLM, these
{len(trials):,} trials might as well have come from {len(trials):,} different people, each judging a
different statement. Its intervals are as narrow as that imaginary study would deserve.
{{ref}}`bayesian_glmm` tells the model who answered what.
""")

# %% [markdown]
# ## Summary
#
# - Equal-variance signal detection is a probit regression. With ±½ coding, the slope is d′ and the
#   intercept is −c.
# - R-hat and ESS check the sampler. Posterior predictive checks check the model. You need both.
# - The GLM treats all trials as independent. When people or items differ, its intervals are too
#   narrow, and being Bayesian is no protection.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: from coefficients to rates
#
# A probit GLM with ±½ coding has an intercept of −0.25 and a `signal` coefficient of 1.5. What hit
# and false-alarm rates does it predict? Store them, in that order, in `predicted`.

# %% tags=["solution"]
# Hint: c is minus the intercept, and sdtlib.rates takes d′ and c.
predicted = np.array(sdtlib.rates(1.5, 0.25))

# %% tags=["solution"]
say(f"""They are Φ(0.5) = {number(predicted[0])} and Φ(−1) = {number(predicted[1])}.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: one giant participant
#
# Give every trial the same participant with `trials.assign(participant=0)`, and pass the result to
# `sdtlib.point_estimates`. Store the standard error of d′ in `se_giant`, and compare it with the
# GLM's in `estimates`.

# %% tags=["solution"]
# Hint: d′ is the first row of the table, and the column is "se".
se_giant = sdtlib.point_estimates(trials.assign(participant=0))["se"].iloc[0]

# %% tags=["solution"]
say(f"""
It is {number(se_giant, 4)}, and the GLM's posterior SD is {number(ours["se"], 4)}. For all its
machinery, the GLM does what you would do by pooling everybody's counts into one table.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: certainty from a photocopier
#
# Make four copies of every trial with `trials.loc[trials.index.repeat(4)]`, and fit them with
# `sdtlib.fit(copies, "glm", seed=seed)`. Divide the new posterior SD of d′ by the old one, and
# store the result in `shrunk`. What would the copies do to the *t*-test?

# %% tags=["solution"]
# Hint: the posterior SD is the "se" column of .estimates().
copies = trials.loc[trials.index.repeat(4)]
shrunk = sdtlib.fit(copies, "glm", seed=seed).estimates()["se"].iloc[0] / ours["se"]

# %% tags=["solution"]
say(f"""
The ratio is {number(shrunk)}, although we have learnt nothing new. The *t*-test would hardly
notice, since everybody's rates stay the same. Trials that share a person or an item are partial
copies of each other, and they fool the GLM in just this way.
""")
