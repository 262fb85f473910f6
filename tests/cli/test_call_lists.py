"""From a saved model to a list of customers, and the reasons for one of them."""

import io

import numpy as np
import pandas as pd
import pytest

from nearwood import InputError, load, reasons


@pytest.fixture
def customers(nearwood, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"C{at:03}" for at in range(200)], "calls": rng.integers(9, size=200)})
    frame["town"] = rng.choice(["Ayr", "Ely"], 200)
    frame["left"] = np.where(rng.random(200) < (frame["calls"] / 9) ** 3, "yes", "no")
    frame.to_csv(tmp_path / "customers.csv", index=False)
    assert nearwood("fit customers.csv -t left --max-leaves 4 --threshold 0.2 -o tree.nw").status == 0
    return frame


def test_a_share_of_the_rows_with_every_column(nearwood, customers):
    by_share, by_count = (nearwood(f"predict tree.nw customers.csv --top {top} --keep-all").out for top in ("10%", 20))
    listed = pd.read_csv(io.StringIO(by_share))
    assert by_share == by_count
    assert list(listed) == ["rank", "row", *customers, "prediction", "probability_yes"]
    assert listed[list(customers)].equals(customers.iloc[listed["row"] - 1].reset_index(drop=True))


def test_a_row_is_explained_by_its_identifier(nearwood, refusal, customers):
    assert nearwood("explain tree.nw customers.csv --id C041") == nearwood("explain tree.nw customers.csv --row 42")
    assert "no row with the identifier 'C999'" in refusal("explain tree.nw customers.csv --id C999")
    assert "choose one with --row" in refusal("explain tree.nw customers.csv --id town=Ely")


def test_the_text_has_every_leaf_and_the_threshold(nearwood, customers):
    text = nearwood("export tree.nw").out
    assert text.count(" rows)") == 4
    assert text.splitlines()[-1] == "(yes is predicted from a probability of 20.0% up)"


def test_reasons_line_up_with_the_columns_given_and_follow_one_class(nearwood, customers):
    model, shuffled = load("tree.nw"), customers[["town", "left", "calls", "id"]]
    effects = pd.DataFrame(reasons(model, shuffled, probability_of="yes"), columns=shuffled.columns)
    usual = model.predict_proba(customers.assign(calls=customers["calls"].median()))[:, 1]
    assert effects["calls"].to_numpy() == pytest.approx(model.predict_proba(customers)[:, 1] - usual)
    assert not effects[["id", "left"]].any(axis=None)
    with pytest.raises(InputError, match="no class 'maybe'"):
        reasons(model, shuffled, probability_of="maybe")
