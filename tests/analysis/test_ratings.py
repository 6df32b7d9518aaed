import pandas as pd
import pytest

from sdtlib import Design, InputError, analyze, fit_roc, simulate_ratings
from sdtlib.analysis import ratings
from sdtlib.cli import main

TRIALS = simulate_ratings(Design(participants=4, items=200, signal_sd=1.3), seed=1)


def test_the_command_saves_the_roc_and_a_later_run_removes_it(tmp_path):
    TRIALS.to_csv(tmp_path / "data.csv")
    out = tmp_path / "out"
    words = ["analyze", str(tmp_path / "data.csv"), "--out", str(out), "--no-report"]
    words += ["--participant", "participant", "--signal", "signal=0.5", "--methods", "point"]
    assert main([*words, "--rating", "rating"]) == 0
    counts = pd.crosstab(TRIALS["signal"], TRIALS["rating"])
    pooled = pd.read_csv(out / "rating_pooled.csv").set_index("variance")
    assert pooled.loc["unequal", "sigma"] == pytest.approx(fit_roc(*counts.to_numpy()[::-1]).sigma)
    assert "sigma_se" not in pooled
    middle = pd.read_csv(out / "rating_roc.csv").set_index("rating").loc[4]
    rates = TRIALS.groupby("signal")["response"].mean().tolist()
    assert [middle["false_alarm_rate"], middle["hit_rate"]] == pytest.approx(rates)
    assert "ASSUMED" in (out / "summary.txt").read_text(encoding="utf-8")

    assert main([*words, "--response", "response=1"]) == 0
    assert not list(out.glob("rating_*"))


def test_one_participant_gets_standard_errors_or_a_reason():
    own = TRIALS.query("participant == 0")
    assert (ratings.analyze_ratings(own, True, 1, 1000).pooled["d_a_se"] > 0).all()
    perfect = own[own["response"] == (own["signal"] > 0)]
    assert analyze(perfect, ["point"]).ratings.pooled["problem"].str.contains("infinite").all()


def test_too_large_a_model_is_left_out_with_a_warning(monkeypatch):
    monkeypatch.setattr(ratings, "MAX_SIZE", 47)
    assert "is 48; its limit is 47" in ratings.analyze_ratings(TRIALS, True, 1, 1000).warnings[0]


def test_forced_choice_is_refused():
    with pytest.raises(InputError, match="yes/no tasks only"):
        analyze(TRIALS, ["point"], task="2afc")
