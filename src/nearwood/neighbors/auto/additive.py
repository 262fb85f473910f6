"""Scores that add up one effect per column, by ridge regression that learns its own penalties."""

from operator import add
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.shapes import TermKind

_ROUNDS = 3
# The prior variance of a coefficient before any evidence, as a share of the goals' own.
_FIRST_VARIANCES = np.array([0.06, 0.02, 0.1, 0.06])  # by TermKind
# What the evidence may multiply it by. The first stands for no effect at all.
_FACTORS = 10.0 ** np.array([-5, -2.5, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2])
_IMAGINED_COUNTS = np.array([0.5] + [0.2] * (len(_FACTORS) - 1))
# However well the scores fit, this share of the goals' variance counts as noise.
_LEAST_NOISE = 0.005


class Moments(NamedTuple):
    """Of some rows' terms and goals, both centred. They add up over rows."""

    gram: np.ndarray
    products: np.ndarray  # terms by scores
    squares: float
    rows: float

    def __add__(self, other: "Moments") -> "Moments":  # type: ignore[override]
        return Moments(*map(add, self, other))


class Ridge(NamedTuple):
    variances: np.ndarray  # each term's prior
    precision: float  # of the noise

    def covariance(self, moments: Moments) -> np.ndarray:
        return np.linalg.inv(moments.gram * self.precision + np.diag(1 / self.variances))

    def coefficients(self, moments: Moments) -> np.ndarray:
        """Terms by scores."""
        return np.linalg.solve(moments.gram + np.diag(1 / (self.variances * self.precision)), moments.products)


def likeliest_ridge(moments: Moments, keys: np.ndarray) -> Ridge:
    """Terms with one of the ascending `keys`, their column times 4 plus their kind, share a penalty."""
    block_keys, blocks = np.unique(keys, return_inverse=True)
    kinds, cells = block_keys % len(TermKind), moments.rows * moments.products.shape[1]
    variances, precision = _FIRST_VARIANCES[kinds], 1.0
    candidates = variances[:, None] * _FACTORS
    for _ in range(_ROUNDS if len(keys) else 0):
        covariance = Ridge(variances[blocks], precision).covariance(moments)
        coefficients = covariance @ moments.products * precision
        unexplained = moments.squares - (coefficients * (2 * moments.products - moments.gram @ coefficients)).sum()
        freedom = len(blocks) - (np.diag(covariance) / variances[blocks]).sum()
        precision = max(1 - freedom / moments.rows, 0.01) / max(unexplained / cells, _LEAST_NOISE)
        evidence = _log_evidence(covariance, coefficients, blocks, variances, candidates)
        # Part of a step only: each of two columns that say the same looks needless beside the other.
        variances = variances**0.3 * _likely_variances(evidence, candidates, kinds) ** 0.7
    return Ridge(variances[blocks], precision)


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
