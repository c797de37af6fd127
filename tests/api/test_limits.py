"""Each service limit at and above its boundary, with bounded memory and CPU time."""

import contextlib
import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import wait_until
from support.data import make_noise, make_subspace_matrix
from support.jobs import (
    ENDLESS_PARAMS,
    get_job,
    get_metric,
    make_endless_matrix,
    start_endless_job,
    wait_for_status,
)
from support.raw_connection import RawConnection
from support.server import is_sanitized

MAX_BODY_BYTES = 200_000
MAX_MEMORY_BYTES, MAX_CPU_SECONDS = 100 * 2**20, 10


@pytest.fixture(scope="module")
def limited_server(new_server):
    with new_server(max_body_bytes=MAX_BODY_BYTES, max_rows=200, max_columns=30) as server:
        yield server


@contextlib.contextmanager
def assert_bounded_resources(server):
    before = server.get_cpu_seconds()
    yield server
    assert is_sanitized() or server.get_cpu_seconds() - before < MAX_CPU_SECONDS
    assert is_sanitized() or server.get_peak_memory() < MAX_MEMORY_BYTES


@pytest.fixture
def limited_api(limited_server):
    """A client of a server with low limits. Asserts MAX_MEMORY_BYTES and MAX_CPU_SECONDS."""
    with assert_bounded_resources(limited_server):
        yield limited_server.api


@pytest.fixture
def start_limited_server(start_server):
    """Starts a per-test server. Asserts MAX_MEMORY_BYTES and MAX_CPU_SECONDS."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            assert_bounded_resources(start_server(**settings)))


def make_padded_body(size):
    return b"[[1, 2], [3, 4], [5, 7]]".ljust(size)


def test_service_reports_limits(limited_api):
    assert limited_api.get("/v1/service").json["limits"] == {
        "body_bytes": MAX_BODY_BYTES, "rows": 200, "columns": 30, "steps": 1_000_000}


@pytest.mark.parametrize("encode_body, headers", [
    (bytes, {}), (lambda body: iter([body[:9], body[9:]]), {}),
    (gzip.compress, {"Content-Encoding": "gzip"})], ids=["whole", "chunked", "zipped"])
def test_body_size(limited_api, encode_body, headers):
    limited_api.upload_dataset(encode_body(make_padded_body(MAX_BODY_BYTES)), headers=headers)
    limited_api.try_upload(encode_body(make_padded_body(MAX_BODY_BYTES + 1)),
                           headers=headers).expect_problem(413, str(MAX_BODY_BYTES))


@pytest.mark.parametrize("extra_headers", [[], ["Expect: 100-continue"]])
def test_oversized_content_length_is_rejected_before_body(
        limited_server, limited_api, extra_headers):
    with RawConnection(limited_server) as connection:
        connection.send_headers("POST", "/v1/detect", f"Content-Length: {10**12}", *extra_headers)
        connection.read_reply().expect_problem(413, str(MAX_BODY_BYTES))


def test_oversized_chunked_body_is_rejected_midstream(limited_server, limited_api):
    with RawConnection(limited_server) as connection:
        connection.send_headers("POST", "/v1/datasets", "Transfer-Encoding: chunked")
        connection.send(b"%x\r\n" % 10**9
                        + make_padded_body(MAX_BODY_BYTES + 1)).read_reply().expect_problem(413)


def test_client_that_sends_whole_body_first_receives_error(limited_api):
    body = make_padded_body(150_000_000)
    limited_api.try_upload(body).expect_problem(413)
    limited_api.try_upload(body, colour="red").expect_problem(400, "colour")


def test_row_and_column_limits(limited_api):
    limited_api.upload_dataset(make_noise(200, 30))
    limited_api.try_upload(make_noise(201, 30)).expect_problem(413, "200")
    limited_api.try_upload(make_noise(200, 31)).expect_problem(413, "30")


def test_new_rows_and_labels_have_the_same_limits(limited_api):
    path = f"/v1/jobs/{limited_api.run_job(make_subspace_matrix())['id']}"
    limited_api.post(f"{path}/score", make_noise(200, 20)).expect_status(200)
    limited_api.post(f"{path}/score", make_noise(201, 20)).expect_problem(413, "200")
    limited_api.post(f"{path}/evaluate",
                     make_padded_body(MAX_BODY_BYTES + 1)).expect_problem(413, "max_body_bytes")


@pytest.mark.parametrize("name, max_value", [("steps", 1_000_000), ("clusters", 256)])
def test_step_and_cluster_limits(limited_api, name, max_value):
    dataset = limited_api.upload_dataset(make_subspace_matrix(9, 3, 0))["id"]
    limited_api.delete(
        f"/v1/jobs/{limited_api.submit_job(dataset, **{name: max_value})['id']}").expect_status(204)
    limited_api.post("/v1/jobs", json={"dataset": dataset, name: max_value + 1}).expect_problem(
        400, name, str(max_value))


def test_job_request_size(limited_api):
    request = json.dumps({"dataset": limited_api.upload_dataset(make_subspace_matrix())["id"]})
    limited_api.post("/v1/jobs", request.ljust(65536)).expect_status(202)
    limited_api.post("/v1/jobs", request.ljust(65537)).expect_problem(413, "65536")


def test_page_bins_and_batch_size(limited_api):
    job = limited_api.run_job(make_subspace_matrix())
    for path, name, max_value in [("/v1/jobs", "limit", 1000), ("/v1/datasets", "limit", 1000),
                                  (f"/v1/jobs/{job['id']}/histogram", "bins", 10_000)]:
        limited_api.get(path, **{name: max_value}).expect_status(200)
        limited_api.get(path, **{name: max_value + 1}).expect_problem(400, name, str(max_value))
    rows = f"/v1/datasets/{job['dataset']}/rows"
    assert len(limited_api.get(rows, rows=",".join(["1"] * 500)).json["rows"]) == 500
    limited_api.get(rows, rows=",".join(["1"] * 501)).expect_problem(413, "500")


def test_batch_bytes(start_limited_server):
    api = start_limited_server().api
    rows = f"/v1/datasets/{api.upload_dataset(np.ones((3, 8192)))['id']}/rows"
    api.send("GET", rows, rows=",".join(["1"] * 256)).expect_status(200)
    api.get(rows, rows=",".join(["1"] * 257)).expect_problem(413, "256")


def test_idempotency_key_length(limited_api):
    limited_api.upload_dataset(make_subspace_matrix(), headers={"Idempotency-Key": "k" * 255})
    limited_api.try_upload(make_subspace_matrix(),
                           headers={"Idempotency-Key": "k" * 256}).expect_problem(400, "255")


def test_request_id_length(limited_api):
    for given in ("r" * 255, "r" * 256):
        echoed = limited_api.get("/livez", headers={"X-Request-Id": given}).headers["X-Request-Id"]
        assert (echoed == given) == (len(given) == 255)


def test_gateway_name_length(start_limited_server):
    api = start_limited_server(auth="gateway").api
    api.get("/v1/jobs", headers={"X-Forwarded-User": "n" * 255}).expect_status(200)
    api.get("/v1/jobs", headers={"X-Forwarded-User": "n" * 256}).expect_problem(401, "255")


def test_header_size(limited_server, limited_api):
    limited_api.get("/livez", headers={"Cookie": "c" * 60_000}).expect_status(200)
    with RawConnection(limited_server) as connection:
        connection.send_headers("GET", "/livez",
                                "Cookie: " + "c" * 2**17).read_reply().expect_status(431)
    with RawConnection(limited_server) as connection:
        connection.send_headers("GET", "/" + "p" * 2**17).read_reply().expect_status(414)


def test_running_and_queued_jobs(start_limited_server):
    server = start_limited_server(threads=1, max_running_jobs=1, max_queued_jobs=2)
    api = server.api
    dataset = api.upload_dataset(make_subspace_matrix())["id"]
    running = start_endless_job(api, rows=2000)
    queued = [api.submit_job(dataset)["id"] for _ in range(2)]
    for reply in (api.post("/v1/jobs", json={"dataset": dataset}),
                  api.post("/v1/detect", make_subspace_matrix())):
        reply.expect_problem(429, "max_queued_jobs")
        assert int(reply.headers["Retry-After"]) > 0
    assert get_metric(server, "datasets") == 2
    assert [get_job(api, job)["status"] for job in queued] == ["queued"] * 2
    assert api.post(f"/v1/jobs/{queued[0]}/cancel").expect_status(200).json["started_at"] is None
    api.submit_job(dataset)
    api.post(f"/v1/jobs/{running['id']}/cancel").expect_status(200)
    wait_for_status(api, queued[1], "succeeded")


def test_stored_bytes(start_limited_server):
    api = start_limited_server(max_stored_bytes="45kB").api
    first = api.upload_dataset(make_noise(3000, 10))["id"]
    api.try_upload(make_noise(1500, 10)).expect_problem(507, "max_stored_bytes")
    api.post("/v1/detect", make_noise(1500, 10)).expect_problem(507, "max_stored_bytes")
    api.delete(f"/v1/datasets/{first}").expect_status(204)
    api.upload_dataset(make_noise(1500, 10))


def test_column_names_count_towards_stored_bytes(start_limited_server):
    api = start_limited_server(max_stored_bytes="100kB").api
    names = ",".join(f"c{i}".ljust(1000, "x") for i in range(200))
    rows = [",".join([str(k)] * 200) for k in (1, 2, 3)]
    api.try_upload("\n".join([names, *rows])).expect_problem(507, "max_stored_bytes")


def test_results_count_towards_the_stored_bytes(start_limited_server):
    matrix = make_subspace_matrix()
    api = start_limited_server(max_stored_bytes=matrix.nbytes + 3000).api
    job = api.run_job(matrix)
    api.post("/v1/jobs", json={"dataset": job["dataset"]}).expect_problem(507, "max_stored_bytes")


def test_matrix_and_job_memory(start_limited_server):
    api = start_limited_server(memory_bytes="8MB").api
    api.post("/v1/detect", make_noise(50_000, 100)).expect_problem(413, "job needs", "memory_bytes")
    api.try_upload(np.ones((1001, 1000))).expect_problem(413, "memory")
    assert api.get("/v1/datasets").json["datasets"] == []
    api.upload_dataset(np.ones((1000, 1000)))


@pytest.mark.parametrize("encode_body", [bytes, gzip.compress], ids=["plain", "zipped"])
@pytest.mark.cpu_intensive
def test_large_uploads_are_serialized_under_memory_pressure(start_server, encode_body):
    server = start_server(memory_bytes="25MB", threads=4)
    body = encode_body((b"1," * 999 + b"0.1\n") * 2500)  # 20 MB as doubles
    for _ in range(3):  # fills the caches
        server.api.upload_dataset(body)
    sequential_peak = server.get_peak_memory()
    with ThreadPoolExecutor(6) as threads:
        assert [created["rows"]
                for created in threads.map(server.api.upload_dataset, [body] * 6)] == [2500] * 6
    assert is_sanitized() or server.get_peak_memory() < sequential_peak + 40e6


def test_max_job_seconds(start_limited_server):
    api = start_limited_server(threads=1, max_job_seconds=1).api
    reply = api.post("/v1/detect", make_endless_matrix(2000), **ENDLESS_PARAMS,
                     headers={"Prefer": "wait=50"})
    detail = reply.expect_problem(422, "max_job_seconds")
    job = get_job(api, reply.json["job"])
    assert (job["status"], job["error"]["detail"]) == ("failed", detail)
    api.get(f"/v1/jobs/{job['id']}/scores").expect_problem(409, detail)


def test_body_exceeding_disk_capacity_returns_507(start_limited_server):
    api = start_limited_server(wrapper=["prlimit", "--fsize=3000000"]).api
    api.try_upload(make_noise(4000, 1000)).expect_problem(507)
    api.run_job(make_subspace_matrix())


def test_max_connections(start_limited_server):
    server = start_limited_server(max_connections=3)
    with contextlib.ExitStack() as stack:
        open_connections = [stack.enter_context(RawConnection(server)) for _ in range(3)]
        for connection in open_connections:
            connection.send_headers("GET", "/v1/jobs").read_reply().expect_status(200)
        rejection = server.api.get("/v1/jobs")
        rejection.expect_problem(503, "max_connections")
        assert "Retry-After" in rejection.headers
        server.api.get("/livez").expect_status(200)
        open_connections[0].send_headers("GET", "/v1/jobs").read_reply().expect_status(200)
    wait_until(lambda: server.api.get("/v1/jobs").status == 200)
