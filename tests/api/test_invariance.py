"""Invariances of the score, on seeded tables, vectors and counts."""

import numpy as np
import pandas as pd
import pytest

from support.data import make_subspace_matrix

METHODS = ["auto", "rgraph", "l1", "cop", "tsc"]


def make_skewed_table(seed, rows=700):
    rng = np.random.default_rng(seed)
    return np.exp(rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 6)) / 3
                  + 0.1 * rng.normal(size=(rows, 6)))


def make_vectors(seed):
    noise = np.random.default_rng(seed).normal(size=(400, 64))
    return make_subspace_matrix(400, 64, outliers=8, dimension=4, seed=seed) + 0.01 * noise


def make_counts(seed):
    """Returns Poisson counts, with many duplicate rows and tied distances."""
    return np.random.default_rng(seed).poisson(1, (500, 4)).astype(float)


def get_scores_and_flags(api, body, **params):
    rows = api.get_scores(api.run_job(body, **params)["id"])["rows"]
    return np.array([row["score"] for row in rows]), np.array([row["outlier"] for row in rows])


def assert_results_equal(actual, expected, order=slice(None)):
    assert np.abs(actual[0] - expected[0][order]).max() < 1e-5
    assert np.array_equal(actual[1], expected[1][order])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("make_matrix", [make_skewed_table, make_vectors, make_counts])
def test_scores_are_invariant_to_row_order(api, make_matrix, method):
    matrix = make_matrix(METHODS.index(method))
    order = np.random.default_rng(1).permutation(len(matrix))
    params = {"method": method, "alpha": 3}
    assert_results_equal(get_scores_and_flags(api, matrix[order], **params),
                         get_scores_and_flags(api, matrix, **params), order)


def test_row_order_invariance_with_categories_and_missing_values(api):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(make_skewed_table(2, 2500), columns=list("abcdef")).round(3)
    table["kind"] = np.where(table.a > 1, "large", rng.choice(["small", "tiny"], len(table)))
    table.loc[rng.random(len(table)) < 0.2, "b"] = np.nan
    order = rng.permutation(len(table))
    assert_results_equal(get_scores_and_flags(api, table.iloc[order].to_csv(index=False)),
                         get_scores_and_flags(api, table.to_csv(index=False)), order)


@pytest.mark.parametrize("make_matrix", [make_skewed_table, make_vectors, make_counts])
def test_scores_are_invariant_to_constant_column(api, make_matrix):
    matrix = make_matrix(3)
    assert_results_equal(get_scores_and_flags(api, np.insert(matrix, 2, 2016, axis=1)),
                         get_scores_and_flags(api, matrix))


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_invariant_to_column_units(api, seed):
    matrix = make_skewed_table(seed)
    units = 10.0 ** np.random.default_rng(seed).integers(-6, 7, matrix.shape[1])
    assert_results_equal(get_scores_and_flags(api, matrix * units),
                         get_scores_and_flags(api, matrix))


@pytest.mark.parametrize("params", [{}, {"method": "rgraph"},
                                    {"method": "rgraph", "merge_duplicates": False}], ids=str)
def test_duplicate_outlier_scores_similarly_as_new_row_and_after_refit(api, params):
    matrix = make_vectors(4)
    job = api.run_job(matrix, **params)["id"]
    new = api.post(f"/v1/jobs/{job}/score", matrix[-1:]).expect_status(200).json["rows"][0]
    scores, flags = get_scores_and_flags(api, np.vstack([matrix, matrix[-1]]), **params)
    assert new["outlier"] == flags[-1] and abs(new["score"] - scores[-1]) < 0.05
