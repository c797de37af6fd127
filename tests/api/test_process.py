"""The rgraphd process: settings, commands, roles and shutdown."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT
from support.client import TIMEOUT_SECONDS, wait_until
from support.data import encode_npy, make_subspace_matrix
from support.jobs import start_endless_job
from support.metrics import get_metrics
from support.raw_connection import RawConnection
from support.server import BINARY, make_environment

EXAMPLE = ROOT / "config.example.json"


@pytest.fixture
def run_rgraphd(tmp_path):
    """Runs the binary until it exits."""
    def run_binary(*arguments, config=None, **settings):
        if config is not None:
            (tmp_path / "config.json").write_text(config)
            arguments = ("--config", "config.json", *arguments)
        return subprocess.run([BINARY, *arguments], env=make_environment(settings), cwd=tmp_path,
                              capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    return run_binary


def assert_usage_error(result, *fragments):
    assert (result.returncode, result.stdout) == (2, ""), result
    assert "s3cret" not in result.stderr
    for fragment in fragments:
        assert fragment in result.stderr


def test_version(run_rgraphd, api):
    assert run_rgraphd("--version").stdout == f"rgraphd {api.get('/v1/service').json['version']}\n"


def test_help_example_config_and_manual_agree_on_settings(run_rgraphd):
    listed = re.findall(r"^  --(\S+) \S+(?:  \(default: (.*)\))?$", run_rgraphd("--help").stdout,
                        re.M)
    defaults = {flag.replace("-", "_"): default for flag, default in listed}
    example = json.loads(EXAMPLE.read_text())
    assert defaults == {key: "" if value in (None, []) else str(value)
                        for key, value in example.items()}
    manual = (ROOT / "docs/configuration.md").read_text()
    for key, default in defaults.items():
        assert f"| `{key}` | " + (f"`{default}` |" if default else "") in manual


def test_example_config_runs_job(start_server):
    server = start_server("--config", EXAMPLE)
    server.api.run_job(make_subspace_matrix())
    started, = server.read_log("listening")
    assert started["threads"] >= 1 and started["memory_bytes"] > 0 and started["blas_kernel"]


def test_flag_overrides_environment_which_overrides_file(start_server, tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"max_rows": 11, "max_columns": 12, "max_body_bytes": "1.5 KiB",
                                  "api_keys": {"ann": "k1", "ben": "k2"}}))
    server = start_server("--max-rows=31", config=config, max_rows=21, max_columns=22, api_keys="")
    service = server.create_client("k2").get("/v1/service").json
    assert service["name"] == "ben"
    assert [service["limits"][key] for key in ("rows", "columns", "body_bytes")] == [31, 22, 1536]


@pytest.mark.parametrize("key, value", [
    ("colour", "red"), ("threads", "two"), ("threads", 65), ("max_rows", -1), ("max_rows", 2.5),
    ("max_body_bytes", "1 parsec"), ("max_body_bytes", 0), ("checkpoint_seconds", "soon"),
    ("checkpoint_seconds", 0), ("role", "boss")])
def test_invalid_setting_is_reported_by_its_source_name(run_rgraphd, key, value):
    flag = "--" + key.replace("_", "-")
    assert_usage_error(run_rgraphd(flag, str(value)), flag)
    assert_usage_error(run_rgraphd(**{key: value}), f"RGRAPH_{key.upper()}")
    assert_usage_error(run_rgraphd(config=json.dumps({key: value})), f"{key} in config.json")


@pytest.mark.parametrize("settings, fragment", [
    ({"listen": "8080"}, "HOST:PORT"), ({"listen": "127.0.0.1:70000"}, "listen"),
    ({"listen": "0.0.0.0:0"}, "api_keys"), ({"listen": "[::]:0"}, "api_keys"),
    ({"role": "worker"}, "database"), ({"role": "api"}, "database"),
    ({"database": "mysql://u:s3cret@localhost/x"}, "postgresql://"),
    ({"api_keys": "s3cret"}, "name:key"), ({"api_keys": "a:"}, "name:key"),
    ({"api_keys": "a:s3cret,b:s3cret"}, "same key"), ({"auth": "keys"}, "api_keys"),
    ({"auth": "none", "api_keys": "a:s3cret"}, "api_keys"),
    ({"auth_header": "X User"}, "auth_header"),
    ({"cors_origins": "*"}, "api_keys"), ({"cors_origins": "example.com"}, "cors_origins"),
    ({"path_prefix": "rgraph"}, "path_prefix"), ({"path_prefix": "/v1"}, "path_prefix")], ids=str)
def test_unsafe_or_inconsistent_settings_fail_startup(run_rgraphd, tmp_path, settings, fragment):
    assert_usage_error(run_rgraphd(**settings), fragment)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("config, fragment", [
    ('{\n"api_keys": ["a:k" "b:s3cret"]}', "line 2"), ("[]", "object"),
    ('{"role": "api", "role": "all"}', "duplicate"), ('{"data_dir": true}', "data_dir"),
    ('{"data_dir": ["a"]}', "data_dir"), ('{"api_keys": [{"name": "a"}]}', "api_keys")])
def test_invalid_config_file_is_reported(run_rgraphd, config, fragment):
    assert_usage_error(run_rgraphd(config=config), fragment)


def test_invalid_arguments_are_reported(run_rgraphd):
    assert_usage_error(run_rgraphd("--config", "none.json"), "none.json")
    assert_usage_error(run_rgraphd("--data-dir", "--threads", "1"), "--data-dir")
    assert_usage_error(run_rgraphd("serve"), "not a flag")


def test_kubernetes_service_variables_are_ignored(run_rgraphd, server):
    service_variables = {"service_host": "127.0.0.1", "api_service_port_http": 80,
                         "port": "tcp://127.0.0.1:80", "port_80_tcp_addr": "127.0.0.1"}
    assert run_rgraphd("--healthcheck", listen=f"127.0.0.1:{server.port}",
                       **service_variables).returncode == 0
    assert_usage_error(run_rgraphd(port=9000), "RGRAPH_PORT")


def test_port_or_data_directory_in_use_fails_startup(run_rgraphd, server):
    result = run_rgraphd(listen=f"127.0.0.1:{server.port}")
    assert result.returncode == 1 and "in use" in result.stderr
    result = run_rgraphd(listen="127.0.0.1:0", data_dir=server.data_dir)
    assert result.returncode == 1 and str(server.data_dir) in result.stderr


def test_openblas_starts_no_threads(start_server):
    servers = [start_server(env={"OPENBLAS_NUM_THREADS": count}) for count in ("1", "2")]
    assert len({len(os.listdir(f"/proc/{server.process.pid}/task")) for server in servers}) == 1


def test_unowned_data_can_be_assigned_to_owner(start_server, run_rgraphd):
    server = start_server()
    job = server.api.run_job(make_subspace_matrix())
    scores = server.api.get_scores(job["id"])
    server.stop()
    server.settings["api_keys"] = ["ann:s3cret", "bo:other"]
    settings = {"data_dir": server.data_dir, **server.settings}
    assert_usage_error(run_rgraphd("--give-unnamed-to", "anne", **settings), "anne", "api_keys")
    given = run_rgraphd("--give-unnamed-to=ann", **settings)
    assert (given.returncode, given.stdout) == (0, "Given to ann: datasets 1, jobs 1, models 0\n")
    assert server.start().create_client("s3cret").get_scores(job["id"]) == scores
    server.create_client("other").get(f"/v1/datasets/{job['dataset']}").expect_status(404)


def test_api_and_worker_roles_split_work(start_server, postgres):
    database = postgres.create_database()
    api_node = start_server(database=database, role="api").api
    job = api_node.post("/v1/detect", make_subspace_matrix(),
                        headers={"Prefer": "wait=0"}).expect_status(202).json["id"]
    worker = start_server(database=database, role="worker").api
    assert api_node.wait_for_job(job)["status"] == "succeeded"
    assert get_metrics(api_node)["rgraph_tiles_total"] == 0 < get_metrics(
        worker)["rgraph_tiles_total"]
    worker.get("/readyz").expect_status(200)
    for path in (f"/v1/jobs/{job}", "/"):
        worker.send("GET", path).expect_problem(404, "worker")


def test_sigterm_completes_long_polls_and_active_uploads(start_server, run_rgraphd):
    server = start_server(threads=1)
    api, body = server.api, encode_npy(make_subspace_matrix())

    def is_healthy():
        return run_rgraphd("--healthcheck", listen=f"0.0.0.0:{server.port}").returncode == 0

    assert is_healthy()
    job = start_endless_job(api)["id"]
    with RawConnection(server) as upload, ThreadPoolExecutor(1) as threads:
        upload.send_headers("POST", "/v1/datasets", f"Content-Length: {len(body)}").send(body[:100])
        waiter = threads.submit(api.get, f"/v1/jobs/{job}", headers={"Prefer": "wait=50"})
        wait_until(lambda: get_metrics(api)["rgraph_job_waiters"] == 1)
        server.process.terminate()
        assert waiter.result().expect_status(200).json["status"] in ("queued", "running")

        api.get("/readyz").expect_problem(503, "stopping")
        api.get("/livez").expect_status(200)
        assert "Retry-After" in api.get("/v1/jobs").expect_status(503).headers
        assert not is_healthy()
        dataset = upload.send(body[100:]).read_reply().expect_status(201).json["id"]
    assert server.process.wait(25) == 0
    assert not is_healthy()
    server.start().api.get(f"/v1/datasets/{dataset}").expect_status(200)
