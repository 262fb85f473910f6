"""`nearwood classify --model knn -k 10` as a pandas and scikit-learn script: TRAIN TEST TARGET OUTPUT ALGORITHM."""

import sys

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def classify(train_path: str, test_path: str, target: str, output: str, algorithm: str) -> None:
    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    labels = train.pop(target)
    numbers = list(train.select_dtypes("number"))
    categories = [name for name in train if name not in numbers]
    columns = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    )
    columns.set_params(transformer_weights={"onehotencoder": 0.5})  # two levels differ in two one-hot columns
    search = KNeighborsClassifier(10, p=1, algorithm=algorithm, n_jobs=-1 if len(train) > 10_000 else None)
    predictions = make_pipeline(columns, search).fit(train, labels).predict(test)
    pd.DataFrame({"prediction": predictions}).to_csv(output, index=False)


if __name__ == "__main__":
    classify(*sys.argv[1:])
