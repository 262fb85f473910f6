from sklearn.utils.estimator_checks import parametrize_with_checks

from nearwood import CondensedKNNClassifier, KNNClassifier, TreeClassifier


@parametrize_with_checks(
    [
        KNNClassifier(),
        KNNClassifier("auto", metric="euclidean", weights="distance"),
        CondensedKNNClassifier(),
        CondensedKNNClassifier(method="one_pass"),
        TreeClassifier(),
        TreeClassifier(criterion="gini"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
