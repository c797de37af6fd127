"""An HTTP client that validates each reply against the OpenAPI document."""

import dataclasses
import functools
import http.client
import json as jsonlib
import time
from urllib.parse import urlencode

import numpy as np

from support import contract
from support.data import encode_npy

TIMEOUT_SECONDS = 300  # only a failing test reaches this timeout


def wait_until(condition, timeout=TIMEOUT_SECONDS):
    """Polls `condition` and returns its first truthy value. Fails after `timeout` seconds. The
    interval grows with the elapsed time, so a long wait takes little CPU time."""
    start = time.monotonic()
    while not (value := condition()):
        elapsed = time.monotonic() - start
        assert elapsed < timeout, f"{condition} is still false after {timeout} s"
        time.sleep(min(0.01 + elapsed / 20, 0.1))
    return value


def format_query(options):
    formatted = {name: str(value).lower() if isinstance(value, bool) else value
                 for name, value in options.items()}
    return f"?{urlencode(formatted)}" if options else ""


def reject_constant(name):
    raise AssertionError(f"{name} is not JSON")


@dataclasses.dataclass(repr=False)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def __repr__(self):
        return f"<{self.status} {self.body[:600]!r}>"

    @property
    def media_type(self):
        return self.headers.get("Content-Type", "").split(";")[0]

    @property
    def text(self):
        return self.body.decode()

    @functools.cached_property
    def json(self):
        return jsonlib.loads(self.text, parse_constant=reject_constant)

    def expect_status(self, status):
        assert self.status == status, self
        return self

    def expect_problem(self, status, *fragments):
        """Asserts `status` and that the problem's detail contains each fragment. Returns the
        detail."""
        detail = self.expect_status(status).json["detail"]
        for fragment in fragments:
            assert fragment in detail, f"{fragment!r} is not in {detail!r}"
        return detail


class Client:
    def __init__(self, port, headers=None, prefix=""):
        self.port, self.headers, self.prefix = port, headers or {}, prefix

    def send(self, method, path, body=None, /, *, json=None, headers=None, **options):
        """Sends a request without validating the reply. Keyword options form the query string.
        `body` is bytes, text, an array (sent as npy) or an iterator of bytes (sent chunked)."""
        default_headers = {}
        if json is not None:
            body, default_headers = jsonlib.dumps(json), {"Content-Type": "application/json"}
        if isinstance(body, np.ndarray):
            body, default_headers = encode_npy(body), {"Content-Type": "application/x-npy"}
        if isinstance(body, str):
            body = body.encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, self.prefix + path + format_query(options), body,
                               {**default_headers, **self.headers, **(headers or {})})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def request(self, method, path, body=None, /, **keywords):
        reply = self.send(method, path, body, **keywords)
        contract.validate_reply(method, path.split("?")[0], reply)
        return reply

    get = functools.partialmethod(request, "GET")
    post = functools.partialmethod(request, "POST")
    delete = functools.partialmethod(request, "DELETE")

    def try_upload(self, body, content_type=None, headers=None, **options):
        type_header = {"Content-Type": content_type} if content_type else {}
        return self.post("/v1/datasets", body, headers={**type_header, **(headers or {})},
                         **options)

    def upload_dataset(self, body, content_type=None, headers=None, **options):
        """Returns the created dataset."""
        return self.try_upload(body, content_type, headers, **options).expect_status(201).json

    def submit_job(self, dataset, **params):
        """Submits a job on the dataset with id `dataset`, and returns the job."""
        return self.post("/v1/jobs", json={"dataset": dataset, **params}).expect_status(202).json

    def wait_for_job(self, job):
        """Waits until the job with id `job` has a terminal status, and returns it."""
        def get_finished_job():
            state = self.get(f"/v1/jobs/{job}",
                             headers={"Prefer": "wait=10"}).expect_status(200).json
            return state["status"] not in ("queued", "running") and state
        return wait_until(get_finished_job)

    def run_job(self, body, content_type=None, **params):
        """Uploads `body`, runs a job on it, asserts that it succeeded, and returns it."""
        job = self.wait_for_job(
            self.submit_job(self.upload_dataset(body, content_type)["id"], **params)["id"])
        assert job["status"] == "succeeded", job["error"]
        return job

    def get_scores(self, job, **options):
        return self.get(f"/v1/jobs/{job}/scores", **options).expect_status(200).json

    def get_column(self, job, name="score", **options):
        """Returns field `name` of each row of the scores as an array, with NaN for null."""
        return np.array([np.nan if row[name] is None else row[name]
                         for row in self.get_scores(job, **options)["rows"]])

    def publish_model(self, job, name=None, **members):
        """Publishes the job with id `job`, by default under that id, and returns the model."""
        return self.request("PUT", f"/v1/models/{name or job}",
                            json={"job": job, **members}).expect_status(201).json
