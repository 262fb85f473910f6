import copy
import hashlib
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xxhash
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import nearwood
from nearwood import CondensedKNNClassifier, InputError, KNNClassifier, TreeClassifier, read_table
from nearwood.analysis.explanation import explain_row
from nearwood.api.neighbor_estimators import AutoKNNClassifier
from nearwood.api.saving import load, save
from nearwood.io.container import is_model_file
from nearwood.io.write_frames import as_frame
from nearwood.model_file import load_model, mapped_model, save_model
from nearwood.neighbors.knn import KNNModel
from nearwood.registry import KINDS, TREE
from nearwood.render.explanation_text import explanation_text
from nearwood.table.frames import as_labels, as_table
from nearwood.table.holdout import Examples
from nearwood.table.table import Table
from nearwood.tree.export.python import to_python
from nearwood.tree.export.sql import to_sql
from nearwood.tree.export.text import to_text

SAVED = Path(__file__).parent / "saved"
STRANGE = [
    None,
    True,
    -1,
    0,
    3,
    2**31,
    10**30,
    10**400,
    0.5,
    float("nan"),
    float("inf"),
    "",
    "tree",
    "category",
    "date",
]
STRANGE += [
    "<U999999999",
    "<U1",
    "|O",
    "<i8",
    "|i1",
    "<M8[x]",
    "<M8[D]",
    [],
    [[]],
    {},
    [10**18, 0],
    ["a", "a"],
    "\ud800",
]


def mixed_rows(rows=60):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.choice([0.1, 2, 5, np.nan], rows), "code": random.integers(3, size=rows)})
    frame["wood"] = random.choice(["oak", "é\n\ud7ff", None], rows)
    frame["flag"] = random.random(rows) < 0.5
    frame["day"] = random.choice([date(2020, 1, 1), date(2021, 5, 5)], rows)
    return frame, pd.Series(random.choice(["007", "NA", "b"], rows), name="grade")


def taken_apart(path):
    """A second reader of the format, from its description in the docs."""
    _, text, rest = path.read_bytes().split(b"\n", 2)
    return json.loads(text), rest[: -16 if version_of(path) >= 3 else -32]


def version_of(path):
    return int(path.read_bytes().split(b"\n")[0].split()[-1])


def put_together(path, header, data, version=1):
    text = header if isinstance(header, str) else json.dumps(header)
    body = f"nearwood model {version}\n{text}\n".encode() + data
    path.write_bytes(body + (xxhash.xxh3_128 if version >= 3 else hashlib.sha256)(body).digest())
    return path


@pytest.mark.parametrize(
    "estimator",
    [
        KNNClassifier(np.int64(3), metric="euclidean", scale="range", weights="distance", class_weight="balanced"),
        KNNClassifier(2, scale=None, distance_ties="first", vote_ties="nearest", categorical_features=["code"]),
        CondensedKNNClassifier(3, method="one_pass"),
        TreeClassifier(
            4, criterion="gini", splits="equality", ccp_alpha=1e-3, class_weight={"007": 2, "NA": 1, "b": 1}
        ),
        AutoKNNClassifier(13),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_loaded_estimator_is_the_saved_one(estimator, tmp_path):
    frame, labels = mixed_rows()
    save(estimator.fit(frame, labels), tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert (type(loaded), loaded.get_params()) == (type(estimator), estimator.get_params())
    assert np.array_equal(loaded.predict_proba(frame), estimator.predict_proba(frame))
    assert loaded.feature_names_in_.tolist() == list(frame)
    assert load_model(tmp_path / "first").model.target.name == "grade"
    for again in (loaded, pickle.loads(pickle.dumps(loaded)), clone(loaded).fit(frame, labels)):
        save(again, tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.mark.parametrize("dtype", [bool, "u1", "i4", "u8", "f4", "f8", "U9", "T", object, "M8[D]", "M8[ns]"])
def test_classes_keep_their_type(dtype, tmp_path):
    save(model := TreeClassifier().fit([[0], [1]], np.array([0, 1]).astype(dtype)), tmp_path / "model")
    predictions = load(tmp_path / "model").predict([[1], [0]])
    assert predictions.dtype == model.classes_.dtype == np.dtype(dtype)
    assert predictions.tolist() == model.classes_.tolist()[::-1]


def test_very_long_labels_and_a_deep_chain(tmp_path):
    rows, labels = np.arange(5000)[:, None], np.array(["a" * 1100, "b"])[np.arange(5000) % 2]
    save(TreeClassifier().fit(rows, labels), tmp_path / "model")
    assert load(tmp_path / "model").predict(rows).tolist() == labels.tolist()


def test_a_files_row_numbers_survive_python_until_the_next_fit(tmp_path):
    path, model = tmp_path / "model", KNNModel.fit(Examples(as_table([[0], [1]]), as_labels(["a", "b"])), n_neighbors=1)
    save_model(model, path, "y", np.array([2, 7]))
    save(loaded := load(path), path)
    assert load_model(path).file_rows.tolist() == [2, 7]
    save(loaded.fit([[0], [1]], ["a", "b"]), path, target="z")
    assert (load_model(path).model.target.name, load_model(path).file_rows) == ("z", None)


def test_python_and_the_command_line_write_the_same_file(project_root, tmp_path):
    data = project_root / "samples" / "penguins.csv"
    options = ["--target", "species", "-k", "3", "-o", tmp_path / "command"]
    subprocess.run([sys.executable, "-m", "nearwood", "fit", data, *options], check=True, capture_output=True)
    save(KNNClassifier(3).fit(*read_table(data, target="species")), tmp_path / "python")
    assert (tmp_path / "python").read_bytes() == (tmp_path / "command").read_bytes()


def test_only_fitted_estimators_are_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(KNNClassifier(), tmp_path / "model")
    with pytest.raises(TypeError, match="nearwood estimator"):
        save(tmp_path / "model", KNNClassifier())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_still_predict_the_same(kind):
    expected = json.loads((SAVED / "expected.json").read_text())
    estimator, queries = load(SAVED / f"{kind}.model"), pd.DataFrame(expected["queries"])
    assert estimator.predict(queries).tolist() == expected[kind]["predictions"]
    assert estimator.predict_proba(queries) == pytest.approx(np.array(expected[kind]["probabilities"]))


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("format*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_files_of_later_formats_still_predict_the_same(path):
    expected, model = json.loads((path.parent / "expected.json").read_text()), load(path, mapped=True)
    queries = pd.DataFrame(expected["queries"])
    if hasattr(model, "predict_proba"):
        found = model.predict_proba(queries)
    else:
        found = np.column_stack([model.predict(queries), *model.predict_interval(queries, 0.8)])
    assert found == pytest.approx(np.array(expected[path.stem]), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("is_current", [False, True])
def test_every_changed_or_missing_byte_is_noticed(is_current, mapped, tmp_path):
    save(load(SAVED / "tree.model"), path := tmp_path / "model")
    whole = (path if is_current else SAVED / "tree.model").read_bytes()
    for at in [*range(40), *range(40, len(whole), 7)]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], whole + whole[: at + 1]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"damaged|not a nearwood model|newer"):
                load_model(path, mapped)


@pytest.mark.parametrize("estimator", [KNNClassifier(7), AutoKNNClassifier()], ids=["knn", "auto"])
def test_a_large_model_is_mapped_and_not_copied(estimator, tmp_path):
    X = np.random.default_rng(0).integers(9, size=(120_000, 16)) * 1.0
    save(estimator.fit(X, X[:, 0] > X[:, 1]), path := tmp_path / "model")
    queries, expected = as_table(X[:3] + 0.5), estimator.predict_proba(X[:3] + 0.5)
    load_model(path).model.predict(queries)
    tracemalloc.start()
    found = mapped_model(path)[0].model.predict(queries, detailed=True).probabilities
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found, expected)
    assert peak < X.nbytes * 0.7


def test_a_loaded_model_outlives_its_file_and_a_mapped_one_notices_a_write(tmp_path):
    frame, labels = mixed_rows()
    save(model := KNNClassifier().fit(frame, labels), path := tmp_path / "model")
    loaded = load(path)
    _, check = mapped_model(path)
    save(model, path)  # which replaces the file
    check()
    _, check = mapped_model(path)
    path.write_bytes(bytes(path.stat().st_size))
    os.utime(path, (1, 1))
    with pytest.raises(InputError, match="written to while it was in use"):
        check()
    save(loaded, path)
    path.write_bytes(b"")
    assert np.array_equal(loaded.predict_proba(frame), model.predict_proba(frame))


def test_other_files_are_refused_by_name(tmp_path):
    header, data = taken_apart(SAVED / "knn.model")
    (tmp_path / "pickle").write_bytes(pickle.dumps(KNNClassifier()))
    huge = header | {"arrays": [{"name": "numbers", "dtype": "<f8", "shape": [len(data)] * 4}]}
    for path, message, looks_right in [
        (tmp_path / "pickle", "not a nearwood model", False),
        (tmp_path / "absent", "cannot read", False),
        (tmp_path, "cannot read", False),
        (put_together(tmp_path / "new", header, data, version=999), "newer.*upgrade", True),
        (put_together(tmp_path / "huge", huge, data), "larger than the file", True),
        (put_together(tmp_path / "deep", "[" * 100_000, data), "not a sound model", True),
    ]:
        assert is_model_file(path) == looks_right
        with pytest.raises(InputError, match=message) as raised:
            load(path)
        assert str(path) in str(raised.value)


def with_a_strange_value(header, random):
    parent = header = copy.deepcopy(header)
    while True:
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        key = keys[random.integers(len(keys))]
        if not (isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.9):
            break
        parent = parent[key]
    if random.random() < 0.15:
        del parent[key]
    else:
        parent[key] = STRANGE[random.integers(len(STRANGE))]
    return header


def with_a_strange_cell(header, data, random):
    data, start, arrays = bytearray(data), 0, []
    for entry in header["arrays"]:
        arrays.append(
            np.frombuffer(data, entry["dtype"].replace("b1", "u1"), np.prod(entry["shape"], dtype=int), start)
        )
        start += arrays[-1].nbytes
    arrays = [array for array in arrays if array.size]
    array = arrays[random.integers(len(arrays))]
    floats = [np.nan, np.inf, -np.inf, 0, -1, 5e-324, 1.7e308, -1.7e308]
    values = floats if array.dtype.kind == "f" else [-2, -1, 0, 1, 2, 3, 7, 2**31 - 1, -(2**31), 2**63 - 1]
    array[random.integers(array.size) if random.random() < 0.7 else slice(None)] = np.array(random.choice(values))
    return bytes(data)


def use(saved, random):
    model, columns = saved.model, saved.model.schema.columns
    cells = [random.integers(-2, len(c.levels), 9) if c.is_categorical else random.normal(size=9) for c in columns]
    table = Table.from_columns(model.schema, cells)
    winners, probabilities, _ = model.predict(table, 1, detailed=True)
    if probabilities is not None:
        assert ((winners >= 0) & (winners < len(model.target.classes))).all()
        assert probabilities.shape == (9, len(model.target.classes))
    assert as_frame({"prediction": replace(model.target, values=winners)}).height == 9
    assert explanation_text(explain_row(model, table[0], 1, str, saved.row_numbers, saved.row_names, 1))
    if model.kind is TREE:
        assert all(export(model) for export in (to_python, to_sql, to_text))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # scales and weights at the ends of float64 overflow
@pytest.mark.parametrize("kind", [*KINDS, "AutoKNNClassifier", "AutoKNNRegressor", "KNNRegressor", "TreeRegressor"])
def test_a_file_with_a_valid_checksum_is_refused_or_works(kind, tmp_path, rounds=500):
    path, random, used = SAVED / f"{kind}.model", np.random.default_rng(0), 0
    if kind not in KINDS:
        size, wood = random.normal(size=80), random.choice(["oak", "elm", "fir"], 80)
        X, y = pd.DataFrame({"id": [f"R{at}" for at in range(80)], "size": size, "wood": wood}), size + (wood == "oak")
        nearwood.save(getattr(nearwood, kind)().fit(X, y if "Regressor" in kind else y > 0), path := tmp_path / "new")
    (header, data), version = taken_apart(path), version_of(path)
    for turn in range(rounds):
        if turn % 2:
            path = put_together(tmp_path / "model", with_a_strange_value(header, random), data, version)
        else:
            path = put_together(tmp_path / "model", header, with_a_strange_cell(header, data, random), version)
        try:
            use(load_model(path), random)
        except InputError:
            continue
        used += 1
    assert 0.02 < used / rounds < 0.9
