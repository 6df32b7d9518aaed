"""``sdt course``."""

from argparse import Namespace
from pathlib import Path
from typing import Any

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
    from sdtlib.base.output import output_folder
    from sdtlib.book.course.syllabus import lessons

    seed = None if arguments.seed is None else check("seed", arguments.seed)
    chosen = lessons(arguments.chapters)
    writes = ["student/README.md", "key/answers.csv"]
    writes += [f"{half}/{chapter.name}.ipynb" for half in ("student", "key") for chapter in chosen]
    with output_folder(arguments.out, "course", writes=writes) as draft:
        from sdtlib.book.course.folder import write_course

        write_course(chosen, draft, seed)
    print(f"Hand out {arguments.out / 'student'}. The answers are in {arguments.out / 'key'}.")
