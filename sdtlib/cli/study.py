"""``sdt power`` and ``sdt plan``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import METHODS, SHARED, Parameter, check_all
from sdtlib.cli.options import add_parameter_options, given_values, interpret_all
from sdtlib.design import design
from sdtlib.study import goal

POWER = {name: SHARED[name] for name in ("preset", "replications", "methods", "seed", "workers")}
PLAN = {name: one for name, one in POWER.items() if name != "methods"} | goal.PARAMETERS
DEFAULTS = {"replications": 1000, "seed": 1, "methods": list(METHODS), "preset": "default"}


def register(subparsers: Any) -> None:
    """Add both commands."""
    for handler, options in ((power, POWER), (plan, PLAN)):
        summary = handler.__doc__
        parser = subparsers.add_parser(
            handler.__name__,
            help=summary,
            description=summary,
            epilog="-p and -f set the design. `sdt list plan_study` describes its parameters.",
            allow_abbrev=False,
        )
        parser.set_defaults(handler=handler)
        _add_options(parser, options)


def _add_options(parser: ArgumentParser, options: Mapping[str, Parameter]) -> None:
    add_parameter_options(parser)
    defaults = DEFAULTS | asdict(goal.Goal()) | {"workers": "one a core", "methods": "all"}
    for name, option in options.items():
        flags = [f"--{name.replace('_', '-')}", *(["--power"] if name == "target_power" else [])]
        choices = f" Of {', '.join(option.choices)}." if option.choices else ""
        text = f"{option.description}{choices} Default: {defaults[name]}."
        parser.add_argument(*flags, metavar="NAME" if option.choices else "N", help=text)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    parser.add_argument("--no-report", action="store_true", help="tables only")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")


def _given(arguments: Namespace, options: Mapping[str, Parameter]) -> tuple[dict, dict]:
    """The options, checked and with defaults, and the unchecked values of the design."""
    known = {**design.PARAMETERS, **options}
    flags = {name: text for name in options if (text := getattr(arguments, name)) is not None}
    values = given_values(arguments, known) | interpret_all(flags, known)
    fields = {name: values.pop(name) for name in list(values) if name in design.PARAMETERS}
    return {name: DEFAULTS[name] for name in options if name in DEFAULTS} | check_all(
        values, known
    ), fields


def power(arguments: Namespace) -> None:
    """Simulate a design, or a grid of them, and see how each analysis performs."""
    options, fields = _given(arguments, POWER)
    grid = design.check_grid({name: one for name, one in fields.items() if isinstance(one, list)})
    fields |= {name: values[0] for name, values in grid.items()} | {"preset": options.pop("preset")}
    first = design.Design.from_parameters(fields)
    design.expand_grid(first, grid)
    running = _claim(arguments, options, "summary.csv", "replications.csv")

    import sdtlib

    study = sdtlib.power(first, **options, grid=grid, **running)
    summary = study.summary()
    tables = {"replications.csv": study.replications, "summary.csv": summary}
    shown = [
        *grid,
        "method",
        "effect",
        "truth",
        "failed",
        "mean_estimate",
        "rate",
        "rate_low",
        "rate_high",
    ]
    text = summary[shown].to_string(index=False, float_format="{:.3f}".format)
    _finish(arguments, tables, text, "power_study", asdict(first) | options)


def plan(arguments: Namespace) -> None:
    """Find the cheapest participants x items that reach a target power."""
    options, fields = _given(arguments, PLAN)
    for name in ("participants", "items"):
        # A size that is typed is fixed. One in a file describes the pilot, and is searched over.
        if name in dict(arguments.pairs):
            size = design.PARAMETERS[name].check(name, fields[name])
            options |= {f"min_{name}": size, f"max_{name}": size}
    planned = design.Design.from_parameters(fields | {"preset": options.pop("preset")})
    wanted = goal.Goal(**{name: options.pop(name) for name in goal.PARAMETERS if name in options})
    wanted.target(planned)
    wanted.sizes(planned)
    running = _claim(arguments, options, "plan.csv", "alternatives.csv", "false_positives.csv")

    import sdtlib
    from sdtlib.report.study_wording import verdict

    answer = sdtlib.plan(planned, wanted, **options, **running)
    tables = {
        "plan.csv": answer.summary(),
        "alternatives.csv": answer.alternatives(),
        "false_positives.csv": answer.false_positives(),
    }
    parameters = asdict(planned) | asdict(wanted) | options
    _finish(arguments, tables, verdict(answer), "plan_study", parameters)


def _claim(arguments: Namespace, options: dict[str, Any], *names: str) -> dict[str, Any]:
    """How to run. A folder without a study may not hold files of the names that it will write."""
    out = arguments.out
    for name in (*names, "report.html", "report.ipynb"):
        if (out / name).exists() and not (out / "study.sqlite").exists():
            raise InputError(f"{out / name} is no part of this study. Choose another folder.")
    workers = options.pop("workers", None)
    return {"out": out, "workers": workers, "scheduler": arguments.scheduler, "progress": True}


def _finish(
    arguments: Namespace, tables: Mapping[str, Any], text: str, chapter: str, parameters: dict
) -> None:
    from sdtlib.base.tables import write_csv
    from sdtlib.book.report import remove_report, write_report

    out = arguments.out
    remove_report(out)
    for name, table in tables.items():
        write_csv(table, out / name)
    print(text, flush=True)
    if not arguments.no_report:
        write_report(chapter, parameters | {"results": str(out)}, out, arguments.command)
    print(f"The results are in {out}" + ("." if arguments.no_report else ": open report.html."))
