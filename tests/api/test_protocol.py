"""HTTP behaviour common to all routes: errors, methods, request ids, logs, metrics and OpenAPI."""

import email.utils
import json
import re

import jsonschema_rs
import pytest

from support import ROOT
from support.client import wait_until
from support.contract import DOCUMENT, OPERATIONS, resolve_reference
from support.data import encode_npy, make_subspace_matrix
from support.metrics import get_metrics
from support.raw_connection import RawConnection


def wait_for_log_lines(server, request_id, event="request"):
    return wait_until(lambda: [line for line in server.read_log(event)
                               if line.get("request_id") == request_id])


def test_served_openapi_matches_source(api):
    assert api.get("/openapi.json").json == DOCUMENT
    assert api.get("/v1/service").json["version"] == DOCUMENT["info"]["version"]
    for schema in DOCUMENT["components"]["schemas"].values():
        jsonschema_rs.meta.validate(schema)


def test_openapi_lists_every_route():
    routes = re.findall(r'\{"([A-Z]+)", "(/.*?)"', (ROOT / "src/http/routes.c").read_text())
    assert {route for route in routes if not route[1].startswith("/assets/")} == set(OPERATIONS)


@pytest.mark.parametrize("method, template", [
    operation for operation in OPERATIONS if operation[1] not in ("/", "/openapi.json")])
def test_route_accepts_only_documented_options(api, method, template):
    def is_rejected(name):
        reply = api.request(method, template.format(id="0" * 32, row=0, name="m"), **{name: "1"})
        return reply.status == 400 and f"'{name}' is not" in reply.json["detail"]

    parameters = map(resolve_reference,
                     DOCUMENT["paths"][template][method.lower()].get("parameters", []))
    assert not [entry
                for entry in parameters if entry["in"] == "query" and is_rejected(entry["name"])]
    assert is_rejected("colour")


@pytest.mark.parametrize("query, fragment", [
    ("limit=1&limit=2", "twice"), ("limit=1%00", "limit"), ("cursor=%ff", "UTF-8"),
    ("cursor=%zz", "percent")])
def test_malformed_query_is_rejected(api, query, fragment):
    api.get(f"/v1/jobs?{query}").expect_problem(400, fragment)


@pytest.mark.parametrize("path", [
    "/v2/jobs", "/v1/jobs/", "/v1//jobs", "/v1/jobs%00", "/v1%2Fjobs", "/v1/jobs/" + "a" * 5000,
    "/v1/jobs/\xff\xfe", "/assets/../openapi.json", "/assets/none.js"], ids=lambda path: path[:24])
def test_malformed_path_returns_404(server, path):
    with RawConnection(server) as connection:
        reply = connection.send_headers("GET", path).read_reply().expect_status(404)
    assert reply.media_type == "application/problem+json"
    assert reply.json["type"] == "urn:rgraph:problem:not-found"
    assert wait_for_log_lines(server, reply.json["request_id"])[0]["status"] == 404


@pytest.mark.parametrize("path, fragment", [
    (f'/v1/jobs/"{"0" * 32}"', "without quotes"), ("/v1/jobs//scores", "/v1/jobs/{id}/scores"),
    ("/v1/jobs/0/rows/r5", "number"), ("/v1/datasets/0/rows/" + "9" * 30, "number")])
def test_near_match_path_error_has_hint(api, path, fragment):
    api.get(path).expect_problem(404, fragment)


def test_wrong_method_returns_allow_header(api):
    reply = api.request("PUT", "/v1/jobs", "{}")
    reply.expect_problem(405, "POST")
    assert reply.headers["Allow"] == "POST, GET, HEAD, OPTIONS"


def test_keep_alive_survives_errors_and_head_requests(server):
    job = server.api.run_job(make_subspace_matrix())["id"]
    with RawConnection(server) as connection:
        connection.send_headers("GET", "/nothing").read_reply().expect_status(404)
        connection.send_headers("GET", f"/v1/jobs/{job}/scores").read_reply().expect_status(200)
        connection.send_headers("HEAD", f"/v1/jobs/{job}").read_reply("HEAD").expect_status(200)
        connection.send_headers("POST", f"/v1/jobs/{job}/cancel", "Content-Length: 2").send(b"{}")
        connection.read_reply().expect_status(409)
        connection.send_headers("DELETE", f"/v1/jobs/{job}").read_reply().expect_status(204)


def test_head_request_on_stream_has_no_body(server):
    job = server.api.run_job(make_subspace_matrix())["id"]
    with RawConnection(server) as connection:
        connection.send_headers("HEAD", f"/v1/jobs/{job}/scores?format=csv", "Connection: close")
        header_bytes, _, rest = connection.socket.makefile("rb").read().partition(b"\r\n\r\n")
    assert header_bytes.startswith(b"HTTP/1.1 200") and b"text/csv" in header_bytes
    assert rest == b""


def test_expect_100_continue_is_honored(server):
    body = encode_npy(make_subspace_matrix())
    with RawConnection(server) as connection:
        connection.send_headers("POST", "/v1/datasets", f"Content-Length: {len(body)}",
                                "Expect: 100-continue")
        assert connection.socket.recv(100).startswith(b"HTTP/1.1 100 ")
        connection.send(body).read_reply().expect_status(201)


def test_early_reply_has_date_header(server):
    with RawConnection(server) as connection:
        reply = connection.send_headers("POST", "/v1/nothing",
                                        "Content-Length: 9").read_reply().expect_status(404)
    sent = email.utils.parsedate_to_datetime(reply.headers["Date"])
    assert email.utils.format_datetime(sent, usegmt=True) == reply.headers["Date"]


@pytest.mark.parametrize("target, status", [
    ("http://localhost:1/v1/jobs?limit=1", 200), ("HTTPS://127.0.0.1", 200),
    ("http://localhost/v1/jobs?limit=0", 400), ("http://foreign.example/v1/jobs", 403)])
def test_absolute_form_target_host_is_validated(server, target, status):
    with RawConnection(server) as connection:
        connection.send_headers("GET", target).read_reply().expect_status(status)


@pytest.mark.parametrize("lines, applied", [
    (["respond-async", "wait=1"], "wait=1"), (["wait=0", "wait=9"], "wait=0"),
    (["respond-async"], None), (["wait=soon"], None)])
def test_prefer_headers_are_combined_and_applied_wait_is_echoed(server, lines, applied):
    body = encode_npy(make_subspace_matrix(1500, 30))
    with RawConnection(server) as connection:
        connection.send_headers("POST", "/v1/detect", f"Content-Length: {len(body)}",
                                *(f"Prefer: {line}" for line in lines))
        assert connection.send(body).read_reply().headers["Preference-Applied"] == applied


@pytest.mark.parametrize("malformed_bytes", [
    b"\x16\x03\x01\x02\x00\x01\r\n\r\n", b"GET\r\n\r\n", b"GET / HTTP/1.1\r\nno colon\r\n\r\n",
    b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: -1\r\n\r\n",
    b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"])
def test_malformed_http_does_not_affect_service(server, malformed_bytes):
    with RawConnection(server) as connection:
        assert connection.send(malformed_bytes).socket.recv(10) in (b"", b"HTTP/1.1 4")
    server.api.get("/readyz").expect_status(200)


def test_request_id_is_echoed_and_logged_with_job(server):
    given = 'trace "7" \\ x'
    reply = server.api.post("/v1/detect", make_subspace_matrix(),
                            headers={"X-Request-Id": given}).expect_status(200)
    assert reply.headers["X-Request-Id"] == given
    line, = wait_for_log_lines(server, given)
    assert (line["method"], line["path"], line["status"]) == ("POST", "/v1/detect", 200)
    assert (line["bytes_in"],
            line["bytes_out"]) == (len(encode_npy(make_subspace_matrix())), len(reply.body))
    wait_until(lambda: "succeeded" in [line["status"]
                                       for line in wait_for_log_lines(server, given, "job")])
    for text in server.log_file.read_text().split("\n")[:-1]:
        assert {"time", "level", "event"} <= set(json.loads(text))


@pytest.mark.parametrize("given", [None, "", "x" * 256, "\x1b[31m", "\xff"])
def test_missing_or_invalid_request_id_is_replaced(api, given):
    headers = {} if given is None else {"X-Request-Id": given}
    assert re.fullmatch("[0-9a-f]{16}", api.get("/livez", headers=headers).headers["X-Request-Id"])


def test_dashboard_is_revalidated_and_data_is_not_cached(api):
    page = api.get("/?from=a-link").expect_status(200)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert page.headers["Cache-Control"] == "no-cache"
    api.get("/", headers={"If-None-Match": page.headers["ETag"]}).expect_status(304)
    assert api.get("/v1/jobs").headers["Cache-Control"] == "no-store"


def test_metrics_are_labelled_by_route_template(start_server):
    server = start_server()
    api = server.api
    job = api.post("/v1/detect", make_subspace_matrix()).expect_status(200).json["id"]
    for name in "abc":
        api.get(f"/v1/jobs/{name}").expect_status(404)
        api.get(f"/{name}").expect_status(404)
    wait_until(lambda: get_metrics(api)["rgraph_http_requests_in_flight"] == 1)

    actual = get_metrics(api)
    route = 'method="GET",route="/v1/jobs/{id}"'
    assert actual[f'rgraph_http_requests_total{{{route},status="404"}}'] == 3
    assert actual['rgraph_http_requests_total{method="other",route="other",status="404"}'] == 3
    assert actual[f'rgraph_http_request_duration_seconds_bucket{{{route},le="+Inf"}}'] == 3
    assert actual['rgraph_jobs{status="succeeded"}'] == actual["rgraph_datasets"] == 1
    assert actual["rgraph_http_received_bytes_total"] == len(encode_npy(make_subspace_matrix()))
    assert 2**20 < actual["process_resident_memory_bytes"] < 2 * server.get_peak_memory()

    api.publish_model(job, "m")
    api.post("/v1/models/m/score", make_subspace_matrix()).expect_status(200)
    actual = get_metrics(api)
    families = re.findall(r"^# TYPE (\w+) ", api.get("/metrics").text, re.MULTILINE)
    assert {re.sub(r"(_bucket|_sum|_count)?(\{.*)?$", "", name) for name in actual} == set(families)
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("configuration", "models"))
    assert [name for name in families if f"`{name}`" not in manual] == []
