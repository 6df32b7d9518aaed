"""``sdt plan``."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from sdtlib.base.parameters import SHARED
from sdtlib.cli.study import add_command, given_options, how_to_run, study_folder, write_results
from sdtlib.design import design
from sdtlib.study import goal

PLAN = {name: SHARED[name] for name in ("preset", "replications", "seed", "workers")}
PLAN |= goal.PARAMETERS


def register(subparsers: Any) -> None:
    """Add the command."""
    add_command(subparsers, plan, PLAN, asdict(goal.Goal()))


def plan(arguments: Namespace) -> None:
    """Find the cheapest participants x items that reach a target power."""
    options, fields = given_options(arguments, PLAN)
    for name in ("participants", "items"):
        # A size that is typed is fixed. One in a file describes the pilot, and is searched over.
        if name in dict(arguments.pairs):
            size = design.PARAMETERS[name].check(name, fields[name])
            options |= {f"min_{name}": size, f"max_{name}": size}
    planned = design.Design.from_parameters(fields | {"preset": options.pop("preset")})
    wanted = goal.Goal(**{name: options.pop(name) for name in goal.PARAMETERS if name in options})
    wanted.target(planned)
    wanted.sizes(planned)
    running = how_to_run(arguments, options)
    with study_folder(
        arguments, "plan", "plan.csv", "alternatives.csv", "false_positives.csv"
    ) as draft:
        import sdtlib
        from sdtlib.report.plan_wording import verdict

        answer = sdtlib.plan(planned, wanted, **options, **running)
        print(verdict(answer), flush=True)
        tables = {
            "plan.csv": answer.summary(),
            "alternatives.csv": answer.alternatives(),
            "false_positives.csv": answer.false_positives(),
        }
        write_results(
            arguments, draft, tables, "plan_study", asdict(planned) | asdict(wanted) | options
        )
