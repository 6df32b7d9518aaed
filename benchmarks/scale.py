"""Time and memory on large jobs, each in a process of its own."""

import subprocess
import sys
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import psutil

FIT = """
import time, sdtlib
sdtlib.fit(sdtlib.simulate(sdtlib.Design(), 1))
trials = sdtlib.simulate(sdtlib.Design(participants={0}, items={0}, conditions=1), 1)
start = time.perf_counter()
sweeps = sdtlib.fit(trials, seed=1).posterior["posterior"].attrs["sweeps"]
print(time.perf_counter() - start, 4 * sweeps)
"""


def _watch(*arguments: str) -> tuple[str, float, float]:
    """What Python printed, its seconds and its peak memory in MB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        return process.stdout.read(), time.perf_counter() - start, peak / 2**20


def trials() -> Iterator[dict[str, Any]]:
    """A converged fit with both slopes, on as many items as participants."""
    for side in (100, 316, 1000):
        printed, _, peak = _watch("-c", FIT.format(side))
        seconds, sweeps = map(float, printed.split())
        each = 1e9 * seconds / sweeps / side**2
        yield {"trials": side**2, "seconds": seconds, "ns_per_trial_and_sweep": each, "mb": peak}


def study() -> Iterator[dict[str, Any]]:
    """10,000 replications of Mech's three analyses, through the command line."""
    with TemporaryDirectory() as folder:
        command = "power --preset mech --replications 10000 --methods point,glm,glmm --no-report"
        main = "from sdtlib.cli import main; main()"
        _, seconds, peak = _watch("-c", main, *command.split(), "--out", folder)
        summary = pd.read_csv(f"{folder}/summary.csv")
    for row in summary[["method", "effect", "failed", "rate"]].to_dict("records"):
        yield row | {"seconds": seconds, "mb": peak}
