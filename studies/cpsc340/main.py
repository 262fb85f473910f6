"""CPSC 340, assignment 1, on nearwood. For example: python main.py -q 2.4 --data ~/a1/data"""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

from questions import QUESTIONS
from study import Study

from nearwood import InputError

PAGE = Path(__file__).with_name("README.md")


def main(argv: list[str] | None = None) -> int:
    course = os.environ.get("NEARWOOD_COURSE_DATA")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-q", "--question", required=True, choices=[*QUESTIONS, "all"])
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(course, "cpsc340") if course else Path("data"),
        metavar="DIR",
        help="the folder of fluTrends.csv and cities*.pkl (default: %(default)s)",
    )
    parser.add_argument("--figures", type=Path, default=Path("figures"), metavar="DIR", help="default: figures")
    parser.add_argument("--record", action="store_true", help="with -q all: write the timings into README.md")
    arguments = parser.parse_args(argv)
    if arguments.record and arguments.question != "all":
        parser.error("--record rewrites every timing, so it needs -q all")
    study = Study(arguments.data, arguments.figures)
    try:
        for number in QUESTIONS if arguments.question == "all" else [arguments.question]:
            print(f"Question {number}")
            QUESTIONS[number](study)
            print()
    except (InputError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    if arguments.record:
        PAGE.write_text(with_timings(PAGE.read_text("utf-8"), study.timings), "utf-8")
    return 0


def with_timings(page: str, timings: dict[str, float]) -> str:
    rows = [f"| {job.replace(' ', ' | ', 1)} | {seconds * 1000:.2f} |" for job, seconds in timings.items()]
    machine = f"Measured on {platform.system()}, {platform.machine()}, with {os.cpu_count()} cores."
    text = "\n".join(["", machine, "", "| question | job | ms |", "| --- | --- | ---: |", *rows, ""])
    return re.sub(r"(?s)(?<=<!-- timings -->).*(?=<!-- end of timings -->)", lambda _: text, page)


if __name__ == "__main__":
    sys.exit(main())
