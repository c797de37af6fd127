"""Jobs: starting, waiting for, listing, canceling and deleting them, and /v1/detect."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.client import wait_until
from support.data import encode_npy, make_subspace_matrix
from support.jobs import start_endless_job
from support.metrics import get_metrics

WAIT = {"Prefer": "wait=50"}
NO_WAIT = {"Prefer": "wait=0"}
OUTLIERS = set(range(114, 120))


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload_dataset(make_subspace_matrix(), name="planted")["id"]


@pytest.fixture
def saturated_service(start_server):
    """A client of a server with max_running_jobs=1, and the id of the running job."""
    api = start_server(threads=1, max_running_jobs=1).api
    return api, start_endless_job(api)["id"]


def test_detect_finds_outliers_in_one_request(api):
    reply = api.post("/v1/detect", make_subspace_matrix(), name="one call",
                     contamination=0.05).expect_status(200)
    job = reply.json
    assert (job["status"], job["dataset_name"], job["error"]) == ("succeeded", "one call", None)
    assert {row["row"] for row in job["result"]["top"][:6]} == OUTLIERS
    assert job["result"]["outliers"] == 6
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert api.get(reply.headers["Location"]).json == job


def test_detect_dataset_is_kept_while_another_job_uses_it(api):
    job = api.post("/v1/detect", make_subspace_matrix()).expect_status(200).json
    other = api.wait_for_job(api.submit_job(job["dataset"])["id"])
    api.delete(f"/v1/jobs/{job['id']}").expect_status(204)
    api.get(f"/v1/jobs/{other['id']}/rows/0").expect_status(200)
    api.delete(f"/v1/jobs/{other['id']}").expect_status(204)
    api.get(f"/v1/datasets/{job['dataset']}").expect_problem(404)


def test_deleting_detect_job_deletes_its_dataset(api):
    job = api.post("/v1/detect", make_subspace_matrix()).expect_status(200).json
    api.delete(f"/v1/jobs/{job['id']}").expect_status(204)
    api.get(f"/v1/jobs/{job['id']}/scores").expect_status(404)
    api.get(f"/v1/datasets/{job['dataset']}").expect_status(404)


def test_job_reports_effective_parameters(api, dataset):
    reply = api.post("/v1/jobs", json={"dataset": dataset, "steps": 7},
                     headers=WAIT).expect_status(202)
    assert reply.headers["Location"] == f"/v1/jobs/{reply.json['id']}"
    assert reply.json["status"] == "succeeded"
    params = reply.json["params"]
    assert (params["method"], params["steps"], params["search"]) == ("auto", 7, "exact")
    assert '"lambda":0.95,' in reply.text
    assert api.submit_job(dataset, **params)["params"] == params


def test_default_alpha_depends_on_method(api, dataset):
    def get_alpha(**params):
        return api.submit_job(dataset, **params)["params"]["alpha"]
    assert get_alpha(method="l1") > get_alpha(method="rgraph")
    assert get_alpha(alpha=4, method="l1") == get_alpha(method="l1", alpha=4) == 4


def test_ignore_columns_applies_without_reupload(api):
    matrix, names = make_subspace_matrix(), [f"a, {column}" for column in range(20)]
    full_dataset = api.post("/v1/datasets",
                            json={"data": matrix.tolist(), "columns": names}).json["id"]
    expected = api.get_column(api.run_job(matrix[:, 2:])["id"])
    for variant in (names[:2], [0, 1], "0, 1"):
        job = api.wait_for_job(api.submit_job(full_dataset, ignore_columns=variant)["id"])
        assert api.get_column(job["id"]) == pytest.approx(expected, abs=1e-6)
    for invalid_value, fragment in [(["b"], '"b"'), (names, "every"), (5, "list"),
                                    ([None], "list")]:
        api.post("/v1/jobs", json={"dataset": full_dataset,
                                   "ignore_columns": invalid_value}).expect_problem(400, fragment)


@pytest.mark.parametrize("name, value", [
    ("alpha", 1), ("alpha", "big"), ("lambda", 0), ("lambda", 1.5), ("steps", 0), ("steps", 2.5),
    ("method", "lof"), ("contamination", 1.1), ("clusters", -2), ("search", "fast"),
    ("merge_duplicates", "maybe"), ("aplha", 3)])
def test_invalid_parameter_is_reported(api, dataset, name, value):
    api.post("/v1/jobs", json={"dataset": dataset, name: value}).expect_problem(400, name)
    api.post("/v1/detect", make_subspace_matrix(), **{name: value}).expect_problem(400, name)


@pytest.mark.parametrize("body, fragment", [
    ("", "JSON"), ('{"dataset": "a"', "line 1"), ("[]", "dataset"), ('{"dataset": 5}', "dataset"),
    ('{"dataset": "a", "dataset": "b"}', "duplicate"), (b'{"dataset": "\xff"}', "JSON"),
    ("[" * 60_000, "JSON")], ids=lambda value: repr(value)[:24])
def test_malformed_job_request_is_reported(api, body, fragment):
    api.post("/v1/jobs", body).expect_problem(400, fragment)


def test_misplaced_option_error_names_correct_route(api, dataset):
    api.post("/v1/jobs",
             json={"dataset": dataset, "missing": "drop"}).expect_problem(400, "/v1/datasets")
    api.try_upload(make_subspace_matrix(), alpha=5).expect_problem(400, "/v1/jobs")


def test_job_request_accepts_bom_and_no_content_type(api, dataset):
    api.post("/v1/jobs", json.dumps({"dataset": dataset}).encode("utf-8-sig")).expect_status(202)


@pytest.mark.parametrize("name", ["0" * 32, "", "é'; --" * 200])
def test_job_on_unknown_dataset_returns_404(api, name):
    api.post("/v1/jobs", json={"dataset": name}).expect_status(404)


def test_failed_detect_request_stores_nothing(start_server):
    api = start_server().api
    api.post("/v1/detect", "[[1, 2], [3], [5, 6]]").expect_problem(400)
    api.post("/v1/detect", make_subspace_matrix(), alpha=0).expect_problem(400)
    api.post("/v1/detect").expect_problem(400)
    assert api.get("/v1/datasets").json["datasets"] == api.get("/v1/jobs").json["jobs"] == []


def test_unfinished_job_has_no_results_and_can_be_canceled(saturated_service):
    api, running = saturated_service
    queued = api.post("/v1/detect", make_subspace_matrix(),
                      headers=NO_WAIT).expect_status(202).json["id"]
    for path in ("scores", "graph", "histogram", "rows/0", "cells", "corrected"):
        api.get(f"/v1/jobs/{queued}/{path}").expect_problem(409, "queued")
    for path in ("score", "evaluate"):
        api.post(f"/v1/jobs/{running}/{path}", "[[1]]").expect_problem(409, "running")
    for status, expected in [("queued", [queued]), ("running", [running]), ("failed", [])]:
        assert [job["id"] for job in api.get("/v1/jobs", status=status).json["jobs"]] == expected

    for job in (queued, running, running):
        assert api.post(f"/v1/jobs/{job}/cancel").expect_status(200).json["status"] == "canceled"
    api.get(f"/v1/jobs/{running}/scores").expect_problem(409, "canceled")
    api.post(f"/v1/jobs/{api.run_job(make_subspace_matrix())['id']}/cancel").expect_problem(409)


def test_long_poll_times_out(saturated_service):
    api, running = saturated_service
    reply = api.get(f"/v1/jobs/{running}", headers={"Prefer": 'respond-async, WAIT = "1"; x'})
    assert reply.json["status"] == "running"
    series = 'rgraph_http_request_duration_seconds_sum{method="GET",route="/v1/jobs/{id}"}'
    wait_until(lambda: get_metrics(api)[series] >= 1, timeout=10)


def test_long_polls_return_when_jobs_end(saturated_service):
    api, running = saturated_service
    queued = api.submit_job(api.upload_dataset(make_subspace_matrix())["id"])["id"]
    with ThreadPoolExecutor(4) as threads:
        scores = threads.submit(api.get, f"/v1/jobs/{queued}/scores", headers=WAIT)
        detection = threads.submit(api.post, "/v1/detect", make_subspace_matrix())
        deleted = threads.submit(api.get, f"/v1/jobs/{running}", headers={"Prefer": "wait=51"})
        wait_until(lambda: get_metrics(api)["rgraph_job_waiters"] == 3)
        api.delete(f"/v1/jobs/{running}").expect_status(204)
    assert deleted.result().expect_status(404).headers["Preference-Applied"] == "wait=50"
    assert scores.result().expect_status(200).json["total"] == 120
    assert detection.result().expect_status(200).json["status"] == "succeeded"


def test_canceled_detect_request_returns_409(saturated_service):
    api, _ = saturated_service
    with ThreadPoolExecutor(1) as threads:
        detection = threads.submit(api.post, "/v1/detect", make_subspace_matrix())
        job = wait_until(lambda: api.get("/v1/jobs", status="queued").json["jobs"])[0]["id"]
        api.post(f"/v1/jobs/{job}/cancel").expect_status(200)
    assert detection.result().expect_status(409).json["job"] == job


def test_jobs_are_listed_newest_first_in_pages(api, dataset):
    created = [api.submit_job(dataset)["id"] for _ in range(3)]
    first = api.get("/v1/jobs", limit=2).json
    second = api.get("/v1/jobs", limit=1, cursor=first["next_cursor"]).json
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == created[::-1]
    api.get("/v1/jobs", status="done").expect_problem(400, "status", "succeeded")


def test_jobs_can_be_filtered_by_dataset(api, dataset):
    job = api.run_job(make_subspace_matrix())
    api.submit_job(dataset)
    assert api.get("/v1/jobs", dataset=job["dataset"]).json["jobs"] == [job]
    assert api.get("/v1/jobs", dataset=job["dataset"], status="queued").json["jobs"] == []
    assert api.get("/v1/jobs", dataset="é").json["jobs"] == []


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/detect"])
def test_retried_upload_returns_original_resource(api, path):
    key = {"Idempotency-Key": f"upload {path}"}
    first = api.post(path, make_subspace_matrix(), headers=key)
    retry = api.post(path, make_subspace_matrix(), headers=key)
    assert (retry.status, retry.json) == (first.status, first.json)
    api.post(path, make_subspace_matrix(seed=1), headers=key).expect_problem(422)
    api.post(path, make_subspace_matrix(), headers=key, name="other").expect_problem(422)


def test_idempotency_ignores_multipart_and_gzip_framing(api):
    def upload_form(attempt):
        form = (f'--b{attempt}\r\nContent-Disposition: form-data; name="file"; filename="x.npy"'
                .encode() + b"\r\n\r\n" + encode_npy(make_subspace_matrix())
                + f"\r\n--b{attempt}--\r\n".encode())
        return api.upload_dataset(gzip.compress(form, mtime=attempt),
                                  f"multipart/form-data; boundary=b{attempt}",
                                  {"Idempotency-Key": "wrapped", "Content-Encoding": "gzip"})["id"]
    assert upload_form(1) == upload_form(2)


def test_concurrent_retries_create_one_job(api, dataset):
    def submit_with_steps(steps):
        return api.post("/v1/jobs", json={"dataset": dataset, "steps": steps},
                        headers={"Idempotency-Key": "racing"})
    with ThreadPoolExecutor(6) as threads:
        assert len({reply.expect_status(202).json["id"]
                    for reply in threads.map(submit_with_steps, [5] * 6)}) == 1
    submit_with_steps(6).expect_problem(422)
    api.post("/v1/detect", make_subspace_matrix(),
             headers={"Idempotency-Key": "racing"}).expect_problem(422)
