"""Benchmark matrices."""

import gzip
from pathlib import Path

import numpy as np

FASHION_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")


def normalize_rows(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def read_fashion_file(name, header_bytes):
    return np.frombuffer(gzip.decompress((FASHION_DIRECTORY / name).read_bytes())[header_bytes:],
                         np.uint8)


def load_fashion(rows):
    """Fashion-MNIST's test images or, for more than those 10,000, its training images."""
    part = "t10k" if rows <= 10_000 else "train"
    return read_fashion_file(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:rows]


def load_fashion_classes():
    """Returns the classes of the test images."""
    return read_fashion_file("t10k-labels-idx1-ubyte.gz", 8)


def make_subspaces(rows, cols, count=50, dimension=8, noise=0.1, fraction=0.05, seed=0):
    """Returns shuffled rows near random subspaces, and is_outlier for the isotropic rows."""
    rng = np.random.default_rng([rows, cols, seed])
    matrix = normalize_rows(rng.standard_normal((rows, cols), np.float32))
    order = rng.permutation(rows)
    outliers, inliers = np.split(order, [round(rows * fraction)])
    for members in np.array_split(inliers, count):
        basis, _ = np.linalg.qr(rng.standard_normal((cols, dimension), np.float32))
        weights = normalize_rows(rng.standard_normal((len(members), dimension), np.float32))
        matrix[members] = normalize_rows(weights @ basis.T + noise * matrix[members])
    return matrix, np.isin(np.arange(rows), outliers)


def make_embeddings(rows, cols):
    """Returns high-variance clusters with isotropic centres, so that the spectrum is flat."""
    rng = np.random.default_rng([rows, cols])
    topics = rng.standard_normal((max(rows // 25, 1), cols), np.float32)
    residuals = rng.standard_normal((rows, cols), np.float32)
    return normalize_rows(rng.choice(topics, rows) + residuals)


def make_decaying_spectrum(rows, cols):
    """Returns embeddings whose spectrum decays as 1/k, like those of trained networks."""
    rng = np.random.default_rng([rows, cols, 1])
    topics = rng.standard_normal((200, cols), np.float32)
    residuals = rng.standard_normal((rows, cols), np.float32)
    return (rng.choice(topics, rows) + residuals) / np.sqrt(
        np.arange(1, cols + 1, dtype=np.float32))


def make_anisotropic_embeddings(rows, cols):
    """Returns embeddings within about 15 degrees of each other, like a language model's."""
    return make_embeddings(rows, cols) / 5 + np.float32(cols**-0.5)


def make_noise(rows, cols):
    """Returns isotropic Gaussian noise, which gives the largest supports."""
    return np.random.default_rng([rows, cols]).standard_normal((rows, cols), np.float32)


def make_equidistant_rows(rows):
    """Returns equidistant rows, so that each row's support contains all other rows."""
    return np.hstack([np.ones((rows, 1)), np.eye(rows)])


def make_table(rows, cols, seed=0):
    """Returns correlated columns with different scales and offsets, and is_outlier. Every 50th row
    has one cell shifted by five standard deviations."""
    rng = np.random.default_rng([rows, cols, seed])
    factors = rng.normal(size=(rows, 3))
    matrix = factors @ rng.normal(size=(3, cols)) + 0.3 * rng.normal(size=(rows, cols))
    matrix /= matrix.std(axis=0)
    is_outlier = np.arange(rows) % 50 == 0
    matrix[is_outlier, rng.integers(cols, size=is_outlier.sum())] += 5
    return (matrix + rng.uniform(0, 20, cols)) * 10 ** rng.uniform(-1, 3, cols), is_outlier
