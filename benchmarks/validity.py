"""Whether the default analyses give true answers: their bias, coverage and false positives."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

from joblib import cpu_count

import sdtlib
from sdtlib import Design

type Rows = Iterator[dict[str, Any]]


def few_errors(replications: int = 1000) -> Rows:
    """The GLMM in small designs with a high d′, at half, once and twice the usual SDs."""
    sizes = [(12, 24, 2.0), (20, 40, 3.0), (8, 24, 1.5)]
    usual = {name: sd for name, sd in vars(Design()).items() if "_sd_" in name}
    for seed, ((people, items, dprime), times) in enumerate(product(sizes, (0.5, 1, 2))):
        sds = {name: sd * times for name, sd in usual.items()}
        design = Design(participants=people, items=items, dprime=dprime, **sds)
        summary = sdtlib.power(design, replications, ["glmm"], seed).summary().set_index("effect")
        yield {
            "design": f"{people} × {items}, d′ = {dprime:g}",
            "sds_times": times,
            "failed": summary["failed"].max(),
            "bias": summary.loc["dprime", "bias"],
            "coverage": summary.loc["dprime", "coverage"],
            "false_dprime_diff": summary.loc["dprime_diff", "rate"],
            "false_criterion_diff": summary.loc["criterion_diff", "rate"],
        }


def artefacts(replications: int = 400) -> Rows:
    """With σ above 1 and only c shifted, by 0.6: how often yes/no data seem to differ in d′."""
    for sigma in (1.25, 1.4):
        design = Design(participants=40, items=160, criterion_diff=0.6, signal_sd=sigma)

        def conclusion(number: int, design: Design = design) -> Any:
            analysis = sdtlib.analyze(sdtlib.simulate(design, 1, number), ["glmm"], draws=300)
            return next(found for found in analysis.findings if found.effect == "dprime_diff")

        with ThreadPoolExecutor(cpu_count()) as pool:
            findings = list(pool.map(conclusion, range(replications)))
        yield {
            "sigma": sigma,
            "interval_excludes_0": sum(f.found for f in findings) / replications,
            "unqualified": sum(f.found and not f.depends_on_sigma for f in findings) / replications,
        }
