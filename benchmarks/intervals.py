"""How often the report's 95% interval holds the accuracy that its chosen model has on new rows."""

import numpy as np

from nearwood.analysis.comparison import compare
from nearwood.table.frames import as_labels, as_table
from nearwood.table.holdout import Examples
from nearwood.table.scores import ACCURACY

RUNS = {100: 500, 1000: 200}
NEW_ROWS = 10_000


def is_covered(rows: int, seed: int) -> bool:
    """Five columns, of which a line, a product or a threshold decides the class, with more or less noise."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows + NEW_ROWS, 5))
    a, b, c = numbers.T[:3]
    labels = [a + b / 2, a * b + c / 2, np.sign(a) + (b > 0.5)][seed % 3] + random.uniform(0.3, 1.5) * random.normal(
        size=len(a)
    ) > 0
    comparison = compare(Examples(as_table(numbers[:rows]), as_labels(labels[:rows])))
    model, (low, high) = comparison.fitted(comparison.best.name), comparison.expected(ACCURACY)[1]
    return bool(
        low <= np.mean(model.target.decoded(model.predict(as_table(numbers[rows:])).values) == labels[rows:]) <= high
    )


def markdown() -> str:
    lines = [
        f"| {rows:,} | {runs} | {np.mean([is_covered(rows, seed) for seed in range(runs)]):.1%} |"
        for rows, runs in RUNS.items()
    ]
    return "\n".join(["| rows | runs | covered |", "| ---: | ---: | ---: |", *lines])
