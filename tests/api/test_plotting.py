import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import nearwood as nw
from nearwood.render.palette import colour, tint

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def penguins(project_root):
    X = pd.read_csv(project_root / "samples" / "penguins.csv")
    return X, X.pop("species")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def texts(ax):
    return [text.get_text() for text in ax.texts]


def class_at(ax, x, y):
    image = ax.images[0]
    (left, right, bottom, top), (rows, columns, _) = image.get_extent(), image.get_array().shape
    fill = image.get_array()[int((y - bottom) / (top - bottom) * rows), int((x - left) / (right - left) * columns)]
    return [tint(colour(code), 0.22) for code in range(8)].index(to_hex(fill).upper())


def test_the_tuning_plot_shows_the_scores_and_rings_the_best(penguins):
    tuning, given = nw.tune(nw.KNNClassifier(), *penguins, largest=8), Figure().add_subplot()
    for ax in (nw.plot_tune(tuning), nw.plot_tune(nw.KNNClassifier(), *penguins, largest=8, ax=given)):
        held_out, training, ring = ax.lines
        assert held_out.get_ydata().tolist() == tuning.held_out.tolist()
        assert training.get_ydata().tolist() == tuning.training.tolist()
        assert ring.get_xydata().tolist() == [[tuning.best, tuning.best_score]]
    assert ax is given


def test_learning_curves_have_a_band_for_each_k(penguins):
    ax = nw.plot_learning(nw.KNNClassifier(), *penguins, ks=[1, 15], steps=3, repeats=2)
    assert (legend(ax), len(ax.collections)) == (["k = 1", "k = 15"], 2)


def test_roc_curves_are_complete_and_agree_with_scikit_learn(penguins):
    X, y = penguins[0][["body_mass_g"]], penguins[1]
    model = nw.KNNClassifier(9).fit(X[::2], y[::2])
    ax, shares = nw.plot_roc(model, X[1::2], y[1::2]), model.predict_proba(X[1::2])
    for label, scores, name, line in zip(model.classes_, shares.T, legend(ax), ax.lines[1:], strict=True):
        assert name == f"{label} (AUC {roc_auc_score(y[1::2] == label, scores):.3f})"
        assert len(line.get_xdata()) == len(set(scores)) + 1


def test_models_drawn_on_the_same_axes_share_a_legend():
    X, y, ax = [[0], [1], [2], [3]], ["no", "no", "yes", "yes"], None
    for name, model in {"_tree": nw.TreeClassifier(0), "theirs": KNeighborsClassifier(1)}.items():
        ax = nw.plot_roc(model.fit(X, y), X, y, name=name, ax=ax)
    assert legend(ax) == ["_tree (AUC 0.500)", "theirs (AUC 1.000)"]
    assert len({line.get_color() for line in ax.lines}) == 3
    assert texts(ax) == ["4 test rows; yes is positive"]


def test_many_classes_keep_the_legend_short():
    X, y = np.random.default_rng(0).random((200, 2)), [f"${code}$ {'long' * 20}" for code in range(40)] * 5
    model = nw.TreeClassifier(3).fit(X, y)
    for ax in (nw.plot_roc(model, X, y), nw.plot_surface(model, X, y)):
        ax.figure.draw_without_rendering()
        assert len(legend(ax)) == 16
        assert ax.get_position().width > 0.4


@pytest.mark.parametrize(
    "model", [nw.TreeClassifier(), nw.KNNClassifier(1), nw.AutoKNNClassifier(), KNeighborsClassifier(1)], ids=repr
)
def test_the_surface_has_each_class_where_the_model_predicts_it(model):
    X = pd.DataFrame(itertools.product(range(8), [5], range(8)), columns=["a", "same", "b"])
    y = np.where(X["b"] > 3, "top", np.where(X["a"] > 3, "right", "left"))
    ax = nw.plot_surface(model.fit(X, y), X, y, ["b", 0])
    assert [class_at(ax, b, a) for b, a in ((1, 1), (1, 6), (6, 1))] == [0, 1, 2]
    assert (ax.get_xlabel(), ax.get_ylabel(), texts(ax)) == ("b", "a", ["1 other column at typical values"])


def test_kept_rows_are_outlined(penguins):
    X, y = penguins[0][["bill_length_mm", "body_mass_g"]].dropna(), penguins[1]
    model = nw.CondensedKNNClassifier().fit(X, y[X.index])
    ax = nw.plot_surface(model, X, y[X.index])
    outlined = np.concatenate([dots.get_offsets() for dots in ax.collections if dots.get_zorder() == 3])
    assert sorted(outlined.tolist()) == sorted(X.iloc[model.sample_indices_].to_numpy().tolist())
    assert legend(ax)[0] == f"{len(outlined)} kept"


def test_a_surface_over_categories_with_gaps_a_wild_value_and_a_new_class():
    X = pd.DataFrame({"wood": ["oak", "elm"] * 6, "size": [*range(10), None, 1e18]})
    model = nw.TreeClassifier().fit(X, ["hard", "soft"] * 6)
    ax = nw.plot_surface(model, X, ["hard", "soft"] * 5 + ["odd"] * 2)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["elm", "oak"]
    assert (class_at(ax, 0, 5), class_at(ax, 1, 5)) == (1, 0)
    assert (legend(ax), texts(ax)) == (["hard", "soft", "odd"], ["10 of 12 rows shown"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (None, "choose the two"),
        (["sex", "sex"], "two different"),
        ("sex", "two different"),
        ([0, "x"], "no column 'x'"),
    ],
)
def test_the_surface_needs_two_real_columns(penguins, columns, message):
    with pytest.raises(nw.InputError, match=message):
        nw.plot_surface(nw.TreeClassifier(1).fit(*penguins), *penguins, columns)


def test_the_tree_uses_real_names_and_yes_leads_up():
    model = nw.TreeClassifier().fit(pd.DataFrame({"$ per $": [1, 3, 3]}), ["_low", "high", "high"])
    heights = {text.get_text(): text.get_position()[1] for text in nw.plot_tree(model).texts}
    assert {r"\$ per \$ <= 2", "3 rows", "100% of 2 rows"} < set(heights)
    assert heights["yes"] < heights["no"]
    assert heights["_low"] < heights["high"]


def test_a_chain_is_drawn_in_part_or_refused():
    model = nw.TreeClassifier().fit(np.arange(5000)[:, None], np.arange(5000) % 2)
    assert "Depth 4999, 5,000 leaves; shown to depth 4" in texts(nw.plot_tree(model))
    with pytest.raises(nw.InputError, match="at most 20"):
        nw.plot_tree(model, depth=5000)


def test_the_tree_has_a_key_true_rates_and_every_long_condition_in_full():
    towns = [f"Town number {at}" for at in range(10)] * 20
    bad = (np.arange(200) % 2 == 0) & (np.arange(200) < 80)
    model = nw.TreeClassifier(1, class_weight="balanced").fit(
        pd.DataFrame({"town": towns}), np.where(bad, "bad", "good")
    )
    shown = texts(nw.plot_tree(model))
    assert {"40% of 100 rows", "0% bad of 100 rows"} < set(shown)
    assert shown.count("bad") == shown.count("good") == 2  # in a leaf, and in the key
    assert sum(f"Town number {at}" in " ".join(shown) for at in range(10)) == 5


def test_error_plots_show_each_row_but_a_wild_one():
    x = np.arange(100.0)[:, None]
    model, y = nw.KNNRegressor(1).fit(x, 2 * x[:, 0]), np.append(2 * x[:-1, 0] + 1, 1e18)
    predicted, residuals = nw.plot_predicted(model, x, y), nw.plot_residuals(model, x, y)
    assert predicted.collections[0].get_offsets().tolist() == [[2 * at + 1, 2 * at] for at in range(99)]
    assert residuals.collections[0].get_offsets().tolist() == [[2 * at, 1] for at in range(99)]
    assert max(*predicted.get_xlim(), *residuals.get_ylim()) < 300
