"""The memory budget, which running jobs and the cache share."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import wait_until
from support.columnar import encode_parquet
from support.data import encode_npy, make_noise, make_subspace_matrix
from support.jobs import (
    execute_sql,
    get_job,
    get_metric,
    start_endless_job,
    wait_for_scores,
    wait_for_status,
)
from support.orders import encode_csv, make_orders
from support.raw_connection import RawConnection
from support.server import is_sanitized
from support.store import make_tmpfs_wrapper

MIB = 1 << 20

# Takes minutes, and its graph grows slowly enough to stay within a tight budget.
LONG_PARAMS = {"alpha": "exact"}


def make_long_matrix():
    return make_noise(12_000, 400)


def start_long_job(api):
    job = api.submit_job(api.upload_dataset(make_long_matrix())["id"], **LONG_PARAMS)
    return wait_for_status(api, job["id"], "running")


def get_required_bytes(new_server, matrix, params):
    """Returns a job's estimated memory in bytes, parsed from an undersized node's 413 reply."""
    with new_server(threads=1, memory_bytes=matrix.nbytes + MIB) as server:
        rejection = server.api.post("/v1/detect", matrix, **params)
    return int(
        re.search(r"about (\d+) MiB", rejection.expect_problem(413, "memory_bytes"))[1]) * MIB


@pytest.fixture(scope="module")
def required_bytes(new_server):
    return get_required_bytes(new_server, make_long_matrix(), LONG_PARAMS)


def test_job_is_queued_until_memory_is_available(start_server, required_bytes):
    api = start_server(threads=1, memory_bytes=2 * required_bytes - 2 * MIB).api
    first = start_long_job(api)
    second = api.submit_job(first["dataset"], **LONG_PARAMS)["id"]
    api.run_job(make_subspace_matrix())  # submitted later, but fits next to the reservation
    assert get_job(api, second)["status"] == "queued"
    api.post(f"/v1/jobs/{first['id']}/cancel").expect_status(200)
    wait_for_status(api, second, "running")


@pytest.mark.cpu_intensive
def test_graph_exceeding_budget_fails_only_its_job(new_server, start_server):
    matrix, dense = make_noise(3000, 8), {"alpha": 4, "lambda": 0.05}
    api = start_server(threads=1, memory_bytes=get_required_bytes(new_server, matrix, dense)).api
    job = api.submit_job(api.upload_dataset(matrix)["id"], **dense)
    assert "memory budget" in wait_for_status(api, job["id"], "failed")["error"]["detail"]
    api.run_job(make_subspace_matrix())


def test_graph_exceeding_reservation_is_retried_with_more_memory(start_server, api):
    # Small per-job reservations.
    server = start_server(threads=1, memory_bytes="400MB", max_running_jobs=1000)
    matrix, dense = make_noise(1500, 8), {"lambda": 0.05}
    actual, expected = (wait_for_scores(client, client.run_job(matrix, **dense)["id"])
                        for client in (server.api, api))
    assert np.array_equal(actual, expected)
    assert execute_sql(server, "SELECT outgrown FROM jobs") > 0


def test_queued_job_fails_after_budget_is_reduced(start_server):
    server = start_server(threads=1)
    job = start_endless_job(server.api)["id"]
    server.settings["memory_bytes"] = 2 * MIB
    server.restart()
    assert "memory_bytes" in wait_for_status(server.api, job, "failed")["error"]["detail"]


def test_cache_stays_within_budget(start_server):
    server = start_server(memory_bytes=10 * MIB)
    for _ in range(4):
        server.api.upload_dataset((b"1," * 511 + b"0.1\n") * 1024)
        assert 4 * MIB <= get_metric(server, "cache_bytes") <= 10 * MIB


def test_cache_is_evicted_for_job(start_server, required_bytes):
    server = start_server(threads=1, memory_bytes=required_bytes + MIB)
    server.api.upload_dataset((b"1," * 1023 + b"0.1\n") * 1024)
    assert get_metric(server, "cache_bytes") >= 8 * MIB
    running = start_long_job(server.api)
    wait_until(lambda: get_job(server.api, running["id"])["progress"]["phase"] == "represent")
    assert get_metric(server, "cache_bytes") < 8 * MIB


def test_request_returns_503_while_job_reserves_memory(start_server, required_bytes):
    server = start_server(threads=1)
    wide = server.api.run_job(np.random.default_rng(0).normal(size=(100, required_bytes // 1600)))
    path, small = f"/v1/jobs/{wide['id']}", server.api.run_job(make_subspace_matrix())["id"]
    server.settings["memory_bytes"] = required_bytes + MIB
    api = server.restart().api
    running = start_long_job(api)
    wait_until(lambda: get_job(api, running["id"])["progress"]["phase"] == "represent")
    api.get_scores(small)
    api.get(f"{path}/rows/0").expect_problem(503, "memory_bytes")
    api.delete(f"/v1/jobs/{running['id']}").expect_status(204)
    wait_until(lambda: api.get(f"{path}/rows/0").status == 200)

    server.settings["memory_bytes"] = required_bytes // 5
    server.restart().api.get(f"{path}/rows/0").expect_problem(413, "memory_bytes")


def test_stored_reviews_count_in_the_budget(start_server):
    server = start_server(threads=1)
    job = server.api.run_job(encode_csv(make_orders(1000)))["id"]
    reviews = [{"row": row, "cells": {"city": "x" * 1000}} for row in range(1000)]
    path = f"/v1/jobs/{job}/reviews"
    server.api.request("PATCH", path, json={"reviews": reviews}).expect_status(200)
    server.settings["memory_bytes"] = 16 * MIB
    api = server.restart().api
    api.get(f"/v1/jobs/{job}/histogram").expect_status(200)
    api.get(path).expect_problem(413, "memory_bytes")


def test_default_budget_keeps_process_within_container(start_server):
    limit = 240 * MIB
    server = start_server(threads=2, wrapper=make_tmpfs_wrapper(
        "/sys/fs/cgroup", "1m", f"echo {limit} > /sys/fs/cgroup/memory.max"))
    budget = server.read_log("listening")[0]["memory_bytes"]
    assert budget == (240 - 104 - 2 * 4) * MIB * 3 // 4
    server.api.run_job(encode_parquet({"x": make_subspace_matrix().tolist()}))  # loads Arrow
    body = gzip.compress(encode_npy(np.ones((budget // 8000 * 6 // 10, 1000))), 1)
    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(server.api.upload_dataset, [body] * 3))
    assert is_sanitized() or server.get_peak_memory() < limit


def test_column_names_count_towards_budget(start_server):
    server = start_server(memory_bytes=4 * MIB)

    def make_wide_csv(cols):
        names = ",".join(f"c{i}".ljust(1000, "x") for i in range(cols))
        return "\n".join([names, *(",".join([str(k)] * cols) for k in (1, 2, 3))])

    server.api.upload_dataset(make_wide_csv(500))
    assert get_metric(server, "counted_bytes") > 500_000
    server.api.try_upload(make_wide_csv(6000)).expect_problem(413, "memory_bytes")


def test_unread_reply_releases_request_body(start_server):
    server = start_server(threads=1)
    job = server.api.run_job(make_subspace_matrix(6, 40, 0))["id"]
    body, before = encode_npy(np.ones((60_000, 40))), get_metric(server, "counted_bytes")
    with RawConnection(server, receive_buffer=4096) as connection:
        connection.send_headers("POST", f"/v1/jobs/{job}/score",
                                f"Content-Length: {len(body)}").send(body)
        connection.socket.recv(1)
        assert get_metric(server, "counted_bytes") - before < len(body) / 4
        wait_until(lambda: get_metric(server, "http_requests_in_flight") == 2)


def test_multi_member_gzip_is_limited_by_budget(start_server):
    api = start_server(memory_bytes=8 * MIB).api
    member = gzip.compress((b"0.1," * 999 + b"0.1\n") * 100)
    api.try_upload(member * 20 + gzip.compress(b"")).expect_problem(413, "memory_bytes")


def test_equidistant_rows_stay_within_budget(start_server):
    server = start_server(threads=4, memory_bytes=200 * MIB)
    matrix = np.hstack([np.ones((2100, 1)), np.eye(2100)]).astype("u1")
    server.api.run_job(matrix if not is_sanitized() else matrix[:300, :301])
    assert is_sanitized() or server.get_peak_memory() < 200 * MIB


def test_wide_matrix_with_few_rows_fits_small_budget(start_server):
    server = start_server(threads=4, memory_bytes="256MB")
    server.api.post("/v1/detect", make_noise(3, 200_000).astype("f4")).expect_status(200)


def test_deleted_data_is_evicted_from_cache(start_server):
    server = start_server()
    job = server.api.post("/v1/detect", make_subspace_matrix()).expect_status(200).json["id"]
    server.api.post(f"/v1/jobs/{job}/score", make_subspace_matrix(seed=1)).expect_status(200)
    assert get_metric(server, "cache_bytes") > 0
    wait_until(lambda: get_metric(server, "jobs_running") == 0)
    server.api.delete(f"/v1/jobs/{job}").expect_status(204)
    wait_until(lambda: get_metric(server, "cache_bytes") == 0)
