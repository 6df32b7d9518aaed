"""``sdt power``, and what ``sdt plan`` shares with it."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sdtlib.base.parameters import SHARED, Parameter, check_all
from sdtlib.cli.options import add_parameter_options, given_values
from sdtlib.design import design, variants
from sdtlib.models.methods import DEFAULT_METHODS, methods_parameter, usual_methods

POWER = {name: SHARED[name] for name in ("preset", "replications", "seed", "workers")}
POWER["methods"] = methods_parameter()
DEFAULTS = {"replications": 1000, "seed": 1, "methods": list(DEFAULT_METHODS), "preset": "default"}
PRINTED = ("method", "effect", "truth", "failed", "mean_estimate", "rate", "rate_low", "rate_high")


def register(subparsers: Any) -> None:
    """Add the command."""
    add_command(subparsers, power, POWER, {"methods": "all"})


def add_command(
    subparsers: Any, handler: Callable, options: Mapping[str, Parameter], defaults: dict[str, Any]
) -> None:
    """Add a command that simulates a design. ``defaults`` are shown in its help."""
    parser = subparsers.add_parser(
        handler.__name__,
        help=handler.__doc__,
        description=handler.__doc__,
        epilog="-p and -f set the design. `sdt list plan_study` describes its parameters.",
        allow_abbrev=False,
    )
    parser.set_defaults(handler=handler)
    add_parameter_options(parser)
    defaults = DEFAULTS | {"workers": "one a core"} | defaults
    for name, option in options.items():
        flags = [f"--{name.replace('_', '-')}", *(["--power"] if name == "target_power" else [])]
        choices = f" Of {', '.join(option.choices)}." if option.choices else ""
        text = f"{option.description}{choices} Default: {defaults[name]}."
        parser.add_argument(*flags, metavar="NAME" if option.choices else "N", help=text)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    parser.add_argument("--no-report", action="store_true", help="tables only")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")


def given_options(arguments: Namespace, options: Mapping[str, Parameter]) -> tuple[dict, dict]:
    """The options, checked and with defaults, and the unchecked values of the design."""
    known = {**design.PARAMETERS, **options}
    values = given_values(arguments, known, flags=options)
    fields = {name: values.pop(name) for name in list(values) if name in design.PARAMETERS}
    return {name: DEFAULTS[name] for name in options if name in DEFAULTS} | check_all(
        values, known
    ), fields


def power(arguments: Namespace) -> None:
    """Simulate a design, or a grid of them, and see how each analysis performs."""
    options, fields = given_options(arguments, POWER)
    grid = variants.check_grid({name: one for name, one in fields.items() if isinstance(one, list)})
    fields |= {name: values[0] for name, values in grid.items()} | {"preset": options.pop("preset")}
    first = design.Design.from_parameters(fields)
    variants.expand_grid(first, grid)
    if options["methods"] is DEFAULTS["methods"]:
        options["methods"] = usual_methods(first)
    running = how_to_run(arguments, options)
    with study_folder(arguments, "power", "summary.csv", "replications.csv") as draft:
        import sdtlib

        study = sdtlib.power(first, **options, grid=grid, **running)
        summary = study.summary()
        shown = summary[[*grid, *PRINTED]]
        print(shown.to_string(index=False, float_format="{:.3f}".format), flush=True)
        tables = {"replications.csv": study.replications, "summary.csv": summary}
        write_results(arguments, draft, tables, "power_study", first.parameters() | options)


def how_to_run(arguments: Namespace, options: dict[str, Any]) -> dict[str, Any]:
    """Where and how to run. ``study.sqlite`` grows in the folder itself, so that it can resume."""
    return {
        "out": arguments.out,
        "workers": options.pop("workers", None),
        "scheduler": arguments.scheduler,
        "progress": True,
    }


@contextmanager
def study_folder(arguments: Namespace, command: str, *tables: str) -> Iterator[Path]:
    from sdtlib.base.output import REPORT_FILES, output_folder

    out = arguments.out
    writes = tables if arguments.no_report else (*tables, *REPORT_FILES)
    with output_folder(out, command, writes=writes, inputs=arguments.parameter_files) as draft:
        yield draft
    print(f"The results are in {out}" + ("." if arguments.no_report else ": open report.html."))


def write_results(
    arguments: Namespace, draft: Path, tables: Mapping[str, Any], chapter: str, parameters: dict
) -> None:
    from sdtlib.base.tables import write_csv

    for name, table in tables.items():
        write_csv(table, draft / name)
    if not arguments.no_report:
        from sdtlib.book.report import draft_report

        draft_report(chapter, parameters, draft, arguments.command, results=arguments.out)
