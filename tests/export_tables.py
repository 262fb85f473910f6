"""Rows and texts for the tests of exports."""

import math
from datetime import datetime, timedelta

import polars as pl

AWKWARD = ["it's", 'say "hi"', "a\nb", "select", "class", "row", "x'); DROP TABLE t; --", "\\", "é ü", "1st", "*/ #"]
AWKWARD += ["float", "_number", '"""', "a b", "a_b", "\x1b[2J", "%s {0} ?", "None", "ﬁ"]


def mixed_frame(random, rows, gaps, unseen):
    """With `unseen`, cells also fall on the midpoints between training values."""
    start = datetime(2020, 2, 27)
    pools = {
        "size": [step / 20 for step in range(0, 13, 1 if unseen else 2)],
        "count": list(range(-4, 5, 1 if unseen else 2)),
        "wood": ["oak", "Oak ", "elm", "ash", "", "NULL"] + ["fir", "OAK"] * unseen,
        "code": [1.0, 2.5, 0.1] + [7.0] * unseen,
        "flag": [True, False],
        "day": [start.date() + timedelta(days) for days in range(0, 10, 1 if unseen else 3)],
        "moment": [start + timedelta(hours=hours) for hours in range(0, 60, 5 if unseen else 10)],
    }
    columns = {}
    for name, pool in pools.items():
        choices = pool + ([None, math.nan] if isinstance(pool[0], float) else [None]) * gaps
        columns[name] = [choices[at] for at in random.integers(len(choices), size=rows)]
    return pl.DataFrame(columns)
