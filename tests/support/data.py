"""Small seeded matrices, and npy encoding."""

import io

import numpy as np


def encode_npy(matrix):
    buffer = io.BytesIO()
    np.save(buffer, matrix)
    return buffer.getvalue()


def make_subspace_matrix(rows=120, cols=20, outliers=6, subspaces=3, dimension=3, seed=0):
    """Returns unit rows on random subspaces. The last `outliers` rows are isotropic outliers."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(rows, cols))
    for part in np.array_split(np.arange(rows - outliers), subspaces):
        basis = rng.normal(size=(dimension, cols))
        matrix[part] = rng.normal(size=(len(part), dimension)) @ basis
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def make_noise(rows, cols, seed=0):
    return np.random.default_rng(seed).integers(-100, 100, size=(rows, cols), dtype=np.int8)
