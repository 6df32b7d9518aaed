# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (participants_or_items)=
# # More participants or more items?
#
# You can afford twice as many trials. Should you recruit twice as many people, or write twice as
# many items? {cite:t}`mech2022` pointed out that a simulation like hers could answer this, and left
# it for later. Here we map it for all four analyses, with a real effect as well as without. The map
# is this book's work, not hers.
#
# :::{admonition} In this chapter
# :class: objectives
# You will learn to:
# - check a method's false positives before admiring its power;
# - find which sample limits a design;
# - spot a study that no number of participants can rescue.
#
# **Before you start:** {ref}`power_results` and {ref}`glm_failure`. **Time:** about 30 minutes.
# :::

# %% tags=["parameters"]
seed = 1
replications = 100
# Simulated experiments per design for point estimates and the GLM. [20, 100000]
quick_replications = 500
# Numbers of participants on the map. [8, 500]
participant_counts = [12, 24, 48]
# Numbers of items on the map. [16, 1000]
item_counts = [24, 48, 96]
# Levels of variability on the map, as multiples of the default SDs. [0.1, 3]
sd_multiples = [1.0, 2.0]
# True difference in d′ between the conditions. [0.05, 2]
true_difference = 0.5

# %%
import numpy as np
import pandas as pd

from sdtlib.base.markup import METHOD_LABELS
from sdtlib.page import begin, figure, interval, listing, number, say, table
from sdtlib.papers.mech import open_plots as draw
from sdtlib.papers.mech.claims import HELD, INFLATED, TOLERABLE, UNDECIDED, alpha_status
from sdtlib.papers.mech.maps import (
    check_shortcut,
    describe_shortcut,
    percent,
    pool,
    size_design,
    size_map,
)
from sdtlib.study.surface import Surface
from sdtlib.study.variance import variance_components

begin()

# %% [markdown]
# ## Three sources of error
#
# The question is whether d′ differs between two conditions. As in Mech's design, everyone serves in
# both, and each condition has its own items: think of common and rare words. A participant sees
# each item once, and items take turns at being signal and noise.
#
# With $P$ participants and $I$ items, the variance of the estimated difference has three parts
# {cite:p}`westfall2014`:
#
# $$\text{SE}^2 = \frac{a}{P} + \frac{b}{I} + \frac{e}{PI}.$$
#
# Here $a$ comes from people's differing in the effect, $b$ from items' differing in d′, and $e$
# from the coin toss on each trial. Doubling either sample halves the last part, and only one of the
# other two. So theory says: enlarge the sample whose part is the bigger.

# %%
typical = size_design(participants=24, items=48, variability=1, difference=true_difference)
parts = variance_components(typical).loc["dprime_diff"]
shares = parts / parts.sum()

# %%
say(f"""
With 24 participants, 48 items and the book's default SDs, participants supply
{shares["participant"]:.0%} of the variance, items {shares["item"]:.0%} and trials
{shares["trial"]:.0%}. Each person is compared with themselves, so their overall skill cancels. No
item is compared with itself. The default SDs of d′ and c come from a large memory study
{{cite:p}}`pratte2010`; those of the differences are our assumption, at half the size.
""")

# %% [markdown]
# ## First, false positives
#
# We simulate every combination of participants, items and overall variability.

# %%
settings = {"replications": replications, "quick_replications": quick_replications, "seed": seed}
cells = size_map(participant_counts, item_counts, sd_multiples, true_difference, **settings)

# %%
figure(
    draw.by_size(cells, "false_positives"),
    "open-size-false",
    f"""False positives for a difference in d′, with 95% Monte Carlo intervals. A point rests on
    {quick_replications:,} experiments for point estimates and the GLM, and {replications:,} for the
    mixed models. The dashed line is 5%.""",
    """A grid of panels, one for each number of items and level of variability. Each plots four
    methods' false-positive rates against the number of participants, with a dashed line at 5%.""",
)


# %% tags=["hide-input"]
def change(name):
    """Weights that compare the most of something with the fewest, averaged over the rest."""
    ends = [cells[name] == cells[name].max(), cells[name] == cells[name].min()]
    return (ends[0].astype(int) - ends[1]) / cells[ends[0]].groupby("method").size().iloc[0]


def contrast(weights, method, rate):
    """A weighted sum of one method's rates, and its 95% interval. The cells are independent."""
    rows = cells[cells["method"] == method]
    p, n, w = rows[rate], rows[f"{rate}_fits"], weights[rows.index]
    margin = 1.96 * np.sqrt(w**2 @ ((p * n + 1) * (n - p * n + 1) / (n + 2) ** 3))
    return 100 * (w @ p + np.array([0, -margin, margin]))


more_people, more_items = change("participants"), change("items")

# %%
overall = pool(cells)
status = {name: alpha_status(row["low"], row["high"]) for name, row in overall.iterrows()}
words = {HELD: "holds α", INFLATED: "is inflated", UNDECIDED: "needs more replications to judge"}
verdicts = "\n".join(
    f"- *{METHOD_LABELS[name]}:* {percent(*row, 1)}, which {words[status[name]]}."
    for name, row in overall.iterrows()
)


def moved(weights, method, rate):
    size, low, high = contrast(weights, method, rate)
    way = "a rise" if low > 0 else "a fall" if high < 0 else "no clear change"
    return f"{way} ({number(size, 1)} points {interval(low, high, 1)})"


people = f"{min(participant_counts)} to {max(participant_counts)} participants"
things = f"{min(item_counts)} to {max(item_counts)} items"
say(f"""
Averaged over the whole of {{numref}}`fig-open-size-false`, the rates are as follows. Brackets hold
95% Monte Carlo intervals, and "holds α" means that the interval neither lies above 5% nor passes
{TOLERABLE:.1%} {{cite:p}}`bradley1978`. Fits that failed: {cells["failed"].sum()}.

{verdicts}

Now follow the t-test on point estimates. Going from {people} brings
{moved(more_people, "point", "false_positives")} in its false positives. Going from {things} brings
{moved(more_items, "point", "false_positives")}. The formula says what to expect. The t-test sees
$a/P + e/PI$ and misses $b/I$. Participants shrink the part that it sees, until the luck of the
items stands out as a "significant" effect. Items shrink $b/I$ and $e/PI$ in step, which leaves
their ratio alone, so the error rate moves much less.
""")

# %%
hardest = size_design(max(participant_counts), max(item_counts), max(sd_multiples), true_difference)
shortcut = check_shortcut(hardest, "dprime_diff", replications, seed)

# %%
compared = describe_shortcut(shortcut)
say(f"""
:::{{note}}
Mixed models are slow, so their fits do double duty. Their "false positives" are the intervals that
miss the true difference, which is the same mistake as excluding a true 0. That is fair to an
unbiased method, and a little hard on one that shrinks effects, as the intercepts-only model does.
We checked it against a true null in the largest and most variable design, where shrinkage matters
most: {compared}. Point estimates and the GLM are always tested on a true null.
:::
""")

# %% [markdown]
# ## Then, power

# %%
figure(
    draw.by_size(cells, "power"),
    "open-size-power",
    f"""Power to detect a difference of {true_difference:g} in d′, with 95% Monte Carlo intervals
    from {replications:,} experiments a point. Read it together with the false positives.""",
    """The same grid of panels, now plotting each of the four methods' power against the number of
    participants.""",
)

# %%
power = pool(cells, "power")
rivals = power.drop("glmm").index
ahead = [name for name in rivals if power.loc[name, "low"] > power.loc["glmm", "high"]]
honest = [f"*{METHOD_LABELS[name]}*" for name in ahead if status[name] != INFLATED]
say(f"""
Over {{numref}}`fig-open-size-power`, the GLMM with slopes detects the effect in
{percent(*power.loc["glmm"])} of experiments. Of the other three methods, {len(ahead)} clearly
detect it more often. Those that do so without inflated false positives: {listing(honest)}. A method
that cries wolf will also catch more wolves, so we plan with the GLMM alone.

To smooth out the Monte Carlo noise, we fit the three-part formula to its detections.
""")

# %%
glmm = cells[cells["method"] == "glmm"]
glmm = glmm.assign(fits=glmm["power_fits"], detected=(glmm["power"] * glmm["power_fits"]).round())
surfaces = {
    k: Surface.from_theory(size_design(24, 48, k, true_difference), "dprime_diff").fitted(rows)
    for k, rows in glmm.groupby("variability")
}

# %%
figure(
    draw.power_contours(glmm, surfaces),
    "open-size-map",
    f"""Power of the GLMM with slopes. Boxes are simulated values, each with a Monte Carlo standard
    error of at most {50 / replications**0.5:.0f} points. The shading is the fitted formula, and a
    black line marks 80% wherever it is reached.""",
    """A contour map of power for each level of variability, with participants across and items up,
    and the simulated percentages in boxes. Darker shading is higher power.""",
)

# %%
lead = contrast(more_items - more_people, "glmm", "power")
winner = (
    "**Items win**"
    if lead[1] > 0
    else "**Participants win**"
    if lead[2] < 0
    else "Neither clearly wins"
)
fewest, (level, surface) = min(item_counts), next(iter(surfaces.items()))
ceiling = [float(surface.power(np.inf, fewest, errors)) for errors in (0, -1.96, 1.96)]
reach = (
    "No amount of recruiting would reach 80%."
    if ceiling[2] < 0.8
    else "Enough recruiting would reach 80%."
    if ceiling[1] > 0.8
    else "Even endless recruiting might not reach 80%."
)
say(f"""
Across {{numref}}`fig-open-size-map`, going from {people} brings
{moved(more_people, "glmm", "power")} in power. Going from {things} brings
{moved(more_items, "glmm", "power")}. {winner}: the items' gain minus the participants' is
{number(lead[0], 1)} points {interval(*lead[1:], 1)}.

Items also set a ceiling, because $b/I$ remains however large $P$ grows. With {fewest} items and SDs
× {level:g}, the fitted formula gives infinitely many participants a power of {percent(*ceiling)}.
{reach}
""")

# %% [markdown]
# ## It depends on the layout
#
# That verdict belongs to this design, in which items are the sample that is *not* compared with
# itself. Rotate the items through both conditions and most of $b$ cancels. Put different people in
# the two conditions and $a$ swells. {numref}`tab-open-layouts` applies the formula to each case.

# %%
layouts = {
    "Different items": typical,
    "Same people, same items": typical.replace(condition_items="counterbalanced"),
    "Different people": typical.replace(condition_participants="between", condition_items="within"),
}
sizes = {"24 people, 48 items": (24, 48), "Twice the people": (48, 48), "Twice the items": (24, 96)}
by_layout = {
    name: {
        label: float(Surface.from_theory(one, "dprime_diff").power(*size))
        for label, size in sizes.items()
    }
    for name, one in layouts.items()
}

# %%
table(
    pd.DataFrame(by_layout).T.rename_axis("The two conditions have"),
    "open-layouts",
    f"""Power for a difference of {true_difference:g} at the default SDs, from the formula alone,
    without simulation.""",
)

# %% [markdown]
# ## What to do
#
# - Enlarge the sample that differs between your conditions. If the conditions use different items,
#   look to the items first; if different people, to the people.
# - Counterbalance items across conditions whenever the question allows. It buys power without a
#   single extra trial.
# - Never use more participants to shore up a t-test on a small set of items. It only becomes surer
#   of those items' quirks.
# - Trials are not the only cost, and your SDs are not ours. {ref}`plan_study` finds the cheapest
#   design for your own numbers.
#
# ## Summary
#
# - An estimate's variance has a part from participants, a part from items and a part from trials.
# - Each sample sets a ceiling on power that the other cannot lift.
# - Power means little until false positives are under control.
#
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Exercise 1: the floor under the standard error
#
# `parts` holds the three parts of the variance for 24 participants and 48 items. What would the
# standard error be with the same 48 items and infinitely many participants? Store it in `floor`.

# %% tags=["solution"]
# Hint: two of the three parts have P in the denominator; take the square root of what is left.
floor = parts["item"] ** 0.5

# %% tags=["solution"]
say(f"""
It falls only from {number(parts.sum() ** 0.5)} to {number(floor)}. For 80% power an effect must be
about 2.8 standard errors, so differences below {number(2.8 * floor)} are out of reach.
""")

# %% [markdown] tags=["exercise"]
# ### Exercise 2: spend 2,400 trials
#
# Take the fitted surface for the lowest variability, `surfaces[min(surfaces)]`. Compare its `power`
# for 20 participants with 120 items, and for 120 participants with 20 items. Store both in
# `two_ways`.

# %% tags=["solution"]
# Hint: power takes the number of participants and then the number of items.
two_ways = surfaces[min(surfaces)].power([20, 120], [120, 20])

# %% tags=["solution"]
say(f"""The same number of trials buys a power of {two_ways[0]:.0%} or of {two_ways[1]:.0%}.""")

# %% [markdown] tags=["exercise"]
# ### Exercise 3: a big online study
#
# A t-test's inflation is the whole variance divided by the part that it sees. Use
# `variance_components` on `typical` with 480 participants to find it, and turn it into a
# false-positive rate as in {ref}`glm_failure`. Store the rate in `online_rate`.

# %% tags=["solution"]
# Hint: the t-test sees the participant and trial parts, and the rate is 2Φ(−1.96/√F).
from sdtlib.papers.mech.aggregation import false_positive_rate

online = variance_components(typical.replace(participants=480)).loc["dprime_diff"]
online_rate = float(false_positive_rate(online.sum() / (online["participant"] + online["trial"])))

# %% tags=["solution"]
say(f"""
About {online_rate:.0%}. Worse, a replication with new participants and the same items would tend to
"confirm" the finding.
""")
