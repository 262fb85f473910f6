"""The way in for the layers above: a file, a folder or a glob as a table."""

from typing import Any, overload

from nearwood.data.atomic import StrPath
from nearwood.data.files.all_parts import read_dataset, read_queries, stream_queries
from nearwood.data.files.one_file import planned_dataset
from nearwood.data.files.options import ReadOptions
from nearwood.data.files.profiles import DECLARED
from nearwood.data.labels import Labels
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.runtime.errors import InputError

__all__ = ["DECLARED", "planned_dataset", "read_dataset", "read_queries", "read_table", "stream_queries"]


@overload
def read_table(source: StrPath, target: str, *, like: Any = None, **options: Any) -> tuple[Table, Labels]: ...
@overload
def read_table(source: StrPath, target: None = None, *, like: Any = None, **options: Any) -> Table: ...
def read_table(
    source: StrPath, target: str | None = None, *, like: Any = None, **options: Any
) -> Table | tuple[Table, Labels]:
    """A CSV, Parquet, xlsx, ARFF or JSON file as a table, and with a `target` its labels too.

    >>> X, y = read_table("samples/penguins.csv", target="species")
    >>> X.shape, y.classes.tolist()
    ((344, 7), ['Adelie', 'Chinstrap', 'Gentoo'])

    Read a file to predict for `like` the training table or the fitted estimator, so that training decides each
    column's type. `options` are those of `ReadOptions`, such as `sheet`, `decimal` or `ignore`. A folder or a
    glob of CSV or Parquet files is read as one table.
    """
    if like is None:
        dataset = read_dataset(source, target, ReadOptions(**options))
    else:
        trained = getattr(like, "model_", like)
        if not isinstance(getattr(trained, "schema", None), Schema):
            raise InputError("like must be a table from read_table, or a fitted estimator")
        classes = getattr(trained, "classes", None)
        dataset = read_queries(source, trained.schema, ReadOptions(**options), target=target, classes=classes)
    return dataset.table if dataset.labels is None else (dataset.table, dataset.labels)
