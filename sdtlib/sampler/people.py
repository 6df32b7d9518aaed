"""Sample any model of responses in which people vary and items do not, from their counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from sdtlib.sampler.compiled_model import compiled
from sdtlib.sampler.people_sweep import People, Quadratic, State, sweeps
from sdtlib.theory.responses import ResponseModel, score_and_information

#: A pilot chain fits the quadratics afresh at each stage: to this many draws, PILOT_THIN apart.
STAGES, PILOT_THIN = (1, 1, 1, 2, 4, 12), 6
#: The chains start this far from the pilot's end, on the links' scales.
SCATTER = 0.05
#: An SD is known about this many times less well than the mean that it goes with.
WIDENING = 1.7
#: A cell of counts costs a sweep about as much as this many trials cost the probit sampler.
TRIALS_A_CELL = 20
#: A slow chain changes its quadratics after this many sweeps at most.
TURN = 2
#: And in each sweep it tries this many steps in each weak coefficient.
WALKS = 4
#: A spare set is fitted so many prior SDs along a weak parameter, with such weight on the data.
SPARES = ((0.3, 1.0), (0.0, 0.3), (-0.6, 1.0), (-1.5, 1.0), (-4.0, 1.0))


class PeopleChain:
    """One chain. Its columns are β, σ and, with ``effects``, each person's coefficients."""

    def __init__(self, sampler: "PeopleSampler", rng: np.random.Generator, effects: bool) -> None:
        self.people, self.likelihood, self.rng = sampler.people, compiled(sampler.model), rng
        count, own, width = self.people.expected.shape
        size = width + len(self.people.sd_scale)
        self.width = size + count * own if effects else size
        self.quadratic: Any = None
        self.turns: Iterator[Quadratic] = iter(())
        self.slow = False
        self.walking = self.people._replace(weak=np.tile(self.people.weak, WALKS))
        self.state = State(
            population=np.zeros(size),
            z=np.zeros((count, own)),
            b=np.zeros((count, own)),
            excess=np.zeros((2, count)),
            ellipse=np.zeros((3, count, own)),
            matrix=np.zeros((size, size)),
            vectors=np.zeros((4, size)),
            values=np.zeros(self.people.target.max() + 1),
        )

    def place(self, beta: np.ndarray, sd: np.ndarray, z: np.ndarray) -> None:
        self.state.population[:], self.state.z[:] = np.r_[beta, sd], z
        deviations = sd[self.people.sd_of] * z if len(sd) else 0
        self.state.b[:] = self.people.expected @ beta + deviations

    def advance(self, draws: int, thin: int) -> np.ndarray:
        out = np.empty((draws, self.width))
        if self.slow:
            for row in out:
                for done in range(0, thin, TURN):
                    self._sweep(self.walking, next(self.turns), min(TURN, thin - done), row[None])
        else:
            self._sweep(self.people, self.quadratic, thin, out)
        return out

    def _sweep(self, people: People, quadratic: Quadratic, thin: int, out: np.ndarray) -> None:
        sweeps(self.rng, self.likelihood, people, quadratic, self.state, thin, out)


@dataclass(frozen=True)
class PeopleSampler:
    """What `sdtlib.sampler.chains.run` takes. ``guess`` is a β from which to start."""

    model: ResponseModel
    people: People
    guess: np.ndarray

    @property
    def cost(self) -> int:
        """The work of a sweep, in trials."""
        return TRIALS_A_CELL * self.people.counts.size

    @property
    def centre(self) -> np.ndarray:
        return np.zeros(0)

    def start(self, rng: np.random.Generator, chains: int, effects: bool) -> list[PeopleChain]:
        """Chains that share the quadratics of a pilot chain, which then never change."""
        streams, width = rng.spawn(1 + chains), len(self.guess)
        pilot = PeopleChain(self, streams[0], effects=True)
        pilot.place(self.guess, self.people.sd_scale, pilot.state.z)
        pilot.quadratic = self._quadratic(pilot.state.b[None])
        for draws in STAGES:
            own = pilot.advance(draws, PILOT_THIN)[:, len(pilot.state.population) :]
            own = own.reshape(draws, *pilot.state.b.shape)
            pilot.quadratic = self._quadratic(own)
        beta, sd = np.split(pilot.state.population, [width])
        started = [PeopleChain(self, stream, effects) for stream in streams[1:]]
        for chain in started:
            chain.quadratic = pilot.quadratic
            # A probability's likelihood always levels off, as its link runs to infinity.
            chain.slow = any(part.link == "probit" for part in self.model.parts)
            chain.turns = cycle(self._in_turn(pilot.quadratic, own.mean(axis=0)))
            scattered = chain.rng.normal(beta, SCATTER), sd * chain.rng.lognormal(0, 0.5, len(sd))
            chain.place(*scattered, pilot.state.z)
        return started

    def _in_turn(self, usual: Quadratic, b: np.ndarray) -> Iterator[Quadratic]:
        """The quadratics of a slow chain, fitted only if it asks. Any of them leaves it exact.

        A chain sticks where the likelihood is much flatter than its quadratic, as it is when
        recollection nears 0. So the spares are flatter, or fitted elsewhere on such a parameter.
        """
        yield usual
        people, first = self.people, self.people.weak[:1]
        loads = people.expected[..., first]
        # The pilot itself may have ended on the flat, so count from no lower than the prior's mean.
        now = np.einsum("ioq,io->q", loads, b) / len(b)
        rise = (people.mean[first] - now).clip(0)
        for shift, weight in SPARES:
            moved = b + loads @ (rise + shift * people.scale[first])
            yield self._quadratic(moved[None], weight)

    def _quadratic(self, draws: np.ndarray, weight: float = 1.0) -> Quadratic:
        """With the likelihood's slope and expected curvature, on average over some draws of b."""
        people, expected = self.people, self.people.expected
        person = np.repeat(np.arange(len(expected)), np.diff(people.first_row))
        loads = np.zeros((len(person), people.target.max() + 1, expected.shape[1]))
        loads[:, people.target, people.source] = people.loads

        def chances(linked: np.ndarray) -> np.ndarray:
            return self.model.probabilities(self.model.natural(linked), people.noes)

        slope = curvature = 0.0
        for b in draws:
            values = np.einsum("rvo,ro->rv", loads, b[person])
            score, information = score_and_information(chances, values, people.counts)
            slope += weight * np.nan_to_num(score) / len(draws)
            curvature += weight * np.nan_to_num(information) / len(draws)
        h = np.add.reduceat(np.einsum("rvo,rv->ro", loads, slope), people.first_row[:-1])
        hessian = np.add.reduceat(loads.mT @ curvature @ loads, people.first_row[:-1])
        h += np.einsum("ijk,ik->ij", hessian, draws.mean(axis=0))
        ha, by_row = hessian @ expected, expected.transpose(1, 0, 2)
        aha, ah = (expected.mT @ ha).sum(axis=0), np.einsum("ioq,io->q", expected, h)
        return Quadratic(h, hessian, ha, aha, ah, by_row.mT @ by_row, self._sd_error(hessian))

    def _sd_error(self, hessian: np.ndarray) -> np.ndarray:
        """From how well each person's coefficients are known, when the others are unknown too."""
        people = self.people
        if not people.sd_scale.size:
            return people.sd_scale
        prior = people.sd_scale[people.sd_of] ** -2.0
        known = 1 / np.linalg.inv(hessian + np.diag(prior)).diagonal(axis1=1, axis2=2) - prior
        precision = np.bincount(people.sd_of, known.clip(0).sum(axis=0))
        return (precision / WIDENING**2 + 2 / people.sd_scale**2) ** -0.5
