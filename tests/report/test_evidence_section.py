import matplotlib.pyplot as plt
import pytest

import sdtlib
from sdtlib.analysis.evidence_wording import grade
from sdtlib.analysis.saving import summary
from sdtlib.base.markup import unescape
from sdtlib.report import evidence, paper

TRIALS = sdtlib.simulate(sdtlib.Design(items=160, dprime_diff=0.7), seed=1).drop(columns="item")


def finding_on(analysis, effect):
    return next(finding for finding in analysis.findings if finding.effect == effect)


def test_grades_are_symmetric():
    for value, word in ((3, "moderate"), (10, "strong"), (99, "very strong"), (100, "extreme")):
        assert grade(value) == f"{word} evidence for an effect"
        assert grade(1 / value) == f"{word} evidence for no effect"
    assert grade(2.9) == grade(0.34) == "too little evidence either way"


def test_the_findings_the_paper_and_the_figure_give_the_tables_evidence():
    analysis = sdtlib.analyze(TRIALS, ["glmm"], rope=0.25)
    row = analysis.estimates.set_index("effect").loc["criterion_diff"]
    words = f"(BF10 = {row.bf10:#.2g}, {grade(row.bf10)}; equivalent to 0, within ±0.25)"
    assert words in str(finding_on(analysis, "criterion_diff"))
    for text in (summary(analysis), paper.method(analysis), evidence.introduction(analysis)):
        assert "Normal(0, 0.25) for differences in c" in unescape(text) and "within ±0.25" in text
    assert list(evidence.summary_table(analysis)["Verdict"]) == list(analysis.estimates["verdict"])
    panels = evidence.plot_sensitivity(evidence.by_width(analysis))
    [curve] = [line for line in panels[1, 1].lines if len(line.get_xdata()) > 2]
    assert dict(curve.get_xydata())[1] == row.bf10
    plt.close("all")


@pytest.mark.parametrize(("side", "found"), [(">", True), ("<", False)])
def test_a_one_sided_prior_cannot_itself_make_a_finding(side, found):
    analysis = sdtlib.analyze(TRIALS, ["glmm"], prior=f"dprime_diff=normal(0,0.3){side}0")
    assert finding_on(analysis, "dprime_diff").found == found
    assert "We chose these priors: Normal(0, 0.3) restricted" in unescape(paper.method(analysis))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"methods": ["glmm"], "priors": "brms"}, "the prior is flat"),
        ({"methods": ["point"]}, "point estimates have no posterior"),
    ],
)
def test_a_missing_bayes_factor_has_its_reason(options, reason):
    analysis = sdtlib.analyze(TRIALS, **options)
    assert reason in summary(analysis) and reason in evidence.introduction(analysis)
    assert "BF10" not in str(finding_on(analysis, "dprime_diff"))


def test_rough_bayes_factors_are_pointed_out():
    # About four SEs from 0: past the fit's own draws, but too near to be surely above 1,000.
    trials = sdtlib.simulate(sdtlib.Design(items=160, dprime_diff=0.5), seed=1).drop(columns="item")
    assert "--bf-effort 10" in sdtlib.analyze(trials, ["glmm"], bf_effort=0).notes[-1]


def test_a_confident_prior_on_sensitivity_leaves_the_data_to_show_it():
    analysis = sdtlib.analyze(TRIALS, ["glmm"], prior="dprime=normal(1.2,0.05)")
    assert finding_on(analysis, "dprime").found
