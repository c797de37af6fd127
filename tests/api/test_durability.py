"""Acknowledged data survives shutdowns, SIGKILL and a full disk, and interrupted jobs resume."""

import concurrent.futures
import contextlib
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.client import wait_until
from support.data import make_subspace_matrix
from support.jobs import (
    ENDLESS_PARAMS,
    SLOW_PARAMS,
    execute_sql,
    get_job,
    get_metric,
    make_endless_matrix,
    make_slow_matrix,
    wait_for_checkpoint,
    wait_for_scores,
    wait_for_status,
)
from support.postgres import find_program, run_query
from support.store import expect_startup_failure, get_data_directory_bytes, make_tmpfs_wrapper


@pytest.fixture(scope="module")
def uninterrupted_scores(api):
    return wait_for_scores(
        api, api.submit_job(api.upload_dataset(make_slow_matrix())["id"], **SLOW_PARAMS)["id"])


def test_stored_data_survives_kill(start_server):
    server = start_server()
    matrix = make_subspace_matrix()
    dataset = server.api.upload_dataset(
        json.dumps({"data": matrix.tolist(), "ids": [f"é{row}" for row in range(len(matrix))]}))
    job = server.api.wait_for_job(server.api.submit_job(dataset["id"], clusters=3)["id"])["id"]
    paths = [f"/v1/datasets/{dataset['id']}", f"/v1/datasets/{dataset['id']}/rows/7", "/v1/jobs",
             *(f"/v1/jobs/{job}{part}" for part in ("", "/scores", "/graph", "/rows/119"))]

    def get_replies():
        scored = server.api.post(f"/v1/jobs/{job}/score", matrix[-9:] + 0.01)
        return [reply.expect_status(200).body for reply in [scored, *map(server.api.get, paths)]]

    before = get_replies()
    server.kill()
    server.start()
    assert get_replies() == before


def test_rows_spanning_chunks_round_trip(api):
    matrix = np.random.default_rng(0).normal(size=(300, 1001))
    dataset = api.upload_dataset(matrix)["id"]
    for row in (0, 130, 261, 299):  # rows 130 and 261 span a 1 MiB chunk boundary
        values = api.get(f"/v1/datasets/{dataset}/rows/{row}").expect_status(200).json["values"]
        assert values == matrix[row].tolist()


@pytest.mark.parametrize("stop_method", ["kill", "stop"])
def test_job_resumes_from_checkpoint(start_server, uninterrupted_scores, stop_method):
    server = start_server(threads=1, checkpoint_seconds=0.1)
    job = server.api.submit_job(server.api.upload_dataset(make_slow_matrix())["id"],
                                **SLOW_PARAMS)["id"]
    wait_for_checkpoint(server, 2)
    getattr(server, stop_method)()
    execute_sql(server, "UPDATE leases SET lease_until = 0")
    stored = execute_sql(server, "SELECT COUNT(*) FROM tasks WHERE done = 1")
    server.settings["threads"] = 2
    server.start()
    assert np.array_equal(wait_for_scores(server.api, job), uninterrupted_scores)
    assert get_metric(server, "tasks_imported_total") == stored >= 2
    wait_until(lambda: execute_sql(server, "SELECT COUNT(*) FROM tasks") == 0)


def test_corrupt_tasks_are_rerun(start_server, uninterrupted_scores):
    server = start_server(threads=1, checkpoint_seconds=0.1)
    job = server.api.submit_job(server.api.upload_dataset(make_slow_matrix())["id"],
                                **SLOW_PARAMS)["id"]
    wait_for_checkpoint(server, 2)
    server.stop()
    execute_sql(server,
                "UPDATE tasks SET checksum = 0")  # only the store's checksum is invalid
    server.start()
    assert np.array_equal(wait_for_scores(server.api, job), uninterrupted_scores)
    assert get_metric(server, "tasks_imported_total") == 0
    assert job in server.read_log("store_damaged")[0]["what"]


def test_short_job_stores_no_tasks(start_server):
    server = start_server(checkpoint_seconds=600)
    server.api.run_job(make_subspace_matrix(rows=1000))
    assert get_metric(server, "tasks_stored_total") == 0


def test_three_crashes_fail_only_the_crashing_job(start_server):
    server = start_server(threads=1, checkpoint_seconds=600)
    dataset = server.api.upload_dataset(make_endless_matrix(2000))["id"]
    first, second = (server.api.submit_job(dataset, **ENDLESS_PARAMS)["id"] for _ in range(2))
    for running in (2, 2, 1):  # the last attempt runs alone, to attribute the crash
        wait_until(lambda: get_metric(server, "jobs_running") == running)
        server.kill()
        execute_sql(server, "UPDATE leases SET lease_until = 0")
        server.start()
    assert "three times" in wait_for_status(server.api, first, "failed")["error"]["detail"]
    wait_for_status(server.api, second, "running")


def test_clean_shutdown_is_not_counted_as_crash(start_server):
    server = start_server(threads=1, checkpoint_seconds=600)
    job = server.api.submit_job(server.api.upload_dataset(make_endless_matrix(2000))["id"],
                                **ENDLESS_PARAMS)["id"]
    started_at = wait_for_status(server.api, job, "running")["started_at"]
    for _ in range(4):
        server.restart()
        assert wait_for_status(server.api, job, "running")["started_at"] == started_at


def test_checkpoint_resets_crash_count(start_server):
    server = start_server(threads=1, checkpoint_seconds=0.1)
    server.api.submit_job(server.api.upload_dataset(make_slow_matrix())["id"], **SLOW_PARAMS)
    wait_for_checkpoint(server)
    server.stop()
    execute_sql(server, "UPDATE jobs SET crashes = 2")
    server.start()
    wait_for_checkpoint(server)
    assert execute_sql(server, "SELECT crashes FROM jobs") == 0


def test_partially_written_blob_is_garbage_collected(start_server):
    server = start_server()
    server.api.upload_dataset(make_subspace_matrix())
    server.kill()
    execute_sql(server,
                "INSERT INTO blobs (id, bytes, node, lease_until) VALUES ('cut', 9, 'dead', 1)")
    execute_sql(server, "INSERT INTO pieces SELECT 'cut', place, bytes FROM pieces LIMIT 1")
    server.start()
    wait_until(lambda: execute_sql(server, "SELECT COUNT(*) FROM blobs") == 2)
    assert execute_sql(server, "SELECT COUNT(*) FROM pieces") == 2


def test_data_directory_is_locked_by_one_process(start_server, new_server):
    second = new_server(data_dir=start_server().data_dir)
    assert "in use by another process" in expect_startup_failure(second)


def test_concurrent_retries_are_idempotent_across_kill(start_server):
    server = start_server()

    def post_matrix(route, matrix):
        return server.api.post(route, matrix, headers={"Idempotency-Key": "nightly"})

    for route in ("/v1/datasets", "/v1/detect"):
        with concurrent.futures.ThreadPoolExecutor(6) as clients:
            ids = {reply.json["id"]
                   for reply in clients.map(post_matrix, [route] * 6, [make_subspace_matrix()] * 6)}
        server.kill()
        server.start()
        assert ids == {post_matrix(route, make_subspace_matrix()).json["id"]}
        post_matrix(route, make_subspace_matrix(seed=1)).expect_problem(422, "Idempotency-Key")
    assert get_metric(server, "datasets") == 2
    wait_until(lambda: execute_sql(server, "SELECT COUNT(*) FROM blobs") == 5)


def test_retention_deletes_only_expired_unused_resources(start_server):
    server = start_server(threads=1, retention_seconds=3600)
    api = server.api
    old, new = api.run_job(make_subspace_matrix()), api.run_job(make_subspace_matrix())
    running_job = api.submit_job(api.upload_dataset(make_endless_matrix(2000))["id"],
                                 **ENDLESS_PARAMS)
    execute_sql(server, f"UPDATE jobs SET finished_at = 1 WHERE id = '{old['id']}'")
    execute_sql(server, "UPDATE datasets SET created_at = 1")
    wait_until(lambda: api.get(f"/v1/datasets/{old['dataset']}").status == 404)
    api.get(f"/v1/jobs/{old['id']}").expect_problem(404)
    for job in (new, running_job):
        api.get(f"/v1/datasets/{get_job(api, job['id'])['dataset']}").expect_status(200)


@contextlib.contextmanager
def simulate_full_disk(server):
    """Sets RLIMIT_FSIZE to half the size of the write-ahead log. The WAL can then neither grow nor
    be checkpointed, while the server's log file stays below the limit."""
    size, unlimited = (server.data_dir / "rgraph.db-wal").stat().st_size, resource.RLIM_INFINITY
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size // 2, unlimited))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))


def fill_disk(server, directory):
    """Fills the tmpfs that the server has mounted on `directory`, and returns the new file."""
    filler = Path(f"/proc/{server.process.pid}/root{directory}/filler")
    with pytest.raises(OSError, match="No space"), filler.open("ab", buffering=0) as file:
        for _ in range(2048):
            file.write(bytes(65536))
    return filler


class TestSqliteDisk:
    @pytest.fixture(autouse=True)
    def only_on_sqlite(self, store):
        if store != "sqlite":
            pytest.skip("PostgreSQL looks after its own disk")

    def test_write_failure_returns_507_and_recovers(self, start_server):
        server = start_server()
        api, matrix = server.api, np.random.default_rng(0).normal(size=(200, 700))
        job = api.run_job(matrix)
        before = api.get_scores(job["id"])
        with simulate_full_disk(server):
            api.try_upload(matrix).expect_problem(507)
            api.try_upload(make_subspace_matrix()).expect_problem(507, "disk is full")
            api.post("/v1/jobs",
                     json={"dataset": job["dataset"]}).expect_problem(507, "disk is full")
            assert api.get_scores(job["id"]) == before
        assert api.get_scores(api.run_job(matrix)["id"]) == before

    def test_job_retries_while_disk_is_full(self, start_server, uninterrupted_scores):
        server = start_server(threads=1, checkpoint_seconds=0.1)
        job = server.api.submit_job(server.api.upload_dataset(make_slow_matrix())["id"],
                                    **SLOW_PARAMS)["id"]
        wait_for_status(server.api, job, "running")
        with simulate_full_disk(server):
            wait_until(lambda: server.read_log("result_waits_for_room"))
        assert np.array_equal(wait_for_scores(server.api, job), uninterrupted_scores)

    def test_datasets_can_be_deleted_on_full_disk(self, start_server, tmp_path):
        api = start_server(wrapper=make_tmpfs_wrapper(tmp_path, "32m"),
                           data_dir=tmp_path / "data").api
        matrix = np.random.default_rng(0).normal(size=(200, 1400))
        for _ in range(2):
            kept = [wait_until(lambda: (reply := api.try_upload(matrix)).status == 201 and reply)
                    for _ in range(4)]
            while (reply := api.try_upload(matrix)).status == 201:
                kept.append(reply)
            reply.expect_problem(507)
            for dataset in kept:
                path = f"/v1/datasets/{dataset.json['id']}"
                assert api.get(f"{path}/rows/199").json["values"] == matrix[199].tolist()
                api.delete(path).expect_status(204)

    def test_deletes_work_after_another_program_fills_the_disk(self, start_server, tmp_path):
        server = start_server(wrapper=make_tmpfs_wrapper(tmp_path, "96m"),
                              data_dir=tmp_path / "data")
        api = server.api
        jobs = [api.run_job(make_subspace_matrix(10, outliers=0)) for _ in range(30)]
        fill_disk(server, tmp_path)
        api.try_upload(make_subspace_matrix()).expect_problem(507)
        api.get("/readyz").expect_status(200)
        for job in jobs:  # together they write more than the preallocated space
            for path in (f"/v1/jobs/{job['id']}", f"/v1/datasets/{job['dataset']}"):
                filler = fill_disk(server, tmp_path)
                api.delete(path).expect_status(204)
        filler.unlink()
        api.run_job(make_subspace_matrix())

    def test_readyz_fails_while_deletes_cannot_be_written(self, start_server, tmp_path):
        server = start_server(wrapper=make_tmpfs_wrapper(tmp_path, "32m"),
                              data_dir=tmp_path / "data")
        api, path = server.api, "/v1/models/m"
        job = api.run_job(make_subspace_matrix())["id"]
        for _ in range(2):
            api.send("PUT", path, json={"job": job}).expect_status(201)
        # An open read transaction, as of a backup, keeps the write-ahead log from being reused.
        script = ("import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN');"
                  "print(db.execute('SELECT 1 FROM jobs').fetchall(), flush=True);"
                  "sys.stdin.read()")
        command = ["nsenter", f"--target={server.process.pid}", "--user", "--mount",
                   "--preserve-credentials", sys.executable, "-c", script,
                   server.data_dir / "rgraph.db"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            assert reader.stdout.readline()
            fill_disk(server, tmp_path)
            assert any(api.send("PUT", path, json={"version": 1 + i % 2}).status == 507
                       for i in range(2000))
            fill_disk(server, tmp_path)
            api.delete(path).expect_problem(507, "disk is full")
            api.get("/readyz").expect_problem(503, "disk space")
        wait_until(lambda: api.get("/readyz").status == 200)
        api.delete(path).expect_status(204)

    def test_deletion_frees_disk_space(self, start_server):
        server = start_server()
        dataset = server.api.upload_dataset(np.ones((4800, 1000)))
        server.api.delete(f"/v1/datasets/{dataset['id']}").expect_status(204)
        wait_until(lambda: get_data_directory_bytes(server) < dataset["bytes"] / 10)


class TestPostgresql:
    @pytest.fixture(autouse=True)
    def only_on_postgresql(self, store):
        if store != "postgresql":
            pytest.skip("needs --store postgresql")

    def test_timed_out_statement_ends_on_the_server(self, start_server):
        server = start_server()
        url = server.settings["database"]
        with subprocess.Popen([find_program("psql"), "-XAtq", "-d", url], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
            print("BEGIN; LOCK TABLE models; SELECT pg_backend_pid();", file=psql.stdin, flush=True)
            holder = int(psql.stdout.readline())
            server.api.get("/v1/models").expect_problem(503)
            assert execute_sql(server, "SELECT COUNT(*) FROM pg_stat_activity"
                                       f" WHERE {holder} = ANY(pg_blocking_pids(pid))") == 0
        server.api.get("/v1/models").expect_status(200)

    def test_latin1_database_fails_startup(self, new_server, postgres):
        run_query(postgres.url, "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'")
        server = new_server(database=postgres.url.removesuffix("postgres") + "latin")
        assert "must be UTF8, got LATIN1" in expect_startup_failure(server)
