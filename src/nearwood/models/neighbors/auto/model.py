"""The neighbour model that learns its distance, its k and its vote weights."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from nearwood.data.labels import ClassWeight, Labels
from nearwood.data.repeats import copy_groups
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.models.model import State, require_training_rows
from nearwood.models.neighbors.auto.encoding import Encoding
from nearwood.models.neighbors.auto.learning import Learned, learn
from nearwood.models.neighbors.distance import Distance
from nearwood.models.neighbors.found import Neighbors
from nearwood.models.neighbors.knn import KNNModel
from nearwood.models.neighbors.search import Searcher
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.threads import thread_count


@dataclass(frozen=True, eq=False)
class AutoModel:
    """Plain kNN over encoded rows. Its methods take and give the user's own columns."""

    kind: ClassVar[str] = "auto"

    table: Table  # the training rows as they were given
    encoding: Encoding
    searcher: Searcher  # over the encoded training rows
    k: int
    voting: Voting

    @classmethod
    def fit(
        cls,
        table: Table,
        labels: Labels,
        *,
        n_neighbors: int | str | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
    ) -> Self:
        """k is learned too, unless `n_neighbors` is a number."""
        require_training_rows(table, labels)
        threads = thread_count(n_jobs)
        class_weights = None if class_weight is None else labels.class_weights(class_weight)
        learned = learn(table, labels, copy_groups(table, labels), n_neighbors, class_weights)
        own_table = Table(table.schema, table.numbers.copy("K"), table.codes.copy("K"))
        return cls._over_rows(own_table, labels, learned, threads)

    @classmethod
    def _over_rows(cls, table: Table, labels: Labels, learned: Learned, threads: int) -> Self:
        encoding, k, voting = learned
        engine = KNNModel.with_distance(encoding.apply(table, threads), labels, encoding.distance, k, voting)
        return cls(table, encoding, engine.searcher, k, voting)

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def labels(self) -> Labels:
        return self.searcher.labels

    @property
    def classes(self) -> np.ndarray:
        return self.labels.classes

    @property
    def distance(self) -> Distance:
        """Between encoded rows."""
        return self.searcher.distance

    @property
    def learned(self) -> bool:
        """False where the plain distance did as well, and was kept."""
        return self.encoding.learned

    def importances(self) -> np.ndarray:
        """Each column's share of the distance between two training rows, on average. They add up to 1."""
        return self.encoding.importances.copy()

    def column_terms(self, query: Table, rows: np.ndarray) -> np.ndarray:
        """Rows by columns: what each column adds to the distance from one query to these training rows."""
        return self.encoding.column_terms(query, self.table[rows])

    def training_rows(self, rows: slice | np.ndarray = slice(None)) -> Table:
        return self.table[rows]

    def row_numbers(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def encoded(self, table: Table, n_jobs: int | None = None) -> Table:
        """These rows as `searcher` takes them."""
        return self.encoding.apply(table, thread_count(n_jobs))

    def neighbors(self, table: Table, k: int | None = None, n_jobs: int | None = None) -> Neighbors:
        return self._engine.neighbors(self.encoded(table, n_jobs), k, n_jobs)

    def nearest_rows(
        self, table: Table | None, k: int | None = None, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers. With no table, those of the training rows, each leaving itself out."""
        return self._engine.nearest_rows(None if table is None else self.encoded(table, n_jobs), k, n_jobs)

    def predict(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        return self._engine.predict(self.encoded(table, n_jobs), n_jobs)

    def predict_with_probabilities(self, table: Table, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        return self._engine.predict_with_probabilities(self.encoded(table, n_jobs), n_jobs)

    @property
    def _engine(self) -> KNNModel:
        return KNNModel(self.encoding.schema, self.searcher, None, self.k, self.voting, None)

    def state(self) -> State:
        """That of a plain model over the same rows, and the encoding."""
        plain = KNNModel.with_distance(self.table, self.labels, self.encoding.plain, self.k, self.voting, "standard")
        settings, arrays = plain.state()
        return State(settings, arrays | self.encoding.arrays())

    @classmethod
    def from_state(cls, schema: Schema, classes: np.ndarray, state: State) -> Self:
        plain = KNNModel.from_state(schema, classes, state)
        learned = Learned(Encoding.from_state(schema, plain.distance, state), plain.k, plain.voting)
        return cls._over_rows(plain.training_rows(), plain.labels, learned, thread_count(None))
