import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearwood.api.neighbor_estimators import AutoKNNClassifier, AutoKNNRegressor


@pytest.fixture
def penguins(project_root):
    frame = pd.read_csv(project_root / "samples/penguins.csv")
    return frame.drop(columns="species"), frame["species"]


@parametrize_with_checks([AutoKNNClassifier(), AutoKNNRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_classifies_penguins_with_no_settings(penguins):
    assert cross_val_score(AutoKNNClassifier(), *penguins, cv=KFold(3, shuffle=True, random_state=0)).mean() > 0.97


def test_shows_what_it_learned(penguins):
    known = penguins[0].assign(species=penguins[1]).dropna()
    model = AutoKNNClassifier().fit(known.drop(columns="sex"), known["sex"])
    importances = pd.Series(model.feature_importances_, model.feature_names_in_)
    assert importances["body_mass_g"] > 3 * importances["year"]
    assert model.kneighbors(known.drop(columns="sex")[:2])[1].shape == (2, model.n_neighbors_)


def test_importances_need_a_fit():
    with pytest.raises(NotFittedError):
        _ = AutoKNNClassifier().feature_importances_
