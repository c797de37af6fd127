"""Starts the service under benchmark, and provides a low-overhead client."""

import contextlib
import http.client
import json
import tempfile
import time

import numpy as np

from support.client import format_query
from support.data import encode_npy
from support.server import Server


class JobFailedError(Exception):
    pass


class BenchmarkClient:
    """One keep-alive connection. Unlike support.client.Client, it does not validate replies."""

    def __init__(self, server):
        self.server = server
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self.last_used, self.last_headers = time.monotonic(), {}

    def send(self, method, path, /, body=None, headers=None, **options):
        if time.monotonic() - self.last_used > 5:
            self.connection.close()  # the service drops idle connections; the next call reopens
        self.connection.request(method, path + format_query(options), body, headers or {})
        response = self.connection.getresponse()
        reply, self.last_headers = response.read(), response.headers
        self.last_used = time.monotonic()
        if response.status >= 300:
            raise SystemExit(f"{method} {path} answered {response.status}: {reply[:500]!r}")
        return reply

    def get(self, path, **options):
        return self.send("GET", path, **options)

    def post(self, path, body=None, media_type="application/x-npy", **options):
        return json.loads(self.send("POST", path, body, {"Content-Type": media_type}, **options))

    def upload_dataset(self, matrix):
        return self.post("/v1/datasets", encode_npy(matrix))["id"]

    def submit_job(self, dataset, **params):
        return self.post("/v1/jobs", json.dumps({"dataset": dataset, **params}), "application/json")

    def wait_for_job(self, job):
        while job["status"] in ("queued", "running"):
            job = json.loads(self.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=50"}))
        if job["status"] != "succeeded":
            raise JobFailedError(job["error"]["detail"])
        return job

    def run_job(self, dataset, **params):
        return self.wait_for_job(self.submit_job(dataset, **params))

    def detect(self, body, **params):
        return self.wait_for_job(self.post("/v1/detect", body, **params))

    def get_scores(self, job, field="score"):
        rows = json.loads(self.get(f"/v1/jobs/{job['id']}/scores"))["rows"]
        return np.array([row[field] for row in rows])


@contextlib.contextmanager
def start_service(**settings):
    """Starts a service with its data directory in /var/tmp, because /tmp may be a tmpfs."""
    with (tempfile.TemporaryDirectory(dir="/var/tmp") as directory,
          Server(directory, **settings) as server):
        yield BenchmarkClient(server)
