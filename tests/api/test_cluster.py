"""Multiple nodes on one PostgreSQL database share tasks, and no failure changes the scores."""

import concurrent.futures
import contextlib
import signal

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
from support.postgres import Postgres, run_query


@pytest.fixture(scope="module", autouse=True)
def only_on_postgresql(store):
    if store != "postgresql":
        pytest.skip("needs --store postgresql")


@pytest.fixture(scope="module")
def single_node_scores(new_server):
    with new_server(database=None) as server:
        dataset = server.api.upload_dataset(make_slow_matrix())["id"]
        return wait_for_scores(server.api, server.api.submit_job(dataset, **SLOW_PARAMS)["id"])


@contextlib.contextmanager
def suspend_node(node):
    node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        node.process.send_signal(signal.SIGCONT)


class Cluster:
    """An API node and the nodes that a test adds."""

    def __init__(self, start_server, url, expected):
        self.start_server, self.url, self.expected, self.nodes = start_server, url, expected, []
        self.api_node = self.add_node("api")
        self.api = self.api_node.api

    def add_node(self, role="worker", **settings):
        settings = {"threads": 1, "lease_seconds": 60, **settings}
        self.nodes.append(self.start_server(database=self.url, role=role, **settings))
        return self.nodes[-1]

    def submit_job(self):
        return self.api.submit_job(self.api.upload_dataset(make_slow_matrix())["id"],
                                   **SLOW_PARAMS)["id"]

    def start_on_two_workers(self):
        """Returns the job, its coordinator and its helper, after both have stored a task. Suspends
        the coordinator while the helper starts, so that tasks remain."""
        coordinator, job = self.add_node(), self.submit_job()
        wait_for_checkpoint(coordinator)
        with suspend_node(coordinator):
            helper = self.add_node()
            wait_for_checkpoint(helper)
        return job, coordinator, helper

    def assert_job_succeeds(self, job):
        np.testing.assert_allclose(wait_for_scores(self.api, job), self.expected, rtol=0, atol=1e-3)
        assert execute_sql(self.api_node, "SELECT COUNT(*) FROM leases") == 0
        # One blob each for the matrix, the metadata and the result.
        wait_until(lambda: execute_sql(self.api_node, "SELECT COUNT(*) FROM blobs") == 3)
        success_events = wait_until(lambda: [line for node in self.nodes for line in node.read_log(
            "job") if line["status"] == "succeeded"])
        assert len(success_events) == 1


@pytest.fixture
def cluster(start_server, postgres, single_node_scores):
    return Cluster(start_server, postgres.create_database(), single_node_scores)


def test_workers_share_tasks_of_one_job(cluster):
    job, coordinator, helper = cluster.start_on_two_workers()
    cluster.assert_job_succeeds(job)
    assert get_metric(coordinator, "tasks_imported_total") > 0
    assert 0 < get_metric(helper, "task_seconds_total") < get_metric(helper, "tile_seconds_total")
    assert get_metric(cluster.api_node, "tiles_total") == 0
    wait_until(lambda: get_metric(helper, "jobs_running") == 0)


def test_job_does_not_wait_for_killed_helper(cluster):
    job, _, helper = cluster.start_on_two_workers()
    helper.kill()
    cluster.assert_job_succeeds(job)
    assert execute_sql(helper,
                       "SELECT COUNT(*) FROM jobs WHERE finished_at - started_at > 60e6") == 0


def test_helper_replaces_killed_coordinator(cluster):
    job, coordinator, helper = cluster.start_on_two_workers()
    coordinator.kill()
    execute_sql(coordinator, "UPDATE leases SET lease_until = 0 WHERE coordinates = 1")
    cluster.assert_job_succeeds(job)
    assert get_metric(helper, "tasks_imported_total") > 0


def test_stopped_worker_requeues_its_job_immediately(cluster):
    first, job = cluster.add_node(), cluster.submit_job()
    wait_for_checkpoint(first)
    first.stop()
    assert get_job(cluster.api, job)["status"] == "queued"
    second = cluster.add_node()
    cluster.assert_job_succeeds(job)
    assert get_metric(second, "tasks_imported_total") > 0


@pytest.mark.parametrize("resume_time", ["while the job runs", "after its end"])
def test_suspended_worker_is_fenced(cluster, resume_time):
    suspended_worker, job = cluster.add_node(lease_seconds=1), cluster.submit_job()
    wait_for_checkpoint(suspended_worker)
    with suspend_node(suspended_worker):
        lease = run_query(cluster.url, "SELECT id FROM leases")
        wait_until(lambda: execute_sql(suspended_worker,
                                       "SELECT COUNT(*) FROM leases WHERE lease_until < now_us()"))
        cluster.add_node()
        wait_until(lambda: execute_sql(suspended_worker,
                                       f"SELECT COUNT(*) FROM leases WHERE id = '{lease}'") == 0)
        finished_job = resume_time == "after its end" and cluster.api.wait_for_job(job)
    wait_until(lambda: get_metric(suspended_worker, "jobs_running") == 0)
    cluster.assert_job_succeeds(job)
    assert not finished_job or get_job(cluster.api, job) == finished_job


def test_resumed_helper_does_not_modify_finished_job(cluster):
    job, _, helper = cluster.start_on_two_workers()
    with suspend_node(helper):
        finished_job = cluster.api.wait_for_job(job)
    wait_until(lambda: get_metric(helper, "jobs_running") == 0)
    cluster.assert_job_succeeds(job)
    assert get_job(cluster.api, job) == finished_job
    wait_until(lambda: execute_sql(helper, "SELECT COUNT(*) FROM tasks") == 0)


def test_job_survives_killed_api_node(cluster):
    worker, other = cluster.add_node(), cluster.add_node("api")
    job = other.api.submit_job(other.api.upload_dataset(make_slow_matrix())["id"],
                               **SLOW_PARAMS)["id"]
    wait_for_checkpoint(worker)
    other.kill()
    cluster.assert_job_succeeds(job)


def test_cluster_survives_database_restart(start_server, single_node_scores):
    with Postgres() as database:
        cluster = Cluster(start_server, database.create_database(), single_node_scores)
        job, *_ = cluster.start_on_two_workers()
        database.stop()
        cluster.api.get(f"/v1/jobs/{job}").expect_problem(503, "database")
        cluster.api.try_upload(make_subspace_matrix()).expect_problem(503, "database")
        for node in cluster.nodes:
            node.api.get("/readyz").expect_status(503)
            node.api.get("/livez").expect_status(200)
        database.start()
        for node in cluster.nodes:
            wait_until(lambda: node.api.get("/readyz").status == 200)
        cluster.assert_job_succeeds(job)
        cluster.api.run_job(make_subspace_matrix())
    for node in cluster.nodes:  # shutdown must be clean without a database
        node.stop()


def test_any_api_node_serves_any_job(cluster):
    worker, other = cluster.add_node(), cluster.add_node("api")
    request = {"json": {"dataset": cluster.api.upload_dataset(make_endless_matrix())["id"],
                        **ENDLESS_PARAMS}, "headers": {"Idempotency-Key": "once"}}
    job = cluster.api.post("/v1/jobs", **request).expect_status(202).json["id"]
    assert other.api.post("/v1/jobs", **request).json["id"] == job
    wait_for_status(other.api, job, "running")
    with concurrent.futures.ThreadPoolExecutor() as clients:
        waiter = clients.submit(other.api.get, f"/v1/jobs/{job}", headers={"Prefer": "wait=50"})
        wait_until(lambda: get_metric(other, "job_waiters") == 1)
        cluster.api.post(f"/v1/jobs/{job}/cancel").expect_status(200)
        assert waiter.result(timeout=40).json["status"] == "canceled"
    wait_until(lambda: get_metric(worker, "jobs_running") == 0)

    finished_job_id = cluster.api.run_job(make_subspace_matrix())["id"]
    assert other.api.get_scores(finished_job_id) == cluster.api.get_scores(finished_job_id)
    cluster.api.delete(f"/v1/jobs/{finished_job_id}").expect_status(204)
    other.api.get(f"/v1/jobs/{finished_job_id}/scores").expect_problem(404)


def test_each_small_job_runs_once(cluster):
    workers, dataset = [cluster.add_node()
                        for _ in range(3)], cluster.api.upload_dataset(make_subspace_matrix())
    for job in [cluster.api.submit_job(dataset["id"])["id"] for _ in range(20)]:
        wait_for_scores(cluster.api, job)
    starts = [line["job"] for worker in workers for line in worker.read_log("job")
              if line["status"] == "running"]
    assert len(starts) == len(set(starts)) == 20


def test_concurrent_startup_creates_one_schema(new_server, postgres):
    url = postgres.create_database()
    nodes = [new_server(database=url) for _ in range(4)]
    with contextlib.ExitStack() as stack, concurrent.futures.ThreadPoolExecutor() as executor:
        list(executor.map(stack.enter_context, nodes))
        assert execute_sql(nodes[0], "SELECT COUNT(*) FROM rgraph_schema") == 1
