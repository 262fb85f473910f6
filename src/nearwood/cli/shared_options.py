"""The options that several commands share."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from nearwood.cli.model_options import add_model_options, whole_number
from nearwood.table.options import DATE_ORDERS, DECIMAL_MARKS, EVERY_COLUMN, SCORE_NAMES, TASKS, ReadOptions

if TYPE_CHECKING:
    from nearwood.analysis.relations import Relations
    from nearwood.table.decisions import DecisionOptions

TABLE_HELP = "CSV, TSV, Parquet, xlsx, ARFF or JSON; a folder or glob of parts; or - for standard input"
LABELLED_HELP = f"labelled rows: {TABLE_HELP}"
MODEL_HELP = "a file that `nearwood fit` saved"
_MOST_THREADS = 1024
_COSTS = "missed=100,false-alarm=15"


def add_target_option(parser: argparse.ArgumentParser) -> None:
    text = "the column to predict (ARFF and the course's JSON declare theirs)"
    parser.add_argument("-t", "--target", metavar="COL", help=text)


def add_training_options(parser: argparse.ArgumentParser, task: bool = True) -> None:
    """--target, --weight and, unless the command settles the `task`, --task."""
    add_target_option(parser)
    if task:
        add_task_option(parser)
    parser.add_argument("--weight", metavar="COL", help="the column that holds each training row's weight")


def add_keep_option(
    parser: argparse.ArgumentParser, text: str = "cite rows by these columns (default: an identifier, if there is one)"
) -> None:
    parser.add_argument("--keep", action="append", default=[], metavar="COLS", help=text)


def add_task_option(parser: Any) -> None:
    text = "classify or regress (default: as the target's values suggest)"
    parser.add_argument("--task", type=str.lower, choices=TASKS, metavar="NAME", help=text)


def add_reading_options(parser: argparse.ArgumentParser, column_types: bool = True, second_file: bool = False) -> None:
    """Leave out `column_types` where a saved model has settled them. A `second_file` may name its own sheet."""
    group = parser.add_argument_group("reading options", "Only needed where nearwood asks, or reads a file wrongly.")
    if column_types:
        for flag, text in (
            ("--ignore", "leave these columns out: a,b"),
            ("--numeric", "read these columns as numbers"),
            ("--categorical", "read these columns as categories"),
        ):
            group.add_argument(flag, action="append", default=[], metavar="COLS", help=text)
        text = "categories that a tree splits in order: size=S,M,L, or just the column if they sort rightly"
        group.add_argument("--ordered", action="append", default=[], metavar="COL", help=text)
    group.add_argument("--missing", action="append", default=[], metavar="TEXT", help="another spelling of a gap")
    renaming = "in a file of rows to score, take its column OLD for training's NEW"
    group.add_argument("--rename", action="append", default=[], metavar="OLD=NEW", help=renaming)
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    if second_file:
        group.add_argument("--test-sheet", metavar="NAME", help="the second file's sheet, if it is another")
    group.add_argument("--header", type=whole_number(0), metavar="LINE", help="the line of column names; 0 for none")
    group.add_argument("--separator", metavar="CHAR", help="between cells: one character, tab or space")
    group.add_argument("--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--date-order", choices=DATE_ORDERS, metavar="ORDER", help="of 01/02/2024: dmy or mdy")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8 or UTF-16: cp1252, gbk, ...")


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    given = vars(arguments)
    return ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions) if field.name in given})


def first_file_options(arguments: argparse.Namespace) -> ReadOptions:
    """The options for the first file, to which --rename does not apply."""
    return replace(read_options(arguments), rename=())


def add_prediction_options(parser: argparse.ArgumentParser, tasks: tuple[str, ...] = TASKS) -> None:
    parser.set_defaults(proba=False, interval=None)
    add_table_output_option(parser)
    text = "write only the N rows (100, or 10%%) likeliest to be positive, or with the highest numbers, in that order"
    parser.add_argument("--top", type=_count_or_share, metavar="N", help=text)
    if "classify" in tasks:
        add_decision_options(parser)
        parser.add_argument("--proba", action="store_true", help="add each class's probability")
    if "regress" in tasks:
        text = "add the low and high ends of ranges that hold this share of numbers: 0.9"
        parser.add_argument("--interval", type=_share, metavar="SHARE", help=text)
    text = "add each row's N strongest reasons, and what each adds to its prediction"
    parser.add_argument("--reasons", type=whole_number(1), metavar="N", help=text)
    add_keep_option(parser, "carry input columns along: id,name")
    parser.add_argument("--keep-all", dest="keep", action="append_const", const=EVERY_COLUMN, help="carry them all")


def add_row_options(parser: argparse.ArgumentParser, row: str, required: bool = False) -> None:
    one = parser.add_mutually_exclusive_group(required=required)
    one.add_argument("--row", type=whole_number(1), metavar="N", help=f"{row}: 1 is the first below the header")
    one.add_argument("--id", metavar="[COL=]VALUE", help="or the one with this identifier")


def add_tuning_options(parser: argparse.ArgumentParser) -> None:
    """The model options, in which -k and --max-depth are the largest to try, and the ways to hold rows out."""
    group = parser.add_argument_group(
        "held-out rows", "By default knn leaves out one row at a time, and the others take five folds."
    )
    group.add_argument("--validation", metavar="FILE", help="score on these labelled rows")
    group.add_argument("--folds", type=whole_number(2), metavar="N", help="cross-validate; 2 is swapped halves")
    add_score_option(parser, "accuracy or rmse")
    add_model_options(
        parser,
        n_neighbors="the largest k to try (default 50; condensed 10)",
        max_depth="the largest depth to try",
        max_leaf_nodes="try every number of leaves up to this, in place of depths",
    )


def add_score_option(parser: argparse.ArgumentParser, default: str) -> None:
    text = f"what is best: {', '.join(SCORE_NAMES)} (default: {default})"
    parser.add_argument("--score", type=_score_name, choices=SCORE_NAMES, metavar="NAME", help=text)


def add_decision_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("decisions", "By default the likeliest class is predicted.")
    group.add_argument("--positive", metavar="CLASS", help="the class to look for (default: the rarer of two)")
    group.add_argument("--threshold", type=_share, metavar="P", help="predict it from this probability up")
    text = f"choose the threshold by what mistakes cost: {_COSTS}"
    group.add_argument("--cost", dest="costs", type=named_numbers(_COSTS), metavar="COSTS", help=text)


def decision_options(arguments: argparse.Namespace) -> "DecisionOptions":
    from nearwood.table.decisions import DecisionOptions

    return DecisionOptions(*(getattr(arguments, name, None) for name in DecisionOptions._fields))


def add_relation_options(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("related rows", "A row is never judged by the rows that are related to it.")
    group.add_argument("--group", metavar="COL", help="rows that share this column's value belong together")
    group.add_argument("--near-copies", action="store_true", help="so do rows that are all but equal")
    group.add_argument("--time", metavar="COL", help="rows follow one another by this column of dates or numbers")
    group.add_argument("--in-order", action="store_true", help="rows follow one another as the file has them")
    return group


def relations_of(arguments: argparse.Namespace) -> "Relations":
    from nearwood.analysis.relations import Relations

    return Relations(**{name: getattr(arguments, name) for name in Relations._fields if hasattr(arguments, name)})


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=_thread_count, metavar="N", help="cores to use (default: all)")


def add_cluster_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cluster", metavar="ADDRESS", help="run on Dask: local, or a scheduler's address")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def add_text_output_options(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)
    add_output_option(parser)


def add_output_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="write there instead of to standard output")


def add_table_output_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="CSV, TSV, Parquet or xlsx (default: CSV on stdout)")


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) < 1:
            return share
    raise argparse.ArgumentTypeError(f"expected a share above 0 and below 1, such as 0.9 or 90%, not {text!r}")


def _count_or_share(text: str) -> int | float:
    return _share(text) if text.endswith("%") else int(whole_number(1)(text))


def _score_name(text: str) -> str:
    return text.lower().replace("_", "-")


def named_numbers(example: str) -> Callable[[str], dict[str, float]]:
    """An argument type for NAME=NUMBER pairs. Its error message shows `example`."""

    def parsed(text: str) -> dict[str, float]:
        with suppress(ValueError):
            return {name.strip(): float(number) for name, number in (pair.rsplit("=", 1) for pair in text.split(","))}
        raise argparse.ArgumentTypeError(f"expected pairs such as {example}, not {text!r}")

    return parsed


def _thread_count(text: str) -> int:
    if (count := int(whole_number(1)(text))) > _MOST_THREADS:
        raise argparse.ArgumentTypeError(f"expected at most {_MOST_THREADS}, not {text}")
    return count
