"""The report's prose, run in this process on the designs that labs have."""

import re

import numpy as np
import pytest
import yaml

from sdtlib import Design, page, simulate
from sdtlib.analysis import settings
from sdtlib.book.chapters import PARAMETERS_CELL, find

COLUMNS = {"participant": "participant", "signal": "signal=0.5", "response": "response=1"}


@pytest.fixture
def report(tmp_path, monkeypatch):
    shown = []

    def display(data, metadata, raw):
        shown.append((metadata["sdt"], data.get("text/markdown", "")))

    def run(trials, correction="loglinear", **options):
        trials.to_csv(tmp_path / "trials.csv")
        given = {"files": [tmp_path / "trials.csv"], **COLUMNS, **options}
        settings.dump(given, tmp_path / "given.yml")
        values = {"settings": str(tmp_path / "given.yml"), "out": str(tmp_path / "out")}
        values |= {"correction": correction, "seed": 1, "draws": 250}
        exec(PARAMETERS_CELL.sub("", find("analyze_data").source), values)
        text = "\n".join(text for _, text in shown)
        made = {f"{mark['kind'][:3]}-{mark['name']}" for mark, _ in shown if "name" in mark}
        assert set(re.findall(r"{numref}`(.+?)`", text)) == made
        assert not re.search(r"\bnan\b", text)
        if (pilot := tmp_path / "out/pilot.yml").exists():
            Design(**yaml.safe_load(pilot.read_bytes()))
        return text, values["analysis"]

    monkeypatch.setattr(page, "display", display)
    monkeypatch.setattr(page, "begin", lambda: None)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    return run


def test_three_conditions_that_share_their_lures(report):
    trials = simulate(Design(conditions=1, item_roles="fixed", participants=12, items=48), seed=1)
    labels = np.array(["*deep*", "$5 | $6", "<b>"])[trials["item"] % 3]
    trials["condition"] = np.where(trials["signal"] > 0, labels, "lure")
    text, analysis = report(trials, item="item", condition="condition", methods=["point", "glmm"])
    effects = analysis.best(analysis.estimates)["effect"].tolist()
    assert effects == ["dprime", "criterion", *["dprime_diff"] * 3]
    assert "an artefact" in text and "always signal or always noise" in text
    assert "*deep*" not in text and "<b>" not in text
    assert len(analysis.items) == 48 and "model_dprime" not in analysis.items
    assert analysis.items["model_criterion"].notna().all()


def test_one_participant_in_a_forced_choice_task(report):
    trials = simulate(Design(conditions=1), seed=1).query("participant == 0")
    text, analysis = report(trials, item="item", task="2afc")
    assert analysis.recommended == "glm"
    assert "describe that person" in text and "the same model" in text and "√2" in text


def test_two_groups_by_point_estimates_have_a_t_test(report):
    design = Design(condition_participants="between", dprime_diff=-1.5, items=200)
    text, _ = report(simulate(design, seed=1), condition="condition", methods=["point"])
    assert "served in one condition" in text and "**d′ differs**" in text
    assert re.search(
        r"was −1\.\d\d, 95% CI \[.+?\], \*t\*\(\d+\.\d\) = −[\d.]+, \*p\* < \.001", text
    )


def test_uncorrected_perfect_scores_are_called_undefined(report):
    trials = simulate(Design(conditions=1, dprime=5), seed=1)
    text, _ = report(trials, correction="none", methods=["point"])
    assert "d′ = undefined" in text and "guessing" not in text


def test_identical_scores_give_no_interval_rather_than_one_of_no_width(report):
    trials = simulate(Design(conditions=1), seed=1)
    text, _ = report(trials.assign(response=(trials["signal"] > 0) * 1), methods=["point", "glm"])
    assert "cannot be tested" in text and "only a bound" in text
