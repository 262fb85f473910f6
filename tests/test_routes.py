"""One table means the same by every route: each format, each dataframe library, each command, one row or many."""

import csv
import io
import json
import pickle
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from databases import ENGINES, running
from sklearn.base import is_regressor

import nearwood
from nearwood.cli import main

ROWS, QUERIES = 90, 70
MARKER = "-999"


class Kind(NamedTuple):
    """How to draw a column's values, and how a person writes one. A dataframe may hold either."""

    draw: object
    write: object = str
    gap: str = ""


def amounts(scale):
    return lambda random, rows: (random.integers(1, 400, rows) * 25 / scale).tolist()


def among(*values):
    return lambda random, rows: [values[at] for at in random.integers(len(values), size=rows)]


def days(random, rows):
    return [date(2023, 11, 20) + timedelta(int(day)) for day in random.integers(90, size=rows)]


def moments(random, rows):
    return [datetime(2024, 2, 27) + timedelta(minutes=int(minutes)) for minutes in random.integers(9000, size=rows)]


KINDS = {
    "count": Kind(lambda random, rows: random.integers(6, size=rows).tolist()),
    "size": Kind(amounts(100), gap="NA"),
    "reading": Kind(amounts(10), gap=MARKER),
    "price": Kind(amounts(1), "${:,.2f}".format, "-"),
    "rate": Kind(amounts(10_000), lambda value: f"{value * 100:.2f}%"),
    "mass": Kind(amounts(10), "{} kg".format, "n/a"),
    "Betrag": Kind(amounts(100), lambda value: f"{value:.2f}".replace(".", ",")),
    "day": Kind(days),
    "day first": Kind(days, "{:%d/%m/%Y}".format),
    "named day": Kind(days, "{:%b %d, %Y}".format, "?"),
    "moment": Kind(moments, "{:%Y-%m-%dT%H:%M:%S}".format),
    "flag": Kind(among(True, False), lambda value: str(value).upper()),
    "wood": Kind(among("oak", "elm", "Île de ré"), gap="NULL"),
    "answer": Kind(among("yes", "no", "yes", "no", "Yes", " no")),
    "zip": Kind(among("02134", "10001", "94110")),
    "customer_id": Kind(lambda random, rows: [f"C{number}" for number in random.permutation(10**4)[:rows]]),
    "remark": Kind(lambda random, rows: [f"called us back after {n} days" for n in random.permutation(999)[:rows]]),
}
MODELS = {
    "-k 3 --weights distance": nearwood.KNNClassifier(3, weights="distance"),
    "--max-depth 5": nearwood.TreeClassifier(5),
    "--model auto": nearwood.AutoKNNClassifier(),
    "--model condensed": nearwood.CondensedKNNClassifier(),
    "-k 4 --weights smooth": nearwood.KNNRegressor(4, weights="smooth"),
    "--model=auto": nearwood.AutoKNNRegressor(),
    "--max-depth 3": nearwood.TreeRegressor(3),
}


class Drawn(NamedTuple):
    typed: dict
    written: dict

    def rows(self, rows):
        return Drawn(*({name: cells[rows] for name, cells in side.items()} for side in self))

    def without(self, name):
        return Drawn(*({other: cells for other, cells in side.items() if other != name} for side in self))


def drawn(seed, is_number):
    random, rows = np.random.default_rng(seed), ROWS + QUERIES
    typed, written = {}, {}
    for name in random.permutation(list(KINDS)).tolist():
        kind, is_gap = KINDS[name], random.random(rows) < random.choice([0, 0.1])
        typed[name] = [None if gap else value for gap, value in zip(is_gap, kind.draw(random, rows), strict=True)]
        written[name] = [kind.gap if value is None else kind.write(value) for value in typed[name]]
    typed["y"] = written["y"] = [
        "high" if (count or 0) + random.integers(3) > 3 else "low" if wood == "oak" else "mid"
        for count, wood in zip(typed["count"], typed["wood"], strict=True)
    ]
    if is_number:
        typed["y"] = [1000.0 * len(label) + 0.25 * random.integers(900) for label in typed["y"]]
        written["y"] = list(map("${:,.2f}".format, typed["y"]))
    return Drawn(typed, written)


def delimited(separator, encoding="utf-8"):
    def write(table, path):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([table.written, *zip(*table.written.values(), strict=True)])
        path.write_bytes(text.getvalue().encode(encoding))

    return write


def workbook(table, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for at, (name, cells) in enumerate(table.typed.items()):
            sheet.write_column(0, at, [name, *cells])


def records(table):
    return [dict(zip(table.written, row, strict=True)) for row in zip(*table.written.values(), strict=True)]


def arff(table, path):
    lines = ["@relation drawn", *(f"@attribute '{name}' string" for name in table.written), "@data"]
    lines += [",".join(f"'{cell}'" for cell in record.values()) for record in records(table)]
    path.write_text("\n".join(lines), "utf-8")


FILES = {
    "csv": delimited(","),
    "tsv": delimited("\t", "utf-16"),
    "semicolons": delimited(";", "utf-8-sig"),
    "parquet": lambda table, path: pl.DataFrame(table.typed).write_parquet(path),
    "text.parquet": lambda table, path: pl.DataFrame(table.written).write_parquet(path),
    "xlsx": workbook,
    "json": lambda table, path: path.write_text(json.dumps(records(table))),
    "jsonl": lambda table, path: path.write_text("\n".join(map(json.dumps, records(table)))),
    "arff": arff,
}


def as_read(table):
    """What a dataframe's library leaves of a CSV file: text, but for the columns of bare whole numbers."""
    return table.written | {name: table.typed[name] for name in ("count", "reading")}


FRAMES = {
    "pandas": lambda table: pd.DataFrame(table.typed),
    "pandas, as read": lambda table: pd.DataFrame(as_read(table)),
    "pandas, nullable": lambda table: pd.DataFrame(table.typed).convert_dtypes(),
    "pandas, Arrow": lambda table: pa.table(table.typed).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas, categorical": lambda table: pd.DataFrame(table.typed).astype({"wood": "category", "zip": "category"}),
    "polars": lambda table: pl.DataFrame(table.typed),
    "polars, as read": lambda table: pl.DataFrame(as_read(table)),
    "arrow": lambda table: pa.table(table.typed),
    "arrow, as read": lambda table: pa.table(as_read(table)),
}


@pytest.mark.parametrize("seed", range(2 * len(MODELS)))
def test_every_route_gives_the_same_predictions(seed, tmp_path, capsys):
    options, estimator = list(MODELS.items())[seed % len(MODELS)]
    is_number = is_regressor(estimator)
    table, model_file = drawn(seed, is_number), tmp_path / "model.nw"
    training, queries = table.rows(slice(ROWS)), table.rows(slice(ROWS, None)).without("y")
    for form, write in FILES.items():
        write(training, tmp_path / f"train.{form}")
        write(queries, tmp_path / f"new.{form}")

    def command(*words):
        assert main(list(map(str, words))) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    def printed(*words):
        _, *rows = csv.reader(command(*words, "--interval=0.8" if is_number else "--proba").splitlines())
        return [[float(row[0]) if is_number else row[0], *map(float, row[1:])] for row in rows]

    def answers(model, X):
        details = np.transpose(model.predict_interval(X, 0.8)) if is_number else model.predict_proba(X)
        return [[value, *more] for value, more in zip(model.predict(X), details.tolist(), strict=True)]

    fitting = ["--target", "y", f"--missing={MARKER}", *options.split()]
    expected = printed("regress" if is_number else "classify", tmp_path / "train.csv", tmp_path / "new.csv", *fitting)
    assert len(expected) == QUERIES and len({row[0] for row in expected}) > 1
    forms = list(FILES)
    for at, form in enumerate(forms):
        command("fit", tmp_path / f"train.{form}", *fitting, "-o", model_file)
        for other in (form, forms[(at + seed + 1) % len(forms)]):
            assert printed("predict", model_file, tmp_path / f"new.{other}") == expected, (form, other)

    from_file = estimator.fit(*nearwood.read_table(tmp_path / "train.csv", "y", missing=MARKER))
    assert from_file.set_aside_ == {"customer_id": "identifier", "remark": "free text"}
    for model in (from_file, pickle.loads(pickle.dumps(from_file)), nearwood.load(model_file)):
        like = nearwood.read_table(tmp_path / "new.csv", like=model)
        marked = pd.DataFrame(queries.typed).fillna({"reading": int(MARKER)})
        for X in (like, np.asarray(like), like.to_pandas(), like.to_polars(), marked):
            assert answers(model, X) == expected
    if hasattr(from_file, "to_sql"):
        cells, namespace = queries.typed, {}
        exec(from_file.to_python(), namespace)
        exported = [
            namespace["predict"](dict(zip(cells, row, strict=True))) for row in zip(*cells.values(), strict=True)
        ]
        assert exported == [row[0] for row in expected]
        for dialect in ENGINES[:2]:
            with running(dialect) as database:
                assert database.load(cells).answers(command("export", model_file, "--dialect", dialect)) == exported
    for name, frame in FRAMES.items():
        X = frame(queries)
        assert answers(from_file, X) == expected, name
        assert [answers(from_file, X[row : row + 1])[0] for row in range(0, QUERIES, 9)] == expected[::9], name

    for name, frame in FRAMES.items():
        model = estimator.fit(frame(training.without("y")), training.typed["y"])
        assert answers(model, frame(queries)) == expected, name
        nearwood.save(model, model_file)
        assert printed("predict", model_file, tmp_path / "new.xlsx") == expected, name
