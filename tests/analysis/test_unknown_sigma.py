import pytest

from sdtlib import Design, InputError, analyze, simulate

SHIFT = Design(participants=60, items=200, dprime=1.3, criterion_diff=0.6, signal_sd=1.25)


def on_dprime(analysis):
    [finding] = [finding for finding in analysis.findings if finding.effect == "dprime_diff"]
    return finding


@pytest.mark.parametrize("method", ["point", "glmm"])
def test_an_artefact_of_a_criterion_shift_is_called_one(method):
    trials = simulate(SHIFT.replace(signal_sd=1.4), seed=1)
    analysis = analyze(trials, [method], draws=400)
    assert on_dprime(analysis).depends_on_sigma and "d′ differs" not in str(on_dprime(analysis))
    [span] = analysis.sigma_ranges.itertuples()
    assert 1 <= span.highest_sigma < 1.4 and span.smallest < 0.05

    known = analyze(trials, [method], draws=400, signal_sd=1.4)
    assert not on_dprime(known).found and known.sigma_ranges.empty


def test_the_range_is_where_an_analysis_with_that_sigma_finds_the_effect():
    trials = simulate(SHIFT.replace(dprime_diff=0.05), seed=1)
    [span] = analyze(trials, ["point"]).sigma_ranges.itertuples()
    for sigma, found in ((span.highest_sigma, True), (span.highest_sigma + 0.05, False)):
        assert on_dprime(analyze(trials, ["point"], signal_sd=sigma)).found == found


@pytest.mark.parametrize(
    "changes", [{"dprime_diff": 0.8}, {"dprime_diff": 0.3, "criterion_diff": 0}]
)
def test_a_real_difference_is_not_qualified(changes):
    finding = on_dprime(analyze(simulate(SHIFT.replace(**changes), seed=1), ["point"]))
    assert finding.claim.startswith("d′ differs") and not finding.depends_on_sigma


def test_a_pure_criterion_shift_is_rarely_reported_as_a_difference_in_dprime():
    findings = [on_dprime(analyze(simulate(SHIFT, 1, k), ["point"])) for k in range(60)]
    assert sum(finding.found for finding in findings) > 12
    assert sum(finding.found and not finding.depends_on_sigma for finding in findings) <= 4


def test_a_known_sigma_does_not_go_with_forced_choice():
    with pytest.raises(InputError, match="signal_sd is 1"):
        analyze(simulate(Design(), seed=1), ["point"], task="2afc", signal_sd=1.2)
