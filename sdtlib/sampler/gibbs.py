"""The sweep: latent evidence, a common rescaling, then each factor in turn."""

import math
from typing import Any

import numpy as np
from numba.typed import List

from sdtlib.sampler.algebra import add_product, dot, log_prior, set_scaled
from sdtlib.sampler.ceiling import leap, rescale
from sdtlib.sampler.effects import update_effects
from sdtlib.sampler.jit import entry, kernel
from sdtlib.sampler.latent import draw_noise, fill_bits
from sdtlib.sampler.layout import Factor, Layout
from sdtlib.sampler.predictor import predict, slot_values
from sdtlib.sampler.problem import Problem
from sdtlib.sampler.slicing import slice_sampler
from sdtlib.sampler.spread import update_spread
from sdtlib.sampler.state import Common, Varying, start_common, start_varying

#: A chain that is still needed after this many sweeps mixes slowly, so each further sweep starts
#: with leaps. They would only slow an ordinary fit.
PATIENCE = 10_000


@kernel
def _sum_runs(factor: Factor, noise: np.ndarray, sums: np.ndarray) -> None:
    start = 0
    for s in range(sums.size):
        run, total = noise[start : start + int(factor.size[s])], np.float32(0)
        for i in range(run.size):
            total += run[i]
        sums[s] = total
        start += run.size


@kernel
def _sum_scattered(
    slot: np.ndarray, noise: np.ndarray, sums: np.ndarray, last_slot: np.ndarray, change: np.ndarray
) -> None:
    """Take the last factor's change out of the noise, and sum it by this factor's slots."""
    sums[:] = 0.0
    for i in range(noise.size):
        noise[i] -= change[last_slot[i]]
        sums[slot[i]] += noise[i]


@kernel
def _update_factor(
    rng: np.random.Generator,
    factor: Factor,
    state: Varying,
    common: Common,
    stretch: float,
    lkj: float,
) -> None:
    """From the slots' summed noise to new parameters, leaving each slot's change in ``value``."""
    sums, before = state.sums, state.value
    slot_values(factor, state, common.beta, state.scratch)
    for s in range(sums.size):
        sums[s] = stretch * sums[s] + factor.size[s] * state.scratch[s]
    for a in range(common.xr.size):
        common.xr[a] = dot(factor.x[a], sums)
    for j in range(len(state.zr)):
        state.zr[j, :] = 0.0
        for r in range(factor.rounds.size - 1):
            start, end = factor.rounds[r], factor.rounds[r + 1]
            add_product(state.zr[j, : end - start], factor.z[j, start:end], sums[start:end])
    update_spread(rng, factor, state, common.beta, common.tau[0], lkj)
    update_effects(rng, factor, state, common)
    slot_values(factor, state, common.beta, sums)
    for s in range(sums.size):
        before[s] = (sums[s] - state.scratch[s]) / stretch


@kernel
def _update_precisions(rng: np.random.Generator, common: Common) -> None:
    """A Student-t prior is a normal whose precision has a gamma distribution."""
    for a in range(common.beta.size):
        nu = common.nu[a]
        if math.isfinite(nu):
            rate = (nu * common.scale[a] ** 2 + (common.beta[a] - common.mean[a]) ** 2) / 2
            common.precision[a] = rng.standard_gamma((nu + 1) / 2) / rate


@kernel
def _tau_density(line: tuple, t: float) -> float:
    sds, start, pooling = line
    total, tau = -(((start + t) / pooling) ** 2) / 2, math.exp(start + t)
    for i in range(len(sds)):
        total += log_prior(sds[i, 0], sds[i, 1], tau * sds[i, 2]) - (start + t)
    return total


_slice_tau = slice_sampler(_tau_density)


@kernel
def _record(
    factor: Factor, state: Varying, correlated: bool, effects: bool, out: np.ndarray
) -> None:
    k, levels = state.effects.shape
    at, own = factor.edges.size - 1, factor.own
    for a in range(at):
        out[a] = state.sd[factor.edges[a]]
    for n, a in enumerate(own if correlated else own[:0]):
        for b in own[n + 1 :]:
            out[at] = state.correlation[a, b]
            at += 1
    for j in range(k if effects else 0):
        for i in range(levels):
            out[at + j * levels + factor.level[i]] = state.effects[j, i]


@entry
def _run(
    rng: np.random.Generator,
    parts: Any,
    common: Common,
    sign: np.ndarray,
    lkj: float,
    effects: bool,
    starts: np.ndarray,
    patience: int,
    done: int,
    thin: int,
    out: np.ndarray,
) -> None:
    trials = sign.size
    predictor, scratch, noise = np.empty_like(sign), np.empty_like(sign), np.empty_like(sign)
    words = np.empty(trials // 2 + 1, dtype=np.uint64)
    bits = words.view(np.uint32)
    sds = np.empty((out.shape[1], 3))
    for sweep in range(len(out) * thin):
        count = 0
        if done + sweep >= patience:
            leap(rng, parts, common, sign, predictor)
        predict(parts, common.beta, predictor)
        fill_bits(rng, words)
        squares = draw_noise(rng, predictor, sign, bits, scratch, noise)
        stretch = rescale(rng, parts, common, trials, squares)
        _update_precisions(rng, common)
        last_slot, change = bits, scratch
        for g, (factor, state) in enumerate(parts):
            if g == 0:
                _sum_runs(factor, noise, state.sums)
            else:
                _sum_scattered(factor.slot, noise, state.sums, last_slot, change)
            _update_factor(rng, factor, state, common, stretch, lkj)
            last_slot, change = factor.slot, state.value
            for j in factor.edges[:-1]:
                sds[count, 0], sds[count, 1] = state.sd[j], factor.nu[j]
                sds[count, 2] = factor.scale[j]
                count += 1
            _record(factor, state, lkj > 0, effects, out[sweep // thin, starts[g] :])
        if count and common.pooling > 0:
            line = sds[:count], math.log(common.tau[0]), common.pooling
            common.tau[0] *= math.exp(_slice_tau(rng, line))
            out[sweep // thin, -1] = common.tau[0]
        set_scaled(out[sweep // thin, : common.beta.size], 1.0, common.beta)


# numba compiles a typed list's methods anew in each process that calls them from Python.
@entry
def _list_of(part: tuple[Factor, Varying]) -> Any:
    parts = List()
    parts.append(part)
    return parts


@entry
def _append(parts: Any, part: tuple[Factor, Varying]) -> None:
    parts.append(part)


class GibbsChain:
    """One chain. A draw holds β, then for each group its SDs, correlations and effects.

    Correlations are there if ``lkj`` is above 0, and effects if they are asked for.
    """

    def __init__(
        self, problem: Problem, layout: Layout, rng: np.random.Generator, lkj: float, effects: bool
    ) -> None:
        widths = [len(layout.xx)]
        for group in problem.groups:
            pairs = math.comb(len(group.own_columns), 2) if lkj > 0 else 0
            kept = group.z.shape[1] * len(group.levels) if effects else 0
            widths.append(len(group.shares) + pairs + kept)
        self.width = sum(widths) + bool(problem.pooling and problem.groups)
        first, *others = [(factor, start_varying(factor, rng)) for factor in layout.factors]
        parts = _list_of(first)
        for part in others:
            _append(parts, part)
        yes = layout.rank < problem.successes[layout.row]
        sign = 2 * yes.astype(np.float32) - 1
        common = start_common(problem, layout, rng)
        starts = np.cumsum(widths)[layout.order]
        self._arguments = rng, parts, common, sign, float(lkj), effects, starts
        self._sweeps = 0

    def advance(self, draws: int, thin: int) -> np.ndarray:
        """The next draws, ``thin`` sweeps apart."""
        out = np.empty((draws, self.width))
        _run(*self._arguments, PATIENCE, self._sweeps, thin, out)
        self._sweeps += draws * thin
        return out
