"""CatBoost at its defaults, with categories declared."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor


def for_catboost(frame: pd.DataFrame) -> pd.DataFrame:
    """It takes no gaps in a category."""
    names = list(frame.select_dtypes("category"))
    return (
        frame.astype(dict.fromkeys(names, object)).fillna(dict.fromkeys(names, "gap")).astype(dict.fromkeys(names, str))
    )


def catboost_answers(train: pd.DataFrame, target: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    """Numbers, or the probabilities of the sorted classes, for frames from `for_catboost`."""
    are_numbers, names = target.dtype.kind == "f", list(train.select_dtypes(exclude="number"))
    model = (CatBoostRegressor if are_numbers else CatBoostClassifier)(verbose=0, allow_writing_files=False)
    model.fit(train, target, cat_features=names)
    return model.predict(test) if are_numbers else model.predict_proba(test)
