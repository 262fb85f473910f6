"""Class scores that add up one effect per column, by ridge regression that learns its own penalties.

Least squares has a closed form for leaving a row out. That matters here: a row's own label pulls its fitted score
towards its class, and a distance judged on such scores would trust them too much.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearwood.neighbors.auto.shapes import Shape, TermKind
from nearwood.table.table import Table
from nearwood.table.target import Labels

MOST_SCORES = 12
_MOST_TERMS = 1200
_ROUNDS = 3
# The prior variance of a coefficient before any evidence, in about the units of log odds.
_FIRST_VARIANCES = {TermKind.SLOPE: 0.3, TermKind.BEND: 0.1, TermKind.GAP: 0.5, TermKind.LEVEL: 0.3}
# What the evidence may multiply it by. The first stands for no effect at all.
_FACTORS = 10.0 ** np.array([-5, -2.5, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2])
_IMAGINED_COUNTS = np.array([0.5] + [0.2] * (len(_FACTORS) - 1))
# However well the scores fit, this share of the classes' variance counts as noise.
_LEAST_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    spans: list[slice]  # each column's terms
    design: np.ndarray  # rows by terms, centred
    coefficients: np.ndarray  # terms by scores
    influence: np.ndarray  # rows by terms: how each row's residual moves the coefficients
    residuals: np.ndarray  # rows by scores, with the row left out
    precision: float  # of the noise

    def effects(self, terms: slice) -> np.ndarray:
        """Rows by scores: what these terms add."""
        return self.design[:, terms] @ self.coefficients[terms]

    def own_pull(self, terms: slice) -> np.ndarray:
        """The part of `effects` that each row's own label caused."""
        return np.einsum("ij,ij->i", self.design[:, terms], self.influence[:, terms])[:, None] * self.residuals


def fit_additive(table: Table, labels: Labels, shapes: list[Shape]) -> AdditiveFit | None:
    """One score for two classes, else one for each of the commonest. None if there are no terms, or too many."""
    ends = np.cumsum([len(shape.kinds) for shape in shapes]).tolist()
    if not 0 < ends[-1] <= _MOST_TERMS:
        return None
    design = np.hstack([shape.terms.at(table.column(n)) for n, shape in zip(table.schema.names, shapes, strict=True)])
    design -= design.mean(axis=0)
    keys = np.concatenate([at * len(TermKind) + shape.kinds for at, shape in enumerate(shapes)])
    block_keys, blocks = np.unique(keys, return_inverse=True)
    kinds = block_keys % len(TermKind)
    targets = _targets(labels)
    gram, moments, total = design.T @ design, design.T @ targets, (targets**2).sum()

    def solve(variances: np.ndarray, precision: float) -> tuple[np.ndarray, np.ndarray]:
        covariance = np.linalg.inv(gram * precision + np.diag(1 / variances[blocks]))
        return covariance, covariance @ moments * precision

    variances, precision = np.array([_FIRST_VARIANCES[kind] for kind in kinds.tolist()]), targets.size / total
    candidates = variances[:, None] * _FACTORS
    for _ in range(_ROUNDS):
        covariance, coefficients = solve(variances, precision)
        unexplained = total - (coefficients * (2 * moments - gram @ coefficients)).sum()
        freedom = len(blocks) - (np.diag(covariance) / variances[blocks]).sum()
        precision = targets.size * (1 - freedom / len(table)) / max(unexplained, _LEAST_NOISE * total)
        evidence = _log_evidence(covariance, coefficients, blocks, variances, candidates)
        # Part of a step only: each of two columns that say the same looks needless beside the other.
        variances = variances**0.3 * _likely_variances(evidence, candidates, kinds) ** 0.7
    covariance, coefficients = solve(variances, precision)
    influence = design @ (covariance * precision)
    leverage = np.einsum("ij,ij->i", design, influence) + 1 / len(table)
    residuals = (targets - design @ coefficients) / (1 - leverage[:, None])
    spans = [slice(start, end) for start, end in pairwise([0, *ends])]
    return AdditiveFit(spans, design, coefficients, influence, residuals, precision)


def _targets(labels: Labels) -> np.ndarray:
    """Centred class indicators, scaled so that small effects come out as log odds."""
    counts = labels.counts()
    present = np.count_nonzero(counts)
    scored = np.argsort(-counts, kind="stable")[: 1 if present == 2 else min(present, MOST_SCORES)]
    shares = counts[scored] / len(labels)
    return ((labels.values[:, None] == scored) - shares) / (shares * (1 - shares)).mean()


def _log_evidence(
    covariance: np.ndarray, coefficients: np.ndarray, blocks: np.ndarray, variances: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """Blocks by candidates: the log likelihood of each prior variance for a block, the other blocks' being fixed."""
    sizes = np.bincount(blocks)
    evidence = np.empty(candidates.shape)
    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        terms = (np.cumsum(sizes) - sizes)[chosen, None] + np.arange(size)
        spreads, axes = np.linalg.eigh(covariance[terms[:, :, None], terms[:, None, :]])
        # Along these axes the block's posterior is independent, so its present prior can be divided out.
        information = np.maximum(1 / spreads - 1 / variances[chosen, None], 0)[:, None]
        pulls = (((axes.mT @ coefficients[terms]) ** 2).mean(axis=2) / spreads**2)[:, None]
        tried = candidates[chosen, :, None]
        evidence[chosen] = (pulls * tried / (1 + tried * information) - np.log1p(tried * information)).sum(axis=2)
    return evidence * max(coefficients.shape[1] - 1, 1) / 2


def _likely_variances(evidence: np.ndarray, candidates: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Blocks of one kind share a prior over the candidates, so where most are noise each needs more proof."""
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    members = (kinds == np.arange(len(TermKind))[:, None]).astype(np.float64)
    prior = np.ones((len(TermKind), len(_FACTORS)))
    for _ in range(15):
        posterior = likelihood * prior[kinds]
        posterior /= posterior.sum(axis=1, keepdims=True)
        prior = members @ posterior + _IMAGINED_COUNTS
    # Between the mean, which leaves noise too much room, and the geometric mean, which leaves weak effects too little.
    return (posterior * candidates**0.25).sum(axis=1) ** 4
