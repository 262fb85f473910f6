"""The assignment's questions that need a program."""

from functools import partial

import numpy as np
from cities import Cities
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from study import Study, error, errors

import nearwood as nw

DEPTHS = range(1, 16)
# The assignment's distance.
KNN = partial(nw.KNNClassifier, metric="euclidean", scale=None)
CNN = partial(nw.CondensedKNNClassifier, metric="euclidean", scale=None, method="one_pass")


def summary_statistics(study: Study) -> None:
    summary = nw.describe(nw.read_table(study.file("fluTrends.csv")))
    values = summary.overall
    print(f"minimum {values.min:g}, maximum {values.max:g}, mean {values.mean:.7g}, median {values.median:g}")
    print(f"mode {values.mode:g} ({values.mode_count} of {values.count} values), density mode {values.density_mode:g}")
    print("quantiles:", ", ".join(f"{percent}% {value:g}" for percent, value in values.quantiles.items()))
    print(f"highest mean {summary.highest_mean}, lowest mean {summary.lowest_mean}")
    print(f"highest variance {summary.highest_variance}, lowest variance {summary.lowest_variance}")


def data_visualization(study: Study) -> None:
    flu = nw.read_table(study.file("fluTrends.csv"))
    summary, percent = nw.describe(flu), "Illness percentage"
    for side, pair in (("highest", summary.most_correlated), ("lowest", summary.least_correlated)):
        print(f"{side} correlation: {pair.first} and {pair.second} ({pair.correlation:.3f})")
    for letter, plot, labels in (
        ("a", nw.plot_lines, {"xlabel": "Week", "ylabel": percent}),
        ("b", nw.plot_row_boxes, {"xlabel": "Week", "ylabel": percent}),
        ("c", nw.plot_histogram, {"xlabel": percent}),
        ("d", nw.plot_column_histograms, {"xlabel": percent}),
        ("e", nw.plot_least_correlated, {}),
        ("f", nw.plot_most_correlated, {}),
    ):
        ax = plot(flu)
        ax.set(**labels)
        study.save(ax, f"q1_2_{letter}")


def equality_stump(study: Study) -> None:
    X, y, *_ = study.cities()
    print(f"most common label: training error {error(nw.TreeClassifier(0).fit(X, y), X, y):.4f}")
    rounding = FunctionTransformer(lambda rows: np.round(np.asarray(rows)))
    stump = make_pipeline(rounding, nw.TreeClassifier(1, criterion="error", splits="equality")).fit(X, y)
    print(f"equality stump on rounded features: training error {error(stump, X, y):.4f}")
    study.save(nw.plot_surface(stump, X, y), "q2_equality_stump", "Equality stump on rounded features")


def threshold_stump(study: Study) -> None:
    X, y, *_ = study.cities()
    stump = nw.TreeClassifier(1, criterion="error").fit(X, y)
    print(f"threshold stump: training error {error(stump, X, y):.4f}")
    study.save(nw.plot_surface(stump, X, y), "q2_2_threshold_stump", "Threshold stump")


def depth_two_tree(study: Study) -> None:
    X, y, *_ = study.cities()
    tree = nw.TreeClassifier(2, criterion="error").fit(X, y)
    print(f"depth 2: training error {error(tree, X, y):.4f}\n\n{tree.to_python().rstrip()}")
    study.save(nw.plot_tree(tree), "q2_3_tree")
    study.save(nw.plot_surface(tree, X, y), "q2_3_surface")


def training_error_by_depth(study: Study) -> None:
    frame, y, *_ = study.cities()
    X = frame.to_numpy()
    makers = {
        "nearwood, error": partial(nw.TreeClassifier, criterion="error"),
        "nearwood, entropy": partial(nw.TreeClassifier, criterion="entropy"),
        "scikit-learn, entropy": partial(DecisionTreeClassifier, criterion="entropy", random_state=1),
    }
    curves = {name: [error(make(max_depth=d).fit(X, y), X, y) for d in DEPTHS] for name, make in makers.items()}
    _print_by_depth(curves)
    study.save(nw.plot_curves(DEPTHS, curves, "Depth of the tree", "Training error"), "q2_4_training_error")
    for name, make in makers.items():
        study.timed(f"2.4 fit 15 trees, {name}", lambda make=make: [make(max_depth=d).fit(X, y) for d in DEPTHS])


def training_and_testing(study: Study) -> None:
    cities = study.cities()
    print(f"depth 2, entropy: {errors(nw.TreeClassifier(2).fit(cities.X, cities.y), cities)}")


def error_curves(study: Study) -> None:
    X, y, X_test, y_test = study.cities()
    trees = [nw.TreeClassifier(depth).fit(X, y) for depth in DEPTHS]
    curves = {"training": [error(t, X, y) for t in trees], "test": [error(t, X_test, y_test) for t in trees]}
    _print_by_depth(curves)
    print(f"lowest test error {min(curves['test']):.4f} at depth {DEPTHS[np.argmin(curves['test'])]}")
    study.save(nw.plot_curves(DEPTHS, curves, "Depth of the tree", "Error"), "q3_1_error_curves")


def validation_set(study: Study) -> None:
    X, y, *_ = study.cities()
    first, second = (X[: len(y) // 2], y[: len(y) // 2]), (X[len(y) // 2 :], y[len(y) // 2 :])
    curves = {}
    for name, training, validation in (("first half trains", first, second), ("second half trains", second, first)):
        curves[name] = [error(nw.TreeClassifier(depth).fit(*training), *validation) for depth in DEPTHS]
        print(f"{name}: depth {DEPTHS[np.argmin(curves[name])]}, validation error {min(curves[name]):.4f}")
    folds = nw.tune(nw.TreeClassifier(), X, y, largest=DEPTHS[-1], folds=10)
    print(f"10-fold cross-validation: depth {folds.best}, validation error {1 - folds.best_score:.4f}")
    study.save(nw.plot_curves(DEPTHS, curves, "Depth of the tree", "Validation error"), "q3_2_validation_error")


def knn_prediction(study: Study) -> None:
    X, y, X_test, _ = cities = study.cities()
    makers = {"nearwood": KNN, "scikit-learn": KNeighborsClassifier}
    for name, make in makers.items():
        for k in (1, 3, 10):
            print(f"{name}, k={k}: {errors(make(k).fit(X, y), cities)}")
    for name, make in makers.items():
        model = make(1).fit(X, y)
        study.save(nw.plot_surface(model, X, y), f"q4_1_{name}", f"kNN, k = 1, {name}")
        study.timed(f"4.1 predict {len(X_test):,} rows, k=1, {name}", partial(model.predict, X_test))


def condensed_neighbors(study: Study) -> None:
    X, y, X_test, _ = cities = study.cities("Big1")
    models = {
        "condensed 1-NN": CNN(1),
        "full 1-NN": KNN(1),
        "tree": nw.TreeClassifier(),
        "scikit-learn 1-NN": KNeighborsClassifier(1),
        "scikit-learn tree": DecisionTreeClassifier(random_state=1),
    }
    _print_condensing("citiesBig1", models["condensed 1-NN"].fit(X, y), cities)
    for name, model in models.items():
        print(f"citiesBig1, {name}: {errors(model.fit(X, y), cities)}")
    study.save(nw.plot_surface(models["condensed 1-NN"], X, y), "q4_2_condensed")
    study.save(nw.plot_surface(models["scikit-learn tree"], X, y), "q4_2_tree")
    _condense_big2(study)
    for name, model in models.items():
        study.timed(f"4.2 fit {len(X):,} rows, {name}", partial(model.fit, X, y))
        study.timed(f"4.2 predict {len(X_test):,} rows, {name}", partial(model.predict, X_test))


def _condense_big2(study: Study) -> None:
    X, y, X_test, y_test = cities = study.cities("Big2")
    condensed, shuffled = CNN(1).fit(X, y), np.random.default_rng(0).permutation(len(y))
    _print_condensing("citiesBig2", condensed, cities)
    print(f"citiesBig2, condensed 1-NN: {errors(condensed, cities)}")
    print(f"citiesBig2, condensed 1-NN on shuffled rows: {errors(CNN(1).fit(X[shuffled], y[shuffled]), cities)}")
    print(f"citiesBig2, full 1-NN: {errors(KNN(1).fit(X, y), cities)}")
    study.save(nw.plot_surface(condensed, X, y), "q4_2_big2_training", "citiesBig2: training rows")
    study.save(nw.plot_surface(condensed, X_test, y_test), "q4_2_big2_test", "citiesBig2: test rows")


def _print_condensing(name: str, model: nw.CondensedKNNClassifier, cities: Cities) -> None:
    X, y, X_test, y_test = cities
    training, test = (model.predict(X) != y).sum(), (model.predict(X_test) != y_test).sum()
    kept = len(model.sample_indices_)
    print(f"{name}: {kept} of {len(y):,} rows kept, {training:,} training and {test:,} test mistakes")


def _print_by_depth(curves: dict[str, list[float]]) -> None:
    print("depth", *(f"{name:>8}" for name in curves), sep="  ")
    for depth, *rates in zip(DEPTHS, *curves.values(), strict=True):
        print(
            f"{depth:5}",
            *(f"{rate:{max(len(name), 8)}.4f}" for name, rate in zip(curves, rates, strict=True)),
            sep="  ",
        )


QUESTIONS = {
    "1.1": summary_statistics,
    "1.2": data_visualization,
    "2": equality_stump,
    "2.2": threshold_stump,
    "2.3": depth_two_tree,
    "2.4": training_error_by_depth,
    "3": training_and_testing,
    "3.1": error_curves,
    "3.2": validation_set,
    "4.1": knn_prediction,
    "4.2": condensed_neighbors,
}
