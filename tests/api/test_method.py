"""Quality of scores, flags, clusters and evaluation metrics on seeded problems."""

import io

import numpy as np
import pytest
from scipy.io import mmread
from scipy.stats import spearmanr
from sklearn import metrics

from support.data import make_subspace_matrix
from support.jobs import get_warnings

ROWS, OUTLIERS = 600, 24
IS_OUTLIER = np.arange(ROWS) >= ROWS - OUTLIERS


def make_subspaces(seed=0, rows=ROWS, outliers=OUTLIERS):
    noise = np.random.default_rng(seed + 100).normal(size=(rows, 40))
    return make_subspace_matrix(rows, 40, outliers, subspaces=5, dimension=5,
                                seed=seed) + 0.01 * noise


def normalize_rows(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def get_graph(api, job):
    return mmread(io.BytesIO(api.get(f"/v1/jobs/{job['id']}/graph").body), spmatrix=False).toarray()


def make_unequal_subspaces(sizes, dimensions, seed):
    """Returns the rows and their subspace indices. The last subspace has full rank: the
    outliers."""
    rng = np.random.default_rng(seed)
    matrix = np.vstack([rng.normal(size=(size, dimension)) @ rng.normal(size=(dimension, 50))
                        for size, dimension in zip(sizes, [*dimensions, 50], strict=True)])
    noisy = normalize_rows(matrix) + 0.01 * rng.normal(size=matrix.shape)
    return noisy, np.repeat(range(len(sizes)), sizes)


@pytest.mark.cpu_intensive
def test_defaults_flag_outliers_with_few_false_positives(api):
    false_positive_rates = []
    for seed in range(6):
        job = api.run_job(make_subspaces(seed))
        flagged = api.get_column(job["id"], "outlier")
        assert flagged[IS_OUTLIER].all() and IS_OUTLIER[flagged].mean() >= 0.85
        assert not get_warnings(job)
        assert api.run_job(make_subspaces(seed, outliers=0))["result"]["outliers"] <= 0.005 * ROWS
        false_positive_rates.append(flagged[~IS_OUTLIER].mean())
    assert np.mean(false_positive_rates) <= 0.005


def test_sparse_subspaces_are_not_flagged_next_to_dense_one(api):
    matrix, subspace = make_unequal_subspaces([1500, 400, 200, 60], [3, 6, 8], seed=0)
    flagged = api.get_column(api.run_job(matrix)["id"], "outlier")
    assert flagged[subspace == 3].all() and flagged[subspace < 3].mean() < 0.02


@pytest.mark.parametrize("cols, offset", [(2, 0), (3, 50), (10, 3), (60, 0)])
def test_gaussian_data_has_few_flags_and_no_warning(api, cols, offset):
    job = api.run_job(np.random.default_rng(cols).normal(offset, 1, (1000, cols)))
    assert job["result"]["outliers"] <= 3
    assert not get_warnings(job)


def test_scores_are_independent_of_thread_count(api, start_server):
    matrix = make_subspaces(rows=1500)
    expected = api.get_column(api.run_job(matrix)["id"])
    for threads in (1, 5):
        other = start_server(threads=threads).api
        assert np.array_equal(other.get_column(other.run_job(matrix)["id"]), expected)


@pytest.mark.parametrize("noise", [0, 0.002])
def test_duplicate_does_not_mask_outlier(api, noise):
    matrix = make_subspaces()
    outlier_duplicates = matrix[IS_OUTLIER] + noise * np.random.default_rng(1).normal(
        size=(OUTLIERS, 40))
    job = api.run_job(np.vstack([matrix, outlier_duplicates]))
    rows = api.get_scores(job["id"])["rows"]
    assert all(row["outlier"] for row in rows[-2 * OUTLIERS:])
    assert [row["duplicate_of"] for row in rows] == [None] * ROWS + [*np.flatnonzero(IS_OUTLIER)]


def test_rescaled_row_is_outlier_and_not_duplicate(api):
    matrix = make_subspaces()
    rows = api.get_scores(
        api.run_job(np.vstack([matrix, 1000 * matrix[0], -matrix[1]]))["id"])["rows"]
    assert [rows[row]["outlier"] for row in (0, 1, -2)] == [False, False, True]
    assert all(row["duplicate_of"] is None for row in rows)


def test_near_duplicate_chain_is_not_merged_transitively(api):
    matrix = make_subspaces()
    chain = np.linspace(matrix[0], matrix[1], 200)
    original = api.get_column(api.run_job(np.vstack([matrix, chain]))["id"], "duplicate_of")[ROWS:]
    duplicates = np.flatnonzero(~np.isnan(original))
    originals = np.vstack([matrix, chain])[original[duplicates].astype(int)]
    assert np.linalg.norm(chain[duplicates] - originals, axis=1).max() < 0.2


@pytest.mark.parametrize("method, measure", [
    ("rgraph", lambda cosines, graph, mass: -mass),
    ("l1", lambda cosines, graph, mass: np.abs(graph).sum(axis=1)),
    ("cop", lambda cosines, graph, mass: -cosines.sum(axis=1)),
    ("tsc", lambda cosines, graph, mass: -cosines.max(axis=1)),
])
def test_alternative_methods_match_their_definitions(api, method, measure):
    matrix = make_subspaces()
    job = api.run_job(matrix, method=method)
    cosines = np.abs(normalize_rows(matrix) @ normalize_rows(matrix).T - np.eye(ROWS))
    expected = measure(cosines, get_graph(api, job), api.get_column(job["id"], "walk_mass"))
    assert spearmanr(api.get_column(job["id"]), expected)[0] > 0.9999


def test_explanation_attributes_corrupt_cell(api):
    matrix = make_subspaces() * np.geomspace(0.01, 1000, 40) + 7
    true_value = matrix[3, 1]
    matrix[3, 1] += 12 * matrix[:, 1].std()
    actual = api.get(f"/v1/jobs/{api.run_job(matrix)['id']}/rows/3").json
    assert actual["outlier"] and actual["deviations"][0]["column"] == 1
    assert abs(actual["deviations"][0]["expected"] - true_value) < (matrix[3, 1] - true_value) / 3


def test_new_rows_use_job_threshold(api):
    matrix = make_subspaces(rows=1000)
    is_new = (np.arange(1000) % 4 == 0) | (np.arange(1000) >= 1000 - OUTLIERS)
    job = api.run_job(matrix[~is_new])
    rows = api.post(f"/v1/jobs/{job['id']}/score", matrix[is_new]).expect_status(200).json["rows"]
    flagged = np.array([row["outlier"] for row in rows])
    assert flagged[-OUTLIERS:].all() and flagged[:-OUTLIERS].mean() < 0.02


@pytest.mark.parametrize("clusters", [4, "auto"])
@pytest.mark.parametrize("seed", range(2))
def test_clusters_match_subspaces(api, clusters, seed):
    matrix, true_labels = make_unequal_subspaces([900, 300, 100, 40, 30], [8, 3, 5, 4], seed)
    job = api.run_job(matrix, clusters=clusters)
    cluster, flagged = api.get_column(job["id"], "cluster"), api.get_column(job["id"], "outlier")
    assert np.array_equal(np.isnan(cluster), flagged)
    assert metrics.adjusted_rand_score(true_labels[~flagged], cluster[~flagged]) >= 0.97
    assert [np.nanmedian(cluster[true_labels == subspace]) for subspace in range(4)] == [0, 1, 2, 3]


def test_evaluation_matches_scikit_learn_with_ties(api):
    rng = np.random.default_rng(0)
    sampled_rows = rng.integers(ROWS, size=900)
    labels = IS_OUTLIER[sampled_rows] ^ (rng.random(900) < 0.2)
    job = api.run_job(make_subspaces()[sampled_rows])
    score, flagged = api.get_column(job["id"]), api.get_column(job["id"], "outlier")
    assert len(set(score)) < 600
    actual = api.post(f"/v1/jobs/{job['id']}/evaluate", json={"labels": labels.tolist()}).json
    expected = {
        "auc": metrics.roc_auc_score(labels, score),
        "average_precision": metrics.average_precision_score(labels, score),
        "precision": metrics.precision_score(labels, flagged),
        "recall": metrics.recall_score(labels, flagged),
        "f1": metrics.f1_score(labels, flagged),
        "best_f1": metrics.f1_score(labels, score > actual["best_f1_threshold"]),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    precision, recall, _ = metrics.precision_recall_curve(labels, score)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    assert actual["best_f1"] == pytest.approx(max(f1))
