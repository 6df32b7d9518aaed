import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from sdtlib import Design, RatingScale, simulate_ratings
from sdtlib.models.rating_counts import count_ratings
from sdtlib.models.ratings import RatingFit, rating_model


def experiment(layout):
    between = "between" if layout == "between" else "within"
    design = Design(participants=4, items=40, condition_participants=between)
    trials = simulate_ratings(design, RatingScale(points=4), seed=1)
    trials["condition"] = pd.Categorical(np.where(trials["condition"] > 0, "b", "a"))
    if layout == "shared":
        trials.loc[trials["signal"] < 0, "condition"] = None
    # Three ratings mean "no", so that the yes/no criterion is not the middle one.
    return trials.assign(response=(trials["rating"] == 4).astype(int))


@pytest.mark.parametrize("layout", ["between", "within", "shared"])
def test_the_likelihood_is_that_of_each_trial_counted_once(layout):
    trials = experiment(layout)
    data = count_ratings(trials)
    model, rng = rating_model(data), np.random.default_rng(1)
    own, person = model.replace_rvs_by_values([model["own"], model["person"]])
    outputs = [own, person, model.logp(model["counts"])]
    evaluate = model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE")
    shapes = model.eval_rv_shapes()
    point = {one.name: rng.normal(0, 0.3, shapes[one.name]) for one in model.value_vars}
    own, person, found = evaluate(point)

    expected = 0
    for (who, condition, signal), rows in trials.groupby(
        ["participant", "condition", "signal"], dropna=False
    ):
        his = data.rows["participant"] == who
        row = own[his if pd.isna(condition) else his & (data.rows["condition"] == condition)][0]
        dprime, log_sigma, criterion, *log_gaps = row
        last = criterion + (person[who, 0] if layout == "shared" else dprime) / 2
        low, high = np.exp(log_gaps)
        edges = [-np.inf, last - high - low, last - high, last, np.inf]
        evidence = stats.norm(dprime, np.exp(log_sigma)) if signal > 0 else stats.norm()
        counts = np.bincount(rows["rating"], minlength=5)[1:]
        expected += stats.multinomial.logpmf(counts, len(rows), np.diff(evidence.cdf(edges)))
    assert found == pytest.approx(expected)


def test_contrasts_and_predictions_follow_the_draws():
    data = count_ratings(experiment("within"))
    mean = np.array([[1, 0, 0.1, 0, 0], [3, np.log(2), 0.4, 0, 0]])
    values = {"mean": mean, "own": np.tile(mean, (4, 1)), "midpoint": np.zeros((8, 1))}
    posterior = {
        name: (("chain", "draw", f"{name}_0", f"{name}_1"), np.tile(one, (1, 2, 1, 1)))
        for name, one in values.items()
    }
    fit = RatingFit(data, xr.DataTree.from_dict({"posterior": xr.Dataset(posterior)}))
    estimates = fit.estimates().set_index("effect")
    assert estimates.loc["d_a_diff", "contrast"] == "b − a"
    found = estimates.loc[["dprime", "sigma_diff", "d_a_diff", "criterion_diff"], "estimate"]
    assert found.tolist() == pytest.approx([2, 1, 3 / 2.5**0.5 - 1, 0.3])

    rng = np.random.default_rng(1)
    counts = sum(fit.replicate(rng)[1::2].sum(axis=0) for _ in range(200))
    yes = stats.norm.sf(0.4, [3, 0], [2, 1])
    assert counts[:, -1] / counts.sum(axis=1) == pytest.approx(yes, abs=0.02)
