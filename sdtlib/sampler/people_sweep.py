"""The sweep for models in which only people vary, whatever their likelihood.

Person i has coefficients bᵢ = Aᵢβ + σ ∘ zᵢ, with standard normal zᵢ. A quadratic stands in for the
log likelihood of bᵢ. Under it, zᵢ is normal given the rest, and so are β and σ together given all
the z. Elliptical slice sampling (Murray, Adams & MacKay, 2010) moves each round that normal, by
what the quadratic leaves out: so the chain is exact, and a poor quadratic only slows it. Between
the two, β and σ are drawn given the b, which helps where the data are strong (Yu & Meng, 2011).
Where they are weak, single β and σ also take steps of their own.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sdtlib.sampler.algebra import cholesky, dot, solve_lower, solve_upper
from sdtlib.sampler.jit import entry, inline, kernel
from sdtlib.sampler.lanes import short_loops

SMALLEST_ANGLE = 1e-10
#: A walk's steps are about this many SDs, and never near 0 (Yang & Rodríguez, 2013).
STRIDE = 2.0


class People(NamedTuple):
    """The data and the priors. A row is one person's trials with the same predictors."""

    counts: np.ndarray  # (rows, 2, ratings), signal first
    noes: int
    first_row: np.ndarray  # (people + 1,)
    loads: np.ndarray  # (rows, entries) entry e adds loads × b[source[e]] to value target[e]
    source: np.ndarray
    target: np.ndarray
    expected: np.ndarray  # (people, own, coefficients) A
    mean: np.ndarray  # of β's normal priors
    scale: np.ndarray
    sd_of: np.ndarray  # (own,) which σ each of a person's coefficients has
    sd_scale: np.ndarray  # of σ's half-normal priors; empty, if there is one person
    weak: np.ndarray  # the places of the β that get steps of their own
    weak_sds: np.ndarray  # and of the σ


class Quadratic(NamedTuple):
    """Each person's h′b − b′Hb/2, and the products of it that the sweep needs."""

    h: np.ndarray
    hessian: np.ndarray  # H
    ha: np.ndarray  # HA
    aha: np.ndarray  # Σ A′HA
    ah: np.ndarray  # Σ A′h
    aa: np.ndarray  # (own, coefficients, coefficients) Σ of each row of A times itself
    sd_error: np.ndarray  # about the posterior SD of each σ


class State(NamedTuple):
    """A chain's place, then scratch space. σ may be negative, which changes no b."""

    population: np.ndarray  # β, then σ
    z: np.ndarray
    b: np.ndarray
    excess: np.ndarray  # (2, people) log likelihood less the quadratic: now, and as proposed
    ellipse: np.ndarray  # (3, people, own) its centre, its other axis, and the proposed b
    matrix: np.ndarray
    vectors: np.ndarray  # (4, coefficients + SDs)
    values: np.ndarray


@inline
def _add(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    short_loops()
    for i in range(target.size):
        target[i] += factor * vector[i]


@inline
def _excess(likelihood: Any, people: People, quadratic: Quadratic, state: State, i: int) -> float:
    b, values, total = state.ellipse[2, i], state.values, 0.0
    for row in range(people.first_row[i], people.first_row[i + 1]):
        for v in range(values.size):
            values[v] = 0.0
        for e in range(people.source.size):
            values[people.target[e]] += people.loads[row, e] * b[people.source[e]]
        counts = people.counts[row]
        total += likelihood(values.ctypes, counts.ctypes, counts.shape[1], people.noes)
    for j in range(b.size):
        total -= b[j] * (quadratic.h[i, j] - dot(quadratic.hessian[i, j], b) / 2)
    return -math.inf if math.isnan(total) else total


@inline
def _accept(state: State, first: int, end: int) -> None:
    for i in range(first, end):
        state.excess[0, i] = state.excess[1, i]
        for j in range(state.b.shape[1]):
            state.b[i, j] = state.ellipse[2, i, j]


@inline
def _normal(rng: np.random.Generator, state: State, size: int) -> None:
    """Turn a precision, and it times the mean, into the mean and a draw's distance from it."""
    centre, axis = state.vectors[0], state.vectors[1]
    cholesky(state.matrix, size)
    solve_lower(state.matrix, centre, size)
    solve_upper(state.matrix, centre, size)
    for j in range(size):
        axis[j] = rng.standard_normal()
    solve_upper(state.matrix, axis, size)


@inline
def _go_round(
    rng: np.random.Generator,
    likelihood: Any,
    model: tuple,
    state: State,
    first: int,
    end: int,
    point: np.ndarray,
) -> None:
    """Move some people's b round their ellipse, and the point that it comes from round its own."""
    level = -rng.standard_exponential()
    for i in range(first, end):
        level += state.excess[0, i]
    # A quarter turn is an independent draw, so it is tried first, as a Metropolis proposal.
    angle, low, high, metropolis = math.pi / 2, 0.0, 0.0, rng.random() < 0.5
    if not metropolis:
        angle = 2 * math.pi * rng.random()
        low, high = angle - 2 * math.pi, angle
    while True:
        cos, sin, total = math.cos(angle), math.sin(angle), 0.0
        for i in range(first, end):
            for j in range(state.b.shape[1]):
                centre = state.ellipse[0, i, j]
                moved = centre + cos * (state.b[i, j] - centre) + sin * state.ellipse[1, i, j]
                state.ellipse[2, i, j] = moved
            state.excess[1, i] = _excess(likelihood, model[0], model[1], state, i)
            total += state.excess[1, i]
        if total > level:
            break
        low, high = (angle, high) if angle < 0 else (low, angle)
        if metropolis or high - low < SMALLEST_ANGLE:
            return
        angle = low + (high - low) * rng.random()
    _accept(state, first, end)
    for j in range(point.size):
        centre = state.vectors[0, j]
        point[j] = centre + cos * (point[j] - centre) + sin * state.vectors[1, j]


@inline
def _given_population(model: tuple, state: State, i: int) -> None:
    """The precision of a person's z, and it times the mean. Leaves their σ and Aβ too."""
    people, quadratic = model
    own, width = people.expected.shape[1:]
    sd, mean = state.vectors[2, :own], state.vectors[3, :own]
    for j in range(own):
        sd[j] = state.population[width + people.sd_of[j]]
        mean[j] = dot(people.expected[i, j], state.population)
    for j in range(own):
        state.vectors[0, j] = sd[j] * (quadratic.h[i, j] - dot(mean, quadratic.hessian[i, j]))
        for k in range(j + 1):
            state.matrix[j, k] = sd[j] * quadratic.hessian[i, j, k] * sd[k]
        state.matrix[j, j] += 1


@inline
def _move_person(
    rng: np.random.Generator, likelihood: Any, model: tuple, state: State, i: int
) -> None:
    own, sd, mean = state.b.shape[1], state.vectors[2], state.vectors[3]
    _given_population(model, state, i)
    _normal(rng, state, own)
    for j in range(own):
        state.ellipse[0, i, j] = mean[j] + sd[j] * state.vectors[0, j]
        state.ellipse[1, i, j] = sd[j] * state.vectors[1, j]
    _go_round(rng, likelihood, model, state, i, i + 1, state.z[i])


@kernel
def _start_from_prior(people: People, state: State, size: int) -> None:
    width = people.mean.size
    for q in range(size):
        scale = people.scale[q] if q < width else people.sd_scale[q - width]
        state.matrix[q, :size] = 0.0
        state.matrix[q, q] = 1 / scale**2
        state.vectors[0, q] = people.mean[q] / scale**2 if q < width else 0.0


@kernel
def _move_given_b(rng: np.random.Generator, model: tuple, state: State) -> None:
    people, quadratic = model
    count, own, width = people.expected.shape
    beta, sd = state.population[:width], state.population[width:]
    _start_from_prior(people, state, width)
    for j in range(own):
        precision = 1 / sd[people.sd_of[j]] ** 2
        for q in range(width):
            _add(state.matrix[q, : q + 1], precision, quadratic.aa[j, q])
        for i in range(count):
            _add(state.vectors[0, :width], precision * state.b[i, j], people.expected[i, j])
    _normal(rng, state, width)
    for q in range(width):
        beta[q] = state.vectors[0, q] + state.vectors[1, q]

    squares, terms = state.vectors[2], state.vectors[3]
    squares[:], terms[:] = 0.0, 0.0
    for i in range(count):
        for j in range(own):
            state.z[i, j] = state.b[i, j] - dot(beta, people.expected[i, j])
            squares[people.sd_of[j]] += state.z[i, j] ** 2
            terms[people.sd_of[j]] += 1
    for s in range(sd.size):
        # The draw under a flat prior, accepted by the ratio of the real one.
        variance = squares[s] / rng.chisquare(terms[s] - 1)
        if variance - sd[s] ** 2 < 2 * people.sd_scale[s] ** 2 * rng.standard_exponential():
            sd[s] = math.sqrt(variance)
    for i in range(count):
        for j in range(own):
            state.z[i, j] /= sd[people.sd_of[j]]


@kernel
def _move_given_z(rng: np.random.Generator, likelihood: Any, model: tuple, state: State) -> None:
    people, quadratic = model
    count, own, width = people.expected.shape
    size, varies = state.population.size, people.sd_scale.size > 0
    _start_from_prior(people, state, size)
    for q in range(width):
        _add(state.matrix[q, :width], 1.0, quadratic.aha[q])
        state.vectors[0, q] += quadratic.ah[q]
    for i in range(count if varies else 0):
        for j in range(own):
            s, z = width + people.sd_of[j], state.z[i, j]
            state.vectors[0, s] += z * quadratic.h[i, j]
            _add(state.matrix[s, :width], z, quadratic.ha[i, j])
            for k in range(own):
                state.matrix[s, width + people.sd_of[k]] += (
                    z * quadratic.hessian[i, j, k] * state.z[i, k]
                )
    _normal(rng, state, size)
    _as_b(people, state, state.vectors[0], state.ellipse[0])
    _as_b(people, state, state.vectors[1], state.ellipse[1])
    _go_round(rng, likelihood, model, state, 0, count, state.population)
    for q in people.weak:
        _walk(rng, likelihood, model, state, q)


@kernel
def _as_b(people: People, state: State, population: np.ndarray, out: np.ndarray) -> None:
    count, own, width = people.expected.shape
    for i in range(count):
        for j in range(own):
            out[i, j] = dot(people.expected[i, j], population)
            if people.sd_scale.size:
                out[i, j] += population[width + people.sd_of[j]] * state.z[i, j]


@kernel
def _walk(rng: np.random.Generator, likelihood: Any, model: tuple, state: State, q: int) -> None:
    """Step in one of β, with the others and σ following as the normal given z expects.

    A weakly known one ranges beyond where the quadratics hold, and there the ellipse sticks.
    """
    size, direction = state.population.size, state.vectors[1]
    direction[:] = 0.0
    direction[q] = 1.0
    solve_lower(state.matrix, direction, size)
    solve_upper(state.matrix, direction, size)
    sd = math.sqrt(direction[q])
    step = _step(rng)
    # Half the normal's verdict is heard first, which spares the likelihood for hopeless steps.
    gain = (-step * (state.population[q] - state.vectors[0, q]) / sd - step**2 / 2) / 2
    if gain < -rng.standard_exponential():
        return
    for j in range(size):
        direction[j] *= step / sd
    _as_b(model[0], state, direction, state.ellipse[2])
    for i in range(len(state.b)):
        _add(state.ellipse[2, i], 1.0, state.b[i])
    if _taken(rng, likelihood, model, state, gain):
        _add(state.population, 1.0, direction)


@kernel
def _carry(model: tuple, state: State, whiten: bool) -> float:
    """The log likelihood of σ under the quadratics, with the z integrated out, up to a constant.

    With ``whiten``, it notes where each z stands within its normal. Otherwise it proposes the z
    and b that stand there now.
    """
    own, total, root = state.b.shape[1], 0.0, state.matrix
    solved, sd, mean = state.vectors[0, :own], state.vectors[2], state.vectors[3]
    for i in range(len(state.b)):
        _given_population(model, state, i)
        cholesky(root, own)
        solve_lower(root, solved, own)
        determinant, white = 1.0, state.ellipse[0, i]
        for j in range(own):
            determinant *= root[j, j]
        total += dot(solved, solved) / 2 + math.log(determinant)
        if whiten:
            for j in range(own):
                white[j] = state.z[i, j] / root[j, j] - solved[j]
                for k in range(j + 1, own):
                    white[j] += root[k, j] * state.z[i, k]
        else:
            _add(solved, 1.0, white)
            solve_upper(root, solved, own)
            for j in range(own):
                state.ellipse[1, i, j] = solved[j]
                state.ellipse[2, i, j] = mean[j] + sd[j] * solved[j]
    return total


@kernel
def _move_weak_sds(rng: np.random.Generator, likelihood: Any, model: tuple, state: State) -> None:
    """Step in each, carrying every person along: neither their z nor their b then holds it back."""
    people, quadratic = model
    count, own, width = people.expected.shape
    height = _carry(model, state, True)
    for s in people.weak_sds:
        before = state.population[width + s]
        after = state.population[width + s] = before + _step(rng) * quadratic.sd_error[s]
        proposed = _carry(model, state, False)
        gain = proposed - height + (before**2 - after**2) / (2 * people.sd_scale[s] ** 2)
        if gain > -rng.standard_exponential() and _taken(rng, likelihood, model, state, 0.0):
            height = proposed
            for i in range(count):
                for j in range(own):
                    state.z[i, j] = state.ellipse[1, i, j]
        else:
            state.population[width + s] = before


@inline
def _step(rng: np.random.Generator) -> float:
    return (STRIDE if rng.random() < 0.5 else -STRIDE) * (1 + rng.standard_normal() / 3)


@kernel
def _taken(
    rng: np.random.Generator, likelihood: Any, model: tuple, state: State, gain: float
) -> bool:
    """Accept or refuse everybody's proposed b, by what the quadratics leave out and ``gain``."""
    for i in range(len(state.b)):
        state.excess[1, i] = _excess(likelihood, model[0], model[1], state, i)
        gain += state.excess[1, i] - state.excess[0, i]
    taken = gain > -rng.standard_exponential()
    if taken:
        _accept(state, 0, len(state.b))
    return taken


@entry
def sweeps(
    rng: np.random.Generator,
    likelihood: Any,
    people: People,
    quadratic: Quadratic,
    state: State,
    thin: int,
    out: np.ndarray,
) -> None:
    """Fill each row of ``out`` with β, σ and, if there is room, everybody's b."""
    model, (count, own) = (people, quadratic), state.b.shape
    width, size = people.mean.size, state.population.size
    for i in range(count):
        for j in range(own):
            state.ellipse[2, i, j] = state.b[i, j]
        state.excess[0, i] = _excess(likelihood, people, quadratic, state, i)
    for draw in range(len(out)):
        for _ in range(thin):
            if size > width:
                for i in range(count):
                    _move_person(rng, likelihood, model, state, i)
                _move_given_b(rng, model, state)
                if people.weak_sds.size:
                    _move_weak_sds(rng, likelihood, model, state)
            _move_given_z(rng, likelihood, model, state)
        for q in range(size):
            out[draw, q] = state.population[q] if q < width else abs(state.population[q])
        for place in range(out.shape[1] - size):
            out[draw, size + place] = state.b[place // own, place % own]
