from sklearn.utils.estimator_checks import parametrize_with_checks

from nearwood import CondensedKNNClassifier, KNNClassifier, KNNRegressor, TreeClassifier, TreeRegressor


def known_failures(estimator):
    if getattr(estimator, "method", "") == "one_pass":
        return {"check_sample_weight_equivalence_on_dense_data": "it shuffles the rows"}
    if isinstance(estimator, KNNRegressor) and estimator.n_neighbors == "auto":
        return {"check_sample_weight_equivalence_on_dense_data": "tuning scores copies once, and weights in full"}
    return {}


@parametrize_with_checks(
    [
        KNNClassifier(),
        KNNClassifier("auto", metric="euclidean", weights="distance"),
        CondensedKNNClassifier(),
        CondensedKNNClassifier(method="one_pass"),
        TreeClassifier(),
        TreeClassifier(criterion="gini"),
        KNNRegressor(),
        KNNRegressor("auto", metric="euclidean", weights="distance"),
        TreeRegressor(),
        TreeRegressor(6, min_weight_fraction_leaf=0.01),
    ],
    expected_failed_checks=known_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
