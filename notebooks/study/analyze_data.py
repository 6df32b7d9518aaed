# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (analyze_data)=
# # A signal detection analysis

# %% tags=["parameters"]
# A settings file from sdt analyze, naming the data and their coding. Empty: the example.
settings = ""
# The folder for the tables, posterior and pilot design. Empty: they are not saved.
out = ""
correction = "loglinear"
seed = 1
draws = 1000

# %%
import pandas as pd

import sdtlib
from sdtlib.analysis.pilot import pilot_text
from sdtlib.analysis.settings import load
from sdtlib.base.markup import EFFECT_LABELS
from sdtlib.base.standards import MAX_R_HAT, MIN_ESS
from sdtlib.page import begin, escape, figure, interval, listing, number, say, table
from sdtlib.report import analysis_plots as draw
from sdtlib.report import roc_plots as roc
from sdtlib.report.analysis_plots import METHOD_LABELS, effect_label

begin()

# %% tags=["hide-input"]
data, options = load(settings)
analysis = sdtlib.analyze(data, correction=correction, seed=seed, draws=draws, **options)
if out:
    analysis.save(out)

coding, layout, method = analysis.coding, analysis.layout, analysis.recommended
effects, by_condition = analysis.best(analysis.estimates), analysis.best(analysis.conditions)
participants, items = analysis.participants, analysis.items
people, compared = participants["participant"].nunique(), len(coding.conditions) > 1

# %%
NAMES = {
    "point": "point estimates",
    "glm": "GLM",
    "glmm_intercepts": "GLMM with intercepts only",
    "glmm": "GLMM with slopes",
    "hierarchical": "hierarchical model",
}
WORDS = {name: label.replace("Diff", "the diff") for name, label in EFFECT_LABELS.items()}
kind = "confidence" if method == "point" else "credible"
forced = analysis.task == "2afc"


def count(n, noun):
    return f"{n:,} {noun}{'s' * (n != 1)}"


def quoted(row):
    if pd.isna(row.low):
        return "undefined" if pd.isna(row.estimate) else f"{number(row.estimate)}, no interval"
    return f"{number(row.estimate)}, 95% {'CI' if method == 'point' else 'CrI'} {bounds(row)}"


def bounds(row):
    return "" if pd.isna(row.low) else interval(row.low, row.high)


def side(row):
    """1 or −1 if the interval lies above or below 0, and 0 if it includes 0."""
    return int(row.low > 0) - int(row.high < 0)


def verdict(row, words):
    return "cannot be tested" if pd.isna(row.low) else words


def box(title, style, sentences):
    body = "\n\n".join(map(escape, sentences))
    return f":::{{admonition}} {title}\n:class: {style}\n{body}\n:::"


if not settings:
    say("""
    You have a folder of exports and a question: did deeper study improve memory? This page is
    the report that one command writes, here for a simulated experiment that comes with the book.

    ```sh
    sdt analyze data/example --out results \\
      --participant participant --item word \\
      --condition list --levels shallow,deep \\
      --signal status=old --response key_resp.keys=f \\
      --swap old_key=j --neither None --keep phase=test
    ```

    The files have the usual blemishes: practice rows (`--keep`), timeouts (`--neither`), and keys
    that were the other way round for half the participants (`--swap`). {ref}`analyzing` shows
    how to describe your own files, from the command line or from Python.
    """)

# %% [markdown]
# ## The result

# %%
if analysis.warnings:
    say(box("Check before you use these results", "warning", analysis.warnings))
dprime, criterion, *contrasts = effects.itertuples()
leaning = ("the second alternative", "the first alternative") if forced else ('"no"', '"yes"')
accuracy = {1: "better than guessing", 0: "not shown to differ from guessing", -1: "below guessing"}
bias = {1: f"a bias towards {leaning[0]}", 0: "no clear bias", -1: f"a bias towards {leaning[1]}"}
findings = [
    f"**Sensitivity** {verdict(dprime, f'is {accuracy[side(dprime)]}')}: d′ = {quoted(dprime)}.",
    f"**The criterion** {verdict(criterion, f'shows {bias[side(criterion)]}')}: "
    f"c = {quoted(criterion)}.",
]
for row in contrasts if len(contrasts) <= 6 else []:
    differs = verdict(row, "differs" if side(row) else "is not shown to differ")
    name = "d′" if row.effect == "dprime_diff" else "c"
    findings.append(f"**{name} {differs}**, {escape(row.contrast)}: {quoted(row)}.")
if len(contrasts) > 6:
    clear = sum(side(row) != 0 for row in contrasts)
    findings.append(f"**{clear} of the {len(contrasts)} contrasts** have an interval without 0.")
caveats = [
    "Overall values are averages over the conditions." * compared,
    "An interval that includes 0 does not show that there is no effect."
    * any(not side(row) for row in contrasts),
    "The intervals are not adjusted for the number of comparisons." * (len(coding.conditions) > 2),
    "The conditions share their noise trials, so a difference in c would only be −½ of that in "
    "z(H), an artefact. It is left out, and c should not be compared across conditions."
    * coding.shared_noise,
    "The task was forced choice, so d′ is (z(H) − z(F))/√2 throughout." * forced,
]
say(f"The analysis to report is the **{NAMES[method]}**.\n\n- " + "\n- ".join(findings))
say(" ".join(caveats) + " {numref}`fig-analysis_conditions` shows the estimates beside the data.")

# %%
figure(
    draw.conditions(by_condition, participants),
    "analysis_conditions",
    f"Estimates from the {NAMES[method]}, with 95% {kind} intervals. Each small dot is one "
    "participant's point estimate.",
    f"Two dot plots, of sensitivity and criterion{' in each condition' * compared}. Overall, d′ is "
    f"{number(dprime.estimate)} and c is {number(criterion.estimate)}.",
)

# %%
ratings = analysis.ratings
SYMBOLS = {"d_a": "dₐ", "sigma": "σ", "dprime": "d′", "a_z": "Area, Az", "criterion": "c"}
if ratings:
    simulated = ratings.replicated(seed)
    say(f"""
    **What the ratings add.** {" ".join(map(escape, data.coding[1:]))}

    The estimates above use only yes and no, and assume equal variances. The whole scale traces the
    ROC ({{numref}}`fig-analysis_zroc`), whose slope on z-scores is 1 if the variances are equal.
    The measures are explained in {{ref}}`rating_roc`.
    """)
    figure(
        roc.of_conditions(ratings.data.pooled, simulated),
        "analysis_zroc",
        f"The ratings{', pooled over participants' * (people > 1)}, as an ROC and a zROC."
        + " Faint lines are the same for data simulated from the hierarchical model; the dots "
        "should lie among them." * bool(ratings.model),
        f"Hit rate against false-alarm rate at each of {len(ratings.data.ratings) - 1} criteria, "
        "as rates on the left and as z-scores on the right.",
    )

# %%
if ratings and ratings.model:
    overall = {row.effect: row for row in ratings.estimates.itertuples() if not row.contrast}
    sigma = overall["sigma"]
    spread = "more" if sigma.low > 1 else "less" if sigma.high < 1 else ""
    findings = [
        (
            f"**Evidence varies {spread} on signal trials** than on noise trials"
            if spread
            else "**The variances are not shown to differ**"
        )
        + f": σ = {number(sigma.estimate)}, 95% CrI {bounds(sigma)}.",
        f"**Sensitivity**, allowing for that, is dₐ = {number(overall['d_a'].estimate)} "
        f"{bounds(overall['d_a'])}.",
    ] + [
        f"**dₐ {'differs' if side(row) else 'is not shown to differ'}**, {escape(row.contrast)}: "
        f"{number(row.estimate)} {bounds(row)}."
        for row in ratings.estimates.query("effect == 'd_a_diff'").itertuples()
        if len(coding.conditions) <= 4
    ]
    say(
        "A hierarchical model gives each participant their own d′, σ and criteria "
        "({numref}`tab-analysis_ratings`).\n\n- " + "\n- ".join(findings)
    )
    rows = ratings.conditions.assign(
        text=[f"{number(row.estimate)} {bounds(row)}" for row in ratings.conditions.itertuples()]
    )
    shown = rows.pivot(index="effect", columns="condition", values="text").loc[list(SYMBOLS)]
    table(
        shown.rename(index=SYMBOLS, columns=lambda name: name or "Estimate").rename_axis("Measure"),
        "analysis_ratings",
        "The typical participant in the unequal-variance model: posterior means and 95% credible "
        "intervals. d′ and c are in units of the noise SD.",
        data=ratings.conditions,
    )
    expected = pd.DataFrame(simulated.reshape(len(simulated), -1)).quantile([0.025, 0.975])
    seen = pd.Series([n for counts in ratings.data.pooled.values() for n in counts.ravel()])
    say(f"""
    Of the {len(seen)} pooled counts, {seen.between(*expected.to_numpy()).sum()} lie within the
    middle 95% of the model's simulations; nearly all should. The model has **no item effects**. Its
    estimates describe a person's items taken together, so differences among items lower dₐ and
    enter σ. Its intervals do not allow for a different choice of items, which matters most where
    conditions have different ones.
    """)

# %%
if ratings:
    fitted = ratings.pooled
    shown = fitted[["condition"] * compared + ["variance"]].rename(columns=str.title)
    for name, symbol in list(SYMBOLS.items())[:4]:
        shown[symbol] = fitted[name]
        if people == 1 and name != "a_z":
            shown[f"SE of {symbol}"] = fitted[f"{name}_se"]
    shown[["G²", "df"]] = fitted[["g_squared", "df"]].astype(float)
    say(
        "{numref}`tab-analysis_pooled` fits both models by maximum likelihood; a G² far above its "
        "df is a poor fit. "
        + "These fits pool people, which distorts d′ and σ, so they describe the figure and test "
        "nothing. `rating_participants.csv` has each person's own fit. "
        * (people > 1)
        + " ".join(f"A fit is missing. {escape(why)}" for why in fitted["problem"].unique() if why)
    )
    table(
        shown,
        "analysis_pooled",
        f"Gaussian ROCs fitted to the {'pooled ' * (people > 1)}counts.",
        digits={"df": 0, "G²": 1},
        data=fitted,
    )

# %% [markdown]
# ## For your paper

# %%
variability = analysis.best(analysis.variability)
factors_with = {}
for factor, rows in variability.groupby("factor", sort=False) if len(variability) else []:
    slopes = [WORDS[name] for name in rows["effect"].unique() if name != "criterion"]
    terms = "intercepts" + f" and slopes (for {listing(slopes)})" * bool(slopes)
    factors_with.setdefault(terms, []).append(f"by-{factor}")
varying = [f"{listing(factors)} {terms}" for terms, factors in factors_with.items()]
if method == "point":
    rule = {
        "loglinear": "the log-linear correction {cite:p}`hautus1995`",
        "half": "rates of 0 and 1 moved by 1/2*N* {cite:p}`macmillan2005`",
        "none": "no correction",
    }[correction]
    how = f"We computed *d*′ and *c* for each participant, with {rule}. " + (
        "Confidence intervals (CI) are based on the *t* distribution across participants."
        if people > 1
        else "Confidence intervals (CI) are based on binomial standard errors."
    )
else:
    if method == "hierarchical":
        source = "Liu's" if analysis.priors == "liu" else "weakly informative"
        model = (
            "a hierarchical signal detection model {cite:p}`lee2014,liu2020`, in which "
            "participants' *d*′ and *c* are normally distributed"
            + " within each condition"
            * compared
        )
    else:
        source = "the brms package's default" if analysis.priors == "brms" else "weakly informative"
        model = "a probit regression {cite:p}`decarlo1998`" + (
            f" with {', and '.join(varying)}" if varying else ""
        )
    if method == "glmm" and any(coding.slopes.values()):
        model += ", " + ("allowed to correlate" if len(analysis.correlations) else "uncorrelated")
    worst = analysis.best(analysis.convergence).iloc[0]
    how = (
        f"We fitted {model}. The model assumed equal variances and had {source} priors. The four "
        f"chains converged (largest $\\hat R$ = {number(worst['max_r_hat'], 3)}, smallest "
        f"effective sample size = {number(worst[['min_ess_bulk', 'min_ess_tail']].min(), 0)}). "
        "We report posterior means with equal-tailed credible intervals (CrI)."
    )


def test(row):
    if method != "point" or not 0 < row.df < float("inf") or not abs(row.t) < float("inf"):
        return ""
    p = "< .001" if row.p < 0.001 else "= " + f"{row.p:.3f}".removeprefix("0")
    return f", *t*({row.df:.{0 if row.df.is_integer() else 1}f}) = {number(row.t)}, *p* {p}"


sample = f"We analysed {len(data.trials):,} trials from {count(people, 'participant')}"
sample += f" and {count(items['item'].nunique(), 'item')}" if len(items) else ""
sample += f", after excluding {data.unanswered:,} without a response" * bool(data.unanswered)
results = [
    f"Sensitivity was *d*′ = {quoted(dprime)}{test(dprime)}, and the criterion was "
    f"*c* = {quoted(criterion)}{test(criterion)}."
] + [
    f"The difference in {'*d*′' if row.effect == 'dprime_diff' else '*c*'} "
    f"({escape(row.contrast)}) was {quoted(row)}{test(row)}."
    for row in contrasts[: 6 * (len(contrasts) <= 6)]
]
if ratings and ratings.model:
    results.append(
        "These estimates treat the ratings as yes or no. We also fitted the whole scale with a "
        "hierarchical unequal-variance model, with by-participant but no by-item effects. The "
        f"ratio of the signal SD to the noise SD was {number(sigma.estimate)}, 95% CrI "
        f"{bounds(sigma)}."
    )
    results += [
        f"{f'The difference in $d_a$ ({escape(row.contrast)})' if row.contrast else '$d_a$'} was "
        f"{number(row.estimate)}, 95% CrI {bounds(row)}."
        for row in ratings.estimates.query("effect in ['d_a', 'd_a_diff']").itertuples()
        if not row.contrast or len(coding.conditions) <= 4
    ]
scaling = " As the task was forced choice, *d*′ was divided by √2." * forced
say(f"""
This paragraph and {{numref}}`tab-analysis_apa` follow APA style.

> {sample}. {how}{scaling} {" ".join(results)}
""")

# %%
rows = [
    (effect_label(row.effect, row.contrast), row.estimate, row.se, bounds(row))
    for row in effects.itertuples()
]
rows[2:2] = [
    (f"{EFFECT_LABELS[row.effect]}, {row.condition}", row.estimate, row.se, bounds(row))
    for row in by_condition.itertuples()
    if compared
]
headings = ["Estimate", "SE", "95% CI"] if method == "point" else ["M", "SD", "95% CrI"]
table(
    pd.DataFrame(rows, columns=["Parameter", *headings]),
    "analysis_apa",
    f"Sensitivity (d′) and criterion (c) from the {NAMES[method]}."
    + " M and SD are the posterior's; CrI = credible interval." * (method != "point"),
)

# %% [markdown]
# ## The data

# %%
say(f"""
{" ".join(map(escape, data.coding))}
{{numref}}`tab-analysis_rows` accounts for every row; `rows.csv` does so file by file.
""")
if analysis.notes:
    say(box("Worth a look", "note", analysis.notes))

# %%
table(
    data.outcomes.rename("Rows").rename_axis("Outcome").to_frame(),
    "analysis_rows",
    "What became of each row.",
    data=data.rows,
)

# %% [markdown]
# ## The design and the model

# %%
FOUND = {
    ("condition_participants", "within"): "Participants served in more than one condition.",
    ("condition_participants", "between"): "Each participant served in one condition.",
    ("condition_items", "within"): "The same items were used across conditions.",
    ("condition_items", "counterbalanced"): "An item's condition changed across participants.",
    ("condition_items", "between"): "Each item belonged to one condition.",
    ("item_roles", "both"): "A participant met an item both as signal and as noise.",
    ("item_roles", "counterbalanced"): "An item was signal for some people and noise for others.",
    ("item_roles", "fixed"): "An item was always signal or always noise.",
}
found = [FOUND[pair] for pair in layout.items()]
if compared:
    found.insert(0, f"The conditions are {listing(map(escape, coding.conditions))}.")
if "item" not in coding.factors:
    found.append(
        "No items were named, so the intervals do not allow for a different choice of items "
        "{cite:p}`clark1973`."
    )
if people == 1:
    found.append("With one participant, the results describe that person and no population.")
say(" ".join(found))

# %%
glms = [name for name in analysis.fits if name != "hierarchical"]
if glms:
    fullest = method if method in glms else glms[-1]
    terms = []
    for factor in coding.factors if fullest == "glmm" else []:
        if factor not in coding.slopes:
            terms.append(f"There are too few {factor}s, or trials of each, to let them vary.")
            continue
        sds = analysis.fits[fullest].sds().query("factor == @factor")
        names = {name: WORDS[name] for name in effects["effect"]}
        free = [label for name, label in names.items() if name in set(sds["effect"])]
        fixed = [label for label in names.values() if label not in free]
        terms.append(
            f"Each {factor} has {'their' if factor == 'participant' else 'its'} own value of "
            f"{listing(free)}."
            + f" The design cannot separate {listing(fixed)} by {factor}."
            * bool(fixed)
        )
    written = analysis.fits[fullest].formula.replace(" + (", "\n    + (")
    say(
        f"In Bambi's notation {{cite:p}}`capretto2022`, the {NAMES[fullest]} is this probit "
        f"regression:\n\n```text\n{written}\n```\n\n"
        "`signal` is +½ or −½, so its coefficient is z(H) − z(F) and the intercept is −c. "
        + "Terms with `condition` compare a condition with the first; those that begin `signal_` "
        "compare d′. "
        * compared
        + "An effect varies wherever the design can measure it {cite:p}`barr2013`. "
        * (fullest == "glmm")
        + " ".join(terms)
    )
if "hierarchical" in analysis.fits:
    say(
        "The hierarchical model is that of {ref}`davis_model`: each participant's d′ and c are "
        "drawn from normal distributions, whose means and SDs it estimates from the counts. "
        + (
            "The priors are Liu's, which are so diffuse that estimates can run high near ceiling."
            if analysis.priors == "liu"
            else "Its priors are weak, but firm enough for a few trials a person."
        )
    )

# %%
if len(variability):
    rows = [
        (
            f"{row.factor.title()}s",
            effect_label(row.effect, row.contrast),
            row.estimate,
            bounds(row),
        )
        for row in variability.itertuples()
    ]
    table(
        pd.DataFrame(rows, columns=["Across", "Effect", "SD", "95% CrI"]),
        "analysis_variability",
        f"Standard deviations from the {NAMES[method]}, with trial-to-trial noise taken out.",
        data=variability,
    )
    say("""
    The SDs in {numref}`tab-analysis_variability` are in the units of the effects themselves: about
    95% of the population lies within two SDs of the average.
    """)

# %% [markdown]
# ## How the methods compare

# %%
WHY = {
    "point": "The correction of the rates pulls each person's d′ towards 0, most of all when "
    "trials are few or scores are near perfect. "
    * (correction != "none")
    + "Pooling over items that differ lowers d′ {cite:p}`rouder2005`, and the interval ignores "
    "the choice of items." * ("item" in coding.slopes),
    "glm": "It takes every trial to be independent. Where people or items differ, that makes it "
    "overconfident and pulls d′ towards 0.",
    "glmm_intercepts": "It lets the criterion vary but gives everybody and every item the same d′, "
    "so it is overconfident wherever d′ varies.",
    "glmm": "It has other priors, and lets all conditions share one set of SDs.",
    "hierarchical": "It fits each condition alone, so it cannot pair a person's conditions or "
    "allow for items.",
}
comparisons = []
for other in [name for name in analysis.methods if name != method]:
    theirs = list(analysis.estimates.query("method == @other").itertuples())
    if {other, method} <= set(glms) and analysis.fits[other].formula == analysis.model.formula:
        comparisons.append(f"**{METHOD_LABELS[other]}**: in this design, the same model.")
        continue
    width, our_width = (row.high - row.low for row in (theirs[0], dprime))
    flipped = [
        escape(effect_label(ours.effect, ours.contrast).replace("Diff", "the diff", 1))
        for ours, their in zip(effects.itertuples(), theirs, strict=True)
        if side(ours) != side(their) and pd.notna(their.low)
    ]
    gives = (
        f"d′ = {number(theirs[0].estimate)}, with an interval {number(width / our_width)} times "
        "as wide."
        if pd.notna(width * our_width)
        else "no interval for d′ to compare."
    )
    comparisons.append(
        f"**{METHOD_LABELS[other]}**: {gives} {WHY[other] * bool(coding.slopes)}"
        + f" The verdict differs on {'; '.join(flipped)}." * bool(flipped)
    )
if comparisons:
    say(
        f"{{numref}}`fig-analysis_methods` sets the other methods beside the {NAMES[method]}, "
        f"whose d′ is {number(dprime.estimate)}.\n\n- " + "\n- ".join(comparisons)
    )
else:
    say("Only one method was run, so there is nothing to compare.")

# %%
if comparisons:
    figure(
        draw.methods(analysis.estimates),
        "analysis_methods",
        "Each method's estimates and 95% intervals."
        + f" The first {draw.MAX_PANELS} effects are shown." * (len(effects) > draw.MAX_PANELS),
        f"A panel for each effect, with an interval for each of {len(analysis.methods)} methods.",
    )
    say("""
    A narrower interval is no advantage if it comes from ignoring variability. For what that does
    to false positives, see {ref}`power_results`.
    """)

# %% [markdown]
# ## Participants and items

# %%
say("""
{numref}`fig-analysis_roc` places each participant in ROC space. Distance above the diagonal is
sensitivity; position along a curve is bias, from reluctant at the left to eager at the right.
""")

# %%
dprimes = by_condition.query("effect == 'dprime'").set_index("condition")["estimate"]
figure(
    draw.roc_space(participants, dprimes / analysis.scale),
    "analysis_roc",
    f"Each participant's raw rates, with the equal-variance curve for the estimated d′"
    f"{' of each condition' * compared}. A larger mark is several people.",
    f"Hit rate against false-alarm rate. {(participants['dprime'] > 0).sum()} of "
    f"{len(participants)} points lie above the diagonal.",
)

# %%
shrunk = "model_dprime" in participants
if shrunk:
    finite = participants[participants["dprime"].abs() < float("inf")]
    own_sd, model_sd = finite.groupby("condition")[["dprime", "model_dprime"]].var().mean() ** 0.5
    say(
        "One person's d′ is a noisy measurement, so the model weighs it against the group's, and "
        "trusts it less when it rests on fewer trials ({numref}`fig-analysis_shrinkage`)."
    )
    figure(
        draw.shrinkage(participants, coding.conditions),
        "analysis_shrinkage",
        "Shrinkage. A line joins each participant's point estimate (open) to the model's (filled).",
        "Sensitivity against criterion, with a line from each open point to a filled one.",
    )
    why = (
        "The first includes trial-to-trial noise, and the second understates the true spread, "
        "because each value is a cautious guess."
        if model_sd < own_sd
        else "It grows because the point estimates are compressed already: by the correction, "
        "by perfect scores or by pooling over items."
    )
    if pd.notna(own_sd):
        say(f"""
        The SD of participants' d′ goes from {number(own_sd)} to {number(model_sd)}. {why}
        Neither estimates the population's SD, which is in `variability.csv`.
        """)

# %%
SHOWN = 12
COLUMNS = {
    "participant": "Participant", "item": "Item", "condition": "Condition",
    "raw_hit_rate": "Raw H", "raw_false_alarm_rate": "Raw F", "hit_rate": "H",
    "false_alarm_rate": "F", "dprime": "d′", "criterion": "c", "model_dprime": "Model's d′",
    "model_criterion": "Model's c",
}  # fmt: skip


def brief(rows):
    names = [name for name in COLUMNS if name in rows and (compared or name != "condition")]
    return rows[names].rename(columns=COLUMNS)


say(f"""
{{numref}}`tab-analysis_participants` gives {"the first of " * (len(participants) > SHOWN)}the
participants' values. `participants.csv` has them all, with counts, standard errors, β, A′ and B″.
""")
table(
    brief(participants.head(SHOWN)),
    "analysis_participants",
    "Hit (H) and false-alarm (F) rates, raw and corrected, and the measures that follow.",
    data=participants,
)

# %%
if "model_criterion" in items:
    by = "model_dprime" if "model_dprime" in items else "model_criterion"
    ordered = items.sort_values(by)
    ends = pd.concat([ordered.head(3), ordered.iloc[3:].tail(3)])
    say(
        "{numref}`fig-analysis_items` ranks the items"
        + ", once for each condition that they appear in" * compared
        + ", and {numref}`tab-analysis_items` names the extremes; `items.csv` has them all."
    )
    figure(
        draw.ranked(items),
        "analysis_items",
        "The model's estimate for each item, with its 95% credible interval.",
        f"Estimates in rank order, rising from {number(ordered[by].min())} to "
        f"{number(ordered[by].max())}, each with a vertical interval.",
    )
    table(
        brief(ends.drop(columns=["hit_rate", "false_alarm_rate", "dprime", "criterion"])),
        "analysis_items",
        f"The items with the lowest and the highest {'d′' if by == 'model_dprime' else 'c'}.",
        data=items,
    )
    say(
        (
            "A low d′ marks an item that is hard to judge, and a low c one that draws "
            if by == "model_dprime"
            else "The model gives no item a d′ of its own, only a c: a low one draws "
        )
        + f"{leaning[1]} more often than others of its kind."
    )
elif len(items):
    say("`items.csv` has each item's counts and point estimates.")

# %% [markdown]
# ## Checks

# %%
predictions = analysis.predictions
if len(predictions):
    verdicts = []
    for name, rows in predictions.groupby("method", sort=False):
        missed = rows.loc[~rows["inside"], "feature"].str.replace("Overall", "overall")
        verdicts.append(
            f"The {NAMES[name]} "
            + (f"reproduces all {len(rows)}." if missed.empty else f"misses {len(missed)}")
            + (f": the {listing(missed)}." if name == method else ".") * bool(len(missed))
        )
    say(
        "A model that describes the data should be able to produce data like them "
        "{cite:p}`gelman1996`. {numref}`fig-analysis_predictions` compares "
        f"{predictions['feature'].nunique()} features of the data with the same features in "
        f"simulations from each fit. {' '.join(verdicts)}"
    )
    figure(
        draw.predictions(predictions),
        "analysis_predictions",
        "Posterior predictive checks. Each bar holds 95% of a model's simulations, and should "
        "cross the black line, which is the data.",
        f"A panel for each feature. {predictions['inside'].sum()} of {len(predictions)} bars "
        "cross the observed value.",
    )
    if not ratings:
        say("No such check can test the assumption of equal variance. That takes `--rating`.")

# %% tags=["hide-input"]
if analysis.fits:
    say(f"""
    A fit is reported only if it has converged: R-hat at most {MAX_R_HAT}, and at least {MIN_ESS}
    effective draws in the bulk and the tails {{cite:p}}`vehtari2021`.
    {{numref}}`tab-analysis_convergence` gives each fit's worst values.
    """)
    shown = analysis.convergence.replace(
        {"method": METHOD_LABELS | {"ratings": "Model of the ratings"}}
    )
    table(
        shown.set_axis(["Model", "R-hat", "Bulk ESS", "Tail ESS"], axis=1),
        "analysis_convergence",
        "Convergence of the four chains. ESS = effective sample size.",
        digits={"R-hat": 3, "Bulk ESS": 0, "Tail ESS": 0},
        data=analysis.convergence,
    )
else:
    say("No model was fitted, so there are no predictions or chains to check.")

# %% [markdown]
# ## The next study

# %%
if pilot := pilot_text(analysis):
    unknown = pilot.count("NOT ESTIMATED")
    say(f"""
    These data can serve as a pilot. `pilot.yml`, beside the report, holds their layout, effects
    and SDs{f", and marks the {count(unknown, 'SD')} that they cannot estimate" * bool(unknown)}.
    From that folder, this command finds how many participants and items a new study needs
    ({{ref}}`plan_study`):

    ```sh
    sdt plan -f pilot.yml --out plan
    ```

    A pilot's effect is a noisy guide, and too large on average if it was followed up because it
    was large {{cite:p}}`albers2018`. Keep the SDs, and replace the effect with the smallest one
    that would matter. The draws behind this report are in `posterior.nc`, which ArviZ opens.
    """)
else:
    say("Planning from these data needs their variability: add `glmm` to `--methods`.")
