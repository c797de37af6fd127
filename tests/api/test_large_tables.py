"""A large table's graph is built on a sample, unless the graph changes its flags or ranking."""

import numpy as np
import pytest

from bench.matrices import make_subspaces

ROW_COUNT = 17_000


def make_readings(row_count, seed):
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).normal(size=(2, 8))
    return rng.normal(size=(row_count, 2)) @ mixing + 0.1 * rng.normal(size=(row_count, 8))


def get_top_rows(api, job, count):
    return api.get_scores(job["id"], sort="score", limit=count)["rows"]


def explain_row(api, job, row):
    return api.get(f"/v1/jobs/{job['id']}/rows/{row}").expect_status(200).json


def test_table_with_one_subspace_is_scored_without_its_graph(api):
    matrix = make_readings(ROW_COUNT, seed=1)
    matrix[:5] = 1.5 * np.random.default_rng(2).normal(size=(5, 8))
    matrix[-1] = matrix[-2]
    job = api.run_job(matrix, search="approximate")
    assert {row["row"] for row in get_top_rows(api, job, 5) if row["outlier"]} == set(range(5))
    assert job["result"]["outliers"] <= 0.01 * ROW_COUNT and job["result"]["duplicates"] == 1
    assert explain_row(api, job, ROW_COUNT - 1)["duplicate_of"] == ROW_COUNT - 2

    explanations = [explain_row(api, job, row) for row in range(5)]
    assert any(explanation["walk_mass"] == 0 for explanation in explanations)
    for explanation in explanations:
        assert set(explanation["evidence"]) == {"distance", "cell", "whitened"}
        assert explanation["represented_by"]

    api.request("PUT", "/v1/models/readings", json={"job": job["id"]}).expect_status(201)
    new_rows = np.vstack([matrix[:5] + 0.01, make_readings(300, seed=3)])
    rows = api.post("/v1/models/readings/score", new_rows).expect_status(200).json["rows"]
    flags = [row["outlier"] for row in rows]
    assert all(flags[:5]) and sum(flags[5:]) <= 9


@pytest.mark.cpu_intensive
def test_first_rows_are_those_of_an_exact_search(api):
    rng = np.random.default_rng(4)
    matrix = rng.normal(size=(ROW_COUNT, 6)) @ rng.normal(size=(6, 20))
    matrix += 0.5 * rng.normal(size=matrix.shape)
    exact_rows, default_rows = (
        {row["row"] for row in get_top_rows(api, api.run_job(matrix, search=search), 100)}
        for search in ("exact", "auto"))
    assert len(exact_rows & default_rows) >= 95


@pytest.mark.cpu_intensive
def test_table_with_many_subspaces_keeps_its_graph(api):
    matrix, is_outlier = make_subspaces(ROW_COUNT, 16, 12, 3, 0.02, 0.0005)
    job = api.run_job(matrix, search="approximate")
    rows = get_top_rows(api, job, int(is_outlier.sum()))
    assert all(is_outlier[row["row"]] and row["outlier"] for row in rows)
    assert "fit" in explain_row(api, job, rows[0]["row"])["evidence"]
