"""docker/nginx.conf.template in a real nginx, in front of the real service."""

import gzip
import shutil
import socket
import string
import subprocess

import numpy as np
import pytest

from support import ROOT
from support.client import TIMEOUT_SECONDS, Client, wait_until
from support.data import encode_npy, make_subspace_matrix

KEY = "a-key-for-the-gateway-tests"
AUTHORIZATION_HEADERS = {"Authorization": f"Bearer {KEY}"}
MAX_BODY = 8 * 2**20

# Replaces the image's nginx.conf. All paths are relative to the test's temporary directory.
MAIN_CONFIGURATION = """
daemon off;
error_log error.log warn;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path spool;
    proxy_temp_path spool;
    fastcgi_temp_path spool;
    scgi_temp_path spool;
    uwsgi_temp_path spool;
    include gateway.conf;
}
"""


@pytest.fixture
def service(start_server):
    return start_server(api_keys=f"ann:{KEY}", max_body_bytes=MAX_BODY, path_prefix="/tools/v1/x")


@pytest.fixture
def gateway(service, tmp_path):
    """A client whose requests are proxied by nginx."""
    # nginx inherits the listening socket named by the NGINX variable, so no other process can bind
    # the port in between.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        template = string.Template((ROOT / "docker/nginx.conf.template").read_text())
        (tmp_path / "gateway.conf").write_text(template.safe_substitute(
            GATEWAY_LISTEN=f"127.0.0.1:{port}", RGRAPHD_ADDRESS=f"127.0.0.1:{service.port}"))
        (tmp_path / "nginx.conf").write_text(MAIN_CONFIGURATION)
        command = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", tmp_path, "-c", "nginx.conf",
                   "-e", "error.log"]
        nginx = subprocess.Popen(command, env={"NGINX": f"{listener.fileno()};"},
                                 pass_fds=[listener.fileno()])
    yield Client(port, AUTHORIZATION_HEADERS)
    nginx.terminate()
    nginx.wait(TIMEOUT_SECONDS)
    assert "temporary file" not in (tmp_path / "error.log").read_text()


def test_scores_are_identical_through_gateway(gateway, service):
    matrix = make_subspace_matrix(rows=4_000, cols=100)  # above nginx's default of 1 MiB
    job = gateway.run_job(matrix)["id"]
    assert gateway.get_scores(job) == service.create_client(KEY).get_scores(job)


def test_chunked_and_gzip_bodies_are_forwarded(gateway):
    body = gzip.compress(encode_npy(make_subspace_matrix(rows=3_000, cols=100)), 1)
    chunks = (body[start:start + 50_000] for start in range(0, len(body), 50_000))
    assert gateway.upload_dataset(chunks, headers={"Content-Encoding": "gzip"})["rows"] == 3_000


def test_unauthenticated_upload_is_rejected_before_body(gateway):
    with socket.create_connection(("127.0.0.1", gateway.port), TIMEOUT_SECONDS) as connection:
        connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: outliers.example\r\n"
                           b"Content-Length: 4000000000\r\n\r\n1,2,3\n")
        assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 401")


def test_oversized_body_gets_service_error(gateway):
    gateway.try_upload(np.ones((MAX_BODY // 400, 100))).expect_problem(413, "max_body_bytes")


def test_request_id_and_query_are_forwarded_unchanged(gateway):
    reply = gateway.try_upload(make_subspace_matrix(), headers={"X-Request-Id": "trace-7"},
                               name="a/b & ü%20")
    assert reply.expect_status(201).json["name"] == "a/b & ü%20"
    assert reply.headers["X-Request-Id"] == "trace-7"


def test_dashboard_is_exposed_but_metrics_are_not(gateway):
    assert gateway.get("/").expect_status(200).media_type == "text/html"
    assert gateway.send("GET", "/tools/v1/x/").status == 200
    for path in ("/metrics", "/tools/v1/x/metrics", "/tools/v1/x/metrics?"):
        assert gateway.send("GET", path).status == 404
    assert gateway.send("GET", "/v1/models/metrics").media_type == "application/problem+json"


def test_unavailable_response_has_cors_headers(gateway, service):
    service.stop()
    page = {"Origin": "https://friend.example"}
    allowed = gateway.send("OPTIONS", "/v1/models/m", headers={
        **page, "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization"}).expect_status(204).headers
    assert allowed["Access-Control-Allow-Methods"] == "PUT"
    assert allowed["Access-Control-Allow-Headers"] == "authorization"
    for headers in (allowed, gateway.get("/v1/jobs", headers=page).expect_status(503).headers):
        assert headers["Access-Control-Allow-Origin"] == page["Origin"]


def test_gateway_returns_503_until_service_restarts(gateway, service):
    service_problem = service.create_client().get("/v1/jobs").json
    service.stop()
    reply = gateway.get("/v1/jobs").expect_status(503)
    assert reply.json["type"] == service_problem["type"].replace("unauthorized", "unavailable")
    assert "Retry-After" in reply.headers
    service.start()
    wait_until(lambda: gateway.get("/v1/jobs").status == 200)
