"""Baseline detectors. Each takes a matrix and returns one score array per hyperparameter setting.

The benchmark reports the best setting for each family. The neighbour methods run on both raw and
standardised columns.
"""

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale

ITERATIONS = 40


def compute_row_norms(rows):
    return np.maximum(np.linalg.norm(rows, axis=1), 1e-12)


def project_to_principal_axes(matrix):
    """Returns the normalized rows in principal coordinates, and the singular values."""
    left, values, _ = np.linalg.svd(matrix / compute_row_norms(matrix)[:, None],
                                    full_matrices=False)
    kept = values > 1e-6 * values[0]
    return left[:, kept] * values[kept], values[kept]


def score_knn(matrix):
    """The mean distance to 5 and to 50 neighbours."""
    search = NearestNeighbors(n_neighbors=min(50, len(matrix) // 4))
    distances = search.fit(matrix).kneighbors()[0]
    return [distances[:, :5].mean(axis=1), distances.mean(axis=1)]


def score_standardised_knn(matrix):
    return score_knn(scale(matrix))


def score_mahalanobis(matrix):
    """On standardised columns, with a ridge of 0.1 and of 0.01."""
    left, values, _ = np.linalg.svd(scale(matrix) / len(matrix)**0.5, full_matrices=False)
    return [left**2 @ (values**2 / (values**2 + ridge)) for ridge in (0.1, 0.01)]


def score_lof(matrix):
    return [-LocalOutlierFactor(n_neighbors=20).fit(rows).negative_outlier_factor_
            for rows in (matrix, scale(matrix))]


def score_isolation_forest(matrix):
    return [-IsolationForest(random_state=0).fit(matrix).score_samples(matrix)]


def compute_reaper_distances(rows, dimension):
    """Minimises the sum of |x - P x| over 0 <= P <= I with trace P = dimension, by reweighted least
    squares. Each step sets P's eigenvalues by water-filling: max(0, 1 - level / value)."""
    distances = np.ones(len(rows))
    for _ in range(ITERATIONS // 4):
        values, vectors = np.linalg.eigh(rows.T / distances @ rows)
        descending = np.maximum(values[::-1], 1e-12)
        level = np.max((np.arange(1, len(values) + 1) - dimension) / np.cumsum(1 / descending))
        distances = np.maximum(
            compute_row_norms(rows @ vectors * (level / np.maximum(values, level))), 1e-6)
    return distances


def score_reaper(matrix):
    """Lerman, McCoy, Tropp and Zhang, 2015."""
    rows, values = project_to_principal_axes(matrix)
    return [compute_reaper_distances(rows, min(dimension, len(values) - 1))
            for dimension in (3, 15, 40)]


def shrink_singular_values(matrix, amount):
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    factors = np.maximum(1 - amount / np.sqrt(np.maximum(squares, 1e-24)), 0)
    return matrix @ (vectors * factors @ vectors.T)


def compute_sparse_row_errors(rows, scales, weight):
    """Returns the row norms of E that minimise |W|_* + weight * sum |E_i| subject to rows = W
    diag(scales) + E, by ADMM with an auxiliary variable J = W."""
    w, error, fit_dual, copy_dual = (np.zeros_like(rows) for _ in range(4))
    for penalty in np.geomspace(0.1, 100, ITERATIONS):
        copy = shrink_singular_values(w + copy_dual / penalty, 1 / penalty)
        w = ((rows - error + fit_dual / penalty) * scales + copy - copy_dual / penalty) / (
            scales**2 + 1)
        excess = rows - w * scales + fit_dual / penalty
        error = excess * np.maximum(1 - weight / penalty / compute_row_norms(excess), 0)[:, None]
        fit_dual += penalty * (rows - w * scales - error)
        copy_dual += penalty * (w - copy)
    return compute_row_norms(excess)  # ranks like E's row norms, without ties at 0


def score_outlier_pursuit(matrix):
    """Xu, Caramanis and Sanghavi, 2012: rows = low rank + a few rows of errors."""
    rows, _ = project_to_principal_axes(matrix)
    return [compute_sparse_row_errors(rows, 1, weight / len(rows)**0.5) for weight in (2, 4, 8)]


def score_lrr(matrix):
    """Liu, Lin and Yu, 2010: Outlier Pursuit with the rows as the low-rank part's dictionary."""
    rows, values = project_to_principal_axes(matrix)
    return [compute_sparse_row_errors(rows, values, weight / len(rows)**0.5)
            for weight in (1, 3, 9)]


BASELINES = {"kNN": score_knn, "Scaled kNN": score_standardised_knn,
             "Mahalanobis": score_mahalanobis, "LOF": score_lof, "IForest": score_isolation_forest,
             "REAPER": score_reaper, "OP": score_outlier_pursuit, "LRR": score_lrr}
