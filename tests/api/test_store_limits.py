"""Storage quotas, and behaviour while the store is not writable."""

import concurrent.futures
import contextlib
import re
import sqlite3

import pytest

from support.client import wait_until
from support.data import make_subspace_matrix
from support.jobs import ENDLESS_PARAMS, execute_sql, get_metric, make_endless_matrix
from support.postgres import Postgres, run_query
from support.store import expect_startup_failure, get_data_directory_bytes

KEYS = {"ann": "a" * 32, "bo": "b" * 32}


def make_wide_csv(columns):
    names = [f"c{column}_" + "x" * 1000 for column in range(columns)]
    return "\n".join([",".join(names), *(",".join([f"{row}.5"] * columns) for row in range(3))])


def test_column_names_count_as_stored_bytes_but_not_in_summary(start_server):
    server = start_server(max_stored_bytes="3MB")
    server.api.try_upload(make_wide_csv(4000)).expect_problem(507, "max_stored_bytes")
    assert get_data_directory_bytes(server) < 1_000_000
    dataset = server.api.upload_dataset(make_wide_csv(2000))
    assert get_metric(server, "stored_bytes") == dataset["bytes"] > 2_000_000
    server.api.try_upload(make_wide_csv(2000)).expect_problem(507, "max_stored_bytes")
    assert execute_sql(server, "SELECT LENGTH(summary) FROM datasets") < 1000
    server.api.delete(f"/v1/datasets/{dataset['id']}").expect_status(204)
    assert get_metric(server, "stored_bytes") == 0


def test_full_queue_accepts_owner_up_to_fair_share(start_server):
    server = start_server(threads=1, max_running_jobs=1, max_queued_jobs=4,
                          api_keys=[f"{name}:{key}" for name, key in KEYS.items()])

    def fill_queue(api):
        request = {"dataset": api.upload_dataset(make_endless_matrix(2000))["id"], **ENDLESS_PARAMS}
        while (reply := api.post("/v1/jobs", json=request)).status == 202:
            wait_until(lambda: execute_sql(server, "SELECT COUNT(*) FROM leases"))
        reply.expect_problem(429, "max_queued_jobs")
        return len(api.get("/v1/jobs").json["jobs"])

    assert fill_queue(server.create_client(KEYS["ann"])) == 1 + 4
    assert fill_queue(server.create_client(KEYS["bo"])) in (2, 3)  # the first job may have started


def test_locked_database_returns_503_until_unlocked(store, start_server):
    if store != "sqlite":
        pytest.skip("needs SQLite")
    server = start_server()
    job = server.api.run_job(make_subspace_matrix())["id"]
    with contextlib.closing(sqlite3.connect(server.data_dir / "rgraph.db", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        server.api.post("/v1/detect", make_subspace_matrix()).expect_problem(503, "locked")
        server.api.get("/readyz").expect_status(503)
        server.api.get(f"/v1/jobs/{job}/scores").expect_status(200)
    server.api.get("/readyz").expect_status(200)
    server.api.run_job(make_subspace_matrix())
    assert execute_sql(server, "SELECT COUNT(*) FROM jobs") == 2


class TestPostgreSQL:
    @pytest.fixture(autouse=True)
    def only_on_postgresql(self, store):
        if store != "postgresql":
            pytest.skip("needs --store postgresql")

    def test_node_follows_failover(self, start_server):
        with Postgres() as primary, Postgres(primary) as standby:
            hosts = f"127.0.0.1:{standby.port},127.0.0.1:{primary.port}"
            server = start_server(database=f"postgresql://rgraph@{hosts}/postgres")
            job = server.api.run_job(make_subspace_matrix())["id"]
            written = run_query(primary.url, "SELECT pg_current_wal_lsn()")
            wait_until(lambda: run_query(standby.url,
                                         f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t")
            primary.stop()
            server.api.get("/readyz").expect_status(503)
            run_query(standby.url, "SELECT pg_promote()")
            wait_until(lambda: server.api.get("/readyz").status == 200)
            server.api.get(f"/v1/jobs/{job}/scores").expect_status(200)
            server.api.run_job(make_subspace_matrix())

            for setting, status in [("on", 503), ("off", 200)]:  # its connections stay open
                run_query(standby.url,
                          f"ALTER SYSTEM SET default_transaction_read_only = {setting}")
                run_query(standby.url, "SELECT pg_reload_conf()")
                wait_until(lambda: server.api.get("/readyz").status == status)
            server.stop()

    def test_rejected_request_leaves_no_job_under_connection_limit(self, postgres, start_server):
        url = postgres.create_database()
        name = url.rpartition("%3D")[2]
        run_query(url, f"CREATE ROLE {name} LOGIN CONNECTION LIMIT 3;"
                       f" ALTER SCHEMA {name} OWNER TO {name}")
        server = start_server(database=url.replace("rgraph@", f"{name}@"))
        with concurrent.futures.ThreadPoolExecutor(12) as clients:
            replies = list(clients.map(
                lambda _: server.api.post("/v1/detect", make_subspace_matrix(40, 8)), range(36)))
        accepted_count = sum(reply.status in (200, 202) for reply in replies)
        assert run_query(url, "SELECT COUNT(*) FROM jobs") == str(accepted_count)
        assert accepted_count >= 30  # a request waits for a pooled connection

    def test_interrupted_commit_reports_job_id(self, start_server):
        server = start_server()
        execute_sql(
            server, "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN"
                    " PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(9); END';"
                    " CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT ON jobs INITIALLY DEFERRED"
                    " FOR EACH ROW EXECUTE FUNCTION hang_up()")
        detail = server.api.post("/v1/detect",
                                 make_subspace_matrix()).expect_problem(503, "may or may not exist")
        job = re.search(r"job (\w{32})", detail)[1]
        wait_until(lambda: server.api.get(f"/v1/jobs/{job}").status == 404)

    def test_role_without_database_ownership_fails_startup(self, postgres, new_server):
        run_query(postgres.url, "CREATE ROLE guest LOGIN")
        server = new_server(database=postgres.url.replace("rgraph@", "guest@"))
        assert "must own the database" in expect_startup_failure(server)
