"""Run the benchmarks, print each table, and save it under _build/benchmarks/."""

import argparse
import logging
import platform
import warnings
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from benchmarks import cases, evidence, exactness, interfaces, peers, scale
from sdtlib.base.cache import versions

PARTS = {
    "peers": peers.against_nutpie,
    "default": peers.against_default,
    "likelihood": peers.against_maximum_likelihood,
    "structures": exactness.structures,
    "calibration": exactness.calibration,
    "decisions": exactness.decisions,
    "layouts": exactness.layouts,
    "evidence": evidence.bayes_factors,
    "functions": interfaces.functions,
    "commands": interfaces.commands,
    "trials": scale.trials,
    "study": scale.study,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="all, by default")
    parser.add_argument("--cases", nargs="+", help="data sets of the first three parts")
    parser.add_argument("--data", type=Path, help="a folder with fne.csv and prm09.csv")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    data = {name: make(1) for name, make in cases.SIMULATED.items()}
    data |= cases.public(arguments.data) if arguments.data else {}
    data = {name: data[name] for name in arguments.cases or data}
    folder = Path("_build/benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    print(platform.platform(), f"{cpu_count()} cores", versions())
    for name in arguments.parts or PARTS:
        part = PARTS[name]
        table = pd.DataFrame(part(data) if part.__module__ == peers.__name__ else part())
        table.to_csv(folder / f"{name}.csv", index=False)
        print(f"\n{part.__doc__}\n{table.to_string(index=False, float_format='{:.4g}'.format)}")


if __name__ == "__main__":
    main()
