"""The automatic flags find a group that the ranking separates, and survive resampling."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from bench.matrices import load_fashion, load_fashion_classes, make_subspaces, normalize_rows
from support.data import make_subspace_matrix

TROUSER, SNEAKER, BAG = 1, 7, 8


def sample_images(row_counts, rng):
    """`row_counts` maps each class to its number of images."""
    images, classes = load_fashion(10_000), load_fashion_classes()
    return np.vstack([images[rng.choice(np.flatnonzero(classes == label), count, replace=False)]
                      for label, count in row_counts.items()])


def make_embeddings(class_count, class_size, outlier_count, rng):
    """Returns nearly orthogonal classes of unequal spread, then single rows of other classes."""
    classes = np.repeat(range(class_count + outlier_count),
                        [class_size] * class_count + [1] * outlier_count)
    centres = normalize_rows(rng.normal(size=(classes[-1] + 1, 256)))
    spreads = rng.lognormal(-0.2, 0.15, len(centres))[classes]
    spreads *= rng.lognormal(0, 0.15, len(classes))
    noise = normalize_rows(rng.normal(size=(len(classes), 256)))
    return normalize_rows(centres[classes] + spreads[:, None] * noise), classes >= class_count


def get_flags(api, matrix):
    return api.get_column(api.run_job(matrix)["id"], "outlier").astype(bool)


@pytest.mark.parametrize("seed", range(3))
def test_small_group_is_flagged_next_to_long_tail(api, seed):
    flags = get_flags(api, sample_images({TROUSER: 700, BAG: 12}, np.random.default_rng(seed)))
    assert flags[700:].sum() >= 8 and flags[:700].mean() <= 0.05


@pytest.mark.parametrize("outlier_count", [30, 100, 140])
def test_large_group_is_flagged(api, outlier_count):
    matrix = make_subspace_matrix(400, 60, outlier_count, seed=outlier_count)
    matrix += 0.02 * np.random.default_rng(0).normal(size=matrix.shape)
    assert f1_score(np.arange(400) >= 400 - outlier_count, get_flags(api, matrix)) >= 0.95


def test_outliers_among_many_noisy_subspaces_are_flagged(api):
    matrix, is_outlier = make_subspaces(900, 20, 12, 5, 0.2, 0.1)
    assert f1_score(is_outlier, get_flags(api, matrix)) >= 0.75


@pytest.mark.parametrize(("class_count", "class_size", "outlier_count"),
                         [(3, 60, 90), (10, 40, 20), (60, 12, 20)])
def test_unrelated_embeddings_are_flagged(api, class_count, class_size, outlier_count):
    matrix, is_outlier = make_embeddings(class_count, class_size, outlier_count,
                                         np.random.default_rng(0))
    job = api.run_job(matrix)
    assert roc_auc_score(is_outlier, api.get_column(job["id"], "score")) >= 0.98
    assert f1_score(is_outlier, api.get_column(job["id"], "outlier").astype(bool)) >= 0.7
    assert get_flags(api, matrix[~is_outlier]).mean() <= 0.05


@pytest.mark.parametrize("row_counts", [{TROUSER: 600, BAG: 60}, {SNEAKER: 600, BAG: 20}])
def test_flags_survive_resampling(api, row_counts):
    rng = np.random.default_rng(0)
    images = sample_images(row_counts, rng)
    expected = get_flags(api, images)
    assert expected[600:].mean() >= 0.7
    for removed_count in (1, 30, 120):
        kept = rng.permutation(len(images))[removed_count:]
        assert f1_score(expected[kept], get_flags(api, images[kept])) >= 0.8


def test_one_extreme_cell_is_flagged_among_many_columns(api):
    matrix = np.random.default_rng(0).normal(50, 5, (400, 80))
    matrix[7, 3] = 100
    assert np.flatnonzero(get_flags(api, matrix)).tolist() == [7]
