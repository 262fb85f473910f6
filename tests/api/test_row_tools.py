import csv
import json
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.impute
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearwood
from nearwood import InputError, KNNImputer, NearestNeighbors, audit
from nearwood.cli import main


@parametrize_with_checks([NearestNeighbors(), KNNImputer()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def shoppers(rows, seed=0):
    random = np.random.default_rng(seed)
    age, plan = random.integers(18, 80, rows), random.choice(["basic", "plus", "max"], rows)
    frame = pd.DataFrame({"customer_id": [f"C{at}" for at in random.permutation(rows)], "age": age, "plan": plan})
    frame["minutes"] = (age * 3 + 100 * (plan == "max") + random.normal(size=rows) * 9).round(2)
    return frame.assign(a=random.normal(size=rows), b=random.normal(size=rows), c=random.normal(size=rows))


def run(capsys, *words):
    assert main(list(map(str, words))) == 0, capsys.readouterr().err
    return capsys.readouterr().out


def naive_matches(frame, query, weights, k, itself=None):
    distances = weights["plan"] * (frame["plan"] != query["plan"])
    for name in ("age", "minutes", "a", "b", "c"):
        distances = distances + weights.get(name, 1) * (frame[name] - query[name]).abs() / frame[name].std(ddof=0)
    return sorted((distance, row) for row, distance in enumerate(distances) if row != itself)[:k]


@pytest.mark.parametrize("way", ["all", "row", "id", "column", "file"])
def test_similar_lists_each_querys_nearest_rows(way, tmp_path, capsys):
    frame, new, weights = shoppers(60), shoppers(7, 1), {"plan": 2.5, "a": 0, "age": 3}
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    name = frame["customer_id"][8]
    words = {
        "row": ["--row", 9],
        "id": ["--id", name.lower()],
        "column": ["--id", f"a={frame['a'][8]}"],
        "file": [tmp_path / "new.csv"],
    }
    text = run(
        capsys,
        "similar",
        data,
        *words.get(way, []),
        "-k",
        3,
        "--keep",
        "plan",
        "--column-weights",
        "plan=2.5,a=0,age=3",
    )
    header, *lines = csv.reader(text.splitlines())
    queries, expected = new if way == "file" else frame, []
    for at in range(len(queries)) if way in ("all", "file") else [8]:
        for rank, (distance, row) in enumerate(
            naive_matches(frame, queries.iloc[at], weights, 3, None if way == "file" else at)
        ):
            names = [queries["customer_id"][at], frame["customer_id"][row], frame["plan"][row]]
            expected.append([at + 1, rank + 1, row + 1, pytest.approx(distance), *names])
    assert header == ["query", "rank", "match", "distance", "query_customer_id", "customer_id", "plan"]
    assert [[*map(int, line[:3]), float(line[3]), *line[4:]] for line in lines] == expected
    search = NearestNeighbors(3, column_weights=weights).fit(frame)
    rows = search.kneighbors(new if way == "file" else None, return_distance=False)[expected[0][0] - 1]
    assert (rows + 1).tolist() == [line[2] for line in expected[:3]]


def test_a_learned_distance_finds_rows_alike_in_the_target_even_for_a_row_without_one(tmp_path, capsys):
    frame = shoppers(600)
    frame.assign(minutes=frame["minutes"].where(frame.index > 0)).to_csv(tmp_path / "data.csv", index=False)
    errors = []
    for option in ("--target", "--ignore"):
        found = pl.read_csv(run(capsys, "similar", tmp_path / "data.csv", option, "minutes").encode())
        errors.append(
            np.abs(
                frame["minutes"].to_numpy()[found["query"] - 1] - frame["minutes"].to_numpy()[found["match"] - 1]
            ).mean()
        )
        assert len(found) == 3000
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-k 20", "only 19 rows"),
        ("--row 21", "only 20 rows"),
        ("--id X", "no row with"),
        ("--column-weights agee=2", "did you mean"),
    ],
)
def test_mistakes_in_similar_are_named(words, message, tmp_path, capsys):
    shoppers(20).to_csv(tmp_path / "data.csv", index=False)
    assert main(["similar", str(tmp_path / "data.csv"), *words.split()]) == 2
    out, err = capsys.readouterr()
    assert message in err and not out


@pytest.mark.parametrize("most_learned", [40_000, 300])
def test_flipped_labels_come_first_and_clean_ones_are_few(most_learned, monkeypatch):
    monkeypatch.setattr("nearwood.neighbors.auto.fitting.MOST_LEARNED_ROWS", most_learned)
    monkeypatch.setattr("nearwood.neighbors.auto.fitting._ROWS_FOR_RANGES", most_learned)
    X = shoppers(1500)
    y, flipped = (X["minutes"] > 230).to_numpy().copy(), np.arange(0, 1500, 20)
    assert len(audit(X, y).labels) < 5
    y[flipped] = ~y[flipped]
    result = audit(X, y)
    assert np.isin(np.argsort(result.label_scores)[:75], flipped).mean() > 0.85
    assert [doubt.score for doubt in result.labels] == sorted(result.label_scores)[: len(result.labels)]
    assert len(result.labels) > 45
    for row, label, likelier, _, neighbors in result.labels:
        assert (label, likelier) == (y[row], not y[row]) and (y[neighbors] == likelier).all()


def test_a_copy_does_not_vouch_for_a_wrong_number():
    X = shoppers(400)
    y = X.pop("minutes").to_numpy().copy()
    y[7] *= 10
    result = audit(pd.concat([X, X[7:8]]), np.append(y, y[7]))
    assert [doubt.row for doubt in result.labels] == [7, 400]
    assert result.labels[0].likelier == pytest.approx(y[7] / 10, rel=0.25)


def test_near_duplicates_come_in_groups_and_natural_repeats_do_not():
    X = shoppers(500)
    assert audit(X).duplicates == audit(X[["age", "plan"]]).duplicates == audit(X).odd == []
    twins = pd.concat([X[3:4], X[3:4].round(3), X[9:10].assign(plan="other")]).assign(customer_id=["x", "y", "z"])
    found = {tuple(group.rows): group.differing for group in audit(pd.concat([X, twins])).duplicates}
    assert found == {(3, 500, 501): ["a", "b", "c"], (9, 502): ["plan"]}


@pytest.mark.parametrize("rows", [[5], list(range(0, 400, 25))])
def test_a_wild_cell_is_named_even_where_it_repeats(rows):
    X = shoppers(400)
    X.loc[rows, "minutes"] = 99_999
    found = audit(X).odd
    assert sorted(odd[:3] for odd in found) == [(row, "minutes", 99_999) for row in rows]
    assert all(odd.usual < 400 for odd in found)


def test_an_audit_of_a_file_numbers_its_rows_and_writes_a_workbook(tmp_path, capsys):
    frame = shoppers(300).assign(y=lambda own: np.where(own["plan"] == "max", "=yes", "no"))
    frame.loc[2, "y"], frame.loc[2, "a"] = None, 500
    frame.loc[10, "y"] = "no" if frame["y"][10] != "no" else "=yes"
    pd.concat([frame, frame[4:5]]).to_csv(data := tmp_path / "data.csv", index=False)
    found = json.loads(run(capsys, "audit", data, "-t", "y", "--json"))
    assert ([each["row"] for each in found["labels"]], found["odd"][0]["row"], found["duplicates"][0]["rows"]) == (
        [11],
        3,
        [5, 301],
    )
    assert f"{frame['customer_id'][10]} (11)" in run(capsys, "audit", data, "-t", "y", "-o", tmp_path / "audit.xlsx")
    book = openpyxl.load_workbook(tmp_path / "audit.xlsx")
    assert [sheet.cell(2, 1).value for sheet in book] == [11, 5, 3]
    assert {cell.data_type for cell in book["Doubtful labels"][2]} == {"n", "s"}


@pytest.mark.parametrize("rows", [1, 2, 5, 18, 35])
def test_tiny_tables(rows):
    X = shoppers(rows)
    assert len(audit(X, X["minutes"]).label_scores) == len(audit(X, X["plan"]).label_scores) == rows
    assert KNNImputer().fit_transform(X.assign(a=X["a"].where(X.index > 0), empty=np.nan))["a"].isna().sum() == (
        rows == 1
    )


def typed_columns():
    sizes = [at % 20 for at in range(200)]
    columns = {
        "size": sizes,
        "share": [size / 8 for size in sizes],
        "kind": ["small" if size < 10 else "large" for size in sizes],
        "flag": [size < 10 for size in sizes],
        "day": [date(2024, 1, 1) + timedelta(size) for size in sizes],
        "wait": [timedelta(minutes=size) for size in sizes],
        "price": [f"${1000 + 100 * size:,}" for size in sizes],
    }
    return columns, {
        name: [None if row == 13 * at else cell for row, cell in enumerate(cells)]
        for at, (name, cells) in enumerate(columns.items())
    }


FRAMES = {
    "pandas": lambda columns: pd.DataFrame(columns, np.arange(200)[::-1]).astype(
        {"size": "Int64", "kind": "category", "flag": "boolean", "day": "M8[ns]"}
    ),
    "polars": lambda columns: pl.DataFrame(columns).cast({"kind": pl.Categorical, "share": pl.Float32}),
    "arrow": pa.table,
}


@pytest.mark.parametrize("library", FRAMES)
def test_every_kind_of_gap_is_filled_and_nothing_else_changes(library):
    whole, holed = map(FRAMES[library], typed_columns())
    for filled in (
        KNNImputer(3).fit_transform(holed),
        KNNImputer(3).fit(holed).transform(holed),
        KNNImputer(3).fit(whole).transform(holed),
    ):
        assert type(filled) is type(whole) and filled.equals(whole)
    assert not holed.equals(whole)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_fill_keeps_a_files_own_spelling(suffix, tmp_path, capsys):
    whole, holed = (
        pl.DataFrame(each)
        .drop("wait")
        .with_columns(pl.col("day").dt.strftime("%d %b %Y"))
        .rename({"size": "size "})
        .with_row_index("id")
        for each in typed_columns()
    )
    getattr(holed, f"write_{suffix}")(tmp_path / f"data.{suffix}")
    run(capsys, "fill", tmp_path / f"data.{suffix}", "-k", 3, "-o", tmp_path / f"filled.{suffix}")
    assert getattr(pl, f"read_{suffix}")(tmp_path / f"filled.{suffix}").equals(whole)


def test_filling_beats_scikit_learn_and_learns_from_training_rows_alone():
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(900, 2)) @ random.normal(size=(2, 4)), random.normal(size=(900, 4))])
    X /= X.std(axis=0)
    holed = np.where(gaps := random.random(X.shape) < 0.1, np.nan, X)
    ours, theirs = (
        np.sqrt(np.mean((each().fit_transform(holed) - X)[gaps] ** 2))
        for each in (KNNImputer, sklearn.impute.KNNImputer)
    )
    assert ours < 0.95 * theirs
    imputer = KNNImputer().fit(holed[:800])
    np.testing.assert_array_equal(
        imputer.transform(holed[800:]), np.vstack([imputer.transform(row[None]) for row in holed[800:]])
    )
    np.testing.assert_array_equal(
        KNNImputer().fit(holed[:800][::-1]).transform(holed[800:]), imputer.transform(holed[800:])
    )
    with pytest.raises(InputError, match="8 features"):
        imputer.transform(holed[:, :3])


def test_a_table_from_a_file_is_filled_and_audited(project_root):
    X, y = nearwood.read_table(project_root / "samples/penguins.csv", "species")
    assert not KNNImputer().fit_transform(X).to_pandas().isna().any().any()
    assert len(audit(X, y).label_scores) == 344


def test_a_filled_frame_keeps_its_names_under_set_output():
    X = shoppers(50).drop(columns=["plan", "customer_id"]).astype(float)
    imputer = KNNImputer().set_output(transform="pandas").fit(X)
    assert imputer.transform(X.iloc[:, ::-1].assign(extra=1)).equals(X)


def test_fill_keeps_a_workbooks_types_semicolons_and_cells_that_are_not_gaps(tmp_path, capsys):
    whole, holed = (pd.DataFrame(each).drop(columns="wait") for each in typed_columns())
    holed.to_excel(tmp_path / "data.xlsx", index=False)
    run(capsys, "fill", tmp_path / "data.xlsx", "-k", 3, "-o", tmp_path / "filled.xlsx")
    assert pd.read_excel(tmp_path / "filled.xlsx").equals(
        whole.astype({"day": pd.read_excel(tmp_path / "data.xlsx")["day"].dtype})
    )
    (tmp_path / "data.csv").write_text(text := "a;b\n1,5;139.750\n1,5;\n2,5;<5\n")
    assert run(capsys, "fill", tmp_path / "data.csv", "--numeric", "b") == text.replace(";\n", ";139.750\n")


def test_an_audit_takes_a_columns_name_gaps_and_a_target_left_among_the_columns():
    X = shoppers(400)
    X.loc[7, "minutes"], X.loc[9, "minutes"] = X["minutes"][7] / 10, np.nan
    for y in ("minutes", X["minutes"]):
        result = audit(X, y)
        assert result.labels[0].row == 7 and np.isnan(result.label_scores).nonzero()[0].tolist() == [9]


def test_a_misspelt_category_is_odd_and_a_merely_rare_one_is_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.random(300), "wood": random.choice(["walnut", "birch", "grade 12"], 300)})
    frame.loc[[7, 8, 9], "wood"] = ["walnt", "teak", "grade 13"]
    assert [(each.row, each.value, each.usual) for each in audit(frame).odd] == [(7, "walnt", "walnut")]
