"""Corrupt stored data is never served, and gives an error that identifies the resource."""

import json

import numpy as np
import pytest

from support.client import wait_until
from support.data import make_subspace_matrix
from support.jobs import execute_sql
from support.store import corrupt_blob, expect_startup_failure, list_blob_files

# Stored in the database; in a blob file (SQLite).
SMALL_SHAPE, LARGE_SHAPE = (100, 200), (300, 1001)


def test_corrupt_matrix_is_detected(start_server):
    server = start_server()
    matrices = [np.random.default_rng(0).normal(size=shape) for shape in (SMALL_SHAPE, LARGE_SHAPE)]
    datasets = [server.api.upload_dataset(matrix)["id"] for matrix in matrices]
    server.stop()
    for matrix, dataset in zip(matrices, datasets, strict=True):
        corrupt_blob(server, "matrix", dataset, matrix.nbytes - 1)
    api = server.start().api
    for matrix, dataset in zip(matrices, datasets, strict=True):
        api.get(f"/v1/datasets/{dataset}/rows/{len(matrix) - 1}").expect_problem(
            500, dataset, "damaged")
        assert api.get(f"/v1/datasets/{dataset}/rows/0").json["values"] == matrix[0].tolist()
        job = api.wait_for_job(api.submit_job(dataset)["id"])
        assert job["status"] == "failed" and dataset in job["error"]["detail"]
        api.delete(f"/v1/datasets/{dataset}").expect_status(204)


def test_corrupt_ids_and_results_are_detected(start_server):
    server = start_server()
    body = json.dumps(
        {"data": make_subspace_matrix().tolist(), "ids": [f"r{row}" for row in range(120)]})
    first, second = server.api.run_job(body), server.api.run_job(body)
    server.stop()
    corrupt_blob(server, "metadata", first["dataset"], 1000)
    corrupt_blob(server, "result", second["id"], 1000)
    api = server.start().api
    for part in ("/scores", "/rows/3", "/graph"):
        api.get(f"/v1/jobs/{first['id']}{part}").expect_problem(500, first["dataset"], "damaged")
        api.get(f"/v1/jobs/{second['id']}{part}").expect_problem(500, second["id"], "damaged")
    api.post(f"/v1/jobs/{second['id']}/score",
             make_subspace_matrix()).expect_problem(500, second["id"])
    assert {line["what"] for line in server.read_log("store_damaged")} == {
        f"dataset {first['dataset']}", f"job {second['id']}"}


def test_corrupt_model_is_rejected_and_replaceable(start_server):
    server = start_server()
    request = {"job": server.api.run_job(make_subspace_matrix())["id"]}
    server.api.request("PUT", "/v1/models/orders", json=request).expect_status(201)
    server.stop()
    corrupt_blob(server, "model_version", None, 5000)
    api = server.start().api
    api.post("/v1/models/orders/score",
             make_subspace_matrix()).expect_problem(500, "model orders, version 1")
    api.get("/v1/models/orders/export").expect_problem(500, "model orders, version 1")
    assert api.request("PUT", "/v1/models/orders", json=request).json["version"] == 2
    api.post("/v1/models/orders/score", make_subspace_matrix()).expect_status(200)


@pytest.mark.parametrize("table, change", [
    ("jobs", "summary = REPLACE(summary, ':0', ':1')"), ("jobs", "params = ''"),
    ("jobs", "dataset = 'x'"), ("datasets", "summary = REPLACE(summary, ':0', ':1')"),
    ("datasets", "row_count = 20, col_count = 120")])
def test_corrupt_record_returns_500_and_is_omitted_from_list(start_server, table, change):
    server = start_server()
    api = server.api
    corrupt_id, intact_id = (api.run_job(
        make_subspace_matrix())["id" if table == "jobs" else "dataset"] for _ in range(2))
    execute_sql(server, f"UPDATE {table} SET {change} WHERE id = '{corrupt_id}'")
    api.get(f"/v1/{table}/{corrupt_id}").expect_problem(500, corrupt_id, "damaged")
    assert [entry["id"] for entry in api.get(f"/v1/{table}").json[table]] == [intact_id]


def test_missing_or_misplaced_chunks_are_detected(start_server):
    server = start_server()
    first, second = (server.api.upload_dataset(make_subspace_matrix(seed=seed))["id"]
                     for seed in (0, 1))
    format_blob_query = "(SELECT id FROM blobs WHERE matrix = '{}')".format
    execute_sql(server, f"DELETE FROM pieces WHERE blob = {format_blob_query(first)}")
    server.api.get(f"/v1/datasets/{first}/rows/0").expect_problem(500, first)
    execute_sql(
        server,
        f"UPDATE pieces SET blob = {format_blob_query(first)}"
        f" WHERE blob = {format_blob_query(second)}")
    server.api.get(f"/v1/datasets/{first}/rows/0").expect_problem(500, first)


def test_corrupt_queued_job_does_not_block_queue(start_server):
    server = start_server()
    corrupt_id = server.api.run_job(make_subspace_matrix())["id"]
    execute_sql(server, "UPDATE jobs SET status = 'queued', finished_at = NULL, params = '{}'")
    server.api.run_job(make_subspace_matrix())
    assert execute_sql(server,
                       f"SELECT COUNT(*) FROM jobs WHERE id = '{corrupt_id}' AND status = 'failed'")
    server.api.delete(f"/v1/jobs/{corrupt_id}").expect_status(204)


class TestDataDirectory:
    @pytest.fixture
    def server(self, store, start_server):
        if store != "sqlite":
            pytest.skip("PostgreSQL looks after its own files")
        return start_server()

    @pytest.mark.parametrize("corruption", ["cut", "removed"])
    def test_blob_file_corrupted_at_runtime_is_detected(self, server, corruption):
        dataset = server.api.upload_dataset(np.random.default_rng(0).normal(size=LARGE_SHAPE))["id"]
        file, = list_blob_files(server)
        if corruption == "cut":
            file.write_bytes(b"")
        else:
            file.unlink()
        server.api.get(f"/v1/datasets/{dataset}/rows/0").expect_problem(500, dataset, "damaged")
        assert dataset in server.api.wait_for_job(
            server.api.submit_job(dataset)["id"])["error"]["detail"]

    def test_lost_database_fails_startup(self, server):
        server.api.upload_dataset(np.ones(LARGE_SHAPE))
        server.stop()
        (server.data_dir / "rgraph.db").write_bytes(b"")
        assert "truncated to zero bytes" in expect_startup_failure(server)
        (server.data_dir / "rgraph.db").unlink()
        assert "rgraph.db is missing" in expect_startup_failure(server)
        assert len(list_blob_files(server)) == 1

    def test_blob_files_are_deleted_with_data_and_orphans_at_startup(self, server):
        kept, deleted = (server.api.upload_dataset(np.ones(LARGE_SHAPE))["id"] for _ in range(2))
        server.api.delete(f"/v1/datasets/{deleted}").expect_status(204)
        wait_until(lambda: len(list_blob_files(server)) == 1)
        (server.data_dir / "blobs" / ("a" * 32)).write_bytes(b"left by a power cut")
        server.restart()
        assert len(list_blob_files(server)) == 1
        server.api.get(f"/v1/datasets/{kept}/rows/299").expect_status(200)

    def test_upload_is_stored_verbatim_unless_imputed(self, server):
        matrix = np.ones(LARGE_SHAPE)
        server.api.upload_dataset(matrix)
        assert list_blob_files(server)[0].read_bytes().startswith(b"\x93NUMPY")
        matrix[200, 5] = np.inf
        dropped = server.api.upload_dataset(matrix, missing="mean")["id"]
        before = server.api.get(f"/v1/datasets/{dropped}/rows/200").expect_status(200).json
        assert before["values"][5] == 1
        assert server.restart().api.get(f"/v1/datasets/{dropped}/rows/200").json == before
