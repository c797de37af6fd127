"""Stalled and disconnected clients release their resources, and steady clients stay connected."""

import socket
import time

import pytest

from support.client import wait_until
from support.data import encode_npy, make_noise
from support.jobs import start_endless_job
from support.metrics import get_metrics
from support.raw_connection import RawConnection


@pytest.fixture(scope="module")
def short_timeout_server(new_server):
    with new_server(client_timeout_seconds=1) as server:
        yield server


def test_idle_and_slow_clients_are_disconnected(short_timeout_server):
    with RawConnection(short_timeout_server) as idle, RawConnection(
            short_timeout_server) as slow_headers, RawConnection(short_timeout_server) as body:
        slow_headers.send(b"GET /livez HTTP/1.1\r\nX-Slow: ")
        body.send_headers("POST", "/v1/datasets", "Content-Length: 100000")
        open_connections = {slow_headers, body}

        def are_all_closed():
            for connection in list(open_connections):
                try:
                    connection.send(b"1")
                except ConnectionError:
                    open_connections.remove(connection)
            time.sleep(0.1)
            return not open_connections

        wait_until(are_all_closed, timeout=30)
        assert idle.is_closed_by_server()


def test_client_that_does_not_read_is_disconnected(short_timeout_server):
    dataset = short_timeout_server.api.upload_dataset(make_noise(3, 10_000))["id"]
    with RawConnection(short_timeout_server) as connection:
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.send_headers("GET", f"/v1/datasets/{dataset}/rows?rows={'0,' * 499}0",
                                "X-Request-Id: deaf")
        line = wait_until(lambda: [line for line in short_timeout_server.read_log("request")
                                   if line["request_id"] == "deaf"])[0]
    assert line["status"] == 499


def test_steady_upload_and_long_poll_can_exceed_timeout(start_server):
    server = start_server(client_timeout_seconds=2, threads=1)
    body, job = encode_npy(make_noise(40, 100)), start_endless_job(server.api)["id"]
    with RawConnection(server) as waiting, RawConnection(server) as steady:
        steady.send_headers("POST", "/v1/datasets", f"Content-Length: {len(body)}")
        waiting.send_headers("GET", f"/v1/jobs/{job}", "Prefer: wait=3")
        for start in range(0, len(body), 1000):
            steady.send(body[start:start + 1000])
            time.sleep(0.1)
        steady.read_reply().expect_status(201)
        waiting.read_reply().expect_status(200)


def test_disconnected_clients_leak_no_resources(start_server):
    server = start_server(threads=1, max_running_jobs=1)
    api = server.api
    job = start_endless_job(api)["id"]
    with RawConnection(server) as uploading, RawConnection(server) as waiting:
        uploading.send_headers("POST", "/v1/datasets",
                               "Content-Length: 1000000").send(bytes(500_000))
        waiting.send_headers("GET", f"/v1/jobs/{job}", "Prefer: wait=50")
        wait_until(lambda: get_metrics(api)["rgraph_http_requests_in_flight"] == 3)
    wait_until(lambda: get_metrics(api)["rgraph_http_requests_in_flight"] == 1, timeout=30)
    assert len(api.get("/v1/datasets").json["datasets"]) == 1
    assert not [name for name in server.list_open_files() if "body" in name]
