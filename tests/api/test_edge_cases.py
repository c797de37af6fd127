"""Numerically extreme or degenerate but valid matrices are scored correctly."""

import numpy as np
import pytest

from bench.matrices import load_fashion
from support.data import make_subspace_matrix

RNG = np.random.default_rng(0)
SUBSPACES = make_subspace_matrix(400, 30, outliers=5,
                                 dimension=5)[::-1] + 0.01 * RNG.normal(size=(400, 30))
GAUSSIAN = RNG.normal(size=(400, 6))
GAUSSIAN[:5] += 12 * np.eye(6)[:5]


def append_column(matrix, column):
    return np.column_stack([matrix, np.broadcast_to(column, len(matrix))])


def append_duplicates(matrix, count, noise):
    return np.vstack([matrix, matrix[-1] + noise * RNG.normal(size=(count, matrix.shape[1]))])


# In each matrix, the first five rows are the outliers.
FIVE_OUTLIERS = {
    "huge values": SUBSPACES * 1e307,
    "tiny values": SUBSPACES * 1e-310,
    "a large offset": SUBSPACES + 1e6,
    "a small step on a large offset": GAUSSIAN * 1e-3 + 1e9,
    "units a hundredfold apart": SUBSPACES * np.geomspace(1, 100, 30),
    "units of any size": (GAUSSIAN + 5) * np.geomspace(1e-200, 1e200, 6),
    "a column of zeros": append_column(SUBSPACES, 0),
    "a large constant column": append_column(SUBSPACES, 2026),
    "a timestamp": append_column(SUBSPACES, 1.8e9 + 60 * RNG.permutation(400)),
    "mostly copies": append_duplicates(SUBSPACES, 1500, 0),
    "mostly near copies": append_duplicates(SUBSPACES, 1500, 1e-3),
    "only copies but five": append_duplicates(SUBSPACES[:6], 200, 0),
    "rows of zeros": np.vstack([np.zeros((2, 30)), SUBSPACES[2:]]),
    "one column": np.r_[[-40, -25, 25, 40, 60], GAUSSIAN[5:, 0]][:, np.newaxis],
    "two columns": np.vstack([[[9, 0], [0, 9], [-9, 0], [0, -9], [8, 8]], GAUSSIAN[5:, :2]]) + 20,
}

TINY_MATRICES = [
    [[1, 2], [1.1, 2], [50, 7]],
    [[1, 1], [1.1, 0.9], [0.9, 1], [1, 1.2], [10, 10]],
    [*([value] for value in range(1, 11)), [100]],
    [*([value, 2 * value] for value in range(1, 9)), [9, -4]],
    [[1, 2, 0], [2, 1, 0], [3, 5, 0], [4, 1, 0], [1, 6, 0], [5, 4, 0], [2, 3, 0], [1, 1, 9]],
]

FLOAT_MAX = np.finfo(float).max
DEGENERATE = {
    "equal": np.ones((50, 4)),
    "zeros": np.zeros((50, 4)),
    "orthogonal": np.eye(30),
    "at the range's ends": RNG.choice([-FLOAT_MAX, -5e-324, 0, 5e-324, FLOAT_MAX], (40, 5)),
}


@pytest.mark.parametrize("name", FIVE_OUTLIERS)
@pytest.mark.cpu_intensive
def test_outliers_rank_first_with_few_false_positives(api, name):
    job = api.run_job(FIVE_OUTLIERS[name])["id"]
    flagged = api.get_column(job, "outlier")
    assert flagged[:5].all() and flagged[5:].sum() <= 4
    assert set(np.argsort(-api.get_column(job))[:5]) == set(range(5))


@pytest.mark.parametrize("rows", TINY_MATRICES)
def test_outlier_is_flagged_in_tiny_matrix(api, rows):
    flagged = api.get_column(api.run_job(np.array(rows))["id"], "outlier")
    assert np.flatnonzero(flagged).tolist() == [len(rows) - 1]


@pytest.mark.parametrize("name", ["equal", "zeros", "orthogonal"])
def test_degenerate_matrix_has_no_outliers(api, name):
    assert api.run_job(DEGENERATE[name])["result"]["outliers"] == 0


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("params", [
    {"clusters": "auto"}, {"alpha": "exact", "merge_duplicates": False, "clusters": 3},
    *({"method": method} for method in ("rgraph", "l1", "cop", "tsc")),
], ids=str)
def test_score_is_never_nan(api, name, params):
    job = api.run_job(DEGENERATE[name], **params)["id"]
    new = api.post(f"/v1/jobs/{job}/score",
                   DEGENERATE[name][:3] / 2).expect_status(200).json["rows"]
    scores = np.r_[api.get_column(job), [row["score"] for row in new]]
    assert ((scores >= 0) & (scores <= 1)).all()
    api.get(f"/v1/jobs/{job}/rows/0").expect_status(200)


def test_blank_image_is_flagged_despite_uninformative_walk(api):
    images = load_fashion(2000).copy()
    images[7] = 0
    first = api.run_job(images)["result"]["top"][0]
    assert (first["row"], first["outlier"]) == (7, True)


def test_offset_cluster_is_not_merged_as_duplicates(api):
    matrix = np.random.default_rng(1).normal(size=(1000, 10))
    matrix[:100] += 6
    assert np.isnan(api.get_column(api.run_job(matrix)["id"], "duplicate_of")).all()
