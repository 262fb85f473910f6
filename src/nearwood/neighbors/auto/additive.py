"""The additive model: ridge regression whose penalties are chosen by marginal likelihood (empirical Bayes)."""

from operator import add
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.basis import TermKind

_ROUNDS = 3
# The prior variance of a coefficient before any evidence, as a share of the responses' own.
_INITIAL_VARIANCES = np.array([0.06, 0.02, 0.1, 0.06])  # by TermKind
# What the evidence may multiply it by. The first stands for no effect at all.
_FACTORS = 10.0 ** np.array([-5, -2.5, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2])
_PSEUDO_COUNTS = np.array([0.5] + [0.2] * (len(_FACTORS) - 1))
# However well the scores fit, this share of the responses' variance counts as noise.
_LEAST_NOISE = 0.005


class Moments(NamedTuple):
    """The sufficient statistics of some rows' centred terms and responses. They add up over rows."""

    gram: np.ndarray
    products: np.ndarray  # terms by scores
    squares: float  # the responses' sum of squares
    rows: float

    def __add__(self, other: "Moments") -> "Moments":  # type: ignore[override]
        return Moments(*map(add, self, other))


class Ridge(NamedTuple):
    variances: np.ndarray  # the prior variance of each term's coefficient
    precision: float  # of the noise

    def covariance(self, moments: Moments) -> np.ndarray:
        return np.linalg.inv(moments.gram * self.precision + np.diag(1 / self.variances))

    def coefficients(self, moments: Moments) -> np.ndarray:
        """Terms by scores."""
        return np.linalg.solve(moments.gram + np.diag(1 / (self.variances * self.precision)), moments.products)


def likeliest_ridge(moments: Moments, keys: np.ndarray) -> Ridge:
    """Fit the penalties. Terms with equal `keys` (ascending: 4 * column + kind) form a block, which shares one."""
    block_keys, blocks = np.unique(keys, return_inverse=True)
    kinds, cells = block_keys % len(TermKind), moments.rows * moments.products.shape[1]
    variances, precision = _INITIAL_VARIANCES[kinds], 1.0
    candidates = variances[:, None] * _FACTORS
    for _ in range(_ROUNDS if len(keys) else 0):
        covariance = Ridge(variances[blocks], precision).covariance(moments)
        coefficients = covariance @ moments.products * precision
        unexplained = moments.squares - (coefficients * (2 * moments.products - moments.gram @ coefficients)).sum()
        freedom = len(blocks) - (np.diag(covariance) / variances[blocks]).sum()
        precision = max(1 - freedom / moments.rows, 0.01) / max(unexplained / cells, _LEAST_NOISE)
        evidence = _log_evidence(covariance, coefficients, blocks, variances, candidates)
        # The update is damped, because each of two collinear columns looks needless beside the other.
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
        eigenvalues, axes = np.linalg.eigh(covariance[terms[:, :, None], terms[:, None, :]])
        # Along these axes the block's posterior is independent, so its present prior can be divided out.
        information = np.maximum(1 / eigenvalues - 1 / variances[chosen, None], 0)[:, None]
        signals = (((axes.mT @ coefficients[terms]) ** 2).mean(axis=2) / eigenvalues**2)[:, None]
        tried = candidates[chosen, :, None]
        evidence[chosen] = (signals * tried / (1 + tried * information) - np.log1p(tried * information)).sum(axis=2)
    return evidence * max(coefficients.shape[1] - 1, 1) / 2


def _likely_variances(evidence: np.ndarray, candidates: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Blocks of one kind share a prior over the candidates, fitted by EM, so many irrelevant ones shrink the rest."""
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    members = (kinds == np.arange(len(TermKind))[:, None]).astype(np.float64)
    prior = np.ones((len(TermKind), len(_FACTORS)))
    for _ in range(15):
        posterior = likelihood * prior[kinds]
        posterior /= posterior.sum(axis=1, keepdims=True)
        prior = members @ posterior + _PSEUDO_COUNTS
    # Between the mean, which leaves noise too much room, and the geometric mean, which leaves weak effects too little.
    return (posterior * candidates**0.25).sum(axis=1) ** 4
