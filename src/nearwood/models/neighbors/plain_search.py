"""The search written out in NumPy, for jobs too small to be worth loading Numba."""

import numpy as np

from nearwood.data.labels import Labels
from nearwood.models.neighbors.distance import Distance, Points
from nearwood.models.neighbors.found import Neighbors, Receiver
from nearwood.runtime.threads import run_all, spans

_PAIRS_AT_ONCE = 1 << 16


def plain_search(
    distance: Distance, rows: Points, labels: Labels, queries: Points, k: int, threads: int, receive: Receiver
) -> None:
    columns = Points(np.asfortranarray(rows.numbers), np.asfortranarray(rows.codes))
    classes = len(labels.classes)

    def search(span: slice) -> None:
        distances = distance.between(columns, Points(queries.numbers[span, None], queries.codes[span, None]))
        distances[np.isnan(distances)] = np.inf
        kth = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
        query, row = np.divmod(np.flatnonzero(distances <= kth), len(labels))
        # The sort is stable, so equally distant rows stay in row order.
        row = row[np.lexsort((distances[query, row], query))]
        listed = np.arange(len(query)) - np.searchsorted(query, query) < k
        nearest = row[listed].reshape(-1, k)
        unlisted = np.bincount(query[~listed] * classes + labels.codes[row[~listed]], minlength=len(kth) * classes)
        found = Neighbors(
            np.take_along_axis(distances, nearest, 1),
            nearest,
            labels.codes[nearest],
            unlisted.reshape(-1, classes).astype(np.int32),
        )
        receive(np.arange(span.start, span.stop), found)

    run_all(search, spans(len(queries.numbers), _PAIRS_AT_ONCE // len(labels)), threads)
