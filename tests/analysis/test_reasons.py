import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor

import nearwood

MODELS = [
    nearwood.KNNClassifier(7),
    nearwood.CondensedKNNClassifier(3),
    nearwood.AutoKNNClassifier(),
    nearwood.TreeClassifier(5),
    nearwood.KNNRegressor(7),
    nearwood.AutoKNNRegressor(),
    nearwood.TreeRegressor(5),
]


def customers(rows, noise=0):
    random = np.random.default_rng(rows)
    X = pd.DataFrame({"customer_id": [f"C{at}" for at in range(rows)], "calls": random.poisson(2, rows) * 1.0})
    X["plan"] = random.choice(["basic", "world", None], rows, p=[0.7, 0.2, 0.1])
    X["rare"] = np.where(random.random(rows) < 0.7, np.nan, random.integers(3, size=rows))
    X = X.join(pd.DataFrame(random.normal(size=(rows, noise))).add_prefix("noise"))
    return X, 3.0 * (X["plan"] == "world") + 2.0 * (X["calls"] > 3) + random.normal(size=rows) / 2


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_reason_is_the_change_from_resetting_one_cell(model, tmp_path):
    (X, y), queries = customers(301), customers(40)[0]
    model.fit(X, y if is_regressor(model) else y > 1.5)

    def answers(rows):
        if is_regressor(model):
            return model.predict(rows)
        return model.predict_proba(rows)[np.arange(40), model.predict(queries).astype(int)]

    usual = {"customer_id": "C0", "calls": X["calls"].median(), "plan": "basic", "rare": np.nan}
    expected = np.transpose([answers(queries) - answers(queries.assign(**{name: usual[name]})) for name in X])
    assert np.abs(expected).max() > 0.3
    nearwood.save(model, tmp_path / "model")
    for each in (model, nearwood.load(tmp_path / "model")):
        np.testing.assert_allclose(nearwood.reasons(each, queries), expected, atol=1e-12)


@pytest.mark.parametrize("model", [nearwood.AutoKNNClassifier(), nearwood.TreeClassifier(6)], ids=repr)
def test_the_cause_is_found_among_sixty_columns(model):
    (X, y), queries = customers(1500, 60), customers(300, 60)[0]
    queries = queries[(queries["plan"] == "world") & (queries["calls"] < 3)]
    effects = nearwood.reasons(model.fit(X, y > 1.5), queries)
    assert np.mean(X.columns[effects.argmax(axis=1)] == "plan") > 0.95


def test_predict_writes_reasons_in_the_files_own_spelling(tmp_path, capsys):
    from nearwood.cli import main

    rows = [
        f'"${1000 * size:,}",{town},{size + 5 * (town == "Ely")}.5'
        for size in range(1, 10)
        for town in ("Ely", "Ayr", "Ayr")
    ]
    (tmp_path / "train.csv").write_text("\n".join(["Tax Paid,town,y", *rows]))
    (tmp_path / "new.csv").write_text('town,tax_paid\nELY,"$7,000"\nAyr,"$5,000"\nAyr,"$1,000"')
    words = ["regress", str(tmp_path / "train.csv"), str(tmp_path / "new.csv"), "-t", "y", "--model", "tree"]
    assert main([*words, "--reasons", "3"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "prediction,reason_1,effect_1,reason_2,effect_2",
        '12.5,town = ELY,5.0,"tax_paid = $7,000",2.0',
        "5.5,,,,",
        '1.5,"tax_paid = $1,000",-4.0,,',
    ]
