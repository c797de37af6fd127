"""Job scheduling order and progress reporting."""

import concurrent.futures

import pytest

from support.client import wait_until
from support.data import make_noise, make_subspace_matrix
from support.jobs import (
    ENDLESS_PARAMS,
    get_job,
    get_metric,
    make_endless_matrix,
    make_slow_matrix,
    start_endless_job,
    wait_for_status,
)
from support.server import is_sanitized


def cancel_job(api, job):
    return api.post(f"/v1/jobs/{job['id']}/cancel")


def test_progress_is_monotonic_and_has_eta(start_server):
    api = start_server(threads=1).api
    matrix = make_slow_matrix() if is_sanitized() else make_noise(
        20_000, 100)  # many seconds, in short tiles
    job = api.submit_job(api.upload_dataset(matrix)["id"], alpha=100)["id"]
    observed = []

    def has_progressed_twice():
        observed.append(get_job(api, job)["progress"])
        return len({step["fraction"] for step in observed if step["eta_seconds"]}) >= 2

    wait_until(has_progressed_twice)
    fractions = [step["fraction"] for step in observed]
    assert fractions == sorted(fractions) and 0 < fractions[-1] < 1
    assert observed[-1]["phase"] not in ("queued", "running")


def test_small_job_overtakes_queued_large_jobs(start_server):
    api = start_server(threads=1, max_running_jobs=2).api
    dataset = api.upload_dataset(make_endless_matrix())["id"]
    large = [api.submit_job(dataset, **ENDLESS_PARAMS)["id"] for _ in range(2)]
    wait_for_status(api, large[0], "running")
    api.run_job(make_subspace_matrix())
    assert [get_job(api, job)["status"] for job in large] == ["running", "queued"]


def test_small_job_preempts_long_running_tile(start_server):
    api = start_server(threads=1).api
    endless = start_endless_job(api)["id"]
    wait_until(lambda: get_job(api, endless)["progress"]["phase"] == "represent")
    api.run_job(make_subspace_matrix())


def test_jobs_start_in_fifo_order(start_server):
    api = start_server(threads=1, max_running_jobs=1).api
    blocker, dataset = start_endless_job(api), api.upload_dataset(make_subspace_matrix())["id"]
    jobs = [api.submit_job(dataset)["id"] for _ in range(5)]
    cancel_job(api, blocker).expect_status(200)
    times = [api.wait_for_job(job)[field] for job in jobs
             for field in ("started_at", "finished_at")]
    assert times == sorted(times)


@pytest.mark.parametrize("method, suffix", [("POST", "/cancel"), ("DELETE", "")])
def test_cancel_or_delete_stops_work_and_wakes_waiters(start_server, method, suffix):
    server = start_server(threads=1)
    path = f"/v1/jobs/{start_endless_job(server.api)['id']}"
    with concurrent.futures.ThreadPoolExecutor() as clients:
        waiter = clients.submit(server.api.get, path, headers={"Prefer": "wait=50"})
        wait_until(lambda: get_metric(server, "job_waiters") == 1)
        assert server.api.request(method, path + suffix).status in (200, 204)
        assert get_metric(server, "job_waiters") == 0
    assert waiter.result().json["status"] == (404 if method == "DELETE" else "canceled")
    wait_until(
        lambda: get_metric(server, "jobs_running") == get_metric(server, "reserved_bytes") == 0)


def test_status_changes_are_logged_with_request_id(server):
    reply = server.api.post("/v1/detect", make_subspace_matrix(),
                            headers={"X-Request-Id": "night-7"})

    def get_status_changes():
        lines = [line for line in server.read_log("job") if line["job"] == reply.json["id"]]
        return len(lines) == 3 and {(line["status"], line["request_id"]) for line in lines}

    assert wait_until(get_status_changes) == {(status, "night-7")
                                              for status in ("queued", "running", "succeeded")}
