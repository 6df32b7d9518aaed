"""``sdt analyze``."""

import logging
from argparse import SUPPRESS, Namespace
from pathlib import Path
from typing import Any

from sdtlib.analysis.options import OPTIONS
from sdtlib.base.parameters import check_all
from sdtlib.cli.options import interpret_all
from sdtlib.reading.options import NAMES, READING

#: The options that the report has as parameters of its own.
IN_CHAPTER = ("seed", "draws", "correction")


def register(subparsers: Any) -> None:
    """Add the command."""
    summary = analyze.__doc__
    parser = subparsers.add_parser(
        "analyze", help=summary, description=summary, argument_default=SUPPRESS, allow_abbrev=False
    )
    parser.set_defaults(handler=analyze)
    parser.add_argument("files", nargs="+", metavar="FILE", help="text, Excel or SPSS; or a folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument("--no-report", action="store_true", default=False, help="tables only")
    for title, options in READING.items():
        group = parser.add_argument_group(title)
        for name, (takes, text) in options.items():
            group.add_argument(
                f"--{name.replace('_', '-')}", action="append", metavar=takes, help=text
            )
    group = parser.add_argument_group("analysis")
    for name, option in OPTIONS.items():
        if option.kind is bool:
            group.add_argument(
                f"--{name}", action="store_const", const="true", help=option.description
            )
        else:
            group.add_argument(f"--{name}", help=f"{option.description} ({option.expects})")


def analyze(arguments: Namespace) -> None:
    """Analyse your own data, and write tables, a posterior and a report."""
    given, out = vars(arguments), arguments.out
    options = {name: given[name] for name in OPTIONS if name in given}
    options = check_all(interpret_all(options, OPTIONS), OPTIONS)
    reading = {name: given[name] for name in NAMES if name in given}

    from sdtlib.analysis import results, saving, settings
    from sdtlib.reading.data import read_data
    from sdtlib.reading.files import find_files

    data = read_data(reading)
    results.choose_methods(data, options.get("methods"), options.get("priors", "wide"))
    results.check_task(data, options.get("task", "yesno"))
    saving.claim(out, [*map(Path, arguments.files), *find_files(arguments.files)])
    parameters = {name: options[name] for name in IN_CHAPTER if name in options}
    if arguments.no_report:
        logging.disable(logging.INFO)
        results.analyze(data, **options).save(out)
        (out / saving.SETTINGS).unlink(missing_ok=True)
    else:
        from sdtlib.book.report import write_report

        # The chapter fits and saves, so that the report and the tables come from one fit.
        others = {name: value for name, value in options.items() if name not in parameters}
        settings.dump(reading | others, out / saving.SETTINGS)
        parameters |= {"settings": str(out / saving.SETTINGS), "out": str(out)}
        write_report("analyze_data", parameters, out, arguments.command)
    text = (out / "summary.txt").read_text(encoding="utf-8")
    text += f"The results are in {out}" + ("." if arguments.no_report else ": open report.html.")
    print(text)
