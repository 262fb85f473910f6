"""List the rows of DATA that are most like one row, like each row of QUERIES, or like each of its own rows."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from nearwood.cli import shared_options as options
from nearwood.cli.chosen_rows import chosen_rows, id_column, no_such_row
from nearwood.cli.inputs import check_inputs, naming_rows, query_options
from nearwood.cli.model_options import add_setting, given_settings, whole_number
from nearwood.cli.outputs import STANDARD_STREAM, Columns, check_table_output, note, write_columns
from nearwood.cli.predictions import with_kept
from nearwood.runtime.errors import InputError, counted
from nearwood.table.options import ReadOptions

if TYPE_CHECKING:
    from nearwood.neighbors.neighbor_model import NeighborModel
    from nearwood.table.dataset import Dataset
    from nearwood.table.holdout import Examples
    from nearwood.table.target import Target

EXAMPLES = """
nearwood similar samples/penguins.csv --row 3 --keep species,island
nearwood similar customers.csv --id C1042 -k 20 --column-weights spend=3,town=0
nearwood similar sold.csv for_sale.csv --target price --keep address,price -o comparables.xlsx
nearwood similar parts/ new.csv --cluster local -o matches.parquet
"""
_RESULTS_AT_ONCE = 1 << 19


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=f"the rows to search: {options.TABLE_HELP}")
    parser.add_argument(
        "queries", metavar="QUERIES", nargs="?", help="the rows to find matches for (default: DATA's own)"
    )
    parser.add_argument("-k", type=whole_number(1), default=5, metavar="N", help="matches for each query (default 5)")
    options.add_row_options(parser, "only this query")
    options.add_keep_option(parser, "carry the matches' columns along")
    options.add_table_output_option(parser)
    group = parser.add_argument_group("the distance")
    group.add_argument("-t", "--target", metavar="COL", help="learn it, so that near rows are alike in this column")
    options.add_task_option(group)
    weights = options.named_numbers("size=2,town=0")
    group.add_argument(
        "--column-weights", type=weights, metavar="WEIGHTS", help="multiply columns' terms: size=2,town=0"
    )
    add_setting(group, "metric")
    add_setting(group, "scale")
    options.add_threads_option(parser)
    options.add_cluster_option(parser)
    options.add_reading_options(parser, second_file=True)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.data, arguments.queries)
    check_table_output(arguments, [arguments.data, arguments.queries])
    if arguments.target is not None and (arguments.column_weights or arguments.metric or arguments.scale):
        raise InputError("--target learns the distance, so --column-weights, --metric and --scale do not go with it")
    from nearwood.io.reading import read_every_row

    reading = options.first_file_options(arguments)
    if arguments.cluster is not None:
        _on_cluster(arguments, reading)
        return
    dataset, target = read_every_row(arguments.data, arguments.target, reading, _kept_names(arguments))
    note(dataset.training_note)
    with naming_rows(dataset):
        model = _model(arguments, dataset.examples, target)
    write_columns(_matches(arguments, model, [dataset]), arguments.output)


def _on_cluster(arguments: argparse.Namespace, reading: ReadOptions) -> None:
    from nearwood.cluster.connection import connected
    from nearwood.cluster.file_parts import file_training
    from nearwood.cluster.remote_examples import ClusterExamples
    from nearwood.io.reading import QueryStream
    from nearwood.neighbors.auto.auto_model import AutoModel

    with connected(arguments.cluster, arguments.threads) as workers:
        training = file_training(workers, arguments.data, arguments.target, reading)
        note(training.note(arguments.data))
        examples = ClusterExamples(training.rows)
        if arguments.target is None:
            model = _model(arguments, examples, None)
        elif unlabelled := training.counts.unlabelled:
            raise InputError(f"on a cluster, --target needs a value in every row; {unlabelled:,} have none")
        else:
            model = AutoModel.fit(examples, n_jobs=arguments.threads)
        rows = QueryStream(
            arguments.data, model.schema, replace(query_options(arguments), rename=()), _kept_names(arguments)
        )
        write_columns(_matches(arguments, model, rows), arguments.output)


def _kept_names(arguments: argparse.Namespace) -> tuple[str, ...]:
    """The columns that --keep and --id need as they were written."""
    return (*arguments.keep, *id_column(arguments))


def _model(arguments: argparse.Namespace, examples: "Examples", target: "Target | None") -> "NeighborModel":
    from nearwood.neighbors.auto.auto_model import AutoModel
    from nearwood.neighbors.knn import KNNModel
    from nearwood.neighbors.similarity import similarity_model
    from nearwood.neighbors.vote import Voting
    from nearwood.runtime.threads import thread_count
    from nearwood.table.holdout import Examples

    threads = thread_count(arguments.threads)
    if target is None:
        return similarity_model(examples, 1, threads, weights=arguments.column_weights, **given_settings(arguments))
    learned = AutoModel.fit(Examples(examples.table[target.is_usable], target.among(target.is_usable)), n_jobs=threads)
    note(
        "The distance was learned." if learned.learned else "Learning a distance did not help, so it is the plain one."
    )
    return KNNModel.over(examples, learned.encoding, 1, Voting(), None, threads)


def _matches(arguments: argparse.Namespace, model: "NeighborModel", data: Iterable["Dataset"]) -> Iterator[Columns]:
    """A line for each query and rank. `data` gives the searched rows, and is iterated twice."""
    import numpy as np
    import polars as pl

    from nearwood.io.reading import QueryStream
    from nearwood.neighbors.similarity import Nearby
    from nearwood.runtime.progress import Progress
    from nearwood.runtime.threads import spans, thread_count
    from nearwood.table.row_names import identifier_columns

    is_own, k, threads = arguments.queries is None, arguments.k, thread_count(arguments.threads)
    if k > len(model.searcher) - is_own:
        raise InputError(
            f"k is {k}, but there are only {counted(len(model.searcher) - is_own, 'row')} to match; use a smaller k"
        )
    identifier = identifier_columns(model.schema)[:1]
    kept = pl.concat(
        (
            pl.DataFrame({name: each.as_written(name) for name in each.named([*identifier, *arguments.keep], "--keep")})
            for each in data
        ),
        how="vertical_relaxed",
    )
    stream = QueryStream(
        arguments.queries or STANDARD_STREAM,
        model.schema,
        query_options(arguments),
        (*identifier, *_kept_names(arguments)),
    )
    passed = found = 0
    total = len(model.searcher) if is_own and not (arguments.row or arguments.id) else None
    with Progress("Finding similar rows", total) as progress:
        for batch in data if is_own else stream:
            chosen = chosen_rows(arguments, batch, passed, identifier)
            for at in [chosen[span] for span in spans(len(chosen), max(1, _RESULTS_AT_ONCE // k))] or [chosen]:
                with naming_rows(replace(batch, row_numbers=batch.row_numbers[at])):
                    if is_own:
                        _, distances, rows = Nearby.by(model, batch.table[at], passed + at, k, threads)
                    else:
                        distances, rows = model.nearest_rows(batch.table[at], k, threads)
                first: Columns = {"query": np.repeat(passed + at + 1, k), "rank": np.tile(np.arange(k) + 1, len(at))}
                first |= {"match": rows.ravel() + 1, "distance": distances.ravel()}
                first |= {
                    f"query_{name}": batch.as_written(name).gather(np.repeat(at, k))
                    for name in identifier
                    if batch.has(name)
                }
                yield with_kept(first, {column.name: column.gather(rows.ravel()) for column in kept}, {})
                progress.advance(len(at))
            passed, found = passed + len(batch.table), found + len(chosen)
    if not found and (arguments.row or arguments.id):
        raise no_such_row(arguments, arguments.queries or arguments.data, passed)
    note("" if is_own else stream.note)
