"""Small files for the readers' tests, and what was read from them as plain values."""

import numpy as np

HEADER = ["kind", "place", "length", "mass"]
ROWS = [
    ["oak", "Île", 1.5, 3750],
    ["elm", "north", 2.25, 950],
    ["oak", "north", None, 12000],
    ["elm", "Île", -4.0, 4100],
    ["oak", None, 0.125, 3300],
]
EXPECTED = {name: [row[at] for row in ROWS] for at, name in enumerate(HEADER)}
CLEAN = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in [HEADER, *ROWS])


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def values(dataset):
    table = dataset.table
    found = {name: [table.cell(row, name) for row in range(len(table))] for name in table.schema.names}
    return found if dataset.labels is None else {dataset.target: np.asarray(dataset.labels).tolist(), **found}
