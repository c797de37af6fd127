"""Authentication and authorization: API keys, gateway headers, Host checks, CORS and
path_prefix."""

import pytest

from support.client import Client
from support.contract import DOCUMENT, OPERATIONS
from support.data import make_subspace_matrix
from support.raw_connection import RawConnection

ALICE_KEY, ALICE_SECOND_KEY, BOB_KEY = "alice-s3cret", "alice:second", "bob-s3cret"
ALLOWED_ORIGIN, FOREIGN_ORIGIN = "https://friend.example", "https://foreign.example"
PUBLIC_PATHS = ["/livez", "/readyz", "/openapi.json", "/", "/v1/service"]
AUTHENTICATED_OPERATIONS = [(method, path)
                            for method, path in OPERATIONS if path not in PUBLIC_PATHS]
RESOURCE_OPERATIONS = [(method, path) for method, path in OPERATIONS if "{id}" in path]
# For a finished job on a matrix, by the last segment of the path.
OWNER_STATUSES = {"cancel": 409, "embeddings": 409, "corrected": 400, "picture": 404}


@pytest.fixture(scope="module")
def key_server(new_server):
    keys = [f"alice:{ALICE_KEY}", f"alice:{ALICE_SECOND_KEY}", f"bob:{BOB_KEY}"]
    with new_server(api_keys=keys, cors_origins=[ALLOWED_ORIGIN]) as server:
        yield server


@pytest.fixture(scope="module")
def gateway_server(new_server):
    with new_server(auth="gateway", auth_header="X-User", cors_origins=[ALLOWED_ORIGIN],
                    path_prefix="/tools/rgraph/") as server:
        yield server


@pytest.fixture(scope="module", params=["keys", "gateway"])
def clients(request):
    """Clients for alice, bob and an anonymous user, and a job that alice owns."""
    if request.param == "keys":
        server = request.getfixturevalue("key_server")
        alice, bob = server.create_client(ALICE_KEY), server.create_client(BOB_KEY)
    else:
        server = request.getfixturevalue("gateway_server")
        alice, bob = (server.create_client(headers={"X-User": name}) for name in ("alice", "bob"))
    return alice, bob, server.api, alice.run_job(make_subspace_matrix())


def call_operation(client, method, template, job):
    """Sends a request for this operation that is valid for the job's owner."""
    resource = job["dataset"] if "datasets" in template else job["id"]
    path = template.format(id=resource, row=0, name="m")
    path += "?rows=0" if template.endswith("rows") else ""
    if method == "PATCH":
        return client.request(method, path, json={"reviews": []})
    if template.endswith("evaluate"):
        return client.request(method, path, json={"labels": [0, 1] * 60})
    return client.request(method, path,
                          make_subspace_matrix() if template.endswith("score") else None)


def test_openapi_marks_only_public_routes_as_public():
    assert {path for method, path in OPERATIONS
            if DOCUMENT["paths"][path][method.lower()].get("security") == []} == set(PUBLIC_PATHS)


@pytest.mark.parametrize("method, template", AUTHENTICATED_OPERATIONS)
def test_unauthenticated_request_returns_401(clients, method, template):
    _, _, anonymous, job = clients
    call_operation(anonymous, method, template, job).expect_problem(401)


@pytest.mark.parametrize("method, template", RESOURCE_OPERATIONS)
def test_other_owners_resource_is_indistinguishable_from_missing(clients, method, template):
    alice, bob, _, job = clients
    if method != "DELETE":  # this also loads the result, so bob's request hits the cache
        expected_status = OWNER_STATUSES.get(template.rsplit("/", 1)[1], 200)
        assert call_operation(alice, method, template, job).status == expected_status
    absent = {"id": "0" * 32, "dataset": "0" * 32}
    detail = call_operation(bob, method, template, job).expect_problem(404)
    for resource_id in (job["id"], job["dataset"]):
        detail = detail.replace(resource_id, "0" * 32)
    assert detail == call_operation(bob, method, template, absent).expect_problem(404)
    assert alice.get(f"/v1/jobs/{job['id']}").json == job


def test_lists_jobs_and_idempotency_keys_are_scoped_by_owner(clients):
    alice, bob, _, job = clients
    bob.post("/v1/jobs", json={"dataset": job["dataset"]}).expect_problem(404)
    assert bob.get("/v1/jobs", dataset=job["dataset"]).json["jobs"] == []
    alice_result, bob_result = (client.post("/v1/detect", make_subspace_matrix(), headers={
        "Idempotency-Key": "same"}).json for client in (alice, bob))
    assert alice_result["id"] != bob_result["id"]
    assert [entry["id"] for entry in bob.get("/v1/jobs").json["jobs"]] == [bob_result["id"]]
    assert [entry["id"]
            for entry in bob.get("/v1/datasets").json["datasets"]] == [bob_result["dataset"]]
    assert "alice" not in bob.get("/metrics").expect_status(200).text


def test_public_routes_report_authentication_state(clients, api):
    alice, _, anonymous, _ = clients
    for path in [*PUBLIC_PATHS, "/assets/icon.svg"]:
        anonymous.get(path).expect_status(200)
    assert [client.get("/v1/service").json["name"]
            for client in (alice, anonymous)] == ["alice", None]
    assert api.get("/v1/service").json["auth"] == "none"


def test_owner_can_have_multiple_keys(key_server):
    for header in (f"Bearer {ALICE_SECOND_KEY}", f"bearer  {ALICE_KEY}"):
        service = key_server.api.get("/v1/service", headers={"Authorization": header}).json
        assert service["name"] == "alice"


@pytest.mark.parametrize(
    "header", [f"Bearer {ALICE_KEY[:-1]}", f"Bearer {ALICE_KEY}x", f"Bearer alice:{ALICE_KEY}",
               f"Basic {ALICE_KEY}", ALICE_KEY, "Bearer ", "Bearer alice"])
def test_key_must_match_exactly(key_server, header):
    reply = key_server.api.get("/v1/jobs",
                               headers={"Authorization": header, "X-Forwarded-User": "bob"})
    assert ALICE_KEY[:-1] not in reply.expect_problem(401)
    assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_keys_are_not_logged(start_server):
    server = start_server(api_keys=f"alice:{ALICE_KEY}")
    server.create_client(ALICE_KEY).run_job(make_subspace_matrix())
    server.create_client(BOB_KEY).get("/v1/jobs").expect_status(401)
    server.create_client(ALICE_KEY).get("/v1/jobs", key=ALICE_KEY).expect_status(400)
    server.stop()
    assert "s3cret" not in server.log_file.read_text()
    assert server.read_log("request")[0]["name"] == "alice"


@pytest.mark.parametrize("headers", [
    ["X-User: alice", "x-user: bob"], ["X-User:"], ["X-User: \xff"], ["X-User: " + "a" * 256],
    ["X-Forwarded-User: alice"]], ids=["two", "empty", "binary", "long", "another header"])
def test_gateway_header_must_have_one_valid_name(gateway_server, headers):
    with RawConnection(gateway_server) as connection:
        reply = connection.send_headers("GET", "/v1/jobs", *headers).read_reply()
    reply.expect_problem(401, "X-User")
    assert reply.headers["WWW-Authenticate"] == "Gateway"


@pytest.mark.parametrize("host, status", [
    ("localhost:1", 200), ("LOCALHOST", 200), ("127.0.0.2:80", 200), ("[::1]:8080", 200),
    ("foreign.example", 403), ("127.0.0.1.foreign.example", 403), ("localhost.example", 403)])
def test_host_must_be_loopback_without_keys(api, key_server, host, status):
    api.get("/v1/jobs", headers={"Host": host}).expect_status(status)
    key_server.create_client(BOB_KEY).get("/v1/jobs", headers={"Host": host}).expect_status(200)


@pytest.mark.parametrize("origin", [FOREIGN_ORIGIN, "null", "http://127.0.0.1:1"])
def test_cross_origin_request_is_rejected_without_keys(server, gateway_server, origin):
    for client in (server.api, gateway_server.create_client(headers={"X-User": "carol"})):
        for extra_headers in ({}, {"Sec-Fetch-Site": "cross-site"},
                              {"Sec-Fetch-Site": "same-site"}):
            reply = client.try_upload(make_subspace_matrix(),
                                      headers={"Origin": origin, **extra_headers})
            reply.expect_problem(403, "cors_origins")
            assert "Access-Control-Allow-Origin" not in reply.headers


def test_same_origin_request_is_accepted(server, gateway_server):
    server.api.upload_dataset(make_subspace_matrix(), headers={"Origin": server.url})
    for same_origin_headers in ({"Sec-Fetch-Site": "same-origin"},
                                {"X-Forwarded-Host": "tools.example"}):
        page = {"X-User": "carol", "Origin": "https://tools.example", **same_origin_headers}
        gateway_server.api.upload_dataset(make_subspace_matrix(), headers=page)


def test_cors_headers_are_sent_only_to_allowed_origins(key_server):
    def send_preflight(origin):
        return key_server.api.request("OPTIONS", "/v1/jobs", headers={
            "Origin": origin, "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,prefer"}).expect_status(204).headers

    allowed = send_preflight(ALLOWED_ORIGIN)
    assert allowed["Access-Control-Allow-Origin"] == ALLOWED_ORIGIN
    assert allowed["Access-Control-Allow-Headers"] == "authorization,prefer"
    assert "POST" in allowed["Access-Control-Allow-Methods"]
    for origin in (FOREIGN_ORIGIN, ALLOWED_ORIGIN + ".example", ALLOWED_ORIGIN + ":444"):
        assert not [name for name in send_preflight(origin) if name.startswith("Access-Control")]


def test_error_response_has_cors_headers(key_server):
    headers = key_server.api.try_upload(
        make_subspace_matrix(), headers={"Origin": ALLOWED_ORIGIN}).expect_status(401).headers
    assert (headers["Access-Control-Allow-Origin"], headers["Vary"]) == (ALLOWED_ORIGIN, "Origin")
    assert "Retry-After" in headers["Access-Control-Expose-Headers"]


@pytest.mark.parametrize("prefix", ["/tools/rgraph", ""], ids=["kept", "stripped"])
def test_path_prefix_is_optional_in_requests(gateway_server, prefix):
    client = Client(gateway_server.port, {"X-User": "carol"}, prefix)
    for path, kind in [("/v1/datasets", "datasets"), ("/v1/detect", "jobs")]:
        reply = client.post(path, make_subspace_matrix())
        assert reply.headers["Location"] == f"/tools/rgraph/v1/{kind}/{reply.json['id']}"
    assert client.get("/").media_type == "text/html"
    client.get("/assets/icon.svg").expect_status(200)


def test_bare_path_prefix_redirects_to_dashboard(gateway_server):
    reply = gateway_server.api.get("/tools/rgraph").expect_status(308)
    assert reply.headers["Location"] == "/tools/rgraph/"
    gateway_server.api.get("/tools/rgraphv1/jobs").expect_status(404)
