"""SIGKILL at random times under mixed load loses no acknowledged data, restores no deleted data,
and changes no score."""

import concurrent.futures
import contextlib
import http.client
import itertools
import random
import threading
import time

import numpy as np

from support.client import wait_until
from support.data import make_subspace_matrix
from support.jobs import execute_sql, get_job, get_metric, wait_for_scores
from support.store import list_blob_files

CLIENTS = 4
MATRICES = [make_subspace_matrix(rows, cols, seed=rows) for rows, cols in
            [(40, 8), (150, 20), (400, 30), (60, 5000), (1500, 24), (3000, 16)]]
REVIEWED_MATRIX = 3  # large enough to be stored as a file


class RetryingClient:
    """Retries each request until it gets a reply, and records the expected server state."""

    def __init__(self, api, number, reviewed_job):
        self.api, self.rng = api, random.Random(number)
        self.keys = (f"{number}-{call}" for call in itertools.count())
        self.datasets, self.jobs = {}, {}  # matrix index by id
        self.results, self.canceled, self.failed, self.deleted = {}, set(), set(), set()
        self.reviewed_job, self.reviews = reviewed_job, {}  # all clients review the same job
        self.own_rows = range(number, len(MATRICES[REVIEWED_MATRIX]), CLIENTS)

    def send_request(self, method, path, *body, **options):
        headers = {"Idempotency-Key": next(self.keys),
                   "Prefer": f"wait={self.rng.randrange(2)}"}

        def try_request():
            with contextlib.suppress(OSError, http.client.HTTPException):
                return self.api.request(method, path, *body, headers=headers, **options)

        return wait_until(try_request)

    def delete(self, path):
        assert self.send_request("DELETE",
                                 path).status in (204, 404)  # an earlier attempt may have succeeded
        self.deleted.add(path)

    def detect(self, matrix):
        reply = self.send_request("POST", "/v1/detect", matrix)
        if reply.status != 422:
            return reply.json
        assert "three times" in reply.json["detail"]  # killed during the long poll
        return self.send_request("GET", f"/v1/jobs/{reply.json['job']}").expect_status(200).json

    def review_rows(self):
        changes = {row: self.rng.choice([True, False, None])
                   for row in self.rng.sample(self.own_rows, 3)}
        entries = [{"row": row, "outlier": answer} for row, answer in changes.items()]
        self.send_request("PATCH", f"/v1/jobs/{self.reviewed_job}/reviews",
                          json={"reviews": entries}).expect_status(200)
        self.reviews |= changes

    def verify_reviews(self):
        rows = self.send_request("GET", f"/v1/jobs/{self.reviewed_job}/scores").json["rows"]
        assert [rows[row]["review"] for row in self.own_rows] == [
            self.reviews.get(row) for row in self.own_rows]

    def run_iteration(self):
        matrix_index = self.rng.randrange(len(MATRICES))
        in_one_call = self.rng.random() < 0.5
        if in_one_call:
            job = self.detect(MATRICES[matrix_index])
        else:
            dataset = self.send_request("POST", "/v1/datasets",
                                        MATRICES[matrix_index]).expect_status(201).json
            job = self.send_request("POST", "/v1/jobs", json={"dataset": dataset["id"]}).json
        assert "id" in job, job
        path, action_sample = f"/v1/jobs/{job['id']}", self.rng.random()
        if action_sample < 0.3:
            self.delete(path)
            if not in_one_call:
                self.delete(f"/v1/datasets/{job['dataset']}")
            return
        self.datasets[job["dataset"]] = self.jobs[job["id"]] = matrix_index
        if job["status"] == "succeeded":
            self.results[job["id"]] = job
        elif action_sample < 0.6 and self.send_request("POST", f"{path}/cancel").status == 200:
            self.canceled.add(job["id"])

    def run_until_done(self, done):
        while not done.wait(0.03):
            self.review_rows()
            self.run_iteration()
            self.verify_reviews()

    def verify_state(self, expected):
        self.verify_reviews()
        for dataset, matrix_index in self.datasets.items():
            last = self.api.get(f"/v1/datasets/{dataset}/rows/{len(MATRICES[matrix_index]) - 1}")
            assert last.expect_status(200).json["values"] == MATRICES[matrix_index][-1].tolist()
        for job, matrix_index in self.jobs.items():
            if job in self.canceled:
                assert get_job(self.api, job)["status"] == "canceled"
            elif error := self.api.wait_for_job(
                    job)["error"]:  # three consecutive kills fail a job
                assert "three times" in error["detail"]
                self.failed.add(job)
            else:
                assert np.array_equal(wait_for_scores(self.api, job), expected[matrix_index])
        for job, observed in self.results.items():
            assert get_job(self.api, job) == observed
        for path in self.deleted:
            self.api.get(path).expect_problem(404)


def test_random_kills_lose_no_acknowledged_data(request, store, api, start_server):
    expected = [wait_for_scores(api, api.run_job(matrix)["id"]) for matrix in MATRICES]
    server = start_server(checkpoint_seconds=0.1, lease_seconds=1, max_queued_jobs=100000)
    job = server.api.run_job(MATRICES[REVIEWED_MATRIX])
    users = [RetryingClient(server.api, number, job["id"]) for number in range(CLIENTS)]
    users[0].datasets[job["dataset"]] = users[0].jobs[job["id"]] = REVIEWED_MATRIX
    kills, rng, done = request.config.getoption("--kills"), random.Random(0), threading.Event()
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as threads:
        futures = [threads.submit(user.run_until_done, done) for user in users]
        try:
            for _ in range(kills):
                time.sleep(rng.uniform(0, 0.8))
                server.kill()
                server.start()
        finally:
            done.set()
    for future in futures:
        future.result()

    for user in users:
        user.verify_state(expected)
    datasets, jobs, canceled, failed, deleted = (
        sum(len(getattr(user, kind)) for user in users)
        for kind in ("datasets", "jobs", "canceled", "failed", "deleted"))
    assert get_metric(server, "datasets") == datasets  # no retry created a duplicate
    assert execute_sql(server, "SELECT COUNT(*) FROM jobs") == jobs
    results = jobs - canceled - failed
    wait_until(lambda: execute_sql(server, "SELECT COUNT(*) FROM blobs") == 2 * datasets + results)
    if store == "sqlite":
        assert execute_sql(server, "PRAGMA integrity_check") == "ok"
        assert len(list_blob_files(server)) == execute_sql(
            server, "SELECT COUNT(file_offset) FROM blobs") > 0
    assert not server.read_log("store_damaged")
    starts = [line["job"] for line in server.read_log("job") if line["status"] == "running"]
    restarts = len(starts) - len(set(starts))
    assert 2 * failed <= restarts
    print(f"\n{kills} kills, {restarts} runs resumed: {datasets} datasets, {results} "
          f"results, {canceled} cancellations and {deleted} deletions intact; {failed} jobs were "
          "killed three times in a row")
