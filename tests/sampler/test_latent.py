import numpy as np
import pytest
from scipy import stats
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from sdtlib.sampler.latent import latent_noise


def exact(margin, uniform):
    """The quantile, from whichever tail keeps its precision."""
    log_p = np.log(uniform) + log_ndtr(margin)
    return np.where(log_p < -1, -ndtri_exp(log_p), ndtri(1 - uniform + uniform * ndtr(-margin)))


@pytest.mark.parametrize("sign", [-1, 1])
def test_every_quantile_is_right_out_to_the_last_bit_of_the_uniform(sign):
    ends = np.unique(np.geomspace(1, 2**31, 300).astype(np.uint32)) - 1
    margin, bits = (one.ravel() for one in np.meshgrid(np.linspace(-6, 40, 461), [*ends, *~ends]))
    margin = margin.astype(np.float32).astype(float)
    noise = latent_noise(np.random.default_rng(1), sign * margin, sign, bits)
    assert abs(sign * noise - exact(margin, (bits + 0.5) / 2**32)).max() < 5e-6


@pytest.mark.parametrize("margin", [-40, -12, -6.01, -5.99, -2, 0, 3, 9, 40])
@pytest.mark.parametrize("sign", [-1, 1])
def test_draws_follow_the_truncated_normal(margin, sign):
    noise = latent_noise(np.random.default_rng(1), np.full(20_001, sign * margin), sign)
    assert stats.kstest(sign * noise, stats.truncnorm(-margin, np.inf).cdf).pvalue > 0.001
    assert abs(np.corrcoef(noise[1:], noise[:-1])[0, 1]) < 0.025
