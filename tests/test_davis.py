import pytest

from sdtlib import davis
from sdtlib.errors import InputError
from sdtlib.published import published

YES = ["hits", "false_alarms"]


def test_every_listener_has_500_trials_in_every_condition():
    counts = davis.counts()
    assert counts["condition"].unique().tolist() == list(davis.FEEDBACK)
    assert len(counts[["condition", "participant"]].drop_duplicates()) == 100
    assert (counts["hits"] + counts["misses"] == 250).all()
    assert (counts["false_alarms"] + counts["correct_rejections"] == 250).all()


@pytest.mark.parametrize("rounding", davis.ROUNDINGS)
def test_counts_give_back_the_published_rates(rounding):
    rates = published("davis_table1")[["hit_rate", "false_alarm_rate"]].to_numpy()
    assert (davis.counts(rounding)[YES] / 250).round(2).to_numpy() == pytest.approx(rates)


def test_rounding_moves_only_the_halves():
    up, down, even = (davis.counts(rule)[YES].to_numpy() for rule in ("up", "down", "even"))
    assert (up - down).sum() == (up != down).sum() == 98
    assert (even[up != down] % 2 == 0).all()


def test_an_unknown_rounding_is_refused():
    with pytest.raises(InputError, match="even, up, down"):
        davis.counts("nearest")
