# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (davis_model)=
# # Liu's model, line by line
#
# Ten listeners gave ten different criteria. Some of that spread is real, because people differ, and
# some is luck, because 500 trials measure nobody exactly. What can we say about listeners in
# general?
#
# {cite:t}`liu2020` answered with a hierarchical Bayesian model of the kind taught by
# {cite:t}`lee2014`, and ran it in WinBUGS {cite:p}`lunn2000`. Here we build the same model in PyMC.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - read a hierarchical model as equations, as a graph and as code;
# - translate from WinBUGS without falling into the precision trap;
# - check that a fit has converged, and recognise shrinkage.
#
# **Before you start:** {ref}`davis_experiment`. **Time:** about 35 minutes.
# :::

# %% tags=["parameters"]
seed = 1
draws = 5000
chains = 4
# How half counts are rounded. {even, up, down}
rounding = "even"

# %%
import numpy as np
from scipy.stats import gamma, norm

from sdtlib.base.standards import MAX_R_HAT, MIN_ESS
from sdtlib.models.hierarchical_pymc import (
    POPULATION,
    fit_hierarchical,
    hierarchical_model,
    liu_priors,
    population_draws,
)
from sdtlib.page import begin, figure, number, say, table
from sdtlib.papers.liu import davis
from sdtlib.papers.liu import plots as draw
from sdtlib.papers.source import source
from sdtlib.sampler.nuts import diagnostics

begin()

# %% [markdown]
# ## A story in three steps
#
# A model is a story of how the data could have come about. For one feedback condition, Liu's goes
# like this.
#
# **Recruit a listener.** Their sensitivity and criterion are draws from the population:
#
# $$d_i \sim \text{Normal}(\mu_d, \sigma_d), \qquad c_i \sim \text{Normal}(\mu_c, \sigma_c).$$
#
# **Work out how they behave.** Signal detection theory gives their chances of a hit and of a false
# alarm, exactly as in {ref}`sdt_primer`:
#
# $$\theta_{h,i} = \Phi(d_i/2 - c_i), \qquad \theta_{f,i} = \Phi(-d_i/2 - c_i).$$
#
# **Run the trials.** Each of $s$ signal trials and $n$ noise trials is a toss of a weighted coin:
#
# $$h_i \sim \text{Binomial}(s, \theta_{h,i}), \qquad f_i \sim \text{Binomial}(n, \theta_{f,i}).$$
#
# {numref}`fig-liu-graph` draws the story from top to bottom. Inference runs it upwards, from the
# counts that we saw to the four numbers at the top. The one that matters most is $\mu_c$, the
# population's mean bias.

# %%
figure(
    draw.graphical_model(),
    "liu-graph",
    """The model. Grey squares are known counts, circles are unknowns, and double circles follow
    exactly from their parents. The box repeats for each listener. Redrawn from the caption and text
    for Liu's Figure 3; she puts zero at the noise mean, which moves the axis and changes nothing
    else.""",
    """Left, overlapping noise and signal curves with d′ and c marked. Right, a graph in which
    population means and SDs point to a listener's c and d, these point to the probabilities of a
    hit and a false alarm, and those point to the observed counts.""",
)

# %% [markdown]
# ## The same story in PyMC
#
# This is the library's own source, and the code behind every fit in this part of the book.

# %%
say(source(hierarchical_model))

# %% [markdown]
# The first lines unpack the table of counts. The model is the `with` block, and each of its lines
# has a counterpart in Liu's script (her Figure 4).
#
# `pm.Model(coords=…)`
# : WinBUGS loops over listeners. PyMC handles them all at once, as a vector with one element per
#   `row`. Liu ran her script once for each condition; here `k` says which condition a row belongs
#   to. Conditions share no parameter, so one run gives the same posterior as ten.
#
# `d = pm.Normal(…)` and `c = pm.Normal(…)`
# : The first step of the story. WinBUGS's `dnorm` takes a mean and a **precision**, $1/\sigma^2$,
#   whereas PyMC's second argument is the standard deviation. The `default_transform` is no part of
#   the model: it gives the sampler easier coordinates to move in, and leaves the posterior as it
#   is.
#
# `theta_h = phi(…)` and `theta_f = phi(…)`
# : The second step. Nothing is random here, so WinBUGS uses an assignment arrow in place of its
#   tilde, and PyMC uses ordinary arithmetic. Both call $\Phi$ `phi`.
#
# `pm.Binomial(…, observed=…)`
# : The third step, the likelihood. `dbin` takes the probability first and the number of trials
#   second; PyMC takes them the other way round. WinBUGS treats as observed whatever it finds in the
#   data file, while PyMC must be told.
#
# ## The priors
#
# The four unknowns at the top of the graph need prior distributions. Liu chose diffuse ones, to let
# the data speak.

# %%
say(source(liu_priors))

# %% [markdown]
# `mu_d` and `mu_c`
# : Normal, centred on 0, with a precision of 0.001. PyMC accepts a precision under the name `tau`.
#
# `lambda_d` and `lambda_c`
# : The populations' precisions. WinBUGS's `dgamma` takes a shape and a *rate*, which are PyMC's
#   `alpha` and `beta`. SciPy and NumPy want a *scale*, which is one over the rate.
#
# `sigma_d` and `sigma_c`
# : Precisions turned into standard deviations, which people can read. (The equations beside Liu's
#   script give $\sigma_c$ twice; the script shows that the second is $\sigma_d$.)
#
# It is worth asking what such priors really say.

# %%
prior_sd = 0.001**-0.5
precision = gamma(a=0.001, scale=1 / 0.001)
plausible = precision.cdf(0.05**-2) - precision.cdf(2**-2)  # P(0.05 < σ < 2)

# %%
say(f"""
The prior on each mean has a standard deviation of {number(prior_sd, 1)}, as good as flat for a d′
or a c. Type 0.001 as a standard deviation by mistake, and you nail both means to zero without any
error message.

The prior on the spreads is odder. It gives only {plausible:.1%} of its probability to standard
deviations between 0.05 and 2, and nearly all the rest to absurdly large ones. That does little harm
when the data show plainly how much people differ. With few trials or very similar people it can
steer the answer {{cite:p}}`gelman2006`, so for your own counts the library's default,
`priors="weak"`, uses half-normal priors on the standard deviations. Here we keep Liu's.
""")

# %% [markdown]
# ## Fitting, and checking the fit
#
# No formula gives this posterior, so we draw samples from it. WinBUGS updates one unknown at a
# time; PyMC's No-U-Turn sampler moves them all together, guided by the slope of the posterior. Both
# aim at the same distribution.

# %%
counts = davis.counts(rounding)
fit = fit_hierarchical(counts, priors="liu", seed=seed, draws=draws, chains=chains)
checks = diagnostics(fit, POPULATION)

# %%
headings = {"r_hat": "R-hat", "ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS"}
table(
    checks[list(headings)].rename(columns=headings).rename_axis("Parameter"),
    "liu-diagnostics",
    "Convergence of the population parameters: the worst value among the ten conditions.",
    digits={"R-hat": 3, "Bulk ESS": 0, "Tail ESS": 0},
)

# %%
sizes = fit["posterior"].sizes
say(f"""
We have {sizes["chain"]} chains of {sizes["draw"]:,} draws, and three checks on them
{{cite:p}}`vehtari2021`. **R-hat** compares the chains with each other and should be at most
{MAX_R_HAT}; the worst in {{numref}}`tab-liu-diagnostics` is {number(checks["r_hat"].max(), 3)}. The
**effective sample size** (ESS) says how many independent draws ours are worth, and should be at
least {MIN_ESS}. **Divergences** are steps on which the sampler lost its way; there were
{int(fit["sample_stats"]["diverging"].sum())}. A fit that fails any check stops the book's build.
""")

# %% [markdown]
# ## What the hierarchy does
#
# The model has two sources of information on each listener: their own counts, and what the other
# nine say about listeners in general. It compromises between them, which pulls extreme scores
# towards the group. This is called **shrinkage** ({numref}`fig-liu-shrinkage`).

# %%
counts["pooled"] = fit["posterior"]["d"].mean(["chain", "draw"])
pooled = counts.query("condition == 'none'").set_index("participant")["pooled"]
own = davis.scores(rounding)["dprime"]["none"]
mu_d = population_draws(fit, "mu_d")

# %%
figure(
    draw.shrinkage(own, pooled, mu_d["none"].mean()),
    "liu-shrinkage",
    """Each listener's d′ without feedback, estimated alone and within the model. The dashed line is
    the population mean.""",
    "Ten lines join two rows of dots. They lean inwards, most visibly for the extreme listeners.",
)

# %%
say(f"""
The standard deviation of the ten estimates goes from {number(own.std())} to {number(pooled.std())}.
The pull is gentle because 500 trials are strong evidence about a person. With 20 trials each, the
group would have far more say.
""")

# %% [markdown]
# ## Summary
#
# - The model has three levels: a population, each listener's d′ and c, and binomial counts.
# - WinBUGS describes a normal distribution by its precision, PyMC by its standard deviation.
# - A diffuse prior is still a statement. Work out what it says.
# - Check convergence before you read any result. The results are next, in {ref}`davis_reanalysis`.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: translate a prior
#
# A WinBUGS script gives $\mu_c$ the prior `dnorm(0, 4)`. What prior probability does it give to a
# mean criterion between −1 and 1? Store it in `within_one`.

# %% tags=["solution"]
# Hint: the 4 is a precision, so the standard deviation is 1 / √4.
within_one = norm.cdf(1, scale=4**-0.5) - norm.cdf(-1, scale=4**-0.5)

# %% tags=["solution"]
say(f"""
It is {within_one:.0%}. Reading the 4 as a standard deviation would give
{2 * norm.cdf(1, scale=4) - 1:.0%}, a very different prior.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: the eleventh listener
#
# `population_draws(fit, "mu_c")` has a column of posterior draws for each condition, and
# `"sigma_c"` works likewise. What is the probability that a *new* listener would be conservative
# without feedback? Store it in `p_conservative`.

# %% tags=["solution"]
# Hint: for each draw the probability is Φ(μ_c / σ_c); average these over the draws.
mu_c, sigma_c = (population_draws(fit, name)["none"] for name in ("mu_c", "sigma_c"))
p_conservative = np.mean(norm.cdf(mu_c / sigma_c))

# %% tags=["solution"]
say(f"""
It is {p_conservative:.0%}, whereas the probability that the population's *mean* is conservative is
{(mu_c > 0).mean():.2%}. Being sure about the average is not being sure about the next person.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: more trials, or more listeners?
#
# The standard error of the mean criterion is about $\sqrt{(\sigma_c^2 + e^2)/N}$, where $N$ is the
# number of listeners and $e$ is the error of one listener's c. Take $\sigma_c = 0.3$, and
# $e = 0.06$ at 500 trials. Compute it for Davis's design, for twice the trials, and for twice the
# listeners. Store the three values in `errors`.

# %% tags=["solution"]
# Hint: doubling the trials halves e², and leaves σ_c alone.
# Tolerance: 0.0004
errors = np.sqrt((0.3**2 + 0.06**2 / np.array([1, 2, 1])) / np.array([10, 10, 20]))

# %% tags=["solution"]
say(f"""
From {number(errors[0], 3)}, twice the trials gets you to {number(errors[1], 3)} and twice the
listeners to {number(errors[2], 3)}. Both cost the same hours in the booth.
""")
