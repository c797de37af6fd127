"""Labelled problems: for each family, a list of (matrix, is_outlier)."""

import numpy as np
from sklearn import datasets

from bench import matrices

SEEDS = range(300, 304)


def sample_problem(matrix, classes, inlier_class_count, fraction, seed, max_inliers=1000):
    """Samples up to `max_inliers` rows from `inlier_class_count` random classes, and outliers from
    the other classes so that they are `fraction` of the result."""
    rng = np.random.default_rng(seed)
    is_inlier = np.isin(classes, rng.choice(np.unique(classes), inlier_class_count, replace=False))
    inliers = rng.permutation(np.flatnonzero(is_inlier))[:max_inliers]
    outlier_count = round(len(inliers) * fraction / (1 - fraction))
    outliers = rng.permutation(np.flatnonzero(~is_inlier))[:outlier_count]
    rows = rng.permutation(np.concatenate([inliers, outliers]))
    return matrix[rows], ~is_inlier[rows]


def make_blobs(seed):
    """Returns spherical clusters of unequal sizes, with uniform outliers in their bounding box."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-5, 5, (6, 4))
    matrix = rng.choice(centres, 1000, p=np.arange(1, 7) / 21) + rng.normal(0, 0.5, (1000, 4))
    matrix[:30] = rng.uniform(-6, 6, (30, 4))
    return matrix, np.arange(1000) < 30


def make_builtin_problems():
    fashion = matrices.load_fashion(10_000), matrices.load_fashion_classes()
    digits, wines = datasets.load_digits(return_X_y=True), datasets.load_wine(return_X_y=True)
    generators = {
        "3 subspaces": lambda seed: matrices.make_subspaces(600, 60, 3, 5, 0.3, 0.2, seed),
        "15 subspaces": lambda seed: matrices.make_subspaces(1200, 20, 15, 5, 0.2, 0.1, seed),
        "Table, mixed units": lambda seed: matrices.make_table(1000, 12, seed),
        "Blobs, 4 columns": make_blobs,
        "Fashion-MNIST, 1 class": lambda seed: sample_problem(*fashion, 1, 0.05, seed),
        "Fashion-MNIST, 4 classes": lambda seed: sample_problem(*fashion, 4, 0.03, seed),
        "Digits, 3 classes": lambda seed: sample_problem(*digits, 3, 0.05, seed),
        "Wines, 1 class": lambda seed: sample_problem(*wines, 1, 0.1, seed),
    }
    return {name: [generate(seed) for seed in SEEDS] for name, generate in generators.items()}


def load_problems(directory):
    """Each .npz has the matrix X, and in y either 1 for an outlier or each row's class. Files with
    the same prefix before the first underscore are one family."""
    families = {}
    for path in sorted(directory.glob("*.npz")):
        archive = np.load(path)
        matrix, labels = archive["X"], archive["y"]
        inlier_class_count = min(3, len(np.unique(labels)) - 1)
        families.setdefault(path.stem.split("_")[0], []).extend(
            [(matrix, labels > 0)] if inlier_class_count == 1 else
            [sample_problem(matrix, labels, inlier_class_count, 0.1, seed) for seed in SEEDS])
    return families
