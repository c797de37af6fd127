"""Named models: versions, false alarms, drift, export and import, owners, limits and nodes."""

import itertools
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import wait_until
from support.data import make_noise, make_subspace_matrix
from support.jobs import execute_sql, start_endless_job
from support.metrics import get_metrics
from support.orders import encode_csv, make_orders
from support.postgres import Postgres

FILE_HEADERS = {"Content-Type": "application/octet-stream"}
KEYS = {"alice": "alice-has-a-long-key", "bob": "bob-has-a-long-key-too"}
NEW_ROWS = make_subspace_matrix(40, seed=2)
NAMES = (f"model-{number}" for number in itertools.count())


def send_put(api, path, body=None, **keywords):
    return api.request("PUT", path, body, **keywords)


def publish_model(api, path, job, **members):
    return send_put(api, path, json={"job": job, **members}).expect_status(201).json


def score_rows(api, path, rows=NEW_ROWS, **options):
    return api.post(f"{path}/score", rows, **options).expect_status(200).json


def make_readings(count, seed):
    """Returns correlated log-normal columns."""
    mixing = np.random.default_rng(0).normal(size=(3, 6))
    rng = np.random.default_rng(seed)
    return np.exp(0.15 * (rng.normal(size=(count, 3)) @ mixing + rng.normal(size=(count, 6))))


@pytest.fixture
def path():
    return f"/v1/models/{next(NAMES)}"


@pytest.fixture(scope="module")
def jobs(api):
    return [api.run_job(make_subspace_matrix(seed=seed))["id"] for seed in (0, 1)]


@pytest.fixture(scope="module")
def sensor_model(api):
    publish_model(api, "/v1/models/sensors", api.run_job(make_readings(2000, seed=1))["id"])
    return "/v1/models/sensors"


@pytest.fixture(scope="module")
def order_model(api):
    job = api.run_job(encode_csv(make_orders()), "text/csv", ignore_columns=["weight"])
    publish_model(api, "/v1/models/shop", job["id"], false_alarm_rate=0.02)
    return "/v1/models/shop"


class TestVersions:
    def test_versions_increment_and_can_be_rolled_back(self, api, path, jobs):
        first = publish_model(api, path, jobs[0])
        assert (first["version"], first["job"], first["false_alarm_rate"]) == (1, jobs[0], 0.01)
        before = score_rows(api, path)
        assert (before["version"], before["threshold"]) == (1, first["threshold"])
        assert publish_model(api, path, jobs[1])["version"] == score_rows(api, path)["version"] == 2
        assert score_rows(api, path)["rows"] != before["rows"]
        assert score_rows(api, path, version=1) == before

        assert send_put(api, path, json={"version": 1}).expect_status(200).json["version"] == 1
        assert score_rows(api, path) == before
        third = publish_model(api, path, jobs[1])
        assert [version["version"] for version in third["versions"]] == [3, 2, 1]
        assert api.get(path).expect_status(200).json == third

    def test_new_version_keeps_the_current_false_alarm_rate(self, api, path, jobs):
        publish_model(api, path, jobs[0], false_alarm_rate=0.05)
        assert publish_model(api, path, jobs[1])["false_alarm_rate"] == 0.05
        assert publish_model(api, path, jobs[1], false_alarm_rate=0.1)["false_alarm_rate"] == 0.1
        send_put(api, path, json={"version": 1}).expect_status(200)
        assert publish_model(api, path, jobs[1])["false_alarm_rate"] == 0.05

    def test_deleted_version_number_is_not_reused(self, api, path, jobs):
        for job in jobs:
            publish_model(api, path, job)
        score_rows(api, path, version=2)
        api.delete(path, version=2).expect_problem(409, "current")
        send_put(api, path, json={"version": 1}).expect_status(200)
        api.delete(path, version=2).expect_status(204)
        api.post(f"{path}/score", NEW_ROWS, version=2).expect_problem(404, "no version 2")
        send_put(api, path, json={"version": 2}).expect_problem(404, "no version 2")
        assert publish_model(api, path, jobs[0])["version"] == 3

    def test_deleted_model_restarts_at_version_1(self, api, path, jobs):
        publish_model(api, path, jobs[0])
        before = score_rows(api, path)
        api.delete(path).expect_status(204)
        for reply in (api.get(path), api.delete(path), api.post(f"{path}/score", NEW_ROWS)):
            reply.expect_problem(404, "no model")
        assert publish_model(api, path, jobs[1])["version"] == 1
        assert score_rows(api, path)["rows"] != before["rows"]

    def test_publish_is_idempotent(self, api, path, jobs):
        key = {"Idempotency-Key": path}
        for _ in range(2):
            assert send_put(api, path, json={"job": jobs[0]}, headers=key).json["version"] == 1
        send_put(api, path, json={"job": jobs[1]}, headers=key).expect_problem(422)

    def test_publishing_under_load_fails_no_request(self, api, path, jobs):
        expected = []
        for job in jobs:
            publish_model(api, f"{path}-expected", job)
            expected.append(score_rows(api, f"{path}-expected", NEW_ROWS[:2])["rows"])
        publish_model(api, path, jobs[1])
        done = threading.Event()

        def score_until_done():
            versions = []
            while not done.is_set():
                reply = api.send("POST", f"{path}/score", NEW_ROWS[:2]).expect_status(200).json
                assert reply["rows"] == expected[reply["version"] % 2]
                versions.append(reply["version"])
            return versions

        with ThreadPoolExecutor() as threads:
            futures = [threads.submit(score_until_done) for _ in range(3)]
            try:
                for version in range(2, 12):
                    publish_model(api, path, jobs[version % 2])
                    api.delete(path, version=version - 1).expect_status(204)
                    assert score_rows(api, path, NEW_ROWS[:2])["version"] == version
            finally:
                done.set()
        for versions in (client.result() for client in futures):
            assert versions == sorted(versions) and len(set(versions)) > 1


@pytest.mark.parametrize("body, fragment", [
    ({}, "job"), ({"job": 5}, "job"), ({"job": "a", "version": 1}, "version allows none"),
    ([], "job"), ({"job": "a", "rate": 0.1}, "false_alarm_rate"), ({"version": 0}, "version"),
    ({"job": "a", "false_alarm_rate": 1}, "(0, 1)"), ({"version": "1"}, "version"),
    ({"job": "a", "false_alarm_rate": "1%"}, "0.01")], ids=repr)
def test_invalid_publish_request_is_reported(api, path, body, fragment):
    send_put(api, path, json=body).expect_problem(400, fragment)


def test_only_succeeded_job_can_be_published(start_server, path):
    api = start_server().api
    send_put(api, path, json={"job": "0" * 32}).expect_problem(404)
    job = start_endless_job(api)["id"]
    send_put(api, path, json={"job": job}).expect_problem(409, "running")
    api.post(f"/v1/jobs/{job}/cancel").expect_status(200)
    send_put(api, "/v1/models/my%20model", json={"job": job}).expect_problem(404, "letters")
    assert api.get("/v1/models").json["models"] == []


class TestFalseAlarms:
    def test_false_alarm_rate_is_calibrated_and_overridable(self, api, sensor_model):
        clean = make_readings(3000, seed=2)
        for options, rate in [({}, 0.01), ({"false_alarm_rate": 0.1}, 0.1)]:
            reply = score_rows(api, sensor_model, clean, **options)
            for row in reply["rows"]:
                assert row["outlier"] == (row["p_value"] <= rate)
                assert row["outlier"] == (row["score"] > reply["threshold"])
            batch = reply["batch"]
            assert batch["flagged"] == sum(row["outlier"] for row in reply["rows"])
            assert batch["expected"] == pytest.approx(3000 * rate, rel=0.06)
            # Both the batch and the 1,000 held-out rows are random samples.
            standard_deviation = (3000 * rate * (1 + 3000 / 1000)) ** 0.5
            assert batch["flagged"] == pytest.approx(3000 * rate, abs=3.5 * standard_deviation)
            assert (batch["rows"], batch["drift"], batch["columns"]) == (3000, False, [])
        api.post(f"{sensor_model}/score", clean,
                 false_alarm_rate=0).expect_problem(400, "false_alarm_rate")

    def test_contaminated_reference_gives_warning(self, api, path, sensor_model):
        warning, = publish_model(
            api, path, api.run_job(make_subspace_matrix(400, outliers=20))["id"])["warnings"]
        assert warning["code"] == "outliers_in_reference" and warning["rows"] >= 15
        assert "warnings" not in api.get(sensor_model).json

    def test_small_reference_raises_rate_to_min_p_value(self, api, path):
        model = publish_model(api, path, api.run_job(make_readings(40, seed=1))["id"])
        assert model["false_alarm_rate"] == model["least_p_value"] > 0.01
        extreme_row = np.array([[1, 1, 1, 1e6, 1, 1]])
        assert score_rows(api, path, extreme_row)["rows"][0]["outlier"]
        strict = score_rows(api, path, extreme_row, false_alarm_rate=0.001)
        assert (strict["batch"]["expected"], strict["warnings"][0]["code"]) == (0, "rate_too_low")


class TestDrift:
    def test_shifted_or_stuck_column_is_reported(self, api, sensor_model):
        shifted, stuck = make_readings(500, seed=3), make_readings(500, seed=3)
        shifted[:, 2] *= 1.3
        stuck[:, 4] = 1
        for rows, column, change, start in [
                (shifted, 2, "higher", "column 2 is higher: its median is 1."),
                (stuck, 4, "stuck", "column 4 is 1 in 100% of the rows, against at most ")]:
            drifted, = score_rows(api, sensor_model, rows, limit=0)["batch"]["columns"]
            assert (drifted["column"], drifted["change"]) == (column, change)
            assert drifted["message"].startswith(start)
        headers = api.post(f"{sensor_model}/score", stuck, format="csv").headers
        assert (headers["X-Drift"], headers["X-Model-Version"]) == ("true", "1")

    def test_change_in_one_tail_does_not_cite_the_medians(self, api, sensor_model):
        rows = make_readings(2000, seed=3)
        rows = rows[rows[:, 2] > np.quantile(rows[:, 2], 0.08)]
        columns = score_rows(api, sensor_model, rows, limit=0)["batch"]["columns"]
        assert columns[0]["message"] == "column 2 has fewer low values than in the reference"

    def test_unknown_levels_and_missing_values_are_reported(self, api, order_model):
        batch = make_orders(200, seed=1)
        for record in batch[:40]:
            record["city"] = "Atlantis"
        for record in batch[100:]:
            record["price"] = ""
        drifted = score_rows(api, order_model, encode_csv(batch), limit=0)["batch"]["columns"]
        assert [column["message"] for column in drifted] == [
            "price is missing in 50% of the rows, against 0% in the reference",
            "city is an unknown level in 20% of the rows, against 0% in the reference"]

    def test_broken_correlation_is_drift_without_columns(self, api, order_model):
        batch = make_orders(200, seed=1)
        for record, total in zip(batch, [record["total"] for record in reversed(batch)],
                                 strict=True):
            record["total"] = total
        summary = score_rows(api, order_model, encode_csv(batch), limit=0)["batch"]
        assert (summary["drift"], summary["columns"]) == (True, [])

    def test_prometheus_counts_rows_flags_and_drift(self, api, path, sensor_model):
        send_put(api, path, api.get(f"{sensor_model}/export").body,
                 headers=FILE_HEADERS).expect_status(201)
        flagged = sum(score_rows(api, path, rows)["batch"]["flagged"]
                      for rows in (make_readings(100, seed=4), 2 * make_readings(100, seed=5)))
        labels = f'{{model="{path.split("/")[-1]}",owner=""}}'
        actual = {name: value for name, value in get_metrics(api).items() if name.endswith(labels)}
        assert actual == {f"rgraph_model_{name}_total{labels}": count for name, count in [
            ("batches", 2), ("batches_drifted", 1), ("batches_failed", 1), ("rows_scored", 200),
            ("rows_flagged", flagged)]}
        api.delete(path).expect_status(204)
        assert not [name for name in get_metrics(api) if name.endswith(labels)]


class TestFiles:
    def test_imported_table_model_scores_identically(self, api, order_model, start_server):
        other, file = start_server().api, api.get(f"{order_model}/export").expect_status(200).body
        model = send_put(other, "/v1/models/copy", file,
                         headers=FILE_HEADERS).expect_status(201).json
        assert (model["job"], model["false_alarm_rate"]) == (None, 0.02)
        assert (model["columns"][0], model["ignore_columns"]) == ("city", ["weight"])
        batch = [{name: value for name, value in reversed(record.items()) if name != "weight"}
                 for record in make_orders(20, seed=1)]
        batch[0]["city"], batch[1]["total"] = "Atlantis", ""
        assert score_rows(other, "/v1/models/copy", encode_csv(batch), explain=True) == score_rows(
            api, order_model, encode_csv(batch), explain=True)
        assert other.get("/v1/models/copy/export").body == file

    def test_corrupt_file_is_rejected_and_not_stored(self, api, path, order_model):
        file = api.get(f"{order_model}/export").body
        flipped = [file[:offset] + bytes([file[offset] ^ 1]) + file[offset + 1:]
                   for offset in range(0, len(file), len(file) // 25)]
        for damaged in [*flipped, file[:-64], file[:100], file + bytes(64), bytes(1 << 19)]:
            send_put(api, path, damaged, headers=FILE_HEADERS).expect_problem(400, "damaged")
        send_put(api, path, b"", headers=FILE_HEADERS).expect_problem(400)
        api.get(path).expect_status(404)

    def test_file_exceeding_max_rows_is_rejected(self, api, order_model, start_server):
        limited_api = start_server(max_rows=100).api
        send_put(limited_api, "/v1/models/copy",
                 api.get(f"{order_model}/export").body).expect_problem(413, "max_rows")

    def test_file_exceeding_memory_budget_is_rejected(self, api, path, start_server):
        publish_model(api, path, api.run_job(make_noise(60, 10_000))["id"])
        limited_api = start_server(memory_bytes="2MB").api
        send_put(limited_api, path,
                 api.get(f"{path}/export").body).expect_problem(413, "memory_bytes")


def test_new_rows_get_a_suggested_label(api, path):
    matrix = make_subspace_matrix(186)
    body = {"data": matrix[::2].tolist(), "labels": ["a"] * 30 + ["b"] * 30 + ["c"] * 33}
    publish_model(api, path, api.post("/v1/detect", json=body).expect_status(200).json["id"])
    actual = score_rows(api, path, matrix[[1, 61, 121]])["rows"]
    assert [row["suggested_label"] for row in actual] == ["a", "b", "c"]


def test_model_survives_job_retention_and_crash(start_server, path):
    server = start_server(retention_seconds=1)
    api = server.api
    job = api.run_job(make_subspace_matrix())
    publish_model(api, path, job["id"])
    before = score_rows(api, path)
    wait_until(lambda: api.get(f"/v1/datasets/{job['dataset']}").status == 404)
    server.kill()
    assert score_rows(server.start().api, path) == before


def test_models_are_scoped_by_owner(start_server, path):
    server = start_server(api_keys=[f"{name}:{key}" for name, key in KEYS.items()])
    alice, bob = (server.create_client(key) for key in KEYS.values())
    job = alice.run_job(make_subspace_matrix())["id"]
    publish_model(alice, path, job)
    alice_result = score_rows(alice, path)
    for reply in (bob.get(path), bob.get(f"{path}/export"), bob.post(f"{path}/score", NEW_ROWS),
                  bob.delete(path), send_put(bob, path, json={"version": 1}),
                  send_put(bob, path, json={"job": job})):
        reply.expect_problem(404)
    assert bob.get("/v1/models").json["models"] == []

    assert publish_model(bob, path, bob.run_job(make_subspace_matrix(seed=1))["id"])["version"] == 1
    assert score_rows(bob, path) != alice_result
    bob.delete(path).expect_status(204)
    assert score_rows(alice, path) == alice_result


def test_metrics_show_other_owners_models_only_to_metrics_readers(start_server):
    keys = KEYS | {"prometheus": "prometheus-has-a-key"}
    server = start_server(api_keys=[f"{name}:{key}" for name, key in keys.items()],
                          metrics_readers=["prometheus"])
    clients = {name: server.create_client(key) for name, key in keys.items()}
    for name in KEYS:
        client, path = clients[name], f"/v1/models/of-{name}"
        publish_model(client, path, client.run_job(make_subspace_matrix())["id"])
        score_rows(client, path)
    actual = {name: set(re.findall(r'model="(.*?)"', client.get("/metrics").text))
              for name, client in clients.items()}
    assert actual == {"alice": {"of-alice"}, "bob": {"of-bob"},
                      "prometheus": {"of-alice", "of-bob"}}


def test_if_none_match_creates_a_model_only_once(api, path, jobs):
    headers = {"If-None-Match": "*"}
    send_put(api, path, json={"version": 1}, headers=headers).expect_problem(404)
    with ThreadPoolExecutor(4) as threads:
        statuses = list(threads.map(
            lambda key: send_put(api, path, json={"job": jobs[0]},
                                 headers=headers | {"Idempotency-Key": path + key}).status, "abcd"))
    assert sorted(statuses) == [201, 412, 412, 412]
    retry_headers = headers | {"Idempotency-Key": path + "abcd"[statuses.index(201)]}
    send_put(api, path, json={"job": jobs[0]}, headers=retry_headers).expect_status(201)
    file = api.get(f"{path}/export").body
    send_put(api, path, file, headers=headers | FILE_HEADERS).expect_problem(412, "exists")
    send_put(api, path, json={"version": 1}, headers=headers).expect_problem(412, "exists")
    assert len(api.get(path).json["versions"]) == 1
    send_put(api, path, file, headers={"If-None-Match": '"x"'} | FILE_HEADERS).expect_status(201)


def test_openapi_documents_model_calls(api, path, jobs):
    paths = api.get("/openapi.json").json["paths"]
    publish_model(api, path, jobs[0])
    export = api.get(f"{path}/export")
    assert export.headers["X-Model-Version"] == "1"
    assert "X-Model-Version" in (
        paths["/v1/models/{name}/export"]["get"]["responses"]["200"]["headers"])
    send_put(api, path, export.body, headers={"Content-Encoding": "gzip"}).expect_problem(415)
    assert "415" in paths["/v1/models/{name}"]["put"]["responses"]
    score_rows(api, path, name="batch")
    for route in ("/v1/models/{name}/score", "/v1/jobs/{id}/score"):
        assert {"$ref": "#/components/parameters/name"} in paths[route]["post"]["parameters"]


def test_models_are_paginated_and_count_towards_stored_bytes(start_server, api, sensor_model):
    file = api.get(f"{sensor_model}/export").body
    limited_api = start_server(max_stored_bytes=int(3.5 * len(file))).api
    for name in ("a", "b", "a"):
        send_put(limited_api, f"/v1/models/{name}", file).expect_status(201)
    send_put(limited_api, "/v1/models/c", file).expect_problem(507, "max_stored_bytes")
    first = limited_api.get("/v1/models", limit=1).json
    second = limited_api.get("/v1/models", cursor=first["next_cursor"]).json
    assert [(model["name"], model["version"], model["bytes"])
            for model in first["models"] + second["models"]] == [
                ("b", 1, len(file)), ("a", 2, len(file))]
    limited_api.delete("/v1/models/a", version=1).expect_status(204)
    send_put(limited_api, "/v1/models/c", file).expect_status(201)


def test_metric_cardinality_is_bounded(start_server):
    api = start_server().api
    job = api.run_job(make_subspace_matrix(10, outliers=0))["id"]
    for number in range(203):
        api.send("PUT", f"/v1/models/m{number}", json={"job": job}).expect_status(201)
        api.send("POST", f"/v1/models/m{number}/score", NEW_ROWS[:1]).expect_status(200)
    actual = {name: value
              for name, value in get_metrics(api).items() if "model_batches_total" in name}
    assert (len(actual), actual['rgraph_model_batches_total{model="(other)",owner=""}']) == (201, 3)


def test_scoring_a_loaded_model_does_not_read_the_store(start_server, path, store):
    if store == "postgresql":
        pytest.skip("a node looks again every two seconds, which TestNodes covers")
    server = start_server()
    publish_model(server.api, path, server.api.run_job(make_subspace_matrix())["id"])
    before = score_rows(server.api, path)
    execute_sql(server, "UPDATE models SET name = 'hidden'")
    server.api.get(path).expect_status(404)
    assert score_rows(server.api, path) == before


class TestNodes:
    @pytest.fixture(autouse=True)
    def only_on_postgresql(self, store):
        if store != "postgresql":
            pytest.skip("needs --store postgresql")

    def test_every_node_serves_a_new_version_after_two_seconds(self, start_server, postgres, path):
        url = postgres.create_database()
        first_api, other = (start_server(database=url, role=role).api for role in ("all", "api"))
        publish_model(first_api, path, first_api.run_job(make_subspace_matrix())["id"])
        assert score_rows(other, path) == score_rows(first_api, path)
        publish_model(first_api, path, first_api.run_job(make_subspace_matrix(seed=1))["id"])
        time.sleep(2)
        assert score_rows(other, path) == score_rows(first_api, path)
        assert score_rows(other, path)["version"] == 2

    def test_loaded_model_serves_while_database_is_unavailable(self, new_server, path):
        with Postgres() as database, new_server(database=database.url) as server:
            publish_model(server.api, path, server.api.run_job(make_subspace_matrix())["id"])
            before = score_rows(server.api, path)
            database.stop()
            time.sleep(2)
            assert score_rows(server.api, path) == before
            database.start()
