import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from scipy.stats import norm

import sdtlib
from sdtlib import ConvergenceError, Design, InputError, analyze, simulate
from sdtlib.analysis import results
from sdtlib.analysis.pilot import pilot_text
from sdtlib.analysis.structure import layout
from sdtlib.models import fit as estimates


@pytest.fixture(scope="module")
def trials():
    return simulate(Design(participants=16, items=32, dprime=1.5, dprime_diff=0.5), seed=1)


@pytest.fixture(scope="module")
def analysis(trials):
    return analyze(trials, ["glm", "glmm"], draws=250)


@pytest.mark.parametrize("roles", ["both", "counterbalanced", "fixed"])
@pytest.mark.parametrize(
    ("participants", "items"),
    [
        ("within", "within"),
        ("within", "counterbalanced"),
        ("within", "between"),
        ("between", "within"),
        ("between", "between"),
    ],
)
def test_the_layout_that_was_simulated_is_found(participants, items, roles):
    true = {"condition_participants": participants, "condition_items": items, "item_roles": roles}
    assert layout(simulate(Design(**true, missing=0.05), seed=1)) == true


def test_forced_choice_divides_dprime_by_root_two_and_leaves_c(trials):
    yesno, forced = (analyze(trials, ["point", "glm"], task=task) for task in ("yesno", "2afc"))
    for table in ("estimates", "conditions"):
        a, b = getattr(yesno, table), getattr(forced, table)
        expected = np.where(a["effect"].str.startswith("dprime"), np.sqrt(2), 1)
        for column in ("estimate", "low", "high", "se"):
            assert np.allclose(a[column] / b[column], expected)
    own = forced.participants
    z = norm.ppf(own["hit_rate"]) - norm.ppf(own["false_alarm_rate"])
    assert np.allclose(own["dprime"], z / np.sqrt(2))
    assert np.allclose(own["auc"], norm.cdf(z / 2))
    assert np.allclose(yesno.participants["auc"], norm.cdf(z / np.sqrt(2)))


def test_reversed_coding_is_pointed_out_but_guessing_is_not():
    trials = simulate(Design(items=200, dprime=2), seed=1)

    def warnings(flipped):
        return analyze(trials.assign(response=trials["response"] ^ flipped), ["point"]).warnings

    assert warnings(0) == []
    assert "probably reversed" in warnings(1)[0]
    assert "reversed for 2 of 24" in warnings(trials["participant"] < 2)[0]
    assert warnings(np.random.default_rng(1).integers(2, size=len(trials))) == []


def test_the_models_estimates_are_shrunk_and_belong_to_their_rows(analysis):
    for table in (analysis.participants, analysis.items):
        assert table["model_dprime"].std() < table["dprime"].std()
        assert table["model_criterion"].corr(table["criterion"]) > 0.6


def test_predictive_checks_expose_the_glm(analysis):
    inside = analysis.predictions.groupby("method")["inside"].all()
    assert inside.to_dict() == {"glm": False, "glmm": True}


def test_the_saved_posterior_gives_the_saved_estimates(analysis, tmp_path):
    analysis.save(tmp_path)
    saved = pd.read_csv(tmp_path / "estimates.csv").query("recommended").set_index("effect")
    with xr.open_datatree(tmp_path / "posterior.nc") as tree:
        posterior = tree["posterior"]
        assert posterior["criterion"].mean() == pytest.approx(-float(posterior["Intercept"].mean()))
        for effect, estimate in saved["estimate"].items():
            assert float(posterior[effect].mean()) == pytest.approx(estimate)


def test_the_pilot_is_the_design_that_was_fitted(analysis):
    design = Design(**yaml.safe_load(pilot_text(analysis)))
    assert (design.participants, design.items, design.trials_per_participant) == (16, 32, 32)
    for row in analysis.best(analysis.estimates).itertuples():
        assert getattr(design, row.effect) == pytest.approx(row.estimate, abs=1e-3)
    for row in analysis.best(analysis.variability).itertuples():
        sd = getattr(design, f"{row.factor}_sd_{row.effect}")
        assert sd == pytest.approx(row.estimate, abs=1e-3)


def test_the_pilot_marks_what_it_cannot_estimate():
    trials = simulate(Design(condition_participants="between"), seed=1).drop(columns="item")
    text = pilot_text(analyze(trials, ["glmm"], draws=250))
    design = Design(**yaml.safe_load(text))
    assert design.between_participants and design.trials_per_participant == 60
    assert design.participant_sd_dprime_diff == 0
    assert design.item_sd_dprime == Design().item_sd_dprime
    assert text.count("NOT ESTIMATED") == 6


def test_a_fit_that_fails_is_left_out_and_said_to_be(trials, monkeypatch):
    def fit(trials, method, **options):
        if method == "glmm":
            raise ConvergenceError("R-hat is 2.")
        return real(trials, method, **options)

    real = sdtlib.fit
    monkeypatch.setattr(estimates, "fit", fit)
    analysis = analyze(trials, ["point", "glm", "glmm"])
    assert (analysis.methods, analysis.recommended) == (("point", "glm"), "point")
    assert "R-hat is 2." in analysis.warnings[0]
    assert pilot_text(analysis) is None


def test_too_many_levels_to_keep_still_give_estimates(trials, monkeypatch):
    monkeypatch.setattr(results, "MAX_KEPT", 10)
    analysis = analyze(trials, ["glmm"], draws=250)
    assert len(analysis.estimates) == 4 and analysis.predictions.empty
    assert "model_dprime" not in analysis.participants and "too many" in analysis.warnings[0]


def test_the_glm_alone_comes_with_a_warning(trials):
    assert "too narrow" in analyze(trials, ["glm"]).warnings[0]


@pytest.mark.parametrize(
    "options", [{"methods": ["glmn"]}, {"task": "3afc"}, {"methods": ["glm"], "priors": "liu"}]
)
def test_impossible_options_are_refused(trials, options):
    with pytest.raises(InputError):
        analyze(trials, **options)


def test_a_condition_without_a_false_alarm_is_said_to_bound_dprime_only(trials):
    never = (trials["signal"] < 0) & (trials["condition"] > 0)
    [warning] = analyze(trials.assign(response=trials["response"] * ~never), ["point"]).warnings
    assert "noise trials in 'second'" in warning and "bound" in warning
