"""Lower bounds on the default score's mean AUC on real data.

The problems are those of `scripts/bench accuracy`. Its four seeds, which give the figures in
docs/benchmarks.md, are the first four here. The AUC of a single seed varies widely: from 0.70 to
1.00 on the wines. Each bound is a little below the measured mean, and for the data sets in the
manual it is above the manual's figure for method=rgraph.
"""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.metrics import roc_auc_score

from bench.accuracy.problems import SEEDS, sample_problem
from bench.matrices import load_fashion, load_fashion_classes


def compute_mean_auc(api, matrix, classes, inlier_class_count, outlier_fraction, seed_count):
    problems = [sample_problem(matrix, classes, inlier_class_count, outlier_fraction, seed)
                for seed in range(SEEDS.start, SEEDS.start + seed_count)]
    return np.mean([roc_auc_score(is_outlier, api.get_column(api.run_job(rows)["id"]))
                    for rows, is_outlier in problems])


def test_mean_auc_on_fashion_mnist(api):
    mean_auc = compute_mean_auc(api, load_fashion(10_000), load_fashion_classes(),
                                inlier_class_count=1, outlier_fraction=0.05, seed_count=8)
    assert mean_auc > 0.89


@pytest.mark.parametrize("load_table, inlier_class_count, outlier_fraction, seed_count, min_auc", [
    (datasets.load_wine, 1, 0.1, 16, 0.89),
    (datasets.load_iris, 1, 0.1, 16, 0.93),
    (datasets.load_breast_cancer, 1, 0.05, 16, 0.80),
    (datasets.load_digits, 3, 0.05, 8, 0.94),
], ids=["wine", "iris", "breast_cancer", "digits"])
def test_mean_auc_on_tables(api, load_table, inlier_class_count, outlier_fraction, seed_count,
                            min_auc):
    assert compute_mean_auc(api, *load_table(return_X_y=True), inlier_class_count,
                            outlier_fraction, seed_count) > min_auc


def test_blank_images_are_flagged_with_few_false_positives(api):
    images = load_fashion(10_000)[load_fashion_classes() == 0][:600].copy()
    images[0], images[1], images[2] = 128, 255, images[2] // 16
    flagged = api.get_column(api.run_job(images.reshape(-1, 28, 28))["id"], "outlier")
    assert flagged[:3].all() and flagged[3:].mean() < 0.02
