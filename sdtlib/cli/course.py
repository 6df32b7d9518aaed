"""``sdt course``."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from sdtlib.base.errors import InputError
from sdtlib.base.parameters import check


def register(subparsers: Any) -> None:
    """Add the command."""
    parser = subparsers.add_parser("course", help=course.__doc__, description=course.__doc__)
    parser.set_defaults(handler=course)
    parser.add_argument(
        "chapters", nargs="*", metavar="CHAPTER", help="by default, all that are taught"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="where student/ and key/ go"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="draw fresh data for a class")


def course(arguments: Namespace) -> None:
    """Write student notebooks with self-checks, and the answer key."""
    from sdtlib.book.course.syllabus import lessons

    seed = None if arguments.seed is None else check("seed", arguments.seed)
    chosen = lessons(arguments.chapters)
    student, key = arguments.out / "student", arguments.out / "key"
    for folder in (student, key):
        if folder.exists():
            raise InputError(f"{folder} exists, and may hold somebody's work. Choose a new folder.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    from sdtlib.book.course.folder import write_course

    write_course(chosen, arguments.out, seed)
    print(f"Hand out {student}. The answers are in {key}.")
