"""One owner cannot starve another, and abandoned work is canceled.

The expensive requests would take many minutes, so no test depends on timing.
"""

import contextlib
import gzip

import pytest

from support.client import wait_until
from support.data import encode_npy, make_noise, make_subspace_matrix
from support.jobs import (
    ENDLESS_PARAMS,
    get_job,
    make_endless_matrix,
    start_endless_job,
    wait_for_status,
)
from support.metrics import get_metrics
from support.raw_connection import RawConnection

ANN_KEY, BO_KEY = "ann-s3cret", "bo-s3cret"


@pytest.fixture
def start_shared_server(start_server):
    """Starts a server with one thread and two owners. Returns the server and a client per owner."""
    def start(**settings):
        server = start_server(threads=1, api_keys=[f"ann:{ANN_KEY}", f"bo:{BO_KEY}"], **settings)
        return server, server.create_client(ANN_KEY), server.create_client(BO_KEY)
    return start


def begin_post(server, path, body):
    """Sends a POST request as ann, and returns the connection without reading the reply."""
    return RawConnection(server).send_headers("POST", path, f"Authorization: Bearer {ANN_KEY}",
                                              f"Content-Length: {len(body)}").send(body)


def wait_for_request_count(api, count):
    """Waits until `count` requests are in flight, excluding the /metrics request."""
    wait_until(lambda: get_metrics(api)["rgraph_http_requests_in_flight"] == count + 1)


def begin_expensive_scoring(server, job, calls=1):
    ann = server.create_client(ANN_KEY)
    tiles, body = get_metrics(ann)["rgraph_tiles_total"], encode_npy(
        make_noise(100_000, 40, seed=1))
    connections = contextlib.ExitStack()
    open_connections = [connections.enter_context(begin_post(server, f"/v1/jobs/{job}/score", body))
                        for _ in range(calls)]
    wait_until(lambda: get_metrics(ann)["rgraph_tiles_total"] > tiles)
    return connections, open_connections


def run_dense_job(api):
    """Runs a small job against which scoring a new row is expensive."""
    return api.run_job(make_noise(100, 40), **ENDLESS_PARAMS)["id"]


def get_statuses(api, jobs):
    return sorted(get_job(api, job["id"])["status"] for job in jobs)


def test_expensive_scoring_does_not_starve_others_and_stops_on_disconnect(start_shared_server):
    server, ann, bo = start_shared_server()
    connections, _ = begin_expensive_scoring(server, run_dense_job(ann), calls=20)
    with connections:
        job = bo.run_job(make_subspace_matrix())["id"]
        bo.post(f"/v1/jobs/{job}/score", make_subspace_matrix(seed=1)).expect_status(200)
        wait_for_request_count(bo, 20)
    wait_for_request_count(bo, 0)


def test_deleting_job_cancels_its_scoring_requests(start_shared_server):
    server, ann, _ = start_shared_server()
    job = run_dense_job(ann)
    connections, (connection,) = begin_expensive_scoring(server, job)
    with connections:
        ann.delete(f"/v1/jobs/{job}").expect_status(204)
        connection.read_reply().expect_status(404)


def test_shutdown_is_clean_after_scoring_client_disconnects(start_shared_server):
    server, ann, _ = start_shared_server()
    connections, _ = begin_expensive_scoring(server, run_dense_job(ann), calls=3)
    connections.close()
    server.stop()


def test_upload_is_discarded_on_disconnect(start_shared_server):
    server, ann, bo = start_shared_server()
    body = gzip.compress(b"1,2\n" * 10**6) * 19 + gzip.compress(b"\n" * 10**7) * 400
    with begin_post(server, "/v1/datasets", body):
        wait_for_request_count(bo, 1)
        bo.run_job(make_subspace_matrix())
    wait_for_request_count(bo, 0)
    assert ann.get("/v1/datasets").json["datasets"] == []


def test_owner_with_all_slots_is_preempted(start_shared_server):
    _, ann, bo = start_shared_server(max_running_jobs=3, max_queued_jobs=4)
    dataset = ann.upload_dataset(make_endless_matrix(2000))["id"]
    jobs = [wait_for_status(ann, ann.submit_job(dataset, **ENDLESS_PARAMS)["id"], "running")
            for _ in range(3)]
    jobs += [ann.submit_job(dataset, **ENDLESS_PARAMS) for _ in range(4)]
    ann.post("/v1/jobs", json={"dataset": dataset}).expect_problem(429, "max_queued_jobs")

    bo.run_job(make_subspace_matrix())
    wait_until(lambda: get_statuses(ann, jobs) == ["queued"] * 4 + ["running"] * 3)
    start_endless_job(bo, rows=2000)
    assert get_statuses(ann, jobs) == ["queued"] * 5 + ["running"] * 2
    assert get_statuses(ann, jobs[:2]) == ["running"] * 2  # the newest job was preempted


def test_free_slot_goes_to_owner_with_least_usage(start_shared_server):
    _, ann, bo = start_shared_server(max_running_jobs=1)
    running = start_endless_job(ann, rows=2000)
    wait_until(lambda: get_job(ann, running["id"])["progress"]["phase"] == "represent")
    earlier = ann.submit_job(running["dataset"], **ENDLESS_PARAMS)["id"]
    later = bo.submit_job(bo.upload_dataset(make_subspace_matrix())["id"])["id"]
    assert get_job(ann, running["id"])["status"] == "running"
    ann.post(f"/v1/jobs/{running['id']}/cancel").expect_status(200)
    assert bo.wait_for_job(later)["finished_at"] < wait_for_status(
        ann, earlier, "running")["started_at"]
