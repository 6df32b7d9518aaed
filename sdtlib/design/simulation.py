"""Simulate an experiment: lay out its trials, draw participants and items, then responses."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from sdtlib.base.parameters import Parameter, check
from sdtlib.design.design import GROUPS, Design

REPLICATION = Parameter(int, "Number of a replication, from 0.", 0, 2**32 - 1)


def stream(seed: int, replication: int = 0, use: int = 0) -> np.random.Generator:
    """Random numbers that depend on these three alone. Use 0 is the data; fits take the others."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replication, use)))


def lay_out(design: Design) -> pd.DataFrame:
    """Who sees which item, as what, in which condition. Nothing here is random.

    ``signal`` and ``condition`` are coded ±0.5; a single condition is 0.
    """
    shown_in = 2 if design.conditions == 2 else 1
    roles = 2 if design.item_roles == "both" else 1
    participant, item, condition, signal = np.indices(
        (design.participants, design.items, shown_in, roles), sparse=True
    )
    item_list = item * design.item_lists // design.items
    sizes = np.bincount(item_list.ravel())
    size, place = sizes[item_list], item - (np.cumsum(sizes) - sizes)[item_list]

    # Participants take turns: first through the groups or list orders, then the items' roles.
    shown, turn = np.array(True), participant
    if design.between_participants:
        shown, turn = condition == participant % 2, participant // 2
    if design.item_lists == 2 and design.condition_items == "between":
        shown = shown & (condition == item_list)
    elif design.item_lists == 2:
        shown, turn = condition == (item_list + participant) % 2, participant // 2
    if roles == 1:
        signals = np.clip(np.round(design.signal_rate * size), 1, size - 1)
        shift = turn * signals if design.item_roles == "counterbalanced" else 0
        signal = ((place + shift) % size < signals).astype(int)

    columns = {
        "participant": participant,
        "item": item,
        "signal": signal - 0.5,
        "condition": condition - (shown_in - 1) / 2,
    }
    shown, *values = np.broadcast_arrays(shown, *columns.values())
    return pd.DataFrame({name: one[shown] for name, one in zip(columns, values, strict=True)})


def draw_deviations(design: Design, factor: str, rng: np.random.Generator) -> np.ndarray:
    """How each participant or item departs from the population: a column for each effect."""
    # The symmetric square root is unique, and exists for correlations of ±1 too.
    values, vectors = np.linalg.eigh(design.correlations(factor))
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T
    normals = rng.standard_normal((getattr(design, f"{factor}s"), len(root)))
    return normals @ root * design.sds(factor)


def yes_probability(
    design: Design, trials: pd.DataFrame, by_participant: np.ndarray, by_item: np.ndarray
) -> np.ndarray:
    """Each trial's chance of a "yes", from the deviations of its participant and its item."""
    participant, item, signal, condition = (
        trials[name].to_numpy() for name in (*GROUPS, "signal", "condition")
    )
    weights = (signal, -1, signal * condition, -condition)
    predictor = sum(
        weights[j]
        * (getattr(design, name) + by_participant[:, j][participant] + by_item[:, j][item])
        for j, name in enumerate(design.effects)
    )
    link = ndtr if design.link == "probit" else expit
    return link(predictor / np.where(signal > 0, design.signal_sd, 1))


def draw_responses(
    design: Design, trials: pd.DataFrame, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A response to each trial from new participants and items, and whether it is recorded."""
    deviations = [draw_deviations(design, factor, rng) for factor in GROUPS]
    responses = rng.random(len(trials)) < yes_probability(design, trials, *deviations)
    return responses.astype(np.int64), rng.random(len(trials)) >= design.missing


def simulate(design: Design, seed: int | None = None, replication: int = 0) -> pd.DataFrame:
    """One simulated experiment, a row for each trial.

    With the same seed, this is the data that `sdtlib.power` analyses in that replication.

    Examples
    --------
    >>> trials = simulate(Design(participants=24, items=60, dprime=1.0), seed=1)
    >>> list(trials.columns), len(trials)
    (['participant', 'item', 'signal', 'condition', 'response'], 1440)
    """
    REPLICATION.check("replication", replication)
    rng = np.random.default_rng() if seed is None else stream(check("seed", seed), replication)
    trials = lay_out(design)
    responses, recorded = draw_responses(design, trials, rng)
    return trials.assign(response=responses)[recorded].reset_index(drop=True)
