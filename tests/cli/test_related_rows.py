"""Wherever a command or its Python form holds rows out, related rows go together."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import nearwood as nw
from nearwood.cli import plot

RELATIONS = [("--group patient", {"group": "patient"}), ("--time visit", {"time": "visit"})]


@pytest.fixture
def visits(tmp_path):
    """Each patient's visits are alike and consecutive, and the outcomes are chance. Only a leak can predict them."""
    random, patient = np.random.default_rng(0), np.repeat(np.arange(150), 4)
    X = pd.DataFrame(random.normal(size=(150, 3))[patient] + random.normal(size=(600, 3)) / 1000, columns=list("abc"))
    X = X.assign(patient=[f"P{at}" for at in patient], visit=np.arange(600) * 1.5).round(5)
    y, cost = random.choice(["ill", "well"], 150)[patient], random.normal(size=150)[patient].round(5)
    X.assign(y=y, cost=cost).to_csv(tmp_path / "visits.csv", index=False)
    return X, y


@pytest.fixture
def drawn(nearwood, monkeypatch, visits):
    def run(line):
        plots = []
        monkeypatch.setattr(plot, "save_plot", lambda ax, _: plots.append(ax))
        assert nearwood(f"plot {line} -o plot.svg").status == 0
        return plots[0]

    return run


def curve(ax):
    return next(line for line in ax.lines if hasattr(line, "name")).get_ydata()


@pytest.mark.parametrize(("option", "relation"), RELATIONS)
def test_tuning_and_learning_curves_fall_to_chance_alike_in_python(nearwood, drawn, visits, option, relation):
    (X, y), model = visits, nw.KNNClassifier(1)
    X, training = X[["a", "b", "c", *relation.values()]], "visits.csv -t y --ignore cost,patient,visit"
    assert min(curve(drawn(f"tune {training} -k 1"))[0], curve(drawn(f"learning {training} -k 1"))[-1]) > 0.95
    tuning = nw.tune(model, X, y, largest=3, **relation)
    assert tuning.held_out.max() < 0.65
    assert json.loads(nearwood(f"tune {training} -k 3 --json {option}").out) == tuning.to_dict()
    assert list(curve(drawn(f"tune {training} -k 3 {option}"))) == list(tuning.held_out)
    learned = curve(nw.plot_learning(model, X, y, **relation))
    assert learned[-1] < 0.65
    assert list(curve(drawn(f"learning {training} -k 1 {option}"))) == list(learned)


@pytest.mark.parametrize(("option", "_"), RELATIONS)
def test_cross_validated_plots_fall_to_chance(drawn, option, _):
    def auc(option):
        line = next(line for line in drawn(f"roc visits.csv -t y {ignored},cost {option}").lines[1:])
        return np.trapezoid(line.get_ydata(), line.get_xdata())

    def error(option):
        dots = drawn(f"residuals visits.csv -t cost {ignored},y {option}").collections[0]
        return np.abs(dots.get_offsets()[:, 1]).mean()

    ignored = "-k 1 --ignore patient,visit"
    assert auc("") > 0.95 and auc(option) < 0.65
    assert error("") < 0.05 and error(option) > 0.7


def test_the_number_of_folds_holds_for_related_rows(visits):
    X, y = visits
    assert [nw.tune(nw.KNNClassifier(), X, y, time="visit", folds=folds).rows for folds in (2, 5)] == [300, 120]


def test_a_class_without_weight_leaves_the_groups_whole(visits):
    X, y = visits
    y = np.where(np.arange(600) < 4, "unknown", y)
    tree = nw.TreeClassifier(max_leaf_nodes="auto", class_weight={"unknown": 0})
    assert tree.fit(X.drop(columns="visit"), y, group="patient").get_n_leaves() == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tune visits.csv -t y -k 3 --validation visits.csv --in-order", "two ways to hold rows out"),
        ("plot learning visits.csv -t y -k 3 --validation visits.csv --in-order -o a.svg", "two ways to hold rows out"),
        ("plot roc visits.csv visits.csv -t y -k 1 --group patient -o a.svg", "two ways to hold rows out"),
        ("plot roc one.csv -t y -k 1 --group site -o a.svg", "every row is in the same group"),
        ("plot learning one.csv -t y -k 1 --time site -o a.svg", "every row has the same time"),
        ("tune one.csv -t y --group site", "every row is in the same group"),
        ("plot roc model.nw visits.csv --near-copies -o a.svg", "already fitted, so --near-copies"),
    ],
)
def test_relations_that_cannot_be_honoured_are_refused(nearwood, refusal, visits, tmp_path, line, message):
    (tmp_path / "one.csv").write_text("x,site,y\n" + "".join(f"{at / 3},7,{'ab'[at % 2]}\n" for at in range(9)))
    nearwood("fit visits.csv -t y -k 1 -o model.nw")
    assert message in refusal(line)


def test_a_plain_models_ranges_are_measured_with_the_groups_apart_even_after_pickling(visits, tmp_path):
    X, cost = visits[0].drop(columns="visit"), pd.read_csv(tmp_path / "visits.csv").cost
    leaky, apart = nw.KNNRegressor(1).fit(X[["a", "b", "c"]], cost), nw.KNNRegressor(1).fit(X, cost, group="patient")
    new = X.assign(a=-X.a)
    assert np.median(np.ptp(leaky.predict_interval(X[["a", "b", "c"]]), axis=0)) < 0.1
    low, high = pickle.loads(pickle.dumps(apart)).predict_interval(new)
    assert 0.8 < np.mean((low <= cost) & (cost <= high)) < 0.98


def test_a_score_is_taken_in_any_spelling(nearwood, visits):
    tuning = json.loads(nearwood("tune visits.csv -t y -k 3 --group patient --score Log_Loss --json").out)
    assert tuning["score"] == "log_loss"


@pytest.mark.parametrize("use", [nw.tune, nw.plot_learning, lambda model, X, y, **given: model.fit(X, y, **given)])
def test_a_relation_in_the_wrong_form_is_explained(visits, use):
    X, y = visits
    for given in ({"group": X.patient}, {"time": X.visit.to_numpy()}):
        with pytest.raises(nw.InputError, match="name of a column, not its values"):
            use(nw.KNNClassifier(), X, y, **given)
    with pytest.raises(nw.InputError, match="True or False"):
        use(nw.KNNClassifier(), X, y, in_order="visit")


@pytest.mark.parametrize(
    "model", [nw.AutoKNNRegressor(), nw.TreeRegressor(max_leaf_nodes="auto"), nw.KNNRegressor("auto")]
)
@pytest.mark.parametrize("relation", ["group", "time"])
def test_rows_of_one_group_or_moment_are_fitted_as_unrelated_ones(model, relation):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    y, new = X.pop("c") + 3 * X.a, X.assign(site=7) / 2
    unrelated = model.fit(X.assign(site=7)[["a", "b"]], y).predict_interval(new)
    assert np.array_equal(model.fit(X.assign(site=7), y, **{relation: "site"}).predict_interval(new), unrelated)


def test_the_learned_models_ranges_hold_for_new_groups():
    def rows(groups):
        group, own = np.repeat(np.arange(groups), 15), random.normal(size=(groups, 7))
        X = pd.DataFrame(own[group, :6], columns=list("abcdef")).assign(x=random.normal(size=len(group)), site=group)
        return X, X.x + X.a + own[group, 6] + random.normal(size=len(group)) / 10

    random, held = np.random.default_rng(0), []
    for _ in range(4):
        (X, y), (new, truth) = rows(50), rows(100)
        low, high = nw.AutoKNNRegressor().fit(X, y, group="site").predict_interval(new)
        held.append(np.mean((low <= truth) & (truth <= high)))
    assert 0.84 < np.mean(held) < 0.97


def test_python_weighs_rows_as_the_command_does(nearwood, drawn, visits, tmp_path):
    (X, y), weights = visits, np.linspace(0.5, 3, 600).round(3)
    (X := X[["a", "b", "c"]]).assign(y=y, w=weights).to_csv(tmp_path / "weighted.csv", index=False)
    tuning = nw.tune(nw.KNNClassifier(), X, y, largest=9, sample_weight=weights)
    assert json.loads(nearwood("tune weighted.csv -t y -k 9 --weight w --json").out) == tuning.to_dict()
    own = nw.plot_learning(nw.KNNClassifier(), X, y, sample_weight=weights)
    assert list(curve(drawn("learning weighted.csv -t y -k 5 --weight w"))) == list(curve(own))
    assert own.get_ylabel().endswith("weighted")
