"""What `nearwood report` does, as a pandas, scikit-learn and Matplotlib script: DATA TARGET PICTURE.

It leaves out the condensed and learned-distance models, which scikit-learn lacks, and the findings.
"""

import json
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay, balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, LearningCurveDisplay, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

# Far fewer settings than nearwood tries: every k to 50, and every depth.
SEARCHES = {
    "knn": (KNeighborsClassifier(metric="manhattan"), "model__n_neighbors", [1, 3, 5, 7, 10, 15, 20, 30, 40, 50]),
    "tree": (DecisionTreeClassifier(criterion="entropy"), "model__max_depth", [1, 2, 3, 4, 5, 6, 8, 10, 15, 20]),
}


def main(path: str, target: str, picture: str) -> None:
    X = pd.read_csv(path)
    classes, y = np.unique(X.pop(target), return_inverse=True)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )
    folds, scores = StratifiedKFold(5, shuffle=True, random_state=0), {}
    figure, rows = plt.subplots(len(SEARCHES), 4, figsize=(16, 8))
    for (name, (model, parameter, values)), axes in zip(SEARCHES.items(), rows, strict=True):
        search = GridSearchCV(Pipeline([("encoder", encoder), ("model", model)]), {parameter: values}, n_jobs=-1)
        shares = cross_val_predict(search, X, y, cv=folds, method="predict_proba")
        guesses = shares.argmax(axis=1)
        scores[name] = {"accuracy": (guesses == y).mean(), "balanced": balanced_accuracy_score(y, guesses)}
        axes[0].plot(values, search.fit(X, y).cv_results_["mean_test_score"])
        sizes = [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0]
        LearningCurveDisplay.from_estimator(
            search.best_estimator_, X, y, train_sizes=sizes, cv=folds, n_jobs=-1, ax=axes[1]
        )
        RocCurveDisplay.from_predictions(y == 1, shares[:, 1], ax=axes[2])
        ConfusionMatrixDisplay.from_predictions(y, guesses, display_labels=classes, ax=axes[3])
    figure.savefig(picture)
    print(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
